"""What a user says their model was trained on. Only the paper's own recipe is ever assumed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sealegs.base.conventions import ANGLES, POSITIONS, ROLES
from sealegs.base.errors import DataError, UsageError
from sealegs.edge.model.features import AngleForm, Features, channels_of

# Other people's z-scores have no floor. These only keep a constant channel at zero.
_FLOOR_M, _FLOOR_DEG = 1e-8, 1e-6
_SCALER_COLUMNS = ("mean|center", "sd|std|scale")
PAPER_SHAPE = (1200, 18)


@dataclass(frozen=True)
class StatedInputs:
    """The `--input-*` options. None means not stated."""

    sensors: tuple[str, ...] | None = None
    channels: tuple[str, ...] | None = None
    scaling: str | None = None
    scaler: Path | None = None
    rate: float | None = None  # Hz
    window: float | None = None  # seconds
    axes: str | None = None
    units: str | None = None
    angle_unit: Literal["deg", "rad"] | None = None
    angles: AngleForm | None = None

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.channels or channels_of(self.sensors or ())


PAPER_INPUT = StatedInputs(ROLES[:3], rate=60.0, scaling="window", axes="flock", angles="wrapped")


def require_stated(stated: StatedInputs) -> None:
    """Name everything that is missing at once, before TensorFlow takes its time to load."""
    parts = {name.rpartition("_")[2] for name in stated.channel_names} or {*POSITIONS, *ANGLES}
    has_angles, has_units = bool(parts & set(ANGLES)), stated.scaling != "window"
    needs = {
        "--input-sensors (or --input-channels)": not stated.channel_names,
        "--input-rate": stated.rate is None,
        "--input-scaling (or --input-scaler)": not (stated.scaling or stated.scaler),
        "--input-axes": not stated.axes,
        "--input-angles": has_angles and not stated.angles,
        "--input-units": has_units and parts & set(POSITIONS) and not stated.units,
        "--input-angle-unit": has_units and has_angles and not stated.angle_unit,
    }
    if missing := [flag for flag, is_missing in needs.items() if is_missing]:
        raise UsageError(
            f"A model file does not say what it was trained on. Add {', '.join(missing)}; "
            "`sealegs export --help` explains them."
        )
    if unknown := set(stated.sensors or ()) - set(ROLES):
        raise UsageError(f"--input-sensors takes {', '.join(ROLES)}, not {min(unknown)}.")
    if not 10 <= (stated.rate or 0) <= 250:
        raise UsageError("--input-rate must be 10 to 250 Hz.")


def stated_features(stated: StatedInputs, shape: tuple[int | None, ...]) -> Features:
    """`shape` is that of the model's input, without the batch."""
    require_stated(stated)
    assert stated.rate and stated.axes
    channels = stated.channel_names
    if len(shape) != 2 or shape[1] != len(channels):
        raise UsageError(
            f"The model takes windows of shape {shape}, but the options describe (rows, "
            f"{len(channels)}). List its channels in order with --input-channels."
        )
    window_s = shape[0] / stated.rate if shape[0] else stated.window
    if not window_s:
        raise UsageError("The model takes windows of any length. Add --input-window SECONDS.")
    if stated.window and not abs(stated.window - window_s) * stated.rate < 0.5:
        raise UsageError(
            f"The model takes {shape[0]} rows, which at {stated.rate:g} Hz are "
            f"{window_s:g} s. Correct --input-rate or --input-window."
        )
    mean: tuple[float, ...] = ()
    sd: tuple[float, ...] = ()
    if stated.scaler:
        mean, sd = read_scaler(stated.scaler, channels)
    elif stated.scaling == "none":
        mean, sd = (0.0,) * len(channels), (1.0,) * len(channels)
    return Features(
        channels,
        scaling="fixed" if mean else "window",
        angles=stated.angles or "continuous",
        axes=stated.axes,
        length_unit=stated.units or "m",
        angle_unit=stated.angle_unit or "deg",
        rate_hz=stated.rate,
        window_s=window_s,
        mean=mean,
        sd=sd,
        floor_m=_FLOOR_M,
        floor_deg=_FLOOR_DEG,
    )


def describe(features: Features) -> str:
    scaling = "z-scored by window"
    if features.scaling == "fixed":
        is_raw = not any(features.mean) and set(features.sd) == {1}
        scaling = f"units {features.length_unit} and {features.angle_unit}, "
        scaling += "unscaled" if is_raw else "through a fixed scaler"
    return (
        f"{features.window_s:g} s at {features.rate_hz:g} Hz, {features.axes} axes, "
        f"{features.angles} angles, {scaling}: {', '.join(features.channels)}"
    )


def read_scaler(path: Path, channels: tuple[str, ...]) -> tuple[tuple[float, ...], ...]:
    """The mean and the sd of each channel. A `channel` column may give the rows in any order."""
    from sealegs.firmware_io.delimited.cells import plain_name, read_cells

    cells = read_cells(path)
    rows, columns = cells.rows, [i for p in _SCALER_COLUMNS if (i := cells.find(p)) is not None]
    if listed := cells.column("channel"):
        named = dict(zip(map(plain_name, listed), rows, strict=True))
        rows = [named[name] for name in map(plain_name, channels) if name in named]
    if len(columns) != 2 or not len(rows) == len(cells.rows) == len(channels):
        raise DataError(
            f"{path} is not a scaler for this model. It needs the columns mean and sd, and a row "
            f"for each of {', '.join(channels)}."
        )
    mean, sd = (tuple(cells.number(row[i]) for row in rows) for i in columns)
    for channel, centre, spread in zip(channels, mean, sd, strict=True):
        if not (abs(centre) < 1e9 and 0 < spread < 1e9):
            raise DataError(f"{path}: give {channel} a number as its mean and a positive sd.")
    return mean, sd
