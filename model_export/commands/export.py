"""Turn your own Keras model into one small int8 file, checked against the original."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.cli import note
from firmware_io.errors import UsageError
from firmware_io.outputs import refuse_existing, replacing
from firmware_io.tables.options import add_read_arguments, read_options_from
from model_export.stated_inputs import (
    PAPER_INPUT,
    PAPER_SHAPE,
    add_input_arguments,
    describe,
    is_unstated,
    require_stated,
    stated_features,
)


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
    add_input_arguments(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    for source in (args.model, args.calibrate):
        if source.resolve(strict=True) == args.output.resolve():
            raise UsageError(f"{args.output} is also an input. Choose another name.")
    refuse_existing(args.output, args.overwrite)
    if not is_unstated(args):
        require_stated(args)
    read_options = read_options_from(args)

    from edge.forecast import shipped_forecast
    from edge.model_file import Card, Model
    from model_export.export import quantise
    from model_export.export_windows import split_windows
    from model_export.keras_file import load_keras, require_rows

    network = load_keras(args.model)
    if is_unstated(args):
        if _export_as_is(network, args):
            return
        if network.input_shape[1:] == PAPER_SHAPE:
            note("No --input options were given, so the C-RNN paper's own input is assumed.")
            vars(args).update(PAPER_INPUT)
        require_stated(args)
    features = stated_features(args, network.input_shape[1:])
    require_rows(network, features.window_rows)
    note(f"Input: {describe(features)}")
    split = split_windows(args.calibrate, features, read_options, note)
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
    from model_export.export import quantise_as_is
    from model_export.export_windows import is_z_scored, read_array, split_array
    from model_export.keras_file import require_rows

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
    with replacing(args.output) as scratch:
        scratch.write_bytes(flatbuffer)
    print(json.dumps({"agreement": agreement}) if args.json else _outcome(args.output, agreement))
    note(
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
