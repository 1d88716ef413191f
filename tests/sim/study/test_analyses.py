import itertools

import numpy as np
import pytest

from sealegs.base.errors import SealegsError
from sealegs.sim.study.cohort import Participant, associate, ssq_class
from sealegs.sim.study.eda import phasic_by_trial
from sealegs.sim.study.lags import lagged_correlations, slope

UNIX_S = 1_700_000_000


def people(table):
    """From rows of (SSQ, how many with negative curiosity, how many with positive)."""
    return [
        Participant("", ssq, ssq_class(ssq), sign)
        for ssq, *counts in table
        for sign, count in zip((-1, 1), counts, strict=True)
        for _ in range(count)
    ]


def test_ssq_classes_include_their_upper_ends():
    classes = [ssq_class(ssq) for ssq in (-7, 5, 8.3 - 3.3, 5.1, 20, 40, 40.1)]
    assert classes == ["negligible"] * 3 + ["low", "low", "moderate", "high"]


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_chi_square_matches_scipy(classes):
    stats = pytest.importorskip("scipy.stats")
    table = [(0, 1, 4), (10, 3, 2), (30, 5, 0), (50, 2, 1)][:classes]
    found, counts = associate(people(table), 0), np.array(table)[:, 1:]
    expected = stats.chi2_contingency(counts, correction=False)
    assert (found.chi_square, found.p_chi_square, found.degrees_of_freedom) == pytest.approx(
        expected[:3]
    )
    assert found.cramers_v == pytest.approx(stats.contingency.association(counts))


def test_permutation_p_matches_counting_every_assignment():
    classes = np.repeat([0, 1, 2], [3, 4, 4])

    def statistic(positives):
        return (np.bincount(classes[list(positives)], minlength=3) ** 2 / [3, 4, 4]).sum()

    every = np.array([statistic(each) for each in itertools.combinations(range(11), 4)])
    exact = np.mean(every >= statistic([0, 1, 2, 3]) - 1e-9)
    found = associate(people([(0, 0, 3), (10, 3, 1), (30, 4, 0)]), 0)
    assert found.p_permutation == pytest.approx(exact, abs=0.003)


def test_one_sign_of_curiosity_gives_no_test():
    assert np.isnan(associate(people([(0, 3, 0), (30, 4, 0)]), 0).p_permutation)


def test_information_that_leads_peaks_at_a_negative_lag():
    information = np.random.default_rng(0).normal(size=600)
    curiosity = np.roll(information, 5)
    lagged = lagged_correlations(information, curiosity, None, None)["level"]
    assert lagged.peak[0] == -5
    x, y = (series[49:] - series[49:].mean() for series in (information, curiosity))
    assert lagged.peak[1] == pytest.approx(x[:-5] @ y[5:] / np.sqrt((x @ x) * (y @ y)))
    assert list(lagged.lags[[0, -1]]) == [-60, 60]


def test_slope_is_the_least_squares_line_over_seven_trials():
    series = np.random.default_rng(0).normal(size=20)
    assert slope(series)[10] == pytest.approx(np.polyfit(range(7), series[7:14], 1)[0])


@pytest.fixture
def e4(tmp_path):
    """Five minutes of drifting skin conductance, with one response 124 s in."""
    pytest.importorskip("neurokit2")
    t = np.arange(1200) / 4
    conductance = 3 + t / 100 + np.exp(-(((t - 124) / 1.5) ** 2))
    np.savetxt(path := tmp_path / "EDA.csv", [UNIX_S, 4, *conductance], "%.6f")
    return path


def test_a_skin_response_lands_in_its_trial_without_the_drift(e4):
    ends = 8.0 * np.arange(1, 38)
    phasic = phasic_by_trial(e4, ends, None)
    assert phasic.argmax() == 15
    assert abs(phasic[25:33]).max() < 0.01
    for start_s in (40, UNIX_S + 40):
        later = phasic_by_trial(e4, ends, start_s)
        assert later[:32] == pytest.approx(phasic[5:])
        assert np.isnan(later[32:]).all()


def test_eda_that_cannot_be_aligned_is_refused(e4):
    with pytest.raises(SealegsError, match="--eda-start"):
        phasic_by_trial(e4, np.array([8.0, 16.0]), None)
    with pytest.raises(SealegsError, match="covers too little"):
        phasic_by_trial(e4, np.array([8.0, 16.0]), 900)
    e4.write_text("1.5\n1.6\n1.7\n")
    with pytest.raises(SealegsError, match="not an Empatica E4"):
        phasic_by_trial(e4, np.array([8.0]), 0)
