"""Settles the conventions of a table's poses, and converts them to OpenXR.

Each convention comes from the first of these that knows: an option, the names, the style of the
cells, the motion, the file's name. What is still open is asked, unless it makes no difference.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES, METRES_PER_UNIT
from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.dialect import Packed
from sealegs.firmware_io.poses import poses_from, quaternions_from_angles
from sealegs.firmware_io.recordings.logs.columns import Group, Track
from sealegs.firmware_io.recordings.logs.layout import Layout, maker_in
from sealegs.firmware_io.recordings.logs.motion_clues import (
    Neck,
    median_speed,
    neck_of,
    uprightness,
)
from sealegs.firmware_io.recordings.options import CHOICES, ReadOptions, flag

Columns = Callable[[int], Floats]  # the values of a column, in some rows

_USUAL_UNIT = {"unreal": "cm", "opentrack": "cm", "flock": "in"}
_UNIT_NAMES = {
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
    "in": "inches",
    "ft": "feet",
}
_METRES = METRES_PER_UNIT | {"ft": 0.3048}  # feet are read where named, but never guessed
_CANDIDATE_AXES = ("openxr", "unity", "ros", "unreal", "flock")
_FACING_X = {"ros", "unreal", "flock"}
_UPRIGHT = 0.6
_AGREEMENT, _AGREEMENT_MARGIN = 0.2, 0.12
_NECK_M = (0.03, 0.5)
_LONGEST_NECK_M = 1.5
_HEIGHT_M = (0.9, 2.2)
_MAX_HEAD_MPS, _MAX_HEAD_MPS2 = 1.5, 5.0


@dataclass(frozen=True)
class Reading:
    """One way to read the poses. Units in a column's own name outrank these."""

    axes: str
    order: str = ""  # of a rotation whose parts have no names
    units: str = "m"
    angle_unit: str = "deg"

    def poses(self, track: Track, columns: Columns, count: int) -> Floats:
        """(count, 7), not finite where a value is missing. Quaternions are not yet normalised."""
        axes, poses = AXES[self.axes], np.zeros((count, 7))
        poses[:, 6] = 1
        if group := track.position:
            positions = _gather(group, "xyz", "xyz", columns, count)
            poses[:, :3] = positions * _METRES[group.unit or self.units]
        if (group := track.rotation) and group.form == "quaternion":
            order = self.order if len(self.order) == 4 else "xyzw"
            poses[:, 3:] = _gather(group, "xyzw", order, columns, count)
        poses = poses_from(poses, axes)
        if group and group.form == "euler":
            pitch, yaw, roll = axes.channel_names[:3]
            is_named = not group.parts.keys().isdisjoint(("yaw", "pitch", "roll"))
            parts = ("yaw", "pitch", "roll") if is_named else (yaw, pitch, roll)
            angles = _gather(group, parts, parts if self.order == "ypr" else "xyz", columns, count)
            if (group.unit or self.angle_unit) == "rad":
                angles = np.degrees(angles)
            poses[:, 3:] = quaternions_from_angles(angles, axes)
        return poses


