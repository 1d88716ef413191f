"""One wearer's risk at each tick, from whatever is known of them, and when to ask them for more."""

import math

from sealegs.base.constants import SILENT_S, TICK_S
from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.kernels.sickness.belief import (
    Belief,
    Constants,
    observe,
    risk_of,
    start_belief,
    worth_of_asking,
)
from sealegs.edge.kernels.sickness.exposure import (
    Exposure,
    expose,
    provocation_of,
    response_ahead,
    response_now,
    start_exposure,
)
from sealegs.edge.kernels.sickness.motion import Motion

REPORT_LASTS_S = 600.0  # with nothing else to go on, there is no risk after this
ASK_WORTH = 0.085  # a question must be expected to move the risk this far
_ASK_GAP_S, _LONGEST_ASK_GAP_S = 60.0, 960.0
_REPEAT_S = 1.0  # a rating that an app sends with every frame is no news for this long
_NETWORK_FADE_S = 60.0  # from 1 to 0: a network changes its mind faster than a person recovers
_CALM = 0.005  # the tail of a smoothed movement provokes less
_LONGEST_TICK_S = 1.0  # a longer one was a silence


class Forecast:
    constants: Constants  # set by `configure`, like the next
    assumed_provocation: float  # of the content, while the app sends no motion

    risk: float  # NaN when nothing is known
    forecast_risk: float  # leaving out the network; NaN until it is next worked out
    network_risk: float
    evidence: int
    has_motion: bool  # the app has sent some
    has_profile: bool
    exposure: Exposure
    belief: Belief
    reports: int  # on all visits
    report_fms: float  # the last one; NaN if there is none
    report_age_s: float
    provoked_s: float
    quiet_s: float  # since the last question or report
    ask_gap_s: float


@kernel
def start_forecast(f: Forecast) -> None:
    f.risk = f.forecast_risk = f.report_fms = math.nan
    f.has_motion = f.has_profile = False
    f.evidence = f.reports = 0
    f.provoked_s = f.quiet_s = f.network_risk = 0.0
    f.report_age_s, f.ask_gap_s = math.inf, _ASK_GAP_S
    start_exposure(f.exposure)
    start_belief(f.belief, f.constants)


@kernel
def add_report(f: Forecast, fms: float) -> None:
    if fms == f.report_fms and f.report_age_s < _REPEAT_S:
        return
    observe(f.belief, f.constants, response_now(f.exposure), fms)
    f.reports, f.forecast_risk = f.reports + 1, math.nan
    f.report_fms, f.report_age_s, f.quiet_s, f.ask_gap_s = fms, 0.0, 0.0, _ASK_GAP_S


@kernel
def step_forecast(
    f: Forecast, m: Motion, t: float, elapsed_s: float, is_paused: bool, p_sick: float, is_due: bool
) -> None:
    """Let `elapsed_s` pass, up to `t`. Risk drifts slowly, so it waits for news or `is_due`."""
    f.has_motion |= m.live
    f.report_age_s += elapsed_s
    f.belief.age_s += elapsed_s
    f.quiet_s += elapsed_s
    provocation = 0.0
    if is_present(f, m, t) and not is_paused and elapsed_s <= _LONGEST_TICK_S:
        provocation = provocation_of(m) if f.has_motion else f.assumed_provocation
        f.provoked_s += elapsed_s if provocation > _CALM else 0.0
    expose(f.exposure, provocation, elapsed_s)
    f.network_risk = max(f.network_risk - elapsed_s / _NETWORK_FADE_S, 0.0)
    if p_sick > f.network_risk:
        f.network_risk = p_sick

    has_report = f.report_age_s <= REPORT_LASTS_S
    if not (f.has_motion or has_report or m.worn_t > -math.inf):
        f.evidence, f.risk = 0, math.nan
        return
    f.evidence = Evidence.MOTION.value if f.has_motion else Evidence.TIME.value
    f.evidence |= 0 if math.isnan(f.belief.mssq) else Evidence.MSSQ.value
    f.evidence |= Evidence.REPORT.value if has_report else 0
    f.evidence |= Evidence.PROFILE.value if f.has_profile else 0
    if is_due or math.isnan(f.forecast_risk):
        f.forecast_risk = risk_of(f.belief, f.constants, response_ahead(f.exposure))
    f.risk = f.forecast_risk
    if f.network_risk > f.risk:  # someone who is sick now will be so in 30 s
        f.evidence, f.risk = f.evidence | Evidence.P_SICK.value, f.network_risk


@kernel
def is_present(f: Forecast, m: Motion, t: float) -> bool:
    """Whether the wearer is in the headset, by the best sign that this source gives."""
    if f.has_motion:
        return m.live
    if m.worn_t > -math.inf:
        return t - m.worn_t <= SILENT_S
    return f.report_age_s <= REPORT_LASTS_S


@kernel
def should_ask(f: Forecast) -> bool:
    """Each question that goes unanswered doubles the wait for the next."""
    if f.quiet_s < f.ask_gap_s - TICK_S / 2:
        return False
    now, ahead = response_now(f.exposure), response_ahead(f.exposure)
    if worth_of_asking(f.belief, f.constants, now, ahead, f.risk) < ASK_WORTH:
        return False
    f.quiet_s, f.ask_gap_s = 0.0, min(2 * f.ask_gap_s, _LONGEST_ASK_GAP_S)
    return True
