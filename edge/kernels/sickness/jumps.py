"""Takes teleports and snap turns out of a linear or angular velocity.

A jump is told from motion by what follows it. A rate that departs abruptly from the one believed
is held back, and the old rate stands in for it. If the rig returns to the old rate, it jumped. If
it keeps to the new one for longer than so large a change could take, it moved.

Dashes and eased snaps lie between the two. So the rate that counts takes about 0.3 s to build up,
which makes a move count for more the longer it lasts, with no threshold.
"""

from typing import Annotated

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.firmware_io.rotations import (
    ZERO,
    Vector,
    length,
    minus,
    plus,
    scaled,
    shortened,
    store_vector,
    vector_of,
)

LINEAR, ANGULAR = 0, 1
MAX_SPEED_MPS = 400.0
MAX_TURN_DPS = 1000.0

# Each pair is linear (m, m/s), then angular (deg, deg/s). Indexing a tuple could raise.
_FASTEST = np.array([MAX_SPEED_MPS, MAX_TURN_DPS])
_SMALLEST_JUMP = np.array([0.2, 8.0])
_BELIEVED_PER_STEP = np.array([2.5, 90.0])  # what each held step makes believable
_MAX_ROUGHNESS = np.array([8.0, 240.0])
_SHARPEST_ONSET = np.array([80.0, 2000.0])  # a second squared
_MAX_BACKLOG = np.array([0.03, 0.5])
_RISE_FADE_S = 0.3
_ROUGHNESS_FADE_S = 20.0
_ROUGHNESS_MARGIN = 1.5
_CLOCK_NOISE_S = 0.02  # also a physics step
_LONGEST_HOLD_S = 2.0
_MOST_EQUAL_SNAPS = 4


class Track:
    """A velocity that may hold jumps."""

    kind: int  # LINEAR or ANGULAR
    resolution: float  # of a coarsely rounded log, in m or deg
    is_anchored: bool  # otherwise the next rate believed is a new start, and not a change
    believed: Annotated[Floats, "f8", 3]
    roughness: float  # the largest recent change believed: joystick motion is all sudden steps
    last_held_rate: Annotated[Floats, "f8", 3]
    held_s: float
    held_steps: int
    first_held_step: float
    steps_differ: bool
    counted: float  # the length of the last rate that counted
    rise: float  # how fast that may grow, a second
    backlog: Annotated[Floats, "f8", 3]  # displacement that has yet to count


@kernel
def restart_track(track: Track, kind: int, rate: float) -> None:
    track.kind, track.is_anchored, track.held_steps = kind, False, 0
    track.resolution = track.roughness = track.rise = 0.0
    track.counted = rate
    store_vector(track.believed, (rate, 0.0, 0.0))
    store_vector(track.backlog, ZERO)


@kernel
def follow(track: Track, rate: Vector, step_s: float) -> None:
    """Believe the rate over a step, or hold it back and leave `believed` as it is."""
    believed = vector_of(track.believed)
    departure = length(minus(rate, believed))
    smallest_jump = _SMALLEST_JUMP[track.kind] + track.resolution
    slack = (smallest_jump + _CLOCK_NOISE_S * length(believed)) / step_s
    track.roughness /= 1 + step_s / _ROUGHNESS_FADE_S
    is_smooth = departure <= slack + _ROUGHNESS_MARGIN * track.roughness
    was_dash = length(rate) <= track.counted < 0.75 * length(believed)  # over before it built up
    if not length(rate) <= _FASTEST[track.kind]:
        track.held_steps, track.first_held_step, track.held_s = 1, departure * step_s, 0.0
    elif is_smooth or was_dash or _lasts(track, rate, step_s):
        if track.is_anchored:
            track.roughness = min(max(track.roughness, departure), _MAX_ROUGHNESS[track.kind])
        else:
            track.counted = length(rate)
        store_vector(track.believed, rate)
        track.held_steps, track.is_anchored = 0, True


@kernel
def counted_rate(track: Track, rate: Vector, step_s: float) -> Vector:
    """`rate`, limited in how fast it can rise.

    A small backlog counts later, so that a rig which moves in steps loses none of its way.
    """
    way = plus(vector_of(track.backlog), scaled(rate, step_s))
    rise = track.rise + _SHARPEST_ONSET[track.kind] * step_s
    fastest = track.counted + rise * step_s
    track.rise = (
        rise if length(way) > fastest * step_s else track.rise / (1 + step_s / _RISE_FADE_S)
    )
    counted = shortened(scaled(way, 1 / step_s), fastest)
    track.counted = length(counted)
    most = _MAX_BACKLOG[track.kind] + track.resolution + 2 * _CLOCK_NOISE_S * track.counted
    store_vector(track.backlog, shortened(minus(way, scaled(counted, step_s)), most))
    return counted


@kernel
def _lasts(track: Track, rate: Vector, step_s: float) -> bool:
    """Hold back an abrupt step. True once such steps have shown themselves to be motion."""
    departure = length(minus(rate, vector_of(track.believed)))
    if track.held_steps == 0:
        track.held_s, track.first_held_step, track.steps_differ = 0.0, departure * step_s, False
    track.held_steps += 1
    track.held_s += step_s
    track.steps_differ |= abs(departure * step_s / track.first_held_step - 1) > 0.01
    keeps_on = length(minus(rate, vector_of(track.last_held_rate))) < 0.75 * departure
    store_vector(track.last_held_rate, rate)
    believable = track.held_steps * _BELIEVED_PER_STEP[track.kind]
    had_time = departure <= believable or track.held_s >= _LONGEST_HOLD_S
    # Snap turns are all one size, where a smooth turn starts part of the way through a step.
    snapping = (
        track.kind == ANGULAR and not track.steps_differ and track.held_steps <= _MOST_EQUAL_SNAPS
    )
    return track.held_steps > 1 and keeps_on and had_time and not snapping
