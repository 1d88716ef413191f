"""The signal kernels against plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from sealegs.base.conventions import AXES
from sealegs.edge.model.features import Features, channels_of
from sealegs.firmware_io.poses import angles_deg, poses_to
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.model_export.data.network_inputs import stream_steps, windows
from sealegs.sim.wearer import simulate_wearer
from tests.support.streams import head_samples, poses_of, smooth_head

UNSCALED = Features(scaling="fixed", angles="continuous", mean=(0,) * 6, sd=(1,) * 6)


def channels_at(t):
    return np.column_stack(smooth_head(t))


@pytest.mark.parametrize("rate_hz", [30, 50, 60, 72, 100, 240])
def test_any_native_rate_lands_on_the_60_hz_grid(rate_hz):
    t = np.arange(41 * rate_hz) / rate_hz
    times, found = windows(head_samples(41, rate_hz), UNSCALED, every_s=20)
    expected = [np.interp(np.arange(2400) / 60, t, channel) for channel in channels_at(t).T]
    assert times.tolist() == [20, 40]
    np.testing.assert_allclose(found.reshape(-1, 6), np.transpose(expected), atol=1e-4)


def test_window_z_score_matches_numpy():
    features = Features(scaling="window", angles="continuous")
    _, found = windows(head_samples(21, 60), features, every_s=20)
    raw = channels_at(np.arange(1200) / 60)
    np.testing.assert_allclose(found[0], (raw - raw.mean(0)) / raw.std(0), atol=1e-5)


def test_stream_inputs_match_numpy():
    steps = stream_steps(head_samples(30, 60), Features(angles="continuous"))
    raw, floor = channels_at(np.arange(1800) / 60), np.repeat([0.0005, 0.05], 3)
    assert steps.ready.tolist() == [False] * 19 + [True] * 11
    for t, second, amplitude in zip(steps.t, steps.second, steps.amplitude, strict=True):
        trailing = raw[max(round(60 * t) - 1200, 0) : round(60 * t)]
        new, sd = trailing[-60:], np.maximum(trailing.std(0), floor)
        change = np.sqrt(np.mean((new[6:] - new[:-6]) ** 2, axis=0))
        decades = np.log10(np.maximum([sd / floor, 5 * change / floor], 1)).ravel()
        np.testing.assert_allclose(second, np.clip((new - trailing.mean(0)) / sd, -5, 5), atol=1e-5)
        np.testing.assert_allclose(amplitude, np.minimum(decades, 3.5), atol=1e-5)


@pytest.mark.parametrize("axes", list(AXES))
@pytest.mark.parametrize("angles", ["wrapped", "positive"])
def test_an_imported_model_gets_its_own_axes_units_and_order(axes, angles):
    order = [5, 0, 3, 2, 1, 4]
    names = tuple(channels_of(("head",))[i] for i in order)
    features = replace(UNSCALED, channels=names, axes=axes, length_unit="in", angles=angles)
    t = np.arange(1201) / 60
    position, turn = smooth_head(t)
    poses = poses_of(position, turn + np.array([170, 0, 0]))
    _, found = windows(make_samples(t, Kind.HEAD, poses), features, every_s=20)
    own_angles = angles_deg(poses[:, 3:], AXES[axes])
    own_angles = own_angles % 360 if angles == "positive" else own_angles
    expected = np.column_stack(
        [poses_to(np.pad(position, ((0, 0), (0, 4))), AXES[axes])[:, :3] / 0.0254, own_angles]
    )
    np.testing.assert_allclose(found[0], expected[:1200, order], atol=1e-3)


@pytest.mark.parametrize("axis", [0, 1], ids=["yaw through 180", "pitch through 90"])
def test_full_turns_with_sign_flips_give_a_straight_line(axis):
    t = np.arange(21 * 72) / 72
    turn = np.zeros((len(t), 3))
    turn[:, axis] = 50 * t
    poses = poses_of(np.ones((len(t), 3)), turn)
    poses[np.random.default_rng(0).random(len(t)) < 0.5, 3:] *= -1
    features = replace(UNSCALED, angles="integrated")
    _, found = windows(make_samples(t, Kind.HEAD, poses), features, every_s=20)
    np.testing.assert_allclose(found[0, :, 3 + axis], 50 * np.arange(1200) / 60, atol=1e-3)


def test_still_and_absent_channels_stay_calm():
    samples = head_samples(40)
    samples["values"][:, 0] = 0
    samples["values"][:, 1] = 1.6 + np.random.default_rng(0).integers(0, 2, len(samples)) * 1.1e-4
    second = stream_steps(samples, Features()).second
    assert not second[..., 0].any()
    assert abs(second[..., 1]).max() < 0.2


def test_z_scores_are_as_exact_after_six_hours_far_from_the_origin():
    lap = head_samples(100, 30)  # every wave of `smooth_head` repeats after 100 s
    samples = np.tile(lap, 6 * 36)
    samples["t"] = 1.7e9 + np.arange(len(samples)) / 30
    samples["values"][:, 0] += 5000
    second = stream_steps(samples, Features(angles="continuous")).second
    np.testing.assert_allclose(second[-79:], second[20:99], atol=1e-4)


@pytest.mark.parametrize("break_kind", [Kind.TICK, Kind.NEW_WEARER])
def test_each_window_is_z_scored_by_its_own_rows_after_a_gap_or_a_new_wearer(break_kind):
    features = Features(channels_of(["head"]), scaling="window")
    parts = []
    for seed, (start_s, seconds) in enumerate([(0, 21), (30, 40)]):
        poses = simulate_wearer(np.ones(60 * seconds), 60, seed)[:, 0]
        parts.append(make_samples(start_s + np.arange(len(poses)) / 60, Kind.HEAD, poses))
    between = make_samples(np.array([25.0]), break_kind)
    _, inputs = windows(np.concatenate([parts[0], between, parts[1]]), features, every_s=0.1)
    assert len(inputs) > 200
    np.testing.assert_allclose(inputs.mean(axis=1), 0, atol=1e-4)
    np.testing.assert_allclose(inputs.std(axis=1), 1, atol=1e-4)
