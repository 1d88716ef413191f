"""Which column tells the time, and in what unit."""

import math
from dataclasses import dataclass, field

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError, NotARecording
from sealegs.firmware_io.recordings.logs import vocabulary as known
from sealegs.firmware_io.recordings.logs.clocks.formats import choose_reader, whole_number_from
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.text.header import Header
from sealegs.firmware_io.recordings.logs.text.row_parser import Converter
from sealegs.firmware_io.recordings.logs.vocabulary import words_of
from sealegs.firmware_io.recordings.options import PACKED_UNITS, SECONDS_PER_UNIT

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
_NO_CLOCK = "it has no time column that advances"
_NO_CLOCK_ADVICE = (
    "Give its samples a second with --rate, or point at its clock with --use time=NAME"
)


@dataclass(frozen=True)
class Timing:
    """A row's time is its `columns` times `scales`, summed. With no columns, rows are counted."""

    columns: tuple[int, ...] = ()
    scales: tuple[float, ...] = ()  # seconds for each unit
    step_s: float = 0.0  # between instants, where that is stated
    is_interval: bool = False  # each row holds the time since the row before
    is_packed: bool = False  # as hhmmss
    wraps: bool = False  # it is a time of day
    is_believed: bool = False  # its unit is declared, or it is no plain number
    converters: dict[int, Converter] = field(default_factory=dict)


def find_timing(
    header: Header,
    findings: Findings,
    column: int | None,
    taken: set[int],
    rows_per_instant: int,
    default_hz: float,
    has_motion: bool,
    is_plain: bool,
) -> Timing:
    """`column` is the clock, if that is known. `taken` columns hold poses, and `default_hz` is the
    layout's own rate, or zero."""
    options = findings.options
    words = {i: set(words_of(name)) for i, name in enumerate(header.names) if i not in taken}
    words = {i: name for i, name in words.items() if name.isdisjoint(known.PARTS) or i == column}
    clocks = [] if options.rate_hz else _clocks(header, words, rows_per_instant, column)
    if clocks:
        return _timing_by(clocks, findings, bool(taken), has_motion, is_plain)
    if not (options.rate_hz or default_hz or taken or has_motion):  # labels may hold FMS or MSSQ
        raise NotARecording(f"{_NO_CLOCK}. {_NO_CLOCK_ADVICE}.")
    if not (options.rate_hz or default_hz):
        findings.ask("rate_hz", _NO_CLOCK, "60", _NO_CLOCK_ADVICE)
    rate_hz = options.rate_hz or default_hz or 60
    grounds = findings.grounds_for("rate_hz") if options.rate_hz else "as in the C-RNN paper"
    if (counter := _frame_counter(header, words, rows_per_instant)) is not None:
        findings.note("time", f"time from {header.names[counter]} at {rate_hz:g} Hz", grounds)
        return Timing((counter,), (1 / rate_hz,), 1 / rate_hz, is_believed=True)
    findings.note("time", f"time from {rate_hz:g} Hz", grounds)
    return Timing(step_s=1 / rate_hz, is_believed=True)


def _frame_counter(header: Header, words: dict[int, set[str]], rows_per_instant: int) -> int | None:
    """The one that goes back least. One that loops, as a clip's does, tells no time."""
    restarts = {}
    for i in (i for i, name in words.items() if name & known.COUNTERS):
        values = header.numbers([i])[:, 0]
        steps = np.diff(values)
        tops = values[:-1][steps < 0]
        loops = len(set(tops)) < len(tops)
        if len(steps) and abs(np.mean(steps == 1) * rows_per_instant - 1) < 0.2 and not loops:
            restarts[i] = len(tops)
    return min(restarts, key=restarts.__getitem__, default=None)


