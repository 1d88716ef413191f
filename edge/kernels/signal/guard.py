"""Keeps tracker faults out of the signal.

None of the supported trackers has a checksum, so damage has to be told from movement. A pose far
from its predecessor is held for one frame. If the next pose comes back, it was a spike and is
dropped. Otherwise it is released, marked as a jump if no body could have moved that fast.
"""

import math
from enum import IntEnum
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.firmware_io.rotations import Quaternion, Vector, quaternion_of, store_pose

FROZEN_AFTER_S = 1.0  # no worn sensor repeats every digit for this long
_REPEAT_S = 0.05  # shorter runs of equal poses are a slow tracker behind a fast link
_METRES_PER_RADIAN = 0.2  # puts turning and moving on one scale
_SUSPECT_M = 0.002
_SUSPECT_FACTOR = 4.0
_JUMP_M = 0.05
_JUMP_SPEED_MPS = 4.0
_MIRROR_M = 0.15
_MAX_COORDINATE_M = 1e6


class Verdict(IntEnum):
    ACCEPT = 0
    WAIT = 1  # held back, or a repeat that adds nothing
    CORRUPT = 2
    LATE = 3
    FROZEN = 4


class Held(IntEnum):
    MOVEMENT = 0
    SPIKE = 1
    JUMP = 2


class TimedPose:
    t: float
    pose: Annotated[Floats, "f8", 7]


class Guard:
    started: bool
    holding: bool
    last: TimedPose  # the last one accepted
    held: TimedPose
    new: TimedPose  # the one being judged, normalised
    changed_t: float
    typical_step_m: float


@kernel
def distance_m(a: Floats, b: Floats) -> float:
    """How far apart two poses are, turning included."""
    dot = a[3] * b[3] + a[4] * b[4] + a[5] * b[5] + a[6] * b[6]
    turned_squared = max(8.0 * (1.0 - abs(dot)), 0.0)
    moved_squared = (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2
    return math.sqrt(moved_squared + _METRES_PER_RADIAN**2 * turned_squared)


@kernel
def copy_pose(source: TimedPose, target: TimedPose) -> None:
    target.t = source.t
    for i in range(7):
        target.pose[i] = source.pose[i]


@kernel
def admit(guard: Guard, t: float, pose: Floats) -> Verdict:
    """Put a sound, fresh pose in `guard.new`, or say why not."""
    x, y, z = pose[0], pose[1], pose[2]
    qx, qy, qz, qw = quaternion_of(pose)
    norm_squared = qx * qx + qy * qy + qz * qz + qw * qw
    if not (0.5 < norm_squared < 2.0 and abs(x) + abs(y) + abs(z) < _MAX_COORDINATE_M):
        return Verdict.CORRUPT
    scale = 1.0 / math.sqrt(norm_squared)
    rotation: Quaternion = (qx * scale, qy * scale, qz * scale, qw * scale)
    position: Vector = (x, y, z)
    if guard.started:
        if t <= guard.new.t:
            return Verdict.LATE
        lx, ly, lz = guard.last.pose[0], guard.last.pose[1], guard.last.pose[2]
        apart_squared = (x - lx) ** 2 + (y - ly) ** 2 + (z - lz) ** 2
        if x == 0.0 and y == 0.0 and z == 0.0 and apart_squared > _JUMP_M**2:
            return Verdict.CORRUPT  # trackers send zeros when they lose the sensor
        # A magnetic sensor that leaves its hemisphere reports the opposite position.
        mirrored_squared = (x + lx) ** 2 + (y + ly) ** 2 + (z + lz) ** 2
        if apart_squared > _MIRROR_M**2 and mirrored_squared < apart_squared / 64:
            position = (-x, -y, -z)
    new = guard.new
    repeats = guard.started and (
        (position, rotation) == ((new.pose[0], new.pose[1], new.pose[2]), quaternion_of(new.pose))
    )
    new.t = t
    if not repeats:
        guard.changed_t = t
        store_pose(new.pose, position, rotation)
    elif t - guard.changed_t > FROZEN_AFTER_S:
        return Verdict.FROZEN
    elif t - guard.changed_t < _REPEAT_S:
        return Verdict.WAIT
    return Verdict.ACCEPT


@kernel
def judge_held(guard: Guard) -> Held:
    """What the held pose was, now that its successor is in `guard.new`."""
    last, held, new = guard.last, guard.held, guard.new
    step_m = distance_m(held.pose, last.pose)
    if distance_m(new.pose, last.pose) < 0.5 * step_m:
        return Held.SPIKE
    elapsed_s = held.t - last.t
    too_fast = step_m > _JUMP_M + _JUMP_SPEED_MPS * elapsed_s
    onward_m = distance_m(new.pose, held.pose) * elapsed_s / (new.t - held.t)
    stops_dead = elapsed_s < _REPEAT_S and step_m > max(_JUMP_M, 10 * onward_m)
    if too_fast or stops_dead:
        return Held.JUMP
    guard.typical_step_m = min(step_m, onward_m)
    return Held.MOVEMENT


@kernel
def hold_if_suspect(guard: Guard) -> None:
    """Set `guard.holding` if the new pose is out of keeping with recent movement."""
    step_m = distance_m(guard.new.pose, guard.last.pose)
    guard.holding = step_m > _SUSPECT_M + _SUSPECT_FACTOR * guard.typical_step_m
    if guard.holding:
        copy_pose(guard.new, guard.held)
    else:
        guard.typical_step_m += 0.25 * (step_m - guard.typical_step_m)
