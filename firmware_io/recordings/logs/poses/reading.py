"""One way to read a logger's poses, and the conversion to OpenXR that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import ANGLES, AXES, METRES_PER_UNIT
from sealegs.firmware_io.poses import products, quaternions_from_angles, quaternions_from_matrices
from sealegs.firmware_io.recordings.logs.columns import Group
from sealegs.firmware_io.recordings.logs.tracks import Track

Columns = Callable[[int], Floats]  # the values of a column, in some rows
METRES = METRES_PER_UNIT | {"ft": 0.3048}  # feet are read where named, but never offered


@dataclass(frozen=True)
class Reading:
    """Units in a column's own name outrank these."""

    axes: str
    order: str = ""  # of a rotation whose parts have no names
    angle_unit: str = "deg"
    facing: str = ""  # as `--facing`
    rotation_order: str = ""  # empty for yaw, then pitch, then roll
    units: str = "m"

    def poses(self, track: Track, columns: Columns, count: int) -> Floats:
        """(count, 7), not finite where a value is missing. Quaternions are not yet normalised."""
        axes, poses = AXES[self.axes], np.zeros((7, count)).T  # each column in one piece
        if group := track.position:
            parts, metres = _parts(group, "xyz", "xyz", columns), METRES[group.unit or self.units]
            for i, (axis, sign) in enumerate(zip(axes.order, axes.signs, strict=True)):
                np.multiply(parts[axis], sign * metres, out=poses[:, i])
        if not (group := track.rotation):
            poses[:, 6] = 1
        elif (own := self._own_quaternions(group, columns, count)) is None:
            poses[:, 3:] = quaternions_from_angles(self._angles_deg(group, columns, count), axes)
        else:
            for i in range(3, 7):
                np.multiply(own[axes.pose_order[i] - 3], axes.pose_signs[i], out=poses[:, i])
        if self.facing and track.role == "head":
            poses[:, 3:] = products(poses[:, 3:], self._mount())
        return poses

    def _own_quaternions(
        self, group: Group, columns: Columns, count: int
    ) -> Sequence[Floats | float] | None:
        """x, y, z and w in the logger's axes. None for yaw, pitch and roll."""
        if group.form == "quaternion":
            return _parts(group, "xyzw", self.order if len(self.order) == 4 else "xyzw", columns)
        if group.form == "matrix":
            turns = np.column_stack([columns(i) for i in group.parts.values()]).reshape(-1, 3, 3)
            is_transposed = group.is_unordered and self.order == "columns"
            return list(
                quaternions_from_matrices(turns.transpose(0, 2, 1) if is_transposed else turns).T
            )
        if not (self.rotation_order and self.is_lettered(group)):
            return None
        parts = _parts(group, "xyz", "xyz", columns)
        halves_rad = np.array([np.broadcast_to(part, count) for part in parts])
        halves_rad *= np.radians(self._degrees(group)) / 2
        if self.rotation_order == "vector":  # the axis, times the angle about it
            size_rad = np.linalg.norm(halves_rad, axis=0)
            return [*halves_rad * np.sinc(size_rad / np.pi), np.cos(size_rad)]
        turns = np.zeros((3, count, 4))
        for axis, half_rad in enumerate(halves_rad):
            turns[axis, :, axis], turns[axis, :, 3] = np.sin(half_rad), np.cos(half_rad)
        return list(reduce(products, (turns["xyz".index(axis)] for axis in self.rotation_order)).T)

    def is_lettered(self, group: Group) -> bool:
        """Whether its angles are about x, y and z."""
        is_named = not group.parts.keys().isdisjoint(ANGLES)
        return group.form == "euler" and not (
            is_named or (group.is_unordered and self.order == "ypr")
        )

    def _angles_deg(self, group: Group, columns: Columns, count: int) -> Floats:
        pitch, yaw, roll = AXES[self.axes].channel_names[:3]
        names = (yaw, pitch, roll) if self.is_lettered(group) else ANGLES
        parts = _parts(group, names, "xyz" if self.is_lettered(group) else ANGLES, columns)
        angles: Floats = np.column_stack([np.broadcast_to(part, count) for part in parts])
        return angles * self._degrees(group)

    def _degrees(self, group: Group) -> float:
        return float(np.degrees(1)) if (group.unit or self.angle_unit) == "rad" else 1.0

    def _mount(self) -> Floats:
        """The turn from a head's axes to its sensor's."""
        axes = AXES[self.axes]
        forward, up = (
            np.eye(3)["xyz".index(way[-1])][list(axes.order)]
            * axes.signs
            * (-1 if "-" in way else 1)
            for way in self.facing.split(",")
        )
        return quaternions_from_matrices(
            np.column_stack([np.cross(forward, up), up, -forward])[None]
        )


def _parts(
    group: Group, parts: Sequence[str], order: Sequence[str], columns: Columns
) -> list[Floats | float]:
    """Zero for one that is not logged. Unnamed ones stand in `order`."""
    found = group.parts
    if group.is_unordered:
        found = dict(zip(order, (found[digit] for digit in sorted(found)), strict=False))
    return [columns(found[part]) if part in found else 0.0 for part in parts]
