"""Arguments that several of the runtime's commands share."""

import argparse
import math


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return number


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a tracker such as flock:///dev/ttyUSB0?sensors=3 (also fastrak, liberty, patriot, "
        "hatire, opentrack), or where to listen for an app, such as udp://127.0.0.1:9750",
    )
    parser.add_argument(
        "--allow",
        action="append",
        metavar="NETWORK",
        help="an address or network whose apps may connect; needed beyond loopback",
    )
    parser.add_argument(
        "--record-limit-mb", type=positive, metavar="MB", help="stop saving here (default 1000)"
    )
    parser.add_argument(
        "--duration", type=positive, default=math.inf, metavar="S", help="stop after this long"
    )
    parser.add_argument(
        "--time-scale",
        type=positive,
        default=1.0,
        metavar="N",
        help="run the clock N times faster, to match `emulate --speed N`",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--emit",
        action="append",
        metavar="TARGET",
        help="where events go: - (the default), a file, a folder, udp://HOST:PORT, "
        "tcp://HOST:PORT or serial:///dev/PORT?baud=N; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="one JSON line an event, not msgpack")
