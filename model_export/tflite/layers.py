"""Turning a graph of Keras layers into operators.

Batch normalisation and other scalers cost nothing: they fold into the weights just before them,
or else wait in a `Flow` for the next weights.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import keras
import numpy as np

from sealegs.base.errors import ModelError
from sealegs.model_export.tflite import supported
from sealegs.model_export.tflite.calls import Call, apply, stacks
from sealegs.model_export.tflite.graph import ACTIVATIONS, Graph, Signal, same_padding
from sealegs.model_export.tflite.recurrent import unroll
from sealegs.model_export.tflite.supported import UnknownLayerError, activation_name, kind_of
from sealegs.model_export.tflite.tensors import Array, Span, Weights
from sealegs.model_export.tflite.winograd import convolve_in_pairs, pays_off

MAX_RECURRENT_STEPS = 5000
_MAX_DIAGONAL = 512
_MERGE_MODES = {"concat": "Concatenate", "sum": "Add", "mul": "Multiply", "ave": "Average"}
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


def lower(graph: Graph, known: Mapping[Call, Flow], result: Call) -> Flow:
    """Add the operators that lead from the `known` calls to `result`."""
    flows = dict(known)
    runs = stacks(result, known)
    for run in runs:
        for call in run:
            _check(call)
    for run in runs:
        waiting, sources = deque(run), [flows[source] for source in run[0].sources]
        while waiting:
            sources = [_lower_call(graph, sources, waiting.popleft(), waiting)]
        (flows[run[-1]],) = sources
    return flows[result]


def _check(call: Call) -> None:
    supported.check_layer(call.layer)
    if not call.is_plain or (len(call.sources) > 1 and call.kind not in supported.JOINING):
        raise UnknownLayerError(call.layer, "with a mask, state or constant")
    if call.kind in (*supported.AFFINE, "LayerNormalization", "Softmax"):
        axes = list(np.ravel(getattr(call.layer, "axis", -1)))
        by_row = max(np.ndim(getattr(call.layer, name, 0)) for name in ("scale", "offset")) > 1
        if by_row or axes not in ([-1], [len(call.shapes[0]) - 1], [None], []):
            raise UnknownLayerError(call.layer, "along time")


def _lower_call(graph: Graph, sources: Sequence[Flow], call: Call, waiting: deque[Call]) -> Flow:
    flow, layer, kind = sources[0], call.layer, call.kind
    if kind in supported.JOINING:
        return _join(graph, sources, call)
    if kind in supported.LINEAR:
        return _linear(graph, flow, layer, waiting)
    if kind in supported.AFFINE:
        return flow.scaled(*affine(layer))
    if kind in supported.ACTIVATING:
        flow = _activate(graph, flow.settled(graph), _activation(layer))
        return _capped(graph, flow, layer.max_value) if _needs_cap(layer) else flow
    if kind in supported.POOLING:
        return _pool(graph, flow, layer)
    if kind in supported.RESHAPING:
        return _reshape(graph, flow, layer)
    if kind == "LayerNormalization":
        return _normalise_rows(graph, flow, layer)
    if kind == "TimeDistributed":
        return _distribute(graph, flow, call)
    if kind == "Bidirectional":
        forward = _recur(graph, flow, layer.forward_layer)
        backward = _recur(graph, flow, layer.backward_layer, reverse=True)
        return _merge(graph, [forward, backward], _MERGE_MODES[layer.merge_mode])
    return _recur(graph, flow, layer)


def _linear(graph: Graph, flow: Flow, layer: keras.Layer, waiting: deque[Call]) -> Flow:
    """A Conv1D or Dense, with any scalers and the activation that follow it."""
    kernel, bias = _kernel_and_bias(layer)
    activation = _activation(layer)
    while activation == _LINEAR and waiting:
        if waiting[0].kind in supported.AFFINE:
            gain, shift = affine(waiting.popleft().layer)
            kernel, bias = kernel * gain, bias * gain + shift
        elif waiting[0].kind in supported.ACTIVATING and not _needs_cap(waiting[0].layer):
            activation = _activation(waiting.popleft().layer)
        else:
            break
    mix = np.ones(1), np.zeros(1)
    if activation[0] == "softmax" and len(bias) == 2 and waiting and _is_sum(waiting[0]):
        # The second of two softmax outputs is the sigmoid of their difference.
        kernel, bias, activation = np.diff(kernel), np.diff(bias), ("sigmoid", 1.0)
        (first, second), offset = _kernel_and_bias(waiting.popleft().layer)
        mix = second - first, first + offset
    is_direct = activation[0] in ACTIVATIONS and activation[1] == 1
    direct, rest = (activation[0], _LINEAR) if is_direct else ("linear", activation)
    if kind_of(layer) == "Dense":
        signal = graph.dense(flow.signal, flow.weights(kernel, bias), direct)
    else:
        signal = _convolve(graph, flow, layer, kernel, bias, direct)
    return _activate(graph, signal, rest).scaled(*mix)


def _kernel_and_bias(layer: keras.Layer) -> tuple[Array, Array]:
    kernel = np.asarray(layer.kernel, np.float64)
    bias = np.asarray(layer.bias, np.float64) if layer.use_bias else np.zeros(kernel.shape[-1])
    return kernel, bias


def _is_sum(call: Call) -> bool:
    return call.kind == "Dense" and call.layer.units == 1 and _activation(call.layer) == _LINEAR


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


def affine(layer: keras.Layer) -> tuple[Array, Array]:
    """A scaler's gain and shift for each channel."""
    if kind_of(layer) == "Rescaling":
        return np.asarray(layer.scale, np.float64), np.asarray(layer.offset, np.float64)
    if kind_of(layer) == "Normalization":
        gain = 1 / np.maximum(np.sqrt(np.ravel(layer.variance)), keras.config.epsilon())
        return gain, -np.ravel(layer.mean) * gain
    gain = 1 / np.sqrt(np.asarray(layer.moving_variance, np.float64) + layer.epsilon)
    gain *= np.asarray(layer.gamma) if layer.scale else 1
    shift = np.asarray(layer.beta) if layer.center else 0
    return gain, shift - np.asarray(layer.moving_mean) * gain


