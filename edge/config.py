"""All that a run or a replay was asked to do, and the TOML file that can say it."""

import difflib
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from sealegs.base.errors import UsageError
from sealegs.edge.settings import TEXT_SETTINGS, Settings
from sealegs.firmware_io.recordings.options import ReadOptions

_RUN_KEYS: dict[str, type] = {
    "model": str,
    "sources": list,
    "emit": list,
    "allow": list,
    "record": str,
    "profiles": str,
    "record_limit_mb": float,
}
_KEY_TYPES = {
    s.name: str if s.name in TEXT_SETTINGS else float for s in fields(Settings)
} | _RUN_KEYS
_TYPE_NAMES = {str: "text in quotes", list: 'a list such as ["a", "b"]', float: "a number"}


@dataclass(frozen=True)
class RunConfig:
    """None, an empty list or an absent key means "not said", which a file or recording may fill.

    So flags win over a file, which wins over the settings that a recording was made with.
    """

    model: str | None = None
    chosen: Mapping[str, Any] = field(default_factory=dict)  # by their names in `Settings`
    sources: Sequence[str] = ()
    allow: Sequence[str] = ()
    emit: Sequence[str] = ()
    record: str | None = None
    record_limit_mb: float | None = None
    profiles: str | None = None  # a folder
    starts_rested: bool = False  # whatever a profile says of a visit that has just ended
    state: str | None = None  # a file that carries the wearers over a restart
    waits_for_trackers: bool = False  # a missing one is no reason not to start
    file: Path | None = None  # the TOML file that filled this in
    read: ReadOptions = field(default_factory=ReadOptions)
    as_json: bool = False
    overwrite: bool = False
    duration_s: float = math.inf
    time_scale: float = 1.0  # for an emulated tracker that runs faster than real time

    @property
    def model_source(self) -> str:
        return self.model or "default"

    @property
    def settings(self) -> Settings:
        return Settings(**self.chosen)

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        return [Path(path) for path in (self.model, self.file) if path]

    def with_file(self, path: Path | None) -> "RunConfig":
        return replace(self._filled_from(read_config(path)), file=path) if path else self

    def with_recorded(self, recorded: Mapping[str, Any]) -> "RunConfig":
        known = {k: v for k, v in recorded.items() if k in _KEY_TYPES and v is not None}
        return self._filled_from(_checked(known, "The recording"))

    def _filled_from(self, table: dict[str, Any]) -> "RunConfig":
        unsaid = {key: table[key] for key in _RUN_KEYS if key in table and not getattr(self, key)}
        settings = {key: value for key, value in table.items() if key not in _RUN_KEYS}
        return replace(self, **unsaid, chosen={**settings, **self.chosen})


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
