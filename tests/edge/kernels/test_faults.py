"""Faults in the poses or their timing, through the whole pipeline."""

import numpy as np
import pytest

from sealegs.base.conventions import AXES
from sealegs.firmware_io.poses import angles_deg
from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.streams import (
    assert_score_varies,
    body_samples,
    events_of,
    of_type,
    poses_of,
    state_changes,
    wearer_poses,
)

AT = 3000  # 30 s


@pytest.fixture
def poses():
    return wearer_poses(70, sickness=0.35)


def p_sick(events):
    return {e.t: e.p_sick for e in of_type(events, "estimate") if e.p_sick is not None}


def run(poses_or_samples):
    is_poses = poses_or_samples.ndim == 3
    return events_of(body_samples(poses_or_samples) if is_poses else poses_or_samples, "demo")


def assert_unswung(events, clean, tolerance=0.03):
    found, expected = p_sick(events), p_sick(run(clean))
    assert_score_varies(events)
    assert found.keys() == expected.keys()
    assert max(abs(found[t] - expected[t]) for t in found) <= tolerance
    assert state_changes(events) == ["warming_up", "tracking"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda pose: pose * np.nan,
        lambda pose: pose * 0,
        lambda pose: [0, 0, 0, 0, 0, 0, 1],
        lambda pose: pose + np.array([0.03, 0, 0, 0, 0, 0, 0]),
        lambda pose: pose + np.array([0, 0.7, 0, 0, 0, 0, 0]),
        lambda pose: [*pose[:3], 0.5, 0.5, 0.5, 0.5],
        lambda pose: [np.inf, *pose[1:]],
    ],
    ids=["nan", "zeros", "zero angles", "3 cm", "70 cm", "wild turn", "infinite"],
)
def test_a_damaged_frame_is_counted_and_leaves_the_estimate_alone(poses, damage):
    damaged = poses.copy()
    damaged[AT, 1] = damage(poses[AT, 1])
    events = run(damaged)
    assert_unswung(events, poses)
    assert of_type(events, "status")[-1].corrupt == 1


def test_clean_movement_is_not_taken_for_damage(poses):
    last = of_type(run(poses), "status")[-1]
    assert (last.corrupt, last.dropped) == (0, 0)


def test_quaternion_sign_flips_change_nothing(poses):
    flipped = poses.copy()
    flipped[::3, :, 3:] *= -1
    events = run(flipped)
    assert events == run(poses)
    assert_score_varies(events)


def test_a_hemisphere_flip_is_undone(poses):
    flipped = poses.copy()
    flipped[AT : AT + 900, 0, :3] *= -1
    events = run(flipped)
    assert events == run(poses)
    assert_score_varies(events)


@pytest.mark.parametrize(("shift_m", "announced"), [(0.8, False), (0.06, False), (0.02, True)])
def test_a_recentre_is_not_movement(poses, shift_m, announced):
    moved = poses.copy()
    turned = angles_deg(poses[AT:, 0, 3:], AXES["openxr"]) + np.array([100 * shift_m, 0, 0])
    moved[AT:, 0] = poses_of(poses[AT:, 0, :3], turned)
    moved[AT:, :, 0] += shift_m
    notice = make_samples([29.995] * announced, Kind.RECENTRE, np.zeros((int(announced), 0)))
    assert_unswung(run(merge(body_samples(moved), notice)), poses, tolerance=0.1)


def test_a_slow_tracker_behind_a_fast_link_is_not_a_staircase(poses):
    assert_unswung(run(body_samples(np.repeat(poses, 3, axis=0), 300)), poses)


def test_a_short_gap_is_bridged(poses):
    samples = body_samples(poses)
    assert_unswung(run(samples[abs(samples["t"] - 30) > 0.15]), poses, tolerance=0.1)


@pytest.mark.parametrize("fault", ["gap", "frozen", "one sensor"])
def test_after_a_long_loss_it_says_so_and_warms_up_again(poses, fault):
    if fault == "frozen":
        poses[AT : AT + 500] = poses[AT]
    samples = body_samples(poses)
    absent = (samples["t"] > 30) & (samples["t"] < 35) & (fault != "frozen")
    if fault == "one sensor":
        absent &= samples["kind"] == Kind.TORSO
    events = run(samples[~absent])
    assert state_changes(events) == ["warming_up", "tracking", "lost", "warming_up", "tracking"]
    assert [t for t in p_sick(events) if 31 < t < 55] == []
    assert 55 in p_sick(events)
    lost = next(status for status in of_type(events, "status") if status.state == "lost")
    assert lost.missing == (["torso"] if fault == "one sensor" else ["head", "torso", "pelvis"])


def test_times_that_repeat_or_go_back_are_dropped_and_counted(poses):
    samples = body_samples(poses)
    samples["t"][[9000, 9300, 9600, 9900]] -= [0.01, 0.3, 500, np.nan]
    events = run(samples)
    assert_unswung(events, poses)
    assert of_type(events, "status")[-1].dropped == 4


@pytest.mark.parametrize("wild_t", [0, 400])
def test_one_frame_with_a_wild_time_does_not_move_the_clock(poses, wild_t):
    samples = merge(body_samples(poses), make_samples(30, Kind.RIG, [0, 0, 0, 0, 0, 0, 1]))
    samples["t"][samples["t"] == 30] = wild_t
    assert_unswung(run(samples), poses)


def test_a_clock_that_restarts_does_not_end_the_stream(poses):
    samples = body_samples(poses)
    samples["t"][3 * AT :] -= 30
    events = run(samples)
    assert list(p_sick(events))[:49] == list(range(20, 69))
    assert state_changes(events) == ["warming_up", "tracking"]


def test_a_gap_of_years_passes_in_a_few_events(poses):
    samples = body_samples(poses)
    samples["t"][3 * AT :] += 1e8
    events = run(samples)
    assert len(events) < 200
    assert max(p_sick(events)) > 1e8