def _activation(layer: keras.Layer) -> Activation:
    match kind_of(layer):
        case "ReLU" if layer.max_value == 6 and not layer.negative_slope:
            return "relu6", 1.0
        case "ReLU" | "LeakyReLU":
            slope = float(layer.negative_slope)
            return ("leaky_relu", slope) if slope else ("relu", 1.0)
        case "ELU":
            return "elu", float(layer.alpha)
        case "Softmax":
            return "softmax", 1.0
    name = activation_name(layer)
    return name, 0.2 if name == "leaky_relu" else 1.0


def _needs_cap(layer: keras.Layer) -> bool:
    return getattr(layer, "max_value", None) is not None and _activation(layer)[0] != "relu6"


def _capped(graph: Graph, flow: Flow, ceiling: float) -> Flow:
    """min(x, ceiling) is x - relu(x - ceiling)."""
    x = flow.settled(graph)
    excess = graph.subtract(x, graph.scalar(ceiling, x), "relu", Span(0, ceiling))
    return Flow.of(graph.subtract(x, excess))


def _activate(graph: Graph, x: Signal, activation: Activation) -> Flow:
    match activation:
        case "softmax", _:
            return Flow.of(graph.softmax(x))
        case "leaky_relu", slope:
            return Flow.of(graph.leaky_relu(x, slope))
        case "silu", _:
            return Flow.of(graph.multiply(x, graph.activate(x, "sigmoid")))
        case "selu", _:
            flow = _activate(graph, x, ("elu", _SELU_ALPHA))
            return flow.scaled(np.array(_SELU_SCALE), np.array(0.0))
        case "elu", alpha if alpha != 1:  # TFLite's has an alpha of one
            return Flow.of(graph.leaky_relu(graph.activate(x, "elu"), alpha))
    return Flow.of(graph.activate(x, activation[0]))


