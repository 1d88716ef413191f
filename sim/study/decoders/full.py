"""The published iFEP filter, whose particles also carry their own beliefs and constants.

Particles live in blocks of arrays. A block stays in the processor's cache for a whole trial, and
its fixed offsets let the compiler vectorise the agent's equations across particles.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from sealegs.base.arrays import Floats, layout
from sealegs.base.jit import kernel, vector_kernel
from sealegs.edge.kernels.curiosity.elementary import exp, sigmoid
from sealegs.edge.kernels.curiosity.ifep import PRIOR_LIMIT
from sealegs.edge.kernels.curiosity.recu import INVERSE_TEMPERATURE, appraise, forget, learn
from sealegs.sim.study.decoders.decoding import Beliefs, Bits, Decoding, confidence, resample

_WIDTH = 160


class ParticleBlock:
    weight: Annotated[Floats, "f8", _WIDTH]
    latent: Annotated[Floats, "f8", _WIDTH]  # inverse temperature x curiosity, or ln(reward weight)
    gain: Annotated[Floats, "f8", _WIDTH]  # inverse temperature x |reward|
    rate: Annotated[Floats, "f8", _WIDTH]
    drift: Annotated[Floats, "f8", _WIDTH]
    log_odds: Annotated[Floats, "f8", 2, _WIDTH]
    precision: Annotated[Floats, "f8", 2, _WIDTH]
    # These follow from the eight numbers above.
    belief: Annotated[Floats, "f8", 2, _WIDTH]
    predicted: Annotated[Floats, "f8", 2, _WIDTH]
    information: Annotated[Floats, "f8", 2, _WIDTH]


class Sums:
    """Over all particles at one trial, each times the particle's weight."""

    one: float
    weight: float
    latent: float
    latent_squared: float
    gain: float
    rate: float
    drift: float
    precision: Annotated[Floats, "f8", 2]
    belief: Annotated[Floats, "f8", 2]
    information: Annotated[Floats, "f8", 2]


