"""Measures of the motion that hint at a logger's conventions. Poses are OpenXR, (n, 7)."""

from dataclasses import dataclass

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.poses import products

STRIDE_S = 0.1  # poses are compared this far apart
_NECK_TO_EYES = np.array([0.0, 0.45, -0.89])
_MIN_SWING = 0.01  # radians in a stride
AGREEMENT = 0.2  # with a neck, above which the motion is evidence
MIN_STRIDES = 30


@dataclass(frozen=True)
class Neck:
    """A head turns about its neck, which moves the eyes. Only the right axes show that movement."""

    agreement: float  # mean cosine between the expected swing and the one seen, less chance
    length: float  # from the pivot to the sensor, in the file's unit


def strided(t: Floats) -> np.ndarray:
    """Indices of rows about a stride apart."""
    return np.flatnonzero(np.diff(np.floor(np.maximum.accumulate(t) / STRIDE_S), prepend=-np.inf))


def rotated(quaternions: Floats, vectors: Floats) -> Floats:
    axis, w = quaternions[:, :3], quaternions[:, 3:]
    return np.asarray(vectors + 2 * np.cross(axis, np.cross(axis, vectors) + w * vectors))


def relative_to(rig: Floats, poses: Floats) -> Floats:
    """World poses as seen from the rig."""
    back = rig[:, 3:] * (-1, -1, -1, 1)
    return np.hstack([rotated(back, poses[:, :3] - rig[:, :3]), products(back, poses[:, 3:])])


def uprightness(poses: Floats) -> float:
    """Near 1 for a head or rig that is mostly level."""
    return float(np.sum(1 - 2 * (poses[:, 3] ** 2 + poses[:, 5] ** 2))) / max(len(poses), 1)


def neck_of(t: Floats, poses: Floats) -> Neck:
    def bends(values: Floats) -> Floats:
        """Second differences, which leave out steady travel even where strides are uneven."""
        return np.diff(np.diff(values, axis=0) * (STRIDE_S / np.diff(t))[:, None], axis=0)

    expected, seen = bends(rotated(poses[:, 3:], _NECK_TO_EYES)), bends(poses[:, :3])
    swing, distance = np.linalg.norm(expected, axis=1), np.linalg.norm(seen, axis=1)
    turning = (swing > max(_MIN_SWING / 5, np.median(swing) if len(swing) else 0)) & (distance > 0)
    if turning.sum() < MIN_STRIDES:
        return Neck(0.0, 0.0)
    along = (expected * seen).sum(axis=1)[turning] / swing[turning]
    cosine, chance = np.mean(along / distance[turning]), 1 / np.sqrt(turning.sum())
    agreement = cosine - np.clip(cosine, -chance, chance)
    return Neck(float(agreement), float(np.median(along / swing[turning])))


def median_rates(t: Floats, positions: Floats) -> tuple[float, float]:
    """Speed and acceleration."""
    if len(t) < MIN_STRIDES:
        return 0.0, 0.0
    velocities = np.diff(positions, axis=0) / np.diff(t)[:, None]
    accelerations = np.diff(velocities, axis=0) / np.diff(t)[1:, None]
    speeds, sizes = (np.linalg.norm(rates, axis=1) for rates in (velocities, accelerations))
    return float(np.median(speeds[speeds > 0])) if speeds.any() else 0.0, float(np.median(sizes))


def turns_about_y(poses: Floats) -> bool:
    """False if it turns far more about z, as it does where that is the vertical."""
    turns = products(poses[1:, 3:], poses[:-1, 3:] * (-1, -1, -1, 1))
    _, about_y, about_z, _ = np.minimum(turns**2, _MIN_SWING).sum(axis=0)
    return bool(about_z <= 2 * about_y + _MIN_SWING)


def tilt(poses: Floats) -> float:
    """The mean sine of the roll."""
    return float(abs(rotated(poses[:, 3:], np.array([1.0, 0, 0]))[:, 1]).mean())


def follows_rig(rig: Floats, poses: Floats) -> np.ndarray:
    """Counts of strides: [position, rotation] by [steadier as logged, steadier without the rig]."""
    moved, as_logged, without = (changes(p) for p in (rig, poses, relative_to(rig, poses)))
    is_telling = moved > (0.02, 0.01)
    steadier = np.stack([as_logged < without, without < as_logged], axis=2)
    return np.asarray((steadier & is_telling[:, :, None]).sum(axis=0))


def changes(poses: Floats) -> Floats:
    """Distance and angle from each pose to the next."""
    distance = np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1)
    cosine = abs((poses[1:, 3:] * poses[:-1, 3:]).sum(axis=1))
    return np.column_stack([distance, 2 * np.arccos(np.minimum(cosine, 1))])
