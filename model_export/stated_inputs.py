"""What a user says their model was trained on. Only the paper's own recipe is ever assumed."""

import argparse
from pathlib import Path

from edge.features import ANGLES, POSITIONS, Features, channels_of
from firmware_io.conventions import AXES, METRES_PER_UNIT, ROLES
from firmware_io.errors import DataError, UsageError

# Other people's z-scores have no floor. These only keep a constant channel at zero.
_FLOOR_M, _FLOOR_DEG = 1e-8, 1e-6
_SCALER_COLUMNS = {"mean": ("mean", "center"), "sd": ("sd", "std", "scale")}
PAPER_SHAPE = (1200, 18)
PAPER_INPUT = {
    "input_sensors": ROLES[:3],
    "input_rate": 60.0,
    "input_scaling": "window",
    "input_axes": "flock",
    "input_angles": "wrapped",
}


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the model was trained on")
    layout, scaling = group.add_mutually_exclusive_group(), group.add_mutually_exclusive_group()
    layout.add_argument(
        "--input-sensors",
        type=_names,
        metavar="ROLES",
        help="such as head,torso,pelvis, each giving x, y, z, yaw, pitch, roll",
    )
    layout.add_argument(
        "--input-channels",
        type=_names,
        metavar="NAMES",
        help="any other order or subset, such as head_yaw,head_pitch,torso_x",
    )
    scaling.add_argument(
        "--input-scaling",
        type=str.lower,
        choices=("window", "none"),
        help="a z-score of each window, or raw values",
    )
    scaling.add_argument(
        "--input-scaler",
        type=Path,
        metavar="TABLE",
        help="a fixed scaler: a CSV with the columns mean and sd, and a row for each channel",
    )
    group.add_argument("--input-rate", type=float, metavar="HZ", help="rows a second")
    group.add_argument(
        "--input-window", type=float, metavar="SECONDS", help="if the model takes any length"
    )
    for flag, choices, text in (
        ("axes", tuple(AXES), "whose axes (flock is also Polhemus)"),
        ("units", tuple(METRES_PER_UNIT), "of positions"),
        ("angle-unit", ("deg", "rad"), "of angles"),
        ("angles", ("wrapped", "positive", "continuous"), "-180 to 180, 0 to 360, or unwrapped"),
    ):
        group.add_argument(f"--input-{flag}", type=str.lower, choices=choices, help=text)


def is_unstated(args: argparse.Namespace) -> bool:
    return all(value is None for key, value in vars(args).items() if key.startswith("input_"))


def require_stated(args: argparse.Namespace) -> None:
    """Name everything that is missing at once, before TensorFlow takes its time to load."""
    parts = {name.rpartition("_")[2] for name in _channels(args)} or {*POSITIONS, *ANGLES}
    has_angles, has_units = bool(parts & set(ANGLES)), args.input_scaling != "window"
    needs = {
        "--input-sensors (or --input-channels)": not _channels(args),
        "--input-rate": args.input_rate is None,
        "--input-scaling (or --input-scaler)": not (args.input_scaling or args.input_scaler),
        "--input-axes": not args.input_axes,
        "--input-angles": has_angles and not args.input_angles,
        "--input-units": has_units and parts & set(POSITIONS) and not args.input_units,
        "--input-angle-unit": has_units and has_angles and not args.input_angle_unit,
    }
    if missing := [flag for flag, is_missing in needs.items() if is_missing]:
        raise UsageError(
            f"A Keras file does not say what it was trained on. Add {', '.join(missing)}; "
            "`sealegs export --help` explains them."
        )
    if unknown := set(args.input_sensors or ()) - set(ROLES):
        raise UsageError(f"--input-sensors takes {', '.join(ROLES)}, not {min(unknown)}.")
    if not 10 <= args.input_rate <= 250:
        raise UsageError("--input-rate must be 10 to 250 Hz.")


def stated_features(args: argparse.Namespace, shape: tuple[int | None, ...]) -> Features:
    """`shape` is that of the model's input, without the batch."""
    channels = _channels(args)
    if len(shape) != 2 or shape[1] != len(channels):
        raise UsageError(
            f"The model takes windows of shape {shape}, but the options describe (rows, "
            f"{len(channels)}). List its channels in order with --input-channels."
        )
    if not (shape[0] or args.input_window):
        raise UsageError("The model takes windows of any length. Add --input-window SECONDS.")
    window_s = shape[0] / args.input_rate if shape[0] else args.input_window
    if args.input_window and not abs(args.input_window - window_s) * args.input_rate < 0.5:
        raise UsageError(
            f"The model takes {shape[0]} rows, which at {args.input_rate:g} Hz are "
            f"{window_s:g} s. Correct --input-rate or --input-window."
        )
    mean: tuple[float, ...] = ()
    sd: tuple[float, ...] = ()
    if args.input_scaler:
        mean, sd = read_scaler(args.input_scaler, channels)
    elif args.input_scaling == "none":
        mean, sd = (0.0,) * len(channels), (1.0,) * len(channels)
    return Features(
        channels,
        scaling="fixed" if mean else "window",
        angles=args.input_angles or "continuous",
        axes=args.input_axes,
        length_unit=args.input_units or "m",
        angle_unit=args.input_angle_unit or "deg",
        rate_hz=args.input_rate,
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
    from firmware_io.tables.text import plain_name, read_cells

    cells = read_cells(path)
    header, rows = [plain_name(name) for name in cells.header], cells.rows
    if "channel" in header:
        named = {plain_name(row[header.index("channel")]): row for row in rows}
        rows = [named[name] for name in map(plain_name, channels) if name in named]
    columns = [i for names in _SCALER_COLUMNS.values() for i, n in enumerate(header) if n in names]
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


def _channels(args: argparse.Namespace) -> tuple[str, ...]:
    return tuple(args.input_channels or channels_of(args.input_sensors or ()))


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())
