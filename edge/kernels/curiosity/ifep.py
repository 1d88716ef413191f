"""The light iFEP particle filter: curiosity from a wearer's actions and their outcomes.

With the agent's constants fixed, its beliefs follow from the data, so a particle is one number.
Three things let 512 particles do the work of thousands. They are resampled in sorted order. Their
random steps are evenly spaced normal quantiles, assigned so that neighbours step differently. And
the tails get extra particles of lower weight, so that an unexpected action is still well covered.
"""

import math
from statistics import NormalDist
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.curiosity.elementary import sigmoid
from sealegs.edge.kernels.curiosity.recu import (
    INVERSE_TEMPERATURE,
    Agent,
    choice_terms,
    start_agent,
    update_agent,
)

PARTICLES = 512
PRIOR_LIMIT = 15.0  # inverse temperature x curiosity starts evenly within +- this
_STRIDE = 189  # PARTICLES over this has a low continued fraction, so the deal is an even lattice
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / PARTICLES) for i in range(PARTICLES)])
_STEPS = _QUANTILES[np.arange(PARTICLES) * _STRIDE % PARTICLES] / _QUANTILES.std()
_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # Park and Miller's generator


class Curiosity:
    curiosity: float  # posterior mean of the curiosity that chose the last action
    curiosity_sd: float
    belief: Annotated[Floats, "f8", 2]  # sickness probability for rest, accelerate
    p_action: float  # the probability that the filter had given to the last action
    agent: Agent
    step_sd: float
    random_state: int
    particles: Annotated[Floats, "f8", PARTICLES]
    weights: Annotated[Floats, "f8", PARTICLES]
    sorted_particles: Annotated[Floats, "f8", PARTICLES]
    sorted_weights: Annotated[Floats, "f8", PARTICLES]
    slots: Annotated[NDArray[np.int64], "i8", PARTICLES + 1]


@kernel
def start_curiosity(c: Curiosity, epsilon: float, p0: float, seed: int) -> None:
    """`epsilon` is the sd of a trial's step in inverse temperature x curiosity."""
    start_agent(c.agent, p0)
    limit = PRIOR_LIMIT / INVERSE_TEMPERATURE
    c.curiosity, c.curiosity_sd = 0.0, limit / math.sqrt(3.0)
    c.belief[0] = c.belief[1] = c.p_action = 0.5
    c.step_sd = epsilon / INVERSE_TEMPERATURE
    c.random_state = seed % (_MODULUS - 1) + 1
    for i in range(PARTICLES):
        c.particles[i] = limit * ((2 * i + 1) / PARTICLES - 1.0)
        c.weights[i] = 1.0


@kernel
def observe_trial(c: Curiosity, action: int, outcome: int) -> None:
    """Take in one trial: action 0 rest or 1 accelerate, outcome 0 well or 1 sick."""
    _weigh(c, action)
    _sort(c)
    _resample_and_step(c)
    update_agent(c.agent, action, outcome)
    c.belief[0], c.belief[1] = c.agent.belief[0], c.agent.belief[1]


@kernel
def _weigh(c: Curiosity, action: int) -> None:
    offset, slope = choice_terms(c.agent)
    sign = 1.0 if action else -1.0
    likelihoods = c.sorted_weights  # free until the sort
    for i in range(PARTICLES):
        likelihoods[i] = sigmoid(sign * (offset + slope * c.particles[i]))
    before = total = first = second = 0.0
    for i in range(PARTICLES):
        before += c.weights[i]
        c.weights[i] *= likelihoods[i]
        total += c.weights[i]
        first += c.weights[i] * c.particles[i]
        second += c.weights[i] * c.particles[i] * c.particles[i]
    c.p_action = total / before
    c.curiosity = first / total
    c.curiosity_sd = math.sqrt(max(second / total - c.curiosity * c.curiosity, 0.0))


@kernel
def _sort(c: Curiosity) -> None:
    """A counting sort into narrow bins; the order within a bin does not matter."""
    low = high = c.particles[0]
    for i in range(PARTICLES):
        low, high = min(low, c.particles[i]), max(high, c.particles[i])
        c.slots[i] = 0
    scale = (PARTICLES - 1) / (high - low + 1e-9)
    for i in range(PARTICLES):
        c.slots[int((c.particles[i] - low) * scale) + 1] += 1
    for i in range(1, PARTICLES):
        c.slots[i] += c.slots[i - 1]
    for i in range(PARTICLES):
        home = int((c.particles[i] - low) * scale)
        slot = c.slots[home]
        c.slots[home] += 1
        c.sorted_particles[slot], c.sorted_weights[slot] = c.particles[i], c.weights[i]


@kernel
def _resample_and_step(c: Curiosity) -> None:
    """Systematic resampling in proportion to weight x boost; a copy then weighs 1 / boost."""
    centre, scale = c.curiosity, 1.0 / (c.curiosity_sd + c.step_sd + 1e-9)
    total = 0.0
    for i in range(PARTICLES):
        total += c.sorted_weights[i] * _boost((c.sorted_particles[i] - centre) * scale)
        c.sorted_weights[i] = total
        c.slots[i] = 0
    # Slot j counts the particles whose copies end just before j, which needs no branches.
    spacing, phase = PARTICLES / total, _uniform(c)
    for i in range(PARTICLES - 1):
        c.slots[min(int(c.sorted_weights[i] * spacing + phase), PARTICLES)] += 1
    parent, deal = 0, int(_uniform(c) * PARTICLES)
    for i in range(PARTICLES):
        parent += c.slots[i]
        position = c.sorted_particles[parent]
        c.weights[i] = 1.0 / _boost((position - centre) * scale)
        c.particles[i] = position + c.step_sd * _STEPS[(i + deal) % PARTICLES]


@kernel
def _boost(z: float) -> float:
    """How much denser than the posterior the particles lie, z sds from its mean."""
    return (1.0 + 0.5 * z * z) ** 2


@kernel
def _uniform(c: Curiosity) -> float:
    c.random_state = c.random_state * _MULTIPLIER % _MODULUS
    return c.random_state / _MODULUS
