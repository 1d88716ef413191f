import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lsim

from sealegs.base.errors import ModelError
from sealegs.edge.model.file import shipped_forecast
from sealegs.edge.model.forecast import constants_of
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.scenes import frames, game, spells, told
from tests.support.streams import events_of, head_samples, of_type

FITTED = shipped_forecast()["fitted"]


def turning(turn_rate, reports=None, mssq=None):
    """An app that stands on the spot, and sends a turn rate for each second."""
    t = np.arange(len(turn_rate), dtype=float)
    return told(
        make_samples(t, Kind.MOTION, np.column_stack([0 * t, 0 * t, turn_rate])), mssq, reports
    )


def risks(samples, **settings):
    return {e.t: e.risk for e in of_type(events_of(samples, **settings), "estimate")}


def obvious_risk(provocation, reports, mssq, now_s):
    """The documented model as one Gaussian over all the reports, with no filter."""
    t = np.arange(0, now_s + 30.01, 0.1)
    fast, slow = (lsim(([1], [s * s, 2 * s, 1]), provocation + 0 * t, t)[1] for s in (66, 502))
    times = np.array([*reports, now_s + 30], float)
    response = np.interp(times, t, (fast + 3 * slow) ** 0.4)
    apart_s = abs(times[:, None] - times)
    gain = FITTED["gain"] * (1 + FITTED["mssq_weight"] * (mssq - 15) / (mssq + 15))
    gains = FITTED["gain_sd"] ** 2 * (1 + 0.35**2 * np.exp(-apart_s / 7200))
    said, expected, swings = np.array(list(reports.values())), gain * response, np.zeros(len(times))
    for n in range(len(times)):  # a swing's size follows the gain as it was then believed to be
        covariance = np.outer(response, response) * gains + 1.8**2 * np.exp(-apart_s / 502)
        covariance += np.outer(swings, swings) * np.exp(-apart_s / FITTED["swing_s"])
        covariance += 0.8**2 * np.eye(len(times))
        surprise = np.linalg.solve(covariance[:n, :n], said[:n] - expected[:n])
        believed = gain + (gains[n, :n] * response[:n]) @ surprise
        swings[n] = FITTED["swing_sd"] * math.sqrt(max(believed * response[n], 0.1))
    shared = covariance[-1, :-1] + swings[-1] * swings[:-1] * np.exp(
        -apart_s[-1, :-1] / FITTED["swing_s"]
    )
    explained = np.linalg.solve(covariance[:-1, :-1], shared)
    mean = expected[-1] + explained @ (said - expected[:-1])
    sd = math.sqrt(covariance[-1, -1] + swings[-1] ** 2 - explained @ shared)
    return 1 / (1 + math.exp(1.7 * (8 - mean) / sd))


@pytest.mark.parametrize("reports", [{}, {50: 2.0}, {20: 3.0, 100: 9.0, 148: 5.0}, {140: 14.0}])
@pytest.mark.parametrize(("turn_rate", "mssq"), [(10, 40), (70, 6)])
def test_it_matches_the_documented_model(reports, turn_rate, mssq):
    risk = risks(turning(np.full(162, turn_rate), reports, mssq))[160]
    assert risk == pytest.approx(obvious_risk(turn_rate / 50, reports, mssq, 160), abs=0.002)


rides = st.lists(st.floats(0, 100), min_size=12, max_size=12).map(lambda a: np.repeat(a, 25))


@given(rides, rides, st.sampled_from([None, 0, 15, 54]))
def test_more_motion_never_lowers_the_risk_of_a_wearer_who_has_not_reported(ride, more, mssq):
    less, most = (list(risks(turning(each, mssq=mssq)).values()) for each in (ride, ride + more))
    assert (np.subtract(most, less) >= -1e-9).all()


@given(rides, st.dictionaries(st.integers(0, 299), st.floats(0, 20), max_size=6))
def test_an_hour_and_a_half_of_rest_clears_any_risk(ride, reports):
    assert risks(turning(np.append(ride, np.zeros(5402)), reports, 54))[5700] < 0.02


def test_a_driver_who_keeps_feeling_fine_is_left_alone():
    feels_fine = dict.fromkeys(range(30, 7200, 60), 0.0)
    assert max(list(risks(turning(np.full(7200, 60), feels_fine, 30)).values())[270:]) < 0.1


def test_a_report_in_every_frame_proves_no_more_than_one_a_second():
    often, seldom = (dict.fromkeys(np.arange(0, 100, step), 5.0) for step in (1 / 72, 1))
    ride = np.full(300, 40)
    assert risks(turning(ride, often))[290] == pytest.approx(
        risks(turning(ride, seldom))[290], abs=0.05
    )


