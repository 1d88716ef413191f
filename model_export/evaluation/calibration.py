"""Turning a network's output into a probability that holds for people it has not seen."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from sealegs.base.arrays import Flags, Floats, Indices
from sealegs.edge.kernels.wearer import LOGIT_MARGIN
from sealegs.model_export.evaluation.scores import Predictions

_BINS = 10


class Calibration(NamedTuple):
    slope: float
    intercept: float

    def apply(self, output: Floats) -> Floats:
        return np.asarray(expit(self.slope * _log_odds(output) + self.intercept))


def fit_calibration(output: Floats, sick: Flags, has_skill: bool) -> Calibration:
    """Platt scaling of held-out outputs. A model without skill gets the base rate."""
    if has_skill and 0 < sick.mean() < 1:
        fitted = LogisticRegression().fit(_log_odds(output)[:, None], sick)
        if fitted.coef_.item() > 0:
            return Calibration(fitted.coef_.item(), fitted.intercept_.item())
    return Calibration(0.0, float(_log_odds(sick.mean())))


def cross_calibrate(held_out: Predictions, has_skill: bool) -> Floats:
    """Each fold's outputs, calibrated on the other folds, so that calibration can be scored too."""
    calibrated = np.empty(len(held_out.sick))
    for fold in np.unique(held_out.fold):
        own = held_out.fold == fold
        calibration = fit_calibration(held_out.probability[~own], held_out.sick[~own], has_skill)
        calibrated[own] = calibration.apply(held_out.probability[own])
    return calibrated


def reliability(probability: Floats, sick: Flags) -> tuple[Floats, Floats, Indices]:
    """Mean probability, share of sick windows and count, in each occupied tenth of 0 to 1."""
    tenth = np.minimum((probability * _BINS).astype(int), _BINS - 1)
    _, member, counts = np.unique(tenth, return_inverse=True, return_counts=True)
    return np.bincount(member, probability) / counts, np.bincount(member, sick) / counts, counts


def calibration_error(probability: Floats, sick: Flags) -> float:
    said, seen, counts = reliability(probability, sick)
    return round(float(np.average(abs(said - seen), weights=counts)), 4)


def _log_odds(output: Floats) -> Floats:
    return np.asarray(logit(np.clip(output, LOGIT_MARGIN, 1 - LOGIT_MARGIN)), float)
