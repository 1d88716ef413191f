"""Which column tells the time, and in what unit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from firmware_io.errors import DataError
from firmware_io.jit import Floats
from firmware_io.tables import words as known
from firmware_io.tables.header import Header
from firmware_io.tables.headerless import NotARecording
from firmware_io.tables.options import SECONDS_PER_UNIT, ReadOptions
from firmware_io.tables.rows import Converter
from firmware_io.tables.words import words_of

_CLOCK_TEXT = re.compile(
    r"(?:(?:\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[a-z]{3,9} \d\d?,? \d{4})"
    r"[-T_, ]{1,3}(\d\d?)[-:._]|(\d{1,9}):)?"
    r"(\d\d?)[-:._](\d\d)(?:[.,:_-](\d+))?\s*([AP]M)?\s*(?:Z|UTC|([-+]\d\d):?(\d\d))?",
    re.I,
)
_STATED_RATE = re.compile(
    r"(\d+(?:[.,]\d+)?)\W{0,3}(?:hz|fps)\b|(?:rate|frequency|fps)(?:\W*hz)?\W+(\d+(?:\.\d+)?)", re.I
)
# What one step between poses can be in each unit: 1 Hz to 1 kHz, less where two units could fit.
_STEPS = {"s": (5e-4, 0.9), "ms": (2.0, 900), "us": (900, 6e4), "ns": (9e5, 9e8)}
# A reading of a calendar clock in this century is known by its size.
_EPOCHS = {"s": (9e8, 4e9), "ms": (9e11, 4e12), "ticks": (1.2e17, 6.7e17), "us": (9e14, 4e15)}


@dataclass(frozen=True)
class Timing:
    """A row's time is its `columns` times `scales`, summed. With no columns, rows are counted."""

    description: str
    columns: tuple[int, ...] = ()
    scales: tuple[float, ...] = ()  # seconds for each unit
    step_s: float = 0.0  # between instants, where that is stated
    is_interval: bool = False  # each row holds the time since the row before
    converters: dict[int, Converter] = field(default_factory=dict)


