"""Hatire: `AA AA`, a code, three angles and three translations as floats, `55 55`."""

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.records import (
    HIGHEST_TOP_COUNTER,
    NO_POSE,
    NOT_A_RECORD,
    Out,
    State,
    Stream,
    pair_at,
    read_floats,
    scan,
)

_MESSAGE_CODES = 2000, 9999  # these frames hold text


@entry
def decode(
    state: State, data: bytes, earlier: Column, arrival_s: float, out: Out
) -> tuple[int, int]:
    return scan(_read, state[0], data, earlier, arrival_s, out)


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    if pair_at(data, at) != 0xAAAA or pair_at(data, at + 28) != 0x5555:
        return NOT_A_RECORD
    code = pair_at(data, at + 2)
    if code > HIGHEST_TOP_COUNTER:
        return NO_POSE if _MESSAGE_CODES[0] <= code <= _MESSAGE_CODES[1] else NOT_A_RECORD
    stream.counter = code
    read_floats(stream, data, at + 4)
    return 1
