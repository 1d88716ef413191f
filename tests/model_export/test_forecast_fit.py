import json
import math

import numpy as np
import pytest

from sealegs.base.errors import DataError
from sealegs.edge.kernels.event_schema import Alert
from sealegs.edge.model.file import shipped_forecast
from sealegs.edge.model.forecast import constants_of
from sealegs.firmware_io.samples import Kind, make_samples, merge
from sealegs.model_export.data.folds import fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.fit import (
    REPORT_INTERVALS_S,
    fit_constants,
    fit_forecast,
    risks,
    steps_of,
)
from sealegs.model_export.forecast.visits import visit_of
from tests.support.streams import events_of, head_samples, of_type, ride
from tools.dense_fms import load_rides, visits_of
from tools.figures.forecast import alert_spans, lead_times

SHIPPED = shipped_forecast()


def visit_samples(pace, random, report_every_s=20, seconds=300):
    """A simulated rider who gets sick at their own pace."""
    t = np.arange(0, seconds + 0.1, 0.5)
    fms = np.clip(pace * t / 12 + random.normal(0, 1, len(t)), 0, 20)
    asked = slice(2 * report_every_s, None, 2 * report_every_s)
    motion = make_samples(t + 1000, Kind.MOTION, [[math.nan, 2, 30]])
    return merge(motion, make_samples(t[asked] + 1000, Kind.REPORT, fms[asked, None]))


def cohort(people=16, most_pace=1.0, visits=1, **ride):
    random = np.random.default_rng(0)
    return [
        visit_of(person, visit_samples(pace, random, **ride))
        for person, pace in enumerate(random.uniform(0, most_pace, people))
        for _ in range(visits)
    ]


def test_a_refit_moves_toward_its_data_and_says_how_good_it_is():
    hardy, frail = (fit_forecast(cohort(24, pace, visits=2)) for pace in (0.5, 2.0))
    assert hardy["fitted"]["gain"] < SHIPPED["fitted"]["gain"] < frail["fitted"]["gain"]
    card = json.loads(json.dumps(hardy, allow_nan=False))["card"]
    assert (
        card["held_out"]["returning, no reports"]["auc"]
        > card["held_out"]["new, no reports"]["auc"]
    )
    assert card["started_from"]["credit"] == SHIPPED["card"]["credit"]
    assert (card["participants"], card["sessions"]) == (24, 48)
    assert constants_of(hardy)["gain"] == hardy["fitted"]["gain"]


def test_a_constant_that_the_data_cannot_show_stays_as_shipped():
    fitted = fit_forecast(cohort())["fitted"]  # no one gave an MSSQ
    assert fitted["mssq_weight"] == SHIPPED["fitted"]["mssq_weight"]


@pytest.mark.parametrize(
    ("visits", "cause"),
    [
        (list, "0 participants"),
        (lambda: [visit_of(1, make_samples([], Kind.TICK))], "0 participants"),
        (lambda: cohort(people=5), "5 participants have usable reports, and it needs 8"),
        (lambda: cohort(seconds=60), "0 reported feeling sick"),
        (lambda: cohort(report_every_s=200), "16 reports"),
    ],
)
def test_too_little_data_is_named(visits, cause):
    with pytest.raises(DataError, match=cause):
        fit_forecast(visits())


def test_folds_keep_a_person_together():
    person = np.random.default_rng(0).integers(0, 23, 500)
    folds = fold_of_each(person % 3 == 0, person, seed=0)
    assert len(set(zip(person, folds, strict=True))) == 23
    assert sorted(len(set(person[folds == fold])) for fold in range(5)) == [4, 4, 5, 5, 5]


def test_calibration_error_does_not_let_bands_cancel():
    sick, risk = np.array([0, 1, 0, 1.0]), np.array([0.25, 0.25, 1.0, 1.0])
    assert calibration_error(risk, sick) == pytest.approx((0.25 + 0.5) / 2)


def test_an_outcome_is_the_report_30_s_later():
    reports = make_samples([10, 40, 90, 95], Kind.REPORT, [[9], [7], [8], [math.nan]])
    moments = visit_of(1, merge(ride(100), reports)).moments
    forecasts = moments[np.isnan(moments["fms"])]
    assert (forecasts["t"].tolist(), forecasts["sick"].tolist()) == ([10, 60], [0, 1])


def rig_with_a_pause_column():
    t = np.arange(0, 300, 0.05)
    rig = np.column_stack([4 * np.sin(t), np.zeros((len(t), 5)), np.ones(len(t))])
    return merge(
        make_samples(t, Kind.RIG, rig), make_samples(t, Kind.PAUSE, (t // 50 == 2)[:, None])
    )


@pytest.mark.parametrize("source", [ride(300), head_samples(300), rig_with_a_pause_column()])
def test_the_fit_sees_the_risk_that_the_pipeline_gives(source):
    t = np.arange(17.0, 300, 17)
    reports = make_samples(t, Kind.REPORT, 6 + 5 * np.sin(t[:, None]))
    samples = merge(make_samples(0, Kind.MSSQ, [25]), source, reports)
    steps = steps_of([visit_of(1, samples)])
    steps = steps[steps["interval"] == list(REPORT_INTERVALS_S).index("a report every 15 s")]
    steps["moment"]["mssq"] = 25
    risk = risks(steps, SHIPPED["fitted"])
    on_device = {e.t: e.risk for e in of_type(events_of(samples), "estimate")}
    asked = steps["moment"]["t"][np.isfinite(risk)]
    assert len(asked) > 10 and np.nanmax(risk) > 0.2
    assert risk[np.isfinite(risk)] == pytest.approx([on_device[at] for at in asked], abs=0.001)


def test_alerts_are_judged_by_what_followed_them():
    levels = {10: 1, 15: 2, 50: 0, 100: 1, 110: 0, 300: 1}
    spans = alert_spans([Alert("alert", 0, t, level, 0.5, []) for t, level in levels.items()])
    assert spans == [(10, 50), (100, 110), (300, math.inf)]
    assert lead_times(spans, np.array([40.0, 41, 60, 200])) == [30, 0]


def test_the_shipped_forecast_is_the_fit_to_the_public_rides(shared):
    refit = fit_constants(steps_of(visits_of(load_rides())), None)
    assert refit == pytest.approx(SHIPPED["fitted"], rel=0.03)
