from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.errors import ModelError, UsageError
from sealegs.edge.events import pack_event
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import SAMPLE, Contents, Kind, make_samples, merge
from sealegs.sim.wearer import simulate_wearer
from tests.support.streams import (
    assert_score_varies,
    body_samples,
    events_of,
    head_samples,
    of_type,
    ride,
    state_changes,
    wearer_poses,
)

MIXED = merge(head_samples(45), ride(45), make_samples([5, 30], Kind.REPORT, [[2], [9]]))


def test_a_tracker_gives_risk_at_once_and_a_score_after_twenty_seconds():
    estimates = of_type(events_of(head_samples(25)), "estimate")
    assert [e.t for e in estimates if 0 < e.risk < 0.05] == list(range(1, 26))
    assert [e.t for e in estimates if e.score is not None] == list(range(20, 26))
    assert {e.p_sick for e in estimates} == {None}


@pytest.mark.parametrize("update_hz", [0.2, 2, 10])
def test_the_update_rate_does_not_change_the_answer(update_hz):
    samples, model = body_samples(wearer_poses(61)), load_model()
    usual = {e.t: e.score for e in of_type(events_of(samples, model), "estimate")}
    other = of_type(events_of(samples, model, update_hz=update_hz), "estimate")
    assert_score_varies(other)
    assert np.diff([e.t for e in other]) == pytest.approx(1 / update_hz)
    assert all(e.score == usual[e.t] for e in other if e.t % 1 == 0)


@given(st.lists(st.integers(0, len(MIXED)), max_size=30))
def test_batching_makes_no_difference(cuts):
    pipeline, edges = Pipeline(), [0, *sorted(cuts), len(MIXED)]
    events = [event for a, b in pairwise(edges) for event in pipeline.push(MIXED[a:b])]
    assert events + pipeline.finish() == events_of(MIXED)
    assert_score_varies(events)


def test_one_frame_at_a_time_is_the_same_as_a_batch():
    pipeline, events = Pipeline(), []
    for t, kind, values in MIXED.tolist():
        if kind == Kind.HEAD:
            events += pipeline.push_pose(t, values)
        elif kind == Kind.MOTION:
            events += pipeline.push_motion(t, *values[:3])
        else:
            events += pipeline.push_signal(t, Kind(kind), values[0])
    assert events + pipeline.finish() == events_of(MIXED)
    assert_score_varies(events)
    with pytest.raises(UsageError, match="seven numbers"):
        pipeline.push_pose(0, [1, 2, 3])


@given(st.integers(0, 2**32))
def test_any_samples_give_finite_events(seed):
    random = np.random.default_rng(seed)
    samples = MIXED.copy()
    wild = np.zeros(40, SAMPLE)
    wild["t"], wild["kind"] = random.uniform(-10, 60, 40), random.integers(-2, 18, 40)
    wild["values"] = random.choice([0, 1, -3, 1e300, np.inf, np.nan], (40, 7))
    samples[random.integers(0, len(samples), 40)] = wild
    events = events_of(samples)
    assert events
    assert all(np.isfinite(v) for event in events for v in event if isinstance(v, float))


def test_an_estimate_fits_56_bytes_whatever_it_holds():
    estimate = of_type(events_of(MIXED), "estimate")[-1]._replace(p_sick=0.3)
    assert None not in estimate
    assert len(pack_event(estimate._replace(wearer=2**31, t=1e9 + 0.1))) <= 56


def test_trials_follow_virtual_motion_and_explain_a_missing_curiosity():
    trials = of_type(events_of(ride(40)), "trial")
    assert [(trial.t, trial.action) for trial in trials] == [(8 * i + 8, i % 2) for i in range(5)]
    assert (trials[0].curiosity, trials[0].informative) == (None, False)
    assert trials[0].reason == "actions and outcomes have not varied"
    assert trials[1].informative and trials[1].curiosity_sd > 0
    assert trials[1].belief_accelerate > 0.5 > trials[1].belief_rest


def test_the_filter_is_seeded():
    first, again, other = (of_type(events_of(ride(80), seed=s), "trial") for s in (1, 1, 2))
    assert first == again != other


def test_with_a_tracker_alone_the_head_acts_and_the_network_judges():
    poses = simulate_wearer(np.repeat([0.0, 1.0], 6000), 100, seed=3)
    poses[9600:, :, 0] += 0.005 * np.arange(2400)[:, None]  # walks off at 0.5 m/s
    events = events_of(body_samples(poses), "demo")
    trials = {trial.t: trial for trial in of_type(events, "trial")}
    assert [(trials[t].action, trials[t].outcome) for t in (48, 96)] == [(0, 0), (0, 1)]
    assert (trials[112].action, trials[112].msdv) == (1, None)
    assert trials[112].speed == pytest.approx(0.5, abs=0.05)


