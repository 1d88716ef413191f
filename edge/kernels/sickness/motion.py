"""Virtual motion as the wearer's eyes get it, from the rig's pose or from the app's own figures."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.constants import SILENT_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.jumps import (
    ANGULAR,
    MAX_SPEED_MPS,
    MAX_TURN_DPS,
    Track,
    counted_rate,
    follow,
    restart_track,
)
from sealegs.edge.kernels.sickness.levels import Level, add_to_level, read_level, restart_level
from sealegs.edge.kernels.sickness.travel import Travel, restart_travel, step_travel
from sealegs.firmware_io.rotations import (
    Quaternion,
    Vector,
    inverse,
    length,
    minus,
    multiply,
    plus,
    quaternion_of,
    rotate,
    scaled,
    shortened,
    store_pose,
    store_vector,
    vector_of,
)

# Frames closer than this show timestamp noise and the physics engine's steps, not motion.
_SHORTEST_STEP_S = 0.035
_SHORTEST_FRAME_S = 0.005
_SPIKE_S = 0.1
_SPIKE_TURN_DPS = 400.0
_MAX_SPEED_STEP_MPS = 25.0
_MAX_REACH_M = 50.0  # of a head from its rig
_TELEPORT_M = 0.5
_ROUNDED_M, _ROUNDED_DEG = 0.1, 17.0  # the steps of a position and a quaternion with one decimal
_ROUNDING_SHOWS_S = 0.15  # over longer steps it is small beside the motion

_RIG, _SPEED, _ACCEL, _TURN = range(4)
_STILL_MPS, _STILL_MPS2, _STILL_DPS = 0.1, 0.2, 3.0
_ONSET_S, _LINGER_S, _RELEASE_S = 0.12, 0.25, 0.4


class Motion:
    # As of the last tick.
    live: bool
    has_speed: bool  # from the rig or given; otherwise `speed` is 0 for want of one
    has_given_accel: bool
    speed: float  # m/s
    accel: float  # m/s^2
    turn_rate: float  # deg/s
    speed_change: float  # m/s^2, signed

    heard_t: float
    worn_t: float  # when a body pose last changed
    body_sum: float  # of that pose's numbers
    head: Annotated[Floats, "f8", 3]  # in tracking space
    rig: Annotated[Floats, "f8", 7]
    jump_announced: Annotated[NDArray[np.uint8], "u1", 4]  # by source, like the next two
    moved_t: Annotated[Floats, "f8", 4]
    moving_until_t: Annotated[Floats, "f8", 4]
    moving_since_t: float
    rig_travel: Travel
    rig_turn: Track
    rig_turn_rate: Level
    given_travel: Travel
    given_accel: Level
    given_turn: Track
    given_turn_rate: Level


@kernel
def start_motion(m: Motion) -> None:
    m.live = m.has_speed = m.has_given_accel = False
    m.speed = m.accel = m.turn_rate = m.speed_change = m.body_sum = 0.0
    m.heard_t = m.worn_t = m.moving_since_t = -math.inf
    m.head[:] = 0.0
    m.jump_announced[:] = False
    m.moved_t[:] = m.moving_until_t[:] = -math.inf
    # Whatever is heard next follows a silence, which resets the rest.
    restart_travel(m.rig_travel, -math.inf, 0.0)
    restart_travel(m.given_travel, -math.inf, 0.0)
    restart_level(m.rig_turn_rate, -math.inf, 0.0)
    restart_level(m.given_accel, -math.inf, 0.0)
    restart_level(m.given_turn_rate, -math.inf, 0.0)


@kernel
def expect_jump(m: Motion) -> None:
    """The app announced a teleport, snap turn, recentre or pause."""
    m.jump_announced[:] = True


@kernel
def stand_still(m: Motion, t: float) -> None:
    for source in range(len(m.moved_t)):
        _note_movement(m, source, t, False)


@kernel
def push_body(m: Motion, t: float, is_head: bool, pose: Floats) -> None:
    """Note that someone is wearing the tracker, and where their eyes are."""
    reach_m = abs(pose[0]) + abs(pose[1]) + abs(pose[2])
    total = reach_m + pose[3] + 2 * pose[4] + 3 * pose[5] + 4 * pose[6]
    if math.isfinite(t + total) and total != m.body_sum:
        m.worn_t, m.body_sum = t, total
        if is_head and reach_m < _MAX_REACH_M:
            store_vector(m.head, vector_of(pose))


@kernel
def push_rig(m: Motion, t: float, pose: Floats) -> None:
    """Take the rig's pose. One that is late, repeated or not a pose is ignored."""
    step_s = t - m.rig_travel.heard_t
    if -SILENT_S <= step_s < _SHORTEST_STEP_S:
        return
    x, y, z, w = quaternion_of(pose)
    norm = math.sqrt(x * x + y * y + z * z + w * w)
    if not (math.isfinite(t + pose[0] + pose[1] + pose[2]) and 0.5 < norm < 2.0):
        return
    rotation = (x / norm, y / norm, z / norm, w / norm)
    if abs(step_s) > SILENT_S:
        restart_travel(m.rig_travel, t, 0.0)
        restart_track(m.rig_turn, ANGULAR, 0.0)
        restart_level(m.rig_turn_rate, t, 0.0)
    else:
        _step_rig(m, t, step_s, vector_of(pose), rotation)
    store_pose(m.rig, vector_of(pose), rotation)
    m.heard_t, m.jump_announced[_RIG] = t, False


