"""A wearer as a few bytes: what was learned of them, and how they were when it was saved.

It holds no poses. Users keep these bytes, so the layout of a version never changes.
"""

import math
from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.belief import PARTS, RESTED_S, come_back, set_mssq
from sealegs.edge.kernels.sickness.exposure import FAST_S, SLOW_S, path_after
from sealegs.edge.kernels.sickness.forecast import Forecast, add_report

PROFILE_VERSION = 1
_MARK = int.from_bytes(b"SLPF", "little")
_LARGEST_VALUE = 1e12


class Restoring(IntEnum):
    DONE = 0
    DAMAGED = 1
    NEWER = 2


class Profile:
    mark: Annotated[int, "u4"]
    version: Annotated[int, "u4"]
    checksum: int  # of all that follows
    saved_unix_s: float
    # MSSQ, reports, the last report and its age, seconds provoked, and the belief's age; then the
    # fast path, the slow path, the belief's mean, and its covariance's lower triangle by rows.
    values: Annotated[NDArray[np.float32], "f4", 24]


_PATHS, _MEAN, _COVARIANCE = 6, 10, 14


@kernel
def save_profile(f: Forecast, now_unix_s: float, p: Profile) -> None:
    b, v = f.belief, p.values
    p.mark, p.version, p.saved_unix_s = _MARK, PROFILE_VERSION, now_unix_s
    v[0], v[1], v[2] = _or_minus(b.mssq), f.reports, _or_minus(f.report_fms)
    v[3], v[4], v[5] = (
        min(f.report_age_s, RESTED_S),
        f.provoked_s,
        min(b.age_s, RESTED_S),
    )
    for i in range(2):
        v[_PATHS + i], v[_PATHS + 2 + i] = f.exposure.fast[i], f.exposure.slow[i]
    for i in range(PARTS):
        v[_MEAN + i] = b.mean[i]
        for j in range(i + 1):
            v[_COVARIANCE + i * (i + 1) // 2 + j] = b.covariance[i, j]
    p.checksum = _checksum(p)


@kernel
def restore_profile(f: Forecast, now_unix_s: float, p: Profile) -> Restoring:
    """Carry on from the profile, less recovery. What this visit has shown so far still counts."""
    if p.mark == _MARK and p.version > PROFILE_VERSION:
        return Restoring.NEWER
    if p.mark != _MARK or p.version != PROFILE_VERSION or p.checksum != _checksum(p):
        return Restoring.DAMAGED
    b, v = f.belief, p.values
    for i in range(len(v)):
        if not abs(v[i]) < _LARGEST_VALUE:
            return Restoring.DAMAGED
    away_s = now_unix_s - p.saved_unix_s
    away_s = min(away_s, RESTED_S) if away_s > 0.0 else 0.0  # a Pi's clock may go back

    mssq, report_fms, report_age_s = b.mssq, f.report_fms, f.report_age_s
    b.mssq, b.age_s = v[0] if v[0] >= 0 else math.nan, v[5]
    for i in range(PARTS):
        b.mean[i] = v[_MEAN + i]
        for j in range(i + 1):
            b.covariance[i, j] = b.covariance[j, i] = v[_COVARIANCE + i * (i + 1) // 2 + j]
    come_back(b, f.constants, away_s)
    set_mssq(b, f.constants, mssq)
    _resume_path(f.exposure.fast, v[_PATHS], v[_PATHS + 1], away_s / FAST_S)
    _resume_path(f.exposure.slow, v[_PATHS + 2], v[_PATHS + 3], away_s / SLOW_S)
    f.provoked_s = max(f.provoked_s, v[4] * math.exp(-away_s / SLOW_S))
    f.reports, f.has_profile, f.forecast_risk = int(v[1]), v[1] > 0, math.nan
    f.report_fms, f.report_age_s = v[2] if v[2] >= 0 else math.nan, v[3] + away_s
    if report_age_s < f.report_age_s:
        add_report(f, report_fms)
        f.report_age_s = report_age_s
    return Restoring.DONE


@kernel
def _resume_path(path: Floats, first: float, second: float, spans: float) -> None:
    first, second = path_after(first, second, 0.0, spans)
    path[0], path[1] = max(path[0], first), max(path[1], second)


@kernel
def _or_minus(value: float) -> float:
    return -1.0 if math.isnan(value) else value


@kernel
def _checksum(p: Profile) -> int:
    """FNV-1a over 32-bit words, which any one changed word alters."""
    saved = int(np.float64(p.saved_unix_s).view(np.int64))
    total = _mix(_mix(0x811C9DC5, saved & 0xFFFFFFFF), saved >> 32 & 0xFFFFFFFF)
    for i in range(len(p.values)):
        total = _mix(total, int(np.float32(p.values[i]).view(np.uint32)))
    return total


@kernel
def _mix(total: int, word: int) -> int:
    return (total ^ word) * 0x01000193 & 0xFFFFFFFF
