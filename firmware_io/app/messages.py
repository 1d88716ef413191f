"""One app message: a msgpack map, checked and turned into the values of samples.

A key that is unknown or has a bad value costs only itself. The rest of the message is used.
"""

import difflib
import math
import re
from collections.abc import Callable
from functools import lru_cache, partial
from operator import itemgetter, mul
from typing import Any, NamedTuple

import msgpack

from sealegs.base.constants import MAX_FMS, MAX_MSSQ, MAX_TIME_S
from sealegs.base.conventions import AXES, NAME_RULE, is_name
from sealegs.firmware_io.samples import POSE_KINDS, Kind

MAX_MESSAGE_BYTES = 1400  # fits one Ethernet frame; a full message takes about 600

_MOTION = ("speed", "accel", "turn_rate")
_RATINGS = (("mssq", Kind.MSSQ), ("report", Kind.REPORT))
_JUMPS = (("recentre", Kind.RECENTRE), ("teleport", Kind.TELEPORT))
_MOTION_KIND = int(Kind.MOTION)
_CONVERSIONS = {
    name: (itemgetter(*axes.pose_order), axes.pose_signs) for name, axes in AXES.items()
}
_NOT_A_POSE = "must be seven numbers: x, y, z, qx, qy, qz, qw"

Values = tuple[float, ...]
Parts = dict[int, Values]  # by `Kind`


class MessageError(ValueError):
    """Says what is wrong with a message, for the app's developer."""


class Message(NamedTuple):
    t: float | None  # on the app's clock
    device: str
    session: int | None
    parts: Parts  # what belongs to the moment `t`: announcements, then the poses that they concern
    # What is said of the wearer holds whenever it arrives.
    ratings: Parts
    participant: str
    new_wearer: bool
    notice: int | None  # the app's number for that, if it wants an `ack`
    remarks: list[str]  # on each key that was left out
    is_damaged: bool  # a known key had a bad value


may_hold_notice = re.compile(b"report|mssq|new_wearer|participant|pause").search


def parse_message(data: bytes) -> Message:
    fields: dict[str, Any] = {}
    remarks: list[str] = []
    bad: list[str] = []
    for key, value in _unpack(data).items():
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
    get = fields.get
    parts: Parts = {Kind.PAUSE: (float(fields["pause"]),)} if "pause" in fields else {}
    for key, kind in _JUMPS:
        if get(key):
            parts[kind] = ()
    if not fields.keys().isdisjoint(_MOTION):
        parts[_MOTION_KIND] = (
            get("speed", math.nan),
            get("accel", math.nan),
            get("turn_rate", math.nan),
        )
    in_order, signs = _CONVERSIONS[get("axes", "openxr")]
    for key, code in POSE_KINDS.items():
        if key in fields and "axes" not in bad:
            try:  # NaN passes, as an untracked controller may give
                parts[code] = tuple(map(mul, signs, in_order(fields[key])))
            except TypeError:
                remarks.append(f"{key} {_NOT_A_POSE}")
                bad.append(key)
    ratings: Parts = {kind: (fields[key],) for key, kind in _RATINGS if key in fields}
    participant, new_wearer = get("participant", ""), get("new_wearer", False)
    if remarks and not (parts or ratings or participant or new_wearer):
        raise MessageError(remarks[0])
    heading = get("t"), get("device", ""), get("session")
    return Message(
        *heading, parts, ratings, participant, new_wearer, get("notice"), remarks, bool(bad)
    )


def _unpack(data: bytes) -> dict[Any, Any]:
    if len(data) > MAX_MESSAGE_BYTES:
        raise MessageError(f"a message may take up to {MAX_MESSAGE_BYTES} bytes")
    try:
        fields = msgpack.unpackb(data, strict_map_key=False, unicode_errors="replace")
    except (msgpack.UnpackException, ValueError, TypeError) as error:
        raise MessageError("a message must be one msgpack map") from error
    if type(fields) is not dict:
        raise MessageError("a message must be one msgpack map")
    return fields


@lru_cache(maxsize=64)
def _unknown(key: str) -> str:
    """A misspelt key would otherwise switch a warning off without a trace."""
    nearest = difflib.get_close_matches(key.lower(), _CHECKS, n=1)
    return f"unknown key {key!r}" + "".join(f"; use {name}" for name in nearest)


def _name(value: Any) -> str:
    if not (type(value) is int or is_name(value)):
        raise MessageError(f"must be {NAME_RULE}")
    return str(value).strip()


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise MessageError("must be true or false")
    return bool(value)


def _number(value: Any, wanted: str = "a finite number") -> float:
    if type(value) not in (float, int) or not abs(value) < MAX_TIME_S:
        raise MessageError(f"must be {wanted}")
    return float(value)


def _whole(value: Any) -> int:
    if type(value) is not int:
        raise MessageError("must be a whole number")
    return value


def _rating(value: Any, highest: float) -> float:
    if type(value) not in (float, int) or not 0 <= value <= highest:
        raise MessageError(f"must be from 0 to {highest:g}")
    return float(value)


def _axes(value: Any) -> str:
    if type(value) is not str or value not in AXES:
        raise MessageError(f"must be one of {', '.join(AXES)}")
    return value


def _pose(value: Any) -> list[Any]:
    if type(value) is not list or len(value) != 7:
        raise MessageError(_NOT_A_POSE)
    return value


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "t": lambda value: _number(value, "a finite number of seconds"),
    "axes": _axes,
    "mssq": partial(_rating, highest=MAX_MSSQ),
    "report": partial(_rating, highest=MAX_FMS),
    **dict.fromkeys(("device", "participant"), _name),
    **dict.fromkeys(("session", "notice"), _whole),
    **dict.fromkeys(("new_wearer", "pause", "recentre", "teleport"), _flag),
    **dict.fromkeys(_MOTION, _number),
    **dict.fromkeys(POSE_KINDS, _pose),
}
