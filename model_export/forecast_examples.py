"""Sessions as examples for the forecast: the runtime's own terms, 30 s before each self-report."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from edge.kernels.forecast import (
    HORIZON_S,
    SICK_FMS,
    Coefficients,
    Forecast,
    add_report,
    set_mssq,
    start_forecast,
    step_forecast,
)
from edge.kernels.motion import (
    Motion,
    expect_jump,
    push_motion,
    push_rig,
    start_motion,
    step_motion,
)
from firmware_io.conventions import MAX_FMS
from firmware_io.jit import Floats, kernel, new_state
from firmware_io.samples import Kind, Sample, Samples

TICK_S = 0.1
_ROUNDING_S = 1e-6
_EXAMPLE_EVERY_S = 2.0
_MOTION_KINDS = (Kind.RIG, Kind.MOTION)


@dataclass(frozen=True)
class Session:
    """One wearer's recording. Only virtual motion, jumps, pauses, reports and MSSQ are read."""

    participant: Hashable
    samples: Samples
    # Seconds from the first sample, and p_sick then, from a network that never saw this person.
    p_sick: tuple[Floats, Floats] | None = None


def reports_of(samples: Samples) -> tuple[Floats, Floats]:
    """Times and values of the self-reports."""
    fms = samples["values"][:, 0]
    reports = samples[(samples["kind"] == Kind.REPORT) & (fms >= 0) & (fms <= MAX_FMS)]
    return reports["t"], reports["values"][:, 0]


def outcomes_of(samples: Samples) -> tuple[Floats, Floats]:
    """The times at which a forecast can be checked by a report, and whether it said sick."""
    t, fms = reports_of(samples)
    asked_t = t - HORIZON_S
    _, first = np.unique(asked_t // _EXAMPLE_EVERY_S, return_index=True)
    kept = first[asked_t[first] >= samples["t"][:1].max(initial=-np.inf)]
    return asked_t[kept], (fms[kept] >= SICK_FMS).astype(float)


def withhold(samples: Samples, motion: bool, report_every_s: float, phase: float) -> Samples:
    """What an app would have sent with reports at most so often (inf: never), or without motion.

    `phase`, from 0 to 1, is how far into its interval the first report comes.
    """
    kept = motion | ~np.isin(samples["kind"], _MOTION_KINDS)
    reports = np.flatnonzero(samples["kind"] == Kind.REPORT)
    kept[reports] = False
    if math.isfinite(report_every_s):
        slots = np.floor((samples["t"][reports] - samples["t"][0]) / report_every_s - phase)
        slots, first = np.unique(slots, return_index=True)
        kept[reports[first[slots >= 0]]] = True
    sent = samples.copy()
    sent["kind"][~kept] = Kind.TICK  # time still passes
    return sent


def trace(
    samples: Samples, coefficients: Sequence[Coefficients], t: Floats, p_sick: Floats
) -> Samples:
    """The wearer's `Forecast` record at each of the rising times `t`, given `p_sick` at those."""
    records = np.zeros(len(t), new_state(Forecast).dtype)
    rows = cast(Sequence[Sample], samples)
    _trace(rows, coefficients, t, p_sick, new_state(Motion), new_state(Forecast), records)
    return records


def p_sick_at(session: Session, t: Floats) -> Floats:
    """The newest estimate at each time, or NaN where it would have been stale."""
    if session.p_sick is None or len(session.p_sick[0]) == 0:
        return np.full(len(t), np.nan)
    times, values = session.p_sick[0] + session.samples["t"][0], session.p_sick[1]
    newest = np.searchsorted(times, t, side="right") - 1
    spacing_s = np.median(np.diff(times)) if len(times) > 1 else 1.0
    fresh = (newest >= 0) & (t - times[newest] <= 2 * spacing_s)
    return np.where(fresh, values[newest], np.nan)


@kernel
def _trace(
    samples: Sequence[Sample],
    coefficients: Sequence[Coefficients],
    times: Floats,
    p_sick: Floats,
    motion: Sequence[Motion],
    forecast: Sequence[Forecast],
    records: Samples,
) -> None:
    m, f, constants = motion[0], forecast[0], coefficients[0]
    start_motion(m)
    start_forecast(f)
    now, taken, paused = samples[0].t, 0, False
    for row in range(len(times)):
        while now + TICK_S / 2 < times[row]:
            # A long silence passes in one step, so a stray timestamp costs no time.
            next_t = min(samples[taken].t, times[row]) if taken < len(samples) else times[row]
            elapsed_s = TICK_S if m.live else max(TICK_S, next_t - now - TICK_S)
            now += elapsed_s
            while taken < len(samples) and not samples[taken].t > now + _ROUNDING_S:
                paused = _take(samples[taken], m, f, constants, paused)
                taken += 1
            step_motion(m, now)
            step_forecast(f, constants, m, p_sick[row], elapsed_s)
        records[row] = f


@kernel
def _take(sample: Sample, m: Motion, f: Forecast, constants: Coefficients, paused: bool) -> bool:
    """Hand a sample to its kernel, and return whether the app is now paused."""
    kind, values = sample.kind, sample.values
    if kind == Kind.RIG and not paused:
        push_rig(m, sample.t, values)
    elif kind == Kind.MOTION and not paused:
        push_motion(m, sample.t, values[0], values[1], values[2])
    elif kind == Kind.REPORT:
        add_report(f, constants, values[0])
    elif kind == Kind.MSSQ:
        set_mssq(f, values[0])
    elif kind == Kind.TELEPORT or kind == Kind.RECENTRE or kind == Kind.PAUSE:
        expect_jump(m)
    return values[0] != 0.0 if kind == Kind.PAUSE else paused
