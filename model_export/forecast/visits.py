"""A recording as the forecast meets it: the engine's response to its motion, and its self-reports.

That response has no fitted constant, so the engine runs once, however long the fit takes.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats, layout
from sealegs.base.constants import MAX_FMS, SICK_FMS
from sealegs.base.jit import kernel
from sealegs.edge.kernels.engine import Need
from sealegs.edge.kernels.sickness.exposure import HORIZON_S, response_ahead, response_now
from sealegs.edge.model.file import load_model
from sealegs.edge.model.record import model_record
from sealegs.edge.settings import Settings
from sealegs.edge.state import engine_stops, settings_record, start_state
from sealegs.firmware_io.samples import Kind, Samples, merge

_REPORT_EVERY_S = 2.0  # closer reports only repeat each other


class Moment:
    """A self-report, or the time at which a later one was forecast."""

    t: float
    response: float  # now for a report, and `HORIZON_S` ahead for a forecast
    mssq: float
    fms: float  # NaN for a forecast
    sick: float  # what came of a forecast: 1 or 0


@dataclass(frozen=True)
class Visit:
    participant: Hashable
    group: Hashable  # visits that may be one person's, which a fold must keep together
    moments: Any  # an array of `Moment`, in order of time


def visit_of(participant: Hashable, samples: Samples, group: Hashable = None) -> Visit:
    t, fms = reports_of(samples)
    _, kept = np.unique(t // _REPORT_EVERY_S, return_index=True)
    checkable = kept[t[kept] - HORIZON_S > samples["t"][:1].max(initial=-np.inf)]
    reports, forecasts = (np.zeros(len(rows), layout(Moment)) for rows in (kept, checkable))
    reports["t"], reports["fms"] = t[kept], fms[kept]
    forecasts["t"], forecasts["fms"] = t[checkable] - HORIZON_S, math.nan
    forecasts["sick"] = fms[checkable] >= SICK_FMS
    moments = merge(reports, forecasts)
    # A report is taken before the tick that it falls on, and a forecast is made by that tick.
    is_report = np.isfinite(moments["fms"])
    seen = trace(samples, moments["t"] + np.where(is_report, -1e-6, 1e-6))
    _fill(seen, moments)
    is_usable = is_report | np.isfinite(seen["risk"])
    return Visit(participant, participant if group is None else group, moments[is_usable])


def reports_of(samples: Samples) -> tuple[Floats, Floats]:
    """Times and values of the self-reports."""
    fms = samples["values"][:, 0]
    reports = samples[(samples["kind"] == Kind.REPORT) & (fms >= 0) & (fms <= MAX_FMS)]
    return reports["t"], reports["values"][:, 0]


def trace(samples: Samples, t: Floats) -> Any:
    """The wearer's `Forecast` record at each time, from the device's own engine."""
    state, ring = start_state(model_record(load_model(), None), settings_record(Settings()))
    hold_t, forecast = state["hold_t"], state["forecast"]
    holds = (need for need in engine_stops(state, ring, samples) if need == Need.LATER_HOLD)
    records = np.zeros(len(t), forecast.dtype)
    for row in np.argsort(t, kind="stable").tolist():
        hold_t[0] = t[row]
        next(holds, None)
        records[row] = forecast[0]
    return records


@kernel
def _fill(seen: Any, moments: Any) -> None:
    for i in range(len(moments)):
        exposure, moment = seen[i].exposure, moments[i]
        is_forecast = math.isnan(moment.fms)
        moment.response = response_ahead(exposure) if is_forecast else response_now(exposure)
        moment.mssq = seen[i].belief.mssq
