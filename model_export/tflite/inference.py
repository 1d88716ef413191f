"""Running a flatbuffer on LiteRT over a batch of the inputs that its Keras network takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sealegs.base.arrays import Floats
from sealegs.base.errors import ModelError
from sealegs.edge.model.interpreter import open_interpreter

# Windows (n, rows, channels); or for a stream network, [second, amplitude].
Batch = NDArray[Any] | Sequence[NDArray[Any]]


def predict(flatbuffer: bytes, inputs: Batch) -> Floats:
    """The network's output for each window, before any probability calibration."""
    network = _Network(flatbuffer)
    run = network.stream if "history" in network.tensors else network.window
    try:
        return np.array([run(*example) for example in zip(*as_arrays(inputs), strict=True)])
    except RuntimeError as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"The model fails as it runs ({reason}). Convert it again.") from error


def as_arrays(inputs: Batch) -> list[NDArray[np.float32]]:
    parts = [inputs] if isinstance(inputs, np.ndarray) else inputs
    return [np.asarray(part, np.float32) for part in parts]


class _Network:
    def __init__(self, flatbuffer: bytes) -> None:
        self.interpreter = open_interpreter(flatbuffer)
        self.inputs = self.interpreter.get_input_details()
        self.outputs = self.interpreter.get_output_details()
        self.tensors = {tensor["name"]: tensor for tensor in self.inputs + self.outputs}

    def window(self, window: NDArray[Any]) -> float:
        self._set(self.inputs[0], _encode(self.inputs[0], window))
        self.interpreter.invoke()
        return self._read(self.outputs[0])

    def stream(self, seconds: NDArray[Any], amplitudes: NDArray[Any]) -> float:
        second, amplitude, history = (self.tensors[n] for n in ("second", "amplitude", "history"))
        steps: list[NDArray[Any]] = []
        for i, pair in enumerate(
            zip(_encode(second, seconds), _encode(amplitude, amplitudes), strict=True), start=1
        ):
            self._set(second, pair[0])
            self._set(amplitude, pair[1])
            if i == len(seconds):  # until then, only the step is wanted
                self._set(history, np.stack(steps))
            self.interpreter.invoke()
            steps.append(self.interpreter.get_tensor(self.tensors["step"]["index"]))
        return self._read(self.tensors["probability"])

    def _set(self, tensor: dict[str, Any], values: NDArray[Any]) -> None:
        self.interpreter.set_tensor(tensor["index"], values.reshape(tensor["shape"]))

    def _read(self, tensor: dict[str, Any]) -> float:
        value = float(self.interpreter.get_tensor(tensor["index"]).item())
        scale, zero = tensor["quantization"]
        return float((value - zero) * scale) if scale else value


def _encode(tensor: dict[str, Any], values: NDArray[Any]) -> NDArray[Any]:
    scale, zero = tensor["quantization"]
    return np.clip(np.rint(values / scale) + zero, -128, 127).astype(np.int8) if scale else values
