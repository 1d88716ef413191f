"""Options that several commands share, and the configuration that they add up to."""

import argparse
import math
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from sealegs.base.writing import Output, check_outputs
from sealegs.edge.config import RunConfig
from sealegs.edge.settings import TEXT_SETTINGS, Settings
from sealegs.firmware_io.recordings.options import CHOICES, ReadOptions, flag

_OUTPUT_ARGUMENTS = ("output", "folder", "summary", "predictions", "svg")
_READ_HELP = {
    "axes": "whose axes the poses use (flock is also Polhemus)",
    "units": "unit of positions",
    "angle_unit": "unit of Euler angles",
    "quaternion": "order of a quaternion whose parts have no names",
    "euler": "order of three angles that have no names: about x, y, z, or yaw, pitch, roll",
    "rotation_order": "order of angles about x, y and z, or vector for axis times angle",
    "matrix": "whether nine numbers give a rotation by rows or by columns",
    "report_zeros": "whether a rating of 0 means no answer",
    "time_unit": "unit of the time column (ticks are 100 ns)",
    "head_space": "whether poses include the virtual motion",
}


def names(text: str) -> tuple[str, ...]:
    """A list such as `head,torso`."""
    return tuple(text.lower().replace(",", " ").split())


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return number


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise argparse.ArgumentTypeError("give a number, such as 15")
    return number


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a tracker such as flock:///dev/ttyUSB0?sensors=3 (also fastrak, liberty, patriot, "
        "hatire, opentrack), or where to listen for an app, such as udp://127.0.0.1:9750",
    )
    parser.add_argument(
        "--allow",
        action="append",
        metavar="NETWORK",
        help="an address or network whose apps may connect; needed beyond loopback",
    )
    parser.add_argument(
        "--record-limit-mb", type=positive, metavar="MB", help="stop saving here (default 1000)"
    )
    parser.add_argument(
        "--duration",
        dest="duration_s",
        type=positive,
        default=math.inf,
        metavar="S",
        help="stop after this long",
    )
    parser.add_argument(
        "--time-scale",
        type=positive,
        default=1.0,
        metavar="N",
        help="run the clock N times faster, to match `emulate --speed N`",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")


def add_profiles_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profiles", metavar="FOLDER", help="keep what is learned of each named participant here"
    )


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--emit",
        action="append",
        metavar="TARGET",
        help="where events go: - (the default), a file, a folder, udp://HOST:PORT, "
        "tcp://HOST:PORT or serial:///dev/PORT?baud=N; may be repeated",
    )
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="one JSON line an event, not msgpack"
    )


def add_svg_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--svg", type=Path, metavar="FOLDER", help="also save each chart here")


def add_pipeline_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pipeline")
    group.add_argument("--model", help="a model file, or a shipped one: default (head) or demo")
    group.add_argument("--config", type=Path, metavar="TOML", help="read settings from a file")
    for setting in fields(Settings):
        default = "" if setting.default is None else f" (default {setting.default})"
        is_text = setting.name in TEXT_SETTINGS
        group.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=str if is_text else int if setting.type is int else float,
            metavar="|".join(setting.metadata.get("choices", ["NAME"])) if is_text else "N",
            help=setting.metadata["help"] + default,
        )


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        type=Path,
        action="append",
        default=[],
        metavar="TABLE",
        help="a CSV or xlsx label table, in place of those in the folder; may be repeated",
    )
    parser.add_argument(
        "--threshold",
        type=_finite,
        metavar="SCORE",
        help="the score that counts as sick (default: FMS 8, MISC 4, VRSQ 10, an SSQ rise of 20)",
    )


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading recordings (only needed when a message asks)")
    for name, choices in CHOICES.items():
        group.add_argument(flag(name), choices=choices, type=str.lower, help=_READ_HELP[name])
    group.add_argument(
        "--rate",
        dest="rate_hz",
        type=float,
        metavar="HZ",
        help="samples a second, in place of a time column",
    )
    group.add_argument(
        "--roles",
        type=names,
        default=(),
        help="who wears each numbered or unnamed sensor, such as torso,head (- skips one)",
    )
    group.add_argument(
        "--columns", metavar="NAMES", help="a header to use, such as t,x,y,z,qx,qy,qz,qw"
    )
    group.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="NAME=COLUMNS",
        help="point a role, signal, time, participant or device at its columns, such as "
        "'head=cPos*' or time=uptime; may be repeated",
    )
    group.add_argument(
        "--facing",
        type=str.lower,
        metavar="FORWARD,UP",
        help="the head sensor's own axes, such as z,-y",
    )
    group.add_argument("--layout", type=Path, metavar="TOML", help="take these options from a file")
    group.add_argument("--tracker", help="the tracker behind a raw serial capture, such as flock")


def read_options_from(args: argparse.Namespace) -> ReadOptions:
    given = {field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    return ReadOptions(**given).over(
        ReadOptions.from_layout(args.layout) if args.layout else ReadOptions()
    )


def flag_config(args: argparse.Namespace) -> RunConfig:
    """What the flags say, of those that the command has."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    chosen = {s.name: given[s.name] for s in fields(Settings) if s.name in given}
    own = {f.name: given[f.name] for f in fields(RunConfig) if f.name in given}
    read = read_options_from(args) if "roles" in given else ReadOptions()
    return RunConfig(**own, chosen=chosen, read=read)


def run_config(args: argparse.Namespace) -> RunConfig:
    """The same, filled in from the file that `--config` names."""
    return flag_config(args).with_file(args.config)


def check_files(
    args: argparse.Namespace, outputs: Iterable[Output], more_inputs: Iterable[Path] = ()
) -> None:
    """Every file on the command line counts as an input, apart from those that name outputs."""
    named = [value for name, value in vars(args).items() if name not in _OUTPUT_ARGUMENTS]
    words = [word for value in named for word in (value if isinstance(value, list) else [value])]
    inputs = [word for word in words if isinstance(word, Path)]
    model = vars(args).get("model")
    inputs += RunConfig(model and str(model)).with_file(vars(args).get("config")).inputs
    check_outputs(outputs, [*inputs, *more_inputs], args.overwrite)
