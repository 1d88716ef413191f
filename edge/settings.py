"""The pipeline's settings, from flags or a TOML file. Flags win over the file."""

import argparse
import difflib
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from edge.alert_defaults import CAUTION, HYSTERESIS, WARNING
from firmware_io.conventions import MAX_MSSQ
from firmware_io.errors import UsageError

UPDATE_RATES_HZ = (0.1, 0.2, 0.5, 1, 2, 5, 10)
OUTCOMES = ("auto", "msdv", "network", "report")
# The file's other keys stand for a command's own arguments.
_COMMAND_KEYS: dict[str, type] = {
    "model": str,
    "sources": list,
    "emit": list,
    "allow": list,
    "record": str,
    "record_limit_mb": float,
}
_TYPE_NAMES = {str: "text in quotes", list: 'a list such as ["a", "b"]', float: "a number"}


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
    caution: float = _number(CAUTION, 0.01, 0.99, "probability that raises a caution")
    warning: float = _number(WARNING, 0.01, 0.99, "probability that raises a warning")
    hysteresis: float = _number(HYSTERESIS, 0, 0.5, "fall below a threshold that ends its alert")
    outcome: str = _choice("auto", OUTCOMES, "what marks a trial as sick")
    speed_threshold_mps: float = _number(1.3, 0, 1000, "virtual speed above which one accelerates")
    head_speed_threshold_mps: float = _number(0.1, 0, 10, "the same for a tracker alone")
    msdv_threshold: float = _number(0.45, 0, 1000, "MSDV (m/s^1.5) above which a trial is sick")
    epsilon: float = _number(1.0, 0.01, 10, "how far curiosity may move in a trial")
    p0: float = _number(0.2, 0.01, 0.99, "preference for sickness; under 0.5 is aversion")
    seed: int = _number(0, 0, 2**32, "seed of the particle filter")

    def __post_init__(self) -> None:
        object.__setattr__(self, "outcome", str(self.outcome).lower())
        for setting in fields(self):
            value, rule = getattr(self, setting.name), setting.metadata
            if "choices" in rule:
                if value not in rule["choices"]:
                    choices = ", ".join(map(str, rule["choices"]))
                    raise UsageError(f"{setting.name} is {value!r}. Use one of {choices}.")
            elif value is not None or setting.default is not None:
                low, high = rule["range"]
                if isinstance(value, bool | str) or not low <= value <= high:
                    raise UsageError(f"{setting.name} is {value!r}. Use a number, {low} to {high}.")
        if not self.hysteresis < self.caution < self.warning:
            raise UsageError(
                f"hysteresis ({self.hysteresis}), caution ({self.caution}) and warning "
                f"({self.warning}) must rise in that order. Change one of them."
            )


_KEY_TYPES = {
    s.name: str if isinstance(s.default, str) else float for s in fields(Settings)
} | _COMMAND_KEYS


def add_pipeline_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pipeline")
    group.add_argument("--model", help="a model file, or a shipped one: default (head) or demo")
    group.add_argument("--config", type=Path, metavar="TOML", help="read settings from a file")
    for setting in fields(Settings):
        default = "" if setting.default is None else f" (default {setting.default})"
        is_text = isinstance(setting.default, str)
        group.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=str if is_text else int if setting.type is int else float,
            metavar="|".join(setting.metadata["choices"]) if is_text else "N",
            help=setting.metadata["help"] + default,
        )


def settings_from(args: argparse.Namespace, recorded: dict[str, Any] | None = None) -> Settings:
    """Flags win over the file, which wins over a recording's own settings.

    Also fills in `args.model` and any of the command's own arguments that the file gives.
    """
    stored = {k: v for k, v in (recorded or {}).items() if k in _KEY_TYPES and v is not None}
    stored = _checked(stored, "The recording") | (read_config(args.config) if args.config else {})
    for key, value in stored.items():
        if getattr(args, key, None) in (None, []):
            setattr(args, key, value)
    args.model = args.model or "default"
    given = {setting.name: getattr(args, setting.name, None) for setting in fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})


def read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct that and retry.") from error
    return _checked(table, str(path))


def _checked(table: dict[str, Any], origin: str) -> dict[str, Any]:
    config = {key.lower().replace("-", "_"): value for key, value in table.items()}
    for key, value in config.items():
        if key not in _KEY_TYPES:
            nearest = difflib.get_close_matches(key, _KEY_TYPES, n=1, cutoff=0.5)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"Use {', '.join(_KEY_TYPES)}."
            raise UsageError(f"{origin}: unknown key {key!r}. {hint}")
        if not _is_of_type(value, _KEY_TYPES[key]):
            raise UsageError(f"{origin}: {key} must be {_TYPE_NAMES[_KEY_TYPES[key]]}.")
    return config


def _is_of_type(value: object, wanted: type) -> bool:
    if isinstance(value, list):
        return wanted is list and all(isinstance(item, str) for item in value)
    return isinstance(value, int | float if wanted is float else wanted)
