"""Run live on trackers, VR apps or both. Ctrl-C stops; SIGUSR1 starts a new wearer."""

import argparse
import signal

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
    parser.add_argument(
        "--state", metavar="FILE", help="keep the wearers here, and carry on with them on a restart"
    )
    parser.add_argument(
        "--wait-for-trackers",
        dest="waits_for_trackers",
        action="store_true",
        help="start without a tracker that is missing, and connect it when it appears",
    )
    add_pipeline_arguments(parser)


def run(args: argparse.Namespace) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])  # until the run can act on it
    config = run_config(args)

    from sealegs.edge.live.run import LiveRun

    LiveRun(config).run()
