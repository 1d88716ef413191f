"""Write a data set with a known answer: simulated people, or real recordings with planted sway."""

import argparse
import shutil
import tempfile
from pathlib import Path

from sealegs.base.errors import UsageError
from sealegs.base.writing import Output, check_folder, writing
from sealegs.cli.options import add_read_arguments, check_files, read_options_from

_RANGES = {"people": (2, 1000), "minutes": (0.5, 120), "effect": (0, 5), "seed": (0, 1 << 31)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="where to write recordings and labels.csv")
    add("--people", type=int, default=40, help="half of them get sick (default: %(default)s)")
    add("--minutes", type=float, default=5.0, help="of each recording (default: %(default)s)")
    add("--sensors", type=int, choices=(1, 2, 3), default=3, help="of head, torso and pelvis")
    add("--effect", type=float, default=1.0, help="size of sick sway: 0 none, 1 plain (default)")
    add("--rhythm-only", action="store_true", help="sickness speeds sway up, and no more")
    add("--ratings", action="store_true", help="sickness sets in gradually, labelled by FMS")
    add(
        "--onto",
        type=Path,
        nargs="+",
        metavar="PERSON",
        help="plant the sway in copies of real recordings: a file or a folder for each person",
    )
    add("--seed", type=int, default=0)
    add("--overwrite", action="store_true", help="replace files of the same names in FOLDER")
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.sim.cohort import Design, write_cohort, write_planted

    _check(args)
    design = Design(args.effect, args.rhythm_only, args.seed)
    # Nothing is replaced until all of it is written.
    with tempfile.TemporaryDirectory(prefix=".", dir=check_folder(args.folder)) as name:
        scratch = Path(name)
        if args.onto:
            sick = write_planted(scratch, design, args.onto, read_options_from(args))
        else:
            sick = write_cohort(
                scratch, design, args.people, args.minutes, args.sensors, args.ratings
            )
        _move_in(scratch, args)
    people = len(args.onto) if args.onto else args.people
    print(f"Wrote {people} people to {args.folder}; {sick} have simulated sickness.")


def _check(args: argparse.Namespace) -> None:
    for name, (low, high) in _RANGES.items():
        if not low <= getattr(args, name) <= high:
            raise UsageError(f"--{name} must be from {low} to {high}.")
    if args.onto and len(args.onto) < 2:
        raise UsageError("--onto takes a file or a folder for each person, such as study/*/.")
    if args.onto and args.ratings:
        raise UsageError("--onto gives each person one label. Leave out --ratings.")
    check_files(args, [Output(args.folder / "labels.csv")])


def _move_in(scratch: Path, args: argparse.Namespace) -> None:
    written = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
    check_files(args, [Output(args.folder / name) for name in written])
    for name in written:
        with (scratch / name).open("rb") as made, writing(args.folder / name) as file:
            shutil.copyfileobj(made, file)