def _timing_by(
    clocks: list["_Clock"], findings: Findings, has_poses: bool, has_motion: bool, is_plain: bool
) -> Timing:
    """`clocks` are the best first."""
    given = findings.options.time_unit
    units = [
        clock.unit or clock.recognised_unit(has_poses, has_motion, is_plain) for clock in clocks
    ]
    # A clock whose unit is open gives way to one as good whose unit is not.
    equals = [
        pair for pair in zip(clocks, units, strict=True) if pair[0].merit[:4] == clocks[0].merit[:4]
    ]
    clock, unit = next((pair for pair in equals if pair[1] and not given), equals[0])
    grounds = (
        findings.grounds_for("time_unit")
        if given
        else "named"
        if clock.unit
        else "from its size and step"
    )
    if not (unit := given or unit):
        cause = f"its column {clock.name} steps by {clock.step:.3g}, which leaves its unit open"
        unit = findings.ask(
            "time_unit",
            cause,
            min(
                SECONDS_PER_UNIT,
                key=lambda u: abs(math.log(clock.step * SECONDS_PER_UNIT[u] / 0.03)),
            ),
        )
    scale = (SECONDS_PER_UNIT | PACKED_UNITS)[unit]
    for other, other_unit in equals if not given else ():
        if (
            other_unit
            and clock.step
            and abs(other.step * SECONDS_PER_UNIT[other_unit] / (clock.step * scale) - 1) > 0.2
        ):
            cause = f"its clocks {clock.name} and {other.name} run at different speeds"
            findings.ask("use", cause, f"time={clock.name}", "Pick one with --use time=NAME")
    how = " as clock text" if clock.is_text else "" if clock.finer else f" in {unit}"
    summed, is_number = ", summed" if clock.is_interval else "", not (clock.is_text or clock.finer)
    findings.note(
        "time",
        f"time from {clock.name}{how}{summed}",
        grounds if is_number and not is_plain else "",
        time_unit=unit if is_number else None,
    )
    return Timing(
        (clock.column, *clock.finer),
        (1.0 if clock.is_text else scale, *clock.finer.values()),
        is_interval=clock.is_interval,
        is_packed=unit in PACKED_UNITS,
        wraps=not is_number or unit in PACKED_UNITS,
        is_believed=bool(given) or not is_number or clock.is_interval,
        converters={clock.column: clock.converter} if clock.converter else {},
    )


def typical_step(times: Floats) -> float:
    """The mean step, without those that go back or stand out as gaps."""
    steps = np.diff(times)
    forward = steps[steps > 0]
    if not len(forward):
        return 0.0
    limit = 3 * np.quantile(forward, 0.98, method="lower")
    return float(steps[(steps >= 0) & (steps <= limit)].mean())


def _clocks(
    header: Header, words: dict[int, set[str]], rows_per_instant: int, column: int | None
) -> list["_Clock"]:
    named = {
        i: name
        for i, name in words.items()
        if name & known.TIMES
        or (name and name <= known.TIME_UNITS.keys() | {"header"})
        or i == column
    }
    clocks = [
        clock
        for i in named
        if column in (None, i)
        if (clock := _Clock.of(header, i, named, rows_per_instant))
    ]
    parts = {column for clock in clocks for column in clock.finer}
    usable = [clock for clock in clocks if clock.advances and clock.column not in parts]
    for clock in [] if usable else clocks:
        steps = np.diff(clock.values)
        if clock.is_familiar and (steps < 0).sum() > 10 * (steps > 0).sum():
            raise DataError(f"its column {clock.name} runs backwards. Sort its rows oldest first.")
    return sorted(usable, key=lambda clock: clock.merit, reverse=True)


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

    def recognised_unit(self, has_poses: bool, has_motion: bool, is_plain: bool) -> str | None:
        """In the plain table that is seconds, or else a question."""
        size = np.median(self.values)
        for unit, (low, high) in _EPOCHS.items():
            step_s = self.step * SECONDS_PER_UNIT[unit]
            if low <= size < high and 1e-4 < step_s < (2 if has_poses else 120):
                return unit
        span = self.step * (len(self.values) - 1)
        # Milliseconds between frames are seldom a multiple of five that is also a likely interval.
        is_interval = self.step <= 60 and (self.step < 10 or round(self.step) % 5 == 0)
        is_sparse = (
            span <= _SPARSE_MOTION_S and is_interval if has_motion else span <= _SPARSE_REPORTS_S
        )
        if not self.step or (
            self.name.lower() == "t" and (self.step <= 2 or (is_sparse and not has_poses))
        ):
            return "s"
        units = _STEPS if has_poses and not is_plain else {"s": _STEPS["s"]}
        return next((unit for unit, (low, high) in units.items() if low <= self.step < high), None)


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
                values = header.numbers([i])
                if len(values) and np.mean((values >= 0) & (values * part_s < whole_s)) > 0.9:
                    finer[i], whole_s = part_s, part_s
    return finer
