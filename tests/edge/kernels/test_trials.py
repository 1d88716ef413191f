import math

import numpy as np
import pytest

from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.streams import events_of, head_samples, of_type

NAN = math.nan
T = np.arange(401) / 10
SWAY = 2 * np.sin(np.pi * T / 4)  # one period a trial
SWAY_MSDV = 4.0  # the root of 8 s at a mean square of 2


def given(speed=NAN, accel=NAN, turn_rate=NAN):
    values = np.broadcast_arrays(T, speed, accel, turn_rate)[1:]
    return make_samples(T, Kind.MOTION, np.column_stack(values))


def trials_of(*streams, **settings):
    """All but the first, which the half-second averages start late."""
    trials = of_type(events_of(merge(*streams), **settings), "trial")
    return [trial for trial in trials if trial.t > 8]


@pytest.mark.parametrize("jitter", [0.0, 0.01])
def test_a_steady_speed_leaves_msdv_to_the_acceleration_given(jitter):
    trials = trials_of(given(np.random.default_rng(0).normal(3, jitter, len(T)), SWAY))
    assert [trial.msdv for trial in trials] == pytest.approx([SWAY_MSDV] * 4, rel=0.05)
    assert {(trial.action, trial.outcome) for trial in trials} == {(1, 1)}


def test_a_speed_that_changes_outranks_the_acceleration_given():
    trials = trials_of(given(3 + SWAY, 9))
    assert trials == trials_of(given(3 + SWAY))
    assert trials[0].msdv == pytest.approx(SWAY_MSDV * np.pi / 4, rel=0.05)


def test_a_steady_speed_alone_is_no_dose():
    assert {(trial.msdv < 1e-6, trial.outcome) for trial in trials_of(given(3))} == {(True, 0)}


@pytest.mark.parametrize("motion", [given(accel=SWAY), given(turn_rate=40)])
@pytest.mark.parametrize("outcome", ["auto", "report"])
def test_no_speed_of_any_kind_is_no_trial(motion, outcome):
    assert trials_of(motion, make_samples(1, Kind.REPORT, [9]), outcome=outcome) == []


def test_without_virtual_speed_the_head_acts():
    head = head_samples(40.1)
    trials, alone = trials_of(head, given(accel=SWAY)), trials_of(head)
    assert [trial.msdv for trial in trials] == pytest.approx([SWAY_MSDV] * 4, rel=0.05)
    assert trials[-1].speed == alone[-1].speed > 0


def test_a_turn_rate_alone_gives_no_msdv():
    streams = head_samples(40.1), given(turn_rate=40)
    assert {trial.msdv for trial in trials_of(*streams)} == {None}
    assert trials_of(*streams, outcome="msdv") == []
