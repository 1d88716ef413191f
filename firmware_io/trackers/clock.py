"""Evenly spaced times for frames that carry none and arrive in bursts.

The clock sees one instant at a time and never looks ahead, so it gives the same times however a
read is split. Only the newest frame of a burst says much: it is at most about a period old. The
clock therefore learns nothing until the next burst begins, and then adjusts its step so that such
frames trail their arrival by a small margin, which keeps jitter from reaching the output.
"""

import math

from sealegs.base.jit import kernel

MAX_READ_S = 1.25  # a longer silence is a gap at once; a shorter one may be a slow reader
MAX_LAG_S = 0.3
_BURST_S = 0.0007  # reads closer than this are one burst, such as a queue of datagrams
_USB_MARGIN_S = 0.01
_MAX_SLEW = 0.05
_MAX_SURPRISE_S = 0.05  # what one burst can teach about the period; the rest is lost frames
_MEMORY_S = 10.0
_HEADROOM_S = 0.001  # kept below the arrival time, so that a surplus of frames still rises
_MIN_STEP_S = 1e-6


class Clock:
    nominal_period_s: float
    first_read_s: float  # the backlog that the first read, or the first after a gap, may hold
    period_s: float
    step_s: float  # the period, stretched a little to correct the lag
    t: float
    arrival_s: float  # of the newest instant
    previous_burst_s: float  # when the burst before this one ended; NaN after a gap
    burst_instants: int
    measured_s: float  # this long held `measured_instants`; both fade
    measured_instants: float


@kernel
def step_clock(clock: Clock, instants: int, arrival_s: float) -> None:
    """Move `t` on by some instants. With an infinite arrival the nominal rate alone sets it."""
    silence_s = arrival_s - clock.arrival_s
    if silence_s > _BURST_S and arrival_s < math.inf:
        if silence_s > MAX_READ_S:
            clock.t = max(starting_t(clock, arrival_s) - instants * clock.step_s, clock.arrival_s)
            clock.previous_burst_s = math.nan
        else:
            _learn_from_burst(clock)
        clock.burst_instants = 0
    clock.arrival_s = arrival_s
    clock.burst_instants += instants
    t = min(clock.t + instants * clock.step_s, arrival_s - _HEADROOM_S)
    clock.t = min(max(t, clock.t + _MIN_STEP_S), arrival_s)


@kernel
def starting_t(clock: Clock, arrival_s: float) -> float:
    """Already as far behind as it will settle, so a steady stream is never stretched."""
    return arrival_s - max(clock.first_read_s, clock.period_s + _USB_MARGIN_S)


@kernel
def _learn_from_burst(clock: Clock) -> None:
    margin_s = clock.period_s + _USB_MARGIN_S
    expected_s = clock.burst_instants * clock.period_s
    surprise_s = clock.arrival_s - clock.previous_burst_s - expected_s
    clock.previous_burst_s = clock.arrival_s
    if not math.isnan(surprise_s):
        took_s = expected_s + min(max(surprise_s, -_MAX_SURPRISE_S), _MAX_SURPRISE_S)
        kept = _MEMORY_S / (_MEMORY_S + took_s)
        clock.measured_s = clock.measured_s * kept + took_s
        clock.measured_instants = clock.measured_instants * kept + clock.burst_instants
        # The nominal period stands until jitter can no longer explain the measured one.
        jitter_s = margin_s + _USB_MARGIN_S
        shortest_s = (clock.measured_s - jitter_s) / clock.measured_instants
        longest_s = (clock.measured_s + jitter_s) / clock.measured_instants
        clock.period_s = min(max(clock.nominal_period_s, shortest_s), longest_s)
    late_s = clock.arrival_s - clock.t - margin_s
    if late_s > MAX_LAG_S - margin_s:  # frames were lost, not just delayed
        clock.t += late_s
        late_s = 0.0
    clock.step_s = clock.period_s * (1 + min(max(late_s / MAX_READ_S, -_MAX_SLEW), _MAX_SLEW))
