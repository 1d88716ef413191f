"""Watch a simulated wearer go from well to sick, through the whole live path, with no hardware."""

import argparse

from sealegs.cli.options import add_output_arguments, flag_config, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speed",
        dest="time_scale",
        type=positive,
        default=25,
        metavar="N",
        help="times real time (default 25)",
    )
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.sim.demo import run_demo

    run_demo(flag_config(args))
