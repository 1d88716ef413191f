"""Check this device, and say how to fix each failure. Exits with 1 if there is one.

With no SOURCE it checks the service, if that is installed. Commands go only to the trackers
named here or in the settings, and never to a port that is in use.
"""

import argparse
import json
from pathlib import Path

from sealegs.cli.options import flag_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="as for `run`, or a bare port such as /dev/ttyUSB0 to check only its permissions",
    )
    parser.add_argument("--model", help="the model to run (default: default)")
    parser.add_argument("--allow", action="append", metavar="NETWORK", help="as for `run`")
    parser.add_argument("--config", type=Path, metavar="TOML", help="check this file's settings")
    parser.add_argument(
        "--root", type=Path, default=Path("/"), metavar="DIR", help="as for `install-service`"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    from sealegs.edge.device.doctor import Doctor
    from sealegs.edge.device.service_files import ServiceFiles

    findings = []
    for finding in Doctor(
        flag_config(args), args.config, ServiceFiles(args.root.resolve())
    ).examine():
        findings.append(finding)
        if not args.json:
            status = "FAILED" if finding.status == "failed" else finding.status
            print(f"{status:8}{finding.check:13}{finding.detail}", flush=True)
            if finding.fix:
                print(f"{'':21}{finding.fix}", flush=True)
    is_healthy = all(finding.status != "failed" for finding in findings)
    if args.json:
        print(json.dumps({"ok": is_healthy, "findings": [f._asdict() for f in findings]}))
    return 0 if is_healthy else 1
