"""The ReCU agent (Konaka & Naoki, 2023), which trades reward against curiosity.

For each action, 0 rest and 1 accelerate, it holds a Gaussian belief about the log-odds of
sickness. The device, the simulator and every decoder on the bench use these equations.
"""

import math
from typing import Annotated

from sealegs.base.arrays import Floats
from sealegs.base.jit import kernel
from sealegs.edge.kernels.curiosity.elementary import clip, log, sigmoid

LEARNING_RATE = 0.05
DRIFT_VARIANCE = 0.4  # of the log-odds, a trial
INVERSE_TEMPERATURE = 2.0
START_PRECISION = 0.1
CLIP = 1e-11  # probabilities stay this far from 0 and 1
_MAX_LOG_ODDS = math.log((1 - CLIP) / CLIP)


class Agent:
    reward: float  # of sickness, ln(p0 / (1 - p0)); negative when it is aversive
    log_odds: Annotated[Floats, "f8", 2]
    precision: Annotated[Floats, "f8", 2]
    belief: Annotated[Floats, "f8", 2]  # sickness probability as the agent recognises it
    predicted: Annotated[Floats, "f8", 2]  # the same for the next trial, allowing for doubt
    information: Annotated[Floats, "f8", 2]  # expected gain from the next trial, in nats


@kernel
def forget(precision: float, drift: float) -> float:
    """The precision of a belief one trial later."""
    return precision / (1.0 + drift * precision)


@kernel
def learn(
    log_odds: float, precision: float, belief: float, outcome: int, rate: float
) -> tuple[float, float, float]:
    """The chosen action's log-odds, precision and belief after its outcome. `forget` first."""
    log_odds += rate / precision * (outcome - belief)
    belief = clip(sigmoid(log_odds), CLIP, 1.0 - CLIP)
    return log_odds, precision + belief * (1.0 - belief), belief


@kernel
def appraise(log_odds: float, precision: float, belief: float, drift: float) -> tuple[float, float]:
    """An action's predicted sickness probability and expected information gain.

    This is the published second-order expansion. It overshoots for an action that has long gone
    unchosen, hence the clip.
    """
    log_odds = clip(log_odds, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    curvature = 0.5 * belief * (1.0 - belief) * (1.0 / precision + drift)
    skew = 1.0 - 2.0 * belief
    predicted = clip(belief + curvature * skew, CLIP, 1.0 - CLIP)
    marginal = -predicted * log(predicted) - (1.0 - predicted) * log(1.0 - predicted)
    conditional = (1.0 - belief) * log_odds - log(belief) - curvature * (1.0 + skew * log_odds)
    return predicted, marginal - conditional


@kernel
def start_agent(a: Agent, p0: float) -> None:
    """`p0` is how much the agent wants sickness: under 0.5 it avoids it."""
    a.reward = log(p0 / (1.0 - p0))
    for i in range(2):
        a.log_odds[i], a.precision[i], a.belief[i] = 0.0, START_PRECISION, 0.5
    _appraise_both(a)


@kernel
def update_agent(a: Agent, action: int, outcome: int) -> None:
    for i in range(2):
        a.precision[i] = forget(a.precision[i], DRIFT_VARIANCE)
        if i == action:
            a.log_odds[i], a.precision[i], a.belief[i] = learn(
                a.log_odds[i], a.precision[i], a.belief[i], outcome, LEARNING_RATE
            )
    _appraise_both(a)


@kernel
def choice_terms(a: Agent) -> tuple[float, float]:
    """(offset, slope): the log-odds of accelerating next are offset + slope * curiosity."""
    offset = INVERSE_TEMPERATURE * a.reward * (a.predicted[1] - a.predicted[0])
    return offset, INVERSE_TEMPERATURE * (a.information[1] - a.information[0])


@kernel
def _appraise_both(a: Agent) -> None:
    for i in range(2):
        a.predicted[i], a.information[i] = appraise(
            a.log_odds[i], a.precision[i], a.belief[i], DRIFT_VARIANCE
        )
