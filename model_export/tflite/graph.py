"""Building a graph of TFLite operators while running it in float on calibration windows.

Each method adds operators and computes their results in NumPy, so that a finished graph knows
the span of every tensor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType, Padding
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, ndtr, softmax

from sealegs.model_export.tflite.tensors import Array, Operator, Span, Tensor, Weights

# Activations that the operator before them applies for free: the option, and the ceiling.
_FUSED = {
    "relu": (ActivationFunctionType.RELU, math.inf),
    "relu6": (ActivationFunctionType.RELU6, 6.0),
}
_FUNCTIONS: dict[str, tuple[str, Callable[[Array], Array]]] = {
    "relu": ("RELU", lambda x: np.maximum(x, 0)),
    "relu6": ("RELU6", lambda x: np.clip(x, 0, 6)),
    "tanh": ("TANH", np.tanh),
    "sigmoid": ("LOGISTIC", expit),
    "elu": ("ELU", lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0)))),
    "gelu": ("GELU", lambda x: x * ndtr(x)),
}
_FIXED_SPANS = {"tanh": (-1.0, 127 / 128), "sigmoid": (0.0, 255 / 256)}
HARD_SIGMOID_SLOPES = {"hard_sigmoid": 1 / 6, "keras_2_hard_sigmoid": 0.2}
# Past these inputs, an activation is within one int8 step of its asymptote.
SATURATION = {
    "tanh": (-3.0, 3.0),
    "sigmoid": (-6.0, 6.0),
    "elu": (-6.0, math.inf),
    "gelu": (-4.0, math.inf),
} | {name: (-0.5 / slope, 0.5 / slope) for name, slope in HARD_SIGMOID_SLOPES.items()}
ACTIVATIONS = ("linear", *_FUNCTIONS, *HARD_SIGMOID_SLOPES)


@dataclass(frozen=True)
class Signal:
    """A tensor with its values on the calibration windows: (windows, rows, channels)."""

    tensor: Tensor
    values: Array

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    @property
    def channels(self) -> int:
        return int(self.values.shape[2])

    @property
    def span(self) -> Span:
        assert self.tensor.span is not None
        return self.tensor.span

    def regrouped(self, channels: int) -> "Signal":
        """The same memory, read as rows of another length."""
        return replace(self, values=self.values.reshape(len(self.values), -1, channels))


class Graph:
    def __init__(self) -> None:
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.operators: list[Operator] = []
        self._scalars: dict[float, Signal] = {}

    def input(self, name: str, values: Array, shape: tuple[int, ...], span: Span) -> Signal:
        span.cover(values)
        self.inputs.append(Tensor(shape, span, name=name))
        return Signal(self.inputs[-1], values)

    def output(self, name: str, x: Signal) -> None:
        x.tensor.name = name
        self.outputs.append(x.tensor)

    def constant(self, data: Array, like: Signal, span: Span) -> Signal:
        """Rows (rows, channels) that are the same for each of the windows in `like`."""
        span.cover(data)
        values = np.broadcast_to(data.astype(np.float32), (len(like.values), *data.shape))
        return Signal(Tensor(data.shape, span, data), values)

    def scalar(self, value: float, like: Signal) -> Signal:
        if value not in self._scalars:
            self._scalars[value] = self.constant(np.full((1, 1), value), like, Span())
        return self._scalars[value]

    def matrix(self, x: Signal) -> Signal:
        """With the tensor shaped (rows, channels)."""
        return self._shaped(x, (x.rows, x.channels))

    def dense(
        self, x: Signal, weights: Weights, activation: str = "linear", span: Span | None = None
    ) -> Signal:
        values = (x.values.reshape(-1, x.channels) @ weights.kernel.T).reshape(
            len(x.values), x.rows, -1
        )
        return self._activated("FULLY_CONNECTED", [x], values, activation, span, weights=weights)

    def convolve(
        self, x: Signal, weights: Weights, stride: int, dilation: int, activation: str
    ) -> Signal:
        """Without padding. The kernel is (outputs, 1, width, inputs)."""
        taps = weights.kernel[:, 0].transpose(1, 2, 0)
        patches = _patches(x.values, (len(taps) - 1) * dilation + 1, stride)[..., ::dilation]
        values = np.asarray(sum(patches[..., i] @ tap for i, tap in enumerate(taps)))
        options = _sliding(stride, Padding.VALID) | {"dilationWFactor": dilation}
        image = self._image(x)
        return self._activated("CONV_2D", [image], values, activation, None, options, weights)

    def pool(self, x: Signal, largest: bool, width: int, stride: int, same: bool) -> Signal:
        margins = ((0, 0), same_padding(x.rows, width, stride), (0, 0))
        padded = np.pad(x.values, margins, constant_values=np.nan) if same else x.values
        values = (np.nanmax if largest else np.nanmean)(_patches(padded, width, stride), axis=-1)
        options = _sliding(stride, Padding.SAME if same else Padding.VALID)
        options |= {"filterWidth": width, "filterHeight": 1}
        name = "MAX_POOL_2D" if largest else "AVERAGE_POOL_2D"
        return self._emit(name, [self._image(x)], values, x.span, options)

    def mean(self, x: Signal) -> Signal:
        """Over all rows. Unlike a pool's, the result has a span of its own."""
        values = x.values.mean(axis=1, keepdims=True)
        result = self._emit("MEAN", [self._image(x)], values, Span(), {"keepDims": True})
        self.operators[-1].inputs.append(_indices([1, 2]))
        return result

    def add(
        self, a: Signal, b: Signal, activation: str = "linear", span: Span | None = None
    ) -> Signal:
        return self._activated("ADD", self._matrices(a, b), a.values + b.values, activation, span)

    def subtract(
        self, a: Signal, b: Signal, activation: str = "linear", span: Span | None = None
    ) -> Signal:
        return self._activated("SUB", self._matrices(a, b), a.values - b.values, activation, span)

    def multiply(self, a: Signal, b: Signal, span: Span | None = None) -> Signal:
        return self._emit("MUL", self._matrices(a, b), a.values * b.values, span or Span())

    def activate(self, x: Signal, activation: str) -> Signal:
        if activation == "linear":
            return x
        if activation in HARD_SIGMOID_SLOPES:
            return self._hard_sigmoid(x, HARD_SIGMOID_SLOPES[activation])
        name, function = _FUNCTIONS[activation]
        fixed = _FIXED_SPANS.get(activation)
        span = Span(*fixed, fixed=True) if fixed else Span()
        return self._emit(name, [x], function(x.values), span)

    def _hard_sigmoid(self, x: Signal, slope: float) -> Signal:
        """relu6(6 * slope * x + 3) / 6."""
        x = self.multiply(x, self.scalar(6 * slope, x), Span(-3, 3, fixed=True))
        x = self.add(x, self.scalar(3, x), "relu6", Span(0, 6, fixed=True))
        return self.multiply(x, self.scalar(1 / 6, x), Span(0, 1, fixed=True))

    def softmax(self, x: Signal) -> Signal:
        span = Span(*_FIXED_SPANS["sigmoid"], fixed=True)
        return self._emit("SOFTMAX", [self.matrix(x)], softmax(x.values, -1), span, {"beta": 1.0})

    def unit_rows(self, x: Signal) -> Signal:
        values = x.values / np.maximum(np.linalg.norm(x.values, axis=-1, keepdims=True), 1e-6)
        span = Span(*_FIXED_SPANS["tanh"], fixed=True)
        return self._emit("L2_NORMALIZATION", [self.matrix(x)], values, span)

    def leaky_relu(self, x: Signal, slope: float) -> Signal:
        values = np.where(x.values > 0, x.values, slope * x.values)
        return self._emit("LEAKY_RELU", [x], values, Span(), {"alpha": slope})

    def slice(self, x: Signal, start: tuple[int, int], size: tuple[int, int]) -> Signal:
        """`start` and `size` are in rows and channels."""
        values = x.values[:, start[0] :, start[1] :][:, : size[0], : size[1]]
        result = self._emit("SLICE", [self.matrix(x)], values, x.span)
        self.operators[-1].inputs += [_indices(start), _indices(size)]
        return result

    def split(self, x: Signal, count: int, axis: int) -> list[Signal]:
        """Into equal parts, by rows (axis 0) or by channels (axis 1)."""
        if count == 1:
            return [x]
        parts = [
            Signal(Tensor(values.shape[1:], x.span), values)
            for values in np.split(x.values, count, axis + 1)
        ]
        inputs = [_indices(axis), self.matrix(x).tensor]
        outputs = [part.tensor for part in parts]
        self.operators.append(Operator("SPLIT", inputs, outputs, {"numSplits": count}))
        return parts

    def concatenate(self, parts: Sequence[Signal], axis: int) -> Signal:
        """By rows (axis 0) or channels (axis 1). TFLite only copies, so the spans are merged."""
        if len(parts) == 1:
            return parts[0]
        parts = self._matrices(*parts)
        if len({(part.span.quantisation(), part.span.fixed) for part in parts}) > 1:
            parts = [self._rescalable(part) for part in parts]
        span, others = parts[0].span, {part.span for part in parts}
        tensors = [tensor for operator in self.operators for tensor in operator.outputs]
        for tensor in (*self.inputs, *tensors, *(part.tensor for part in parts)):
            if tensor.span in others:
                span.cover(np.array([tensor.span.low, tensor.span.high]))
                tensor.span = span
        values = np.concatenate([part.values for part in parts], axis + 1)
        return self._emit("CONCATENATION", parts, values, span, {"axis": axis})

    def _rescalable(self, x: Signal) -> Signal:
        return self.dense(x, Weights(np.eye(x.channels, dtype=np.float32))) if x.span.fixed else x

    def _activated(
        self,
        name: str,
        inputs: Sequence[Signal],
        values: Array,
        activation: str,
        span: Span | None,
        options: dict[str, Any] | None = None,
        weights: Weights | None = None,
    ) -> Signal:
        span, options = span or Span(), options or {}
        if weights and weights.bias is not None:
            values += weights.bias
        if activation in _FUSED:
            options["fusedActivationFunction"], ceiling = _FUSED[activation]
            values, activation = np.clip(values, 0, ceiling), "linear"
        span.limits = SATURATION.get(activation, span.limits)
        return self.activate(self._emit(name, inputs, values, span, options, weights), activation)

    def _emit(
        self,
        name: str,
        inputs: Sequence[Signal],
        values: Array,
        span: Span,
        options: dict[str, Any] | None = None,
        weights: Weights | None = None,
    ) -> Signal:
        first, shape = inputs[0], values.shape[1:]
        if name != "FULLY_CONNECTED":  # which alone flattens its input
            unchanged = values.shape == first.values.shape
            shape = first.tensor.shape if unchanged else first.tensor.shape[:-2] + shape
        span.cover(values)
        result = Tensor(shape, span)
        tensors = [x.tensor for x in inputs]
        self.operators.append(Operator(name, tensors, [result], options or {}, weights))
        return Signal(result, values)

    def _image(self, x: Signal) -> Signal:
        return self._shaped(x, (1, 1, x.rows, x.channels))

    def _matrices(self, *signals: Signal) -> list[Signal]:
        return [self.matrix(x) for x in signals]

    def _shaped(self, x: Signal, shape: tuple[int, ...]) -> Signal:
        if x.tensor.shape == shape:
            return x
        result = Tensor(shape, x.span)
        self.operators.append(Operator("RESHAPE", [x.tensor, _indices(shape)], [result]))
        return Signal(result, x.values)


def same_padding(rows: int, width: int, stride: int) -> tuple[int, int]:
    """Rows that "same" padding adds before and after."""
    total = max(width - 1 - (rows - 1) % stride, 0)
    return total // 2, total - total // 2


def _patches(values: Array, width: int, stride: int) -> Array:
    return sliding_window_view(values, width, axis=1)[:, ::stride]


def _sliding(stride: int, padding: int) -> dict[str, Any]:
    return {"strideW": stride, "strideH": 1, "padding": padding}


def _indices(values: int | Sequence[int]) -> Tensor:
    data = np.array(values, np.int32)
    return Tensor(data.shape, None, data)
