"""Print the tables of model scores: `make tables ARGS="NAME..."`.

Data, pages and finished fits stay in build/tables, so a second run fits no network again.
"""

import argparse
from pathlib import Path

from tools.models import sealegs
from tools.public_data import ROOT, unpacked

FOLDER = ROOT / "build" / "tables"
SIZE = ("--windows", 10, "--epochs", 60)
BY_PARTICIPANT = ("--split", "participant")
# The options of `sealegs simulate`, and of `sealegs evaluate`.
TABLES: dict[str, tuple[tuple[object, ...], tuple[object, ...]]] = {
    "real": ((), ()),
    "amplitude": (("--effect", 0.5, "--seed", 1), BY_PARTICIPANT),
    "rhythm": (("--effect", 0.5, "--seed", 2, "--rhythm-only"), BY_PARTICIPANT),
    "zero": (("--effect", 0, "--seed", 3), ()),
    "plain": (("--effect", 1, "--seed", 4), BY_PARTICIPANT),
}
PLANTED = ("amplitude", "rhythm")


def data_for(name: str) -> Path:
    if name == "real":
        return unpacked("quest-head")
    folder = FOLDER / name
    if not (folder / "labels.csv").exists():
        onto = ("--onto", *unpacked("quest-head").glob("*/VRData/*/")) if name in PLANTED else ()
        sealegs("simulate", folder, *TABLES[name][0], *onto, "--overwrite")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TABLES))
    for name in parser.parse_args().names or TABLES:
        page = ("-o", FOLDER / f"{name}.html", "--overwrite")
        options = (*SIZE, *TABLES[name][1], "--cache", FOLDER / "fits", *page)
        sealegs("evaluate", data_for(name), *options)
        print(flush=True)


if __name__ == "__main__":
    main()
