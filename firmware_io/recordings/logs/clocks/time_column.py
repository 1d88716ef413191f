"""Which column tells the time, and in what unit."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.clocks.formats import choose_reader, whole_number_from
from sealegs.firmware_io.recordings.logs.header import Header
from sealegs.firmware_io.recordings.logs.headerless import NotARecording
from sealegs.firmware_io.recordings.logs.row_parser import Converter
from sealegs.firmware_io.recordings.logs.vocabulary import words_of
from sealegs.firmware_io.recordings.options import SECONDS_PER_UNIT, ReadOptions

_STATED_RATE = re.compile(
    r"(\d+(?:[.,]\d+)?)\W{0,3}(?:hz|fps)\b|(?:rate|frequency|fps)(?:\W*hz)?\W+(\d+(?:\.\d+)?)", re.I
)
# What one step between poses can be in each unit: 1 Hz to 1 kHz, less where two units could fit.
_STEPS = {"s": (5e-4, 0.9), "ms": (2.0, 900), "us": (900, 6e4), "ns": (9e5, 9e8)}
# A reading of a calendar clock in this century is known by its size.
_EPOCHS = {
    "s": (9e8, 4e9),
    "ms": (9e11, 4e12),
    "ticks": (1.2e17, 6.7e17),
    "us": (9e14, 4e15),
    "day": (36_526, 73_000),  # a spreadsheet's
}
# With rows over 2 s apart, `t` is believed to be in seconds only if its first rows span no more.
_SPARSE_MOTION_S, _SPARSE_REPORTS_S = 3600, 86_400


@dataclass(frozen=True)
class Timing:
    """A row's time is its `columns` times `scales`, summed. With no columns, rows are counted."""

    description: str
    columns: tuple[int, ...] = ()
    scales: tuple[float, ...] = ()  # seconds for each unit
    step_s: float = 0.0  # between instants, where that is stated
    is_interval: bool = False  # each row holds the time since the row before
    converters: dict[int, Converter] = field(default_factory=dict)


def find_timing(
    header: Header,
    options: ReadOptions,
    taken: set[int],
    rows_per_instant: int,
    default_hz: float,
    has_motion: bool,
) -> Timing:
    """`taken` columns hold poses, and `default_hz` is the layout's own rate, or zero."""
    words = {i: set(words_of(name)) for i, name in enumerate(header.names) if i not in taken}
    words = {i: name for i, name in words.items() if name.isdisjoint(known.PARTS)}
    if not options.rate_hz and (clock := _best_clock(header, words, rows_per_instant)):
        longest_s = _SPARSE_MOTION_S if has_motion else _SPARSE_REPORTS_S
        unit = options.time_unit or clock.unit or clock.infer_unit(bool(taken), longest_s)
        return clock.timing(unit)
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


def _best_clock(
    header: Header, words: dict[int, set[str]], rows_per_instant: int
) -> "_Clock | None":
    named = {
        i: name
        for i, name in words.items()
        if name & known.TIMES or (name and name <= known.TIME_UNITS.keys() | {"header"})
    }
    clocks = [clock for i in named if (clock := _Clock.of(header, i, named, rows_per_instant))]
    parts = {column for clock in clocks for column in clock.finer}
    usable = [clock for clock in clocks if clock.advances and clock.column not in parts]
    for clock in [] if usable else clocks:
        steps = np.diff(clock.values)
        if clock.is_familiar and (steps < 0).sum() > 10 * (steps > 0).sum():
            raise DataError(f"its column {clock.name} runs backwards. Sort its rows oldest first.")
    return max(usable, key=lambda clock: clock.merit, default=None)


