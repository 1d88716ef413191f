import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import ttest_rel
from sklearn import metrics

from sealegs.base.errors import DataError
from sealegs.model_export.data.folds import make_folds, require_both_classes
from sealegs.model_export.evaluation.calibration import (
    calibration_error,
    cross_calibrate,
    fit_calibration,
)
from sealegs.model_export.evaluation.scores import Predictions, paired_p_value, score


def predictions(seed, signal, people=40, windows=10, folds=5):
    """Outputs that depend on the label by `signal`, and far more on who the person is."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), windows)
    sick = person % 2 == 1
    log_odds = signal * (sick - 0.5) + rng.normal(0, 2, people)[person] + rng.normal(size=len(sick))
    return Predictions(expit(log_odds).round(2), sick, person, person % folds)


@given(st.integers(5, 25), st.integers(5, 25), st.integers(0, 1000))
def test_folds_keep_people_apart_and_hold_both_classes(sick_people, well_people, seed):
    counts = np.random.default_rng(seed).integers(1, 6, sick_people + well_people)
    person = np.repeat(np.arange(len(counts)), counts)
    sick = person < sick_people
    folds = make_folds(sick, person, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(sick)))
    for fold in folds:
        parts = [fold.fit, fold.stop, fold.test]
        assert sum(len(set(person[part])) for part in parts) == len(counts)
        assert sum(map(len, parts)) == len(sick)
        assert all(0 < sick[part].mean() < 1 for part in parts)


@pytest.mark.parametrize(
    ("sick_people", "cause"), [(0, "every window is well"), (12, "is sick"), (4, "4 sick and 8")]
)
def test_one_class_or_too_few_people_are_named(sick_people, cause):
    with pytest.raises(DataError, match=cause):
        require_both_classes(np.arange(12) < sick_people, np.arange(12))


def test_scores_equal_scikit_learns():
    held_out = predictions(0, 2)
    sick, output, scores = held_out.sick, held_out.probability, score(held_out)
    for name in ("precision", "recall", "f1", "accuracy"):
        expected = getattr(metrics, f"{name}_score")(sick, output >= 0.5)
        assert scores[name].value == pytest.approx(expected)
    folds = [held_out.fold == fold for fold in range(5)]
    aucs = [metrics.roc_auc_score(sick[rows], output[rows]) for rows in folds]
    assert scores["auc"].by_fold == pytest.approx(aucs)
    assert scores["auc"].value == pytest.approx(np.mean(aucs))


def test_intervals_cover_chance_although_windows_of_a_person_are_alike():
    intervals = np.array([score(predictions(seed, 0))["auc"].interval for seed in range(60)])
    assert np.mean((intervals[:, 0] <= 0.5) & (intervals[:, 1] >= 0.5)) >= 0.9
    assert score(predictions(0, 6))["auc"].interval[0] > 0.5


def test_paired_test():
    good, poor = score(predictions(0, 6))["auc"], score(predictions(0, 0))["auc"]
    assert paired_p_value(good, poor) == ttest_rel(good.by_fold, poor.by_fold).pvalue < 0.05
    assert paired_p_value(good, good) is None


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.1, 0.9, 5000)
    sick, output = rng.random(5000) < truth, expit(2 * logit(truth) + 1)
    assert fit_calibration(output, sick, True) == pytest.approx((0.5, -0.5), abs=0.08)
    windows = np.arange(5000)
    calibrated = cross_calibrate(Predictions(output, sick, windows, windows % 5), True)
    assert calibration_error(calibrated, sick) < 0.03 < 0.1 < calibration_error(output, sick)


def test_without_skill_every_output_becomes_the_base_rate():
    sick = np.arange(100) < 30
    output = np.where(sick, 0.9, 0.1)
    assert fit_calibration(output, sick, False).apply(output) == pytest.approx(0.3)
    assert fit_calibration(1 - output, sick, True).apply(output) == pytest.approx(0.3)
