"""Polhemus Fastrak, binary: `0`, the station digit, a space or error letter, six floats, CR LF."""

from collections.abc import Sequence

from firmware_io.jit import kernel
from firmware_io.samples import Sample
from firmware_io.trackers.records import CR_LF, NOT_A_RECORD, Stream, pair_at, read_floats, take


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
    read_floats(stream, data, at + 3)
    return station


@kernel
def fastrak_station(stream: Stream, data: bytes, at: int) -> int:
    """The station of a record whose header and trailer are in place."""
    station, error = data[at + 1] - 0x30, data[at + 2]
    is_header = data[at] == 0x30 and 1 <= station <= 4 and 0x20 <= error <= 0x7A
    if is_header and pair_at(data, at + stream.record_bytes - 2) == CR_LF:
        return station
    return NOT_A_RECORD
