"""Turning a stack of Keras layers into operators.

Batch normalisation and other scalers cost nothing: they fold into the weights just before them,
or else wait in a `Flow` for the next weights.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import keras
import numpy as np

from sealegs.base.errors import ModelError
from sealegs.model_export.tflite import supported
from sealegs.model_export.tflite.graph import Graph, Signal, same_padding
from sealegs.model_export.tflite.recurrent import unroll
from sealegs.model_export.tflite.tensors import Array, Span, Weights
from sealegs.model_export.tflite.winograd import convolve_in_pairs, pays_off

MAX_RECURRENT_STEPS = 5000
_MAX_DIAGONAL = 512
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

Activation = tuple[str, float]  # a name; and the slope of leaky_relu, or the alpha of elu
_LINEAR: Activation = ("linear", 1.0)


@dataclass(frozen=True)
class Flow:
    """What a Keras layer puts out: `signal * gain + shift`, by channel."""

    signal: Signal
    gain: Array
    shift: Array

    @classmethod
    def of(cls, signal: Signal) -> "Flow":
        return cls(signal, np.ones(signal.channels), np.zeros(signal.channels))

    def scaled(self, gain: Array, shift: Array) -> "Flow":
        return Flow(self.signal, self.gain * gain, self.shift * gain + shift)

    def tiled(self, rows: int) -> "Flow":
        """With each run of so many rows read as one."""
        signal = self.signal.regrouped(rows * self.signal.channels)
        return Flow(signal, np.tile(self.gain, rows), np.tile(self.shift, rows))

    def weights(self, kernel: Array, bias: Array) -> Weights:
        """Weights for the signal that act as a Keras kernel (..., inputs, outputs) does on this."""
        kernel = np.moveaxis(kernel, -1, 0)
        bias = bias + (kernel * self.shift).reshape(len(kernel), -1).sum(axis=1)
        mean = self.signal.values.mean(axis=(0, 1))
        return Weights((kernel * self.gain).astype(np.float32), bias.astype(np.float32), mean)

    def settled(self, graph: Graph) -> Signal:
        """A signal with the gain and shift applied."""
        if (self.gain == 1).all() and not self.shift.any():
            return self.signal
        x = self.signal
        if x.channels <= _MAX_DIAGONAL:  # one rounding, where the other way has four
            return graph.dense(x, self.weights(np.eye(x.channels), np.zeros(x.channels)))
        gain, shift = (graph.constant(row[None], x, Span()) for row in (self.gain, self.shift))
        return graph.add(graph.multiply(x, gain), shift)


def lower(graph: Graph, flow: Flow, stack: Sequence[keras.Layer]) -> Flow:
    """Add the operators of `stack`, whose first layer reads `flow`."""
    for layer in stack:
        supported.check_layer(_kind(layer), layer.get_config())
    waiting = deque(layer for layer in stack if _kind(layer) not in supported.IDLE)
    while waiting:
        layer = waiting.popleft()
        kind = _kind(layer)
        if kind in supported.LINEAR:
            flow = _linear(graph, flow, layer, waiting)
        elif kind in supported.AFFINE:
            flow = flow.scaled(*_affine(layer))
        elif kind in supported.ACTIVATING:
            flow = _activate(graph, flow.settled(graph), _activation(layer))
        elif kind in supported.POOLING:
            flow = _pool(graph, flow, layer)
        elif kind in supported.RESHAPING:
            flow = _reshape(graph, flow, layer)
        else:
            flow = _recur(graph, flow, layer)
    return flow


def _kind(layer: keras.Layer) -> str:
    return type(layer).__name__


def _linear(graph: Graph, flow: Flow, layer: keras.Layer, waiting: deque[keras.Layer]) -> Flow:
    """A Conv1D or Dense, with any scalers and the activation that follow it."""
    kernel = np.asarray(layer.kernel, np.float64)
    bias = np.asarray(layer.bias, np.float64) if layer.use_bias else np.zeros(kernel.shape[-1])
    activation = _activation(layer)
    while activation == _LINEAR and waiting:
        if _kind(waiting[0]) in supported.AFFINE:
            gain, shift = _affine(waiting.popleft())
            kernel, bias = kernel * gain, bias * gain + shift
        elif _kind(waiting[0]) in supported.ACTIVATING:
            activation = _activation(waiting.popleft())
        else:
            break
    if activation[0] == "softmax" and len(bias) == 2 and not waiting:
        # The second of two softmax outputs is the sigmoid of their difference.
        kernel, bias, activation = np.diff(kernel), np.diff(bias), ("sigmoid", 1.0)
    is_direct = activation[0] in supported.CELL_ACTIVATIONS and activation[1] == 1
    direct, rest = (activation[0], _LINEAR) if is_direct else ("linear", activation)
    if _kind(layer) == "Dense":
        signal = graph.dense(flow.signal, flow.weights(kernel, bias), direct)
    else:
        signal = _convolve(graph, flow, layer, kernel, bias, direct)
    return _activate(graph, signal, rest)


def _convolve(
    graph: Graph, flow: Flow, layer: keras.Layer, kernel: Array, bias: Array, activation: str
) -> Signal:
    (width,), (stride,), (dilation,) = layer.kernel_size, layer.strides, layer.dilation_rate
    reach = (width - 1) * dilation + 1
    same = same_padding(flow.signal.rows, reach, stride)
    flow = _pad(
        graph, flow, {"valid": (0, 0), "same": same, "causal": (reach - 1, 0)}[layer.padding]
    )
    if reach == width == stride and flow.signal.rows % width == 0:
        flow = flow.tiled(width)
        weights = flow.weights(kernel.reshape(-1, len(bias)), bias)
        return graph.dense(flow.signal, weights, activation)
    if stride == dilation == 1 and width <= 4 and flow.signal.channels % 8:
        # XNNPACK pads each tap's channels to a multiple of eight. Side by side, it pads them once.
        x, size = graph.matrix(flow.signal), (flow.signal.rows - width + 1, flow.signal.channels)
        taps = graph.concatenate([graph.slice(x, (row, 0), size) for row in range(width)], axis=1)
        flow = Flow(taps, np.tile(flow.gain, width), np.tile(flow.shift, width))
        return graph.dense(taps, flow.weights(kernel.reshape(-1, len(bias)), bias), activation)
    weights = flow.weights(kernel[np.newaxis], bias)
    if stride == dilation == 1 and pays_off(flow.signal, weights):
        return convolve_in_pairs(graph, flow.signal, weights, activation)
    return graph.convolve(flow.signal, weights, stride, dilation, activation)


def _pad(graph: Graph, flow: Flow, margins: tuple[int, int]) -> Flow:
    """Add rows that read as zero once the gain and shift are applied."""
    if not any(margins):
        return flow
    if np.abs(flow.gain).min() < 1e-6:
        flow = Flow.of(flow.settled(graph))
    before, after = (
        [graph.constant(np.tile(-flow.shift / flow.gain, (rows, 1)), flow.signal, Span())]
        if rows
        else []
        for rows in margins
    )
    return replace(flow, signal=graph.concatenate([*before, flow.signal, *after], axis=0))


def _affine(layer: keras.Layer) -> tuple[Array, Array]:
    """A scaler's gain and shift for each channel."""
    if _kind(layer) == "Rescaling":
        return np.asarray(layer.scale, np.float64), np.asarray(layer.offset, np.float64)
    last_axis = len(layer.input.shape) - 1
    if list(np.ravel(layer.axis)) not in ([-1], [last_axis], [None], []):
        raise ModelError(f"Layer {layer.name!r} normalises along time. Use axis=-1.")
    if _kind(layer) == "Normalization":
        gain = 1 / np.maximum(np.sqrt(np.ravel(layer.variance)), keras.config.epsilon())
        return gain, -np.ravel(layer.mean) * gain
    gain = 1 / np.sqrt(np.asarray(layer.moving_variance, np.float64) + layer.epsilon)
    gain *= np.asarray(layer.gamma) if layer.scale else 1
    shift = np.asarray(layer.beta) if layer.center else 0
    return gain, shift - np.asarray(layer.moving_mean) * gain


