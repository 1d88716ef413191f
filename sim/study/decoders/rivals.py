"""Accounts of the same choices that need no curiosity: Q-learning and habit."""

import math

import numpy as np

from sealegs.sim.study.decoders.decoding import Beliefs, Bits, Decoding, resample

_RATE_STEP_SD = 0.005
_LOG_TEMPERATURE_STEP_SD = 0.2


def decode_q_learning(
    actions: Bits, outcomes: Bits, beliefs: Beliefs, p0: float, seed: int, particles: int
) -> Decoding:
    """The learning rate and ln(inverse temperature) drift. The reward is the preferred outcome.

    This learner has no beliefs. It is given ReCU's, which the paper compares it with.
    """
    rng = np.random.default_rng(seed)
    rewards = outcomes if p0 > 0.5 else 1 - outcomes
    state, weights = np.zeros((4, particles)), np.full(particles, 1 / particles)
    state[0], state[1] = rng.uniform(0, 10, particles), rng.uniform(0, 1, particles)
    means, sd, p_action = np.empty((len(actions), 4)), *np.empty((2, len(actions)))
    for t, action in enumerate(actions):
        against = np.exp(state[0]) * (state[3 - action] - state[2 + action])
        weights /= 1 + np.exp(np.clip(against, -40, 300))
        p_action[t] = weights.sum()
        weights /= p_action[t]
        means[t] = state @ weights
        sd[t] = math.sqrt(weights @ (state[0] - means[t, 0]) ** 2)
        if weights @ weights > 2 / particles:
            state, weights[:] = state.take(resample(weights, rng), axis=1), 1 / particles
        steps = rng.standard_normal((2, particles), np.float32)
        state[0] += _LOG_TEMPERATURE_STEP_SD * steps[0]
        rate = np.clip(state[1] + _RATE_STEP_SD * steps[1], 0, 1, out=state[1])
        state[2:] *= 1 - rate
        state[2 + action] += rate * rewards[t]
    learned = dict(zip(("learning_rate", "q_rest", "q_accelerate"), means.T[1:], strict=True))
    quantity, step_sd = "log_inverse_temperature", _LOG_TEMPERATURE_STEP_SD
    return Decoding(quantity, means[:, 0], sd, step_sd, p_action, beliefs, learned)


def habit_log_evidence(actions: Bits) -> float:
    """Of repeating the last action with one fixed probability, any value being as likely."""
    switches = int(np.count_nonzero(np.diff(actions)))
    repeats = len(actions) - 1 - switches
    log_beta = math.lgamma(repeats + 1) + math.lgamma(switches + 1) - math.lgamma(len(actions) + 1)
    return math.log(0.5) + log_beta
