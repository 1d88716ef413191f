"""The scores in a sheet's columns: ratings, verdicts and the totals of questionnaires."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.cells import plain_name
from sealegs.firmware_io.studies.about import ABOUT, About
from sealegs.firmware_io.studies.tables.headings import BEFORE, Context, Heading
from sealegs.firmware_io.studies.tables.scales import (
    ANSWERS,
    FMS,
    FMS_OF_10,
    MISC,
    SSQ,
    VERDICT,
    VRSQ,
    Scale,
)
from sealegs.firmware_io.studies.tables.sheets import Sheet

STATES = {"sick": 1.0, "well": 0.0, "notsick": 0.0}
_VERDICTS = STATES | {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}
BLANKS = ("", "na", "nan", "null", "missing")
LONG_MINUTES = 120  # a larger time is in seconds
_ENOUGH_FOR_AN_11 = 8  # among this many rows, a rating out of 20 is likely to pass 10
_ENOUGH_FOR_A_NONE = 90  # among this many answers, someone says None to something


class Measure(NamedTuple):
    """One score for each row, from one column or from a questionnaire's."""

    scale: Scale
    context: Context
    t_s: float | None
    columns: list[int]
    scores: Floats


class Scorer:
    """Scores the rows at `indices`. A total that `may_fall` can be a negative rise."""

    def __init__(
        self,
        sheet: Sheet,
        about: About,
        headings: list[Heading],
        indices: list[int],
        may_fall: bool,
    ) -> None:
        self._sheet, self._about, self._headings = sheet, about, headings
        self._indices, self._may_fall = indices, may_fall
        self.remarks: list[str] = []

    def measures(self, verdict: int | None) -> list[Measure]:
        """`verdict` is a column whose cells say sick or well, whatever its heading."""
        measures = [*self._ratings(verdict), *self._questionnaire()]
        self._require_before_if_in_doubt(measures)
        if verdict is None:
            self._refuse_a_screening_question(measures)
        return measures

    def _refuse_a_screening_question(self, measures: list[Measure]) -> None:
        """A yes or no under `sick` outranks a scale, but may answer "Are you sick today?"."""
        after = [m for m in measures if m.context.phase != BEFORE]
        for said, rated in product(after, after):
            text = self._sheet.cells.header[said.columns[0]]
            if said.scale is not VERDICT or rated.scale is VERDICT or "label" in plain_name(text):
                continue
            verdicts = said.scores[rated.scores >= rated.scale.sick_from]
            if (verdicts == 0).sum() > max((verdicts == 1).sum(), 1):
                raise DataError(
                    f"{self._sheet.name}: {text[:60]!r} says no for most of those who score as "
                    f"sick on the {rated.scale.name}. If it is the label, rename it `label`; "
                    "if not, rename it `screening`."
                )

    def _require_before_if_in_doubt(self, measures: list[Measure]) -> None:
        """A total that was passed over may be the one from before."""
        used = {m.scale for m in measures} - {
            m.scale for m in measures if m.context.phase == BEFORE
        }
        for heading, text in zip(self._headings, self._sheet.cells.header, strict=True):
            scale = heading.scale
            if scale in used and scale.weights and heading.unknown and not item_of(heading, scale):
                raise DataError(
                    f"{self._sheet.name}: {text[:60]!r} may be the score from before. "
                    "If it is, put pre in its heading; if not, rename it without the scale's name."
                )

    def unit_s(self, column: int, must_be_seconds: bool, example: str) -> float:
        if not (self._about.time_unit or must_be_seconds):
            raise DataError(
                f"{self._sheet.name}: the times of {self._sheet.cells.header[column]!r} could be "
                f"seconds or minutes. Name the column like {example}, "
                f'or put time_unit = "min" or "s" in {ABOUT}.'
            )
        return 60.0 if self._about.time_unit == "min" else 1.0

    def _ratings(self, verdict: int | None) -> Iterator[Measure]:
        """Scales of one column."""
        headings = dict(enumerate(self._headings))
        if verdict is not None:
            headings = {i: h for i, h in headings.items() if h.scale is not VERDICT}
            headings[verdict] = self._headings[verdict]._replace(
                scale=VERDICT, number=None, unknown=[]
            )
        rated = {i: h for i, h in headings.items() if h.scale and not h.scale.weights}
        for column, heading in rated.items():
            scale, t_s = heading.scale or FMS, heading.t_s
            if scale is MISC and all(
                map(math.isnan, map(self._number, self._sheet.values(column)))
            ):
                continue  # miscellaneous notes
            if not self._is_understood(column, heading):
                continue
            scale = self._stated_scale(column, scale)
            if heading.number is not None and t_s is None:
                t_s = heading.number * self.unit_s(
                    column, heading.number > LONG_MINUTES, "FMS_2min (or FMS_day2, for a visit)"
                )
            if scale is VERDICT:
                scores = self.numbers(column, 1, "sick, well, yes, no, 1 or 0", _VERDICTS)
            else:
                scores = self.numbers(column, scale.top, f"a rating from 0 to {scale.top:g}")
            yield Measure(scale, heading.context, t_s, [column], scores)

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

    def _questionnaire(self) -> Iterator[Measure]:
        """Totals, from the items where a table has them."""
        forms = self._forms()
        wanted = "None, Slight, Moderate, Severe or 0 to 3"
        answers = {c: self.numbers(c, 4, wanted, ANSWERS) for _, own in forms.values() for c in own}
        lowest = self._lowest_answer(answers) if answers else 0
        for context, (form, columns) in forms.items():
            rows = np.array([answers[column] for column in columns]).T - lowest
            yield Measure(form, context, None, columns, np.array([form.total(row) for row in rows]))
        for column, heading in enumerate(self._headings):
            scale = heading.scale
            if not (scale and scale.weights) or item_of(heading, scale):
                continue
            if forms.get(heading.context, [None])[0] is not scale and self._is_understood(
                column, heading
            ):
                least = -scale.top if self._may_fall and not heading.context.phase else 0
                totals = self.numbers(
                    column, scale.top, f"the {scale.name} total as a number", least=least
                )
                yield Measure(scale, heading.context, None, [column], totals)

    def _forms(self) -> dict[Context, tuple[Scale, list[int]]]:
        groups: dict[Context, list[int]] = defaultdict(list)
        for column, heading in enumerate(self._headings):
            groups[heading.context].append(column)
        forms = {}
        for context, group in groups.items():
            for form in (SSQ, VRSQ):
                found = {
                    item: [c for c in group if item_of(self._headings[c], form) == item]
                    for item in form.weights
                }
                if all(len(columns) == 1 for columns in found.values()):
                    forms[context] = form, [column for (column,) in found.values()]
                    break
                # The VRSQ's nine items are also the SSQ's, so only a tenth shows the form.
                if sum(map(bool, found.values())) > (len(VRSQ.weights) if form is SSQ else 4):
                    item, columns = next(pair for pair in found.items() if len(pair[1]) != 1)
                    if any(
                        h.scale is form and not item_of(h, form)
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
        self.remarks += ["answers run from 1 to 4"] if lowest else []
        return lowest

    def _is_understood(self, column: int, heading: Heading) -> bool:
        if heading.unknown:
            self.remarks.append(
                f"{self._sheet.cells.header[column][:60]!r} was passed over, as "
                f"`{' '.join(heading.unknown)}` is not pre, post, a time or a condition "
                "in the paths"
            )
        return not heading.unknown

    def _number(self, cell: str) -> float:
        """A survey's choice may add words to its number, as in "0 - not at all"."""
        return self._sheet.cells.number(re.sub(r"^(\d+) *[-=(:] *[^\W\d].*", r"\1", cell))

    def numbers(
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
            if plain_name(cell) not in BLANKS:
                values[row] = (words or {}).get(plain_name(cell), self._number(cell))
                if not least <= values[row] <= most or (words is _VERDICTS and values[row] % 1):
                    raise DataError(
                        f"{self._sheet.name}, line {cells.line_numbers[row]}: {cell[:40]!r} under "
                        f"{cells.header[column][-60:]!r} cannot be read. Write {wanted}."
                    )
        return values


def item_of(heading: Heading, form: Scale) -> str | None:
    """The questionnaire's item that a heading names or numbers."""
    items = list(form.weights)
    if heading.scale in (None, SSQ, VRSQ) and (
        named := [item for item in items if item in heading.item]
    ):
        return named[0]
    is_numbered = heading.scale is form and heading.number in range(1, len(items) + 1)
    return items[(heading.number or 0) - 1] if is_numbered else None
