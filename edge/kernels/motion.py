"""Virtual motion at a fixed bandwidth, from the rig's pose or from what the app says it is.

Every input is averaged over half seconds, the rate of the data behind the forecast, and
acceleration is the change between two such averages. So the app's update rate does not matter.

A jump is told from motion by what follows it. A rate that departs abruptly from the one believed
is held back, and the old rate coasts on. If the rig returns to the old rate, it jumped; if it
keeps to the new one for as long as so large a change could take, it moved.
"""

import math
from typing import Annotated

from firmware_io.jit import Floats, kernel
from firmware_io.rotations import Vector, inverse, multiply, quaternion_of

AVERAGE_S = 0.5
SILENT_S = 2.0  # an input not heard for this long is at rest
MAX_SPEED_MPS = 400.0
MAX_TURN_DPS = 1000.0
MAX_SPEED_STEP_MPS = 25.0  # between two updates; more is an app differentiating its own teleport

# Frames closer than this show timestamp noise and the physics engine's steps, not motion.
_SHORTEST_STEP_S = 0.035
_CLOCK_NOISE_S = 0.02
_SMALLEST_TELEPORT_M = 0.2
_SMALLEST_SNAP_DEG = 8.0
_BELIEVABLE_MPS2 = 5.0
_BELIEVABLE_DPS2 = 360.0
_LONGEST_HOLD_S = 2.0
_MOST_EQUAL_SNAPS = 4
_ROUGHNESS_FADE_S = 0.5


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
    """A linear or angular velocity with its jumps taken out."""

    average: Average
    angular: bool
    believed: Annotated[Floats, "f8", 3]
    latest: Annotated[Floats, "f8", 3]
    roughness: float  # how much the believed rate has lately changed from step to step
    skip: bool  # the next step holds an announced jump
    unanchored: bool  # the next rate believed is a new start, not a change
    held: Annotated[Floats, "f8", 3]  # displacement held back
    held_s: float
    held_steps: int
    first_held_step: float
    steps_differ: bool


class Motion:
    live: bool
    speed: float  # m/s
    accel: float  # m/s^2
    turn_rate: float  # deg/s
    speed_change: float  # m/s^2, signed
    heard_t: float
    pose: Annotated[Floats, "f8", 7]
    rig_travel: Track
    rig_turn: Track
    given_speed: Track
    given_accel: Average
    given_turn: Average


@kernel
def start_motion(m: Motion) -> None:
    m.live = False
    m.speed = m.accel = m.turn_rate = m.speed_change = 0.0
    m.heard_t = -math.inf
    m.rig_turn.angular = True
    # Whatever is heard next follows a silence, which resets the rest.
    m.rig_travel.average.heard_t = m.rig_turn.average.heard_t = -math.inf
    m.given_speed.average.heard_t = m.given_accel.heard_t = m.given_turn.heard_t = -math.inf


@kernel
def expect_jump(m: Motion) -> None:
    """The app announced a teleport, snap turn, recentre or pause."""
    m.rig_travel.skip = m.rig_turn.skip = m.given_speed.skip = True


@kernel
def push_rig(m: Motion, t: float, pose: Floats) -> None:
    """Take the rig's pose. One that is late, repeated or not a pose is ignored."""
    step_s = t - m.rig_travel.average.heard_t
    if -SILENT_S <= step_s < _SHORTEST_STEP_S:
        return
    q = quaternion_of(pose)
    norm = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]
    if not (math.isfinite(t + pose[0] + pose[1] + pose[2]) and 0.25 < norm < 4.0):
        return
    if abs(step_s) > SILENT_S:
        _restart_track(m.rig_travel, t)
        _restart_track(m.rig_turn, t)
    else:
        _follow(m.rig_travel, t, _scaled(_minus((pose[0], pose[1], pose[2]), m.pose), 1 / step_s))
        x, y, z, w = multiply(q, inverse(quaternion_of(m.pose)))
        sine = max(_length((x, y, z)), 1e-12)
        angle_deg = math.copysign(math.degrees(2 * math.atan2(sine, abs(w))), w)
        _follow(m.rig_turn, t, _scaled((x, y, z), angle_deg / sine / step_s))
    for i in range(7):
        m.pose[i] = pose[i]
    m.heard_t = t


@kernel
def push_motion(m: Motion, t: float, speed: float, accel: float, turn_rate: float) -> None:
    """Take any of speed (m/s), acceleration (m/s^2) and turn rate (deg/s); NaN is not given."""
    if not math.isfinite(t):
        return
    if abs(speed) <= MAX_SPEED_MPS:
        step_s = t - m.given_speed.average.heard_t
        if abs(step_s) > SILENT_S:
            _restart_track(m.given_speed, t)
        elif step_s >= _SHORTEST_STEP_S:
            _follow(m.given_speed, t, (abs(speed), 0.0, 0.0))
        m.heard_t = t
    step_s = min(max(t - m.given_accel.heard_t, 0.005), AVERAGE_S)
    if abs(accel) * step_s <= MAX_SPEED_STEP_MPS:
        _take(m.given_accel, t, abs(accel))
        m.heard_t = t
    if abs(turn_rate) <= MAX_TURN_DPS:
        _take(m.given_turn, t, abs(turn_rate))
        m.heard_t = t


