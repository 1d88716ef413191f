"""Settles the unit of a table's positions, by what a body could do in it."""

from dataclasses import replace

import numpy as np

from sealegs.base.conventions import METRES_PER_UNIT
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.poses.excerpt import Excerpt
from sealegs.firmware_io.recordings.logs.poses.motion_clues import AGREEMENT, median_rates
from sealegs.firmware_io.recordings.logs.poses.reading import Reading
from sealegs.firmware_io.recordings.logs.tracks import Track

USUAL_UNIT = {"unreal": "cm", "opentrack": "cm", "flock": "in"}
_UNIT_NAMES = {
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
    "in": "inches",
    "ft": "feet",
}
_NECK_M = (0.015, 1.2)
# What is believed of a unit that is only usual, and of one that was declared.
_MAX_MPS, _MAX_MPS2 = (40.0, 400.0), (6.0, 50.0)


class Units:
    def __init__(self, layout: Layout, findings: Findings, excerpt: Excerpt) -> None:
        self._layout, self._findings, self._options = layout, findings, findings.options
        self._excerpt = excerpt

    def settle(self, reading: Reading, is_printed: bool) -> str:
        """A table `is_printed` if an engine wrote its cells, and so in that engine's unit."""
        findings = self._findings
        if not (track := next((track for track in self._layout.tracks if track.position), None)):
            return "m"
        assert track.position
        usual = USUAL_UNIT.get(reading.axes, "m")
        declared = (
            (track.position.unit, "named"),
            (self._options.units, findings.grounds_for("units")),
            ("m" if self._layout.is_plain else None, ""),
            (usual if is_printed else None, f"usual in {reading.axes}"),
        )
        units, grounds = next((pair for pair in declared if pair[0]), (None, ""))
        fault = self._fault(
            replace(reading, units=units or usual), track, is_declared=bool(grounds)
        )
        has_floor = (
            reading.axes not in ("flock", "opentrack") and self._layout.tracks[-1].role != "rig"
        )
        standing = [
            unit
            for unit in ("m", "cm", "mm")
            if has_floor
            and self._excerpt.stands(reading, unit)
            and not self._fault(replace(reading, units=unit), track, False)
        ]
        if self._layout.is_plain and not standing:  # it may be a flight
            fault = self._fault(replace(reading, units=units or usual), track, is_declared=True)
        if not units and fault and standing:
            units, grounds, fault = standing[0], "from the head's height and motion", None
        elif not units and standing and standing != [usual]:
            fault = "be far above the floor" if usual == "m" else "be on the floor"
        if fault and track.position.unit:
            raise DataError(
                f"in {units}, as its names say, its {track.role} would {fault}. Correct the names."
            )
        if fault:
            likeliest = standing or [
                u
                for u in METRES_PER_UNIT
                if not self._fault(replace(reading, units=u), track, False)
            ]
            units = findings.ask(
                "units",
                f"in {units or usual} its {track.role} would {fault}",
                next(iter(likeliest), usual),
            )
        grounds = (
            grounds
            if units
            else "from the head's height"
            if standing
            else f"usual in {reading.axes}"
        )
        units = units or usual
        findings.note(
            "units",
            f"positions in {_UNIT_NAMES[units]}",
            grounds,
            units=None if track.position.unit else units,
        )
        return units if units in METRES_PER_UNIT else usual

    def _fault(self, reading: Reading, track: Track, is_declared: bool) -> str | None:
        """What a body could not do, if its positions were in that unit."""
        poses = self._excerpt.poses(reading, track)
        is_known = np.isfinite(poses).all(axis=1)
        speed, acceleration = median_rates(self._excerpt.t[is_known], poses[is_known, :3])
        neck = self._excerpt.neck(poses)
        if (
            neck.agreement > AGREEMENT
            and not (0 if is_declared else _NECK_M[0]) < neck.length < _NECK_M[1]
        ):
            return f"turn about a neck {neck.length:.2g} m long"
        if self._findings.is_open("time_unit", "rate_hz") or (
            self._layout.is_plain and track.role == "rig"
        ):
            return None
        is_declared |= neck.agreement > AGREEMENT  # which has just borne the unit out
        if speed > _MAX_MPS[is_declared]:
            return f"move at {speed:.0f} m/s"
        if acceleration > _MAX_MPS2[is_declared] + speed / 2 and track.role == "head":
            return f"shake at {acceleration:.0f} m/s^2"
        return None
