"""One sensor's poses to six continuous channels on the model's time grid, in a ring buffer.

Channels are sums of the steps between poses, so a yaw wrap or a quaternion sign flip leaves no
mark, and a jump is removed by leaving its step out. Grid row n is at n / rate_hz seconds and
lives in column n % capacity of the ring.
"""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.signal.guard import (
    Guard,
    Held,
    TimedPose,
    Verdict,
    admit,
    copy_pose,
    hold_if_suspect,
    judge_held,
)
from sealegs.firmware_io.rotations import inverse, multiply, quaternion_of, to_angles

_ON_GRID_ROWS = 1e-3  # a pose this close before a row counts as on it


class AngleForm(IntEnum):
    INTEGRATED = 0
    CONTINUOUS = 1
    WRAPPED = 2
    POSITIVE = 3


class Grid:
    rate_hz: float
    angle_form: int
    full_turn: float  # in the model's angle unit
    keeps_jumps: bool  # the model reads absolute values, so a recentre must show


class Sensor:
    kind: int
    channel: Annotated[NDArray[np.int64], "i8", 6]  # ring row of x, y, z, yaw, pitch, roll, or -1
    gain: Annotated[Floats, "f8", 6]  # to the model's units and signs
    guard: Guard
    live: bool
    jump_expected: bool
    first_row: int  # of the current unbroken stretch
    next_row: int
    level: Annotated[Floats, "f8", 6]  # channels at the last accepted pose, metres and radians
    step: Annotated[Floats, "f8", 6]


@kernel
def push_pose(sensor: Sensor, grid: Grid, ring: Floats, t: float, pose: Floats) -> Verdict:
    """Take one pose. CORRUPT may also refer to the pose before it, now known to be a spike."""
    guard = sensor.guard
    verdict = admit(guard, t, pose)
    if verdict == Verdict.FROZEN:
        sensor.live = False
    if verdict != Verdict.ACCEPT:
        return verdict
    if not sensor.live:
        _restart(sensor, grid)
    elif guard.holding:
        held = judge_held(guard)
        if held == Held.SPIKE:
            verdict = Verdict.CORRUPT
        else:
            _advance(sensor, grid, ring, guard.held, held == Held.JUMP)
    hold_if_suspect(guard)
    if sensor.jump_expected or not guard.holding:
        _advance(sensor, grid, ring, guard.new, sensor.jump_expected)
        sensor.jump_expected = guard.holding = False
    return verdict


@kernel
def _restart(sensor: Sensor, grid: Grid) -> None:
    guard = sensor.guard
    copy_pose(guard.new, guard.last)
    guard.last.t -= 1.0 / grid.rate_hz  # the first pose also fills the row just before it
    guard.started = sensor.live = True
    guard.typical_step_m = 0.0
    sensor.first_row = sensor.next_row = math.floor(guard.new.t * grid.rate_hz + _ON_GRID_ROWS)
    pose, level = guard.new.pose, sensor.level
    level[0], level[1], level[2] = pose[0], pose[1], pose[2]
    level[3], level[4], level[5] = to_angles(quaternion_of(pose))


@kernel
def _advance(sensor: Sensor, grid: Grid, ring: Floats, to: TimedPose, is_jump: bool) -> None:
    """Accept a pose, and interpolate every grid row up to it."""
    last, level, step = sensor.guard.last, sensor.level, sensor.step
    if is_jump and not grid.keeps_jumps:
        for part in range(6):
            step[part] = 0.0
    else:
        _measure_step(last.pose, to.pose, grid.angle_form, step)
    while sensor.next_row <= to.t * grid.rate_hz + _ON_GRID_ROWS:
        share = (sensor.next_row / grid.rate_hz - last.t) / (to.t - last.t)
        column = sensor.next_row % ring.shape[1]
        for part in range(6):
            value = (level[part] + share * step[part]) * sensor.gain[part]
            if grid.angle_form >= AngleForm.WRAPPED and part >= 3:
                lowest = -0.5 if grid.angle_form == AngleForm.WRAPPED else 0.0
                value -= grid.full_turn * math.floor(value / grid.full_turn - lowest)
            if sensor.channel[part] >= 0:
                ring[sensor.channel[part], column] = value
        sensor.next_row += 1
    for part in range(6):
        level[part] += step[part]
    copy_pose(to, last)


@kernel
def _measure_step(start: Floats, end: Floats, angle_form: int, step: Floats) -> None:
    for axis in range(3):
        step[axis] = end[axis] - start[axis]
    if angle_form == AngleForm.INTEGRATED:
        x, y, z, w = multiply(inverse(quaternion_of(start)), quaternion_of(end))
        # 2 asin(s) / s to second order, signed so that q and -q give the same step.
        scale = math.copysign(2.0 + (x * x + y * y + z * z) / 3.0, w)
        step[3], step[4], step[5] = y * scale, x * scale, z * scale
    else:
        before, after = to_angles(quaternion_of(start)), to_angles(quaternion_of(end))
        for axis in range(3):
            turn = after[axis] - before[axis]
            step[3 + axis] = turn - math.tau * math.floor(turn / math.tau + 0.5)
