"""The scales of sickness, and the totals of the two questionnaires from answers scored 0 to 3."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sealegs.base.constants import MAX_FMS, SICK_FMS

ANSWERS: dict[str, float] = {"none": 0, "notatall": 0, "slight": 1, "slightly": 1, "mild": 1}
ANSWERS |= {"moderate": 2, "moderately": 2, "severe": 3, "very": 3}
_MAX_BLANK_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Scale:
    name: str
    sick_from: float
    top: float
    # A questionnaire's, in the form's order. A key is the part of a heading that names the item.
    weights: dict[str, float] = field(default_factory=dict)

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
SSQ = Scale("SSQ", 20, 300, {item: 3.74 * len(s) for item, s in _SSQ_SUBSCALES.items()})
VRSQ = Scale(
    "VRSQ",
    10,
    300,
    dict.fromkeys(("discomfort", "fatigue", "strain", "focus"), 50 / 12)
    | dict.fromkeys(("headache", "fullness", "blurred", "closed", "vertigo"), 50 / 15),
)
VERDICT = Scale("sick or well", 1, 1)
FMS = Scale("FMS", SICK_FMS, MAX_FMS)
FMS_OF_10 = Scale("FMS (0-10)", SICK_FMS / 2, MAX_FMS / 2)
MISC = Scale("MISC", 4, 10)
SCALES = (VERDICT, FMS, FMS_OF_10, MISC, SSQ, VRSQ)  # where a table has several, the first wins
