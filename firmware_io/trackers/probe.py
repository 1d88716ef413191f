"""Decodes snatches of a tracker's stream, to tell poses from junk and to spot swapped angles."""

import logging
import math

import numpy as np

from sealegs.base.conventions import AXES
from sealegs.firmware_io.poses import angles_deg
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.trackers.address import ANGLES_ADVICE, TrackerAddress
from sealegs.firmware_io.trackers.decoder import Decoder

log = logging.getLogger(__name__)

_JUDGED_POSES = 60  # about one a second
_LEAST_ROLL_DEG = 4.0
_ROLL_OVER_PITCH = 1.5


class Probe:
    def __init__(self, address: TrackerAddress) -> None:
        self._address, self._decoder = address, Decoder(address)
        self._poses_over_junk = 0
        self._last_rotation: list[float] = []
        self._rotations: list[list[float]] = []
        self._judges_order = address.scheme == "hatire" and address.roles == ("head",)

    def take(self, data: bytes) -> None:
        samples = self._decoder.decode(data, math.inf)
        kinds = samples["kind"].tolist()
        poses = len(kinds) - kinds.count(Kind.DROPPED.value) - kinds.count(Kind.CORRUPT.value)
        # Noise forms a whole record now and then, so one pose proves nothing.
        self._poses_over_junk += poses - kinds.count(Kind.CORRUPT.value)
        if self._judges_order and poses and kinds[-1] == Kind.HEAD:
            self._last_rotation = samples["values"][-1, 3:].tolist()

    def has_found_poses(self) -> bool:
        """In what was taken since the last call."""
        found, self._poses_over_junk = self._poses_over_junk > 0, 0
        if found and self._judges_order and self._last_rotation:
            self._rotations.append(self._last_rotation)
            if len(self._rotations) == _JUDGED_POSES:
                self._judges_order = False
                if looks_swapped(self._rotations):
                    log.warning(
                        f"The head on {self._address.port} tilts sideways more than it nods, so "
                        f"pitch and roll may be swapped. {ANGLES_ADVICE}"
                    )
        return found


def looks_swapped(rotations: list[list[float]]) -> bool:
    """People look up and down more than they tilt their heads."""
    _, pitch_deg, roll_deg = angles_deg(np.array(rotations), AXES["openxr"]).std(axis=0)
    return bool(roll_deg > max(_LEAST_ROLL_DEG, _ROLL_OVER_PITCH * pitch_deg))
