"""The one form in which all input reaches the pipeline.

Codecs, table readers, the app channel and the C API all produce samples, in order of arrival.
Poses are OpenXR: metres, +X right, +Y up, -Z forward, quaternion (x, y, z, w).
"""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sealegs.base.arrays import Floats, layout
from sealegs.base.conventions import ROLES


class Kind(IntEnum):
    """What a sample's `values` hold. Unused values are zero."""

    HEAD = 0  # x, y, z, qx, qy, qz, qw; the first five kinds follow ROLES
    TORSO = 1
    PELVIS = 2
    LEFT_HAND = 3
    RIGHT_HAND = 4
    RIG = 5  # pose of the app's camera rig in the virtual world
    MOTION = 6  # speed m/s, acceleration m/s^2, turn rate deg/s; NaN where not given
    REPORT = 7  # FMS, 0-20
    MSSQ = 8  # susceptibility, 0-54
    RECENTRE = 9  # tracking space jumps between the last pose and the next
    TELEPORT = 10  # the rig jumps or snap-turns between its last pose and the next
    PAUSE = 11  # 1 paused, 0 resumed
    NEW_WEARER = 12  # the last sample of one person; the next one's number, or 0 for one more
    TICK = 13  # time has passed; 1 where a tracker is meant to be sending
    CORRUPT = 14  # how many frames or messages could not be decoded
    DROPPED = 15  # how many were sound but late, repeated or never arrived


class Sample:
    t: float  # seconds on the source's clock
    kind: int
    values: Annotated[Floats, "f8", 7]


SAMPLE = layout(Sample)
SAMPLE_STRUCT = struct.Struct("=dq7d")  # the same layout, for building one sample quickly
Samples = NDArray[np.void]
Block = tuple[int, Samples]  # a wearer and their samples; no samples means that they have left
POSE_KINDS = {role: kind for kind, role in enumerate((*ROLES, "rig"))}


@dataclass(frozen=True)
class Contents:
    """What a source can supply, known before its first sample."""

    sensors: tuple[str, ...] = ()
    has_position: bool = True  # when false, poses carry (0, 0, 0)
    has_app_data: bool = False  # virtual motion or self-reports


def pose_kind(role: str) -> Kind:
    """The kind of sample that carries the pose of a role, or of "rig"."""
    return Kind(POSE_KINDS[role])


def make_samples(t: ArrayLike, kind: int, values: ArrayLike = ()) -> Samples:
    """Samples of one kind from times (n,) and values (n, up to 7), or from a single row."""
    times, columns = np.atleast_1d(t), np.atleast_2d(values)
    samples = np.zeros(len(times), SAMPLE)
    samples["t"], samples["kind"] = times, kind
    samples["values"][:, : columns.shape[1]] = columns
    return samples


def merge(*parts: Samples) -> Samples:
    """Interleave by time; samples at the same time keep the order of the arguments."""
    samples = np.concatenate(parts)
    return samples[np.argsort(samples["t"], kind="stable")]


def without_hand_over(samples: Samples) -> Samples:
    """A block less the `NEW_WEARER` that ends it, if one does."""
    return samples[:-1] if len(samples) and samples["kind"][-1] == Kind.NEW_WEARER else samples
