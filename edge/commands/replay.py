"""Run the pipeline on recordings. Each file's wearers get their own numbers, in order."""

import argparse
import os
from pathlib import Path

from edge.commands.arguments import add_output_arguments, positive
from edge.settings import add_pipeline_arguments
from firmware_io.tables.options import add_read_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="any recording")
    add_output_arguments(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace existing event files")
    parser.add_argument(
        "--pace",
        nargs="?",
        type=positive,
        const=1.0,
        metavar="N",
        help="emit at the recorded pace, or N times faster (default: as fast as possible)",
    )
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), metavar="N", help="files to work on at once"
    )
    add_pipeline_arguments(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from edge.replay import replay_files
    from edge.sinks.output import Output
    from firmware_io.errors import UsageError

    for target in map(Path, args.emit or ()):
        if target.exists() and any(path.exists() and target.samefile(path) for path in args.files):
            raise UsageError(f"{target} is one of the recordings. Emit to another file.")
    output = Output(args.emit or (), live=False, as_json=args.json, overwrite=args.overwrite)
    try:
        return 0 if replay_files(args, output) else 1
    finally:
        output.close()
