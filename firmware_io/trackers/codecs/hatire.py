"""Hatire: `AA AA`, a code, three angles and three translations as floats, `55 55`."""

from collections.abc import Sequence

from firmware_io.jit import kernel
from firmware_io.samples import Sample
from firmware_io.trackers.records import (
    COUNTER_PERIOD,
    NO_POSE,
    NOT_A_RECORD,
    Stream,
    pair_at,
    read_floats,
    take,
)

_MESSAGE_CODES = 2000, 9999  # these frames hold text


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
    if pair_at(data, at) != 0xAAAA or pair_at(data, at + 28) != 0x5555:
        return NOT_A_RECORD
    code = pair_at(data, at + 2)
    if code >= COUNTER_PERIOD:
        return NO_POSE if _MESSAGE_CODES[0] <= code <= _MESSAGE_CODES[1] else NOT_A_RECORD
    stream.counter = code
    read_floats(stream, data, at + 4)
    return 1
