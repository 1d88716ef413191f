import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from sealegs.base.arrays import new_state
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.motion import (
    Motion,
    expect_jump,
    push_motion,
    push_rig,
    start_motion,
    step_motion,
)
from sealegs.firmware_io.samples import Kind, make_samples, merge

NAN = math.nan
RATES_HZ = [2, 5, 10, 30, 72, 120]
SPEED, ACCEL, TURN, SPEED_CHANGE, LIVE = range(5)


@kernel
def _drive(state, samples, arrival, ticks):
    m, taken = state[0], 0
    start_motion(m)
    for tick in range(len(ticks)):
        now = (tick + 1) / 10
        while taken < len(samples) and arrival[taken] <= now:
            sample = samples[taken]
            if sample.kind == Kind.RIG:
                push_rig(m, sample.t, sample.values)
            elif sample.kind == Kind.MOTION:
                push_motion(m, sample.t, sample.values[0], sample.values[1], sample.values[2])
            else:
                expect_jump(m)
            taken += 1
        step_motion(m, now)
        row = ticks[tick]
        row[0], row[1], row[2], row[3] = m.speed, m.accel, m.turn_rate, m.speed_change
        row[4] = m.live


def drive(samples, seconds=None, arrival=None, state=None):
    """What the kernel publishes at each tick."""
    ticks = np.zeros((int(10 * (seconds or samples["t"][-1])), 5))
    arrival = samples["t"] if arrival is None else arrival
    _drive(new_state(Motion) if state is None else state, samples, arrival.copy(), ticks)
    return ticks


def times(rate_hz, seconds=60, jitter=0.0):
    steps = np.arange(int(seconds * rate_hz) + 1)
    return (steps + np.random.default_rng(1).uniform(0, jitter, len(steps))) / rate_hz


def rig(t, x=0.0, z=0.0, yaw_deg=0.0):
    poses = np.zeros((len(t), 7))
    half = np.radians(yaw_deg) / 2
    poses[:, 0], poses[:, 2], poses[:, 4], poses[:, 6] = x, z, np.sin(half), np.cos(half)
    return make_samples(t, Kind.RIG, poses)


def direct(t, speed=NAN, accel=NAN, turn=NAN):
    return make_samples(
        t, Kind.MOTION, np.column_stack(np.broadcast_arrays(t, speed, accel, turn))[:, 1:]
    )


def surge(t, strength):
    """A ride that speeds up, slows down and swings about: rig, and speed, accel and turn rate."""
    speed, accel = strength * (3 + 2 * np.sin(0.8 * t)), strength * 1.6 * np.cos(0.8 * t)
    poses = rig(
        t, x=strength * (3 * t - 2.5 * np.cos(0.8 * t)), yaw_deg=strength * 50 * np.sin(0.6 * t)
    )
    return poses, (speed, accel, strength * 30 * np.cos(0.6 * t))


@pytest.mark.parametrize("strength", [0.3, 1, 5])
@pytest.mark.parametrize("jitter", [0.0, 0.5])
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_every_rate_and_form_gives_the_true_motion(rate_hz, jitter, strength):
    t = times(rate_hz, 120, jitter)
    poses, (speed, accel, turn) = surge(t, strength)
    truth = np.abs(surge(times(100, 120), strength)[1]).mean(axis=1)
    for samples in (poses, direct(t, speed, accel, turn), direct(t, speed, turn=turn)):
        assert drive(samples).mean(axis=0)[:3] == pytest.approx(truth, rel=0.06)


def test_a_given_speed_matches_four_plain_filters_in_a_row():
    t = times(10, 30)
    smooth = speed = 3 + 0.5 * np.sin(0.8 * t) ** 2
    for _ in range(4):
        smooth = speed[0] + lfilter([0.6], [1, -0.4], smooth - speed[0])
    ticks = drive(direct(t, speed))
    assert ticks[30:, SPEED] == pytest.approx(smooth[31:], abs=1e-4)
    assert ticks[30:, SPEED_CHANGE] == pytest.approx(np.diff(smooth)[30:] / 0.1, abs=1e-4)


