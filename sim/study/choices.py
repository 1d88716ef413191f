"""One person's actions and outcomes, and whether they are enough to decode."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import TRIAL_S
from sealegs.base.errors import DataError
from sealegs.sim.study.decoders.decoding import ACTIONS, OUTCOMES, Bits

MIN_TRIALS = 10
_NEAR_CONSTANT = 0.85
_TRY_MEDIANS = "`sealegs decode --median-thresholds` splits trials at their own medians."


@dataclass(frozen=True)
class Choices:
    """A row a trial. Several runs follow one another, and beliefs carry over between them."""

    actions: Bits
    outcomes: Bits
    run: Bits
    t: Floats  # the trial's end, in seconds from the start of its run
    speed_mps: Floats  # NaN in a table of choices
    msdv: Floats  # NaN too without virtual motion

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def is_measured(self) -> bool:
        return bool(np.isfinite(self.speed_mps).all())

    @property
    def counts(self) -> dict[str, int]:
        counts = [np.bincount(bits, minlength=2) for bits in (self.actions, self.outcomes)]
        return dict(zip(ACTIONS + OUTCOMES, np.concatenate(counts).tolist(), strict=True))

    def describe_counts(self) -> str:
        return "{rest} rest, {accelerate} accelerate; {well} well, {sick} sick".format(
            **self.counts
        )

    def split_at(self, speed_mps: float | None, msdv: float | None) -> "Choices":
        """The same trials under other thresholds. What was not measured keeps its value."""
        return replace(
            self,
            actions=_above(self.speed_mps, speed_mps, self.actions),
            outcomes=_above(self.msdv, msdv, self.outcomes),
        )

    def check(self) -> None:
        if len(self) < MIN_TRIALS:
            raise DataError(
                f"Too few trials to decode: {len(self)} ({self.describe_counts()}). "
                f"It takes at least {MIN_TRIALS}, of {TRIAL_S:g} s each; add more runs."
            )
        if np.ptp(self.actions) == 0:
            fix = _TRY_MEDIANS if self.is_measured else "Add trials with the other action."
            raise DataError(
                f"Only one action occurs ({self.describe_counts()}), so there is no choice to "
                f"decode. {fix}"
            )

    def imbalances(self) -> list[str]:
        warnings = []
        for name, count in self.counts.items():
            if count >= _NEAR_CONSTANT * len(self):
                is_action = name in ACTIONS
                kind, measure = ("action", self.speed_mps) if is_action else ("outcome", self.msdv)
                warnings.append(
                    f"The {kind} is {'' if count == len(self) else 'nearly '}constant ({count} of "
                    f"{len(self)} trials are {name}), so the decoded values say little."
                    + (f" {_TRY_MEDIANS}" if np.isfinite(measure).any() else "")
                )
        return warnings


def listed_choices(actions: Bits, outcomes: Bits) -> Choices:
    unknown, t = (
        np.full(len(actions), np.nan),
        TRIAL_S * np.arange(1.0, len(actions) + 1, dtype=np.float64),
    )
    return Choices(actions, outcomes, np.zeros(len(actions), np.int64), t, unknown, unknown)


def choices_of(trials: Iterable[Mapping[str, Any]]) -> Choices:
    """From one wearer's `trial` events."""
    rows = [
        [trial[name] for name in ("action", "outcome", "t", "speed", "msdv")] for trial in trials
    ]
    action, outcome, t, speed, msdv = np.array(rows, float).reshape(-1, 5).T
    actions, outcomes = (action > 0).astype(np.int64), (outcome > 0).astype(np.int64)
    return Choices(actions, outcomes, np.zeros(len(t), np.int64), t, speed, msdv)


def join_runs(runs: Sequence[Choices]) -> Choices:
    runs = [replace(run, run=np.full(len(run), index)) for index, run in enumerate(runs)]
    names = [field.name for field in fields(Choices)]
    return Choices(*(np.concatenate([getattr(run, name) for run in runs]) for name in names))


def _above(measure: Floats, threshold: float | None, otherwise: Bits) -> Bits:
    if threshold is None:
        return otherwise
    return np.where(np.isnan(measure), otherwise, measure > threshold)
