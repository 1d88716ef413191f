import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs.base.arrays import new_state
from sealegs.base.jit import kernel
from sealegs.edge.kernels.sickness.alerts import Alerts, Thresholds, start_alerts, step_alerts
from sealegs.edge.kernels.sickness.forecast import Forecast
from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.streams import events_of, of_type

NAN = math.nan


@kernel
def _follow(alerts, thresholds, forecast, probabilities, step_s, out):
    a, f = alerts[0], forecast[0]
    start_alerts(a)
    f.provoked_s = 100.0
    for i in range(len(probabilities)):
        f.risk = probabilities[i]
        out[0, i] = step_alerts(a, thresholds[0], f, step_s)
        out[1, i], out[2, i] = a.level, a.strength


def follow(probabilities, step_s=0.1, thresholds=(0.4, 0.7, 0.1)):
    """Whether the level changed, the level and the mitigation at each step."""
    limits, out = new_state(Thresholds), np.empty((3, len(probabilities)))
    limits[0] = thresholds
    _follow(
        new_state(Alerts), limits, new_state(Forecast), np.array(probabilities, float), step_s, out
    )
    return out


def test_a_level_holds_until_the_probability_is_well_below_it():
    changed, level, _ = follow([0.39, 0.4, 0.31, 0.7, 0.61, 0.59, 0.69, 0.29, 0.39, 0.9, 0.35, NAN])
    assert level.tolist() == [0, 1, 1, 2, 2, 1, 1, 0, 0, 2, 1, 0]
    assert (changed == (np.diff(level, prepend=0) != 0)).all()


def test_a_wide_hysteresis_cannot_hold_an_alert_for_ever():
    assert follow([0.5, 0.03], thresholds=(0.1, 0.7, 0.099))[1].tolist() == [1, 0]


@given(st.lists(st.floats(0, 1) | st.just(NAN), min_size=1), st.integers(1, 80))
def test_mitigation_is_bounded_and_never_jumps(probabilities, repeat):
    mitigation = follow(np.repeat(probabilities, repeat))[2]
    steps = np.diff(mitigation, prepend=0)
    assert 0 <= mitigation.min() <= mitigation.max() <= 1
    assert -0.01 - 1e-12 <= steps.min() <= steps.max() <= 0.02 + 1e-12


def test_mitigation_settles_higher_for_a_higher_probability():
    settled = [follow([p] * 200)[2][-1] for p in (0.29, 0.4, 0.55, 0.7, 0.86)]
    assert settled[0] == 0 and settled[-1] == 1 and (np.diff(settled) > 0).all()


def test_mitigation_fades_out_when_the_probability_is_unknown():
    mitigation = follow([0.95] * 200 + [NAN] * 200)[2]
    assert mitigation[[199, 249, -1]] == pytest.approx([1, 0.5, 0])
    assert follow([0.95, NAN], step_s=3600.0)[2].tolist() == [1, 0]


@pytest.mark.parametrize("fms", [2, 4, 6, 7, 9])
def test_steady_reports_under_steady_motion_do_not_flap(fms):
    motion = make_samples(np.arange(0, 600, 0.5), Kind.MOTION, [[3, 2, 40]])
    events = events_of(merge(motion, make_samples(np.arange(0, 600, 60), Kind.REPORT, [[fms]])))
    assert len([alert for alert in of_type(events, "alert") if alert.t > 121]) <= 1
    mitigation = [e.mitigation for e in of_type(events, "estimate") if e.t > 190]
    assert (mitigation - np.minimum.accumulate(mitigation)).max() < 0.1
