"""Totals of the two sickness questionnaires, from answers scored 0 to 3."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

ANSWERS: dict[str, float] = {"none": 0, "notatall": 0, "slight": 1, "slightly": 1, "mild": 1}
ANSWERS |= {"moderate": 2, "moderately": 2, "severe": 3, "very": 3}
_MAX_BLANK_SHARE = 0.25


@dataclass(frozen=True)
class Questionnaire:
    """`weights` is in the form's order. A key is the part of a heading that names the item."""

    name: str
    sick_from: float
    weights: dict[str, float]

    def total(self, answers: Sequence[float]) -> float:
        """Blank answers (NaN) count as the mean of the others. With too many, the total is NaN."""
        weights = self.weights.values()
        given = [(w, a) for w, a in zip(weights, answers, strict=True) if not math.isnan(a)]
        if len(given) < (1 - _MAX_BLANK_SHARE) * len(weights):
            return math.nan
        return sum(w * a for w, a in given) * sum(weights) / sum(w for w, _ in given)


# Kennedy's total is 3.74 times the sum of three subscales. Five items are in two of them.
_SSQ_SUBSCALES = {
    "discomfort": "NO",
    "fatigue": "O",
    "headache": "O",
    "strain": "O",
    "focus": "OD",
    "salivation": "N",
    "sweat": "N",
    "nausea": "ND",
    "concentrat": "NO",
    "fullness": "D",
    "blurred": "OD",
    "open": "D",  # dizzy with eyes open
    "closed": "D",
    "vertigo": "D",
    "stomach": "N",
    "burp": "N",
}
SSQ = Questionnaire("SSQ", 20, {item: 3.74 * len(s) for item, s in _SSQ_SUBSCALES.items()})
VRSQ = Questionnaire(
    "VRSQ",
    10,
    dict.fromkeys(("discomfort", "fatigue", "strain", "focus"), 50 / 12)
    | dict.fromkeys(("headache", "fullness", "blurred", "closed", "vertigo"), 50 / 15),
)
