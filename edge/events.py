"""The events, their msgpack form, and saved logs of them.

On the wire an event is an array of its fields in order, and `hello` names those fields. A later
release may append fields or add types; readers go by the names in the log's own `hello`.
"""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgpack

from firmware_io.errors import DataError

FORMAT_VERSION = 1
_MAX_EVENT_BYTES = 1 << 16
_HELLO_MARK = b"\xa5hello"
_JSON_HELLO = b'{"type": "hello"'


class Hello(NamedTuple):
    type: str
    wearer: int
    t: float
    version: int
    model: str
    architecture: str
    sensors: list[str]
    demo_only: bool
    skill: str
    auc: float | None
    auc_interval: list[float] | None
    update_hz: float
    fields: dict[str, list[str]]


class Estimate(NamedTuple):
    type: str
    wearer: int
    t: float
    p_sick: float | None
    risk: float | None
    dose: float | None
    mitigation: float


class Trial(NamedTuple):
    type: str
    wearer: int
    t: float
    action: int
    outcome: int
    curiosity: float | None
    curiosity_sd: float | None
    belief_rest: float
    belief_accelerate: float
    informative: bool
    reason: str | None
    speed: float
    msdv: float | None


class Alert(NamedTuple):
    type: str
    wearer: int
    t: float
    level: int
    probability: float | None
    evidence: list[str]


class Status(NamedTuple):
    type: str
    wearer: int
    t: float
    state: str
    warmup: float | None
    level: int
    dropped: int
    corrupt: int
    missing: list[str]
    advice: str | None
    device: str | None = None
    # Only a live run knows these.
    unsent: int | None = None
    refused: int | None = None
    latency_ms: float | None = None
    latency_max_ms: float | None = None


Event = Hello | Estimate | Trial | Alert | Status
FIELDS = {
    kind.__name__.lower(): list(kind._fields) for kind in (Hello, Estimate, Trial, Alert, Status)
}
LEVEL_NAMES = ("clear", "caution", "warning")

_pack_single = msgpack.Packer(use_single_float=True).pack
_pack_double = msgpack.Packer().pack


def pack_event(event: Event) -> bytes:
    """Numbers go as float32, except `t`, which would lose its tenths after twelve days."""
    array_header = bytes((0x90 + len(event),))
    return array_header + _pack_double(event[:3])[1:] + _pack_single(event[3:])[1:]  # type: ignore[no-any-return]


def json_line(event: dict[str, Any]) -> str:
    rounded = {k: round(v, 6) if isinstance(v, float) else v for k, v in event.items()}
    return json.dumps(rounded, default=repr, skipkeys=True) + "\n"


def is_event_log(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(_JSON_HELLO))
    return start == _JSON_HELLO or start[1:].startswith(_HELLO_MARK)


def read_events(path: Path) -> Iterator[dict[str, Any]]:
    """Each event of a saved log, by field name. An event cut short at the very end is left out."""
    with path.open("rb") as file:
        is_json = file.peek(len(_JSON_HELLO)).startswith(_JSON_HELLO)
        yield from _json_events(file, path) if is_json else unpack_events(file.read, str(path))


def _json_events(file: BinaryIO, path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_EVENT_BYTES), b""), 1):
        try:
            event = json.loads(line)
            if event["type"] == "hello":
                _require_known(event["version"], str(path))
            yield _checked(event)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            if file.read(1) or number == 1:
                raise DataError(f"{path} is damaged at line {number}; the rest is lost.") from error


def unpack_events(
    read: Callable[[int], bytes], name: str, fields: dict[str, list[str]] | None = None
) -> Iterator[dict[str, Any]]:
    """Events from `read` until it runs dry. `fields` serves until the first `hello`."""
    unpacker = msgpack.Unpacker(max_buffer_size=2 * _MAX_EVENT_BYTES)
    count = 0
    try:
        while chunk := read(_MAX_EVENT_BYTES):
            unpacker.feed(chunk)
            for values in unpacker:
                if values[0] == "hello":
                    fields = _fields_named_by(values, name)
                yield _checked(dict(zip((fields or {})[values[0]], values, strict=False)))
                count += 1
    except (msgpack.UnpackException, ValueError, TypeError, LookupError) as error:
        if count:
            raise DataError(f"{name} is damaged after event {count}; the rest is lost.") from error
    if not count:
        raise DataError(f"{name} is not an event log. Make one with --emit FILE.")


def _fields_named_by(hello: list[Any], name: str) -> dict[str, list[str]]:
    _require_known(hello[Hello._fields.index("version")], name)
    return dict(hello[Hello._fields.index("fields")])


def _require_known(version: int, name: str) -> None:
    if version > FORMAT_VERSION:
        raise DataError(f"{name} was written by a newer Sealegs. Upgrade Sealegs to read it.")


def _checked(event: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(event["t"], int | float) or not isinstance(event["wearer"], int):
        raise TypeError("not an event")
    return event