@dataclass(frozen=True)
class _Clock:
    """A column that might tell the time."""

    name: str
    column: int
    finer: dict[int, float]  # columns that add smaller units to it, and the seconds in each
    values: Floats
    step: float  # between instants
    unit: str | None
    converter: Converter | None  # where the cells are not plain numbers
    is_text: bool
    is_interval: bool
    advances: bool

    @staticmethod
    def of(
        header: Header, column: int, named: dict[int, set[str]], rows_per_instant: int
    ) -> "_Clock | None":
        cells, words, number = header.cells(column), named[column], header.shape.dialect.number
        unit = _unit_in(words)
        reader, values, is_text = choose_reader(cells, number, SECONDS_PER_UNIT[unit or "s"])
        unit = "s" if is_text else unit
        converter = None if reader is number else reader
        if not converter and all(map(str.isdigit, cells[:3])) and np.median(values[:3]) > 2**53:
            converter = whole_number_from(int(np.median(values[:3])))
        is_whole = not (values[np.isfinite(values)] % 1).any() and words.isdisjoint(known.STEPS)
        finer = _finer_columns(header, column, named, unit or "s") if is_whole else {}
        for other, part_s in finer.items():
            unit = unit or "s"
            values += (
                np.array([*map(number, header.cells(other))]) * part_s / SECONDS_PER_UNIT[unit]
            )
        if not len(values := values[np.isfinite(values)]):
            return None
        lags = (1, len(values) // 4 + 1)
        goes_back = all((values[n:] < values[:-n]).sum() > len(values) / 5 for n in lags)
        rises = (np.diff(values) > 0).sum() > 0.9 * len(values)  # a delta since the start
        is_interval = bool(words & known.STEPS or (goes_back and "frame" in words)) and not rises
        step = typical_step(np.cumsum(values) if is_interval else values) * rows_per_instant
        advances = (is_interval or not goes_back) and bool(step or len(cells) < 3)
        name = " + ".join(header.names[i] for i in (column, *finer))
        return _Clock(
            name, column, finer, values, step, unit, converter, is_text, is_interval, advances
        )

    @property
    def is_familiar(self) -> bool:
        return known.VOCABULARY.issuperset(words_of(self.name))

    @property
    def merit(self) -> tuple[bool | float, ...]:
        """Clocks before intervals, fine before coarse, then plain names, then stated units."""
        steps = np.diff(self.values)
        fineness = round(4 * float(np.mean(steps > 0))) if len(steps) else 0
        return not self.is_interval, self.name == "t", fineness, self.is_familiar, bool(self.unit)

    def infer_unit(self, has_poses: bool, longest_s: float) -> str:
        size = np.median(self.values)
        for unit, (low, high) in _EPOCHS.items():
            step_s = self.step * SECONDS_PER_UNIT[unit]
            if low <= size < high and 1e-4 < step_s < (2 if has_poses else 120):
                return unit
        is_plain = self.name.lower() == "t"
        is_sparse = not has_poses and self.step * (len(self.values) - 1) <= longest_s
        if not self.step or (is_plain and (self.step <= 2 or is_sparse)):
            return "s"
        for unit, (low, high) in _STEPS.items():
            if low <= self.step < high and (has_poses or unit == "s"):
                return unit
        raise DataError(
            f"its column {self.name} steps by {self.step:.3g}, which leaves its unit open. "
            f"Add --time-unit with one of {', '.join(SECONDS_PER_UNIT)}."
        )

    def timing(self, unit: str) -> Timing:
        how = " as clock text" if self.is_text else "" if self.finer else f" in {unit}"
        return Timing(
            self.name + how + (", summed" if self.is_interval else ""),
            (self.column, *self.finer),
            (1.0 if self.is_text else SECONDS_PER_UNIT[unit], *self.finer.values()),
            is_interval=self.is_interval,
            converters={self.column: self.converter} if self.converter else {},
        )


def _unit_in(words: set[str]) -> str | None:
    return next((unit for word, unit in reversed(known.TIME_UNITS.items()) if word in words), None)


def _finer_columns(
    header: Header, column: int, named: dict[int, set[str]], unit: str
) -> dict[int, float]:
    """The rest of a split time, such as minute, second and millisecond after an hour."""
    finer, whole_s = {}, SECONDS_PER_UNIT[unit]
    allowed = named[column] | known.TIME_UNITS.keys() | (known.TIMES - known.STEPS)
    near = [i for i in (*range(column + 1, column + 5), column - 1) if i in named]
    for part in ("min", "s", "ms", "us", "ns"):
        part_s = SECONDS_PER_UNIT[part]
        for i in near:
            if part_s < whole_s and _unit_in(named[i]) == part and named[i] <= allowed:
                values = _numbers(header, i)
                if len(values) and np.mean((values >= 0) & (values * part_s < whole_s)) > 0.9:
                    finer[i], whole_s = part_s, part_s
    return finer


def _numbers(header: Header, column: int) -> Floats:
    values = np.array([header.shape.dialect.number(cell) for cell in header.cells(column)])
    return np.extract(np.isfinite(values), values)
