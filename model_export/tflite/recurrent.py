"""Unrolling SimpleRNN, GRU and LSTM layers.

The input is projected for all steps at once, which leaves a few small operators a step. Steps
share their weights and spans, so each adds about a hundred bytes to the file.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import keras
import numpy as np

from sealegs.model_export.tflite.graph import SATURATION, Graph, Signal
from sealegs.model_export.tflite.supported import activation_name
from sealegs.model_export.tflite.tensors import Array, Span, Weights

# An LSTM's memory can grow with every step. Covering all of it in int8 would lose more near zero,
# where tanh reads it, than saturating here does.
_MEMORY_LIMITS = (-8.0, 8.0)

Projection = Callable[[Array, Array], Signal]  # applies a kernel and a bias to the layer's input


def unroll(graph: Graph, layer: keras.Layer, project: Projection, reverse: bool) -> Signal:
    """With `reverse`, a sequence of states comes out last first."""
    cell = _Cell(graph, layer, project)
    states = {"SimpleRNN": _simple, "GRU": _gru, "LSTM": _lstm}[type(layer).__name__](cell)
    if layer.return_sequences:
        return graph.concatenate(list(states)[:: -1 if reverse else 1], axis=0)
    for state in states:  # noqa: B007 - one at a time, to free the values of the others
        pass
    return state


class _Cell:
    """A layer's weights, by gate in Keras's order, and the spans that its steps share."""

    def __init__(self, graph: Graph, layer: keras.Layer, project: Projection) -> None:
        self.graph, self.layer, self.project = graph, layer, project
        self.activation = activation_name(layer)
        self.gating = activation_name(layer, "recurrent_activation")
        self.spans: dict[str, Span] = defaultdict(Span)
        self.kernel, self.recurrent, *bias = layer.get_weights()
        # A GRU with `reset_after` has a second row, for the recurrent half.
        self.bias = np.zeros((2, self.kernel.shape[1]), np.float32)
        if bias:
            self.bias[: bias[0].ndim] = bias[0]

    def columns(self, *gates: int) -> Array:
        return np.arange(self.kernel.shape[1]).reshape(-1, self.layer.units)[list(gates)].ravel()

    def inputs(self, columns: Array, bias: Array) -> list[Signal]:
        """The input's share of some gates, a step at a time."""
        projected = self.project(self.kernel[:, columns], bias[columns])
        steps = self.graph.split(projected, projected.rows, axis=0)
        return steps[::-1] if self.layer.go_backwards else steps

    def zeros(self, like: Signal) -> Signal:
        return self.graph.constant(np.zeros((1, self.layer.units)), like, self.spans["state"])


class _Gates:
    """activation(projected input + recurrent weights @ state), for gates computed together."""

    def __init__(self, cell: _Cell, activation: str, *gates: int) -> None:
        self.graph, self.activation, self.count = cell.graph, activation, len(gates)
        columns = cell.columns(*gates)
        self.steps = cell.inputs(columns, cell.bias.sum(axis=0))
        self.weights = Weights(cell.recurrent[:, columns].T)
        self.feedback, self.total = Span(), Span()

    def __call__(self, step: int, state: Signal) -> list[Signal]:
        feedback = self.graph.dense(state, self.weights, span=self.feedback)
        gates = _respond(self.graph, self.steps[step], feedback, self.activation, self.total)
        return self.graph.split(gates, self.count, axis=1)


def _respond(graph: Graph, x: Signal, feedback: Signal, activation: str, span: Span) -> Signal:
    if activation in SATURATION:  # an input too large for any feedback to undo may saturate
        low, high = SATURATION[activation]
        x.span.limits = (low - feedback.span.high, high - feedback.span.low)
    return graph.add(x, feedback, activation, span)


def _simple(cell: _Cell) -> Iterator[Signal]:
    update = _Gates(cell, cell.activation, 0)
    state = cell.graph.activate(update.steps[0], cell.activation)
    yield state
    for step in range(1, len(update.steps)):
        (state,) = update(step, state)
        yield state


def _gru(cell: _Cell) -> Iterator[Signal]:
    graph, spans = cell.graph, cell.spans
    gates, columns = _Gates(cell, cell.gating, 0, 1), cell.columns(2)
    weights = Weights(cell.recurrent[:, columns].T, cell.bias[1, columns])
    state = cell.zeros(gates.steps[0])
    for step, x in enumerate(cell.inputs(columns, cell.bias[0])):
        keep, reset = gates(step, state)
        if cell.layer.reset_after:
            feedback = graph.dense(state, weights, span=spans["inner"])
            feedback = graph.multiply(reset, feedback, spans["feedback"])
        else:
            feedback = graph.multiply(reset, state, spans["inner"])
            feedback = graph.dense(feedback, weights, span=spans["feedback"])
        candidate = _respond(graph, x, feedback, cell.activation, spans["candidate"])
        gap = graph.subtract(state, candidate, span=spans["gap"])
        state = graph.add(candidate, graph.multiply(keep, gap, spans["gap"]), span=spans["state"])
        yield state


def _lstm(cell: _Cell) -> Iterator[Signal]:
    graph, spans = cell.graph, cell.spans
    gates, candidates = _Gates(cell, cell.gating, 0, 1, 3), _Gates(cell, cell.activation, 2)
    if cell.activation == "tanh":
        spans["memory"].limits = _MEMORY_LIMITS
    state = memory = cell.zeros(gates.steps[0])
    for step in range(len(gates.steps)):
        admit, keep, reveal = gates(step, state)
        (candidate,) = candidates(step, state)
        kept = graph.multiply(keep, memory, spans["memory"])
        admitted = graph.multiply(admit, candidate, spans["admitted"])
        memory = graph.add(kept, admitted, span=spans["memory"])
        state = graph.multiply(reveal, graph.activate(memory, cell.activation), spans["state"])
        yield state
