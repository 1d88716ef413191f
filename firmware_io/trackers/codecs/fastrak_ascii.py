"""Polhemus Fastrak, ASCII: the binary record with six fields like `-150.70`, which can touch."""

from collections.abc import Sequence

import numpy as np

from firmware_io.jit import kernel
from firmware_io.samples import Sample
from firmware_io.trackers.codecs.fastrak import fastrak_station
from firmware_io.trackers.records import NOT_A_RECORD, Stream, take

_FIELD_BYTES = 7
_POINT_AT = 4
_SPACE, _PLUS, _MINUS, _POINT, _ZERO = b" +-.0"


@kernel
def decode(
    state: Sequence[Stream], data: bytes, arrival_s: float, out: Sequence[Sample]
) -> tuple[int, int]:
    stream = state[0]
    at = stream.written = 0
    while at + stream.record_bytes <= len(data):
        at += take(stream, _read(stream, data, at), arrival_s, out)
    return stream.written, at


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    station = fastrak_station(stream, data, at)
    if station != NOT_A_RECORD:
        for i in range(6):
            stream.values[i] = _number(data, at + 3 + _FIELD_BYTES * i)
    return station


@kernel
def _number(data: bytes, at: int) -> float:
    """One field, or NaN if it is malformed. Written without branches, which digits mispredict."""
    hundredths, is_negative, is_begun, is_valid = 0, False, False, True
    for i in range(_FIELD_BYTES):
        byte = data[np.uint64(at + i)]
        if i == _POINT_AT:
            is_valid &= byte == _POINT
            is_begun = True
            continue
        is_digit = (byte >= _ZERO) & (byte <= _ZERO + 9)
        is_prefix = (byte == _SPACE) | (byte == _MINUS) | (byte == _PLUS)
        is_valid &= is_digit | (is_prefix & (not is_begun))
        is_negative |= byte == _MINUS
        is_begun |= byte != _SPACE
        hundredths = 10 * hundredths + is_digit * (byte - _ZERO)
    return hundredths * (0.01 - 0.02 * is_negative) if is_valid else np.nan
