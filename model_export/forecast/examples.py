"""Sessions as examples for the forecast: the runtime's own terms, 30 s before each self-report."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, SICK_FMS, TICK_S, TICKS_PER_S
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.sickness.forecast import (
    HORIZON_S,
)
from sealegs.edge.model.features import Features
from sealegs.edge.state import engine_stops, signal_state
from sealegs.firmware_io.samples import Kind, Samples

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


def trace(samples: Samples, coefficients: Any, t: Floats, p_sick: Floats) -> Samples:
    """The wearer's `Forecast` record at each of the rising times `t`, given `p_sick` at those.

    The device's own engine makes them, held at the tick nearest to each time.
    """
    state, ring = signal_state(Features(), TICKS_PER_S)
    state["sensors"]["count"], state["coefficients"] = 0, coefficients
    state["trials"]["p0"] = 0.5  # trials run too, though nothing here reads them
    hold_t, given, forecast = state["hold_t"], state["p_sick"], state["forecast"]
    holds = (need for need in engine_stops(state, ring, samples) if need == Need.LATER_HOLD)
    records = np.zeros(len(t), forecast.dtype)
    for row, (at, p) in enumerate(zip(t.tolist(), p_sick.tolist(), strict=True)):
        hold_t[0], given[0] = at + TICK_S / 2, p
        next(holds, None)
        records[row] = forecast[0]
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
