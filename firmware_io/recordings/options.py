"""What a user can say about a recording that does not say it itself. Free of NumPy."""

import json
import math
import re
import tomllib
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

from sealegs.base.conventions import AXES, METRES_PER_UNIT, ROLES
from sealegs.base.errors import UsageError
from sealegs.base.files import as_path, reading

SECONDS_PER_UNIT = {
    "s": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
    "ticks": 1e-7,
    "min": 60.0,
    "h": 3600.0,
    "day": 86_400.0,
}
PACKED_UNITS = {"hhmmss": 1.0, "hhmmssfff": 1e-3}  # seconds for each unit, within a minute
POSE_ROLES = (*ROLES, "rig")
SIGNALS = ("speed", "accel", "turn_rate", "report", "mssq")
_USES = (*POSE_ROLES, *SIGNALS, "time", "participant", "device", "sheet")
_FACING = re.compile(r"-?([xyz]),-?(?!\1)[xyz]")
CHOICES = {
    "axes": tuple(AXES),
    "units": tuple(METRES_PER_UNIT),
    "angle_unit": ("deg", "rad"),
    "quaternion": ("xyzw", "wxyz"),
    "euler": ("xyz", "ypr"),
    "rotation_order": ("xyz", "xzy", "yxz", "yzx", "zxy", "zyx", "vector"),
    "matrix": ("rows", "columns"),
    "time_unit": (*SECONDS_PER_UNIT, *PACKED_UNITS),
    "head_space": ("tracking", "world"),
    "report_zeros": ("blank", "rating"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Anything left unset is recognised in the file, or else asked for."""

    axes: str | None = None
    units: str | None = None
    angle_unit: str | None = None
    quaternion: str | None = None
    euler: str | None = None
    time_unit: str | None = None
    head_space: str | None = None
    rate_hz: float | None = None
    roles: tuple[str, ...] = ()  # of sensors whose names do not say; "-" leaves one out
    columns: str | None = None  # a comma-separated header, in place of the file's own
    tracker: str | None = None  # scheme or URL of the tracker behind a raw serial capture
    rotation_order: str | None = None  # of angles about x, y and z, each about the turned axes
    matrix: str | None = None
    facing: str | None = None  # the head sensor's own axes that point forward and up: "z,-y"
    report_zeros: str | None = None
    use: tuple[str, ...] = ()  # such as "time=uptime" and "head=cPosHead*"

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if not (value is None or (isinstance(value, str) and value in choices)):
                raise UsageError(f"{flag(name)} must be one of {', '.join(choices)}.")
        rate_hz = self.rate_hz
        if rate_hz is not None and not (isinstance(rate_hz, Real) and 0.001 <= rate_hz < math.inf):
            raise UsageError("--rate must be a positive number of samples a second, such as 60.")
        if not all(isinstance(text, str | None) for text in (self.columns, self.tracker)):
            raise UsageError("columns and tracker must be text, as on the command line.")
        if not (self.facing is None or _FACING.fullmatch(str(self.facing))):
            raise UsageError("--facing takes the axes that point forward and up, such as z,-y.")
        if not isinstance(self.use, tuple | list) or not all(map(_is_use, self.use)):
            raise UsageError(f"--use takes NAME=COLUMNS, where NAME is one of {', '.join(_USES)}.")
        if not isinstance(self.roles, tuple | list):
            raise UsageError('roles must be a tuple, such as ("head", "torso").')
        given = [str(role) for role in self.roles if role != "-"]
        if len(given) != len(set(given) & set(POSE_ROLES)):
            raise UsageError(f"--roles takes each of {', '.join(ROLES)} and rig once, or a dash.")

    @classmethod
    def from_layout(cls, path: str | Path) -> "ReadOptions":
        """The options in a TOML file, as `sealegs inspect --save-layout` writes it."""
        with reading(path := as_path(path)):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        try:
            table = {
                key.lower().replace("-", "_"): value for key, value in tomllib.loads(text).items()
            }
            table = {"rate_hz" if key == "rate" else key: value for key, value in table.items()}
            if unknown := table.keys() - vars(cls()).keys():
                raise UsageError(f"{min(unknown)} is no option for reading.")
            return cls(**table)
        except (ValueError, RecursionError, UsageError) as error:
            raise UsageError(f"{path} is not a valid layout: {error} Correct it.") from error

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def uses(self) -> dict[str, str]:
        """The columns for each name in `use`. A later one wins."""
        pairs = (text.partition("=") for text in self.use)
        return {name.strip().lower(): columns.strip() for name, _, columns in pairs}

    def over(self, weaker: "ReadOptions") -> "ReadOptions":
        return replace(replace(weaker, **self.given), use=(*weaker.use, *self.use))

    def as_layout(self) -> str:
        # JSON's text, numbers and lists are TOML's too.
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in self.given.items())
        return "".join(lines)


def flag(option: str) -> str:
    """How a field of `ReadOptions` is spelled on the command line."""
    return "--" + option.removesuffix("_hz").replace("_", "-")


def _is_use(text: object) -> bool:
    name, _, columns = str(text).partition("=")
    role, _, form = name.strip().lower().partition(".")
    forms = ("", "position", "rotation") if role in POSE_ROLES else ("",)
    return isinstance(text, str) and role in _USES and form in forms and bool(columns.strip())