@pytest.mark.parametrize("rate_hz", [2, 120])
def test_cornering_is_acceleration_but_not_a_change_of_speed(rate_hz):
    t = times(rate_hz)
    ticks = drive(rig(t, 20 * np.cos(t / 2), 20 * np.sin(t / 2), np.degrees(t / 2)))[80:]
    assert ticks.mean(axis=0)[:3] == pytest.approx([10, 5, 28.6], rel=0.02)
    assert np.abs(ticks[:, SPEED_CHANGE]).max() < 0.1


@pytest.mark.parametrize("announced", [False, True])
@pytest.mark.parametrize("in_a_row", [1, 2, 3])
@pytest.mark.parametrize("speed", [0, 2, 25])
@pytest.mark.parametrize("jitter", [0.0, 0.3])
@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_jumps_add_no_motion(rate_hz, jitter, speed, in_a_row, announced):
    t = times(rate_hz, 40, jitter)
    jumps = np.zeros(len(t))
    for start_s in (10, 14, 21, 30):
        jumps[start_s * rate_hz : start_s * rate_hz + in_a_row] = 1
    count = np.cumsum(jumps)
    samples = rig(t, x=speed * t + 6 * count, z=-3 * count, yaw_deg=30 * count)
    if announced:
        samples = merge(make_samples(t[jumps > 0], Kind.TELEPORT), samples)
    ticks = drive(samples)
    assert ticks[:, [ACCEL, TURN, SPEED_CHANGE]] == pytest.approx(0, abs=1e-6)
    assert ticks[40:, SPEED] == pytest.approx(speed, abs=1e-6)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_endless_short_hops_and_snaps_add_no_motion(rate_hz):
    t = times(rate_hz)
    ticks = drive(rig(t, x=1.0 * (t // 1), yaw_deg=15 * ((t + 0.5) // 1)))
    assert ticks[:, :LIVE] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_jumps_leave_the_motion_around_them(rate_hz):
    t = times(rate_hz)
    smooth, _ = surge(t, 1)
    jumping = rig(
        t, smooth["values"][:, 0] + 8 * (t // 7), yaw_deg=50 * np.sin(0.6 * t) + 45 * (t // 9)
    )
    assert drive(jumping).mean(axis=0)[:3] == pytest.approx(
        drive(smooth).mean(axis=0)[:3], rel=0.06
    )


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("start_s", [5.01, 5.13])
def test_a_joystick_start_and_stop_count_in_full(rate_hz, start_s):
    t = times(rate_hz, 20)
    pushed_s = np.clip(t - start_s, 0, 6)
    totals = drive(rig(t, x=3 * pushed_s, yaw_deg=60 * pushed_s)).sum(axis=0) / 10
    assert totals[[ACCEL, TURN]] == pytest.approx([6, 360], rel=0.15)


@pytest.mark.parametrize("rate_hz", [2, 72])
def test_stopping_at_an_announced_jump_is_not_braking(rate_hz):
    t = times(rate_hz, 20)
    poses = rig(t, x=np.where(t < 10, 8 * t, 500))
    ticks = drive(merge(make_samples(10, Kind.TELEPORT), poses))
    assert ticks[:, ACCEL] == pytest.approx(0, abs=1e-6)
    assert ticks[[90, -1], SPEED] == pytest.approx([8, 0], abs=1e-6)


def test_an_apps_own_derivative_of_a_teleport_is_not_motion():
    t = times(90, 20)
    speed = np.where(np.arange(len(t)) % 400 == 200, 300.0, 1.0)
    ticks = drive(direct(t, speed, np.diff(speed, prepend=1) * 90, 3 * (speed - 1)))
    assert ticks[:, [ACCEL, TURN, SPEED_CHANGE]] == pytest.approx(0, abs=1e-6)


def test_an_announced_jump_is_left_out_of_given_values_too():
    t = times(2, 20)
    spike = np.where(t == 10, 1.0, 0.0)
    samples = merge(make_samples(10, Kind.TELEPORT), direct(t, 2 * spike, 4 * spike, 60 * spike))
    assert not drive(samples)[:, :LIVE].any()


def test_a_rig_moved_by_slower_physics_steps_is_still_moving():
    t = times(120, 30)
    assert drive(rig(t, x=20 * (t // 0.02) * 0.02))[30:, SPEED] == pytest.approx(20, rel=0.05)


def test_given_values_outrank_the_rig_and_may_come_in_separate_messages():
    t = times(10, 10)
    samples = merge(rig(t, x=2 * t, yaw_deg=20 * t), direct(t, turn=-7.0), direct(t, accel=3.0))
    assert drive(samples)[-1, :3] == pytest.approx([2, 3, 7])


def test_a_burst_of_late_samples_loses_nothing():
    t = times(60)
    samples = direct(t, turn=np.where(t % 1 < 0.5, 80.0, 0.0))
    late, prompt = (drive(samples, arrival=at)[20:, TURN].mean() for at in (np.ceil(t), t))
    assert late == pytest.approx(prompt, rel=0.05) and prompt > 30


def test_silence_is_rest_and_the_return_is_no_jolt():
    t = times(30, 30)
    t = t[(t < 10) | (t > 20)]
    ticks = drive(rig(t, x=np.where(t < 10, 5 * t, -2 * t), yaw_deg=20 * t))
    assert ticks[90, LIVE] and not ticks[125:195].any()
    assert ticks[-1, :3] == pytest.approx([2, 0, 20], abs=1e-6)
    assert ticks[:, ACCEL].max() < 1e-6


@given(
    st.lists(st.tuples(st.booleans(), st.floats(), st.lists(st.floats(), min_size=7, max_size=7)))
)
def test_no_input_poisons_the_state(junk):
    t = times(10, 30)
    good = rig(t, x=2 * t, yaw_deg=10 * t)
    bad = [make_samples(at, Kind.RIG if pose else Kind.MOTION, row) for pose, at, row in junk]
    samples = np.concatenate([good[:50], *bad, good[50:]])
    ticks = drive(samples, 30, np.concatenate([t[:50], np.full(len(bad), t[49]), t[50:]]))
    assert np.isfinite(ticks).all()
    assert ticks[-1, :3] == pytest.approx([2, 0, 10], abs=1e-6)


def test_starting_again_forgets_everything():
    state, (poses, values) = new_state(Motion), surge(times(30, 10), 1)
    drive(merge(surge(times(30, 10), 4)[0], direct(times(30, 10), *values)), state=state)
    assert (drive(poses, state=state) == drive(poses)).all()


def test_real_walks_agree_at_2_and_50_hz_and_hold_both_actions(shared):
    walks = sorted((shared / "data" / "navigation").glob("*.csv"))
    assert len(walks) == 3
    for path in walks:
        lines = path.read_text().translate(str.maketrans(";()", ",  ")).splitlines()
        rows = np.loadtxt(lines[1:], delimiter=",", usecols=range(8))
        samples = make_samples(rows[:, 0], Kind.RIG, rows[:, 1:])
        ticks = drive(samples)
        # At 50 Hz each start is seen, and its first tenths of a second count for less.
        assert drive(samples[::25].copy()).mean(axis=0)[:3] == pytest.approx(
            ticks.mean(axis=0)[:3], rel=0.1
        )
        trial_speeds = ticks[: len(ticks) // 80 * 80, SPEED].reshape(-1, 80).mean(axis=1)
        assert trial_speeds.min() < 1.3 < trial_speeds.max() < 4
