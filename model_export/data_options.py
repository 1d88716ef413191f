"""The options that `train` and `evaluate` share. Free of NumPy, so that `--help` is instant."""

import argparse
import math
from dataclasses import dataclass, field
from pathlib import Path

from edge.features import MAX_SENSORS
from firmware_io.conventions import ROLES
from firmware_io.errors import UsageError
from firmware_io.tables.options import ReadOptions, add_read_arguments, read_options_from


@dataclass(frozen=True)
class DataOptions:
    labels: tuple[Path, ...] = ()  # empty: every label table in the folder
    threshold: float | None = None  # None: each scale's own
    skip_unlabelled: bool = False
    sensors: tuple[str, ...] = ()  # empty: those of head, torso and pelvis that everyone wore
    orientation_only: bool = False
    paper_selection: bool = False
    max_windows: int = 120  # of each person
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if not len(self.sensors) == len(set(self.sensors) & set(ROLES)) <= MAX_SENSORS:
            raise UsageError(f"--sensors takes up to {MAX_SENSORS} of {', '.join(ROLES)}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise UsageError("--threshold must be a number, such as 15.")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder of recordings and label tables")
    add(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="TABLE",
        help="a CSV or xlsx label table, in place of those in the folder; may be repeated",
    )
    add(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="the score that counts as sick (default: FMS 8, VRSQ 10, or an SSQ rise of 20)",
    )
    add("--skip-unlabelled", action="store_true", help="leave out recordings that have no label")
    add(
        "--sensors",
        type=lambda text: tuple(text.lower().replace(",", " ").split()),
        default=(),
        help="such as head or head,torso (default: those that everyone wore)",
    )
    add("--orientation-only", action="store_true", help="for trackers that give no position")
    add(
        "--paper-selection",
        action="store_true",
        help="use only two minutes from the middle and three from the end of each recording",
    )
    add(
        "--windows",
        type=_count,
        default=DataOptions.max_windows,
        metavar="N",
        help="the most windows to take from one person, evenly spread (default: %(default)s)",
    )
    add("--epochs", type=_count, default=100, metavar="N", help="the most (default: %(default)s)")
    add("--seed", type=_seed, default=0, help="of the folds and weights (default: %(default)s)")
    add_read_arguments(parser)


def data_options_from(args: argparse.Namespace) -> DataOptions:
    return DataOptions(
        tuple(args.labels),
        args.threshold,
        args.skip_unlabelled,
        args.sensors,
        args.orientation_only,
        args.paper_selection,
        args.windows,
        read_options_from(args),
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 31:
        raise argparse.ArgumentTypeError("give a whole number from 0 to 2147483647")
    return int(text)
