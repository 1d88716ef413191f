import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.arrays import new_state
from sealegs.base.errors import ModelError
from sealegs.base.jit import kernel
from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.kernels.sickness.forecast import (
    Forecast,
    add_report,
    set_mssq,
    start_forecast,
    step_forecast,
)
from sealegs.edge.kernels.sickness.motion import Motion
from sealegs.edge.model.forecast import coefficients_of, shipped_forecast

NAN = math.nan
SHIPPED = shipped_forecast()
HOUR = 3600
MSSQS = [NAN, 0, 15, 54]


@kernel
def _live(forecast, coefficients, motion, mssq, p_sick, seconds, out):
    f, m = forecast[0], motion[0]
    start_forecast(f)
    set_mssq(f, mssq)
    for i in range(len(seconds)):
        m.live = not math.isnan(seconds[i, 0])
        m.accel, m.turn_rate = (seconds[i, 0], seconds[i, 1]) if m.live else (0.0, 0.0)
        add_report(f, coefficients[0], seconds[i, 2])
        step_forecast(f, coefficients[0], m, p_sick, seconds[i, 3])
        out[0, i], out[1, i], out[2, i] = f.risk, f.dose, f.evidence


def live(
    accel, turn=0.0, reports=None, mssq=NAN, p_sick=NAN, step_s=1.0, forecast=SHIPPED, state=None
):
    """Risk, dose and evidence after each step. NaN acceleration is an app that sends no motion."""
    fms = np.full(len(accel), NAN)
    fms[list(reports or {})] = list((reports or {}).values())
    seconds = np.column_stack(np.broadcast_arrays(accel, turn, fms, step_s))
    out = np.empty((3, len(accel)))
    state = new_state(Forecast) if state is None else state
    _live(state, coefficients_of(forecast), new_state(Motion), float(mssq), p_sick, seconds, out)
    return out


def steady(value, seconds):
    return np.full(seconds, float(value))


def obvious_risk(rate, reports, mssq):
    """The documented formula at the last of the seconds in `rate`, from the whole history."""
    now, last = len(rate), max(reports)
    age = now - 1 - np.arange(now)
    dose_parts = rate * np.exp(-age / 120)
    moving = min(np.sum(rate * np.exp(-age / 10)) / 10 / 0.2, 1)
    doubt, steadiness, previous, gap, ageing = 1.0, 0.0, 0, 60, np.ones(now)
    for second in range(now):
        if second in reports:
            covered = min(second - previous, 60) / 60
            if previous in reports:
                likeness = max(1 - abs(reports[second] - reports[previous]) / 4, 0)
                steadiness, gap = min(steadiness + covered, 1) * likeness, second - previous
            doubt, previous = doubt * math.exp(-covered), second
        if second - previous < 1.25 * gap:
            ageing[second] = 1 - steadiness
        else:
            steadiness *= math.exp(-1 / 120)
        doubt = 1 - (1 - doubt) * 300 / (300 + rate[second] * ageing[second])
    faded = {at: fms * math.exp((at - now) / 300) / 20 for at, fms in reports.items()}
    faded[last] = reports[last] * math.exp(-ageing[last:].sum() / 300) / 20
    climb, usual_climb = dose_parts[last:].sum(), dose_parts.sum() * (1 - math.exp(-gap / 120))
    since_report = (1 - steadiness) * climb + steadiness * max(climb, usual_climb) / 2
    terms = {
        "intercept": 1,
        "dose_since_report": math.sqrt(since_report / 120),
        "unreported_dose": doubt * math.sqrt(dose_parts.sum() / 120),
        "doubt": doubt * moving,
        "susceptibility": doubt * moving * mssq / 54,
        "last_report": faded[last],
        "worst_report": moving * max(faded.values()) + (1 - moving) * faded[last],
    }
    log_odds = sum(w * terms[name] for name, w in SHIPPED["weights"]["motion+mssq"].items())
    return 1 / (1 + math.exp(-log_odds)), dose_parts.sum()


