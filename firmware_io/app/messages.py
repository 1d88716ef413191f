"""One app message: a msgpack map, checked and turned into samples.

A key that is unknown or has a bad value costs only itself. The rest of the message is used.
"""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NoReturn

import msgpack
import numpy as np

from sealegs.base.arrays import new_state
from sealegs.base.constants import MAX_DEVICES, MAX_FMS, MAX_MSSQ
from sealegs.base.conventions import AXES, NAME_RULE, is_name
from sealegs.base.jit import loaded
from sealegs.firmware_io.app.frames import (
    MAX_MESSAGE_BYTES,
    MOTION_BIT,
    NUMBER_KEYS,
    Frame,
    split,
    write_samples,
)
from sealegs.firmware_io.samples import POSE_KINDS, SAMPLE, Kind, Samples

_RATINGS = (("mssq", Kind.MSSQ), ("report", Kind.REPORT))
_JUMPS = (("recentre", Kind.RECENTRE), ("teleport", Kind.TELEPORT))
_NOT_A_MAP = "a message must be one msgpack map"

Parts = dict[int, float]  # a value by `Kind`


class MessageError(ValueError):
    """Says what is wrong with a message, for the app's developer."""


@dataclass(frozen=True, slots=True)
class Message:
    """All but the keys of `frames`. Messages that are alike in the rest share one of these."""

    device: str
    session: int | None
    axes: int | None  # its place in `AXES`; None if it is bad, so that poses cannot be used
    signals: Parts  # these belong to the moment `t`, before its poses
    # What is said of the wearer holds whenever it arrives.
    ratings: Parts
    participant: str
    new_wearer: bool
    marker: str
    has_notice: bool  # any of those four
    notice: int | None  # the app's number for that, if it wants an `ack`
    remarks: list[str]  # on each key that was left out
    is_damaged: bool  # a known key had a bad value


@dataclass(slots=True)
class Arrival:
    arrival_s: float
    origin: str  # "udp HOST PORT" or "tcp HOST PORT"; in a recording of format 1, the host alone
    data: bytes
    t: float | None  # on the app's clock
    kinds: int  # a bit for each pose, and for motion
    message: Message

    @property
    def is_of_a_moment(self) -> bool:
        return bool(self.kinds or self.message.signals)


may_hold_notice = re.compile(b"report|mssq|new_wearer|participant|pause|marker").search


class MessageReader:
    def __init__(self) -> None:
        self._frame, self._data = new_state(Frame), b""
        self._rest = memoryview(self._frame["rest"][0])
        self._split, self._write_samples = loaded(split), loaded(write_samples)

    def read(self, arrival_s: float, origin: str, data: bytes) -> Arrival:
        t, kinds, rest_bytes = self._split(self._frame, data)
        self._data = data
        if not rest_bytes:
            too_long = f"a message may take up to {MAX_MESSAGE_BYTES} bytes"
            raise MessageError(too_long if len(data) > MAX_MESSAGE_BYTES else _NOT_A_MAP)
        message = _parse(self._rest[:rest_bytes].tobytes())
        if message.remarks:
            kinds &= MOTION_BIT if message.axes is None else -1
            if not (kinds or message.signals or message.has_notice):
                raise MessageError(message.remarks[0])
        return Arrival(arrival_s, origin, data, t if t == t else None, kinds, message)

    def samples(self, arrival: Arrival, t: float, kinds: int) -> Samples:
        """Those of its `kinds`, in OpenXR's axes."""
        if arrival.data is not self._data:  # it has had to wait
            self._data = arrival.data
            self._split(self._frame, arrival.data)
        samples: Any = np.empty(kinds.bit_count(), SAMPLE)
        self._write_samples(self._frame, t, kinds, arrival.message.axes or 0, samples)
        return samples  # type: ignore[no-any-return]


@lru_cache(maxsize=4 * MAX_DEVICES)
def _parse(rest: bytes) -> Message:
    try:
        given = msgpack.unpackb(rest, strict_map_key=False, unicode_errors="replace")
    except (msgpack.UnpackException, ValueError, TypeError) as error:
        raise MessageError(_NOT_A_MAP) from error
    fields: dict[str, Any] = {}
    remarks: list[str] = []
    bad: list[str] = []
    for key, value in given.items():
        if (check := _CHECKS.get(key)) is None:
            remarks.append(_unknown(str(key)[:40]))
        elif value is not None:
            try:
                fields[key] = check(value)
            except MessageError as error:
                if key == "device":  # there is no telling whose the rest is
                    raise MessageError(f"device {error}") from None
                remarks.append(f"{key} {error}")
                bad.append(key)
    signals: Parts = {Kind.PAUSE: float(fields["pause"])} if "pause" in fields else {}
    ratings: Parts = {kind: fields[key] for key, kind in _RATINGS if key in fields}
    participant, new_wearer = fields.get("participant", ""), fields.get("new_wearer", False)
    marker = fields.get("marker", "")
    return Message(
        device=fields.get("device", ""),
        session=fields.get("session"),
        axes=None if "axes" in bad else fields.get("axes", 0),
        signals=signals | {kind: 0.0 for key, kind in _JUMPS if fields.get(key)},
        ratings=ratings,
        participant=participant,
        new_wearer=new_wearer,
        marker=marker,
        has_notice=bool(ratings or participant or new_wearer or marker),
        notice=fields.get("notice"),
        remarks=remarks,
        is_damaged=bool(bad),
    )


@lru_cache(maxsize=64)
def _unknown(key: str) -> str:
    """A misspelt key would otherwise switch a warning off without a trace."""
    nearest = difflib.get_close_matches(key.lower(), _CHECKS, n=1)
    return f"unknown key {key!r}" + "".join(f"; use {name}" for name in nearest)


def _name(value: Any) -> str:
    if not (type(value) is int or is_name(value)):
        raise MessageError(f"must be {NAME_RULE}")
    return str(value).strip()


def _marker(value: Any) -> str:
    if type(value) not in (str, int):
        raise MessageError("must be text or a whole number")
    return str(value).rstrip("\0")  # as a C program may send it


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise MessageError("must be true or false")
    return bool(value)


def _whole(value: Any) -> int:
    if type(value) is not int:
        raise MessageError("must be a whole number")
    return value


def _rating(value: Any, highest: float) -> float:
    if type(value) not in (float, int) or not 0 <= value <= highest:
        raise MessageError(f"must be from 0 to {highest:g}")
    return float(value)


def _axes(value: Any) -> int:
    if type(value) is not str or value not in AXES:
        raise MessageError(f"must be one of {', '.join(AXES)}")
    return list(AXES).index(value)


def _left_by_kernel(_: Any, wanted: str) -> NoReturn:
    raise MessageError(f"must be {wanted}")


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "axes": _axes,
    "marker": _marker,
    "mssq": partial(_rating, highest=MAX_MSSQ),
    "report": partial(_rating, highest=MAX_FMS),
    **dict.fromkeys(("device", "participant"), _name),
    **dict.fromkeys(("session", "notice"), _whole),
    **dict.fromkeys(("new_wearer", "pause", "recentre", "teleport"), _flag),
    **dict.fromkeys(NUMBER_KEYS, partial(_left_by_kernel, wanted="a finite number")),
    "t": partial(_left_by_kernel, wanted="a finite number of seconds"),
    **dict.fromkeys(
        POSE_KINDS, partial(_left_by_kernel, wanted="seven numbers: x, y, z, qx, qy, qz, qw")
    ),
}