@kernel
def push_motion(m: Motion, t: float, speed: float, accel: float, turn_rate: float) -> None:
    """Take any of speed (m/s), acceleration (m/s^2) and turn rate (deg/s); NaN is not given."""
    if not math.isfinite(t):
        return
    if abs(speed) <= MAX_SPEED_MPS:
        _take_speed(m, t, abs(speed))
    # An app that differentiates its own rig turns a jump into a spike of a frame or two.
    if m.jump_announced[_ACCEL]:
        m.jump_announced[_ACCEL] = False
        return
    frame_s = min(max(t - m.given_accel.heard_t, _SHORTEST_FRAME_S), _SPIKE_S)
    if abs(accel) * frame_s <= _MAX_SPEED_STEP_MPS:
        add_to_level(m.given_accel, t, abs(accel))
        _note_movement(m, _ACCEL, t, abs(accel) > _STILL_MPS2)
        m.heard_t = t
    step_s = t - m.given_turn_rate.heard_t
    if abs(turn_rate) <= (MAX_TURN_DPS if step_s >= _SPIKE_S else _SPIKE_TURN_DPS):
        if abs(step_s) > SILENT_S:
            restart_track(m.given_turn, ANGULAR, abs(turn_rate))
        elif step_s > 0.0:
            counted_rate(m.given_turn, (abs(turn_rate), 0.0, 0.0), step_s)
        add_to_level(m.given_turn_rate, t, m.given_turn.counted)
        _note_movement(m, _TURN, t, abs(turn_rate) > _STILL_DPS)
        m.heard_t = t


@kernel
def step_motion(m: Motion, t: float) -> None:
    """Publish the motion at a tick. What the app gives outranks what its rig shows."""
    m.live = abs(t - m.heard_t) <= SILENT_S
    if not m.live:
        m.speed = m.accel = m.turn_rate = m.speed_change = 0.0
        m.has_speed = m.has_given_accel = False
        return
    given, rig = m.given_travel, m.rig_travel
    speed, accel = read_level(given.speed, t), read_level(m.given_accel, t)
    rig_speed = read_level(rig.speed, t)
    m.has_speed = not (math.isnan(speed) and math.isnan(rig_speed))
    m.has_given_accel = not math.isnan(accel)
    m.speed = _either(speed, rig_speed)
    m.speed_change = _either(read_level(given.speed_change, t), read_level(rig.speed_change, t))
    # Only the rig shows cornering.
    m.accel = _either(accel, _either(read_level(rig.accel, t), read_level(given.accel, t)))
    m.turn_rate = _either(read_level(m.given_turn_rate, t), read_level(m.rig_turn_rate, t))


