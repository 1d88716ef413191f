"""Polhemus Fastrak, binary: `0`, the station digit, a space or error letter, six floats, CR LF."""

from sealegs.base.arrays import Column
from sealegs.base.jit import entry, kernel
from sealegs.firmware_io.trackers.codecs.records import (
    CR_LF,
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