def _pool(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    largest = "Max" in kind_of(layer)
    if largest and (flow.gain < 0).any():  # which would turn the maximum into a minimum
        flow = Flow.of(flow.settled(graph))
    x = flow.signal
    if not kind_of(layer).startswith("Global"):
        (width,), (stride,) = layer.pool_size, layer.strides
        return replace(flow, signal=graph.pool(x, largest, width, stride, layer.padding == "same"))
    return replace(flow, signal=graph.pool(x, True, x.rows, 1, False) if largest else graph.mean(x))


def _reshape(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    if kind_of(layer) == "RepeatVector":
        return replace(flow, signal=graph.concatenate([flow.signal] * layer.n, axis=0))
    size = flow.signal.rows * flow.signal.channels
    *outer, channels = getattr(layer, "target_shape", (size,))
    if channels == -1:
        channels = size // int(np.prod(outer))
    rows, remainder = divmod(channels, flow.signal.channels)
    return Flow.of(flow.settled(graph).regrouped(channels)) if remainder else flow.tiled(rows)


def _normalise_rows(graph: Graph, flow: Flow, layer: keras.Layer) -> Flow:
    """Centre each row and scale it to unit length, which spares int8 a tensor of variances.

    One more channel, a constant, adds the layer's epsilon to that length.
    """
    rows, count = flow.signal.rows, flow.signal.channels
    if count > _MAX_DIAGONAL:
        raise UnknownLayerError(layer, f"over {count} channels")
    centring = np.pad(np.eye(count) - 1 / count, ((0, 0), (0, 1)))
    bias = np.append(np.zeros(count), np.sqrt(count * layer.epsilon))
    unit = graph.unit_rows(graph.dense(flow.signal, flow.weights(centring, bias)))
    gain = np.sqrt(count) * np.asarray(layer.gamma if layer.scale else 1.0)
    shift = np.asarray(layer.beta if layer.center else 0.0)
    return Flow.of(graph.slice(unit, (0, 0), (rows, count))).scaled(gain, shift)


def _distribute(graph: Graph, flow: Flow, call: Call) -> Flow:
    """A signal holds the steps one after another, each as one row or several."""
    batch, _, *step_shape = call.shapes[0]
    start = Call(call.layer)
    (result,) = apply(call.layer.layer, [start], [(batch, *step_shape)])
    by_row = ("Dense", "LayerNormalization", *supported.AFFINE, *supported.ACTIVATING)
    if all(inner.kind in by_row for run in stacks(result, [start]) for inner in run):
        return lower(graph, {start: flow}, result)
    if None in step_shape:
        raise UnknownLayerError(call.layer, "over steps of any length")
    steps = flow.signal.values[0].size // int(np.prod(np.array(step_shape)))
    parts = [replace(flow, signal=part) for part in graph.split(flow.signal, steps, axis=0)]
    return _end_to_end(graph, [lower(graph, {start: part}, result) for part in parts])


def _join(graph: Graph, flows: Sequence[Flow], call: Call) -> Flow:
    ranks = {len(shape) for shape in call.shapes}
    if call.kind == "Concatenate":
        axis = call.layer.axis % max(ranks)
        if axis == max(ranks) - 1:
            return _merge(graph, flows, call.kind)
        if axis == 1:
            return _end_to_end(graph, flows)
    elif len(flows) > 1 and (max(ranks) <= 3 or len(set(call.shapes)) == 1):
        return _merge(graph, flows, call.kind)
    raise UnknownLayerError(call.layer, "over these axes")


def _merge(graph: Graph, flows: Sequence[Flow], kind: str) -> Flow:
    if kind == "Concatenate":
        return Flow(
            graph.concatenate([flow.signal for flow in flows], axis=1),
            np.concatenate([flow.gain for flow in flows]),
            np.concatenate([flow.shift for flow in flows]),
        )
    combine: Callable[[Signal, Signal], Signal] = graph.add
    if kind in ("Subtract", "Multiply"):
        combine = graph.subtract if kind == "Subtract" else graph.multiply
    total = Flow.of(reduce(combine, [flow.settled(graph) for flow in flows]))
    return total.scaled(np.array(1 / len(flows)), np.array(0.0)) if kind == "Average" else total


def _end_to_end(graph: Graph, flows: Sequence[Flow]) -> Flow:
    if len({(flow.gain.tobytes(), flow.shift.tobytes()) for flow in flows}) > 1:
        flows = [Flow.of(flow.settled(graph)) for flow in flows]
    return replace(flows[0], signal=graph.concatenate([flow.signal for flow in flows], axis=0))


def _recur(graph: Graph, flow: Flow, layer: keras.Layer, reverse: bool = False) -> Flow:
    supported.check_layer(layer)
    if flow.signal.rows > MAX_RECURRENT_STEPS:
        raise ModelError(
            f"Layer {layer.name!r} runs over {flow.signal.rows} steps, and the limit is "
            f"{MAX_RECURRENT_STEPS}. Shorten the window, or pool before that layer."
        )

    def project(kernel: Array, bias: Array) -> Signal:
        return graph.dense(flow.signal, flow.weights(kernel, bias))

    return Flow.of(unroll(graph, layer, project, reverse))
