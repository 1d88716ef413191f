"""Speed and acceleration from a velocity that may be noisy.

A rig that is stepped by a physics engine, or logged to one decimal, jitters about its true path.
Smoothing alone cannot remove that, since it aliases to any frequency. So changes count only
beyond a dead band as wide as the jitter seen, which for a smooth rig is next to nothing.
"""

from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.jumps import LINEAR, Track, counted_rate, follow, restart_track
from sealegs.edge.kernels.sickness.levels import Level, add_to_level, restart_level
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

_STAGES = 4
_STAGE_S = 1 / 6  # together they halve a change at about 0.7 Hz
_SETTLE_S = 2.0  # until the first, noisy rate has left the stages
_STEP_SHARE = 0.05  # of each step in the usual one
_SHAKE_S = 0.3
_SHAKE_MPS2_PER_MPS = 2.0  # bob and shake are too fast for the stages, and count by their speed
_JITTER_FADE_S = 4.0
_JITTER_STEP_S = 0.05  # over longer steps, a change of rate is mostly real
_MAX_JITTER_M, _MAX_JITTER_S = 0.2, 0.04
_SPEED_BAND_PER_S, _SHAKE_BAND = 1.0, 0.7  # times the jitter: the most that it can move each


class Travel:
    track: Track
    heard_t: float
    age_s: float  # since it was anchored
    has_turned: bool  # a snap turn may have changed its direction
    jitter_m: float
    usual_step_s: float
    stages: Annotated[Floats, "f8", _STAGES, 3]
    velocity: Annotated[Floats, "f8", 3]  # the last stage, through the dead band
    shake: Annotated[Floats, "f8", 3]  # metres off the smooth path
    steadied_shake: Annotated[Floats, "f8", 3]  # the same through the dead band
    speed: Level
    accel: Level
    speed_change: Level


@kernel
def restart_travel(travel: Travel, t: float, speed: float) -> None:
    restart_track(travel.track, LINEAR, speed)
    travel.heard_t, travel.has_turned = t, False
    travel.age_s = travel.jitter_m = travel.usual_step_s = 0.0
    restart_level(travel.speed, t, speed)
    restart_level(travel.accel, t, 0.0)
    restart_level(travel.speed_change, t, 0.0)


@kernel
def step_travel(travel: Travel, t: float, rate: Vector, is_known: bool, may_jitter: bool) -> None:
    """Take the velocity over the step that ends at `t`. If it is not known, carry on as before."""
    track, step_s = travel.track, t - travel.heard_t
    travel.heard_t = t
    before, was_anchored = vector_of(track.believed), track.is_anchored
    if is_known:
        follow(track, rate, step_s)
    else:
        track.held_steps = 0  # this step may have been the rest between two hops
    believed = vector_of(track.believed)
    if not was_anchored:
        _anchor(travel, believed)
    elif travel.has_turned and is_known and track.held_steps == 0 and length(believed) > 0.0:
        _aim(travel, believed)
    elif may_jitter:
        jolt_m = length(minus(believed, before)) * min(step_s, _JITTER_STEP_S)
        jolt_m = min(jolt_m, _MAX_JITTER_M + _MAX_JITTER_S * track.counted)
        travel.jitter_m = max(travel.jitter_m / (1 + step_s / _JITTER_FADE_S), jolt_m)
    travel.has_turned &= not is_known
    _smooth(travel, t, counted_rate(track, believed, step_s), step_s)


@kernel
def _smooth(travel: Travel, t: float, rate: Vector, step_s: float) -> None:
    # A long step is itself a smoothing. The usual one is taken off, so that the lag stays even.
    travel.usual_step_s += (step_s - travel.usual_step_s) * (_STEP_SHARE if travel.age_s else 1.0)
    share, smooth = step_s / (step_s + max(_STAGE_S - travel.usual_step_s, 0.0)), rate
    for i in range(_STAGES):
        stage = vector_of(travel.stages[i])
        smooth = plus(stage, scaled(minus(smooth, stage), share))
        store_vector(travel.stages[i], smooth)
    off_path = scaled(minus(rate, vector_of(travel.stages[0])), step_s)
    shake = plus(scaled(vector_of(travel.shake), max(1 - step_s / _SHAKE_S, 0.0)), off_path)
    store_vector(travel.shake, shake)

    travel.age_s += step_s
    counts = 1 / step_s if travel.age_s > _SETTLE_S else 0.0
    band_m = travel.jitter_m if counts else 0.0
    speed_before = length(vector_of(travel.velocity))
    change_mps = _drag(travel.velocity, smooth, _SPEED_BAND_PER_S * band_m)
    shaken_m = _drag(travel.steadied_shake, shake, _SHAKE_BAND * band_m)
    speed_change_mps = length(vector_of(travel.velocity)) - speed_before
    add_to_level(travel.speed, t, length(smooth))
    add_to_level(travel.accel, t, max(change_mps, _SHAKE_MPS2_PER_MPS * shaken_m) * counts)
    add_to_level(travel.speed_change, t, speed_change_mps * counts)


@kernel
def _drag(follower: Floats, leader: Vector, band: float) -> float:
    """Move `follower` just far enough to be within `band` of `leader`, and say how far."""
    gap = minus(leader, vector_of(follower))
    move = minus(gap, shortened(gap, band))
    store_vector(follower, plus(vector_of(follower), move))
    return length(move)


@kernel
def _anchor(travel: Travel, rate: Vector) -> None:
    """As if the velocity had always been this."""
    travel.age_s = 0.0
    for i in range(_STAGES):
        store_vector(travel.stages[i], rate)
    store_vector(travel.velocity, rate)
    store_vector(travel.shake, ZERO)
    store_vector(travel.steadied_shake, ZERO)


@kernel
def _aim(travel: Travel, rate: Vector) -> None:
    """As if the direction had always been this. A snap turn while walking is no cornering."""
    direction = scaled(rate, 1 / length(rate))
    for i in range(_STAGES):
        store_vector(travel.stages[i], scaled(direction, length(vector_of(travel.stages[i]))))
    store_vector(travel.velocity, scaled(direction, length(vector_of(travel.velocity))))
