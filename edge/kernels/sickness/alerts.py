"""From risk to an alert level that does not flicker, and to how strong a mitigation should be."""

import math

from sealegs.base.constants import SICK_FMS, TICK_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import AlertLevel, Evidence
from sealegs.edge.kernels.sickness.forecast import Forecast

CLEAR, CAUTION, WARNING = map(int, AlertLevel)
_RISE_PER_S = 0.2
_FALL_PER_S = 0.1
_EASE_S = 1.0
SICK_REPORT_HOLDS_S = 300.0
_WITNESSES = Evidence.REPORT.value | Evidence.P_SICK.value
GRACE_S = 30.0  # of motion, before it can raise an alert by itself


class Thresholds:
    caution: float
    warning: float
    hysteresis: float  # how far below its threshold the probability must fall to leave a level


class Alerts:
    level: int
    told_level: int  # differs only where a level was carried over a restart
    strength: float  # of the mitigation, while the wearer is moving


@kernel
def start_alerts(a: Alerts) -> None:
    a.level = a.told_level = CLEAR
    a.strength = 0.0


@kernel
def step_alerts(a: Alerts, thresholds: Thresholds, f: Forecast, elapsed_s: float) -> bool:
    """Follow the risk, and say whether the level changed. An unknown risk clears and fades out."""
    before, risk = a.level, f.risk
    warning = _release(thresholds.warning, thresholds) if before == WARNING else thresholds.warning
    caution = _release(thresholds.caution, thresholds) if before != CLEAR else thresholds.caution
    a.level = WARNING if risk >= warning else CAUTION if risk >= caution else CLEAR
    if f.provoked_s <= GRACE_S + TICK_S and not f.evidence & _WITNESSES:
        a.level = min(a.level, before)
    if f.report_fms >= SICK_FMS and f.report_age_s <= SICK_REPORT_HOLDS_S + TICK_S:
        a.level, risk = max(a.level, CAUTION), max(risk, thresholds.caution)

    gap = _wanted_strength(thresholds, risk) - a.strength
    if gap != 0.0 and elapsed_s > 0.0:
        eased = gap if abs(gap) < 1e-3 else -gap * math.expm1(-elapsed_s / _EASE_S)
        rise, fall = _RISE_PER_S * elapsed_s, _FALL_PER_S * elapsed_s
        a.strength = min(max(a.strength + min(max(eased, -fall), rise), 0.0), 1.0)
    is_news, a.told_level = a.level != a.told_level, a.level
    return is_news


@kernel
def _release(threshold: float, thresholds: Thresholds) -> float:
    """Where a level ends. Never zero, which a probability cannot fall below."""
    return max(threshold - thresholds.hysteresis, threshold / 2)


@kernel
def _wanted_strength(thresholds: Thresholds, probability: float) -> float:
    """An S-curve from 0 where a caution ends to 1 halfway between a warning and certainty."""
    low, high = _release(thresholds.caution, thresholds), (thresholds.warning + 1) / 2
    if not probability > low:
        return 0.0
    share = min((probability - low) / (high - low), 1.0)
    return share * share * (3 - 2 * share)
