"""The iFEP filters as a competent engineer would write them in vectorised NumPy.

They share no code with the product, so the tests also use them as a second opinion.
"""

import math
from typing import Any

import numpy as np

# Here NumpyLightFilter is nearly as close to the exact decoder as the device: `make ifep-figures`.
EQUAL_ACCURACY_PARTICLES = 10_000
_BETA, _CLIP = 2.0, 1e-11


class NumpyLightFilter:
    """Fixed constants: beliefs are scalars, and a particle is one number."""

    def __init__(
        self,
        epsilon: float = 1.0,
        p0: float = 0.2,
        seed: int = 0,
        particles: int = EQUAL_ACCURACY_PARTICLES,
    ) -> None:
        self._rng, self._epsilon = np.random.default_rng(seed), epsilon
        self._gain = _BETA * math.log(p0 / (1 - p0))
        self._latent = 15 * ((2 * np.arange(particles) + 1) / particles - 1)
        self._weights = np.full(particles, 1 / particles)
        self._log_odds, self._precision = np.zeros(2), np.full(2, 0.1)
        self.belief = np.full(2, 0.5)

    def observe(self, action: int, outcome: int) -> tuple[float, float]:
        """Curiosity and its sd. `belief` then holds each action's sickness probability."""
        predicted, information = _appraise(self.belief, self._precision, 0.4)
        estimate = _weigh(self._weights, self._latent, self._gain, predicted, information, action)
        if (parents := _resample(self._weights, self._rng)) is not None:
            self._latent = self._latent[parents]
        _learn(self._log_odds, self._precision, self.belief, action, outcome, 0.05, 0.4)
        self._latent += self._epsilon * self._rng.standard_normal(len(self._latent))
        return estimate


class NumpyFullFilter:
    """The published filter: eight numbers a particle, and their cached beliefs."""

    def __init__(self, epsilon: float, p0: float, seed: int, particles: int = 100_000) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._epsilon = epsilon
        log_odds = rng.normal(0, 0.01, (2, particles))
        self._state = np.vstack(
            [
                log_odds,
                rng.gamma(10, 0.001, (2, particles)),
                _sigmoid(log_odds),
                rng.uniform(-15, 15, particles),
                rng.uniform(0.04, 0.06, particles),
                rng.uniform(0.2, 0.7, particles),
                rng.uniform(0, 10, particles) * np.sign(p0 - 0.5),
            ]
        )
        self._weights = np.full(particles, 1 / particles)

    def observe(self, action: int, outcome: int) -> tuple[float, float]:
        state = self._state
        log_odds, precision, belief = state[0:2], state[2:4], state[4:6]
        latent, rate, drift, gain = state[6:]
        predicted, information = _appraise(belief, precision, drift)
        estimate = _weigh(self._weights, latent, gain, predicted, information, action)
        _learn(log_odds, precision, belief, action, outcome, rate, drift)
        if (parents := _resample(self._weights, self._rng)) is not None:
            self._state = state.take(parents, axis=1)
        self._state[6] += self._epsilon * self._rng.standard_normal(len(latent))
        return estimate


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(np.minimum(-x, 600)))


def _appraise(belief: Any, precision: Any, drift: Any) -> tuple[Any, Any]:
    sick = np.clip(belief, _CLIP, 1 - _CLIP)
    well = 1 - sick
    log_sick, log_well, skew = np.log(sick), np.log(well), well - sick
    curvature = 0.5 * sick * well * (1 / precision + drift)
    predicted = np.clip(sick + curvature * skew, _CLIP, 1 - _CLIP)
    otherwise = 1 - predicted
    marginal = predicted * np.log(predicted) + otherwise * np.log(otherwise)
    conditional = sick * log_sick + well * log_well + curvature * (1 + skew * (log_sick - log_well))
    return predicted, conditional - marginal


def _weigh(
    weights: Any, latent: Any, gain: Any, predicted: Any, information: Any, action: int
) -> tuple[float, float]:
    other = 1 - action
    against = latent * (information[other] - information[action])
    against += gain * (predicted[other] - predicted[action])
    weights /= 1 + np.exp(np.minimum(against, 600, out=against), out=against)
    weights /= weights.sum()
    mean = weights @ latent
    return mean / _BETA, math.sqrt(max(weights @ (latent * latent) - mean**2, 0)) / _BETA


def _resample(weights: Any, rng: np.random.Generator) -> Any:
    """Parents, or None while at least half of the particles still count."""
    count = len(weights)
    if weights @ weights <= 2 / count:
        return None
    cumulative = np.cumsum(weights)
    ends = (cumulative / cumulative[-1] * count + rng.random()).astype(np.intp)
    weights[:] = 1 / count
    return np.repeat(np.arange(count), np.diff(ends, prepend=0))[:count]


def _learn(
    log_odds: Any, precision: Any, belief: Any, action: int, outcome: int, rate: Any, drift: Any
) -> None:
    precision /= 1 + drift * precision
    log_odds[action] += rate / precision[action] * (outcome - belief[action])
    belief[action] = _sigmoid(log_odds[action])
    precision[action] += belief[action] * (1 - belief[action])
