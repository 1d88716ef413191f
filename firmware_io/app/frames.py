"""The keys of a message that change with every frame: `t`, the poses and the motion.

A kernel takes these out, where their values are sound. What is left is nearly always the same as
in the app's last message, so `messages` reads it once.
"""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_TIME_S
from sealegs.base.conventions import AXES
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.app.msgpack_items import (
    ARRAY,
    MAP,
    NUMBER,
    TEXT,
    end_of,
    item_at,
    number_at,
)
from sealegs.firmware_io.samples import POSE_KINDS, Kind, Sample

MAX_MESSAGE_BYTES = 1400  # fits one Ethernet frame; a full message takes about 600
NUMBER_KEYS = ("speed", "accel", "turn_rate", "t")
MOTION_BIT = 1 << Kind.MOTION
_KEYS = (*POSE_KINDS, *NUMBER_KEYS)
_SPELLINGS = np.array([list(key.encode().ljust(16, b"\0")) for key in _KEYS], np.uint8)
_LENGTHS = np.array([len(key) for key in _KEYS])
_MOTION, _TIME = int(Kind.MOTION), NUMBER_KEYS.index("t")
_POSE_ORDER = np.array([axes.pose_order for axes in AXES.values()])
_POSE_SIGNS = np.array([axes.pose_signs for axes in AXES.values()])
_MAP_16, _MAP_16_BYTES = 0xDE, 3


class Frame:
    values: Annotated[Floats, "f8", _MOTION + 1, 7]  # by `Kind`; the last row is `NUMBER_KEYS`
    rest: Annotated[NDArray[np.uint8], "u1", MAX_MESSAGE_BYTES + _MAP_16_BYTES]


@entry
def split(state: Sequence[Frame], data: bytes) -> tuple[float, int, int]:
    """`t` or NaN, a bit for each `Kind` found, and the size of the map that is left in `rest`.

    That size is 0 if the message is too long, or is not one map.
    """
    frame, kinds, left, size = state[0], 0, 0, _MAP_16_BYTES
    frame.values[_MOTION, :] = math.nan
    family, count, at = item_at(data, 0)
    if family != MAP or len(data) > MAX_MESSAGE_BYTES:
        return math.nan, 0, 0
    for _ in range(count):
        key, value_at = _key_at(data, at)
        end = _take_value(frame, key, data, value_at) if key >= 0 else -1
        if end < 0:
            value_at = end_of(data, at)
            end = end_of(data, value_at) if value_at >= 0 else -1
            if end < 0:
                return math.nan, 0, 0
            for i in range(end - at):
                frame.rest[size + i] = data[at + i]
            left, size = left + 1, size + end - at
        elif key != _MOTION + _TIME:
            kinds |= 1 << min(key, _MOTION)
        at = end
    frame.rest[0], frame.rest[1], frame.rest[2] = _MAP_16, left >> 8, left & 0xFF
    return frame.values[_MOTION, _TIME], kinds, size if at == len(data) else 0


@entry
def write_samples(
    state: Sequence[Frame], t: float, kinds: float, axes: float, out: Sequence[Sample]
) -> None:
    """Those `kinds` of the last frame that was split, motion first. `axes` is a place in `AXES`."""
    order, signs, written = _POSE_ORDER[int(axes)], _POSE_SIGNS[int(axes)], 0
    for place in range(_MOTION + 1):
        kind = (place + _MOTION) % (_MOTION + 1)
        if int(kinds) >> kind & 1 and written < len(out):
            sample, values = out[written], state[0].values[kind]
            sample.t, sample.kind, written = t, kind, written + 1
            for i in range(7):
                if kind == _MOTION:
                    sample.values[i] = values[i] if i < _TIME else 0.0
                else:
                    sample.values[i] = values[order[i]] * signs[i]


@kernel
def _key_at(data: bytes, at: int) -> tuple[int, int]:
    """Its place in `_KEYS` or -1, and where its value begins."""
    family, length, end = item_at(data, at)
    for key in range(len(_LENGTHS) if family == TEXT else 0):
        is_same = length == _LENGTHS[key]
        for i in range(length if is_same else 0):
            is_same &= data[end - length + i] == _SPELLINGS[key, i]
        if is_same:
            return key, end
    return -1, end


@kernel
def _take_value(frame: Frame, key: int, data: bytes, at: int) -> int:
    """Where the value ends, or -1 if it is not sound. A pose may hold NaN, as if untracked."""
    family, length, end = item_at(data, at)
    if key >= _MOTION:
        if family != NUMBER or not abs(number_at(data, at)) < MAX_TIME_S:
            return -1
        frame.values[_MOTION, key - _MOTION] = number_at(data, at)
        return end
    if family != ARRAY or length != 7:
        return -1
    for i in range(7):
        at = end
        family, _, end = item_at(data, at)
        if family != NUMBER:
            return -1
        frame.values[key, i] = number_at(data, at)
    return end
