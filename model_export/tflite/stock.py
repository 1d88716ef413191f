"""TensorFlow's own converter, for layers that Sealegs's writer does not know.

It runs in a child process, because it can crash and is never quiet. The child reads a graph that
was traced here, and nothing from the user's file.
"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from sealegs.base.errors import ModelError
from sealegs.base.quiet import quiet_stderr
from sealegs.model_export.tflite.tensors import Array

_TYPES = ("int8", "int8 weights", "float32")  # the best first
# The converter cannot quantise a loop, and an unrolled one adds kilobytes a step.
_MAX_UNROLLED_STEPS = 256
_TIME_LIMIT_S = 900
_CALIBRATION = "calibration.npy"


def stock_conversions(
    network: keras.Model, windows: Array, gain: Array, shift: Array, as_float: bool
) -> Iterator[tuple[str, bytes]]:
    """Each type and flatbuffer that the converter manages. They take `(windows - shift) / gain`."""
    layers = [layer for layer in network._flatten_layers() if isinstance(layer, keras.layers.RNN)]
    steps = sum(_steps(layer) or windows.shape[1] for layer in layers)
    unroll = steps <= _MAX_UNROLLED_STEPS and not as_float
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for layer in layers:
            layer.unroll = unroll
        _save_graph(network, windows.shape[1:], gain, shift, folder)
        for layer in layers:
            layer.unroll = False
        np.save(folder / _CALIBRATION, ((windows - shift) / gain).astype(np.float32))
        for number_type in _TYPES[-1:] if as_float else _TYPES:
            if number_type == "int8" and layers and not unroll:
                continue
            if flatbuffer := _convert_in_child(folder, number_type):
                # Small kernels are left in float, and some models have no others.
                yield number_type if _holds_int8(flatbuffer) else "float32", flatbuffer


def _steps(layer: keras.layers.RNN) -> int | None:
    shapes = layer._build_shapes_dict or {}
    steps: int | None = shapes.get("sequences_shape", (None, None))[1]
    return steps


def _save_graph(
    network: keras.Model, shape: tuple[int, ...], gain: Array, shift: Array, folder: Path
) -> None:
    is_scaled = (gain != 1).any() or shift.any()

    def serve(window: tf.Tensor) -> tf.Tensor:
        return network(window * gain + shift if is_scaled else window, training=False)

    try:
        with quiet_stderr(), warnings.catch_warnings(action="ignore"):
            # Saving the Keras model itself would trace it again, for windows of any length.
            holder = tf.Module()
            holder.weights = [variable.value for variable in network.variables]
            graph = tf.function(serve, input_signature=[tf.TensorSpec((1, *shape), tf.float32)])
            tf.saved_model.save(holder, str(folder), signatures={"serve": graph})
    except (AssertionError, ValueError, TypeError, NotImplementedError, tf.errors.OpError) as error:
        raise ModelError(
            f"TensorFlow cannot trace this model ({type(error).__name__}). "
            "Replace the layer named above, or convert it yourself and export the .tflite file."
        ) from error


def _convert_in_child(folder: Path, number_type: str) -> bytes | None:
    # -P keeps the user's folder off the import path, so this package's own place is put on it.
    start = f"import sys; sys.path[:] = sys.argv[3:]; import {__name__} as stock; stock._main()"
    command = [sys.executable, "-P", "-c", start, str(folder), number_type, *sys.path]
    with suppress(subprocess.SubprocessError):
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIME_LIMIT_S,
            check=True,
        )
        return (folder / f"{number_type}.tflite").read_bytes()
    return None


def _holds_int8(flatbuffer: bytes) -> bool:
    model = schema.Model.GetRootAs(flatbuffer)
    graphs = map(model.Subgraphs, range(model.SubgraphsLength()))
    types = (graph.Tensors(i).Type() for graph in graphs for i in range(graph.TensorsLength()))
    return schema.TensorType.INT8 in types


def _main() -> None:
    folder, number_type = Path(sys.argv[1]), sys.argv[2]
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder), signature_keys=["serve"])
    if number_type != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        # A scale for each unit would need a newer interpreter than tflite-runtime 2.14.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    if number_type == "int8":
        windows = np.load(folder / _CALIBRATION)
        converter.representative_dataset = lambda: ([window[None]] for window in windows)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / f"{number_type}.tflite").write_bytes(converter.convert())
