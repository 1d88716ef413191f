"""A model's flatbuffer on the LiteRT interpreter, fed by the kernels without a copy."""

import ctypes
import importlib
import importlib.util
from functools import lru_cache
from typing import Any

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.constants import MAX_STEP_FEATURES, STREAM_STEPS
from sealegs.base.errors import ModelError
from sealegs.base.jit import loaded
from sealegs.base.quiet import quiet_stderr
from sealegs.edge.kernels.entry import fill_stream_inputs, fill_window_input, take_outputs
from sealegs.edge.kernels.signal.zscore import STEP_ROWS, Tensor
from sealegs.edge.model.features import Features


class Tensors:
    """An interpreter's details of the tensors that the engine fills and reads, in that order."""

    def __init__(self, interpreter: Any, features: Features) -> None:
        inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
        channels = len(features.channels)
        if features.is_stream:
            step = _find(outputs, "step", range(1, MAX_STEP_FEATURES + 1))
            signal = _find(inputs, "second", [STEP_ROWS * channels])
            amplitude = _find(inputs, "amplitude", [2 * channels])
            history = _find(inputs, "history", [(STREAM_STEPS - 1) * step["shape"].prod()])
            self.inputs = [signal, amplitude, history]
            self.outputs = [_find(outputs, "probability", [1]), step]
        else:
            signal = amplitude = _find(inputs, "", [features.window_rows * channels])
            self.inputs, self.outputs = [signal], [_find(outputs, "", [1])]
        if any(len({t["dtype"] for t in side}) > 1 for side in (self.inputs, self.outputs)):
            raise ModelError("The model mixes int8 and float tensors. Export it again.")
        self.quantised = {"signal": signal, "amplitude": amplitude, "output": self.outputs[0]}


class Network:
    """Holds nothing between runs, so wearers in one thread can share it."""

    def __init__(self, flatbuffer: bytes, features: Features) -> None:
        self._interpreter = open_interpreter(flatbuffer)
        self.invoke = self._interpreter.invoke
        self.tensors = Tensors(self._interpreter, features)
        memory = self._view
        if not features.is_stream and self._tensors_move():
            memory, self.invoke = _own_memory, self._invoke_with_copies
        self._inputs = tuple(map(memory, self.tensors.inputs))
        self._probability, *step = map(memory, self.tensors.outputs)
        self._step = step[0] if step else self._probability[:0]
        self._fill: Any = loaded(fill_stream_inputs if features.is_stream else fill_window_input)
        self._take = loaded(take_outputs)

    def run(self, state: Any, ring: Floats) -> None:
        self._fill(state, ring, *self._inputs)
        self.invoke()
        self._take(state, self._probability, self._step)

    def _tensors_move(self) -> bool:
        """They can in another converter's graph, if it works out shapes as it runs."""
        ends = [*self.tensors.inputs, *self.tensors.outputs]
        try:
            before = [self._view(tensor).ctypes.data for tensor in ends]
        except ValueError:  # it has no memory yet
            return True
        self._view(ends[0])[:] = 0
        self._interpreter.invoke()
        return before != [self._view(tensor).ctypes.data for tensor in ends]

    def _invoke_with_copies(self) -> None:
        (window,), (output,) = self.tensors.inputs, self.tensors.outputs
        self._interpreter.set_tensor(window["index"], self._inputs[0].reshape(window["shape"]))
        self._interpreter.invoke()
        self._probability[:] = self._interpreter.get_tensor(output["index"]).ravel()

    def _view(self, tensor: dict[str, Any]) -> Tensor:
        # The interpreter refuses to run while its own views exist, in case tensors move. These
        # are kept only where shapes are static, and `allocate_tensors` is not called again.
        own = self._interpreter.tensor(tensor["index"])()
        memory = (ctypes.c_byte * own.nbytes).from_address(own.ctypes.data)
        view: Tensor = np.frombuffer(memory, own.dtype)
        return view


def _own_memory(tensor: dict[str, Any]) -> Tensor:
    memory: Tensor = np.zeros(tensor["shape"].prod(), tensor["dtype"])
    return memory


def open_interpreter(flatbuffer: bytes) -> Any:
    """A one-thread interpreter with its tensors allocated."""
    module = importlib.import_module(f"{interpreter_package()}.interpreter")
    try:
        with quiet_stderr():  # LiteRT announces its delegate there
            interpreter = module.Interpreter(model_content=flatbuffer, num_threads=1)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"The interpreter refused the model ({reason}). Export it again."
        ) from error
    except (SystemError, ImportError) as error:
        raise ModelError(
            "tflite-runtime does not work with numpy 2. Run: pip install ai-edge-litert"
        ) from error
    return interpreter


@lru_cache
def interpreter_package() -> str:
    for package in ("ai_edge_litert", "tflite_runtime"):
        if importlib.util.find_spec(package):
            return package
    raise ModelError("No TFLite interpreter is installed. Run: pip install ai-edge-litert")


def _find(tensors: list[dict[str, Any]], name: str, sizes: Any) -> dict[str, Any]:
    for tensor in tensors:
        is_usable = tensor["shape"].prod() in sizes and tensor["dtype"] in (np.int8, np.float32)
        if is_usable and name in ("", tensor["name"]):
            return tensor
    raise ModelError("The model's tensors do not fit its input settings. Export it again.")
