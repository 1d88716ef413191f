"""Motion dose, and the risk of an FMS of 8 or more 30 s from now.

Risk is a logistic function of a few terms, with one row of weights for each set of inputs that
can be present. No term falls with more motion or rises at rest, and no weight is negative, so the
same holds for risk. docs/forecast.md explains each term.
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_FMS, MAX_MSSQ
from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.kernels.sickness.motion import Motion

HORIZON_S = 30.0
UNSTEADY_FMS = 4.0  # a report this far from the one before confirms nothing of it
OVERDUE_GAPS = 1.25  # the next report is overdue after this many times the last gap
TERMS = (
    "intercept",
    "dose_since_report",
    "unreported_dose",
    "doubt",
    "susceptibility",
    "last_report",
    "worst_report",
    "report_gap",
    "p_sick",
)
_TERM_COUNT = len(TERMS)
_P_SICK_TERM = TERMS.index("p_sick")
_LONGEST_TICK_S = 1.0  # the rest of a longer one was silence


class Assumed:
    """Constants that one short ride cannot fit."""

    unit_accel_mps2: float  # this much adds one to the dose each second
    unit_turn_dps: float  # and so does this
    max_accel_mps2: float
    max_turn_dps: float
    recovery_s: float
    recent_s: float  # memory of whether the wearer is moving
    moving_dose_rate: float  # recent dose a second that counts as fully moving
    report_fade_s: float
    report_expiry_s: float
    reassurance_s: float  # reports that cover this long cut doubt by a factor of e
    doubt_dose: float  # and this much dose restores as much of it


class Coefficients:
    assumed: Assumed
    weights: Annotated[Floats, "f8", 2 * Evidence.P_SICK, _TERM_COUNT]  # by Evidence bits


class Forecast:
    dose: float  # NaN until the app has sent motion
    risk: float
    evidence: int
    terms: Annotated[Floats, "f8", _TERM_COUNT]
    mssq: float
    dose_since_report: float
    recent_dose: float
    doubt: float  # 1 with no reports; toward 0 as they show how this wearer is taking it
    has_reported: bool
    given_fms: float  # the last report as it was given
    steadiness: float  # 0 to 1: how far the reports repeat themselves
    last_report: float  # faded, like the worst
    worst_report: float
    report_age_s: float  # before any report, the time since the start
    report_gap_s: float


@kernel
def start_forecast(f: Forecast) -> None:
    f.dose = f.risk = f.mssq = math.nan
    f.evidence = 0
    f.terms[:] = 0.0
    f.dose_since_report = f.recent_dose = 0.0
    f.doubt = 1.0
    f.has_reported = False
    f.given_fms = f.steadiness = 0.0
    f.last_report = f.worst_report = f.report_age_s = f.report_gap_s = 0.0


@kernel
def set_mssq(f: Forecast, mssq: float) -> None:
    """Take the wearer's susceptibility; a value off the scale is ignored."""
    if 0.0 <= mssq <= MAX_MSSQ:
        f.mssq = mssq


@kernel
def add_report(f: Forecast, coefficients: Coefficients, fms: float) -> None:
    """Take a self-report; a value off the scale is ignored."""
    if not 0.0 <= fms <= MAX_FMS:
        return
    reassurance_s = coefficients.assumed.reassurance_s
    # A report counts for the time it covers, so that sending one every frame proves no more.
    covered = min(f.report_age_s / reassurance_s, 1.0)
    f.doubt *= math.exp(-covered)
    if f.has_reported:
        likeness = max(1 - abs(fms - f.given_fms) / UNSTEADY_FMS, 0.0)
        f.steadiness = min(f.steadiness + covered, 1.0) * likeness
        if f.report_age_s > 0.0:
            f.report_gap_s = f.report_age_s
    else:
        f.report_gap_s = reassurance_s
    f.has_reported, f.given_fms = True, fms
    f.last_report, f.worst_report = fms, max(fms, f.worst_report)
    f.report_age_s = f.dose_since_report = 0.0


