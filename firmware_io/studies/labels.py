"""From the answers that fit a recording to its label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.studies.tables.answers import Answer
from sealegs.firmware_io.studies.tables.headings import BEFORE
from sealegs.firmware_io.studies.tables.scales import FMS, SCALES, VERDICT, Scale

RATING_REACH_S = 60.0


@dataclass(frozen=True)
class Label:
    """Verdicts at times from the start of a recording. With no times, one verdict for all of it."""

    sick: tuple[bool, ...]
    t: tuple[float, ...] = ()
    rule: str = field(default="", compare=False)  # such as "FMS of 8 or more"
    score: float = field(default=math.nan, compare=False)  # the highest, where there are several
    source: str = field(default="", compare=False)  # its cells

    @property
    def word(self) -> str:
        return "sick" if all(self.sick) else "mixed" if any(self.sick) else "well"

    def at(self, t: Floats) -> Floats:
        """1 for sick and 0 for well, by the nearest rating. NaN where none is near."""
        if not self.t:
            return np.full(len(t), float(self.sick[0]))
        times = np.array(self.t)
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, t)
        near = abs(times[nearest] - t) <= RATING_REACH_S
        return np.where(near, np.array(self.sick)[nearest], np.nan)


def from_ratings(
    t: Floats,
    scores: Floats,
    threshold: float | None,
    scale: Scale = FMS,
    source: str = "its reports",
) -> Label | None:
    order = [i for i in np.argsort(t) if not math.isnan(scores[i])]
    if not order:
        return None
    line = _line(scale, threshold)
    sick, times = (scores[order] >= line).tolist(), t[order].tolist()
    return Label(tuple(sick), tuple(times), _rule(scale, line), float(scores[order].max()), source)


def label_of(answers: Sequence[Answer], threshold: float | None) -> Label | None:
    """Within a file the first scale wins. Different files must agree."""
    found = [
        (own, label)
        for scale in SCALES
        if (own := [a for a in answers if a.scale is scale])
        and (label := _on_one_scale(own, threshold))
    ]
    for own, label in found[1:]:
        paths = [{answer.row.sheet.path for answer in each} for each in (found[0][0], own)]
        if paths[0].isdisjoint(paths[1]) and label != found[0][1]:
            raise DataError(
                f"{found[0][1].source} and {label.source} disagree. Choose with --labels."
            )
    return found[0][1] if found else None


def _on_one_scale(answers: list[Answer], threshold: float | None) -> Label | None:
    scale = answers[0].scale
    before, after = (
        [a for a in answers if (a.phase == BEFORE) == early] for early in (True, False)
    )
    if timed := [a for a in after if a.t_s is not None and not math.isnan(a.score)]:
        by_time = {
            t_s: _single([a for a in timed if a.t_s == t_s]) for t_s in {a.t_s for a in timed}
        }
        scores = np.array([answer.score for answer in by_time.values() if answer])
        source = f"{timed[0].place} and {len(timed) - 1} more"
        return from_ratings(np.array(list(by_time)), scores, threshold, scale, source)
    if not (last := _single(after)):
        return None
    score, source, kind, line = last.score, last.place, "total", _line(scale, threshold)
    if scale.weights and before:
        if not (first := _single(before)):
            return None
        score, source, kind = round(score - first.score, 6), f"{source} less {first.place}", "rise"
    return Label((score >= line,), (), _rule(scale, line, kind), score, source)


def _single(answers: list[Answer]) -> Answer | None:
    """The one score that the most specific of these give."""
    given = [answer for answer in answers if not math.isnan(answer.score)]
    most = max((len(answer.levels) + bool(answer.row.file) for answer in answers), default=0)
    given = [answer for answer in given if len(answer.levels) + bool(answer.row.file) == most]
    for other in given[1:]:
        if other.score != given[0].score:
            fix = _how_to_settle(given[0], other)
            raise DataError(f"{given[0].place} and {other.place} disagree. {fix}")
    return given[0] if given else None


def _how_to_settle(one: Answer, other: Answer) -> str:
    if one.row.sheet.path != other.row.sheet.path:
        return "Choose with --labels."
    for factor, level in one.levels.items() - other.levels.items():
        return f"No path shows the {factor} {level}. Spell it as paths do, or add a `file` column."
    if one.row is other.row:
        return "Put pre, post or the condition in each column's own heading."
    return (
        "Delete one if it was sent twice. Otherwise tell them apart by a column of just pre and "
        "post, or one named condition, visit, file or t_s."
    )


def _line(scale: Scale, threshold: float | None) -> float:
    return scale.sick_from if threshold is None or scale is VERDICT else threshold


def _rule(scale: Scale, line: float, kind: str = "total") -> str:
    if scale is VERDICT:
        return scale.name
    return f"{scale.name}{' ' + kind if scale.weights else ''} of {line:g} or more"