@pytest.mark.parametrize("rest_s", [0, 30])
@pytest.mark.parametrize("last_fms", [4.0, 8.0, 9.0])
def test_matches_the_documented_formula(rest_s, last_fms):
    accel, turn = np.pad(
        np.random.default_rng(0).uniform(0, [[8], [90]], (2, 200)), [(0, 0), (0, rest_s)]
    )
    reports = {20: 3.0, 100: 9.0, 148: last_fms}
    expected = obvious_risk(accel / 5 + turn / 50, reports, 22)
    assert live(accel, turn, reports, 22)[:2, -1] == pytest.approx(expected)


@pytest.mark.parametrize("mssq", MSSQS)
def test_no_usable_evidence_is_no_risk(mssq):
    risk, dose, evidence = live(steady(NAN, 100), mssq=mssq, p_sick=0.9)
    assert np.isnan([risk, dose]).all() and not evidence.any()


@pytest.mark.parametrize("mssq", MSSQS)
def test_an_hour_without_virtual_motion_stays_low(mssq):
    assert live(steady(0, HOUR), mssq=mssq)[0].max() < 0.05
    feels_fine = dict.fromkeys(range(0, HOUR, 60), 0.0)
    assert live(steady(0, HOUR), reports=feels_fine, mssq=mssq)[0].max() < 0.05
    risk = live(steady(NAN, HOUR), reports=feels_fine, mssq=mssq)[0]
    assert risk.max() < 0.3 and risk[300:].max() < 0.12


@pytest.mark.parametrize("mssq", MSSQS)
def test_a_two_hour_drive_levels_off(mssq):
    risk, dose, _ = live(steady(2, 2 * HOUR), 20, mssq=mssq)
    assert 0.05 < risk[-1] < 0.99
    assert (risk[-1], dose[-1]) == pytest.approx((risk[HOUR], dose[HOUR]))


def test_a_driver_who_keeps_feeling_fine_is_left_alone():
    feels_fine = dict.fromkeys(range(0, 2 * HOUR, 60), 0.0)
    assert live(steady(2, 2 * HOUR), 20, feels_fine, mssq=30)[0][300:].max() < 0.2


@pytest.mark.parametrize("accel", [NAN, 2])
@pytest.mark.parametrize("mssq", MSSQS)
@pytest.mark.parametrize("every_s", [15, 60, 180])
@pytest.mark.parametrize("fms", [0.0, 4.0, 6.0])
def test_steady_reports_give_a_steady_risk(accel, mssq, every_s, fms):
    risk = live(steady(accel, 1800), 40, dict.fromkeys(range(0, 1800, every_s), fms), mssq)[0]
    settled = risk[max(2 * every_s, 60) :]
    assert (settled - np.minimum.accumulate(settled)).max() < 0.05
    assert np.ptp(risk[-2 * every_s :]) < 0.01


def test_steady_reports_do_not_hide_rougher_motion():
    accel = np.concatenate([steady(0.5, 600), steady(15, 59)])
    risk = live(accel, 0, dict.fromkeys(range(0, 601, 60), 5.0))[0]
    assert risk[-1] > 2 * risk[599]


def test_steady_reports_fade_once_they_stop():
    for fms in (0.0, 15.0):
        stopped = live(steady(4, HOUR), reports=dict.fromkeys(range(0, 300, 60), fms))[0]
        assert stopped[-1] == pytest.approx(live(steady(4, HOUR))[0][-1], abs=1e-3)


rides = st.lists(st.floats(0, 40), min_size=12, max_size=12).map(lambda a: np.repeat(a, 25))
reports = st.dictionaries(st.integers(0, 299), st.floats(0, 20) | st.just(5.0), max_size=6)


@given(rides, rides, reports, st.sampled_from(MSSQS), st.sampled_from([0.01, 1.0]))
def test_more_motion_never_lowers_risk(accel, more, reports, mssq, scale):
    risk = live(accel * scale, 0, reports, mssq)[0]
    assert (live((accel + more) * scale, 0, reports, mssq)[0] >= risk - 1e-12).all()
    assert (live(accel * scale, 10 * more * scale, reports, mssq)[0] >= risk - 1e-12).all()