def decode_full(
    actions: Bits,
    outcomes: Bits,
    epsilon: float,
    p0: float,
    seed: int,
    particles: int,
    subjective: bool = False,
) -> Decoding:
    """Of `p0` only the side of 0.5 matters, since the size of the reward is learned.

    With `subjective`, the weight of reward drifts and that of information is fixed.
    """
    rng, liking = np.random.default_rng(seed), float(np.sign(p0 - 0.5))
    blocks = _prior(-(-particles // _WIDTH), rng)
    sums: Any = np.zeros(len(actions), layout(Sums))
    # Neighbours step in opposite directions, which halves the cost of random numbers.
    steps, total = np.zeros((len(blocks), _WIDTH // 2)), float(blocks["weight"].size)
    _begin(blocks)
    for t, (action, outcome) in enumerate(zip(actions.tolist(), outcomes.tolist(), strict=True)):
        _trial(blocks, action, outcome, liking, subjective, total, steps, sums[t : t + 1])
        total = sums["one"][t]
        if total**2 < sums["weight"][t] * blocks["weight"].size / 2:  # under half still count
            total = _resample(blocks, rng)
        rng.standard_normal(out=steps)
        steps *= epsilon
    return _decoding(sums, epsilon, subjective)


def _prior(block_count: int, rng: np.random.Generator) -> Any:
    blocks = np.zeros(block_count, layout(ParticleBlock))
    single, paired = blocks["weight"].shape, blocks["log_odds"].shape
    blocks["weight"] = 1.0
    blocks["latent"] = rng.uniform(-PRIOR_LIMIT, PRIOR_LIMIT, single)
    blocks["gain"] = rng.uniform(0, 10, single)
    blocks["rate"] = rng.uniform(0.04, 0.06, single)
    blocks["drift"] = rng.uniform(0.2, 0.7, single)
    blocks["log_odds"] = rng.normal(0, 0.01, paired)
    blocks["precision"] = rng.gamma(10, 0.001, paired)
    blocks["belief"] = 1 / (1 + np.exp(-blocks["log_odds"]))
    return blocks


def _resample(blocks: Any, rng: np.random.Generator) -> float:
    """Returns the new sum of weights."""
    block, lane = np.divmod(resample(blocks["weight"].ravel(), rng), _WIDTH)
    rows = blocks.view(np.float64).reshape(len(blocks), -1, _WIDTH)
    _gather(rows.copy(), block, lane, rows)
    blocks["weight"] = 1.0
    return float(len(block))


def _decoding(sums: Any, epsilon: float, subjective: bool) -> Decoding:
    means = {name: (sums[name].T / sums["one"]).T for name in sums.dtype.names}
    unit = 1.0 if subjective else INVERSE_TEMPERATURE
    sd = np.sqrt(np.maximum(means["latent_squared"] - means["latent"] ** 2, 0))
    belief = means["belief"]
    beliefs = Beliefs(belief, confidence(belief, means["precision"]), means["information"])
    learned = {
        "learning_rate": means["rate"],
        "drift_variance": means["drift"],
        "inverse_temperature" if subjective else "reward_gain": means["gain"],
    }
    quantity = "log_reward_weight" if subjective else "curiosity"
    mean = means["latent"] / unit
    return Decoding(quantity, mean, sd / unit, epsilon / unit, sums["one"], beliefs, learned)


@kernel
def _begin(blocks: Sequence[ParticleBlock]) -> None:
    for index in range(len(blocks)):
        _appraise(blocks[index])


@kernel
def _trial(
    blocks: Sequence[ParticleBlock],
    action: int,
    outcome: int,
    liking: float,
    subjective: bool,
    total: float,
    steps: Floats,
    sums: Sequence[Sums],
) -> None:
    """`total` is the sum of the weights so far, so that their new sum is P(action)."""
    for index in range(len(blocks)):
        b = blocks[index]
        for i in range(_WIDTH // 2):
            b.latent[2 * i] += steps[index, i]
            b.latent[2 * i + 1] -= steps[index, i]
        _weigh(b, 1.0 if action else -1.0, liking, subjective, 1.0 / total)
        _learn(b, action, outcome)
        _appraise(b)
        _add_up(b, sums[0])


@kernel
def _weigh(b: ParticleBlock, sign: float, liking: float, subjective: bool, scale: float) -> None:
    for i in range(_WIDTH):
        reward = liking * (b.predicted[1, i] - b.predicted[0, i])
        information = b.information[1, i] - b.information[0, i]
        if subjective:
            log_odds = b.gain[i] * (exp(b.latent[i]) * reward + information)
        else:
            log_odds = b.gain[i] * reward + b.latent[i] * information
        b.weight[i] *= scale * sigmoid(sign * log_odds)


@kernel
def _learn(b: ParticleBlock, action: int, outcome: int) -> None:
    for option in range(2):
        for i in range(_WIDTH):
            b.precision[option, i] = forget(b.precision[option, i], b.drift[i])
    log_odds, precision, belief = b.log_odds[action], b.precision[action], b.belief[action]
    for i in range(_WIDTH):
        log_odds[i], precision[i], belief[i] = learn(
            log_odds[i], precision[i], belief[i], outcome, b.rate[i]
        )


@kernel
def _appraise(b: ParticleBlock) -> None:
    for option in range(2):
        for i in range(_WIDTH):
            b.predicted[option, i], b.information[option, i] = appraise(
                b.log_odds[option, i], b.precision[option, i], b.belief[option, i], b.drift[i]
            )


@vector_kernel
def _add_up(b: ParticleBlock, sums: Sums) -> None:
    one = latent_squared = 0.0
    for i in range(_WIDTH):
        one += b.weight[i]
        latent_squared += b.weight[i] * b.latent[i] * b.latent[i]
    sums.one += one
    sums.latent_squared += latent_squared
    sums.weight += _weighted(b, b.weight)
    sums.latent += _weighted(b, b.latent)
    sums.gain += _weighted(b, b.gain)
    sums.rate += _weighted(b, b.rate)
    sums.drift += _weighted(b, b.drift)
    for option in range(2):
        sums.precision[option] += _weighted(b, b.precision[option])
        sums.belief[option] += _weighted(b, b.belief[option])
        sums.information[option] += _weighted(b, b.information[option])


@vector_kernel
def _weighted(b: ParticleBlock, values: Floats) -> float:
    total = 0.0
    for i in range(_WIDTH):
        total += b.weight[i] * values[i]
    return total


@kernel
def _gather(old: Floats, block: Bits, lane: Bits, new: Floats) -> None:
    for child in range(len(block)):
        for row in range(new.shape[1]):
            new[child // _WIDTH, row, child % _WIDTH] = old[block[child], row, lane[child]]
