"""Whole arrays of poses, to and from a source's own convention."""

import numpy as np

from sealegs.base.arrays import Floats, Rows
from sealegs.base.conventions import Axes
from sealegs.base.jit import entry
from sealegs.firmware_io.rotations import from_angles, to_angles


def poses_from(source: Floats, axes: Axes) -> Floats:
    """OpenXR poses (n, 7) from the source's, with lengths in the same unit."""
    return np.asarray(source[:, axes.pose_order] * axes.pose_signs, float)


def poses_to(poses: Floats, axes: Axes) -> Floats:
    """The inverse of `poses_from`."""
    return np.asarray(poses * axes.pose_signs, float)[:, np.argsort(axes.pose_order)]


def quaternions_from_angles(yaw_pitch_roll_deg: Floats, axes: Axes) -> Floats:
    """OpenXR quaternions (n, 4) from the source's angles (n, 3)."""
    quaternions = np.empty((len(yaw_pitch_roll_deg), 4))
    angles_rad = np.ascontiguousarray(np.radians(yaw_pitch_roll_deg) * axes.angle_signs, float)
    _fill_quaternions(angles_rad, quaternions)
    return quaternions


def angles_deg(quaternions: Floats, axes: Axes) -> Floats:
    """The inverse of `quaternions_from_angles`."""
    angles_rad = np.empty((len(quaternions), 3))
    _fill_angles(np.ascontiguousarray(quaternions, float), angles_rad)
    return np.asarray(np.degrees(angles_rad) * axes.angle_signs, float)


def quaternions_from_matrices(turns: Floats) -> Floats:
    """From (n, 3, 3). One that is no rotation gives a quaternion whose length is not 1."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = turns.transpose(1, 2, 0)
    # Row i is the quaternion times four times its part i. The largest part divides best.
    scaled = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    each, largest = np.arange(len(turns)), np.diagonal(scaled).argmax(axis=1)
    return np.asarray(
        scaled[largest, :, each] / (2 * np.sqrt(scaled[largest, largest, each]))[:, None]
    )


def products(first: Floats, second: Floats) -> Floats:
    """Of quaternions (n, 4), or (1, 4) for the same in every row."""
    (a, aw), (b, bw) = np.hsplit(first, [3]), np.hsplit(second, [3])
    return np.hstack(
        [aw * b + bw * a + np.cross(a, b), aw * bw - (a * b).sum(axis=1, keepdims=True)]
    )


@entry
def _fill_quaternions(angles_rad: Rows, out: Rows) -> None:
    for i in range(len(out)):
        yaw, pitch, roll = angles_rad[i, 0], angles_rad[i, 1], angles_rad[i, 2]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = from_angles(yaw, pitch, roll)


@entry
def _fill_angles(q: Rows, out: Rows) -> None:
    for i in range(len(out)):
        out[i, 0], out[i, 1], out[i, 2] = to_angles((q[i, 0], q[i, 1], q[i, 2], q[i, 3]))
