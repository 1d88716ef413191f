"""The light model solved on a fine grid, from the published equations: slow, obvious and exact."""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BETA, SPACING, LIMIT = 2.0, 0.25, 80.0


class Exact(NamedTuple):
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]
    smoothed: NDArray[np.float64]
    log_evidence: float


def decode_exactly(
    actions: NDArray[np.int64], outcomes: NDArray[np.int64], epsilon: float, p0: float
) -> Exact:
    """Good for epsilon from 0.25 to about 2."""
    grid = np.arange(-LIMIT + SPACING / 2, LIMIT, SPACING)
    reach = round(8 * epsilon / SPACING)
    step = np.exp(-0.5 * (np.arange(-reach, reach + 1) * SPACING / epsilon) ** 2)
    step /= step.sum()
    reward, information = _advantages(actions, outcomes).T[:, :, None]
    log_odds = BETA * log(p0 / (1 - p0)) * reward + grid * information
    likelihoods = np.exp(-np.logaddexp(0, -log_odds))

    prior = (abs(grid) < 15) / np.sum(abs(grid) < 15)
    filtered, log_evidence = np.empty_like(likelihoods), 0.0
    for t, likelihood in enumerate(likelihoods):
        log_evidence += log(prior @ likelihood)
        filtered[t] = prior * likelihood / (prior @ likelihood)
        prior = np.convolve(filtered[t], step, "same")

    future, smoothed = np.ones(len(grid)), np.empty(len(actions))
    for t in reversed(range(len(actions))):
        smoothed[t] = (filtered[t] * future) @ grid / (filtered[t] @ future)
        future = np.convolve(likelihoods[t] * future, step, "same")
        future /= future.max()
    mean = filtered @ grid
    sd = np.sqrt(filtered @ grid**2 - mean**2)
    return Exact(mean / BETA, sd / BETA, smoothed / BETA, log_evidence)


def _advantages(actions: NDArray[np.int64], outcomes: NDArray[np.int64]) -> NDArray[np.float64]:
    """Before each trial: the chosen action's prediction and information, less the other's."""
    means, precisions, rows = [0.0, 0.0], [0.1, 0.1], []
    for action, outcome in zip(actions, outcomes, strict=True):
        values = [_value(*belief) for belief in zip(means, precisions, strict=True)]
        rows.append(np.subtract(values[action], values[1 - action]))
        variances = [1 / precision + 0.4 for precision in precisions]
        means[action] += 0.05 * variances[action] * (outcome - _logistic(means[action]))
        precisions = [1 / variance for variance in variances]
        precisions[action] += _logistic(means[action]) * (1 - _logistic(means[action]))
    return np.array(rows)


def _value(mean: float, precision: float) -> tuple[float, float]:
    p, spread = _clip(_logistic(mean)), 1 / precision + 0.4
    predicted = _clip(p + p * (1 - p) * (1 - 2 * p) * spread / 2)
    conditional = _entropy(p) - p * (1 - p) * (1 + (1 - 2 * p) * log(p / (1 - p))) * spread / 2
    return predicted, _entropy(predicted) - conditional


def _logistic(x: float) -> float:
    return 1 / (1 + exp(-x))


def _entropy(p: float) -> float:
    return -p * log(p) - (1 - p) * log(1 - p)


def _clip(p: float) -> float:
    return min(max(p, 1e-11), 1 - 1e-11)