class Investigation:
    """Works out a `Reading` from rows of the first track, taken a stride apart at times `t`."""

    def __init__(
        self, layout: Layout, options: ReadOptions, t: Floats, columns: Columns, named: str | None
    ) -> None:
        self._layout, self._options, self._t, self._columns = layout, options, t, columns
        self._track = layout.tracks[0]
        self._named_axes = named  # what the file's name suggests
        self._printer = _printer([packed for packed in layout.header.shape.tuples if packed])
        self._groups = [group for track in layout.tracks for group in track.groups]
        self._basis = "from the motion"

    def conclude(self) -> tuple[Reading, str]:
        """The reading, and a description of it."""
        self._check_named_units()
        angle_unit = self._angle_unit()
        reading, neck = self._orientation(angle_unit)
        units, units_basis = self._units(reading, neck)
        facts = [f"{reading.axes} axes ({self._basis})"]
        if positions := [group for group in self._groups if group.form == "position"]:
            facts.append(f"positions in {_UNIT_NAMES[positions[0].unit or units]}{units_basis}")
        for group in [group for group in self._groups if group.form != "position"][:1]:
            order = f" as {reading.order}" if group.is_unordered else ""
            unit = group.unit or angle_unit
            facts.append(
                ("quaternions" if group.form == "quaternion" else f"angles in {unit}") + order
            )
        return replace(reading, units=units), ", ".join(facts)

    def _poses(self, reading: Reading) -> Floats:
        return reading.poses(self._track, self._columns, len(self._t))

    def _check_named_units(self) -> None:
        for group in self._groups:
            option = {"position": "units", "euler": "angle_unit"}.get(group.form)
            if option and group.strange_unit and not getattr(self._options, option):
                raise DataError(
                    f"its column {group.name} is in an unknown unit, {group.strange_unit}. Give it "
                    f"in one of {', '.join(CHOICES[option])}, and say which with {flag(option)}."
                )

    def _angle_unit(self) -> str:
        group = next((g for g in self._groups if g.form == "euler" and not g.unit), None)
        is_in_degrees = self._layout.maker in _USUAL_UNIT or self._printer
        if self._options.angle_unit or not group or is_in_degrees:
            return self._options.angle_unit or "deg"
        angles = np.nan_to_num(np.column_stack([self._columns(i) for i in group.parts.values()]))
        if not angles.any() or np.mean(abs(angles).max(axis=1) > 6.3) > 0.01:
            return "deg"
        # Small angles that wrap, or barely move, are radians. Those that move fast are degrees.
        speed = median_speed(self._t, angles)
        if abs(np.diff(angles, axis=0)).max(initial=0) > 5.5 or 0 < speed < 0.5:
            return "rad"
        if speed > 3:
            return "deg"
        raise _question("angle_unit", "its angles are small enough to be degrees or radians")

    def _orientation(self, angle_unit: str) -> tuple[Reading, Neck]:
        hints = (
            (self._options.axes, "given"),
            (self._layout.maker, "assumed" if self._layout.header.is_guessed else "from the names"),
            (self._printer, "from the style of the cells"),
            ("unity" if self._has_unity_angles() else None, "from angles of 0-360"),
            (maker_in(self._layout.header.lines[:50]), "from the title"),
        )
        axes, self._basis = next((hint for hint in hints if hint[0]), (None, "from the motion"))
        necks = self._plausible((axes,) if axes else _CANDIDATE_AXES, angle_unit)
        # These two look alike: Python prints tuples as Unity does, and Unity runs on SteamVR.
        is_hint = axes in ("unity", "openxr") and not (self._options.axes or self._layout.is_plain)
        if is_hint and all(self._is_impossible(reading, neck) for reading, neck in necks.items()):
            self._printer, self._basis = None, "from the motion"
            necks = self._plausible(_CANDIDATE_AXES, angle_unit)
        reading = self._only(list(necks))
        return reading, necks[reading]

    def _plausible(self, possible_axes: Sequence[str], angle_unit: str) -> dict[Reading, Neck]:
        """The readings under which the head is upright and swings about a neck."""
        readings = [
            Reading(axes, order, "m", angle_unit)
            for axes, order in product(possible_axes, self._possible_orders())
        ]
        poses = {reading: self._poses(reading) for reading in readings}
        readings = [r for r in readings if uprightness(poses[r]) > _UPRIGHT] or readings
        is_head = self._track.role == "head" and len(self._track.groups) == 2
        necks = {r: neck_of(poses[r]) if is_head else Neck(0.0, 0.0) for r in readings}
        best = max(neck.agreement for neck in necks.values())
        leaders = [r for r in readings if necks[r].agreement > best - _AGREEMENT_MARGIN]
        if best > _AGREEMENT and {reading.axes for reading in leaders} <= _FACING_X:
            # The neck cannot tell these apart, but their usual units and the floor can.
            orders = {reading.order for reading in leaders}
            readings = [r for r in readings if r.axes in _FACING_X and r.order in orders]
            readings = [r for r in readings if _fits(necks[r], _usual_unit(r))] or readings
            readings = [r for r in readings if _stands(poses[r], _usual_unit(r))] or readings
        elif best > _AGREEMENT:
            readings = leaders
        return {reading: necks[reading] for reading in readings}

    def _is_impossible(self, reading: Reading, neck: Neck) -> bool:
        """The head would be upside down, or have its eyes behind its neck."""
        is_upside_down = uprightness(self._poses(reading)) < -_UPRIGHT
        return self._track.role == "head" and (is_upside_down or neck.agreement < -_AGREEMENT)

    def _has_unity_angles(self) -> bool:
        """Only Unity reports a level head's pitch and roll as near 360, or barely under 0."""
        group = self._track.rotation
        if not group or group.form != "euler" or not group.is_whole or not len(self._t):
            return False
        angles = np.column_stack([self._columns(i) for i in group.parts.values()])
        wrapped = int((angles.max(axis=0) > 180).sum())
        return bool(angles.min() > -0.01 and angles.max() <= 360 and wrapped >= 2)

    def _possible_orders(self) -> Sequence[str]:
        group = next((g for g in self._groups if g.form != "position" and g.is_unordered), None)
        if not group:
            return ("",)
        option = "quaternion" if group.form == "quaternion" else "euler"
        if given := getattr(self._options, option):
            return (given,)
        return CHOICES[option][:1] if self._printer == "unity" else CHOICES[option]

    def _only(self, readings: list[Reading]) -> Reading:
        if len({reading.axes for reading in readings}) > 1:
            if named := [reading for reading in readings if reading.axes == self._named_axes]:
                readings, self._basis = named, "from the file's name"
            elif self._track.role == "rig" or not self._track.position:
                # Speed and turn rate are the same in a mirror, and so is time in the headset.
                readings = [reading for reading in readings if reading.axes == readings[0].axes]
                self._basis = "assumed"
            else:
                raise _question("axes", "neither its names nor its motion show whose axes it uses")
        if len(readings) > 1:
            option = "quaternion" if len(readings[0].order) == 4 else "euler"
            raise _question(
                option, "the parts of its rotations have no names, and either order fits"
            )
        return readings[0]

    def _is_too_large_for_metres(self, poses: Floats, neck: Neck) -> bool:
        """Whether the neck is too long, or the head too jerky, for the unit to be metres."""
        if neck.agreement > _AGREEMENT:
            return neck.length > _LONGEST_NECK_M
        velocities = np.diff(poses[:, :3], axis=0) / np.diff(self._t)[:, None]
        is_jerky = median_speed(self._t[1:], velocities) > _MAX_HEAD_MPS2
        return is_jerky and (_stands(poses, "cm") or _stands(poses, "mm"))

    def _units(self, reading: Reading, neck: Neck) -> tuple[str, str]:
        group, usual = self._track.position, _usual_unit(reading)
        if self._options.units:
            return self._options.units, ""
        if not group or group.unit or self._printer or not len(self._t):
            return usual, ""
        poses = self._poses(reading)
        has_rig = self._layout.tracks[-1].role == "rig"
        speed = 0.0 if has_rig else median_speed(self._t, poses[:, :3])
        if self._layout.is_plain:
            if self._is_too_large_for_metres(poses, neck):
                raise _question("units", "its head does not move as it would in m")
            return "m", ""
        units = [unit for unit, m in METRES_PER_UNIT.items() if speed * m < _MAX_HEAD_MPS]
        if neck.agreement > _AGREEMENT:
            units = [unit for unit in units if _fits(neck, unit)] or units
        standing = [unit for unit in units if _stands(poses, unit)]
        is_floor_based = reading.axes not in ("flock", "opentrack") and not has_rig
        if usual in units and not (is_floor_based and standing and usual not in standing):
            return usual, " (assumed)"
        if len(standing) == 1 or len(units) == 1:
            return (standing or units)[0], " (from the motion)"
        raise _question("units", f"its head does not move as it would in {usual}")


