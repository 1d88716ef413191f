"""The two forms of graph that the runtime accepts: a whole window, or one new second."""

from dataclasses import replace

import keras
import numpy as np

from sealegs.base.constants import MAX_STEP_FEATURES, STREAM_STEPS, STREAM_Z_LIMIT
from sealegs.base.errors import ModelError
from sealegs.model_export.tflite import supported
from sealegs.model_export.tflite.calls import in_order, trace
from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.layers import Flow, lower
from sealegs.model_export.tflite.tensors import Array, Span


def window_graph(network: keras.Model, windows: Array, gain: Array, shift: Array) -> Graph:
    """The graph takes `(windows - shift) / gain`, where the network takes `windows`."""
    graph = Graph()
    window = graph.input("window", (windows - shift) / gain, (1, *windows.shape[1:]), Span(-1, 1))
    (source,), result = trace(network)
    _finish(graph, lower(graph, {source: Flow(window, gain, shift)}, result))
    return graph


def stream_graph(network: keras.Model, seconds: Array, amplitudes: Array) -> Graph:
    """Cut the network before its recurrent layer, where steps go out and come back as history."""
    graph = Graph()
    inputs, result = trace(network)
    (cut,) = next(call for call in in_order(result) if call.kind in supported.RECURRENT).sources

    seconds = seconds.reshape(-1, *seconds.shape[2:])
    amplitudes = amplitudes.reshape(len(seconds), 1, -1)
    z_span = Span(-STREAM_Z_LIMIT, STREAM_Z_LIMIT)
    sources = {
        "second": graph.input("second", seconds, seconds.shape[1:], z_span),
        "amplitude": graph.input("amplitude", amplitudes, amplitudes.shape[1:], Span(0, 3.5)),
    }
    flows = {call: Flow.of(sources[call.layer.name]) for call in inputs}
    steps = _with_history(graph, lower(graph, flows, cut))
    _finish(graph, lower(graph, {cut: steps}, result))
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
    if result.values[0].size != 1:
        raise ModelError("The model must give one probability a window. Pool over time first.")
    result.span.cover(np.array([0.0, 1.0]))
    graph.outputs.insert(0, result.tensor)
    result.tensor.name = "probability"
