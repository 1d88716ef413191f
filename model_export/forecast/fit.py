"""Fitting the forecast's weights to sessions with self-reports, and scoring them on unseen people.

Each session is replayed as apps would have sent it, with and without motion and with reports at
several intervals, so that every row of weights is calibrated for the input it will meet.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from sealegs.base.arrays import Floats
from sealegs.base.constants import SICK_FMS
from sealegs.base.errors import DataError
from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.kernels.sickness.forecast import HORIZON_S, OVERDUE_GAPS, TERMS, UNSTEADY_FMS
from sealegs.edge.model.forecast import coefficients_of, row_name, shipped_forecast
from sealegs.model_export.data.folds import FOLDS, fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.examples import Session, outcomes_of, p_sick_at, trace, withhold

ASSUMED = {
    "unit_accel_mps2": 5.0,
    "unit_turn_dps": 50.0,
    "max_accel_mps2": 30.0,
    "max_turn_dps": 240.0,
    "recovery_s": 120.0,
    "recent_s": 10.0,
    "moving_dose_rate": 0.2,
    "report_fade_s": 300.0,
    "report_expiry_s": 600.0,
    "reassurance_s": 60.0,
    "doubt_dose": 300.0,
}
MAX_RISK_AT_REST = 0.05
_ASSUMED_IN_CODE = {
    "max_risk_at_rest": MAX_RISK_AT_REST,
    "unsteady_fms": UNSTEADY_FMS,
    "overdue_gaps": OVERDUE_GAPS,
}
MIN_PARTICIPANTS = 8
MIN_OF_EACH_OUTCOME = 3  # participants who reported sick, and who reported well
MIN_REPORTS = 40
REPORT_INTERVALS_S = {
    "no reports": math.inf,
    "a report every 3 min": 180.0,
    "a report a minute": 60.0,
    "a report every 15 s": 15.0,
    "every report": 0.1,
}
# Penalties on a weight's squared distance from where it starts, shared among the participants.
_PULL = 0.01
_PULL_TO_ZERO = 0.0004
_LEAST_GAIN = 0.001  # in log loss; less is the optimiser's own noise
_SEED = 0
_MSSQ_TERM, _P_SICK_TERM = TERMS.index("susceptibility"), TERMS.index("p_sick")


@dataclass(frozen=True)
class _Examples:
    terms: Floats  # (n, len(TERMS))
    sick: Floats
    evidence: NDArray[np.int64]
    person: NDArray[np.int64]
    interval_s: Floats

    def where(self, kept: NDArray[np.bool_]) -> "_Examples":
        return _Examples(*(column[kept] for column in vars(self).values()))


def fit_forecast(
    sessions: Sequence[Session],
    data: str = "your own recordings",
    credit: str = "",
    from_scratch: bool = False,
) -> dict[str, Any]:
    """What goes in `Model.forecast`. Raises DataError when there is too little to fit.

    Unless `from_scratch`, weights move from the shipped ones as far as the sessions justify, and
    the rows for inputs that the sessions lack stay as shipped.
    """
    shipped = None if from_scratch else shipped_forecast()
    examples = _examples(sessions)
    weights, scores = {}, {}
    for inputs in _input_sets():
        usable = _with_inputs(examples, inputs)
        if _shortfall(usable):
            continue
        prior = None if shipped is None else coefficients_of(shipped)["weights"][0, inputs]
        log_odds = _held_out_log_odds(usable, inputs, prior)
        if not inputs & Evidence.P_SICK or _p_sick_helps(usable, inputs, prior, log_odds):
            weights[row_name(inputs)] = _named(_fit(usable, inputs, prior))
            scores[row_name(inputs)] = _scores(usable, expit(log_odds))
    if not weights:
        cause = _shortfall(examples) or _shortfall(_with_inputs(examples, 0))
        raise DataError(
            f"Too little data to fit the forecast: {cause}. "
            f"Record more people, with self-reports that go on past {HORIZON_S:g} s."
        )
    card = {
        "predicts": f"FMS of {SICK_FMS:g} or more, {HORIZON_S:g} s ahead",
        "data": data,
        "credit": credit,
        "participants": len(np.unique(examples.person)),
        "sessions": len(sessions),
        "uses_p_sick": any("p_sick" in name for name in weights),
        "assumed_not_fitted": ASSUMED | _ASSUMED_IN_CODE,
        "split": f"{FOLDS} folds by participant",
        "held_out": scores,
    }
    if shipped is not None:
        card["started_from"] = {key: shipped["card"][key] for key in ("data", "credit")}
        card["rows_not_refitted"] = [name for name in shipped["weights"] if name not in weights]
        weights = shipped["weights"] | weights
    return {"assumed": dict(ASSUMED), "weights": weights, "card": card}


def _input_sets() -> list[int]:
    """The Evidence bits of each row of weights."""
    choices = ((0, Evidence.P_SICK), (0, Evidence.MOTION), (0, Evidence.MSSQ))
    return [sum(bits) for bits in product(*choices)]


def _examples(sessions: Sequence[Session]) -> _Examples:
    people = {who: i for i, who in enumerate(dict.fromkeys(s.participant for s in sessions))}
    # Any weight on p_sick makes the kernel admit it as evidence; the terms depend on none.
    rows = {row_name(inputs): {"intercept": 0.0, "p_sick": 1.0} for inputs in _input_sets()}
    coefficients = coefficients_of({"assumed": ASSUMED, "weights": rows})
    random = np.random.default_rng(_SEED)
    parts = [(np.empty((0, len(TERMS))), np.empty(0), *np.empty((2, 0), np.int64), np.empty(0))]
    for session in sessions:
        t, sick = outcomes_of(session.samples)
        if len(t) == 0:
            continue
        p_sick, person = p_sick_at(session, t), np.full(len(t), people[session.participant])
        has_motion = False
        for motion, interval_s in product((True, False), REPORT_INTERVALS_S.values()):
            if motion or has_motion:  # else withholding it would only repeat the examples
                sent = withhold(session.samples, motion, interval_s, random.random())
                seen = trace(sent, coefficients, t, p_sick)
                has_motion |= bool((seen["evidence"] & Evidence.MOTION).any())
                interval = np.full(len(t), interval_s)
                parts.append((seen["terms"], sick, seen["evidence"], person, interval))
    return _Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _with_inputs(examples: _Examples, inputs: int) -> _Examples:
    """The examples that a row can learn from, with the terms it will not have set to zero."""
    evidence = examples.evidence
    usable = examples.where(
        (evidence & (inputs | Evidence.MOTION) == inputs)
        & (evidence & (inputs | Evidence.REPORT) & ~Evidence.MSSQ != 0)
    )
    usable.terms[:, _MSSQ_TERM] *= bool(inputs & Evidence.MSSQ)
    usable.terms[:, _P_SICK_TERM] *= bool(inputs & Evidence.P_SICK)
    return usable


def _shortfall(examples: _Examples) -> str | None:
    sick = examples.sick > 0
    # Each report appears once for every way its session was replayed.
    reports = max(
        np.sum((examples.interval_s == interval_s) & (examples.evidence & Evidence.MOTION == bit))
        for interval_s, bit in product(REPORT_INTERVALS_S.values(), (0, Evidence.MOTION))
    )
    for count, least, what in (
        (len(np.unique(examples.person)), MIN_PARTICIPANTS, "participants have usable reports"),
        (len(np.unique(examples.person[sick])), MIN_OF_EACH_OUTCOME, "reported feeling sick"),
        (len(np.unique(examples.person[~sick])), MIN_OF_EACH_OUTCOME, "reported feeling well"),
        (reports, MIN_REPORTS, "reports are usable"),
    ):
        if count < least:
            return f"{count} {what}, and it needs {least}"
    return None


def _fit(examples: _Examples, inputs: int, prior: Floats | None) -> Floats:
    """Logistic regression with the bounds that make risk monotone, and low at rest."""
    terms, sick = examples.terms, examples.sick
    centre, pull = (np.zeros(len(TERMS)), _PULL_TO_ZERO) if prior is None else (prior, _PULL)
    pulls = np.full(len(TERMS), pull / len(np.unique(examples.person)))
    pulls[0] = 0.0

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds, moved = terms @ weights, weights - centre
        error = _log_loss(sick, log_odds).mean() + pulls @ moved**2
        return float(error), (expit(log_odds) - sick) @ terms / len(sick) + 2 * pulls * moved

    at_rest = logit(MAX_RISK_AT_REST) if inputs & Evidence.MOTION else None
    bounds = [(None, at_rest)] + [(0, None)] * (len(TERMS) - 1)
    return np.asarray(minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds).x)


def _log_loss(sick: Floats, log_odds: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, log_odds) - sick * log_odds)


def _named(weights: Floats) -> dict[str, float]:
    rounded = zip(TERMS, weights.round(3).tolist(), strict=True)
    return {term: weight for term, weight in rounded if weight or term == "intercept"}


def _held_out_log_odds(examples: _Examples, inputs: int, prior: Floats | None) -> Floats:
    folds = fold_of_each(examples.sick > 0, examples.person, _SEED)
    log_odds = np.empty(len(folds))
    for fold in range(FOLDS):
        held = folds == fold
        log_odds[held] = examples.terms[held] @ _fit(examples.where(~held), inputs, prior)
    return log_odds


def _p_sick_helps(examples: _Examples, inputs: int, prior: Floats | None, log_odds: Floats) -> bool:
    """Whether unseen people gain by two standard errors. Noise would earn a small weight too."""
    blind = replace(examples, terms=examples.terms * (np.array(TERMS) != "p_sick"))
    blind_loss = _log_loss(examples.sick, _held_out_log_odds(blind, inputs, prior))
    _, person, counts = np.unique(examples.person, return_inverse=True, return_counts=True)
    gains = np.bincount(person, blind_loss - _log_loss(examples.sick, log_odds)) / counts
    return bool(gains.mean() > max(2 * gains.std(ddof=1) / math.sqrt(len(gains)), _LEAST_GAIN))


def _scores(examples: _Examples, risk: Floats) -> dict[str, dict[str, float]]:
    scores = {}
    for name, interval_s in REPORT_INTERVALS_S.items():
        rows = examples.interval_s == interval_s
        if len(np.unique(examples.sick[rows])) == 2:
            scores[name] = {
                "auc": round(float(roc_auc_score(examples.sick[rows], risk[rows])), 3),
                "calibration_error": round(
                    calibration_error(risk[rows], examples.sick[rows] > 0), 3
                ),
            }
    return scores
