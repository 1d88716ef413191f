"""How a time is written in a cell."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.recordings.logs.text.row_parser import Converter

_CLOCK_TEXT = re.compile(
    r"(?:(?:\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[a-z]{3,9} \d\d?,? \d{4}|\d+ days?)"
    r"[-T_, ]{1,3}(\d\d?)[-:._]|(\d{1,9}):(?=\d\d?:))?"
    r"(\d\d?)[-:._](\d\d?)(?:[.,:_-](\d+))?\s*([AP]M)?\s*(?:Z|UTC|([-+]\d\d):?(\d\d))?",
    re.I,
)
_PACKED_DATE = re.compile(
    r"\s*20[0-3]\d[01]\d[0-3]\d[-T_ ]?([0-2]\d)([0-5]\d)([0-5]\d)[.,_]?(\d*)Z?\s*"
)
_THOUSANDS = re.compile(r"0|[1-9]\d{0,2}(?:\.\d{3})*")
_DASHED = re.compile(r"^([0-2]\d)-([0-5]\d)-(?=[0-5]\d(?:[-.]\d+)?$)")
_SHORTEST_STEP_S = 1e-4
_DAY_S = 86_400


def choose_reader(
    cells: list[str], number: Converter, unit_s: float
) -> tuple[Converter, Floats, bool]:
    """The way to read a column under which time runs best, its values, and whether it is text."""
    readers, is_text = [number], True
    if all(map(_PACKED_DATE.fullmatch, filter(None, cells))):
        readers = [_dated_seconds]
    elif 2 * sum(map(math.isfinite, map(number, cells))) < len(cells):
        readers = [_clock_seconds, partial(_clock_seconds, fraction_digits=3)]
    else:
        is_text = False
        if all(map(_THOUSANDS.fullmatch, filter(None, cells))):
            readers = [] if any(cell.count(".") > 1 for cell in cells) else readers
            readers.append(lambda cell: number(cell.replace(".", "")))

    def faults(values: Floats) -> tuple[bool, int]:
        steps = np.diff(values[np.isfinite(values)])
        forward_s = steps[steps > 0] * unit_s
        is_too_fast = bool(len(forward_s) and np.median(forward_s) < _SHORTEST_STEP_S)
        return is_too_fast, int((steps < 0).sum())

    readings = [(reader, np.array([reader(cell) for cell in cells])) for reader in readers]
    return *min(readings, key=lambda reading: faults(reading[1])), is_text


def whole_number_from(origin: int) -> Converter:
    """A float cannot hold epoch nanoseconds, but it can hold their distance from `origin`."""

    def convert(cell: str) -> float:
        return float(int(cell) - origin) if re.fullmatch(r"\s*\d{1,30}\s*", cell) else math.nan

    return convert


def _clock_seconds(cell: str, fraction_digits: int = 0) -> float:
    """Seconds since midnight. The date is not needed, so any style will do.

    With three `fraction_digits`, 41:7 is 7 ms past the second and not 700.
    """
    cell = cell.strip()[:64]
    if not fraction_digits and cell[4:5] == "-" and cell[13:14] == ":":
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return (
                moment
                - moment.replace(
                    hour=0, minute=0, second=0, microsecond=0, tzinfo=moment.tzinfo and UTC
                )
            ).total_seconds() % _DAY_S
    match = _CLOCK_TEXT.fullmatch(_DASHED.sub(r"\1:\2:", cell))
    if not match or not (match[1] or match[2] or ":" in cell):
        return math.nan
    dated_hour, hour, minute, second, fraction, half, zone_hours, zone_minutes = match.groups()
    hours = float(dated_hour or hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    if zone_hours:
        hours -= int(zone_hours) + int(zone_hours[0] + zone_minutes) / 60
    fraction = (fraction or "").zfill(fraction_digits)
    return hours * 3600 + int(minute) * 60 + float(f"{second}.{fraction}")


def _dated_seconds(cell: str) -> float:
    """Seconds since midnight from the likes of 20240305235940013."""
    match = _PACKED_DATE.fullmatch(cell)
    return _clock_seconds("{}:{}:{}.{}0".format(*match.groups())) if match else math.nan
