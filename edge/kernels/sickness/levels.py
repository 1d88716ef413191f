"""A quantity that arrives at any rate, and is read once a tick."""

import math

from sealegs.base.constants import SILENT_S
from sealegs.base.jit import kernel


class Level:
    heard_t: float
    value: float  # the mean over the last tick in which anything arrived
    total: float  # since the last tick, so that a late burst loses nothing
    seconds: float


@kernel
def restart_level(level: Level, t: float, value: float) -> None:
    level.heard_t, level.value, level.total, level.seconds = t, value, 0.0, 0.0


@kernel
def add_to_level(level: Level, t: float, value: float) -> None:
    """`value` stands for the time since the one before."""
    step_s = t - level.heard_t
    if abs(step_s) > SILENT_S:
        restart_level(level, t, value)
    elif step_s > 0.0:
        level.heard_t = t
        level.total += value * step_s
        level.seconds += step_s


@kernel
def read_level(level: Level, t: float) -> float:
    """NaN if it has gone silent."""
    if level.seconds > 0.0:
        level.value, level.total, level.seconds = level.total / level.seconds, 0.0, 0.0
    return level.value if abs(t - level.heard_t) <= SILENT_S else math.nan
