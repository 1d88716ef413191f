"""Run this Sealegs as a systemd service. On a Pi, `sudo deploy/pi/install.sh` calls it for you.

It may be run again at any time, and never overwrites the service's settings.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False  # install.sh looks for --root too
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="as for `run`; the default is to listen for apps on this machine, at port 9750",
    )
    parser.add_argument(
        "--allow", action="append", default=[], metavar="NETWORK", help="as for `run`"
    )
    parser.add_argument(
        "--root",
        type=Path,
        default=Path("/"),
        metavar="DIR",
        help="write everything under this folder instead; adds no user and starts nothing",
    )
    parser.add_argument(
        "--uninstall", action="store_true", help="remove it, keeping the settings and saved data"
    )


def run(args: argparse.Namespace) -> None:
    from sealegs.edge.device.install import install, uninstall
    from sealegs.edge.device.service_files import ServiceFiles

    files = ServiceFiles(args.root.resolve())
    if args.uninstall:
        uninstall(files)
    else:
        install(files, args.sources, args.allow)
