"""How motion adds up to sickness, for a wearer whose gain is 1.

This is Oman's model of motion sickness: two second-order paths, a fast and a slow one, and a power
law on their sum. Its time constants and power are those of Irmak and others (2022).
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.motion import Motion

FAST_S, SLOW_S, POWER = 66.0, 502.0, 0.4
SLOW_WEIGHT = 3.0  # gives the growth from 4 to 12 minutes that is published for ordinary games
HORIZON_S = 30.0

# Each of these provokes by 1, and they add up.
UNIT_ACCEL_MPS2, UNIT_TURN_DPS, UNIT_SPEED_MPS = 5.0, 50.0, 50.0
TOP_SPEED_MPS = 10.0  # more provokes no more (So, Lo and Ho, 2001)
MAX_UNSENT_TRAVEL = 0.5
MAX_PROVOCATION = 3.0
_RECENT_S = 5.0  # the forecast takes the motion of about this long to go on


class Exposure:
    fast: Annotated[Floats, "f8", 2]  # each path's two stages
    slow: Annotated[Floats, "f8", 2]
    recent: float


@kernel
def provocation_of(m: Motion) -> float:
    changing = m.accel / UNIT_ACCEL_MPS2 + m.turn_rate / UNIT_TURN_DPS
    steady = min(m.speed, TOP_SPEED_MPS) / UNIT_SPEED_MPS
    if not m.has_speed:  # what turns and accelerates is taken for a fast ride, like the one fitted
        steady = min(2 * changing, MAX_UNSENT_TRAVEL)
    return min(changing + steady, MAX_PROVOCATION)


@kernel
def start_exposure(e: Exposure) -> None:
    e.fast[:] = e.slow[:] = e.recent = 0.0


@kernel
def expose(e: Exposure, provocation: float, seconds: float) -> None:
    """Exact for any length of time."""
    e.fast[0], e.fast[1] = path_after(e.fast[0], e.fast[1], provocation, seconds / FAST_S)
    e.slow[0], e.slow[1] = path_after(e.slow[0], e.slow[1], provocation, seconds / SLOW_S)
    e.recent += (provocation - e.recent) * min(seconds / _RECENT_S, 1.0)


@kernel
def response_now(e: Exposure) -> float:
    return _response(e.fast[1], e.slow[1])


@kernel
def response_ahead(e: Exposure) -> float:
    """`HORIZON_S` from now, if the recent motion goes on."""
    fast = path_after(e.fast[0], e.fast[1], e.recent, HORIZON_S / FAST_S)[1]
    return _response(fast, path_after(e.slow[0], e.slow[1], e.recent, HORIZON_S / SLOW_S)[1])


@kernel
def dose_of(e: Exposure) -> float:
    """Seconds of provocation 1, less what has drained from the fast path's first stage."""
    return float(FAST_S * e.fast[0])


@kernel
def path_after(
    first: float, second: float, provocation: float, spans: float
) -> tuple[float, float]:
    """A path's two stages after so many of its time constants."""
    first, second, kept = first - provocation, second - provocation, math.exp(-spans)
    return provocation + first * kept, provocation + (second + first * spans) * kept


@kernel
def _response(fast: float, slow: float) -> float:
    return math.pow(max(fast + SLOW_WEIGHT * slow, 0.0), POWER)
