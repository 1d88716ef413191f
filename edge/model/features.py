"""What a network was trained on, and so what the runtime must feed it."""

from dataclasses import dataclass
from typing import Literal

from sealegs.base.constants import MAX_SENSORS, STREAM_STEPS
from sealegs.base.conventions import ANGLES, AXES, METRES_PER_UNIT, POSITIONS, ROLES
from sealegs.base.errors import ModelError

MAX_WINDOW_ROWS = 30_000

AngleForm = Literal["integrated", "continuous", "wrapped", "positive"]
Scaling = Literal["trailing", "window", "fixed"]


def channels_of(sensors: tuple[str, ...], position: bool = True) -> tuple[str, ...]:
    """The usual channel order: x, y, z, yaw, pitch, roll of each sensor in turn."""
    parts = POSITIONS + ANGLES if position else ANGLES
    return tuple(f"{sensor}_{part}" for sensor in sensors for part in parts)


@dataclass(frozen=True)
class Features:
    """The preprocessing settings in a model file.

    `angles` is "integrated" (rotation summed about the sensor's own axes, which has no wrap and
    no gimbal lock), or Euler angles that are "continuous", "wrapped" to +-180 or "positive"
    (0-360). `scaling` is "trailing" (a `stream` network: each new second is z-scored by the
    window that ends with it), "window" (the whole window, afresh) or "fixed" (`mean` and `sd`).
    """

    channels: tuple[str, ...] = channels_of(("head",))
    scaling: Scaling = "trailing"
    angles: AngleForm = "integrated"
    axes: str = "openxr"
    length_unit: str = "m"
    angle_unit: Literal["deg", "rad"] = "deg"
    rate_hz: float = 60.0
    window_s: float = 20.0
    mean: tuple[float, ...] = ()
    sd: tuple[float, ...] = ()
    # A z-score never divides by less, so a still channel does not magnify its own noise.
    floor_m: float = 0.0005
    floor_deg: float = 0.05

    def __post_init__(self) -> None:
        known = channels_of(ROLES)
        _require(
            0 < len(self.channels) == len(set(self.channels) & set(known)),
            f"channels must be distinct names such as head_x or torso_yaw, not {self.channels}",
        )
        _require(len(self.sensors) <= MAX_SENSORS, f"a model takes up to {MAX_SENSORS} sensors")
        for name, choices in (
            ("scaling", ("trailing", "window", "fixed")),
            ("angles", ("integrated", "continuous", "wrapped", "positive")),
            ("axes", tuple(AXES)),
            ("length_unit", tuple(METRES_PER_UNIT)),
            ("angle_unit", ("deg", "rad")),
        ):
            _require(getattr(self, name) in choices, f"{name} must be one of {', '.join(choices)}")
        _require(10 <= self.rate_hz <= 250, "the rate must be 10 to 250 Hz")
        _require(
            2 <= self.rate_hz * self.window_s <= MAX_WINDOW_ROWS,
            f"a window must hold 2 to {MAX_WINDOW_ROWS} rows",
        )
        _require(self.floor_m > 0 and self.floor_deg > 0, "the z-score floors must be positive")
        if self.scaling == "fixed":
            _require(
                len(self.mean) == len(self.sd) == len(self.channels) and min(self.sd) > 0,
                "a fixed scaler needs a mean and a positive sd for each channel",
            )
        if self.is_stream:
            _require(
                (self.rate_hz, self.window_s) == (60, STREAM_STEPS),
                f"a stream network runs at 60 Hz over {STREAM_STEPS} s",
            )

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.rpartition("_")[0] for name in self.channels))

    @property
    def needs_position(self) -> bool:
        return any(name.rpartition("_")[2] in POSITIONS for name in self.channels)

    @property
    def window_rows(self) -> int:
        return round(self.rate_hz * self.window_s)

    @property
    def is_stream(self) -> bool:
        return self.scaling == "trailing"


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise ModelError(f"The model's input settings are not valid: {rule}.")