@given(rides, reports, st.sampled_from(MSSQS), st.sampled_from([0.0, NAN]))
def test_rest_or_silence_lowers_risk(accel, reports, mssq, rest):
    risk = live(np.concatenate([accel, steady(rest, 1800)]), 0, reports, mssq)[0]
    assert (np.diff(risk[299:]) <= 1e-12).all() and risk[-1] < 0.05


@pytest.mark.parametrize("accel", [NAN, 0, 3])
@pytest.mark.parametrize("mssq", MSSQS)
@pytest.mark.parametrize("every_steps", [1, 20, 120])
def test_a_wearer_who_says_they_are_sick_is_at_high_risk(accel, mssq, every_steps):
    sick = dict.fromkeys(range(0, 1200, every_steps), 16.0)
    assert live(steady(accel, 1200), 0, sick, mssq, step_s=0.5)[0].min() > 0.7


def test_an_old_report_fades_and_then_expires():
    risk, _, evidence = live(steady(NAN, 700), reports={0: 15.0})
    assert (np.diff(risk[:599]) < 0).all() and risk[0] > 0.9 and risk[598] < 0.5
    assert evidence[0] == Evidence.REPORT and np.isnan(risk[601:]).all()
    for fms in (0.0, 20.0):
        with_report = live(steady(4, HOUR), reports={60: fms}, mssq=10)[0]
        assert with_report[-1] == pytest.approx(live(steady(4, HOUR), mssq=10)[0][-1], abs=1e-3)


def test_a_silence_in_one_step_is_the_same_as_in_many():
    ride = steady(6, 100)
    said = {30: 11.0, 90: 12.0}
    slow = live(np.concatenate([ride, steady(NAN, 400)]), 0, said, 20)
    fast = live(np.append(ride, NAN), 0, said, 20, step_s=np.append(np.ones(100), 400))
    assert fast[:, -1] == pytest.approx(slow[:, -1])


@pytest.mark.parametrize("junk", [-1.0, 1e9, math.inf])
def test_values_off_the_scale_are_ignored(junk):
    assert (live(steady(3, 50), reports={5: junk}, mssq=junk) == live(steady(3, 50))).all()


def test_starting_again_forgets_the_wearer():
    state = new_state(Forecast)
    live(steady(9, 100), 50, {80: 18.0}, 40, state=state)
    assert (live(steady(1, 50), state=state) == live(steady(1, 50))).all()


def test_p_sick_counts_only_where_it_has_a_weight():
    assert (live(steady(3, 50), p_sick=0.99) == live(steady(3, 50))).all()
    joined = shipped_forecast()
    joined["weights"]["p_sick"] = {"intercept": -2, "p_sick": 4}
    risk, _, evidence = live(steady(NAN, 1), p_sick=0.5, forecast=joined)
    assert (risk[0], evidence[0]) == (0.5, Evidence.P_SICK)


def test_the_card_names_its_data_and_every_assumption():
    card = SHIPPED["card"]
    assert "one short VR ride" in card["data"] and "MIT" in card["credit"]
    assert SHIPPED["assumed"].items() <= card["assumed_not_fitted"].items()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: f.clear(), "'assumed' is missing"),
        (lambda f: f["weights"].pop("motion"), "'motion' is missing"),
        (lambda f: f["assumed"].update(recovery_s=0), "recovery_s must be"),
        (lambda f: f["assumed"].update(recovery_s="120"), "recovery_s must be"),
        (lambda f: f["weights"]["motion"].update(doubt=-1), "doubt must be"),
        (lambda f: f["weights"]["motion"].update(intercept=NAN), "intercept must be"),
        (lambda f: f["weights"]["motion"].update(age=1), "age is not a term"),
        (lambda f: f.update(weights=[]), "cannot be used"),
    ],
)
def test_a_damaged_forecast_is_refused(damage, cause):
    forecast = shipped_forecast()
    damage(forecast)
    with pytest.raises(ModelError, match=cause):
        coefficients_of(forecast)
