"""Watch a simulated wearer go from well to sick, through the whole live path, with no hardware."""

import argparse

from edge.commands.arguments import add_output_arguments, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speed", type=positive, default=15, metavar="N", help="times real time (default 15)"
    )
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from edge.sinks.output import Output
    from sim.demo import run_demo

    run_demo(Output(args.emit or (), live=True, as_json=args.json), args.speed)
