"""Run live on trackers, VR apps or both. Ctrl-C stops; SIGUSR1 starts a new wearer."""

import argparse

from sealegs.cli.options import (
    add_output_arguments,
    add_pipeline_arguments,
    add_profiles_argument,
    add_source_arguments,
    run_config,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument("--record", metavar="PATH", help="save the raw input to a file or folder")
    add_profiles_argument(parser)
    add_pipeline_arguments(parser)


def run(args: argparse.Namespace) -> None:
    config = run_config(args)

    from sealegs.edge.live.run import LiveRun

    LiveRun(config).run()
