"""Names of body roles, units, axes and people. Free of NumPy, so that `--help` can list them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import TypeGuard

ROLES = ("head", "torso", "pelvis", "left_hand", "right_hand")
POSITIONS = ("x", "y", "z")
ANGLES = ("yaw", "pitch", "roll")

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


@dataclass(frozen=True)
class Axes:
    """How a source's frame maps to OpenXR. Every conversion of axes goes through these tables.

    OpenXR coordinate i is `signs[i] * source[order[i]]`. The source's yaw, pitch and roll times
    `angle_signs` are rotations about OpenXR's Y, X and Z, composed in that order.
    """

    order: tuple[int, int, int]
    signs: tuple[int, int, int]
    angle_signs: tuple[int, int, int]
    handedness: int  # 1 right, -1 left

    @cached_property
    def pose_order(self) -> tuple[int, ...]:
        """Like `order`, for all of x, y, z, qx, qy, qz, qw."""
        return (*self.order, *(3 + axis for axis in self.order), 6)

    @cached_property
    def pose_signs(self) -> tuple[float, ...]:
        """Like `signs`, for those seven. A mirror also reverses the sense of each rotation."""
        return tuple(map(float, (*self.signs, *(self.handedness * s for s in self.signs), 1)))

    @property
    def channel_names(self) -> tuple[str, ...]:
        """What the source calls OpenXR's x, y, z, yaw, pitch and roll."""
        return (*(POSITIONS[axis] for axis in self.order), *ANGLES)

    def channel_gains(self, length_gain: float, angle_gain: float) -> list[float]:
        """The factor for each of those six, given the factors that convert their units."""
        return [s * length_gain for s in self.signs] + [s * angle_gain for s in self.angle_signs]


AXES = {
    "openxr": Axes((0, 1, 2), (1, 1, 1), (1, 1, 1), 1),  # right, up, back
    "unity": Axes((0, 1, 2), (1, 1, -1), (-1, -1, 1), -1),  # right, up, forward
    "unreal": Axes((1, 2, 0), (1, 1, -1), (-1, 1, -1), -1),  # forward, right, up
    "flock": Axes((1, 2, 0), (1, -1, -1), (-1, 1, -1), 1),  # forward, right, down; also Polhemus
    "opentrack": Axes((0, 1, 2), (-1, 1, 1), (-1, 1, 1), -1),  # left, up, back
    "ros": Axes((1, 2, 0), (-1, 1, -1), (1, -1, -1), 1),  # forward, left, up
}


_MAX_NAME_CHARACTERS = 64
NAME_RULE = f"one line of text, of up to {_MAX_NAME_CHARACTERS} characters"


def is_name(text: object) -> TypeGuard[str]:
    """Whether it can name a device or a participant."""
    return isinstance(text, str) and len(text) <= _MAX_NAME_CHARACTERS and text.isprintable()


def participant_key(name: str) -> str:
    """The same for every way to write one name. A spreadsheet turns participant 7 into 7.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", name).strip().casefold())
