"""A recording's head motion and self-reports, reduced to what a report may show.

Head motion identifies people, so only its mean speed over each trial's length leaves this module.
"""

from dataclasses import dataclass

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import TRIAL_S
from sealegs.firmware_io.samples import SAMPLE, Kind, Samples

_SLOT_S = 0.25  # one pose is kept of each, which also keeps tracker jitter out of the speeds
_BATCH_BYTES = 1 << 18


@dataclass(frozen=True)
class MotionSummary:
    t: Floats  # the middle of each stretch, in seconds of the stream
    speed_mps: Floats
    turn_dps: Floats
    rate_hz: float
    longest_gap_s: float
    report_t: Floats
    report_fms: Floats


class MotionSummariser:
    """Takes one wearer's samples in blocks of any size."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._poses = [np.empty(0, SAMPLE)]
        self._reports = [np.empty(0, SAMPLE)]
        self._last_t = np.nan
        self._intervals = 0
        self._covered_s = self._longest_gap_s = 0.0

    def add(self, samples: Samples) -> None:
        self._pending += samples.tobytes()
        if len(self._pending) >= _BATCH_BYTES:
            self._reduce()

    def summary(self, stream_start: float) -> MotionSummary:
        self._reduce()
        poses, reports = np.concatenate(self._poses), np.concatenate(self._reports)
        t, values = poses["t"] - stream_start, poses["values"]
        step_s = np.diff(t)
        moved_m = np.linalg.norm(np.diff(values[:, :3], axis=0), axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            rotations = values[:, 3:] / np.linalg.norm(values[:, 3:], axis=1, keepdims=True)
        cosine = np.abs((rotations[1:] * rotations[:-1]).sum(axis=1))
        turned_deg = np.degrees(2 * np.arccos(np.minimum(cosine, 1)))
        usable = (step_s > 0) & (step_s < 4 * _SLOT_S) & np.isfinite(moved_m + turned_deg)
        stretches, index = np.unique(t[:-1][usable] // TRIAL_S, return_inverse=True)
        seconds, metres, degrees = (
            np.bincount(index, amounts[usable]).astype(float)
            for amounts in (step_s, moved_m, turned_deg)
        )
        return MotionSummary(
            t=(stretches + 0.5) * TRIAL_S,
            speed_mps=metres / seconds,
            turn_dps=degrees / seconds,
            rate_hz=self._intervals / self._covered_s if self._covered_s else np.nan,
            longest_gap_s=self._longest_gap_s,
            report_t=reports["t"] - stream_start,
            report_fms=reports["values"][:, 0],
        )

    def _reduce(self) -> None:
        samples, self._pending = np.frombuffer(self._pending, SAMPLE), bytearray()
        self._reports.append(samples[samples["kind"] == Kind.REPORT])
        heads = np.flatnonzero((samples["kind"] == Kind.HEAD) & np.isfinite(samples["t"]))
        if not len(heads):
            return
        t = np.append(self._last_t, samples["t"][heads])
        self._poses.append(samples[heads[np.diff(np.floor(t / _SLOT_S)) != 0]])
        step_s, self._last_t = np.diff(t), t[-1]
        unbroken = step_s[(step_s >= 0) & (step_s < 4 * _SLOT_S)]
        self._intervals += len(unbroken)
        self._covered_s += float(unbroken.sum())
        self._longest_gap_s = float(np.nanmax(step_s, initial=self._longest_gap_s))
