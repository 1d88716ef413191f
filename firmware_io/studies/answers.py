"""A label table of any shape, long or wide, as a list of scores with whose and when each is."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import FILE, plain_name
from sealegs.firmware_io.studies.about import ABOUT, FACTORS, About
from sealegs.firmware_io.studies.headings import (
    BEFORE,
    Context,
    Heading,
    context_of,
    is_phase,
    phase_of,
    read_heading,
)
from sealegs.firmware_io.studies.names import key_of, level_of
from sealegs.firmware_io.studies.scales import (
    ANSWERS,
    FMS,
    FMS_OF_10,
    MISC,
    SSQ,
    VERDICT,
    VRSQ,
    Scale,
)
from sealegs.firmware_io.studies.sheets import (
    FACTOR_HEADINGS,
    Sheet,
    declared_column,
    participant_column,
)

_STATES = {"sick": 1.0, "well": 0.0, "notsick": 0.0}
_VERDICTS = _STATES | {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
_BLANKS = ("", "na", "nan", "null", "missing")
_SUMMARY_ROWS = ("total", "sum", "mean", "average", "median", "stdev", "sd")
_UNITLESS_TIME = r"t|time|elapsed(time)?"
_TIME = rf"({_UNITLESS_TIME})?(in)?(s|secs?|seconds?|mins?|minutes?)"
_LONG_MINUTES = 120
_ENOUGH_FOR_AN_11 = 8  # among this many rows, a rating out of 20 is likely to pass 10
_ENOUGH_FOR_A_NONE = 90  # among this many answers, someone says None to something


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


class _Measure(NamedTuple):
    """One score for each row, from one column or from a questionnaire's."""

    scale: Scale
    context: Context
    t_s: float | None
    columns: list[int]
    scores: Floats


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
        self._remarks: list[str] = []
        self._indices = list(range(len(sheet.cells.rows)))

    def read(self, who: int | None) -> Table:
        sheet = self._sheet
        verdict = self._column_of(lambda cell: plain_name(cell) in _STATES)
        may_score = verdict is not None or any(
            heading.scale or _item_of(heading, SSQ) for heading in self._headings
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
        self._indices = [
            i
            for i in self._indices
            if key_of(names[i]) and plain_name(names[i]) not in _SUMMARY_ROWS
        ]
        measures = [*self._ratings(verdict), *self._questionnaire()]
        if not measures and self._file is None:
            raise NotLabels("; ".join(self._remarks) or "it has no whole scale")
        self._require_before_if_in_doubt(measures)
        stage = self._column_of(is_phase, unless={"baseline"})
        rows = self._rows(names, not_factors=(verdict, stage))
        return Table(sheet, rows, self._answers(rows, measures, stage), self._remarks)

    def _require_before_if_in_doubt(self, measures: list[_Measure]) -> None:
        """A total that was passed over may be the one from before."""
        used = {m.scale for m in measures} - {
            m.scale for m in measures if m.context.phase == BEFORE
        }
        for heading, text in zip(self._headings, self._sheet.cells.header, strict=True):
            scale = heading.scale
            if scale in used and scale.weights and heading.unknown and not _item_of(heading, scale):
                raise DataError(
                    f"{self._sheet.name}: {text[:60]!r} may be the score from before. "
                    "If it is, put pre in its heading; if not, rename it without the scale's name."
                )

    def _rows(self, names: list[str], not_factors: tuple[int | None, ...]) -> list[Row]:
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
        for i in self._indices:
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
        self, rows: list[Row], measures: list[_Measure], stage: int | None
    ) -> list[Answer]:
        sheet, answers = self._sheet, []
        titles = (sheet.title, sheet.path.stem)
        contexts = [context_of(title, self._conditions)[0] for title in titles]
        phase = next(filter(None, [*(c.phase for c in contexts), _folder_phase(sheet.path)]), None)
        ids = {"".join(key_of(row.participant)) for row in rows}  # a file may be named for a person
        titled = {
            f: v for c in reversed(contexts) for f, v in c.levels if f == "visit" or v not in ids
        }
        times = self._times(rows) if any(not m.scale.weights for m in measures) else None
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

    def _times(self, rows: list[Row]) -> Floats | None:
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
        t = self._numbers(column, 86_400, "a time from the start of the recording, as a number")
        heading = plain_name(cells.header[column])
        if not re.fullmatch(_UNITLESS_TIME, heading):
            return t * 60 if "min" in heading else t
        is_long = bool(np.nanmax(t, initial=0) > _LONG_MINUTES)
        return t * self._unit_s(column, is_long, "t_s or t_min")

    def _unit_s(self, column: int, must_be_seconds: bool, example: str) -> float:
        if not (self._about.time_unit or must_be_seconds):
            raise DataError(
                f"{self._sheet.name}: the times of {self._sheet.cells.header[column]!r} could be "
                f"seconds or minutes. Name the column like {example}, "
                f'or put time_unit = "min" or "s" in {ABOUT}.'
            )
        return 60.0 if self._about.time_unit == "min" else 1.0

    def _ratings(self, verdict: int | None) -> Iterator[_Measure]:
        """Scales of one column."""
        headings = dict(enumerate(self._headings))
        if verdict is not None:
            headings = {i: h for i, h in headings.items() if h.scale is not VERDICT}
            headings[verdict] = self._headings[verdict]._replace(
                scale=VERDICT, number=None, unknown=[]
            )
        rated = {i: h for i, h in headings.items() if h.scale and not h.scale.weights}
        for column, heading in rated.items():
            scale, t_s, text = heading.scale or FMS, heading.t_s, self._sheet.cells.header[column]
            if scale is MISC and all(
                map(math.isnan, map(self._number, self._sheet.values(column)))
            ):
                continue  # miscellaneous notes
            if not self._is_understood(column, heading):
                continue
            scale = self._stated_scale(column, scale)
            if heading.number is not None and t_s is None:
                t_s = heading.number * self._unit_s(
                    column, heading.number > _LONG_MINUTES, "FMS_2min (or FMS_day2, for a visit)"
                )
            if scale is VERDICT:
                scores = self._numbers(column, 1, "sick, well, yes, no, 1 or 0", _VERDICTS)
            else:
                scores = self._numbers(column, scale.top, f"a rating from 0 to {scale.top:g}")
            yield _Measure(scale, heading.context, t_s, [column], scores)

    def _stated_scale(self, column: int, scale: Scale) -> Scale:
        """Labs use the FMS from 0 to 20, and from 0 to 10."""
        name = f"{self._sheet.name}: {self._sheet.cells.header[column][:60]!r}"
        low, top = self._headings[column].ends or (0, self._about.fms_top if scale is FMS else None)
        if scale is FMS and top is None:
            rated = [c for c, heading in enumerate(self._headings) if heading.scale is FMS]
            scores = np.array([[*map(self._number, self._sheet.values(c))] for c in rated])
            matters = ((FMS_OF_10.sick_from <= scores) & (scores < FMS.sick_from)).any()
            if (
                matters
                and len(self._indices) >= _ENOUGH_FOR_AN_11
                and not (scores > FMS_OF_10.top).any()
            ):
                raise DataError(f"{name} never passes 10. Put fms_top = 10 or 20 in {ABOUT}.")
        scale = FMS_OF_10 if scale is FMS and top == FMS_OF_10.top else scale
        if (low, top or scale.top) != (0, scale.top):
            raise DataError(f"{name} runs from {low} to {top}. Score it from 0 to {scale.top:g}.")
        return scale

    def _questionnaire(self) -> Iterator[_Measure]:
        """Totals, from the items where a table has them."""
        forms = self._forms()
        wanted = "None, Slight, Moderate, Severe or 0 to 3"
        answers = {
            c: self._numbers(c, 4, wanted, ANSWERS) for _, own in forms.values() for c in own
        }
        lowest = self._lowest_answer(answers) if answers else 0
        for context, (form, columns) in forms.items():
            rows = np.array([answers[column] for column in columns]).T - lowest
            yield _Measure(
                form, context, None, columns, np.array([form.total(row) for row in rows])
            )
        for column, heading in enumerate(self._headings):
            scale = heading.scale
            if not (scale and scale.weights) or _item_of(heading, scale):
                continue
            if forms.get(heading.context, [None])[0] is not scale and self._is_understood(
                column, heading
            ):
                least = -scale.top if self._may_fall and not heading.context.phase else 0
                totals = self._numbers(
                    column, scale.top, f"the {scale.name} total as a number", least=least
                )
                yield _Measure(scale, heading.context, None, [column], totals)

    def _forms(self) -> dict[Context, tuple[Scale, list[int]]]:
        groups: dict[Context, list[int]] = defaultdict(list)
        for column, heading in enumerate(self._headings):
            groups[heading.context].append(column)
        forms = {}
        for context, group in groups.items():
            for form in (SSQ, VRSQ):
                found = {
                    item: [c for c in group if _item_of(self._headings[c], form) == item]
                    for item in form.weights
                }
                if all(len(columns) == 1 for columns in found.values()):
                    forms[context] = form, [column for (column,) in found.values()]
                    break
                # The VRSQ's nine items are also the SSQ's, so only a tenth shows the form.
                if sum(map(bool, found.values())) > (len(VRSQ.weights) if form is SSQ else 4):
                    item, columns = next(pair for pair in found.items() if len(pair[1]) != 1)
                    if any(
                        h.scale is form and not _item_of(h, form)
                        for h in map(self._headings.__getitem__, group)
                    ):
                        break  # its total is given too
                    raise DataError(
                        f"{self._sheet.name} has {len(columns)} columns for the {form.name} item "
                        f"`{item}`. Give each item one column, with pre or post in its heading if "
                        "it was asked twice."
                    )
        return forms

    def _lowest_answer(self, answers: dict[int, Floats]) -> int:
        cells = [self._sheet.cells.rows[i][column] for column in answers for i in self._indices]
        numbers = np.array([n for cell in cells if not math.isnan(n := self._number(cell))])
        lowest = self._about.lowest_answer
        if not len(numbers):
            return 0  # they are words
        if lowest is None and (0 in numbers or any(plain_name(cell) in ANSWERS for cell in cells)):
            lowest = 0
        elif lowest is None and (
            4 in numbers or len(numbers) >= max(_ENOUGH_FOR_A_NONE, 0.9 * len(cells))
        ):
            lowest = 1
        if lowest is None:
            raise DataError(
                f"{self._sheet.name}: its answers could run from 0 to 3 or from 1 to 4. "
                f"Put lowest_answer = 0 or 1 in {ABOUT}."
            )
        if not lowest <= numbers.min() <= numbers.max() <= lowest + 3:
            raise DataError(
                f"{self._sheet.name}: its answers run from {numbers.min():g} to {numbers.max():g}. "
                f"Score them {lowest} to {lowest + 3}."
            )
        self._remarks += ["answers run from 1 to 4"] if lowest else []
        return lowest

    def _is_understood(self, column: int, heading: Heading) -> bool:
        if heading.unknown:
            self._remarks.append(
                f"{self._sheet.cells.header[column][:60]!r} was passed over, as "
                f"`{' '.join(heading.unknown)}` is not pre, post, a time or a condition in the paths"
            )
        return not heading.unknown

    def _column_of(self, fits: Callable[[str], bool], unless: set[str] | None = None) -> int | None:
        """The first column whose filled cells all fit."""
        for column in range(len(self._headings)):
            filled = {
                cell for cell in self._sheet.values(column) if plain_name(cell) not in _BLANKS
            }
            if filled and all(map(fits, filled)) and set(map(plain_name, filled)) != unless:
                return column
        return None

    def _number(self, cell: str) -> float:
        """A survey's choice may add words to its number, as in "0 - not at all"."""
        return self._sheet.cells.number(re.sub(r"^(\d+) *[-=(:] *[^\W\d].*", r"\1", cell))

    def _numbers(
        self,
        column: int,
        most: float,
        wanted: str,
        words: dict[str, float] | None = None,
        least: float = 0,
    ) -> Floats:
        cells = self._sheet.cells
        values = np.full(len(cells.rows), np.nan)
        for row in self._indices:
            cell = cells.rows[row][column]
            if plain_name(cell) not in _BLANKS:
                values[row] = (words or {}).get(plain_name(cell), self._number(cell))
                if not least <= values[row] <= most or (words is _VERDICTS and values[row] % 1):
                    raise DataError(
                        f"{self._sheet.name}, line {cells.line_numbers[row]}: {cell[:40]!r} under "
                        f"{cells.header[column][-60:]!r} cannot be read. Write {wanted}."
                    )
        return values


def _item_of(heading: Heading, form: Scale) -> str | None:
    """The questionnaire's item that a heading names or numbers."""
    items = list(form.weights)
    if heading.scale in (None, SSQ, VRSQ) and (
        named := [item for item in items if item in heading.item]
    ):
        return named[0]
    is_numbered = heading.scale is form and heading.number in range(1, len(items) + 1)
    return items[(heading.number or 0) - 1] if is_numbered else None


def _folder_phase(path: Path) -> str | None:
    return phase_of(path.parent.name) if is_phase(path.parent.name) else None
