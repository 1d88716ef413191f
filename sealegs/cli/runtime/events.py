"""Print events from a saved log, from standard input, or as they arrive at a port."""

import argparse
import logging
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        default="-",
        help="a file, - (the default), or udp://HOST:PORT or tcp://HOST:PORT to listen on",
    )
    parser.add_argument("--json", action="store_true", help="one JSON line an event")


def run(args: argparse.Namespace) -> None:
    from sealegs.edge.events import json_line
    from sealegs.edge.sinks.terminal import TerminalView

    render = json_line if args.json else TerminalView(in_place=False).render
    is_saved = Path(args.source).is_file()
    for event in _events(args.source):
        try:
            text = render(event)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise DataError(f"{args.source} has a damaged event at {event['t']} s.") from error
        print(text, end="", flush=not is_saved)


def _events(source: str) -> Iterator[dict[str, Any]]:
    from sealegs.edge.events import read_events, unpack_events
    from sealegs.edge.kernels.event_schema import FIELDS
    from sealegs.firmware_io.sockets import is_socket_url, parse_socket

    if source == "-":
        yield from unpack_events(partial(os.read, 0), "Standard input")
    elif not is_socket_url(source):
        yield from read_events(Path(source))
    elif (address := parse_socket(source)).is_tcp:
        with address.listen() as listener:
            log.info(f"Listening on {source}")
            with listener.accept()[0] as connection:
                yield from unpack_events(connection.recv, source)
    else:
        with address.listen() as listener:
            log.info(f"Listening on {source}")
            yield from unpack_events(listener.recv, source, FIELDS)