def _gather(
    group: Group, parts: Sequence[str], order: Sequence[str], columns: Columns, count: int
) -> Floats:
    """The `parts` side by side, zero for one that is not logged. Unnamed ones stand in `order`."""
    found = group.parts
    if group.is_unordered:
        found = dict(zip(order, (found[digit] for digit in sorted(found)), strict=False))
    return np.column_stack([columns(found[p]) if p in found else np.zeros(count) for p in parts])


def _printer(tuples: Sequence[Packed]) -> str | None:
    """The engine whose ToString wrote these: Unreal labels the parts, Unity fixes the decimals."""
    if any(re.fullmatch("[XP]=", packed.gaps[0]) for packed in tuples):
        return "unreal"
    is_unity = all(
        packed.gaps[0] == "(" and len({len(item.partition(".")[2]) for item in packed.items}) == 1
        for packed in tuples
    )
    return "unity" if tuples and is_unity else None


def _usual_unit(reading: Reading) -> str:
    return _USUAL_UNIT.get(reading.axes, "m")


def _stands(poses: Floats, unit: str) -> bool:
    """Whether the head is as high as it would be above a floor."""
    return bool(_HEIGHT_M[0] < np.median(poses[:, 1]) * METRES_PER_UNIT[unit] < _HEIGHT_M[1])


def _fits(neck: Neck, unit: str) -> bool:
    return _NECK_M[0] < neck.length * METRES_PER_UNIT[unit] < _NECK_M[1]


def _question(option: str, cause: str) -> DataError:
    return DataError(f"{cause}. Add {flag(option)} with one of {', '.join(CHOICES[option])}.")