@kernel
def step_forecast(
    f: Forecast, coefficients: Coefficients, m: Motion, p_sick: float, elapsed_s: float
) -> None:
    """Let `elapsed_s` pass at the motion in `m`, then update dose, evidence and risk."""
    assumed = coefficients.assumed
    ageing = _age_reports(f, assumed, elapsed_s)
    evidence = 0
    if m.live or not math.isnan(f.dose):
        _add_dose(f, assumed, m, elapsed_s, ageing)
        evidence |= Evidence.MOTION.value
    if f.has_reported and f.report_age_s <= assumed.report_expiry_s:
        evidence |= Evidence.REPORT.value
    known = 0 if math.isnan(f.mssq) else Evidence.MSSQ.value
    with_p_sick = evidence | known | Evidence.P_SICK.value
    if 0.0 <= p_sick <= 1.0 and coefficients.weights[with_p_sick, _P_SICK_TERM] > 0.0:
        evidence |= Evidence.P_SICK.value
    if evidence == 0:  # susceptibility says who may get sick, not when
        f.evidence, f.risk = 0, math.nan
        return
    f.evidence = evidence | known
    _fill_terms(f, assumed, p_sick)
    log_odds = 0.0
    for i in range(_TERM_COUNT):
        log_odds += coefficients.weights[f.evidence, i] * f.terms[i]
    f.risk = 1 / (1 + math.exp(-min(max(log_odds, -30.0), 30.0)))


@kernel
def _age_reports(f: Forecast, assumed: Assumed, elapsed_s: float) -> float:
    """Fade the reports, and return the share of this step by which the last one went stale.

    A steady report stands until the next is overdue. Otherwise risk would climb between reports
    only to drop on hearing the same again.
    """
    stands_s = min(OVERDUE_GAPS * f.report_gap_s, assumed.report_fade_s)
    overdue_s = min(max(f.report_age_s + elapsed_s - stands_s, 0.0), elapsed_s)
    stale_s = elapsed_s - f.steadiness * (elapsed_s - overdue_s)
    f.report_age_s += elapsed_s
    f.steadiness *= math.exp(-overdue_s / assumed.recovery_s)
    f.last_report *= math.exp(-stale_s / assumed.report_fade_s)
    faded_worst = f.worst_report * math.exp(-elapsed_s / assumed.report_fade_s)
    f.worst_report = max(faded_worst, f.last_report)
    return stale_s / elapsed_s if elapsed_s > 0.0 else 0.0


@kernel
def _add_dose(f: Forecast, assumed: Assumed, m: Motion, elapsed_s: float, ageing: float) -> None:
    linear = min(m.accel, assumed.max_accel_mps2) / assumed.unit_accel_mps2
    angular = min(m.turn_rate, assumed.max_turn_dps) / assumed.unit_turn_dps
    added = (linear + angular) * min(elapsed_s, _LONGEST_TICK_S)
    kept = math.exp(-elapsed_s / assumed.recovery_s)
    f.dose = added if math.isnan(f.dose) else f.dose * kept + added
    f.dose_since_report = f.dose_since_report * kept + added
    f.recent_dose = f.recent_dose * math.exp(-elapsed_s / assumed.recent_s) + added
    unreported = added * ageing
    f.doubt += (1 - f.doubt) * unreported / (unreported + assumed.doubt_dose)


@kernel
def _fill_terms(f: Forecast, assumed: Assumed, p_sick: float) -> None:
    """In the order of TERMS."""
    if f.evidence & Evidence.MOTION:
        moving = min(f.recent_dose / (assumed.recent_s * assumed.moving_dose_rate), 1.0)
        dose, gap, exposed, provoked = f.dose, 0.0, moving, moving
    else:
        # The wait between reports says how much goes unseen, and only a symptom shows that
        # there is anything to be susceptible to.
        moving, dose = 1.0, 0.0
        gap = exposed = f.report_gap_s / (f.report_gap_s + assumed.reassurance_s)
        provoked = gap * min(f.worst_report, 1.0)
    # Steady reports level the climb between them to half its height, which rougher motion raises.
    usual_climb = -dose * math.expm1(-f.report_gap_s / assumed.recovery_s)
    levelled = max(usual_climb, f.dose_since_report) / 2
    carried = f.steadiness * levelled + (1 - f.steadiness) * f.dose_since_report
    terms = f.terms
    terms[0] = 1.0
    terms[1] = math.sqrt(carried / assumed.recovery_s)
    terms[2] = f.doubt * math.sqrt(dose / assumed.recovery_s)
    terms[3] = f.doubt * exposed
    terms[4] = f.doubt * provoked * f.mssq / MAX_MSSQ if f.evidence & Evidence.MSSQ else 0.0
    terms[5] = f.last_report / MAX_FMS
    # Symptoms that eased come back while the motion lasts.
    terms[6] = (moving * f.worst_report + (1 - moving) * f.last_report) / MAX_FMS
    terms[7] = gap
    terms[8] = p_sick if f.evidence & Evidence.P_SICK else 0.0
