"""Scores of held-out predictions, with intervals from resampling people and not windows."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import ttest_rel

from sealegs.base.arrays import Flags, Floats, Indices
from sealegs.model_export.data.folds import Fold

METRICS = ("precision", "recall", "f1", "auc", "accuracy")
_RESAMPLES = 2000


@dataclass(frozen=True)
class Predictions:
    """One entry a window. `fold` says which fitted model made it."""

    probability: Floats
    sick: Flags
    person: Indices
    fold: Indices


@dataclass(frozen=True)
class Score:
    value: float
    by_fold: Floats
    resampled: Floats  # the same draws of people for every model, so that they can be paired

    @property
    def interval(self) -> tuple[float, float]:
        return interval_of(self.resampled)

    def summary(self) -> dict[str, object]:
        return {"value": round(self.value, 4), "interval": self.interval}


def gather(outputs: list[Floats], folds: list[Fold], sick: Flags, person: Indices) -> Predictions:
    """Put each fold's outputs for its test windows back in the windows' own order."""
    probability, made_by = np.empty(len(sick)), np.empty(len(sick), np.intp)
    for number, (output, fold) in enumerate(zip(outputs, folds, strict=True)):
        probability[fold.test], made_by[fold.test] = output, number
    return Predictions(probability, sick, person, made_by)


def score(predictions: Predictions) -> dict[str, Score]:
    """Each of METRICS, calling a window sick from a probability of 0.5.

    AUC compares windows within a fold only. Pooled, it would also score the offsets between the
    folds' models, and put a model with no skill below chance.
    """
    _, person = np.unique(predictions.person, return_inverse=True)
    people = person.max() + 1
    folds = [predictions.fold == fold for fold in np.unique(predictions.fold)]
    tallies = [
        _tally(predictions.probability[rows], predictions.sick[rows], person[rows], people)
        for rows in folds
    ]
    total = [np.sum(parts, axis=0) for parts in zip(*tallies, strict=True)]
    once = np.ones((1, people))
    draws = np.random.default_rng(0).multinomial(people, once[0] / people, _RESAMPLES)
    values, resampled = _metrics(once, *total), _metrics(draws.astype(float), *total)
    by_fold = np.hstack([_metrics(once, *tally) for tally in tallies])
    return {
        name: Score(float(values[i, 0]), by_fold[i], resampled[i]) for i, name in enumerate(METRICS)
    }


def interval_of(resampled: Floats) -> tuple[float, float]:
    low, high = np.nanpercentile(resampled, (2.5, 97.5))
    return round(float(low), 4), round(float(high), 4)


def paired_p_value(first: Score, second: Score) -> float | None:
    """The two-sided paired t-test over folds. None when the differences do not vary."""
    differences = first.by_fold - second.by_fold
    differences = differences[np.isfinite(differences)]
    if len(differences) < 2 or math.isclose(np.ptp(differences), 0, abs_tol=1e-9):
        return None
    return float(ttest_rel(first.by_fold, second.by_fold, nan_policy="omit").pvalue)


def _tally(
    probability: Floats, sick: Flags, person: Indices, people: int
) -> tuple[Floats, Floats, Floats]:
    """Each person's confusion counts; and for each two people, how many pairs of the first's
    sick and the second's well windows are ranked rightly, and how many there are."""
    cell = 4 * person + 2 * sick + (probability >= 0.5)
    confusion = np.bincount(cell, minlength=4 * people).reshape(people, 4).astype(float)
    wins, of_sick = np.zeros((people, people)), probability[sick]
    for other in np.unique(person[~sick]):
        of_well = np.sort(probability[~sick & (person == other)])
        beaten = (of_well.searchsorted(of_sick) + of_well.searchsorted(of_sick, "right")) / 2
        wins[:, other] = np.bincount(person[sick], beaten, people)
    return confusion, wins, np.outer(confusion[:, 2:].sum(1), confusion[:, :2].sum(1))


def _metrics(counts: Floats, confusion: Floats, wins: Floats, pairs: Floats) -> Floats:
    """METRICS (5, draws) when each person is counted `counts` (draws, people) times."""
    cleared, false_alarms, misses, hits = (counts @ confusion).T
    with np.errstate(invalid="ignore"):
        return np.array(
            [
                hits / np.maximum(hits + false_alarms, 1),
                hits / (hits + misses),
                2 * hits / np.maximum(2 * hits + false_alarms + misses, 1),
                (counts @ wins * counts).sum(1) / (counts @ pairs * counts).sum(1),
                (hits + cleared) / (hits + cleared + false_alarms + misses),
            ]
        )