@kernel
def moving_share(m: Motion, t: float) -> float:
    """From 0 at rest to 1 in motion, changing smoothly. It may be read at any time."""
    until = m.moving_until_t
    risen = (t - m.moving_since_t) / _ONSET_S
    left = 1 - (t - max(until[0], until[1], until[2], until[3])) / _RELEASE_S
    return float(max(min(risen, left, 1.0), 0.0))


@kernel
def _step_rig(m: Motion, t: float, step_s: float, position: Vector, rotation: Quaternion) -> None:
    travel, turn, head = m.rig_travel, m.rig_turn, vector_of(m.head)
    shift = minus(position, vector_of(m.rig))
    # The rig alone moves the eyes this far. The head's own movement provokes nothing.
    way = plus(shift, minus(rotate(rotation, head), rotate(quaternion_of(m.rig), head)))
    x, y, z, w = multiply(rotation, inverse(quaternion_of(m.rig)))
    sine = max(length((x, y, z)), 1e-12)
    angle_deg = math.copysign(math.degrees(2 * math.atan2(sine, abs(w))), w)
    spin, velocity = scaled((x, y, z), angle_deg / sine / step_s), scaled(way, 1 / step_s)

    is_announced = m.jump_announced[_RIG]
    if not is_announced:
        follow(turn, spin, step_s)
    is_known = not is_announced and turn.held_steps == 0  # a snap turn also throws the eyes
    travel.has_turned |= not is_known
    step_travel(travel, t, velocity, is_known, True)
    expected = scaled(vector_of(travel.track.believed), step_s)
    if is_announced and length(minus(shift, expected)) > _TELEPORT_M:
        travel.track.is_anchored = False  # a change of speed across a teleport is not braking
    if is_known and travel.track.held_steps == 0 and length(shift) > 0.0:
        is_rounded = step_s < _ROUNDING_SHOWS_S and _is_rounded(shift)
        turn.resolution = _ROUNDED_DEG if is_rounded else 0.0
        travel.track.resolution = _ROUNDED_M if is_rounded else 0.0

    # The lesser of the two, so that a jump is not movement, and a sudden stop is seen at once.
    speed = min(length(velocity), length(vector_of(travel.track.believed)))
    spin = shortened(vector_of(turn.believed), length(spin))
    add_to_level(m.rig_turn_rate, t, length(counted_rate(turn, spin, step_s)))
    _note_movement(m, _RIG, t, speed > _STILL_MPS or length(spin) > _STILL_DPS)


@kernel
def _is_rounded(shift: Vector) -> bool:
    x, y, z = scaled(shift, 1 / _ROUNDED_M)
    return bool(abs(x - np.rint(x)) + abs(y - np.rint(y)) + abs(z - np.rint(z)) < 1e-6)


@kernel
def _take_speed(m: Motion, t: float, speed: float) -> None:
    travel, step_s = m.given_travel, t - m.given_travel.heard_t
    m.heard_t = t
    if abs(step_s) > SILENT_S:
        restart_travel(travel, t, speed)
    elif step_s >= _SHORTEST_STEP_S:
        step_travel(travel, t, (speed, 0.0, 0.0), not m.jump_announced[_SPEED], False)
        if (
            m.jump_announced[_SPEED]
            and abs(speed - travel.track.believed[0]) * step_s > _TELEPORT_M
        ):
            travel.track.is_anchored = False
    else:
        return
    m.jump_announced[_SPEED] = False
    _note_movement(m, _SPEED, t, min(speed, travel.track.believed[0]) > _STILL_MPS)


@kernel
def _note_movement(m: Motion, source: int, t: float, is_moving: bool) -> None:
    if is_moving:
        share = moving_share(m, t)
        if share < 1.0:
            m.moving_since_t = t - share * _ONSET_S
        m.moved_t[source], m.moving_until_t[source] = t, t + SILENT_S
    else:  # a rig that moves in steps stands still between them
        lingers_t = max(t, m.moved_t[source] + _LINGER_S)
        m.moving_until_t[source] = min(m.moving_until_t[source], lingers_t)


@kernel
def _either(first: float, second: float) -> float:
    return first if not math.isnan(first) else second if not math.isnan(second) else 0.0