def test_a_base_rate_over_half_calls_no_one_sick():
    model = replace(load_model(), slope=0.0, intercept=0.3)
    assert {trial.outcome for trial in of_type(events_of(head_samples(50), model), "trial")} == {0}


def test_self_reports_can_be_the_outcome():
    samples = merge(ride(40), make_samples([10, 26], Kind.REPORT, [[8], [7]]))
    trials = of_type(events_of(samples, outcome="report"), "trial")
    assert [(trial.t, trial.outcome) for trial in trials] == [(16, 1), (24, 1), (32, 0), (40, 0)]


@pytest.mark.parametrize(
    ("card", "alerts"),
    [
        ({"auc_interval": (0.7, 0.9)}, True),
        ({"auc_interval": (0.45, 0.9)}, False),
        ({"auc_interval": None, "architecture": "imported"}, True),
    ],
)
def test_p_sick_is_given_and_counts_only_for_a_model_with_skill_or_an_import(card, alerts):
    model = load_model("demo")
    model = replace(model, card=replace(model.card, **card))
    events = events_of(body_samples(wearer_poses(40, sickness=1)), model)
    assert [alert.evidence for alert in of_type(events, "alert")][-1:] == [
        ["p_sick", "time"]
    ] * alerts
    last = of_type(events, "estimate")[-1]
    assert last.score > 0.9 and (last.p_sick is not None) == (last.mitigation > 0) == alerts


def test_mitigation_is_seen_to_fade_when_tracking_is_lost():
    samples = merge(body_samples(wearer_poses(40, sickness=1)), make_samples(90, Kind.TICK))
    fading = [e for e in of_type(events_of(samples, "demo"), "estimate") if e.t > 40]
    assert {estimate.p_sick for estimate in fading} == {None}
    assert fading[0].mitigation > 0.5 and fading[-1].mitigation == 0


def test_a_pause_is_rest():
    paused = events_of(merge(ride(100), make_samples([30, 90], Kind.PAUSE, [[1], [0]])))
    dose = {estimate.t: estimate.dose for estimate in of_type(paused, "estimate")}
    assert dose[89] < dose[35]
    assert [trial.t for trial in of_type(paused, "trial") if 32 < trial.t < 96] == []
    assert state_changes(paused) == ["tracking", "paused", "tracking"]


def test_saying_not_paused_in_every_message_changes_nothing():
    motion = ride(30)
    motion["values"][:, 1:3] = np.nan
    assert events_of(merge(make_samples(motion["t"], Kind.PAUSE), motion)) == events_of(motion)


def test_a_new_wearer_starts_afresh_on_the_same_time_axis():
    second = MIXED.copy()
    second["t"] += 100
    samples = np.concatenate([MIXED, make_samples(45.05, Kind.NEW_WEARER), second])
    events = events_of(samples)
    first, later = ([e for e in of_type(events, "estimate") if e.wearer == w] for w in (0, 1))
    assert [e.t for e in later] == [e.t + 100 for e in first]
    assert [e.risk for e in later] == pytest.approx([e.risk for e in first], abs=0.01)
    assert [e.score for e in later] == pytest.approx([e.score for e in first], abs=0.01)
    assert_score_varies(first)


def test_a_source_that_cannot_feed_a_network_with_skill_is_refused_unless_it_has_app_data():
    with pytest.raises(ModelError, match="needs the torso and pelvis pose"):
        events_of(MIXED, "demo", Contents(("head",)))
    assert events_of(MIXED, "demo", Contents(("head",), has_app_data=True))


def test_a_rotation_only_source_gives_up_only_the_network():
    whole = events_of(head_samples(90))
    events = events_of(head_samples(90), contents=Contents(("head",), has_position=False))
    assert of_type(events, "estimate") == [
        e._replace(score=None) for e in of_type(whole, "estimate")[:89]
    ]
    assert "needs position" in of_type(events, "status")[-1].advice


def test_a_network_in_two_minds_does_not_make_the_alert_flap():
    sickness = np.interp(np.arange(30_000), (0, 30_000), (0.2, 0.6))
    events = events_of(body_samples(simulate_wearer(sickness, 100, seed=2027)), "demo")
    is_sure = np.array([e.p_sick > 0.7 for e in of_type(events, "estimate") if e.p_sick])
    assert np.diff(is_sure).sum() >= 7
    assert 1 <= len(of_type(events, "alert")) <= 4


def test_a_log_of_angles_alone_replays_with_the_defaults(tmp_path):
    t = np.arange(0, 61, 0.05)
    rows = np.column_stack([t, 40 * np.sin(t / 3), 8 * np.sin(t / 2), 2 * np.sin(t)])
    np.savetxt(
        path := tmp_path / "video.csv", rows, "%.3f", ",", header="time,yaw,pitch,roll", comments=""
    )
    recording = open_recording(path)
    events = events_of(recording.samples(), contents=recording.contents)
    assert of_type(events, "estimate")[-1].risk == pytest.approx(0.05, abs=0.025)
