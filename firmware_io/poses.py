"""Whole arrays of poses, to and from a source's own convention."""

import numpy as np

from firmware_io.conventions import Axes
from firmware_io.jit import Floats, kernel
from firmware_io.rotations import from_angles, to_angles


def positions_from(source: Floats, axes: Axes) -> Floats:
    """OpenXR positions (n, 3) from the source's (n, 3), in the same unit."""
    return np.asarray(source[:, axes.order] * axes.signs, float)


def positions_to(positions: Floats, axes: Axes) -> Floats:
    """The inverse of `positions_from`."""
    return np.asarray(positions * axes.signs, float)[:, np.argsort(axes.order)]


def quaternions_from(source_xyzw: Floats, axes: Axes) -> Floats:
    """OpenXR quaternions (n, 4) from the source's."""
    vectors = axes.handedness * positions_from(source_xyzw[:, :3], axes)
    return np.column_stack([vectors, source_xyzw[:, 3]])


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
