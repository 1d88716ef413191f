"""Turn your own Keras model into one small int8 file, checked against the original."""

import argparse
import json
import logging
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from sealegs.base.conventions import AXES, METRES_PER_UNIT
from sealegs.base.writing import Output, writing
from sealegs.cli.models.options import load_tensorflow
from sealegs.cli.options import add_read_arguments, check_files, names, read_options_from
from sealegs.model_export.imported.stated_inputs import (
    PAPER_INPUT,
    PAPER_SHAPE,
    StatedInputs,
    describe,
    require_stated,
    stated_features,
)

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .keras or .h5 file")
    add(
        "--calibrate",
        type=Path,
        required=True,
        metavar="DATA",
        help="a folder of recordings, or a .npy of model inputs (windows, rows, channels)",
    )
    add("-o", "--output", type=Path, required=True, metavar="OUT.tflite")
    add("--float", action="store_true", help="keep float32, for a model that drifts in int8")
    add("--description", default="", help="of the training data, for the card")
    add("--credit", default="", help="whose data it is, for the card")
    add("--json", action="store_true", help="print the card and input settings as JSON")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    _add_input_arguments(parser)
    add_read_arguments(parser)


def _add_input_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what the model was trained on")
    layout, scaling = group.add_mutually_exclusive_group(), group.add_mutually_exclusive_group()
    layout.add_argument(
        "--input-sensors",
        type=names,
        metavar="ROLES",
        help="such as head,torso,pelvis, each giving x, y, z, yaw, pitch, roll",
    )
    layout.add_argument(
        "--input-channels",
        type=names,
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


def run(args: argparse.Namespace) -> None:
    for source in (args.model, args.calibrate):
        source.stat()  # a wrong path fails before TensorFlow is loaded
    check_files(args, [Output(args.output, (".tflite",))])
    stated = StatedInputs(
        **{f.name: getattr(args, f"input_{f.name}") for f in fields(StatedInputs)}
    )
    is_unstated = stated == StatedInputs()
    if not is_unstated:
        require_stated(stated)
    read_options = read_options_from(args)

    load_tensorflow()
    from sealegs.edge.model.file import Card, Model, shipped_forecast
    from sealegs.model_export.imported.keras_file import load_keras, require_rows
    from sealegs.model_export.imported.windows import split_windows
    from sealegs.model_export.tflite.quantise import quantise

    network = load_keras(args.model)
    if is_unstated:
        if _export_as_is(network, args):
            return
        if network.input_shape[1:] == PAPER_SHAPE:
            log.info("No --input options were given, so the C-RNN paper's own input is assumed.")
            stated = PAPER_INPUT
    features = stated_features(stated, network.input_shape[1:])
    require_rows(network, features.window_rows)
    log.info(f"Input: {describe(features)}")
    split = split_windows(args.calibrate, features, read_options)
    exported = quantise(network, features, split.calibration, split.check, split.labels, args.float)
    agreement = exported.agreement | {"held_out": split.held_out}
    details = {"agreement": agreement, "input": describe(features)}
    card = Card(args.output.stem, "imported", args.description, args.credit, details=details)
    Model(exported.flatbuffer, exported.features, card, shipped_forecast()).save(args.output)
    if args.json:
        print(json.dumps(asdict(card) | {"features": asdict(exported.features)}))
    else:
        print(_outcome(args.output, agreement))
        print(
            "p_sick is the model's last output. It has no score yet: `sealegs evaluate` adds one."
        )


def _export_as_is(network: Any, args: argparse.Namespace) -> bool:
    """Write a plain TFLite file, unless the data is a folder or looks like the paper's input."""
    from sealegs.model_export.imported.keras_file import require_rows
    from sealegs.model_export.imported.windows import is_z_scored, read_array, split_array
    from sealegs.model_export.tflite.quantise import quantise_as_is

    shape = network.input_shape[1:]
    if args.calibrate.is_dir() or len(shape) != 2:
        return False
    inputs = read_array(args.calibrate, *shape)
    if shape == PAPER_SHAPE and is_z_scored(inputs):
        return False
    require_rows(network, inputs.shape[1])
    split = split_array(inputs, args.calibrate)
    flatbuffer, agreement = quantise_as_is(network, split.calibration, split.check, args.float)
    agreement["held_out"] = split.held_out
    with writing(args.output, public=True) as file:
        file.write(flatbuffer)
    print(json.dumps({"agreement": agreement}) if args.json else _outcome(args.output, agreement))
    log.info(
        "Any TFLite interpreter can run this file. For `sealegs run`, export it again with the "
        "--input options, which say what the model was trained on."
    )
    return True


def _outcome(path: Path, agreement: dict[str, Any]) -> str:
    lines = [
        f"Wrote {path}: {agreement['type']}, {path.stat().st_size / 1000:.0f} KB.",
        "Against Keras on {windows} held-out windows ({held_out}): mean error {mean_error:.4f}, "
        "largest {max_error:.4f}.".format(**agreement),
    ]
    if "auc_loss" in agreement:
        lines[1] += f" AUC loss {agreement['auc_loss']:.4f}."
    return "\n".join(lines)
