"""Events as msgpack and JSON, and saved logs of them.

On the wire an event is an array of its fields in order, and `hello` names those fields. A later
release may append fields or add types; readers go by the names in the log's own `hello`.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any

import msgpack

from sealegs.base.errors import DataError, UsageError
from sealegs.base.files import as_path, reading
from sealegs.base.packed import DAMAGE, whole_objects
from sealegs.edge.kernels.event_schema import Event, Hello

FORMAT_VERSION = 1
_MAX_EVENT_BYTES = 1 << 16
_FLOAT_BYTES = 4
_HELLO_MARK = b"\xa5hello"
_JSON_HELLO = b'{"type": "hello"'
_WALL_CLOCK = Hello._fields.index("run_start_unix_s")


_pack_single = msgpack.Packer(use_single_float=True).pack
_pack_double = msgpack.Packer().pack
_array_header = msgpack.Packer().pack_array_header


def pack_event(event: Event) -> bytes:
    """Numbers go as float32, except times: `t` would lose its tenths after twelve days."""
    try:
        if type(event) is Hello:
            times = b"".join(map(_pack_double, event[_WALL_CLOCK:]))
            return _packed(event[:_WALL_CLOCK], len(event)) + times
        return _packed(event, len(event._fields))
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise UsageError("pack_event takes an event as a Pipeline returns it.") from error


def _packed(values: Sequence[object], count: int) -> bytes:
    """The first `values` of an event that has `count`."""
    heading, rest = _pack_double(values[:3]), _pack_single(values[3:])
    # Each part was packed as an array, whose header gives way to one for the whole.
    packed: bytes = _array_header(count) + heading[1:] + rest[len(_array_header(len(values) - 3)) :]
    return packed


def with_joining_mark(greeting: bytes) -> bytes:
    """A packed `hello`, after a copy that ends at `fields`.

    Serial readers find an event's start by that copy's first bytes, which include its length.
    """
    if greeting.startswith(_JSON_HELLO):
        return greeting
    return _packed(msgpack.unpackb(greeting)[:_WALL_CLOCK], _WALL_CLOCK) + greeting


def json_line(event: dict[str, Any]) -> str:
    rounded = {k: round(v, 6) if isinstance(v, float) else v for k, v in event.items()}
    return json.dumps(rounded, default=repr, skipkeys=True) + "\n"


def is_event_log(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(_JSON_HELLO))
    return start == _JSON_HELLO or start.find(_HELLO_MARK) in (1, 3)  # after an array's header


def read_events(path: str | Path) -> Iterator[dict[str, Any]]:
    """Each event of a saved log, by field name. An event cut short at the very end is left out."""
    path = as_path(path)
    with reading(path):
        path.stat()  # a wrong path fails here, and not where the first event is taken
    return _saved_events(path)


def _saved_events(path: Path) -> Iterator[dict[str, Any]]:
    with reading(path), path.open("rb") as file:
        if not file.peek(len(_JSON_HELLO)).startswith(_JSON_HELLO):
            yield from unpack_events(file.read, str(path))
        else:
            yield from _json_events(file, path)


def _json_events(file: BufferedReader, path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_EVENT_BYTES), b""), 1):
        try:
            event = json.loads(line.rstrip(b"\0"))
            if event["type"] == "hello":
                _require_known(event["version"], str(path))
            yield _checked(event)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            if number == 1 or any(rest.strip(b"\0") for rest in iter(file.read1, b"")):
                raise DataError(f"{path} is damaged at line {number}; the rest is lost.") from error


def unpack_events(
    read: Callable[[int], bytes], name: str, fields: dict[str, list[str]] | None = None
) -> Iterator[dict[str, Any]]:
    """Events from `read` until it returns nothing. `fields` names them until the first `hello`."""
    count = 0
    try:
        for values in whole_objects(read, _MAX_EVENT_BYTES, _own_zeros):
            if values[0] == "hello":
                fields = _fields_named_by(values, name)
            yield _checked(dict(zip((fields or {})[values[0]], values, strict=False)))
            count += 1
    except DAMAGE as error:
        if count:
            raise DataError(f"{name} is damaged after event {count}; the rest is lost.") from error
    if not count:
        raise DataError(f"{name} is not an event log. Make one with --emit FILE.")


def _own_zeros(event: list[Any]) -> int:
    return _FLOAT_BYTES if event and type(event[-1]) is float else 0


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
