"""What is known of how one wearer responds to motion: a Kalman filter on their self-reports.

    FMS = (gain + today's gain) x response + swing + lingering

The gain is theirs for good. Today's gain lasts for hours. A swing passes within a minute, and is
larger the sicker they are. Lingering sickness is what the motion does not explain.
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_MSSQ, SICK_FMS
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.exposure import HORIZON_S, SLOW_S

PARTS = 4
GAIN, TODAY, SWING, LINGERING = range(PARTS)
TODAY_SHARE = 0.35  # the sd of today's gain, over that of the gain among people
TODAY_S = 7200.0
LEAST_DOUBT_SHARE = 0.4  # the same for what is never known of a returning wearer's gain
RESTED_S = 1e7  # by when nothing but the gain is left of a visit
LINGERING_SD = 1.8  # a short ride cannot tell this from a difference in gain
REPORT_SD = 0.8
MIDDLE_MSSQ = 15.0
_LEAST_SWINGING_FMS = 0.1
_LOGISTIC_PER_SD = 1.7  # a logistic curve this steep is within 0.01 of the normal one

Parts = tuple[float, float, float, float]


class Constants:
    """What is fitted to self-reports."""

    gain: float  # FMS for a response of 1, on average
    gain_sd: float  # among people
    mssq_weight: float
    swing_sd: float  # at an FMS of 1
    swing_s: float


class Belief:
    mssq: float  # NaN when not given
    age_s: float  # the rest is as of this long ago
    mean: Annotated[Floats, "f8", PARTS]
    covariance: Annotated[Floats, "f8", PARTS, PARTS]


@kernel
def start_belief(b: Belief, c: Constants) -> None:
    b.mssq, b.age_s = math.nan, 0.0
    b.mean[:] = b.covariance[:] = 0.0
    b.mean[GAIN] = c.gain
    spreads = _spreads(c)
    for i in range(PARTS):
        b.covariance[i, i] = spreads[i] ** 2


@kernel
def set_mssq(b: Belief, c: Constants, mssq: float) -> None:
    """Move the gain as far as reports have left it open. A value off the scale is ignored."""
    if 0.0 <= mssq <= MAX_MSSQ and mssq != b.mssq:
        shift = c.gain * c.mssq_weight * (_susceptibility(mssq) - _susceptibility(b.mssq))
        b.mssq = mssq
        for i in range(PARTS):
            b.mean[i] += shift * b.covariance[i, GAIN] / c.gain_sd**2


@kernel
def observe(b: Belief, c: Constants, response: float, fms: float) -> None:
    """Learn from a self-report."""
    _catch_up(b, c)
    weights, expected, variance = _predict(b, c, response, 0.0)
    shared = (
        _with(b, 0, weights),
        _with(b, 1, weights),
        _with(b, 2, weights),
        _with(b, 3, weights),
    )
    for i in range(PARTS):
        b.mean[i] += shared[i] * (fms - expected) / variance
        for j in range(PARTS):
            b.covariance[i, j] -= shared[i] * shared[j] / variance


@kernel
def come_back(b: Belief, c: Constants, away_s: float) -> None:
    """People and apps change between visits, so some doubt about the gain always remains."""
    b.age_s += away_s
    least = (LEAST_DOUBT_SHARE * c.gain_sd) ** 2
    b.covariance[GAIN, GAIN] = max(b.covariance[GAIN, GAIN], least)


@kernel
def risk_of(b: Belief, c: Constants, response_ahead: float) -> float:
    """The probability of a report of `SICK_FMS` or more, `HORIZON_S` from now."""
    _, expected, variance = _predict(b, c, response_ahead, HORIZON_S)
    return 1 / (
        1 + math.exp(min(_LOGISTIC_PER_SD * (SICK_FMS - expected) / math.sqrt(variance), 30.0))
    )


@kernel
def worth_of_asking(
    b: Belief, c: Constants, response: float, response_ahead: float, risk: float
) -> float:
    """How far a report now would move the risk, as an sd, by what it shows of the wearer's gain.

    Passing symptoms are left out, since they would have to be asked about again and again.
    """
    _catch_up(b, c)
    now, _, variance_now = _predict(b, c, response, 0.0)
    ahead, _, variance_ahead = _predict(b, c, response_ahead, HORIZON_S)
    shared = ahead[GAIN] * _with(b, GAIN, now) + ahead[TODAY] * _with(b, TODAY, now)
    return _LOGISTIC_PER_SD * risk * (1 - risk) * shared / math.sqrt(variance_now * variance_ahead)


@kernel
def _predict(
    b: Belief, c: Constants, response: float, ahead_s: float
) -> tuple[Parts, float, float]:
    """The weight of each part of the belief in a report, and that report's mean and variance."""
    kept, spreads = _kept(c, b.age_s + ahead_s), _spreads(c)
    level = (b.mean[GAIN] + b.mean[TODAY] * kept[TODAY]) * response
    effects = (response, response, math.sqrt(max(level, _LEAST_SWINGING_FMS)), 1.0)
    weights = (response, response * kept[TODAY], effects[SWING] * kept[SWING], kept[LINGERING])
    mean, variance = 0.0, REPORT_SD**2
    for i in range(PARTS):
        mean += weights[i] * b.mean[i]
        variance += weights[i] * _with(b, i, weights)
        variance += (effects[i] * spreads[i]) ** 2 * (1 - kept[i] ** 2)
    return weights, mean, variance


@kernel
def _catch_up(b: Belief, c: Constants) -> None:
    """Let each part fade toward what is known of anyone."""
    kept, spreads = _kept(c, b.age_s), _spreads(c)
    b.age_s = 0.0
    for i in range(PARTS):
        b.mean[i] *= kept[i]
        for j in range(PARTS):
            b.covariance[i, j] *= kept[i] * kept[j]
        b.covariance[i, i] += spreads[i] ** 2 * (1 - kept[i] ** 2)


@kernel
def _with(b: Belief, part: int, weights: Parts) -> float:
    """The covariance of one part with a weighted sum of them all."""
    total = 0.0
    for i in range(PARTS):
        total += b.covariance[part, i] * weights[i]
    return total


@kernel
def _kept(c: Constants, seconds: float) -> Parts:
    today, swing = math.exp(-seconds / TODAY_S), math.exp(-seconds / c.swing_s)
    return 1.0, today, swing, math.exp(-seconds / SLOW_S)


@kernel
def _spreads(c: Constants) -> Parts:
    return c.gain_sd, TODAY_SHARE * c.gain_sd, c.swing_sd, LINGERING_SD


@kernel
def _susceptibility(mssq: float) -> float:
    """From -1 to under 1, and 0 for a middling or unknown MSSQ."""
    return 0.0 if math.isnan(mssq) else (mssq - MIDDLE_MSSQ) / (mssq + MIDDLE_MSSQ)
