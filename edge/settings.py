"""The pipeline's settings, with their ranges and defaults. Free of NumPy, for `--help`."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from sealegs.base.constants import MAX_MSSQ
from sealegs.base.conventions import NAME_RULE, is_name
from sealegs.base.errors import UsageError

UPDATE_RATES_HZ = (0.1, 0.2, 0.5, 1, 2, 5, 10)
OUTCOMES = ("auto", "msdv", "report", "network", "risk")
# How much each kind of content provokes. `typical` gives the share of players who get sick in
# ordinary games, as published; `intense` is like the gentler half of a roller coaster.
CONTENTS = {"still": 0.005, "typical": 0.155, "intense": 1.0}
WORDS = {"content": tuple(CONTENTS), "outcome": OUTCOMES}


def _number(default: float | None, low: float, high: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (low, high), "help": meaning})


def _choice(default: object, choices: tuple[object, ...], meaning: str) -> Any:
    return field(default=default, metadata={"choices": choices, "help": meaning})


@dataclass(frozen=True)
class Settings:
    mssq: float | None = _number(
        None, 0, int(MAX_MSSQ), "the first wearer's susceptibility (MSSQ-short)"
    )
    update_hz: float = _choice(1.0, UPDATE_RATES_HZ, "estimates a second")
    caution: float = _number(0.35, 0.01, 0.99, "probability that raises a caution")
    warning: float = _number(0.7, 0.01, 0.99, "probability that raises a warning")
    hysteresis: float = _number(0.1, 0, 0.5, "fall below a threshold that ends its alert")
    outcome: str = _choice("auto", OUTCOMES, "what marks a trial as sick")
    speed_threshold_mps: float = _number(1.3, 0, 1000, "virtual speed above which one accelerates")
    head_speed_threshold_mps: float = _number(0.1, 0, 10, "the same for a tracker alone")
    msdv_threshold: float = _number(0.45, 0, 1000, "MSDV (m/s^1.5) above which a trial is sick")
    epsilon: float = _number(1.0, 0.01, 10, "how far curiosity may move in a trial")
    p0: float = _number(0.2, 0.01, 0.99, "preference for sickness; under 0.5 is aversion")
    seed: int = _number(0, 0, 2**32, "seed of the particle filter")
    content: str = _choice("typical", tuple(CONTENTS), "how rough an app is that sends no motion")
    participant: str | None = field(default=None, metadata={"help": "the first wearer's name"})

    def __post_init__(self) -> None:
        for name in ("outcome", "content"):
            object.__setattr__(self, name, str(getattr(self, name)).lower())
        if self.participant is not None and not is_name(self.participant):
            raise UsageError(f"participant is {self.participant!r:.80}. Use {NAME_RULE}.")
        for setting in fields(self):
            value, rule = getattr(self, setting.name), setting.metadata
            if "choices" in rule:
                if not isinstance(value, str | Real) or value not in rule["choices"]:
                    choices = ", ".join(map(str, rule["choices"]))
                    raise UsageError(f"{setting.name} is {value!r}. Use one of {choices}.")
            elif "range" in rule and (value is not None or setting.default is not None):
                low, high = rule["range"]
                if (
                    isinstance(value, bool)
                    or not isinstance(value, Real)
                    or not low <= value <= high
                ):
                    raise UsageError(f"{setting.name} is {value!r}. Use a number, {low} to {high}.")
        if not self.hysteresis < self.caution < self.warning:
            raise UsageError(
                f"hysteresis ({self.hysteresis}), caution ({self.caution}) and warning "
                f"({self.warning}) must rise in that order. Change one of them."
            )


TEXT_SETTINGS = frozenset(s.name for s in fields(Settings) if s.type in (str, str | None))
