"""One person's decoded choices, the rival explanations of them, and the caveats."""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.constants import TRIAL_S
from sealegs.sim.study.choices import Choices
from sealegs.sim.study.decoders.decoding import ACTIONS, Decoding
from sealegs.sim.study.decoders.full import decode_full
from sealegs.sim.study.decoders.light import decode_light, likeliest_epsilon
from sealegs.sim.study.decoders.rivals import decode_q_learning, habit_log_evidence
from sealegs.sim.study.eda import correlation
from sealegs.sim.study.lags import Lagged, lagged_correlations
from sealegs.sim.study.options import DECODERS, StudyOptions
from sealegs.sim.study.simulator import Simulation

Series = dict[str, NDArray[Any]]

_CLEAR_LEAD = 3.0  # in log evidence: odds of 20 to 1
_SHORT_TRIALS = 300


@dataclass(frozen=True)
class Study:
    choices: Choices
    options: StudyOptions
    epsilon: float
    decoding: Decoding
    log_evidence: dict[str, float]  # by model
    truth: Simulation | None = None
    eda_phasic: Floats | None = None

    @cached_property
    def smoothed(self) -> tuple[Floats, Floats]:
        return self.decoding.smoothed()

    @cached_property
    def lagged(self) -> dict[str, Lagged]:
        information = self.decoding.beliefs.information_gain.sum(axis=1)
        options = self.options
        return lagged_correlations(information, self.smoothed[0], options.burn_in, options.max_lag)

    @property
    def p_accelerate(self) -> Floats:
        return np.where(self.choices.actions, self.decoding.p_action, 1 - self.decoding.p_action)

    @property
    def lead_over_habit(self) -> float:
        """Curiosity's, in log evidence."""
        evidence = self.log_evidence
        return evidence["full" if self.options.decoder == "full" else "light"] - evidence["habit"]

    @property
    def habit_suffices(self) -> bool:
        return self.lead_over_habit < _CLEAR_LEAD

    @property
    def habit_wins(self) -> bool:
        return self.lead_over_habit <= -_CLEAR_LEAD

    @property
    def overshoots(self) -> int:
        """Trials on which the published expansion gives an information gain that cannot be."""
        gain = self.decoding.beliefs.information_gain
        return int(((gain < 0) | (gain > log(2))).any(axis=1).sum())

    def eda_correlations(self) -> dict[str, float]:
        """Of each action's belief with skin conductance, over the trials on which it was chosen."""
        if self.eda_phasic is None:
            return {}
        belief, actions = self.decoding.beliefs.sickness, self.choices.actions
        return {
            name: correlation(belief[actions == i, i], self.eda_phasic[actions == i])
            for i, name in enumerate(ACTIONS)
        }

    def warnings(self) -> list[str]:
        warnings = self.choices.imbalances()
        if self.habit_wins:
            warnings.append(
                "Habit explains these choices clearly better than curiosity does: repeating the "
                f"last action leads by {-self.lead_over_habit:.1f} in log evidence, which is over "
                "20 to 1. Do not read the decoded values as curiosity."
            )
        elif self.habit_suffices:
            warnings.append(
                "Habit explains these choices as well as curiosity does: the evidence does not "
                "favour curiosity by 20 to 1 over repeating the last action. Habit reads as "
                "negative curiosity."
            )
        if len(self.choices) < _SHORT_TRIALS:
            warnings.append(f"{len(self.choices)} trials show a rough trend at best, not its size.")
        return warnings

    def caveats(self) -> list[str]:
        """The warnings that set one person apart, short enough for a table."""
        habit = "habit fits clearly better" if self.habit_wins else "habit fits as well"
        holds = {
            habit: self.habit_suffices,
            "near-constant action or outcome": bool(self.choices.imbalances()),
        }
        return [text for text in holds if holds[text]]

    def series(self) -> Series:
        """Every quantity that has a value for each trial."""
        choices, decoding, name = self.choices, self.decoding, self.decoding.quantity
        series: Series = {
            "trial": np.arange(1, len(choices) + 1),
            "run": choices.run + 1,
            "t": choices.t,
            "action": choices.actions,
            "outcome": choices.outcomes,
            name: decoding.mean,
            f"{name}_sd": decoding.sd,
            f"{name}_smoothed": self.smoothed[0],
            f"{name}_smoothed_sd": self.smoothed[1],
            **_by_action("belief", decoding.beliefs.sickness),
            **_by_action("confidence", decoding.beliefs.confidence),
            **_by_action("information_gain", decoding.beliefs.information_gain),
            "p_accelerate": self.p_accelerate,
            "log_evidence": np.cumsum(np.log(decoding.p_action)),
            **decoding.learned,
        }
        if choices.is_measured:
            series |= {"speed": choices.speed_mps, "msdv": choices.msdv}
        if self.eda_phasic is not None:
            series["eda_phasic"] = self.eda_phasic
        if truth := self.truth:
            series |= {"true_curiosity": truth.curiosity, "true_p_accelerate": truth.p_accelerate}
            series |= _by_action("true_p_sick", truth.p_sick)
            series |= _by_action("expected_reward", truth.expected_reward)
            series |= _by_action("utility", truth.utility)
        return series

    def summary(self) -> dict[str, Any]:
        return {
            "simulated": self.truth is not None,
            "decoder": self.options.decoder,
            "epsilon": self.epsilon,
            "p0": self.options.p0,
            "counts": self.choices.counts,
            "log_evidence": self.log_evidence,
            "habit_suffices": self.habit_suffices,
            "habit_wins": self.habit_wins,
            "overshoots": self.overshoots,
            "lags": {name: _lag_summary(lagged) for name, lagged in self.lagged.items()},
            "eda_correlation": self.eda_correlations(),
            "warnings": self.warnings(),
        }


def study_choices(
    choices: Choices,
    options: StudyOptions,
    truth: Simulation | None = None,
    eda_phasic: Floats | None = None,
) -> Study:
    choices.check()
    data, p0, seed = (choices.actions, choices.outcomes), options.p0, options.seed
    epsilon = options.epsilon or likeliest_epsilon(*data, p0, seed)
    light = decode_light(*data, epsilon, p0, seed)

    def decode(decoder: str) -> Decoding:
        if decoder == "q-learning":
            return decode_q_learning(*data, light.beliefs, p0, seed, options.particles)
        if decoder == "subjective":  # its step is on another scale, so the evidence cannot set it
            return decode_full(*data, options.epsilon or 1.0, p0, seed, options.particles, True)
        return decode_full(*data, epsilon, p0, seed, options.particles)

    wanted = [name for name in DECODERS[1:] if options.compare or name == options.decoder]
    decodings = {"light": light} | {name: decode(name) for name in wanted}
    evidence = {name: decoding.log_evidence for name, decoding in decodings.items()}
    evidence |= {"habit": habit_log_evidence(choices.actions), "chance": len(choices) * log(0.5)}
    decoding = decodings[options.decoder]
    epsilon = epsilon if decoding.quantity == "curiosity" else decoding.step_sd
    return Study(choices, options, epsilon, decoding, evidence, truth, eda_phasic)


def _by_action(name: str, values: Floats) -> Series:
    return {f"{name}_{action}": values[:, i] for i, action in enumerate(ACTIONS)}


def _lag_summary(lagged: Lagged) -> dict[str, Any]:
    lag, peak = lagged.peak
    return {
        "lag_trials": lagged.lags,
        "lag_s": lagged.lags * TRIAL_S,
        "correlation": lagged.correlation,
        "peak": {"lag_trials": lag, "lag_s": lag * TRIAL_S, "correlation": peak},
    }
