"""Names of body roles, scales, units and axes. Free of NumPy, so `--help` can list them."""

from dataclasses import dataclass

ROLES = ("head", "torso", "pelvis", "left_hand", "right_hand")
MAX_FMS = 20.0  # a self-report on the Fast Motion Sickness scale
MAX_MSSQ = 54.0  # susceptibility, by the short questionnaire
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}


@dataclass(frozen=True)
class Axes:
    """How a source's frame maps to OpenXR.

    OpenXR coordinate i is `signs[i] * source[order[i]]`. The source's yaw, pitch and roll times
    `angle_signs` are rotations about OpenXR's Y, X and Z, composed in that order.
    """

    order: tuple[int, int, int]
    signs: tuple[int, int, int]
    angle_signs: tuple[int, int, int]
    handedness: int  # 1 right, -1 left


AXES = {
    "openxr": Axes((0, 1, 2), (1, 1, 1), (1, 1, 1), 1),  # right, up, back
    "unity": Axes((0, 1, 2), (1, 1, -1), (-1, -1, 1), -1),  # right, up, forward
    "unreal": Axes((1, 2, 0), (1, 1, -1), (-1, 1, -1), -1),  # forward, right, up
    "flock": Axes((1, 2, 0), (1, -1, -1), (-1, 1, -1), 1),  # forward, right, down; also Polhemus
    "opentrack": Axes((0, 1, 2), (-1, 1, 1), (-1, 1, 1), -1),  # left, up, back
    "ros": Axes((1, 2, 0), (-1, 1, -1), (1, -1, -1), 1),  # forward, left, up
}
