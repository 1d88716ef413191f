import json
import math
from dataclasses import replace

import numpy as np
import pytest

from sealegs.base.errors import DataError
from sealegs.edge.kernels.event_schema import Alert, Estimate
from sealegs.edge.model.file import load_model
from sealegs.edge.model.forecast import coefficients_of, shipped_forecast
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.model_export.data.folds import fold_of_each
from sealegs.model_export.evaluation.calibration import calibration_error
from sealegs.model_export.forecast.examples import Session, outcomes_of, trace, withhold
from sealegs.model_export.forecast.fit import fit_forecast
from tools.dense_fms import CREDIT, DATA, load_rides
from tools.figures.forecast import alert_spans, judge_alerts

SHIPPED = shipped_forecast()


def cohort(people=16, report_every_s=20, motion=True, mssq=False, p_sick=None, seconds=300):
    """Simulated riders who get sick at their own pace. `p_sick` is "skilled" or "noise"."""
    random, sessions = np.random.default_rng(0), []
    t = np.arange(0, seconds + 0.1, 0.5)
    for person in range(people):
        pace = random.uniform(0, 1)
        fms = np.clip(pace * t / 12 + random.normal(0, 1, len(t)), 0, 20)
        asked = slice(2 * report_every_s, None, 2 * report_every_s)
        parts = [make_samples(0, Kind.TICK), make_samples(t[asked], Kind.REPORT, fms[asked, None])]
        if motion:
            parts.append(make_samples(t, Kind.MOTION, [[math.nan, 2, 30]]))
        if mssq:
            parts.append(make_samples(0, Kind.MSSQ, [40 * pace]))
        traces = {
            "skilled": 1 / (1 + np.exp(8 - pace * (t + 30) / 12)),
            "noise": random.random(len(t)),
        }
        samples = merge(*parts)
        samples["t"] += 1000
        sessions.append(Session(f"p{person}", samples, p_sick and (t, traces[p_sick])))
    return sessions


def test_rows_without_data_stay_as_shipped():
    forecast = json.loads(json.dumps(fit_forecast(cohort()), allow_nan=False))
    card = forecast["card"]
    assert card["rows_not_refitted"] == ["mssq", "motion+mssq"]
    assert forecast["weights"]["motion+mssq"] == SHIPPED["weights"]["motion+mssq"]
    assert forecast["weights"]["motion"] != SHIPPED["weights"]["motion"]
    assert card["held_out"]["motion"]["every report"]["auc"] > 0.9
    assert card["started_from"]["credit"] == SHIPPED["card"]["credit"]
    assert card["participants"] == 16 and not card["uses_p_sick"]
    assert coefficients_of(forecast)["weights"][0, :, 1:].min() >= 0


def test_reports_and_mssq_alone_are_enough():
    card = fit_forecast(cohort(motion=False, mssq=True, report_every_s=60))["card"]
    assert list(card["held_out"]) == ["reports_only", "mssq"]


def test_one_report_a_session_does_not_unlearn_what_reports_mean():
    weights = fit_forecast(cohort(people=50, report_every_s=200))["weights"]["motion"]
    assert weights["worst_report"] == SHIPPED["weights"]["motion"]["worst_report"]


@pytest.mark.parametrize(("p_sick", "joins"), [("skilled", True), ("noise", False)])
def test_p_sick_joins_only_if_it_helps_unseen_people(p_sick, joins):
    forecast = fit_forecast(cohort(report_every_s=60, p_sick=p_sick))
    assert forecast["card"]["uses_p_sick"] == joins
    for row in ("p_sick", "motion+p_sick"):
        assert (forecast["weights"].get(row, {}).get("p_sick", 0) > 1) == joins


@pytest.mark.parametrize(
    ("sessions", "cause"),
    [
        ([], "0 participants"),
        ([Session(1, make_samples([], Kind.TICK))], "0 participants"),
        (cohort(people=5), "5 participants have usable reports, and it needs 8"),
        (cohort(seconds=60), "0 reported feeling sick"),
        (cohort(report_every_s=200), "16 reports"),
    ],
)
def test_too_little_data_is_named(sessions, cause):
    with pytest.raises(DataError, match=cause):
        fit_forecast(sessions)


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
    t, sick = outcomes_of(merge(make_samples(0, Kind.TICK), reports))
    assert (t.tolist(), sick.tolist()) == ([10, 60], [0, 1])


@pytest.mark.parametrize("motion", [True, False])
def test_the_fit_sees_the_risk_that_the_pipeline_gives(motion):
    samples = withhold(cohort(1, 5, mssq=True)[0].samples, motion, 45.0, 0.3)
    samples = merge(samples, make_samples([1100.2, 1120.2], Kind.PAUSE, [[1], [0]]))
    model = replace(load_model("demo"), forecast=SHIPPED)
    events = Pipeline(model, contents=Contents(has_app_data=True)).push(samples)
    t, risk = np.array([(e.t, e.risk) for e in events if isinstance(e, Estimate)], float).T
    traced = trace(samples, coefficients_of(SHIPPED), t + 1000.02, np.full(len(t), math.nan))
    assert len(t) > 250 and traced["risk"].tolist() == risk.tolist()


def test_alerts_are_judged_by_what_followed_them():
    levels = {10: 1, 15: 2, 50: 0, 100: 1, 110: 0, 300: 1}
    spans = alert_spans([Alert("alert", 0, t, level, 0.5, []) for t, level in levels.items()])
    assert spans == [(10, 50), (100, 110), (300, math.inf)]
    assert judge_alerts(spans, np.array([40.0, 41, 60, 200])) == ([30, 0], 2)


def test_the_shipped_forecast_is_the_fit_to_the_public_rides(shared):
    refit = fit_forecast(load_rides(), DATA, CREDIT, from_scratch=True)
    assert refit["assumed"] == SHIPPED["assumed"]
    assert coefficients_of(refit)["weights"] == pytest.approx(
        coefficients_of(SHIPPED)["weights"], abs=0.05
    )


def test_a_pause_column_of_zeros_leaves_the_fit_the_dose_that_the_device_sees():
    t = np.arange(0, 90, 0.05)
    rig = np.column_stack([4 * np.sin(t), np.zeros((len(t), 5)), np.ones(len(t))])
    samples = merge(make_samples(t, Kind.RIG, rig), make_samples(t, Kind.PAUSE))
    estimates = [e for e in Pipeline().push(samples) if isinstance(e, Estimate)]
    times, dose = np.array([(e.t, e.dose) for e in estimates]).T
    traced = trace(samples, coefficients_of(SHIPPED), times, np.full(len(times), math.nan))
    assert dose[-1] > 20 and traced["dose"].tolist() == dose.tolist()
