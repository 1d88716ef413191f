"""What every decoder returns, and the smoother that they share."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats

Bits = NDArray[np.int64]
Agents = NDArray[np.void]  # one Agent record a trial: its state after that trial

ACTIONS = ("rest", "accelerate")
OUTCOMES = ("well", "sick")


@dataclass(frozen=True)
class Beliefs:
    """After each trial, (n, 2) for rest and accelerate."""

    sickness: Floats
    confidence: Floats
    information_gain: Floats  # expected of the next trial, in nats


@dataclass(frozen=True)
class Decoding:
    """A row a trial. `quantity` names what drifts, such as the curiosity behind each action."""

    quantity: str
    mean: Floats
    sd: Floats
    step_sd: float
    p_action: Floats  # given to the action taken, from earlier trials alone
    beliefs: Beliefs
    learned: dict[str, Floats] = field(default_factory=dict)  # the model's other estimates

    @property
    def log_evidence(self) -> float:
        return float(np.log(self.p_action).sum())

    def smoothed(self) -> tuple[Floats, Floats]:
        """Mean and sd given all trials: a Rauch-Tung-Striebel pass over the filter's moments."""
        means, variances, step = self.mean.tolist(), (self.sd**2).tolist(), self.step_sd**2
        for t in range(len(means) - 2, -1, -1):
            gain = variances[t] / (variances[t] + step)
            means[t] += gain * (means[t + 1] - means[t])
            variances[t] += gain**2 * (variances[t + 1] - variances[t] - step)
        return np.array(means), np.sqrt(variances)


def confidence(belief: Floats, precision: Floats) -> Floats:
    """The precision of a belief as a probability, from its precision as log-odds."""
    return precision / (belief * (1 - belief)) ** 2


def beliefs_of(agents: Agents) -> Beliefs:
    sickness: Floats = agents["belief"]
    return Beliefs(sickness, confidence(sickness, agents["precision"]), agents["information"])


def resample(weights: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """The parent of each new particle, by systematic resampling."""
    count, cumulative = len(weights), np.cumsum(weights)
    ends = np.minimum(cumulative / cumulative[-1] * count + rng.random(), count).astype(np.intp)
    return np.repeat(np.arange(count), np.diff(ends, prepend=0))
