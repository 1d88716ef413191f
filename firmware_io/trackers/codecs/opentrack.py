"""opentrack's UDP output: a datagram of six little-endian float64, position first."""

import numpy as np

from sealegs.base.jit import entry
from sealegs.firmware_io.trackers.codecs.records import NOT_A_RECORD, Out, State, pair_at, take


@entry
def decode(state: State, data: bytes, arrival_s: float, out: Out) -> tuple[int, int]:
    stream, station = state[0], NOT_A_RECORD
    # Each datagram stands alone, so each bad one is counted.
    stream.written = stream.skipped_bytes = stream.damaged = 0
    if len(data) == stream.record_bytes:
        station = 1
        for i in range(6):
            bits = 0
            for pair in range(4):
                bits |= pair_at(data, 8 * i + 2 * pair) << 16 * pair
            stream.values[i] = np.int64(bits).view(np.float64)
    if len(data):
        take(stream, station, arrival_s, out)
    return stream.written, len(data)