def _activation(layer: keras.Layer) -> Activation:
    match _kind(layer):
        case "ReLU" if layer.max_value is not None:
            return "relu6", 1.0
        case "ReLU" | "LeakyReLU":
            slope = float(layer.negative_slope)
            return ("leaky_relu", slope) if slope else ("relu", 1.0)
        case "ELU":
            return "elu", float(layer.alpha)
        case "Softmax":
            return "softmax", 1.0
    name = layer.get_config()["activation"]
    return name, 0.2 if name == "leaky_relu" else 1.0


def _activate(graph: Graph, x: Signal, activation: Activation) -> Flow:
    match activation:
        case "softmax", _:
            raise ModelError(
                "Softmax exports only as the model's last step, on a Dense layer of two units "
                "(well, sick). End the model with that, or with one sigmoid unit."
            )
        case "leaky_relu", slope:
            return Flow.of(graph.leaky_relu(x, slope))
        case "silu" | "swish", _:
            return Flow.of(graph.multiply(x, graph.activate(x, "sigmoid")))
        case "selu", _:
            flow = _activate(graph, x, ("elu", _SELU_ALPHA))
            return flow.scaled(np.array(_SELU_SCALE), np.array(0.0))
        case "elu", alpha if alpha != 1:  # TFLite's has an alpha of one
            return Flow.of(graph.leaky_relu(graph.activate(x, "elu"), alpha))
    return Flow.of(graph.activate(x, activation[0]))


def _pool(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    largest = "Max" in _kind(layer)
    if largest and (flow.gain < 0).any():  # which would turn the maximum into a minimum
        flow = Flow.of(flow.settled(graph))
    x = flow.signal
    if not _kind(layer).startswith("Global"):
        (width,), (stride,) = layer.pool_size, layer.strides
        return replace(flow, signal=graph.pool(x, largest, width, stride, layer.padding == "same"))
    return replace(flow, signal=graph.pool(x, True, x.rows, 1, False) if largest else graph.mean(x))


def _reshape(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    if _kind(layer) == "RepeatVector":
        return replace(flow, signal=graph.concatenate([flow.signal] * layer.n, axis=0))
    shape = layer.output.shape[1:]
    if len(shape) > 2:
        raise ModelError(f"Layer {layer.name!r} reshapes to {shape}. Use (steps, features).")
    rows, remainder = divmod(shape[-1], flow.signal.channels)
    return Flow.of(flow.settled(graph).regrouped(shape[-1])) if remainder else flow.tiled(rows)


def _recur(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    if flow.signal.rows > MAX_RECURRENT_STEPS:
        raise ModelError(
            f"Layer {layer.name!r} runs over {flow.signal.rows} steps, and the limit is "
            f"{MAX_RECURRENT_STEPS}. Shorten the window, or pool before that layer."
        )
    return Flow.of(
        unroll(graph, layer, lambda *weights: graph.dense(flow.signal, flow.weights(*weights)))
    )
