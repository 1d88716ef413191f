"""Polhemus Liberty and Patriot, binary: an 8-byte header, six floats, CR LF.

The header opens with `LY` or `PA` and the station number. Sources differ on the rest of it.
"""

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.records import (
    CR_LF,
    MAX_STATION,
    NOT_A_RECORD,
    Out,
    State,
    Stream,
    pair_at,
    read_floats,
    scan,
)


@entry
def decode(
    state: State, data: bytes, earlier: Column, arrival_s: float, out: Out
) -> tuple[int, int]:
    return scan(_read, state[0], data, earlier, arrival_s, out)


@kernel
def _read(stream: Stream, data: bytes, at: int) -> int:
    station = data[at + 2]
    is_framed = pair_at(data, at) == stream.tag and pair_at(data, at + 32) == CR_LF
    if not (is_framed and 1 <= station <= MAX_STATION):
        return NOT_A_RECORD
    read_floats(stream, data, at + 8)
    return station
