"""A simulated ReCU agent whose curiosity is known, to check the decoders against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sealegs.base.arrays import Floats, layout, new_state
from sealegs.base.jit import kernel
from sealegs.edge.kernels.curiosity.elementary import sigmoid
from sealegs.edge.kernels.curiosity.recu import Agent, choice_terms, start_agent, update_agent
from sealegs.sim.study.decoders.decoding import Agents, Bits

SICKNESS_LEVELS = (0.1, 0.4, 0.6, 0.9)
TRIALS_A_LEVEL = 50


@dataclass(frozen=True)
class Simulation:
    """A row a trial. Arrays of two columns are for rest and accelerate."""

    actions: Bits
    outcomes: Bits
    curiosity: Floats  # that chose the trial's action
    p_accelerate: Floats
    p_sick: Floats  # (n, 2), the world's true probabilities
    agents: Agents

    @property
    def expected_reward(self) -> Floats:
        reward: Floats = self.agents["reward"][:, None] * self.agents["predicted"]
        return reward

    @property
    def utility(self) -> Floats:
        """After each trial, so weighed by the curiosity that chooses the next action."""
        information: Floats = self.agents["information"]
        return self.expected_reward + np.roll(self.curiosity, -1)[:, None] * information


def simulate(trials: int, seed: int, p0: float) -> Simulation:
    """The paper's task: two cycles of curiosity, in a world that changes every 50 trials."""
    rng = np.random.default_rng(seed)
    curiosity = 4 * np.sin(4 * np.pi * np.arange(trials) / trials)
    levels = rng.choice(SICKNESS_LEVELS, (-(-trials // TRIALS_A_LEVEL), 2))
    p_sick = levels.repeat(TRIALS_A_LEVEL, axis=0)[:trials]
    would_be_sick = (rng.random((trials, 2)) < p_sick).astype(np.int64)
    actions, p_accelerate = np.empty(trials, np.int64), np.empty(trials)
    agents = np.zeros(trials, layout(Agent))
    draws = rng.random(trials)
    _act(new_state(Agent), p0, curiosity, draws, would_be_sick, actions, p_accelerate, agents)
    outcomes = would_be_sick[np.arange(trials), actions]
    return Simulation(actions, outcomes, curiosity, p_accelerate, p_sick, agents)


@kernel
def _act(
    state: Sequence[Agent],
    p0: float,
    curiosity: Floats,
    draws: Floats,
    would_be_sick: Bits,
    actions: Bits,
    p_accelerate: Floats,
    agents: Agents,
) -> None:
    agent = state[0]
    start_agent(agent, p0)
    for t in range(len(actions)):
        offset, slope = choice_terms(agent)
        p_accelerate[t] = sigmoid(offset + slope * curiosity[t])
        actions[t] = draws[t] < p_accelerate[t]
        update_agent(agent, actions[t], would_be_sick[t, actions[t]])
        agents[t] = agent
