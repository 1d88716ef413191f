"""What stock tools make of a `paper` network: the rivals of `sealegs export`.

Each conversion is built once for a set of weights and kept under build/. The TFLite converter
runs in a child process, because it can crash.
"""

import hashlib
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sealegs.edge.model.interpreter import open_interpreter

CACHE = Path(__file__).parents[1] / "build" / "conversions"
TFLITE = ("float-looped", "float-unrolled", "int8-looped", "int8-unrolled", "dynamic-unrolled")
ONNX = "onnx-float"
_CALIBRATION_WINDOWS = 16

Window = NDArray[np.floating[Any]]


class Conversion(NamedTuple):
    path: Path
    run: Callable[[Window], float]  # a z-scored window (rows, channels) to a probability


def stock_conversions(network: Any, calibration: Window) -> dict[str, Conversion]:
    """One-thread runners by name. A conversion that the stock tools fail at is left out."""
    windows = np.asarray(calibration[:_CALIBRATION_WINDOWS], np.float32)
    content = b"".join(array.tobytes() for array in (*network.get_weights(), windows))
    folder = CACHE / hashlib.sha256(content).hexdigest()[:12]
    if not (folder / f"{ONNX}.onnx").exists():  # written last
        _build(network, windows, folder)
    return load_conversions(folder)


def load_conversions(folder: Path) -> dict[str, Conversion]:
    """Open what `stock_conversions` has built, without TensorFlow."""
    found = {path.stem: Conversion(path, _litert(path)) for path in sorted(folder.glob("*.tflite"))}
    path = folder / f"{ONNX}.onnx"
    return found | {ONNX: Conversion(path, _onnx_runtime(path))}


def _build(network: Any, windows: Window, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    network.save(folder / "network.keras")
    np.save(folder / "calibration.npy", windows)
    for name in TFLITE:
        print(f"Stock conversion: {name}", file=sys.stderr)
        command = [sys.executable, "-m", __spec__.name, str(folder), name]
        done = subprocess.run(command, capture_output=True, cwd=CACHE.parents[1])
        if done.returncode:
            (folder / f"{name}.log").write_bytes(done.stderr)
            print(
                f"  failed with status {done.returncode}; see {folder / name}.log", file=sys.stderr
            )
    (folder / f"{ONNX}.onnx").write_bytes(_onnx_model(network))


def _convert(folder: Path, name: str) -> None:
    import keras
    import tensorflow as tf

    precision, _, form = name.partition("-")
    trained = keras.saving.load_model(folder / "network.keras", compile=False)

    def copy(layer: keras.Layer) -> keras.Layer:
        unroll = {"unroll": form == "unrolled"} if isinstance(layer, keras.layers.RNN) else {}
        return type(layer).from_config(layer.get_config() | unroll)

    window = keras.Input(trained.input_shape[1:], batch_size=1)
    network = keras.Sequential([window, *map(copy, trained.layers)])
    network.set_weights(trained.get_weights())
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if precision != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "int8":
        windows = np.load(folder / "calibration.npy")
        converter.representative_dataset = lambda: ([window[None]] for window in windows)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / f"{name}.tflite").write_bytes(converter.convert())


def _onnx_model(network: Any) -> bytes:
    """Written by hand to use ONNX's fused RNN, which is faster than the loop converters emit."""
    from onnx import TensorProto, helper, numpy_helper

    w1, b1, w2, b2, kernel, recurrent, bias, w3, b3, w4, b4 = network.get_weights()
    constants = {
        "w1": w1.T[:, :, None],
        "w2": w2.T[:, :, None],
        "kernel": kernel.T[None],
        "recurrent": recurrent.T[None],
        "bias": np.concatenate([bias, np.zeros_like(bias)])[None],
        "steps": np.array([-1, 1, len(kernel)]),
    } | {"b1": b1, "b2": b2, "w3": w3, "b3": b3, "w4": w4, "b4": b4}
    stack: list[tuple[str, list[str], dict[str, Any]]] = [
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("Conv", ["w1", "b1"], {}),
        ("Relu", [], {}),
        ("Conv", ["w2", "b2"], {}),
        ("Relu", [], {}),
        ("MaxPool", [], {"kernel_shape": [1, 2], "strides": [1, 2]}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["steps"], {}),
        ("RNN", ["kernel", "recurrent", "bias"], {"hidden_size": len(recurrent)}),
        ("Flatten", [], {}),
        ("Gemm", ["w3", "b3"], {}),
        ("Elu", [], {}),
        ("Gemm", ["w4", "b4"], {}),
        ("Sigmoid", [], {}),
    ]
    nodes = [
        # An RNN's second output is its last state.
        helper.make_node(
            op, [f"x{i}", *inputs], ([""] if op == "RNN" else []) + [f"x{i + 1}"], **options
        )
        for i, (op, inputs, options) in enumerate(stack)
    ]
    graph = helper.make_graph(
        nodes,
        "paper",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1, *network.input_shape[1:]])],
        [helper.make_tensor_value_info(f"x{len(stack)}", TensorProto.FLOAT, [1, 1])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


def litert_runner(flatbuffer: bytes) -> Callable[[Window], float]:
    interpreter = open_interpreter(flatbuffer)
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    (scale, zero), (out_scale, out_zero) = source["quantization"], result["quantization"]

    def run(window: Window) -> float:
        if scale:
            window = np.clip(np.rint(window * (1 / scale)) + zero, -128, 127)
        interpreter.set_tensor(source["index"], window.astype(source["dtype"], copy=False)[None])
        interpreter.invoke()
        value = float(interpreter.get_tensor(result["index"]).item())
        return float((value - out_zero) * out_scale) if scale else value

    return run


def _litert(path: Path) -> Callable[[Window], float]:
    return litert_runner(path.read_bytes())


def _onnx_runtime(path: Path) -> Callable[[Window], float]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])

    def run(window: Window) -> float:
        (probability,) = session.run(None, {"x0": np.asarray(window, np.float32)[None, None]})
        return float(probability.item())

    return run


if __name__ == "__main__":
    _convert(Path(sys.argv[1]), sys.argv[2])
