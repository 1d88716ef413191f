"""What a user can say about a recording that does not say it itself. Free of NumPy."""

import argparse
import math
from dataclasses import dataclass, fields

from firmware_io.conventions import AXES, METRES_PER_UNIT, ROLES
from firmware_io.errors import UsageError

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
_HELP = {
    "axes": "whose axes the poses use (flock is also Polhemus)",
    "units": "unit of positions",
    "angle_unit": "unit of Euler angles",
    "quaternion": "order of a quaternion whose parts have no names",
    "euler": "order of three angles that have no names: about x, y, z, or yaw, pitch, roll",
    "time_unit": "unit of the time column (ticks are 100 ns)",
    "head_space": "whether poses include the motion of the rig logged beside them",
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
            if getattr(self, name) not in (None, *choices):
                raise UsageError(f"{flag(name)} must be one of {', '.join(choices)}.")
        if self.rate_hz is not None and not 0.001 <= self.rate_hz < math.inf:
            raise UsageError("--rate must be a positive number of samples a second, such as 60.")
        given = [role for role in self.roles if role != "-"]
        if len(given) != len(set(given) & {*ROLES, "rig"}):
            raise UsageError(f"--roles takes each of {', '.join(ROLES)} and rig once, or a dash.")


def flag(option: str) -> str:
    """How a field of `ReadOptions` is spelled on the command line."""
    return "--" + option.replace("_", "-")


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading recordings (only needed when a message asks)")
    for name, choices in CHOICES.items():
        group.add_argument(flag(name), choices=choices, type=str.lower, help=_HELP[name])
    group.add_argument(
        "--rate",
        dest="rate_hz",
        type=float,
        metavar="HZ",
        help="samples a second, in place of a time column",
    )
    group.add_argument(
        "--roles",
        type=lambda text: tuple(text.lower().replace(",", " ").split()),
        default=(),
        help="who wears each numbered or unnamed sensor, such as torso,head (- skips one)",
    )
    group.add_argument(
        "--columns", metavar="NAMES", help="a header to use, such as t,x,y,z,qx,qy,qz,qw"
    )
    group.add_argument("--tracker", help="the tracker behind a raw serial capture, such as flock")


def read_options_from(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**{field.name: getattr(args, field.name) for field in fields(ReadOptions)})
