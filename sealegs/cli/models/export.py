"""Turn your own Keras or TFLite model into one small file that Sealegs runs."""

import argparse
import json
import logging
import warnings
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sealegs.base.conventions import AXES, METRES_PER_UNIT
from sealegs.base.errors import UsageError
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

if TYPE_CHECKING:
    from sealegs.edge.model.features import Features
    from sealegs.model_export.imported.meaning import StatedOutputs

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a .keras, .h5 or ready .tflite file")
    add(
        "--calibrate",
        type=Path,
        metavar="DATA",
        help="a folder of recordings, or a .npy of model inputs (windows, rows, channels); "
        "optional for a .tflite",
    )
    add("-o", "--output", type=Path, required=True, metavar="OUT.tflite")
    add("--float", action="store_true", help="keep float32, for a model that drifts in int8")
    add("--description", default="", help="of the training data, for the card")
    add("--credit", default="", help="whose data it is, for the card")
    add("--json", action="store_true", help="print the card and input settings as JSON")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    _add_input_arguments(parser)
    _add_output_arguments(parser)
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


def _add_output_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what the model gives").add_argument
    add(
        "--output-kind",
        type=str.lower,
        choices=("probability", "logit"),
        help="if the file does not show it",
    )
    add(
        "--sick-class",
        type=_classes,
        metavar="CLASSES",
        help="those that count as sick, from 0, such as 1,2; 0 reverses a single output",
    )
    add(
        "--sick-above",
        type=float,
        metavar="RATING",
        help="for a model that predicts a rating: the one from which a wearer counts as sick",
    )
    add("--output-index", type=int, metavar="N", help="which of several outputs to use, from 0")
    add("--ignore-labels", action="store_true", help="export a model that scores below chance")


def _classes(text: str) -> tuple[int, ...]:
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise argparse.ArgumentTypeError("give class numbers from 0, such as 1 or 1,2")
    return tuple(map(int, text.split(",")))


def run(args: argparse.Namespace) -> None:
    from sealegs.model_export.imported.meaning import StatedOutputs
    from sealegs.model_export.imported.ready_file import is_ready

    for source in filter(None, (args.model, args.calibrate)):
        source.stat()  # a wrong path fails before TensorFlow is loaded
    check_files(args, [Output(args.output, (".tflite",))])
    inputs = StatedInputs(
        **{f.name: getattr(args, f"input_{f.name}") for f in fields(StatedInputs)}
    )
    outputs = StatedOutputs(args.output_kind, args.sick_class, args.sick_above, args.output_index)
    export = _wrap_ready if is_ready(args.model) else _export_keras
    with warnings.catch_warnings(action="ignore"):  # Keras's are for whoever built the model
        export(args, inputs, outputs)


def _wrap_ready(args: argparse.Namespace, inputs: StatedInputs, outputs: "StatedOutputs") -> None:
    from sealegs.model_export.imported.meaning import check_probabilities
    from sealegs.model_export.imported.ready_file import wrap
    from sealegs.model_export.imported.windows import split_windows
    from sealegs.model_export.tflite.inference import predict

    require_stated(inputs)
    if args.float:
        raise UsageError("A .tflite file keeps its own number type. Drop --float.")
    flatbuffer, features, meaning = wrap(args.model, inputs, outputs)
    log.info(f"Input: {describe(features)}")
    if args.calibrate:
        windows, labels = split_windows(args.calibrate, features, read_options_from(args)).whole()
        check_probabilities(predict(flatbuffer, windows), None if args.ignore_labels else labels)
    _save(args, flatbuffer, features, {"input": describe(features), "output": meaning.words})


