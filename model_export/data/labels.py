"""Who was sick, and when, according to a label table."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, SICK_FMS
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import FILE, Cells, plain_name
from sealegs.model_export.data import label_columns as columns
from sealegs.model_export.data.participants import Key, key_of
from sealegs.model_export.data.questionnaires import ANSWERS, SSQ, VRSQ, Questionnaire

RATING_REACH_S = 60.0
_STATES = {"sick": 1.0, "well": 0.0, "notsick": 0.0}
_VERDICTS = _STATES | {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
_BLANKS = ("", "na", "nan", "null", "missing")
_PHASE_CELLS = [(phase, "") for phase in columns.PHASES]
_LONG_MINUTES = 120
_ENOUGH_FOR_A_NONE = 10  # among this many people, someone answers None to something


@dataclass(frozen=True)
class Label:
    """Verdicts at times from the start of a recording. With no times, one verdict for all of it."""

    sick: tuple[bool, ...]
    t: tuple[float, ...] = ()

    def at(self, t: Floats) -> Floats:
        """1 for sick and 0 for well, by the nearest rating. NaN where none is near."""
        if not self.t:
            return np.full(len(t), float(self.sick[0]))
        times = np.array(self.t)
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, t)
        near = abs(times[nearest] - t) <= RATING_REACH_S
        return np.where(near, np.array(self.sick)[nearest], np.nan)


@dataclass(frozen=True)
class LabelTable:
    """`labels` is keyed by participant and `file` cell, which is empty without that column."""

    path: Path
    scale: str  # how it was read, for the user to check
    labels: dict[tuple[Key, str], Label | None]


def from_ratings(t: Floats, fms: Floats, threshold: float | None) -> Label | None:
    order = [i for i in np.argsort(t) if not math.isnan(fms[i])]
    sick = fms[order] >= (SICK_FMS if threshold is None else threshold)
    return Label(tuple(sick.tolist()), tuple(t[order].tolist())) if order else None


def read_labels(path: Path, threshold: float | None = None) -> LabelTable | None:
    """None when the file has no participant column, or nothing known beside it."""
    for cells in columns.read_tables(path):
        who = cells.find(*columns.PARTICIPANT)
        if who is not None and (table := _Reader(path, cells, who, threshold).read()):
            return table
    return None


Rows = list[int]
_Scale = tuple[str, Callable[[Rows], Label | None]]


class _Reader:
    def __init__(self, path: Path, cells: Cells, who: int, threshold: float | None) -> None:
        self.path, self.cells, self.threshold = path, cells, threshold
        self.file = cells.find(FILE)
        self.groups: dict[tuple[Key, str], Rows] = defaultdict(list)
        for row, values in enumerate(cells.rows):
            if key := key_of(re.sub(r"^(\d+)[.,]0+$", r"\1", values[who])):  # 7.0 is person 7
                self.groups[key, "" if self.file is None else values[self.file]].append(row)

    def read(self) -> LabelTable | None:
        scale = self._verdicts() or self._ratings() or self._form(SSQ) or self._form(VRSQ)
        if scale is None and self.file is None:
            return None
        name, label_of = scale or ("participants of files", lambda rows: None)
        return LabelTable(self.path, name, {k: label_of(rows) for k, rows in self.groups.items()})

    def _verdicts(self) -> _Scale | None:
        column = self._column_of(lambda cell: plain_name(cell) in _STATES)
        if column is None:
            column = self.cells.find(*columns.VERDICT)
        if column is None:
            return None
        scores = self._numbers(column, 1, "sick, well, yes, no, 1 or 0", _VERDICTS, whole=True)
        return f"sick or well from `{self.cells.header[column]}`", self._timed(scores, 1)

    def _ratings(self) -> _Scale | None:
        column = self.cells.find(*columns.FMS)
        if column is None:
            return None
        line = SICK_FMS if self.threshold is None else self.threshold
        scores = self._numbers(column, MAX_FMS, f"an FMS rating from 0 to {MAX_FMS:g}")
        return f"FMS of {line:g} or more", self._timed(scores, line)

    def _timed(self, scores: Floats, line: float) -> Callable[[Rows], Label | None]:
        """A person with several rows was asked several times, if there is a time column."""
        column = self.cells.find(*columns.TIME)
        if column is None or all(len(rows) == 1 for rows in self.groups.values()):
            return lambda rows: _constant(self._single(scores, rows), line)
        t = self._seconds(column)
        scores = np.where(np.isnan(t), np.nan, scores)

        def label_of(rows: Rows) -> Label | None:
            for _, together in groupby(sorted(rows, key=t.__getitem__), t.__getitem__):
                self._single(scores, list(together))  # two sessions would disagree somewhere
            return from_ratings(t[rows], scores[rows], line)

        return label_of

    def _seconds(self, column: int) -> Floats:
        t = self._numbers(column, 86_400, "a time from the start of the recording, as a number")
        heading = plain_name(self.cells.header[column])
        if (
            re.fullmatch(columns.UNITLESS_TIME, heading)
            and np.nanmax(t, initial=0) <= _LONG_MINUTES
        ):
            raise DataError(
                f"{self.path}: the times under {self.cells.header[column]!r} could be seconds or "
                "minutes. Name the column t_s or t_min."
            )
        return t * 60 if "min" in heading else t

    def _form(self, form: Questionnaire) -> _Scale | None:
        """The total after exposure, less the total before where that was asked."""
        phased = [columns.phase_of(heading) for heading in self.cells.header]
        before, after, plain = (
            self._totals(form, {i: name for i, (p, name) in enumerate(phased) if p == phase})
            for phase in ("before", "after", None)
        )
        stage = self._column_of(lambda cell: columns.phase_of(cell) in _PHASE_CELLS)
        if plain is not None and stage is not None:  # a row for each time it was asked
            early = [columns.phase_of(row[stage])[0] == "before" for row in self.cells.rows]
            before, after = np.where(early, plain, np.nan), np.where(early, np.nan, plain)
        last = plain if after is None else after
        if last is None:
            return None
        line = form.sick_from if self.threshold is None else self.threshold

        def label_of(rows: Rows) -> Label | None:
            start = 0.0 if before is None else self._single(before, rows)
            return _constant(round(self._single(last, rows) - start, 6), line)

        return f"{form.name} {'total' if before is None else 'rise'} of {line:g} or more", label_of

    def _totals(self, form: Questionnaire, names: dict[int, str]) -> Floats | None:
        items = columns.item_columns(names, form)
        if all(len(found) == 1 for found in items.values()):
            wanted = "None, Slight, Moderate, Severe or 0 to 3"
            answers = [self._numbers(found[0], 3, wanted, ANSWERS) for found in items.values()]
            if np.nanmin(answers, initial=3) >= 1 and len(self.groups) >= _ENOUGH_FOR_A_NONE:
                raise DataError(
                    f"{self.path}: nobody answered 0 to any {form.name} item, so they seem to be "
                    "scored 1 to 4. Score them 0 to 3."
                )
            return np.array([form.total(row) for row in zip(*answers, strict=True)])
        if len(totals := columns.total_column(names, form)) == 1:
            return self._numbers(totals[0], 300, f"the {form.name} total as a number")
        # The VRSQ's nine items are also the SSQ's, so only a tenth shows which form this is.
        if sum(map(bool, items.values())) > (len(VRSQ.weights) if form is SSQ else 4):
            item, found = next((item, f) for item, f in items.items() if len(f) != 1)
            raise DataError(
                f"{self.path} has {len(found)} columns for the {form.name} item `{item}`. Give "
                "each item one column, with pre or post in its heading if it was asked twice."
            )
        return None

    def _column_of(self, fits: Callable[[str], bool]) -> int | None:
        """The first column whose filled cells all fit."""
        for column, cells in enumerate(zip(*self.cells.rows, strict=True)):
            filled = {cell for cell in cells if plain_name(cell) not in _BLANKS}
            if filled and all(map(fits, filled)):
                return column
        return None

    def _numbers(
        self,
        column: int,
        most: float,
        wanted: str,
        words: dict[str, float] | None = None,
        whole: bool = False,
    ) -> Floats:
        values = np.full(len(self.cells.rows), np.nan)
        for row in (row for rows in self.groups.values() for row in rows):
            cell = self.cells.rows[row][column]
            if plain_name(cell) not in _BLANKS:
                values[row] = (words or {}).get(plain_name(cell), self.cells.number(cell))
                if not 0 <= values[row] <= most or (whole and values[row] % 1):
                    raise DataError(
                        f"{self.path}, line {self.cells.line_numbers[row]}: {cell[:40]!r} under "
                        f"{self.cells.header[column]!r} cannot be read. Write {wanted}."
                    )
        return values

    def _single(self, values: Floats, rows: Rows) -> float:
        """The one value that these rows give, or NaN."""
        given = {values[row]: self.cells.line_numbers[row] for row in rows if values[row] >= 0}
        if len(given) > 1:
            first, second, *_ = sorted(given.values())
            raise DataError(
                f"{self.path}, lines {first} and {second}, give one participant two labels. Add a "
                "`file` column that names each row's recording, or `t_s` for ratings over time."
            )
        return float(next(iter(given), math.nan))


def _constant(score: float, line: float) -> Label | None:
    return None if math.isnan(score) else Label((score >= line,))
