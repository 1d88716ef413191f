"""Polhemus Liberty and Patriot, binary: an 8-byte header, six floats, CR LF.

The header opens with `LY` or `PA` and the station number. Sources differ on the rest of it.
"""

from collections.abc import Sequence

from firmware_io.jit import kernel
from firmware_io.samples import Sample
from firmware_io.trackers.records import (
    CR_LF,
    MAX_STATION,
    NOT_A_RECORD,
    Stream,
    pair_at,
    read_floats,
    take,
)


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
    station = data[at + 2]
    is_framed = pair_at(data, at) == stream.tag and pair_at(data, at + 32) == CR_LF
    if not (is_framed and 1 <= station <= MAX_STATION):
        return NOT_A_RECORD
    read_floats(stream, data, at + 8)
    return station
