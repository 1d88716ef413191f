"""opentrack's UDP output: a datagram of six little-endian float64, position first."""

import numpy as np

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.records import (
    NOT_A_RECORD,
    Out,
    State,
    Stream,
    pair_at,
    read_of,
    take,
)


@entry
def decode(
    state: State, data: bytes, earlier: Column, arrival_s: float, out: Out
) -> tuple[int, int]:
    stream = state[0]
    at = stream.written = 0
    for number in range(len(earlier) // 2 + 1):
        end, read_s = read_of(number, data, earlier, arrival_s)
        stream.skipped_bytes = stream.damaged = 0  # each datagram stands alone
        if end > at:
            is_whole = end - at == stream.record_bytes
            take(stream, _read(stream, data, at) if is_whole else NOT_A_RECORD, read_s, out)
        at = end
    return stream.written, at


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    for i in range(6):
        bits = 0
        for pair in range(4):
            bits |= pair_at(data, at + 8 * i + 2 * pair) << 16 * pair
        stream.values[i] = np.int64(bits).view(np.float64)
    return 1
