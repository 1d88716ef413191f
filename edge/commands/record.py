"""Save trackers' bytes and apps' messages with their arrival times, for `sealegs replay`."""

import argparse
from pathlib import Path

from edge.commands.arguments import add_source_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="a new .slrec file, or a folder"
    )


def run(args: argparse.Namespace) -> None:
    from edge.consumers import Recorder
    from edge.live import LiveLoop, Sources

    sources = Sources.parse(args.sources, args.allow or ())
    recorder = Recorder(
        sources, args.output, limit_mb=args.record_limit_mb, overwrite=args.overwrite, vital=True
    )
    LiveLoop(sources, [recorder], args.time_scale).run(args.duration)
