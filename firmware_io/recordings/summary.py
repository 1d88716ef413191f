"""What a recording holds, found by reading all of it once."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_GAP_S, SILENT_S
from sealegs.firmware_io.recordings.recording import Recording
from sealegs.firmware_io.samples import Kind, Samples


@dataclass
class Stint:
    """One wearer's part of a recording."""

    participant: str | None = None
    start_s: float = math.inf
    end_s: float = -math.inf
    frames: int = 0  # of the first sensor, or else of virtual motion
    framed_s: float = 0.0  # leaving out the gaps
    gaps: int = 0
    longest_gap_s: float = 0.0
    reports: list[tuple[float, float]] = field(default_factory=list)  # time and FMS
    corrupt: int = 0
    height_sum_m: float = 0.0
    heights: int = 0
    stretches: list[list[float]] = field(default_factory=list)  # start and end, between the gaps
    _kind: int | None = field(default=None, repr=False)
    _last_s: Floats = field(default_factory=lambda: np.empty(0), repr=False)

    @property
    def seconds(self) -> float:
        return max(self.end_s - self.start_s, 0.0)

    def add(self, samples: Samples) -> None:
        t, kinds, values = samples["t"], samples["kind"], samples["values"]
        self.start_s, self.end_s = (
            min(self.start_s, float(t.min())),
            max(self.end_s, float(t.max())),
        )
        self.reports += zip(
            t[kinds == Kind.REPORT].tolist(), values[kinds == Kind.REPORT, 0].tolist(), strict=True
        )
        self.corrupt += int(values[kinds == Kind.CORRUPT, 0].sum())
        heights = values[kinds == Kind.HEAD, 1]
        self.height_sum_m, self.heights = (
            self.height_sum_m + float(heights.sum()),
            self.heights + len(heights),
        )
        if self._kind is None and kinds.min() <= Kind.MOTION:
            self._kind = int(kinds.min())
        times = np.concatenate([self._last_s, t[kinds == self._kind]])
        steps, self._last_s = np.diff(times), times[-1:]
        is_gap = steps > (SILENT_S if self._kind == Kind.MOTION else MAX_GAP_S)
        if len(times) and not self.stretches:
            self.stretches.append([float(times[0])] * 2)
        for gap in np.flatnonzero(is_gap):
            self.stretches[-1][1] = float(times[gap])
            self.stretches.append([float(times[gap + 1])] * 2)
        if len(times):
            self.stretches[-1][1] = float(times[-1])
        self.frames += int((~is_gap).sum())
        self.framed_s += float(steps[~is_gap].sum())
        self.gaps += int(is_gap.sum())
        self.longest_gap_s = max(self.longest_gap_s, float(steps[is_gap].max(initial=0)))


def stints_of(recording: Recording) -> dict[int, Stint]:
    stints: dict[int, Stint] = {}
    for wearer, samples in recording.blocks():
        if len(samples):
            stint = stints.setdefault(wearer, Stint())
            stint.participant = stint.participant or recording.participants.get(wearer)
            stint.add(samples)
    return stints


def summarise(recording: Recording, stints: dict[int, Stint]) -> dict[str, Any]:
    own = list(stints.values())
    framed_s, heights = sum(s.framed_s for s in own), sum(s.heights for s in own)
    names = {stint.participant for stint in own}
    return {
        "participant": names.pop() if len(names) == 1 else None,
        "seconds": sum(stint.seconds for stint in own),
        "rate_hz": sum(stint.frames for stint in own) / framed_s if framed_s > 0 else None,
        "gaps": sum(stint.gaps for stint in own),
        "longest_gap_s": max((stint.longest_gap_s for stint in own), default=0.0),
        "height_m": sum(s.height_sum_m for s in own) / heights
        if heights and recording.contents.has_position
        else None,
        "reports": sum(len(stint.reports) for stint in own),
        "corrupt": sum(stint.corrupt for stint in own),
        "people": [
            {"wearer": w, "participant": s.participant, "seconds": s.seconds}
            for w, s in stints.items()
        ],
    }
