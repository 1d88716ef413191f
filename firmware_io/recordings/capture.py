"""Raw serial captures: a tracker's bytes as a terminal program or `cat` saved them.

They hold no times, so frames are spaced at the tracker's rate.
"""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sealegs.base.conventions import ROLES
from sealegs.base.errors import DataError, UsageError
from sealegs.base.files import open_to_cut
from sealegs.firmware_io.samples import Samples
from sealegs.firmware_io.trackers.address import MAX_RATE_HZ, TrackerAddress, parse_tracker
from sealegs.firmware_io.trackers.decoder import Decoder

_HEAD_BYTES = 1 << 15
_BLOCK_BYTES = 1 << 17
_MAX_LINE_BYTES = 256
_MIN_RECORDS = 3
_SPARE_ZEROS = 11  # a Flock's record may end in that many
_MIN_SHARE = 0.5  # of the head that records must cover
_MIN_STATION_SHARE = 0.2  # of the busiest station's records; fewer are damaged station numbers


class _Layout(NamedTuple):
    scheme: str
    record: bytes  # a pattern whose one group is the station byte, or empty
    format: str = "binary"


_LAYOUTS = (
    _Layout("hatire", rb"\xaa\xaa().{26}UU"),
    _Layout("liberty", rb"LY([\x01-\x10]).{29}\r\n"),
    _Layout("patriot", rb"PA([\x01\x02]).{29}\r\n"),
    _Layout("fastrak", rb"0([1-4])[ -z](?:[ +\-\d]{4}\.\d\d){6}(?=\s)", "ascii"),
    _Layout("fastrak", rb"0([1-4])[ -z](?![ -~]{24}).{24}\r\n"),
    _Layout("flock", rb"[\x80-\xff][\x00-\x7f]{11}([\x01-\x0e])(?![\x00-\x7f])"),
    _Layout("flock", rb"[\x80-\xff](?![\t-~]{11})[\x00-\x7f]{11}()(?![\x00-\x7f])"),
)


class Capture:
    """`tracker` is an address without a port, such as `flock?scale=72`."""

    def __init__(self, path: Path, tracker: str | None, rate_hz: float | None) -> None:
        self._path = path
        stated = parse_tracker(tracker) if tracker else None
        found = _recognise(path)
        if found is None or (stated and stated.scheme != found.scheme):
            raise _not_a_capture(path, stated, found)
        if rate_hz is not None and not 1 <= rate_hz <= MAX_RATE_HZ:
            raise UsageError(f"--rate {rate_hz:g} is no tracker's. Give 1 to {MAX_RATE_HZ} Hz.")
        address = _combine(path, stated or found, found)
        address = replace(address, rate=rate_hz or address.rate)
        _ask_for_unknowns(path, address)
        self.description = _describe(address, found.usual_rate_hz)
        self.contents = address.contents
        self._address = replace(address, rate=address.rate or found.usual_rate_hz)

    def blocks(self) -> Iterator[Samples]:
        decoder = Decoder(self._address)
        read = _text_blocks if self._address.format == "ascii" else _binary_blocks
        for data in read(self._path):
            yield decoder.decode(data, math.inf).copy()


def sniff_capture(path: Path) -> str | None:
    """The scheme of the tracker whose records make up the start of the file."""
    found = _recognise(path)
    return found.scheme if found else None


def _binary_blocks(path: Path) -> Iterator[bytes]:
    with open_to_cut(path, _SPARE_ZEROS) as file:
        while data := file.read(_BLOCK_BYTES):
            yield data


def _text_blocks(path: Path) -> Iterator[bytes]:
    """With each line ended as the tracker ended it, which terminals and editors do not keep."""
    with io.TextIOWrapper(open_to_cut(path), encoding="latin-1") as file:
        while text := file.read(_BLOCK_BYTES) + file.readline(_MAX_LINE_BYTES):
            lines = filter(None, map(bytes.strip, text.encode("latin-1").split(b"\n")))
            yield b"\r\n".join([*lines, b""])


def _recognise(path: Path) -> TrackerAddress | None:
    with open_to_cut(path, _SPARE_ZEROS) as file:
        head = file.read(_HEAD_BYTES)
    for layout in _LAYOUTS:
        records = list(re.finditer(layout.record, head, re.S))
        covered = sum(len(record[0]) for record in records)
        if len(records) >= _MIN_RECORDS and covered >= _MIN_SHARE * len(head):
            base = ord("0") if layout.scheme == "fastrak" else 0
            counts = Counter(record[1][0] - base if record[1] else 1 for record in records)
            least = _MIN_STATION_SHARE * max(counts.values())
            stations = tuple(sorted(number for number in counts if counts[number] >= least))
            is_group = layout.scheme == "flock" and bool(records[0][1])
            plain = replace(parse_tracker(layout.scheme), roles=ROLES[: len(stations)])
            return replace(plain, stations=stations, format=layout.format, group=is_group)
    return None


def _combine(path: Path, stated: TrackerAddress, found: TrackerAddress) -> TrackerAddress:
    """The file says which stations there are; the user may pick among them and give roles."""
    present = found.station_numbers
    roles = stated.roles if stated.roles != ROLES[:1] or stated.stations else found.roles
    stations = (stated.stations or present)[: len(roles)]
    if len(set(stations) & set(present)) < len(roles):
        raise DataError(f"{path} holds sensor(s) {list(present)} only. Check --tracker.")
    return replace(stated, roles=roles, stations=stations, format=found.format, group=found.group)


def _ask_for_unknowns(path: Path, address: TrackerAddress) -> None:
    opening = f"{path} is a raw {address.tracker.name} capture, which does not hold its"
    if address.scheme == "flock" and address.scale is None:
        missing, rate = ("range", "") if address.rate else ("range or rate", "&rate=100")
        raise DataError(
            f"{opening} {missing}. Add --tracker 'flock?scale=36{rate}', "
            "changed to match the device (the scale is 36, 72 or 144 inches)."
        )
    if address.scheme in ("flock", "hatire") and address.rate is None:
        raise DataError(f"{opening} rate. Add --rate with each sensor's frames a second.")


def _describe(address: TrackerAddress, usual_rate_hz: float) -> str:
    sensors = zip(address.station_numbers, address.roles, strict=True)
    facts = [
        f"raw {address.tracker.name} capture",
        ", ".join(f"sensor {station} as {role}" for station, role in sensors),
        f"{address.rate:g} Hz" if address.rate else f"{usual_rate_hz:g} Hz assumed",
    ]
    if address.scheme == "flock":
        facts.append(f"{address.scale} in range")
    elif address.scheme == "hatire":
        hint = (
            "" if address.angles else " (most boards need --tracker hatire?angles=yaw,pitch,roll)"
        )
        facts.append(f"angles taken as {','.join(address.angle_order)}{hint}")
        facts.append(f"position {','.join(address.position) or 'not used'}")
    else:
        facts.append(f"units {address.units}" if address.units else "inches assumed")
    return "; ".join(facts)


def _not_a_capture(
    path: Path, stated: TrackerAddress | None, found: TrackerAddress | None
) -> DataError:
    if stated and found:
        return DataError(
            f"{path} holds {found.tracker.name} records. Use --tracker {found.scheme}."
        )
    return DataError(
        f"{path} does not start with a serial tracker's position and angle records. "
        "Check the capture's baud rate, or leave out --tracker if it is a table."
    )
