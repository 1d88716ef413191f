"""Rebuild a shipped model: `make model-default` or `make model-demo`."""

import argparse
import os
import subprocess
import sys

from sealegs.edge.model.file import SHIPPED, SHIPPED_NAMES
from tools.public_data import ROOT, unpacked

QUEST_HEAD = "quest-head: Quest Pro head poses of people waiting in a virtual queue, with VRSQ"
QUEST_HEAD_CREDIT = (
    "Ibragimov, Megyeri, Banerjee, Banerjee and Shivakumar: vr-queue-waiting-dataset and "
    "vr-queue-waiting-sound-dataset, Terascale All-sensing Research Studio. Apache-2.0."
)


def sealegs(*words: object) -> None:
    """Run a command on one thread, so that its rounding does not depend on the count of cores."""
    environment = os.environ | {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    command = [sys.executable, "-m", "sealegs", *map(str, words)]
    if status := subprocess.call(command, env=environment):
        raise SystemExit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SHIPPED_NAMES)
    name = parser.parse_args().name
    output = ("-o", SHIPPED / f"{name}.tflite", "--overwrite")
    if name == "default":
        about = ("--description", QUEST_HEAD, "--credit", QUEST_HEAD_CREDIT)
        sealegs("train", unpacked("quest-head"), *about, *output)
    else:
        cohort = ROOT / "build" / "data" / "demo-cohort"
        sealegs("simulate", cohort, "--ratings", "--overwrite")
        sealegs("train", cohort, *output)


if __name__ == "__main__":
    main()
