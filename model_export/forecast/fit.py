"""Fitting the forecast's constants to visits with self-reports, and scoring them on unseen people.

Each visit is played as apps would have sent it: with reports at several intervals or not at all,
and to a wearer who is new or has been before. The constants minimise the log loss over all those.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from sealegs.base.arrays import Floats, layout, new_state
from sealegs.base.constants import SICK_FMS
from sealegs.base.errors import DataError
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.belief import (
    RESTED_S,
    Belief,
    Constants,
    come_back,
    observe,
    risk_of,
    set_mssq,
    start_belief,
)
from sealegs.edge.kernels.sickness.exposure import HORIZON_S
from sealegs.edge.model.file import shipped_forecast
from sealegs.edge.model.forecast import RANGES
from sealegs.model_export.data.folds import FOLDS, fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.visits import Moment, Visit

MIN_PARTICIPANTS = 8
MIN_OF_EACH_OUTCOME = 3  # participants who reported sick, and who reported well
MIN_REPORTS = 40
REPORT_INTERVALS_S = {
    "no reports": math.inf,
    "a report every 3 min": 180.0,
    "a report a minute": 60.0,
    "a report every 15 s": 15.0,
}
# The penalty on each constant's squared log distance from its start, shared among the participants.
_PULL = 0.2
_SEED = 0


class Step:
    """A `Moment` in one way of playing its visit."""

    moment: Moment
    person: int  # a new number starts a new wearer
    visit: int
    group: int
    interval: int  # which of REPORT_INTERVALS_S
    is_returning: Annotated[int, "u1"]


def fit_forecast(
    visits: Sequence[Visit],
    data: str = "your own recordings",
    credit: str = "",
    from_scratch: bool = False,
) -> dict[str, Any]:
    """What goes in `Model.forecast`. Raises DataError when there is too little to fit.

    Unless `from_scratch`, the constants move from the shipped ones as far as the data justifies.
    """
    if cause := _shortfall(visits):
        raise DataError(
            f"Too little data to fit the forecast: {cause}. "
            f"Record more people, with self-reports that go on past {HORIZON_S:g} s."
        )
    shipped = None if from_scratch else shipped_forecast()
    steps = steps_of(visits)
    fitted = fit_constants(steps, shipped and shipped["fitted"])
    folds, risk = (
        fold_of_each(steps["moment"]["sick"] > 0, steps["group"], _SEED),
        np.empty(len(steps)),
    )
    for fold in range(FOLDS):
        others = fit_constants(steps[folds != fold], shipped and shipped["fitted"])
        risk[folds == fold] = risks(steps[folds == fold], others)
    card = {
        "predicts": f"FMS of {SICK_FMS:g} or more, {HORIZON_S:g} s ahead",
        "data": data,
        "credit": credit,
        "participants": len({visit.participant for visit in visits}),
        "sessions": len(visits),
        "split": f"{FOLDS} folds by participant",
        "held_out": _scores(steps, risk),
    }
    if shipped:
        card["started_from"] = {key: shipped["card"][key] for key in ("data", "credit")}
    return {"fitted": fitted, "card": card}


def steps_of(visits: Sequence[Visit]) -> Any:
    """Every visit at every interval of reports, for a new wearer and then after their others."""
    by_person, groups = defaultdict(list), dict[object, int]()
    for visit in visits:
        by_person[visit.participant].append(visit)
    random, parts, wearers = np.random.default_rng(_SEED), list[Any](), 0
    for own in by_person.values():
        plays = [[visit] for visit in own] + ([own] if len(own) > 1 else [])
        for play, shift in product(plays, range(len(REPORT_INTERVALS_S))):
            wearers, has_reported, has_mssq = wearers + 1, False, random.random() < 0.75
            for number, visit in enumerate(play):
                interval = (shift + number) % len(REPORT_INTERVALS_S)
                moments = _thinned(visit.moments, interval, random.random())
                steps = np.zeros(len(moments), layout(Step))
                steps["moment"], steps["interval"] = moments, interval
                steps["person"], steps["visit"] = wearers, len(parts)
                steps["group"] = groups.setdefault(visit.group, len(groups))
                steps["is_returning"] = has_reported
                if not has_mssq:
                    steps["moment"]["mssq"] = math.nan
                has_reported |= bool(np.isfinite(moments["fms"]).any())
                parts.append(steps)
    return np.concatenate(parts).astype(layout(Step))


def fit_constants(steps: Any, start: dict[str, float] | None) -> dict[str, float]:
    """With no `start`, from the middle of each constant's range and with no pull toward it."""
    bounds = np.log(list(RANGES.values()))
    centre = np.log([start[name] for name in RANGES]) if start else bounds.mean(axis=1)
    pull = _PULL / len(np.unique(steps["group"])) if start else 0.0
    is_forecast = np.isnan(steps["moment"]["fms"])
    is_sick = steps["moment"]["sick"][is_forecast] > 0

    def loss(logs: Floats) -> float:
        risk = risks(steps, dict(zip(RANGES, np.exp(logs), strict=True)))[is_forecast]
        surprise = -np.log(np.where(is_sick, risk, 1 - risk) + 1e-4).mean()
        return float(surprise + pull * np.sum((logs - centre) ** 2))

    best = minimize(loss, centre, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return dict(zip(RANGES, np.exp(best).round(3).tolist(), strict=True))


def risks(steps: Any, fitted: dict[str, float]) -> Floats:
    """The risk at each step that is a forecast, and NaN at each report."""
    constants, risk = new_state(Constants), np.full(len(steps), math.nan)
    for name, value in fitted.items():
        constants[name] = value
    _play(steps, constants, new_state(Belief), risk)
    return risk


@kernel
def _play(
    steps: Sequence[Step], constants: Sequence[Constants], belief: Sequence[Belief], risk: Floats
) -> None:
    b, c = belief[0], constants[0]
    for i in range(len(steps)):
        step, before, moment = steps[i], steps[i - 1], steps[i].moment
        if i == 0 or step.person != before.person:
            start_belief(b, c)
        elif step.visit != before.visit:
            come_back(b, c, RESTED_S)
        else:
            b.age_s += moment.t - before.moment.t
        set_mssq(b, c, moment.mssq)
        if math.isnan(moment.fms):
            risk[i] = risk_of(b, c, moment.response)
        else:
            observe(b, c, moment.response, moment.fms)


def _thinned(moments: Any, interval: int, phase: float) -> Any:
    """With at most a report an interval. `phase` is how far into it the first one comes."""
    interval_s = list(REPORT_INTERVALS_S.values())[interval]
    kept, reports = np.isnan(moments["fms"]), np.flatnonzero(np.isfinite(moments["fms"]))
    slots = np.floor((moments["t"][reports] - moments["t"][:1]) / interval_s - phase)
    slots, first = np.unique(slots, return_index=True)
    kept[reports[first[slots >= 0]]] = True
    return moments[kept]


def _shortfall(visits: Sequence[Visit]) -> str | None:
    outcomes = [
        (visit.group, sick)
        for visit in visits
        for sick in visit.moments["sick"][np.isnan(visit.moments["fms"])].tolist()
    ]
    for count, least, what in (
        (len({who for who, _ in outcomes}), MIN_PARTICIPANTS, "participants have usable reports"),
        (
            len({who for who, sick in outcomes if sick}),
            MIN_OF_EACH_OUTCOME,
            "reported feeling sick",
        ),
        (
            len({who for who, sick in outcomes if not sick}),
            MIN_OF_EACH_OUTCOME,
            "reported feeling well",
        ),
        (len(outcomes), MIN_REPORTS, "reports are usable"),
    ):
        if count < least:
            return f"{count} {what}, and it needs {least}"
    return None


def _scores(steps: Any, risk: Floats) -> dict[str, dict[str, float]]:
    scores = {}
    for (is_returning, who), (interval, name) in product(
        enumerate(("new", "returning")), enumerate(REPORT_INTERVALS_S)
    ):
        rows = (steps["is_returning"] == is_returning) & (steps["interval"] == interval)
        rows &= np.isfinite(risk)
        sick = steps["moment"]["sick"][rows] > 0
        if len(np.unique(sick)) == 2:
            scores[f"{who}, {name}"] = {
                "auc": round(float(roc_auc_score(sick, risk[rows])), 3),
                "calibration_error": round(calibration_error(risk[rows], sick), 3),
            }
    return scores