def _export_keras(args: argparse.Namespace, inputs: StatedInputs, outputs: "StatedOutputs") -> None:
    if not args.calibrate:
        raise UsageError("Add --calibrate with a folder of recordings or a .npy of model inputs.")
    is_unstated = inputs == StatedInputs()
    if not is_unstated:
        require_stated(inputs)
    read_options = read_options_from(args)

    load_tensorflow()
    from sealegs.model_export.imported.keras_export import as_probability
    from sealegs.model_export.imported.keras_file import load_keras, require_rows
    from sealegs.model_export.imported.meaning import check_probabilities
    from sealegs.model_export.imported.windows import split_windows
    from sealegs.model_export.tflite.quantise import keras_outputs, quantise

    network, meaning = as_probability(load_keras(args.model), outputs)
    if is_unstated:
        if _export_as_is(network, meaning.words, args):
            return
        if network.input_shape[1:] == PAPER_SHAPE:
            log.info("No --input options were given, so the C-RNN paper's own input is assumed.")
            inputs = PAPER_INPUT
    features = stated_features(inputs, network.input_shape[1:])
    require_rows(network, features.window_rows)
    log.info(f"Input: {describe(features)}")
    split = split_windows(args.calibrate, features, read_options)
    windows, labels = split.whole()
    p_sick = keras_outputs(network, [windows])
    check_probabilities(p_sick, None if args.ignore_labels else labels)
    exported = quantise(network, features, split.calibration, split.check, split.labels, args.float)
    agreement = exported.agreement | {"held_out": split.held_out}
    details = {"agreement": agreement, "input": describe(features), "output": meaning.words}
    _save(args, exported.flatbuffer, exported.features, details)


def _export_as_is(network: Any, meaning: str, args: argparse.Namespace) -> bool:
    """Write a plain TFLite file, unless the data is a folder or looks like the paper's input."""
    from sealegs.model_export.imported.keras_export import plain_file
    from sealegs.model_export.imported.keras_file import require_rows
    from sealegs.model_export.imported.meaning import check_probabilities
    from sealegs.model_export.imported.windows import is_z_scored, read_array, split_array
    from sealegs.model_export.tflite.quantise import keras_outputs

    shape = network.input_shape[1:]
    if args.calibrate.is_dir() or len(shape) != 2:
        return False
    inputs = read_array(args.calibrate, *shape)
    if shape == PAPER_SHAPE and is_z_scored(inputs):
        return False
    require_rows(network, inputs.shape[1])
    check_probabilities(keras_outputs(network, [inputs]), None)
    split = split_array(inputs, args.calibrate)
    flatbuffer, agreement = plain_file(network, split, args.float)
    details = {"agreement": agreement | {"held_out": split.held_out}, "output": meaning}
    with writing(args.output, public=True) as file:
        file.write(flatbuffer)
    print(json.dumps(details) if args.json else _outcome(args.output, details))
    log.info(
        "Any TFLite interpreter can run this file. For `sealegs run`, export it again with the "
        "--input options, which say what the model was trained on."
    )
    return True


def _save(
    args: argparse.Namespace, flatbuffer: bytes, features: "Features", details: dict[str, Any]
) -> None:
    from sealegs.edge.model.file import Card, Model, shipped_forecast

    card = Card(args.output.stem, "imported", args.description, args.credit, details=details)
    Model(flatbuffer, features, card, shipped_forecast()).save(args.output)
    if args.json:
        print(json.dumps(asdict(card) | {"features": asdict(features)}))
    else:
        print(f"{_outcome(args.output, details)} It has no score yet: `sealegs evaluate` adds one.")


def _outcome(path: Path, details: dict[str, Any]) -> str:
    size, meaning = f"{path.stat().st_size / 1000:.0f} KB", f"p_sick is {details['output']}."
    if not (agreement := details.get("agreement")):
        return f"Wrote {path}: the network as it was given, {size}.\n{meaning}"
    route = ", by TensorFlow's converter" if agreement["converter"] == "tensorflow" else ""
    lines = [
        f"Wrote {path}: {agreement['type']}, {size}{route}.",
        "Against Keras on {windows} held-out windows ({held_out}): mean error {mean_error:.4f}, "
        "largest {max_error:.4f}.".format(**agreement),
        meaning,
    ]
    if "auc_loss" in agreement:
        lines[1] += f" AUC loss {agreement['auc_loss']:.4f}."
    lines[1:1] = [f"Passed over: {reason}." for reason in agreement.get("passed_over", {}).values()]
    return "\n".join(lines)
