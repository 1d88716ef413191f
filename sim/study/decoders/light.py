"""The device's own filter, run over a whole series of trials."""

from collections.abc import Sequence

import numpy as np

from sealegs.base.arrays import Floats, layout, new_state
from sealegs.base.jit import kernel
from sealegs.edge.kernels.curiosity.ifep import Curiosity, observe_trial, start_curiosity
from sealegs.edge.kernels.curiosity.recu import INVERSE_TEMPERATURE, Agent
from sealegs.sim.study.decoders.decoding import Agents, Bits, Decoding, beliefs_of

EPSILONS = (0.1, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0)


def decode_light(actions: Bits, outcomes: Bits, epsilon: float, p0: float, seed: int) -> Decoding:
    estimates, agents = np.empty((3, len(actions))), np.zeros(len(actions), layout(Agent))
    state = new_state(Curiosity)
    _decode(state, float(epsilon), float(p0), int(seed), actions, outcomes, estimates, agents)
    mean, sd, p_action = estimates
    step_sd = epsilon / INVERSE_TEMPERATURE
    return Decoding("curiosity", mean, sd, step_sd, p_action, beliefs_of(agents))


def likeliest_epsilon(actions: Bits, outcomes: Bits, p0: float, seed: int) -> float:
    return max(EPSILONS, key=lambda e: decode_light(actions, outcomes, e, p0, seed).log_evidence)


@kernel
def _decode(
    state: Sequence[Curiosity],
    epsilon: float,
    p0: float,
    seed: int,
    actions: Bits,
    outcomes: Bits,
    estimates: Floats,
    agents: Agents,
) -> None:
    c = state[0]
    start_curiosity(c, epsilon, p0, seed)
    for t in range(len(actions)):
        observe_trial(c, actions[t], outcomes[t])
        estimates[0, t], estimates[1, t], estimates[2, t] = c.curiosity, c.curiosity_sd, c.p_action
        agents[t] = c.agent
