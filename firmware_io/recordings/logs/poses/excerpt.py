"""A table's rows a stride apart, on which each way of reading its poses can be tried."""

from dataclasses import dataclass, replace

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.recordings.logs.poses.motion_clues import Neck, neck_of
from sealegs.firmware_io.recordings.logs.poses.reading import Columns, Reading
from sealegs.firmware_io.recordings.logs.tracks import Track

_HEIGHT_M = (0.8, 2.2)


@dataclass(frozen=True)
class Excerpt:
    t: Floats
    columns: Columns
    track: Track  # the table's first

    @property
    def has_neck(self) -> bool:
        return self.track.role == "head" and len(self.track.groups) == 2

    def poses(self, reading: Reading, track: Track | None = None) -> Floats:
        return reading.poses(track or self.track, self.columns, len(self.t))

    def neck(self, poses: Floats) -> Neck:
        return neck_of(self.t, poses) if self.has_neck else Neck(0.0, 0.0)

    def stands(self, reading: Reading, unit: str) -> bool:
        """Whether the head is as high as it would be above a floor."""
        heights = self.poses(replace(reading, units=unit))[:, 1]
        is_head = self.track.role == "head" and bool(len(heights))
        return is_head and bool(_HEIGHT_M[0] < np.median(heights) < _HEIGHT_M[1])
