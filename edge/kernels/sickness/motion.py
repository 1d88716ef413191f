"""Virtual motion at a fixed bandwidth, from the rig's pose or from what the app says it is.

Every input is averaged over half seconds, the rate of the data behind the forecast, and
acceleration is the change between two such averages. So the app's update rate does not matter.
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.constants import SILENT_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.rates import (
    MAX_SPEED_MPS,
    MAX_TURN_DPS,
    Average,
    Track,
    follow,
    gather,
    length,
    minus,
    restart_average,
    restart_track,
    scaled,
)
from sealegs.firmware_io.rotations import inverse, multiply, quaternion_of

# Frames closer than this show timestamp noise and the physics engine's steps, not motion.
_SHORTEST_STEP_S = 0.035
_SHORTEST_FRAME_S = 0.005
_SPIKE_S = 0.1
_SPIKE_TURN_DPS = 400.0
_MAX_SPEED_STEP_MPS = 25.0


class Motion:
    live: bool
    has_speed: bool  # from the rig or given; otherwise `speed` is 0 for want of one
    has_given_accel: bool
    speed: float  # m/s
    accel: float  # m/s^2
    turn_rate: float  # deg/s
    speed_change: float  # m/s^2, signed
    heard_t: float
    jump_announced: bool
    position: Annotated[Floats, "f8", 3]
    rotation: Annotated[Floats, "f8", 4]
    rig_travel: Track
    rig_turn: Track
    given_speed: Track
    given_accel: Average
    given_turn: Average


@kernel
def start_motion(m: Motion) -> None:
    m.live = m.has_speed = m.has_given_accel = m.jump_announced = False
    m.speed = m.accel = m.turn_rate = m.speed_change = 0.0
    m.heard_t = -math.inf
    m.rig_turn.angular = True
    # Whatever is heard next follows a silence, which resets the rest.
    m.rig_travel.average.heard_t = m.rig_turn.average.heard_t = -math.inf
    m.given_speed.average.heard_t = m.given_accel.heard_t = m.given_turn.heard_t = -math.inf


@kernel
def expect_jump(m: Motion) -> None:
    """The app announced a teleport, snap turn, recentre or pause."""
    m.jump_announced = m.rig_travel.skip = m.rig_turn.skip = m.given_speed.skip = True


@kernel
def push_rig(m: Motion, t: float, pose: Floats) -> None:
    """Take the rig's pose. One that is late, repeated or not a pose is ignored."""
    step_s = t - m.rig_travel.average.heard_t
    if -SILENT_S <= step_s < _SHORTEST_STEP_S:
        return
    position, q, old = (pose[0], pose[1], pose[2]), quaternion_of(pose), m.rotation
    norm = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]
    if not (math.isfinite(t + pose[0] + pose[1] + pose[2]) and 0.25 < norm < 4.0):
        return
    if abs(step_s) > SILENT_S:
        restart_track(m.rig_travel, t, 0.0)
        restart_track(m.rig_turn, t, 0.0)
    else:
        follow(m.rig_travel, t, scaled(minus(position, m.position), 1 / step_s))
        x, y, z, w = multiply(q, inverse((old[0], old[1], old[2], old[3])))
        sine = max(length((x, y, z)), 1e-12)
        angle_deg = math.copysign(math.degrees(2 * math.atan2(sine, abs(w))), w)
        follow(m.rig_turn, t, scaled((x, y, z), angle_deg / sine / step_s))
    m.position[0], m.position[1], m.position[2] = position
    old[0], old[1], old[2], old[3] = q
    m.heard_t = t


@kernel
def push_motion(m: Motion, t: float, speed: float, accel: float, turn_rate: float) -> None:
    """Take any of speed (m/s), acceleration (m/s^2) and turn rate (deg/s); NaN is not given."""
    if not math.isfinite(t):
        return
    if abs(speed) <= MAX_SPEED_MPS:
        step_s = t - m.given_speed.average.heard_t
        if abs(step_s) > SILENT_S:
            restart_track(m.given_speed, t, abs(speed))
        elif step_s >= _SHORTEST_STEP_S:
            follow(m.given_speed, t, (abs(speed), 0.0, 0.0))
        m.heard_t = t
    # An app that differentiates its own rig turns a jump into a spike of a frame or two.
    if m.jump_announced:
        m.jump_announced = False
        return
    frame_s = min(max(t - m.given_accel.heard_t, _SHORTEST_FRAME_S), _SPIKE_S)
    if abs(accel) * frame_s <= _MAX_SPEED_STEP_MPS:
        _take(m.given_accel, t, abs(accel))
        m.heard_t = t
    lasted = t - m.given_turn.heard_t >= _SPIKE_S
    if abs(turn_rate) <= (MAX_TURN_DPS if lasted else _SPIKE_TURN_DPS):
        _take(m.given_turn, t, abs(turn_rate))
        m.heard_t = t


@kernel
def step_motion(m: Motion, t: float) -> None:
    """Publish the motion at a tick. What the app gives outranks what its rig shows."""
    m.speed = m.accel = m.turn_rate = m.speed_change = 0.0
    m.has_speed = m.has_given_accel = False
    m.live = abs(t - m.heard_t) <= SILENT_S
    if not m.live:
        return
    travel, speed = m.rig_travel.average, m.given_speed.average
    m.has_speed = has_rig = _read(travel, t)
    if has_rig:
        m.speed, m.speed_change, m.accel = travel.level, travel.level_change, travel.change
    if _read(speed, t):
        m.has_speed, m.speed, m.speed_change = True, speed.level, speed.level_change
        m.accel = m.accel if has_rig else speed.change  # only the rig shows cornering
    if _read(m.given_accel, t):
        m.has_given_accel, m.accel = True, m.given_accel.level
    if _read(m.rig_turn.average, t):
        m.turn_rate = m.rig_turn.average.level
    if _read(m.given_turn, t):
        m.turn_rate = m.given_turn.level


@kernel
def _read(average: Average, t: float) -> bool:
    average.unread_s = 0.0
    return abs(t - average.heard_t) <= SILENT_S


@kernel
def _take(average: Average, t: float, level: float) -> None:
    step_s = t - average.heard_t
    if abs(step_s) > SILENT_S:
        restart_average(average, t, level)
    elif step_s > 0.0:
        gather(average, t, (level, 0.0, 0.0))
