"""Save trackers' bytes and apps' messages with their arrival times, for `sealegs replay`."""

import argparse

from sealegs.cli.options import add_source_arguments, flag_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        dest="record",
        metavar="PATH",
        required=True,
        help="a new .slrec file, or a folder",
    )


def run(args: argparse.Namespace) -> None:
    from sealegs.edge.live.recorder import record

    record(flag_config(args))