def clock_seconds(cell: str) -> float:
    """Seconds since midnight from a time as text. The date is not needed, so any style will do."""
    match = _CLOCK_TEXT.fullmatch(cell.strip()[:64])
    if not match or not (match[1] or ":" in cell):
        return math.nan
    dated_hour, hour, minute, second, fraction, half, zone_hours, zone_minutes = match.groups()
    hours = float(dated_hour or hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    if zone_hours:
        hours -= int(zone_hours) + int(zone_hours[0] + zone_minutes) / 60
    return hours * 3600 + int(minute) * 60 + float(f"{second}.{fraction or 0}")


def find_timing(
    header: Header, options: ReadOptions, taken: set[int], rows_per_instant: int, default_hz: float
) -> Timing:
    """`taken` columns hold poses, and `default_hz` is the layout's own rate, or zero."""
    words = {i: set(words_of(name)) for i, name in enumerate(header.names) if i not in taken}
    words = {i: name for i, name in words.items() if name.isdisjoint(known.PARTS)}
    if not options.rate_hz:
        clocks = [
            clock
            for i, name in words.items()
            if name & known.TIMES or (name and name <= known.TIME_UNITS.keys() | {"header"})
            if (clock := _Clock.of(header, i, name, rows_per_instant))
        ]
        if clocks:
            best = max(clocks, key=lambda clock: clock.merit)
            unit = options.time_unit or best.unit or best.infer_unit(has_poses=bool(taken))
            return _with_nanoseconds(best.timing(unit), unit, words)
    stated = _STATED_RATE.search(" ".join(line[:300] for line in header.lines))
    rate_hz = options.rate_hz or (stated and float((stated[1] or stated[2]).replace(",", ".")))
    if not (rate_hz or default_hz):
        error = DataError if taken else NotARecording  # a table of labels may hold FMS or MSSQ
        raise error("it has no time column that advances. Give its rate, such as --rate 60.")
    source = "stated" if rate_hz else "assumed"
    step_s = 1 / (rate_hz or default_hz)
    timing = Timing(f"{1 / step_s:g} Hz ({source})", step_s=step_s)
    for i, name in words.items():
        steps = np.diff(_numbers(header, i)) if name & known.COUNTERS else np.empty(0)
        if len(steps) and abs(np.mean(steps == 1) * rows_per_instant - 1) < 0.2:
            description = f"{header.names[i]} at {timing.description}"
            return replace(timing, description=description, columns=(i,), scales=(step_s,))
    return timing


def typical_step(times: Floats) -> float:
    """The mean step, without those that go back or stand out as gaps."""
    steps = np.diff(times)
    forward = steps[steps > 0]
    if not len(forward):
        return 0.0
    limit = 3 * np.quantile(forward, 0.98, method="lower")
    return float(steps[(steps >= 0) & (steps <= limit)].mean())


@dataclass(frozen=True)
class _Clock:
    """A column that might tell the time."""

    name: str
    column: int
    values: Floats
    step: float  # between instants
    unit: str | None
    is_text: bool
    is_interval: bool
    is_whole: bool

    @staticmethod
    def of(header: Header, column: int, words: set[str], rows_per_instant: int) -> "_Clock | None":
        cells, values = header.cells(column), _numbers(header, column)
        is_text = 2 * len(values) < len(cells)
        if is_text:
            values = np.array([t for t in map(clock_seconds, cells) if not math.isnan(t)])
        lags = (1, len(values) // 4 + 1)
        goes_back = all((values[n:] < values[:-n]).sum() > len(values) / 5 for n in lags)
        rises = (np.diff(values) > 0).sum() > 0.9 * len(values)  # a delta since the start
        is_interval = bool(words & known.STEPS or (goes_back and "frame" in words)) and not rises
        step = typical_step(np.cumsum(values) if is_interval else values) * rows_per_instant
        if not len(values) or (goes_back and not is_interval) or not (step or len(cells) < 3):
            return None
        units = [unit for word, unit in known.TIME_UNITS.items() if word in words]
        unit = "s" if is_text else next(reversed(units), None)
        is_whole = all(cell.isdigit() for cell in cells[:3])
        name = header.names[column]
        return _Clock(name, column, values, step, unit, is_text, is_interval, is_whole)

    @property
    def merit(self) -> tuple[bool | float, ...]:
        """Clocks before intervals, fine before coarse, then plain names, then stated units."""
        steps = np.diff(self.values)
        fineness = round(4 * float(np.mean(steps > 0))) if len(steps) else 0
        is_fraction = self.unit == "ns" and self.values.max() < 1e9 and "sec" in self.name.lower()
        is_familiar = known.VOCABULARY.issuperset(words_of(self.name))
        is_whole_clock = not (is_fraction or self.is_interval)
        return is_whole_clock, self.name == "t", fineness, is_familiar, bool(self.unit)

    def infer_unit(self, has_poses: bool) -> str:
        size = np.median(self.values)
        for unit, (low, high) in _EPOCHS.items():
            step_s = self.step * SECONDS_PER_UNIT[unit]
            if low <= size < high and 1e-4 < step_s < (2 if has_poses else 120):
                return unit
        is_plain = self.name.lower() == "t"
        if not self.step or (is_plain and (self.step <= 2 or not has_poses)):
            return "s"
        for unit, (low, high) in _STEPS.items():
            if low <= self.step < high and (has_poses or unit == "s"):
                return unit
        raise DataError(
            f"its column {self.name} steps by {self.step:.3g}, which leaves its unit open. "
            f"Add --time-unit with one of {', '.join(SECONDS_PER_UNIT)}."
        )

    def timing(self, unit: str) -> Timing:
        converters: dict[int, Converter] = {}
        if self.is_text:
            converters[self.column], unit = clock_seconds, "s"
        elif self.is_whole and np.median(self.values) > 2**53:
            converters[self.column] = _whole_number_from(int(np.median(self.values[:3])))
        how = "as clock text" if self.is_text else f"in {unit}" + ", summed" * self.is_interval
        scales = (SECONDS_PER_UNIT[unit],)
        return Timing(f"{self.name} {how}", (self.column,), scales, 0, self.is_interval, converters)


def _whole_number_from(origin: int) -> Converter:
    """A float cannot hold epoch nanoseconds, but it can hold their distance from `origin`."""

    def convert(cell: str) -> float:
        return float(int(cell) - origin) if re.fullmatch(r"\s*\d{1,30}\s*", cell) else math.nan

    return convert


def _with_nanoseconds(timing: Timing, unit: str, words: dict[int, set[str]]) -> Timing:
    """ROS writes whole seconds, then the nanoseconds in a column of their own."""
    column = timing.columns[0]
    if unit != "s" or not words.get(column + 1, set()) & {"nanosec", "nsec", "nsecs"}:
        return timing
    description = f"{timing.description} plus nanoseconds"
    return replace(timing, description=description, columns=(column, column + 1), scales=(1, 1e-9))


def _numbers(header: Header, column: int) -> Floats:
    cells: Sequence[str] = header.cells(column)
    values = np.array([header.shape.dialect.number(cell) for cell in cells])
    return np.extract(np.isfinite(values), values)
