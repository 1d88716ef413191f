"""Settles the axes, units and order of a table's poses: declared, recognised, or asked for.

A convention is recognised by a name or style that only one maker has, or by a test of the motion
with a clear margin. Nothing comes from a file's name or title.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.conventions import AXES
from sealegs.firmware_io.delimited.dialect import Packed
from sealegs.firmware_io.recordings.logs.columns import find_groups
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.poses.excerpt import Excerpt
from sealegs.firmware_io.recordings.logs.poses.motion_clues import (
    AGREEMENT,
    MIN_STRIDES,
    Neck,
    changes,
    rotated,
    tilt,
    turns_about_y,
    uprightness,
)
from sealegs.firmware_io.recordings.logs.poses.reading import Columns, Reading
from sealegs.firmware_io.recordings.logs.poses.units import USUAL_UNIT, Units
from sealegs.firmware_io.recordings.options import CHOICES

_STRONG_AGREEMENT = 0.7  # no other axes need be tried
_MARGIN = 0.12
_UPRIGHT = 0.5
_CANDIDATE_AXES = ("openxr", "unity", "ros", "unreal", "flock")
_FACINGS = {"tum": ("", "z,-y"), "aria": ("z,-x",)}  # these log a camera's axes, in ROS's world
_ORDER_OPTIONS = ("quaternion", "euler", "matrix")
_SAME_RAD = 0.05


class Conventions:
    """Works from rows of the first track, taken a stride apart at times `t`."""

    def __init__(self, layout: Layout, findings: Findings, t: Floats, columns: Columns) -> None:
        self._layout, self._findings, self._options = layout, findings, findings.options
        self._track = layout.tracks[0]
        self._excerpt = Excerpt(t, columns, self._track)
        self._groups = [group for track in layout.tracks for group in track.groups]
        self._rotations = [group for group in self._groups if group.form != "position"]
        self._printer = _printer([packed for packed in layout.header.shape.tuples if packed])
        self._scores: dict[Reading, tuple[bool, Neck]] = {}

    def settle(self) -> Reading:
        self._ask_for_strange_units()
        reading = self._rotation_reading(self._axes())
        units = Units(self._layout, self._findings, self._excerpt)
        reading = replace(reading, units=units.settle(reading, bool(self._printer)))
        if self._track.role == "head" and not (self._is_upright(reading) or self._layout.is_plain):
            self._ask_for_facing(reading)
        return reading

    def _score(self, reading: Reading) -> tuple[bool, Neck]:
        if reading not in self._scores:
            poses = self._excerpt.poses(reading)
            neck = self._excerpt.neck(poses)
            self._scores[reading] = not len(poses) or uprightness(poses) > _UPRIGHT, neck
        return self._scores[reading]

    def _is_upright(self, reading: Reading) -> bool:
        return self._score(replace(reading, units="m"))[0]

    def _leaders(self, readings: Sequence[Reading]) -> tuple[list[Reading], bool]:
        """The upright readings that best show a neck, and whether they do show one."""
        readings = list(filter(self._is_upright, readings)) or list(readings)
        agreements = {reading: self._score(reading)[1].agreement for reading in readings}
        if (best := max(agreements.values())) <= AGREEMENT:
            return readings, False
        return [reading for reading in readings if agreements[reading] > best - _MARGIN], True

    def _readings(self, axes: str) -> list[Reading]:
        """Every way to read the rotations that is still open."""
        options = self._options
        orders: tuple[str, ...] = ("",)
        if group := next((group for group in self._rotations if group.is_unordered), None):
            given, orders = getattr(options, group.form), CHOICES[group.form]
            orders = (given,) if given else orders[:1] if self._printer == "unity" else orders
        facings = (
            (options.facing,) if options.facing else _FACINGS.get(self._layout.maker or "", ("",))
        )
        ways = product(orders, self._angle_units(), facings)
        return [Reading(axes, *way, options.rotation_order or "") for way in ways]

    def _angle_units(self) -> tuple[str, ...]:
        groups = [g for g in self._rotations if g.form == "euler" and not g.unit]
        if (
            self._options.angle_unit
            or not groups
            or self._printer
            or self._layout.maker in USUAL_UNIT
        ):
            return (self._options.angle_unit or "deg",)
        angles = np.nan_to_num([self._excerpt.columns(i) for g in groups for i in g.parts.values()])
        sizes = np.sort(np.quantile(abs(angles), 0.99, axis=1)) if angles.size else np.zeros(1)
        # Only yaw can pass a full turn in radians, and only where it is summed up.
        if not sizes.any() or (sizes[-1] > 6.3 and not 0 < sizes[:-1].max(initial=0) < 1.6):
            return ("deg",)
        steps = abs(np.diff(angles))
        has_wraps = (abs(steps - 2 * np.pi) < 0.5).any() and not (abs(steps - np.pi) < 2).any()
        return ("rad",) if sizes[-1] <= 6.3 and has_wraps else ("deg", "rad")

    def _axes(self) -> str:
        findings, maker = self._findings, self._layout.maker
        hints = (
            (self._options.axes, findings.grounds_for("axes")),
            ("openxr" if self._layout.is_plain else None, "the plain table's"),
            (
                "ros" if maker in _FACINGS else maker,
                "as in the C-RNN paper" if self._layout.header.is_guessed else "from the names",
            ),
            (self._printer, "from the style of the cells"),
            ("unity" if self._has_unity_angles() else None, "from angles of 0-360"),
        )
        axes, grounds = next((hint for hint in hints if hint[0]), (None, ""))
        is_open_to_doubt = (
            axes in ("unity", "unreal", "openxr", "ros") and not self._layout.is_plain
        )
        if not axes or (
            is_open_to_doubt and self._excerpt.has_neck and not self._is_borne_out(axes)
        ):
            axes, grounds = self._axes_by_motion(axes, grounds)
        findings.note("axes", f"{axes} axes", grounds, axes=None if grounds == "assumed" else axes)
        return axes

    def _is_borne_out(self, axes: str) -> bool:
        return any(self._score(r)[1].agreement > _STRONG_AGREEMENT for r in self._readings(axes))

    def _axes_by_motion(self, hinted: str | None, grounds: str) -> tuple[str, str]:
        printer, self._printer = self._printer, None  # Python prints tuples as Unity does
        leaders, is_evident = self._leaders(
            [r for axes in _CANDIDATE_AXES for r in self._readings(axes)]
        )
        shown = {reading.axes for reading in leaders}
        likeliest = max(
            leaders,
            key=lambda r: (
                round(5 * uprightness(self._excerpt.poses(r))),
                any(self._excerpt.stands(r, unit) for unit in (USUAL_UNIT.get(r.axes, "m"), "mm")),
                r.axes == "unity",
            ),
        )
        if hinted and not (
            is_evident and hinted not in shown and self._may_overrule(hinted, grounds, likeliest)
        ):
            self._printer = printer
            return hinted, grounds
        if grounds == "given":
            cause = (
                f"with {hinted} axes its head would be on its side, at no height that a head has"
            )
        elif is_evident and shown in ({"openxr"}, {"unity"}):
            return shown.pop(), "from the motion"
        elif self._is_the_same_in_a_mirror():
            return "openxr", "assumed"
        else:  # where z is up, the motion is the same whether y is left or right
            cause = "neither its names nor its motion show whose axes it uses"
        return self._findings.ask("axes", cause, likeliest.axes), ""

    def _may_overrule(self, hinted: str, grounds: str, other: Reading) -> bool:
        """What was declared is only questioned if another axis is plainly the vertical."""
        if self._layout.maker in (*_FACINGS, "ros"):
            return False
        if not self._options.axes:
            return True
        stands = [
            any(self._excerpt.stands(replace(other, axes=axes), u) for u in ("m", "cm", "mm"))
            for axes in (hinted, other.axes)
        ]
        return (
            grounds == "given"
            and AXES[hinted].order != AXES[other.axes].order
            and stands == [False, True]
        )

    def _is_the_same_in_a_mirror(self) -> bool:
        """Speed, turn rate and time in the headset are, as long as y is up."""
        if self._track.position and self._track.role != "rig":
            return False
        poses = self._excerpt.poses(self._leaders(self._readings("openxr"))[0][0])
        _, spread_y, spread_z = np.ptp(poses[:, :3], axis=0) if len(poses) else (0, 0, 0)
        return turns_about_y(poses) and bool(spread_y <= 2 * spread_z or not spread_y)

    def _has_unity_angles(self) -> bool:
        """Only Unity reports a level head's pitch and roll as near 360, or barely under 0."""
        header, rotation = self._layout.header, self._track.rotation
        if not rotation or not len(self._excerpt.t):
            return False
        if rotation.form == "euler":
            found = [np.column_stack([self._excerpt.columns(i) for i in rotation.parts.values()])]
        else:  # the same rotation may be logged both ways
            groups = [g for g in find_groups(header.names) if g.owner == rotation.owner]
            found = [header.numbers(g.parts.values()) for g in groups if g.form == "euler"]
        return any(
            angles.min() > -0.01 and angles.max() <= 360 and (angles.max(axis=0) > 180).sum() >= 2
            for angles in found
            if angles.size and angles.shape[1] == 3
        )

    def _rotation_reading(self, axes: str) -> Reading:
        findings = self._findings
        leaders, is_evident = self._leaders(self._readings(axes))
        reading, group = leaders[0], next(iter(self._rotations), None)
        if group is None:
            return reading
        is_unit_open = len(self._angle_units()) > 1
        if is_unit_open and not (
            is_evident
            and len({r.angle_unit for r in leaders}) == 1
            and not self._may_lack_w(reading)
        ):
            unit = findings.ask(
                "angle_unit", "its angles are small enough to be degrees or radians", "rad"
            )
            leaders = [r for r in leaders if r.angle_unit == unit] or leaders
        unordered = next((group for group in self._rotations if group.is_unordered), None)
        if unordered and any(
            self._differ(leaders[0], other) for other in leaders if other.order != leaders[0].order
        ):
            findings.ask(
                unordered.form,
                "the parts of its rotations have no names, and either order fits",
                leaders[0].order,
            )
        reading = self._with_rotation_order(leaders[0])
        kinds = {
            "quaternion": "quaternions",
            "matrix": "matrices",
            "euler": f"angles in {group.unit or reading.angle_unit}",
        }
        orders = [
            f" as {reading.order}" if unordered else "",
            f", turned in the order {reading.rotation_order}" if reading.rotation_order else "",
        ]
        is_tested = is_unit_open or len({r.order for r in self._readings(axes)}) > 1
        answers: dict[str, str | None] = {unordered.form: reading.order} if unordered else {}
        answers |= (
            {"angle_unit": reading.angle_unit} if group.form == "euler" and not group.unit else {}
        )
        answers |= {"rotation_order": reading.rotation_order or None}
        findings.note(
            "rotations",
            kinds[group.form] + "".join(orders),
            "from the motion" if is_tested else "",
            **answers,
        )
        if reading.facing:
            grounds = "given" if self._options.facing else "a camera's"
            findings.note(
                "facing",
                "the head faces {} with {} up".format(*reading.facing.split(",")),
                grounds,
                facing=reading.facing,
            )
        return reading

    def _may_lack_w(self, reading: Reading) -> bool:
        """Three parts of a quaternion look like small angles in radians."""
        group = self._track.rotation
        if not (group and reading.is_lettered(group) and group.quantity == "rotation"):
            return False
        return bool(sum(self._excerpt.columns(i) ** 2 for i in group.parts.values()).max() <= 1.001)  # type: ignore[union-attr]

    def _with_rotation_order(self, reading: Reading) -> Reading:
        """Right-handed programs disagree. A head rolls little, which the wrong order hides."""
        group = self._track.rotation
        is_open = reading.axes in ("openxr", "ros") and not reading.rotation_order
        if not (is_open and group and reading.is_lettered(group)):
            return reading
        orders = ["yxz" if reading.axes == "openxr" else "zyx", "xyz"]
        orders += ["vector"] if (group.unit or reading.angle_unit) == "rad" else []
        readings = [replace(reading, rotation_order=order) for order in orders]
        if not any(self._differ(reading, other) for other in readings):
            return reading
        tilts = {other: tilt(self._excerpt.poses(other)) for other in readings}
        best = min(tilts, key=tilts.__getitem__)
        rival = min((tilts[r] for r in readings if self._differ(best, r)), default=np.inf)
        is_clear = 1.3 * tilts[best] < rival and len(self._excerpt.t) >= MIN_STRIDES
        if not (is_clear or self._findings.is_open("axes", "angle_unit")):
            cause = "its angles about x, y and z may be applied in more than one order"
            self._findings.ask("rotation_order", cause, best.rotation_order)
        return best

    def _differ(self, one: Reading, other: Reading) -> bool:
        pairs = np.stack([self._excerpt.poses(one), self._excerpt.poses(other)], axis=1).reshape(
            -1, 7
        )
        return bool(len(pairs)) and bool(np.quantile(changes(pairs)[::2, 1], 0.95) > _SAME_RAD)

    def _ask_for_facing(self, reading: Reading) -> None:
        findings = self._findings
        has_rig = self._layout.tracks[-1].role == "rig"  # which may fly, and take the head along
        if (
            self._options.facing
            or has_rig
            or findings.is_open("axes", "angle_unit", *_ORDER_OPTIONS)
        ):
            return
        axes, poses = AXES[reading.axes], self._excerpt.poses(replace(reading, facing=""))
        up = rotated(poses[:, 3:] * (-1, -1, -1, 1), np.array([0.0, 1, 0])).mean(axis=0)
        ways = {
            f"{'-' if sign * axes.signs[i] < 0 else ''}{'xyz'[axes.order[i]]}": sign * up[i]
            for i in range(3)
            for sign in (1, -1)
        }
        top = max(ways, key=ways.__getitem__)
        facings = [f"{way},{top}" for way in ways if way[-1] != top[-1]]
        likeliest = max(
            facings, key=lambda f: self._score(replace(reading, facing=f, units="m"))[1].agreement
        )
        lean_deg = np.degrees(np.arccos(np.clip(up[1], -1, 1)))
        cause = f"its head would be {lean_deg:.0f} degrees from upright"
        advice = (
            "If the axes are right, say which of the sensor's own point forward and up with "
            "--facing; also for someone lying down"
        )
        findings.ask("facing", cause, likeliest, advice)

    def _ask_for_strange_units(self) -> None:
        for group in self._groups:
            option = {"position": "units", "euler": "angle_unit"}.get(group.form)
            if option and group.strange_unit and not getattr(self._options, option):
                self._findings.ask(
                    option, f"its column {group.name} is in an unknown unit, {group.strange_unit}"
                )


def _printer(tuples: Sequence[Packed]) -> str | None:
    """The engine whose ToString wrote these: Unreal labels the parts, Unity fixes the decimals."""
    if any(re.fullmatch("[XP]=", packed.gaps[0]) for packed in tuples):
        return "unreal"
    is_unity = all(
        packed.gaps[0] == "(" and len({len(item.partition(".")[2]) for item in packed.items}) == 1
        for packed in tuples
    )
    return "unity" if tuples and is_unity else None
