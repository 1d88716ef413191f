"""Vectors and quaternions for kernels. Quaternions are (x, y, z, w) tuples, angles are radians."""

import math

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel

Quaternion = tuple[float, float, float, float]
Vector = tuple[float, float, float]

ZERO = (0.0, 0.0, 0.0)


@kernel
def quaternion_of(pose: Floats) -> Quaternion:
    """The rotation of a seven-number pose."""
    return pose[3], pose[4], pose[5], pose[6]


@kernel
def store_pose(pose: Floats, position: Vector, rotation: Quaternion) -> None:
    pose[0], pose[1], pose[2] = position
    pose[3], pose[4], pose[5], pose[6] = rotation


@kernel
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@kernel
def inverse(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


@kernel
def from_angles(yaw: float, pitch: float, roll: float) -> Quaternion:
    """Ry(yaw) Rx(pitch) Rz(roll): turn left, look up, tilt toward the left shoulder."""
    sy, cy = math.sin(yaw / 2), math.cos(yaw / 2)
    sp, cp = math.sin(pitch / 2), math.cos(pitch / 2)
    sr, cr = math.sin(roll / 2), math.cos(roll / 2)
    return multiply((cy * sp, sy * cp, -sy * sp, cy * cp), (0.0, 0.0, sr, cr))


@kernel
def to_angles(q: Quaternion) -> Vector:
    """Yaw, pitch and roll; the inverse of `from_angles`, with pitch within 90 degrees."""
    x, y, z, w = q
    sin_pitch = 2 * (w * x - y * z)
    yaw_sin, yaw_cos = 2 * (x * z + w * y), 1 - 2 * (x * x + y * y)
    cos_pitch = math.sqrt(yaw_sin * yaw_sin + yaw_cos * yaw_cos)
    pitch = math.atan2(sin_pitch, cos_pitch)
    if cos_pitch < 1e-7:  # straight up or down: yaw and roll share an axis, so yaw takes it all
        return math.atan2(2 * (w * y - x * z), 1 - 2 * (y * y + z * z)), pitch, 0.0
    roll = math.atan2(2 * (x * y + w * z), 1 - 2 * (x * x + z * z))
    return math.atan2(yaw_sin, yaw_cos), pitch, roll


@kernel
def rotate(q: Quaternion, v: Vector) -> Vector:
    x, y, z, _ = multiply(multiply(q, (v[0], v[1], v[2], 0.0)), inverse(q))
    return x, y, z


@kernel
def store_vector(values: Floats, v: Vector) -> None:
    values[0], values[1], values[2] = v


@kernel
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def vector_of(values: Floats) -> Vector:
    return values[0], values[1], values[2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scaled(v: Vector, factor: float) -> Vector:
    return v[0] * factor, v[1] * factor, v[2] * factor


@kernel
def length(v: Vector) -> float:
    return math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])


@kernel
def shortened(v: Vector, longest: float) -> Vector:
    return scaled(v, longest / length(v)) if length(v) > longest else v
