"""Whole arrays of poses, to and from a source's own convention."""

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import Axes
from sealegs.base.jit import kernel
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
    angles_rad = np.ascontiguousarray(np.radians(yaw_pitch_roll_deg) * axes.angle_signs)
    _fill_quaternions(angles_rad, quaternions)
    return quaternions


def angles_deg(quaternions: Floats, axes: Axes) -> Floats:
    """The inverse of `quaternions_from_angles`."""
    angles_rad = np.empty((len(quaternions), 3))
    _fill_angles(np.ascontiguousarray(quaternions), angles_rad)
    return np.asarray(np.degrees(angles_rad) * axes.angle_signs, float)


@kernel
def _fill_quaternions(angles_rad: Floats, out: Floats) -> None:
    for i in range(len(out)):
        yaw, pitch, roll = angles_rad[i, 0], angles_rad[i, 1], angles_rad[i, 2]
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = from_angles(yaw, pitch, roll)


@kernel
def _fill_angles(q: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i, 0], out[i, 1], out[i, 2] = to_angles((q[i, 0], q[i, 1], q[i, 2], q[i, 3]))
