"""Rates of virtual motion with their jumps taken out, averaged over half seconds.

A jump is told from motion by what follows it. A rate that departs abruptly from the one believed
is held back, and the old rate coasts on. If the rig returns to the old rate, it jumped; if it
keeps to the new one for longer than so large a change could take, it moved.
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.firmware_io.rotations import Vector

AVERAGE_S = 0.5
MAX_SPEED_MPS = 400.0
MAX_TURN_DPS = 1000.0

# Each pair is linear (m, m/s), then angular (deg, deg/s).
_FASTEST = (MAX_SPEED_MPS, MAX_TURN_DPS)
_SMALLEST_JUMP = (0.2, 8.0)
_BELIEVED_PER_STEP = (2.5, 90.0)  # each held step makes this much more of a change believable
_MAX_ROUGHNESS = (8.0, 240.0)
_ROUGHNESS_FADE_S = 20.0
_ROUGHNESS_MARGIN = 1.5
_CLOCK_NOISE_S = 0.02
_LONGEST_HOLD_S = 2.0
_MOST_EQUAL_SNAPS = 4


class Average:
    """Half-second means of a vector, and how they change."""

    heard_t: float
    open_s: float  # length of the mean being gathered
    total: Annotated[Floats, "f8", 3]
    closed_s: float  # length of the one before
    closed: Annotated[Floats, "f8", 3]
    unread_s: float  # means closed since the last tick are pooled, so that a burst loses none
    level: float  # length of the mean
    level_change: float  # a second; signed
    change: float  # length of the mean's change, a second


class Track:
    """A linear or angular velocity that may hold jumps."""

    average: Average
    angular: bool
    believed: Annotated[Floats, "f8", 3]
    roughness: float  # the largest recent change believed: joystick motion is all sudden steps
    skip: bool  # the next step holds an announced jump
    unanchored: bool  # the next rate believed is a new start, not a change
    held: Annotated[Floats, "f8", 3]  # displacement held back
    last_held_rate: Annotated[Floats, "f8", 3]
    held_s: float
    held_steps: int
    first_held_step: float
    steps_differ: bool


@kernel
def restart_average(average: Average, t: float, level: float) -> None:
    average.heard_t, average.level = t, level
    average.open_s = average.closed_s = average.unread_s = 0.0
    average.level_change = average.change = 0.0
    for i in range(3):
        average.total[i] = average.closed[i] = 0.0


@kernel
def restart_track(track: Track, t: float, level: float) -> None:
    restart_average(track.average, t, level)
    track.believed[0], track.believed[1], track.believed[2] = level, 0.0, 0.0
    track.roughness, track.held_steps = 0.0, 0
    track.skip, track.unanchored = False, True


@kernel
def follow(track: Track, t: float, rate: Vector) -> None:
    """Believe the rate over the step that ends at `t`, or hold it back and coast."""
    step_s, kind = t - track.average.heard_t, 1 if track.angular else 0
    offset = minus(rate, track.believed)
    departure, old_level = length(offset), length(vector_of(track.believed))
    if track.skip:
        track.skip, track.unanchored, track.held_steps = False, True, 0
    elif length(rate) <= _FASTEST[kind]:
        slack = (_SMALLEST_JUMP[kind] + _CLOCK_NOISE_S * old_level) / step_s
        ordinary = departure <= slack + _ROUGHNESS_MARGIN * track.roughness
        if ordinary or _hold(track, rate, step_s, _BELIEVED_PER_STEP[kind]):
            if not track.unanchored:
                track.roughness = min(max(track.roughness, departure), _MAX_ROUGHNESS[kind])
            _believe(track, offset, not ordinary)
    track.roughness /= 1 + step_s / _ROUGHNESS_FADE_S
    believed = vector_of(track.believed)
    # Coasting through the end of a turn would invent an angle, which dose counts.
    slowing = track.angular and track.held_steps > 0 and length(rate) < old_level
    gather(track.average, t, rate if slowing else believed)


@kernel
def _hold(track: Track, rate: Vector, step_s: float, believed_per_step: float) -> bool:
    """Hold back an abrupt step. True once such steps have shown themselves to be motion."""
    offset = minus(rate, track.believed)
    departure = length(offset)
    if track.held_steps == 0:
        track.held[0] = track.held[1] = track.held[2] = track.held_s = 0.0
        track.first_held_step, track.steps_differ = departure * step_s, False
    track.held_steps += 1
    track.held_s += step_s
    track.steps_differ |= abs(departure * step_s / track.first_held_step - 1) > 0.01
    keeps_on = length(minus(rate, track.last_held_rate)) < 0.75 * departure
    had_time = departure <= track.held_steps * believed_per_step or track.held_s >= _LONGEST_HOLD_S
    # Snap turns are all one size, where a smooth turn starts part of the way through a step.
    snapping = track.angular and not track.steps_differ and track.held_steps <= _MOST_EQUAL_SNAPS
    if track.held_steps > 1 and keeps_on and had_time and not snapping:
        return True
    coasts = length(rate) >= length(vector_of(track.believed))
    for i in range(3):
        track.held[i] += offset[i] * step_s * coasts
        track.last_held_rate[i] = rate[i]
    return False


@kernel
def _believe(track: Track, offset: Vector, was_held: bool) -> None:
    average = track.average
    for i in range(3):
        if track.angular:
            average.total[i] += track.held[i] * was_held  # the angle was turned after all
        elif track.unanchored:  # as if the rate had always been this
            average.total[i] += offset[i] * average.open_s
            average.closed[i] += offset[i]
        track.believed[i] += offset[i]
    track.held_steps, track.unanchored = 0, False


@kernel
def gather(average: Average, t: float, value: Vector) -> None:
    """Add a step, and close the mean if no later step would end nearer to AVERAGE_S."""
    step_s = t - average.heard_t
    average.heard_t = t
    average.open_s += step_s
    total, closed, span_s = average.total, average.closed, average.open_s
    for i in range(3):
        total[i] += value[i] * step_s
    if span_s + step_s / 2 < AVERAGE_S:
        return
    mean = scaled(vector_of(total), 1 / span_s)
    per_second = 2 / (span_s + average.closed_s) if average.closed_s > 0.0 else 0.0
    level_change = (length(mean) - length(vector_of(closed))) * per_second
    average.unread_s += span_s
    share = span_s / average.unread_s
    average.level += share * (length(mean) - average.level)
    average.level_change += share * (level_change - average.level_change)
    average.change += share * (length(minus(mean, closed)) * per_second - average.change)
    average.closed_s, average.open_s = span_s, 0.0
    for i in range(3):
        closed[i], total[i] = mean[i], 0.0


@kernel
def vector_of(values: Floats) -> Vector:
    return values[0], values[1], values[2]


@kernel
def minus(a: Vector, b: Floats) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scaled(v: Vector, factor: float) -> Vector:
    return v[0] * factor, v[1] * factor, v[2] * factor


@kernel
def length(v: Vector) -> float:
    return math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])
