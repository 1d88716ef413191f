"""A label table of any shape, long or wide, as a list of scores with whose and when each is."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import FILE, plain_name
from sealegs.firmware_io.studies.about import ABOUT, FACTORS, About
from sealegs.firmware_io.studies.names import key_of, level_of
from sealegs.firmware_io.studies.tables.headings import (
    BEFORE,
    context_of,
    is_phase,
    phase_of,
    read_heading,
)
from sealegs.firmware_io.studies.tables.measures import (
    BLANKS,
    LONG_MINUTES,
    STATES,
    Measure,
    Scorer,
    item_of,
)
from sealegs.firmware_io.studies.tables.scales import (
    ANSWERS,
    SSQ,
    Scale,
)
from sealegs.firmware_io.studies.tables.sheets import (
    FACTOR_HEADINGS,
    Sheet,
    declared_column,
    participant_column,
)

_SUMMARY_ROWS = ("total", "sum", "mean", "average", "median", "stdev", "sd")
_UNITLESS_TIME = r"t|time|elapsed(time)?"
_TIME = rf"({_UNITLESS_TIME})?(in)?(s|secs?|seconds?|mins?|minutes?)"


class NotLabels(DataError):  # noqa: N818
    """Says why a table was passed over."""


@dataclass(frozen=True, eq=False)
class Row:
    """A line of a table, and the recording that it speaks of."""

    sheet: Sheet
    index: int
    participant: str
    file: str
    levels: dict[str, str]  # by factor, as the table spells them


@dataclass(frozen=True, eq=False)
class Answer:
    row: Row
    levels: dict[str, str]  # the row's, its column's and its sheet's, as `level_of` gives them
    scale: Scale
    score: float  # NaN where it is blank
    phase: str | None
    t_s: float | None
    place: str


class Table(NamedTuple):
    sheet: Sheet
    rows: list[Row]
    answers: list[Answer]
    remarks: list[str]  # on how it was read, for the user to check


def read_answers(
    sheet: Sheet,
    about: About,
    conditions: Container[str] = (),
    who: int | None = None,
    may_fall: bool = False,
) -> Table:
    """`conditions` are words in the paths of recordings, which a heading or title may also use.

    `who` is the column of participants, if known. A total that `may_fall` can be a negative rise.
    """
    return _Reader(sheet, about, conditions, may_fall).read(who)


class _Reader:
    def __init__(
        self, sheet: Sheet, about: About, conditions: Container[str], may_fall: bool
    ) -> None:
        self._sheet, self._about, self._conditions = sheet, about, conditions
        self._may_fall = may_fall
        pairs = zip(sheet.codes, sheet.cells.header, strict=True)
        self._headings = [read_heading(code, text, conditions) for code, text in pairs]
        self._file = sheet.cells.find(FILE)

    def read(self, who: int | None) -> Table:
        sheet = self._sheet
        verdict = self._column_of(lambda cell: plain_name(cell) in STATES)
        may_score = verdict is not None or any(
            heading.scale or item_of(heading, SSQ) for heading in self._headings
        )
        if not may_score and self._file is None:
            raise NotLabels("no column is sick, fms, misc, ssq, vrsq or a questionnaire's item")
        who = participant_column(sheet, self._about) if who is None else who
        if who is None:
            reason = f"no column is `participant`; name one with participant_column in {ABOUT}"
            # Without a table from before, the one from after would be scored by another rule.
            if BEFORE in (phase_of(sheet.title), phase_of(sheet.path.stem)):
                raise DataError(f"{sheet.name}: {reason}.")
            raise NotLabels(reason)
        names = sheet.values(who)
        indices = [
            i
            for i, name in enumerate(names)
            if key_of(name) and plain_name(name) not in _SUMMARY_ROWS
        ]
        scorer = Scorer(sheet, self._about, self._headings, indices, self._may_fall)
        measures = scorer.measures(verdict)
        if not measures and self._file is None:
            raise NotLabels("; ".join(scorer.remarks) or "it has no whole scale")
        stage = self._column_of(is_phase, unless={"baseline"})
        rows = self._rows(names, indices, not_factors=(verdict, stage))
        times = self._times(rows, scorer) if any(not m.scale.weights for m in measures) else None
        return Table(sheet, rows, self._answers(rows, measures, stage, times), scorer.remarks)

    def _rows(
        self, names: list[str], indices: list[int], not_factors: tuple[int | None, ...]
    ) -> list[Row]:
        sheet, columns = self._sheet, {}
        for factor in FACTORS:
            declared = getattr(self._about, f"{factor}_column")
            found = (
                [declared_column(sheet, declared)]
                if declared is not None
                else sheet.find(FACTOR_HEADINGS[factor])
            )
            columns[factor] = next((c for c in found if c not in not_factors), None)
        if columns["condition"] is None and self._about.condition_column is None:
            taken = (*not_factors, *columns.values(), self._file)
            columns["condition"] = self._column_of_conditions(names, taken)
        rows = []
        for i in indices:
            cells = sheet.cells.rows[i]
            levels = {f: cells[c] for f, c in columns.items() if c is not None and key_of(cells[c])}
            rows.append(
                Row(sheet, i, names[i], "" if self._file is None else cells[self._file], levels)
            )
        return rows

    def _column_of_conditions(self, names: list[str], taken: tuple[int | None, ...]) -> int | None:
        """Whatever its heading, a column of a few words that paths have too."""
        for column in range(len(self._headings)):
            levels = {"".join(key_of(cell)) for cell in self._sheet.values(column)} - {""}
            are_shown = all(len(level) > 2 and level in self._conditions for level in levels)
            is_free = column not in taken and self._sheet.values(column) != names
            if (
                is_free
                and are_shown
                and 0 < len(levels) < len(set(names))
                and not levels & ANSWERS.keys()
            ):
                return column
        return None

    def _answers(
        self, rows: list[Row], measures: list[Measure], stage: int | None, times: Floats | None
    ) -> list[Answer]:
        sheet, answers = self._sheet, []
        titles = (sheet.title, sheet.path.stem)
        contexts = [context_of(title, self._conditions)[0] for title in titles]
        phase = next(filter(None, [*(c.phase for c in contexts), _folder_phase(sheet.path)]), None)
        ids = {"".join(key_of(row.participant)) for row in rows}  # a file may be named for a person
        titled = {
            f: v for c in reversed(contexts) for f, v in c.levels if f == "visit" or v not in ids
        }
        for row in rows:
            own = titled | {factor: level_of(text, factor) for factor, text in row.levels.items()}
            staged = None if stage is None else phase_of(sheet.cells.rows[row.index][stage])
            if own.get("condition") == "baseline" and "baseline" not in self._conditions:
                staged = BEFORE  # no recording was made of it
                del own["condition"]
            for scale, context, t_s, columns, scores in measures:
                score = float(scores[row.index])
                if t_s is None and times is not None and not scale.weights:
                    t_s = float(times[row.index])
                    score = math.nan if math.isnan(t_s) else score
                when, place = context.phase or staged or phase, sheet.place(row.index, columns)
                answers.append(
                    Answer(row, own | dict(context.levels), scale, score, when, t_s, place)
                )
        return answers

    def _times(self, rows: list[Row], scorer: Scorer) -> Floats | None:
        """Seconds, where people were asked several times in one recording."""
        cells = self._sheet.cells
        column = cells.find(_TIME, _UNITLESS_TIME)
        counts = Counter((key_of(row.participant), row.file, *row.levels.items()) for row in rows)
        if (
            column is None
            or column == self._column_of(is_phase)
            or max(counts.values(), default=0) < 2
        ):
            return None
        t = scorer.numbers(column, 86_400, "a time from the start of the recording, as a number")
        heading = plain_name(cells.header[column])
        if not re.fullmatch(_UNITLESS_TIME, heading):
            return t * 60 if "min" in heading else t
        is_long = bool(np.nanmax(t, initial=0) > LONG_MINUTES)
        return t * scorer.unit_s(column, is_long, "t_s or t_min")

    def _column_of(self, fits: Callable[[str], bool], unless: set[str] | None = None) -> int | None:
        """The first column whose filled cells all fit."""
        for column in range(len(self._headings)):
            filled = {cell for cell in self._sheet.values(column) if plain_name(cell) not in BLANKS}
            if filled and all(map(fits, filled)) and set(map(plain_name, filled)) != unless:
                return column
        return None


def _folder_phase(path: Path) -> str | None:
    return phase_of(path.parent.name) if is_phase(path.parent.name) else None
