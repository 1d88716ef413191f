"""From a probability to an alert level that does not flicker, and a mitigation that never jumps."""

import math

from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import AlertLevel

CLEAR, CAUTION, WARNING = map(int, AlertLevel)
MITIGATION_RISE_PER_S = 0.2
MITIGATION_FALL_PER_S = 0.1
_EASE_S = 1.0


class Thresholds:
    caution: float
    warning: float
    hysteresis: float  # how far below its threshold the probability must fall to leave a level


class Alerts:
    level: int
    mitigation: float


@kernel
def start_alerts(a: Alerts) -> None:
    a.level = CLEAR
    a.mitigation = 0.0


@kernel
def step_alerts(a: Alerts, thresholds: Thresholds, probability: float, elapsed_s: float) -> bool:
    """Follow `probability`, and say whether the level changed. NaN clears and fades out."""
    before = a.level
    warning = _release(thresholds.warning, thresholds) if before == WARNING else thresholds.warning
    caution = _release(thresholds.caution, thresholds) if before != CLEAR else thresholds.caution
    a.level = WARNING if probability >= warning else CAUTION if probability >= caution else CLEAR
    gap = _wanted_mitigation(thresholds, probability) - a.mitigation
    if gap != 0.0 and elapsed_s > 0.0:
        eased = gap if abs(gap) < 1e-3 else -gap * math.expm1(-elapsed_s / _EASE_S)
        rise, fall = MITIGATION_RISE_PER_S * elapsed_s, MITIGATION_FALL_PER_S * elapsed_s
        a.mitigation = min(max(a.mitigation + min(max(eased, -fall), rise), 0.0), 1.0)
    return a.level != before


@kernel
def _release(threshold: float, thresholds: Thresholds) -> float:
    """Where a level ends. Never zero, which a probability cannot fall below."""
    return max(threshold - thresholds.hysteresis, threshold / 2)


@kernel
def _wanted_mitigation(thresholds: Thresholds, probability: float) -> float:
    """An S-curve from 0 where a caution ends to 1 halfway between a warning and certainty."""
    low, high = _release(thresholds.caution, thresholds), (thresholds.warning + 1) / 2
    if not probability > low:
        return 0.0
    share = min((probability - low) / (high - low), 1.0)
    return share * share * (3 - 2 * share)
