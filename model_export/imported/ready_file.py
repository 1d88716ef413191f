"""Wrapping a `.tflite` file that another tool made. Its operators and weights stay as they are."""

import struct
from pathlib import Path

import numpy as np

from sealegs.base.errors import ModelError, UsageError
from sealegs.edge.model.features import Features
from sealegs.edge.model.file import MAX_FILE_BYTES, load_model
from sealegs.edge.model.interpreter import open_interpreter
from sealegs.model_export.imported.editing import Editor
from sealegs.model_export.imported.meaning import Meaning, StatedOutputs, count_outputs, meaning_of
from sealegs.model_export.imported.stated_inputs import StatedInputs, stated_features
from sealegs.model_export.tflite.inference import predict
from sealegs.model_export.tflite.tensors import operator_names

_OTHER_FORMATS = {
    ".onnx": "an ONNX model. Convert it to .tflite with onnx2tf, or from PyTorch with litert-torch",
    **dict.fromkeys(
        (".pt", ".pth", ".pt2"), "a PyTorch file. Convert the model to .tflite with litert-torch"
    ),
}


def is_ready(path: Path) -> bool:
    """Whether it is a TFLite file. Formats that must become one are refused by name."""
    if path.is_dir():
        return False
    with path.open("rb") as file:
        if file.read(8)[4:] == b"TFL3":
            return True
    if advice := _OTHER_FORMATS.get(path.suffix.lower()):
        raise ModelError(f"{path} is {advice}, then give that file to `sealegs export`.")
    if path.suffix.lower() == ".tflite":
        raise _damaged(path)
    return False


def wrap(
    path: Path, inputs: StatedInputs, outputs: StatedOutputs
) -> tuple[bytes, Features, Meaning]:
    """A flatbuffer from a window (rows, channels) to the probability of being sick."""
    editor = _read(path)
    graph = editor.graph
    if len(graph.inputs) != 1:
        raise ModelError(
            f"{path} has {len(graph.inputs)} inputs, but Sealegs feeds it one window of motion. "
            "Convert it again with one input."
        )
    if any(tensor.isVariable for tensor in graph.tensors) or "ASSIGN_VARIABLE" in operator_names(
        editor.model
    ):
        raise ModelError(
            f"{path} keeps state from one run to the next, which would mix windows and wearers. "
            "Convert it again with its recurrent layers unrolled, or export the Keras file."
        )
    features = _fit_input(editor, inputs)
    names = [(graph.tensors[i].name or b"").decode(errors="replace") for i in graph.outputs]
    graph.outputs = [graph.outputs[outputs.chosen(names)]]
    shape = editor.shape(graph.outputs[0])
    kind = "probability" if editor.maker_of(graph.outputs[0]) in ("LOGISTIC", "SOFTMAX") else None
    meaning = meaning_of(outputs, count_outputs(shape[1:] or shape), kind)
    editor.give_probability(meaning)
    flatbuffer = editor.flatbuffer()
    predict(flatbuffer, np.zeros((1, features.window_rows, len(features.channels))))  # a trial run
    return flatbuffer, features, meaning


def _read(path: Path) -> Editor:
    if path.stat().st_size > 0.99 * MAX_FILE_BYTES:
        raise ModelError(f"{path} is over the {MAX_FILE_BYTES >> 20} MB limit for a model.")
    if _has_settings(path):  # its input may already be rescaled, or a stream
        raise ModelError(f"{path} is already a Sealegs model. Use it as it is, with --model.")
    content = path.read_bytes()
    try:
        open_interpreter(content)  # which verifies the flatbuffer
        return Editor(content)
    except ModelError as error:
        if not isinstance(error.__cause__, ValueError | RuntimeError):
            raise
        reason = str(error.__cause__).strip().partition("\n")[0][:120]
        raise ModelError(
            f"{path} is damaged or needs operators that are not built in ({reason}). "
            "Convert it again."
        ) from error
    except (struct.error, LookupError, TypeError, ValueError) as error:
        raise _damaged(path) from error


def _has_settings(path: Path) -> bool:
    try:
        load_model(path)
    except ModelError:
        return False
    return True


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is damaged or is not a TFLite file. Copy or convert it again.")


def _fit_input(editor: Editor, stated: StatedInputs) -> Features:
    """PyTorch's convolutions take channels before rows, so either order is understood."""
    shape, channels = editor.shape(editor.graph.inputs[0]), len(stated.channel_names)
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if len(axes) == 1 and channels == 1:
        features = stated_features(stated, (shape[axes[0]], 1))
        editor.take_floats()
        return features
    if len(axes) != 2:
        raise ModelError(
            f"The file takes a tensor of shape {shape}. Convert it again for one window of a "
            "fixed length: (1, rows, channels) or (1, channels, rows)."
        )
    first, second = (shape[axis] for axis in axes)
    if first == second == channels:
        raise UsageError(
            f"The file's shape, {shape}, does not show which axis is time. "
            "Convert it again with another window length."
        )
    features = stated_features(stated, (second, first) if first == channels else (first, second))
    editor.take_floats()
    if first == channels:
        editor.swap_input_axes(*axes)
    return features
