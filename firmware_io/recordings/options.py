"""What a user can say about a recording that does not say it itself. Free of NumPy."""

import math
from dataclasses import dataclass
from numbers import Real

from sealegs.base.conventions import AXES, METRES_PER_UNIT, ROLES
from sealegs.base.errors import UsageError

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
CHOICES = {
    "axes": tuple(AXES),
    "units": tuple(METRES_PER_UNIT),
    "angle_unit": ("deg", "rad"),
    "quaternion": ("xyzw", "wxyz"),
    "euler": ("xyz", "ypr"),
    "time_unit": tuple(SECONDS_PER_UNIT),
    "head_space": ("tracking", "world"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Anything left unset is worked out from the file."""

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
        if not isinstance(self.roles, tuple | list):
            raise UsageError('roles must be a tuple, such as ("head", "torso").')
        given = [str(role) for role in self.roles if role != "-"]
        if len(given) != len(set(given) & {*ROLES, "rig"}):
            raise UsageError(f"--roles takes each of {', '.join(ROLES)} and rig once, or a dash.")


def flag(option: str) -> str:
    """How a field of `ReadOptions` is spelled on the command line."""
    return "--" + option.replace("_", "-")