@kernel
def step_motion(m: Motion, t: float) -> None:
    """Publish the motion at a tick. What the app gives outranks what its rig shows."""
    m.speed = m.accel = m.turn_rate = m.speed_change = 0.0
    m.live = abs(t - m.heard_t) <= SILENT_S
    if not m.live:
        return
    travel, speed = m.rig_travel.average, m.given_speed.average
    has_rig = _read(travel, t)
    if has_rig:
        m.speed, m.speed_change, m.accel = travel.level, travel.level_change, travel.change
    if _read(speed, t):
        m.speed, m.speed_change = speed.level, speed.level_change
        m.accel = m.accel if has_rig else speed.change  # only the rig shows cornering
    if _read(m.given_accel, t):
        m.accel = m.given_accel.level
    if _read(m.rig_turn.average, t):
        m.turn_rate = m.rig_turn.average.level
    if _read(m.given_turn, t):
        m.turn_rate = m.given_turn.level


@kernel
def _read(average: Average, t: float) -> bool:
    average.unread_s = 0.0
    return abs(t - average.heard_t) <= SILENT_S


@kernel
def _restart_track(track: Track, t: float) -> None:
    _restart_average(track.average, t)
    track.believed[:] = 0.0
    track.roughness = 0.0
    track.held_steps = 0
    track.skip, track.unanchored = False, True


@kernel
def _restart_average(average: Average, t: float) -> None:
    average.heard_t = t
    average.total[:] = 0.0
    average.closed[:] = 0.0
    average.open_s = average.closed_s = average.unread_s = 0.0
    average.level = average.level_change = average.change = 0.0


@kernel
def _take(average: Average, t: float, level: float) -> None:
    step_s = t - average.heard_t
    if abs(step_s) > SILENT_S:
        _restart_average(average, t)
        average.level = level
    elif step_s > 0.0:
        _gather(average, t, (level, 0.0, 0.0))


@kernel
def _follow(track: Track, t: float, rate: Vector) -> None:
    """Believe the rate over the step that ends at `t`, or hold it back and coast."""
    step_s = t - track.average.heard_t
    believed = track.believed
    departure = _length(_minus(rate, believed))
    smallest_jump = _SMALLEST_SNAP_DEG if track.angular else _SMALLEST_TELEPORT_M
    noise = _CLOCK_NOISE_S * _length((believed[0], believed[1], believed[2]))
    if track.skip:
        track.skip, track.unanchored, track.held_steps = False, True, 0
    elif _length(rate) <= (MAX_TURN_DPS if track.angular else MAX_SPEED_MPS):
        ordinary = departure <= (smallest_jump + noise) / step_s + 2 * track.roughness
        if ordinary or _hold(track, rate, step_s):
            _believe(track, rate, not ordinary)
    track.roughness /= 1 + step_s / _ROUGHNESS_FADE_S
    _gather(track.average, t, (believed[0], believed[1], believed[2]))


@kernel
def _hold(track: Track, rate: Vector, step_s: float) -> bool:
    """Hold back an abrupt step. True once such steps have shown themselves to be motion."""
    offset = _minus(rate, track.believed)
    departure = _length(offset)
    if track.held_steps == 0:
        track.held[:] = 0.0
        track.held_s, track.first_held_step, track.steps_differ = 0.0, departure * step_s, False
    track.held_steps += 1
    track.held_s += step_s
    track.steps_differ |= abs(departure * step_s / track.first_held_step - 1) > 0.01
    keeps_on = track.held_steps > 1 and _length(_minus(rate, track.latest)) < 0.75 * departure
    needed_s = departure / (_BELIEVABLE_DPS2 if track.angular else _BELIEVABLE_MPS2)
    had_time = track.held_s >= min(needed_s, _LONGEST_HOLD_S)
    # Snap turns are all one size, where a smooth turn starts part of the way through a step.
    snapping = track.angular and not track.steps_differ and track.held_steps <= _MOST_EQUAL_SNAPS
    starting = track.average.closed_s == 0.0 and step_s < AVERAGE_S / 2
    if keeps_on and (had_time or starting) and not snapping:
        return True
    for i in range(3):
        track.held[i] += offset[i] * step_s
        track.latest[i] = rate[i]
    return False


@kernel
def _believe(track: Track, rate: Vector, was_held: bool) -> None:
    average = track.average
    offset = _minus(rate, track.believed)
    for i in range(3):
        if was_held and track.angular:  # dose counts the angle turned, so none may be lost
            average.total[i] += track.held[i]
        elif track.unanchored and not track.angular:  # as if the rate had always been this
            average.total[i] += offset[i] * average.open_s
            average.closed[i] += offset[i]
        track.believed[i] = rate[i]
    change = _length(_minus(rate, track.latest)) if was_held else _length(offset)
    track.roughness = max(track.roughness, change)
    track.held_steps, track.unanchored = 0, False


@kernel
def _gather(average: Average, t: float, value: Vector) -> None:
    """Add a step, and close the mean if no later step would end nearer to AVERAGE_S."""
    step_s = t - average.heard_t
    average.heard_t = t
    average.open_s += step_s
    total, closed, span_s = average.total, average.closed, average.open_s
    for i in range(3):
        total[i] += value[i] * step_s
    if span_s + step_s / 2 < AVERAGE_S:
        return
    mean = _scaled((total[0], total[1], total[2]), 1 / span_s)
    per_second = 2 / (span_s + average.closed_s) if average.closed_s > 0.0 else 0.0
    level_change = (_length(mean) - _length((closed[0], closed[1], closed[2]))) * per_second
    average.unread_s += span_s
    share = span_s / average.unread_s
    average.level += share * (_length(mean) - average.level)
    average.level_change += share * (level_change - average.level_change)
    average.change += share * (_length(_minus(mean, closed)) * per_second - average.change)
    closed[0], closed[1], closed[2] = mean
    total[:] = 0.0
    average.closed_s, average.open_s = span_s, 0.0


@kernel
def _minus(a: Vector, b: Floats) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _scaled(v: Vector, factor: float) -> Vector:
    return v[0] * factor, v[1] * factor, v[2] * factor


@kernel
def _length(v: Vector) -> float:
    return math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])