def test_an_mssq_counts_less_once_the_wearer_has_reported():
    def spread(reports):
        ride = turning(np.full(600, 30), reports)
        low, high = (risks(merge(ride, make_samples(400, Kind.MSSQ, [m])))[590] for m in (3, 45))
        return high - low

    assert 0 < spread(dict.fromkeys(range(30, 400, 30), 5.0)) < spread({}) / 2


def test_a_silence_in_one_step_is_the_same_as_in_many():
    ride, back = turning(np.full(100, 60), {90: 12.0}), make_samples([900, 901, 902], Kind.MOTION)
    ticked = risks(merge(ride, make_samples(np.arange(100, 900), Kind.TICK), back))
    # With ticks, the last motion is taken to go on for the 2 s that make a silence.
    assert risks(merge(ride, back))[901] == pytest.approx(ticked[901], abs=0.01)


def test_with_a_tracker_alone_risk_follows_the_published_share():
    risk = risks(head_samples(721, 20))
    assert [risk[60], risk[240], risk[720]] == pytest.approx([0.05, 0.2, 0.3], abs=0.025)


def test_content_mssq_and_reports_all_count_with_a_tracker_alone():
    head = head_samples(3601, 10)
    usual = risks(head)[600]
    assert max(risks(head, content="still", mssq=54).values()) < 0.1
    assert risks(head, content="intense")[600] > usual + 0.3
    assert risks(head, mssq=40)[600] > usual + 0.1
    assert risks(told(head, reports={500: 0}))[600] < usual / 3


def test_a_headset_on_a_desk_and_a_pause_are_rest():
    head, worn = head_samples(600, 20), risks(head_samples(600, 20))[590]
    paused = merge(make_samples(60, Kind.PAUSE, [1]), head)
    head["values"][1200:] = head["values"][1200]
    assert risks(head)[590] == pytest.approx(risks(paused)[590], abs=0.005)
    assert risks(paused)[590] < worn / 4


def test_an_mssq_alone_is_no_risk_and_a_report_alone_lasts_ten_minutes():
    ticks = make_samples(np.arange(700), Kind.TICK)
    assert risks(told(ticks, mssq=54)) == {}
    risk = risks(told(ticks, reports={0: 15.0}))
    assert risk[1] > 0.9 and risk[590] is not None and risk.get(610) is None


def test_mitigation_follows_the_motion_from_frame_to_frame():
    t, pipeline = frames(1), Pipeline()
    samples = told(game(t, 3 * spells(t, 6, 4)), reports={1: 18})
    mitigation = []
    for frame in np.split(samples, np.searchsorted(samples["t"], t[1:])):
        pipeline.push(frame)
        mitigation.append(pipeline.mitigation)
    into_s, mitigation = ((t - 3) % 10)[t > 13], np.array(mitigation)[t > 13]
    assert not mitigation[into_s > 7].any()
    assert mitigation[(into_s > 0.3) & (into_s < 6)].min() > 0.9
    assert abs(np.diff(mitigation)).max() < 0.15


def questions(minutes, answer=None, profile=None):
    """When a wearer was asked, who answers at once if at all; and their pipeline."""
    pipeline, asked = Pipeline(), []
    if profile:
        pipeline.restore_profile(profile, math.inf)
    for t in range(60 * minutes):
        for _ in of_type(pipeline.push_motion(t, speed=2, turn_rate=20), "ask"):
            asked.append(t)
            if answer:
                pipeline.push_signal(t, Kind.REPORT, answer(t))
    return asked, pipeline


@pytest.mark.parametrize("gain", [1, 5, 12])
def test_a_wearer_who_is_known_is_asked_rarely(gain):
    def answer(t):
        return gain * (1 - math.exp(-t / 200))

    counts, profile = [], None
    for _ in range(4):
        asked, pipeline = questions(30, answer, profile)
        assert np.diff(asked).min(initial=60) >= 60
        counts.append(len(asked))
        profile = pipeline.save_profile()
    assert counts[0] >= 1 and counts[-1] <= min(counts[0], 4), counts


def test_unanswered_questions_come_ever_more_seldom_and_none_come_at_rest():
    assert np.diff(questions(60)[0]).tolist() == [120, 240, 480, 960, 960]
    assert of_type(events_of(turning(np.zeros(1800), mssq=54)), "ask") == []


def test_the_card_names_its_data():
    card = shipped_forecast()["card"]
    assert "one short VR ride" in card["data"] and "MIT" in card["credit"]


@pytest.mark.parametrize("gain", [None, "9", math.nan, 0, 1e9, [9]])
def test_a_damaged_forecast_is_refused(gain):
    for forecast in ({"fitted": FITTED | {"gain": gain}}, {"fitted": gain}, gain):
        with pytest.raises(ModelError, match="gain must be"):
            constants_of(forecast)
