"""Ascension Flock of Birds, POSITION/ANGLES: six 14-bit words, and in group mode an address.

Only the first byte of a record has its top bit set: the phasing bit.
"""

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.records import (
    NOT_A_RECORD,
    Out,
    State,
    Stream,
    pair_at,
    scan,
)

_WORD_BYTES = 12
_MAX_ADDRESS = 14


@entry
def decode(
    state: State, data: bytes, earlier: Column, arrival_s: float, out: Out
) -> tuple[int, int]:
    return scan(_read, state[0], data, earlier, arrival_s, out)


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    phasing = 0
    for i in range(6):
        pair = pair_at(data, at + 2 * i) ^ (0x80 if i == 0 else 0)
        phasing |= pair & 0x8080
        word = (pair & 0x7F) << 2 | (pair & 0x7F00) << 1
        stream.values[i] = (word ^ 0x8000) - 0x8000
    station = data[at + _WORD_BYTES] if stream.record_bytes > _WORD_BYTES else 1
    return station if phasing == 0 and 1 <= station <= _MAX_ADDRESS else NOT_A_RECORD
