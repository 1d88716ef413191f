"""What `train`, `evaluate` and `export` share."""

import argparse
import importlib
import logging
import os
from pathlib import Path

from sealegs.base.quiet import quiet_stderr
from sealegs.cli.options import add_label_arguments, add_read_arguments, names, read_options_from
from sealegs.model_export.data.options import DataOptions


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder of recordings and label tables")
    add_label_arguments(parser)
    add("--skip-unlabelled", action="store_true", help="leave out recordings that have no label")
    add(
        "--sensors",
        type=names,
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


def load_tensorflow() -> None:
    """Call it before importing anything that uses Keras, so that users see none of its notices."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with quiet_stderr():  # some are printed before that level is read
        importlib.import_module("keras")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 1 << 31:
        raise argparse.ArgumentTypeError("give a whole number from 0 to 2147483647")
    return int(text)
