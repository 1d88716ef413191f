"""All the targets of a run or replay, behind one `send`."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from sealegs.base.errors import SealegsError, UsageError
from sealegs.base.writing import Output, open_stream, stream_output
from sealegs.edge.config import RunConfig
from sealegs.edge.events import json_line, pack_event
from sealegs.edge.kernels.event_schema import Event, Hello
from sealegs.edge.sinks.channels import (
    Channel,
    PacedUdpChannel,
    SerialChannel,
    TcpChannel,
    UdpChannel,
    WaitingChannel,
    await_listener,
    descriptor_channel,
)
from sealegs.edge.sinks.terminal import TerminalView
from sealegs.firmware_io.sockets import is_socket_url, parse_socket
from sealegs.firmware_io.trackers.ports import open_port

Encode = Callable[[Event], bytes]
Opener = Callable[[bytes], Channel]  # takes the greeting
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_SUFFIXES = (".events", ".jsonl")


class Targets:
    """Checks the targets in `config.emit` when made, and touches none of them until `open`.

    With no target, events go to standard output: as text if that is a terminal or `readable` is
    set, and otherwise as msgpack. If they are `optional`, they then go nowhere.
    """

    def __init__(
        self, config: RunConfig, *, live: bool, readable: bool = False, optional: bool = False
    ) -> None:
        targets, as_json = config.emit, config.as_json
        self.unsent = 0
        self.files: list[Output] = []  # for the caller to check with its other outputs
        self._live = live
        self._channels: dict[str, tuple[Encode, Channel]] = {}
        self._failure: SealegsError | None = None
        self._view: TerminalView | None = None
        self._openers: dict[str, tuple[Encode, Opener]] = {}
        watched = sys.stdout.isatty()
        targets = [*targets, "-"] if not (targets or optional) or (watched and live) else targets
        # Ports and sockets open first, since they may fail, and no file is to be replaced then.
        for target in sorted(dict.fromkeys(targets), key=lambda target: "://" not in target):
            if target == "-" and (watched or (readable and not config.emit)) and not as_json:
                self._view = view = TerminalView(in_place=live and watched)
                self._openers[target] = partial(_text, view), self._standard_output
            else:
                is_json = as_json or target.lower().endswith(_JSON_SUFFIXES)
                opener = self._opener(target, is_json)
                self._openers[target] = _json if is_json else pack_event, opener

    def open(self, hello: Hello) -> None:
        for target, (encode, opener) in self._openers.items():
            self._channels[target] = encode, opener(encode(hello))

    def greet_with(self, hello: Hello) -> None:
        """What listeners who join from now on get first."""
        for encode, channel in self._channels.values():
            channel.greet_with(encode(hello))

    def send(self, events: Sequence[Event]) -> None:
        for target, (encode, channel) in self._channels.items():
            try:
                self.unsent += channel.put([encode(event) for event in events])
            except OSError as error:  # only a replay's channels raise
                self._give_up(target, error)

    def tend(self) -> None:
        for _, channel in self._channels.values():
            channel.tend()

    def close(self) -> None:
        if self._view and "-" in self._channels:
            self._channels["-"][1].put([self._view.end().encode()])
        for _, channel in self._channels.values():
            channel.close()
        if self._failure:
            raise self._failure

    def _give_up(self, target: str, error: OSError) -> None:
        """The other targets still get every event; the failure is raised on closing."""
        with suppress(OSError):
            self._channels[target][1].close()
        self._channels = {key: value for key, value in self._channels.items() if key != target}
        if not (target == "-" and isinstance(error, BrokenPipeError)):  # as after `| head`
            self._failure = SealegsError(
                f"Events to {target} were cut short: {error.strerror}. Put that right, and replay."
            )
        if not self._channels:
            raise error

    def _opener(self, target: str, as_json: bool) -> Opener:
        if target == "-":
            return self._standard_output
        if is_socket_url(target):
            address = parse_socket(target)
            if not address.is_tcp:
                return partial(UdpChannel if self._live else PacedUdpChannel, address)
            if self._live:
                return partial(TcpChannel, address)
            return lambda greeting: WaitingChannel(await_listener(address, b"").detach(), greeting)
        if target.startswith("serial://"):
            return partial(self._serial, *_parse_serial(target))
        if "://" in target or re.fullmatch(r"[\w.-]*:\d+", target):
            raise UsageError(
                f"Cannot emit to {target}. Use -, a file, udp://, tcp:// or serial://."
            )
        if not as_json and target.lower().endswith(".txt"):
            raise UsageError(f"{target} would hold binary. Add --json, or end it in .events.")
        self.files.append(
            stream_output(target, (*_JSON_SUFFIXES, ".events") if as_json else _SUFFIXES)
        )
        path = self.files[-1].path
        return lambda greeting: descriptor_channel(
            open_stream(path, self._live), greeting, self._live, path
        )

    def _standard_output(self, greeting: bytes) -> Channel:
        return descriptor_channel(os.dup(sys.stdout.fileno()), greeting, self._live, None)

    def _serial(self, device: str, baud: int, greeting: bytes) -> Channel:
        with open_port(device, baud) as port:
            fd = os.dup(port.fileno())
        os.set_blocking(fd, not self._live)
        return SerialChannel(fd, greeting) if self._live else WaitingChannel(fd, greeting)


def _parse_serial(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    baud = options.pop("baud", "115200")
    if options or not baud.isdecimal() or parts.netloc or not parts.path:
        raise UsageError(f"Cannot emit to {url}. Write it like serial:///dev/ttyAMA0?baud=115200.")
    return parts.path, int(baud)


def _json(event: Event) -> bytes:
    return json_line(event._asdict()).encode()


def _text(view: TerminalView, event: Event) -> bytes:
    return view.render(event._asdict()).encode()
