"""One app message: a msgpack map, checked and turned into the values of samples."""

import difflib
import math
from operator import mul
from typing import Any, NamedTuple

import msgpack

from sealegs.base.constants import MAX_FMS, MAX_MSSQ, MAX_TIME_S
from sealegs.base.conventions import AXES, NAME_RULE, Axes, is_name
from sealegs.firmware_io.samples import POSE_KINDS, Kind

MAX_MESSAGE_BYTES = 1400  # fits one Ethernet frame; a full message takes about 550

_MOTION = ("speed", "accel", "turn_rate")
_RATINGS = {"mssq": (Kind.MSSQ, MAX_MSSQ), "report": (Kind.REPORT, MAX_FMS)}
_JUMPS = {"recentre": Kind.RECENTRE, "teleport": Kind.TELEPORT}
_KEYS = {
    "t",
    "device",
    "participant",
    "axes",
    "new_wearer",
    "pause",
    *_JUMPS,
    *_RATINGS,
    *_MOTION,
    *POSE_KINDS,
}

Values = tuple[float, ...]


class MessageError(ValueError):
    """Says what is wrong with a message, for the app's developer."""


class Message(NamedTuple):
    t: float | None  # on the app's clock
    device: str
    participant: str
    new_wearer: bool
    parts: list[tuple[int, Values]]  # kind and values, announcements before the poses they concern


def parse_message(data: bytes) -> Message:
    fields = _unpack(data)
    t, device, participant = fields.get("t"), _name(fields, "device"), _name(fields, "participant")
    axes_name = fields.get("axes", "openxr")
    if type(axes_name) is not str or axes_name not in AXES:
        raise MessageError(f"axes must be one of {', '.join(AXES)}")
    parts: list[tuple[int, Values]] = []
    if "pause" in fields:
        parts.append((Kind.PAUSE, (float(_flag(fields, "pause")),)))
    for key, kind in _JUMPS.items():
        if key in fields and _flag(fields, key):
            parts.append((kind, ()))
    for key, (kind, highest) in _RATINGS.items():
        if key in fields:
            if not 0 <= (rating := _number(fields[key], key)) <= highest:
                raise MessageError(f"{key} must be from 0 to {highest:g}")
            parts.append((kind, (rating,)))
    if not fields.keys().isdisjoint(_MOTION):
        motion = tuple(_number(fields[key], key) if key in fields else math.nan for key in _MOTION)
        parts.append((Kind.MOTION, motion))
    for key, code in POSE_KINDS.items():
        if key in fields:
            parts.append((code, _pose(fields[key], key, AXES[axes_name])))
    seconds = None if t is None else _number(t, "t")
    return Message(seconds, device, participant.strip(), _flag(fields, "new_wearer"), parts)


def _unpack(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_MESSAGE_BYTES:
        raise MessageError(f"a message may take up to {MAX_MESSAGE_BYTES} bytes")
    try:
        fields = msgpack.unpackb(data)
    except (msgpack.UnpackException, ValueError) as error:
        raise MessageError("a message must be one msgpack map") from error
    if type(fields) is not dict:
        raise MessageError("a message must be one msgpack map")
    # A misspelt key would otherwise switch a warning off without a trace.
    if unknown := fields.keys() - _KEYS:
        key = min(map(str, unknown))[:40]
        nearest = difflib.get_close_matches(key.lower(), _KEYS, n=1)
        raise MessageError(f"unknown key {key!r}" + "".join(f"; use {name}" for name in nearest))
    return {key: value for key, value in fields.items() if value is not None}


def _name(fields: dict[str, Any], key: str) -> str:
    name = fields.get(key, "")
    if type(name) is int and key == "participant":
        return str(name)
    if not (name == "" or is_name(name)):
        raise MessageError(f"{key} must be {NAME_RULE}")
    return str(name)


def _flag(fields: dict[str, Any], key: str) -> bool:
    value = fields.get(key, False)
    if value not in (True, False):
        raise MessageError(f"{key} must be true or false")
    return bool(value)


def _number(value: Any, key: str) -> float:
    if type(value) not in (float, int) or not abs(value) < MAX_TIME_S:
        raise MessageError(f"{key} must be a finite number{' of seconds' if key == 't' else ''}")
    return float(value)


def _pose(values: Any, key: str, axes: Axes) -> Values:
    """NaN passes, so that one untracked controller does not void the whole message."""
    try:
        if type(values) is not list or len(values) != 7:
            raise TypeError
        return tuple(map(mul, axes.pose_signs, map(values.__getitem__, axes.pose_order)))
    except TypeError:
        raise MessageError(f"{key} must be seven numbers: x, y, z, qx, qy, qz, qw") from None
