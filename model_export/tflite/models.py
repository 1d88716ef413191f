"""The two forms of graph that the runtime accepts: a whole window, or one new second."""

from dataclasses import replace

import keras
import numpy as np

from sealegs.base.constants import MAX_STEP_FEATURES, STREAM_STEPS, STREAM_Z_LIMIT
from sealegs.base.errors import ModelError
from sealegs.model_export.tflite import supported
from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.layers import Flow, lower
from sealegs.model_export.tflite.tensors import Array, Span


def window_graph(network: keras.Model, windows: Array, gain: Array, shift: Array) -> Graph:
    """The graph takes `(windows - shift) / gain`, where the network takes `windows`."""
    graph = Graph()
    window = graph.input("window", (windows - shift) / gain, (1, *windows.shape[1:]), Span(-1, 1))
    _finish(graph, lower(graph, Flow(window, gain, shift), layers_of(network)))
    return graph


def stream_graph(network: keras.Model, seconds: Array, amplitudes: Array) -> Graph:
    """Cut the network before its recurrent layer, where steps go out and come back as history."""
    graph = Graph()
    ending = _stack_behind(network.outputs[0])
    join = ending.pop(0)
    cut = next(i for i, layer in enumerate(ending) if type(layer).__name__ in supported.RECURRENT)

    seconds = seconds.reshape(-1, *seconds.shape[2:])
    amplitudes = amplitudes.reshape(len(seconds), 1, -1)
    z_span = Span(-STREAM_Z_LIMIT, STREAM_Z_LIMIT)
    sources = {
        "second": graph.input("second", seconds, seconds.shape[1:], z_span),
        "amplitude": graph.input("amplitude", amplitudes, amplitudes.shape[1:], Span(0, 3.5)),
    }
    branches = [_stack_behind(tensor) for tensor in join.input]
    flows = [lower(graph, Flow.of(sources[stack[0].name]), stack) for stack in branches]
    joined = Flow(
        graph.concatenate([flow.signal for flow in flows], axis=1),
        np.concatenate([flow.gain for flow in flows]),
        np.concatenate([flow.shift for flow in flows]),
    )
    steps = _with_history(graph, lower(graph, joined, ending[:cut]))
    _finish(graph, lower(graph, steps, ending[cut:]))
    return graph


def _with_history(graph: Graph, flow: Flow) -> Flow:
    step = flow.signal
    if step.channels > MAX_STEP_FEATURES:
        raise ModelError(f"A stream network's step may have {MAX_STEP_FEATURES} features at most.")
    graph.output("step", step)
    values = step.values.reshape(-1, STREAM_STEPS, step.channels)
    history = graph.input("history", values[:, :-1], (STREAM_STEPS - 1, step.channels), step.span)
    newest = replace(step, values=values[:, -1:])
    return replace(flow, signal=graph.concatenate([history, newest], axis=0))


def _finish(graph: Graph, flow: Flow) -> None:
    result = flow.settled(graph)
    if result.values[0].size != 1 or graph.operators[-1].name != "LOGISTIC":
        raise ModelError(
            "The model must give one probability a window. End it with "
            "Dense(1, activation='sigmoid') or Dense(2, activation='softmax')."
        )
    graph.outputs.insert(0, result.tensor)
    result.tensor.name = "probability"


def layers_of(network: keras.Layer) -> list[keras.Layer]:
    """The layers of a model without branches that do something, with inner models opened up."""
    if isinstance(network, keras.Model):
        return [layer for part in network.layers for layer in layers_of(part)]
    return [] if type(network).__name__ in supported.IDLE else [network]


def _stack_behind(tensor: keras.KerasTensor) -> list[keras.Layer]:
    """The layers that lead to a tensor, from an input or from a layer that joins several."""
    layer, call, _ = tensor._keras_history
    sources = layer._inbound_nodes[call].input_tensors
    return [*_stack_behind(sources[0]), layer] if len(sources) == 1 else [layer]
