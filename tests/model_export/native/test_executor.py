"""The executor against LiteRT's reference kernels."""

from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from sealegs.base.errors import ModelError
from sealegs.edge.model.file import load_model
from sealegs.model_export.native.executor import RUNTIME_TENSORS, execute
from sealegs.model_export.native.program import translate
from sealegs.model_export.tflite.flatbuffer import write_flatbuffer
from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.tensors import Span, Weights


def worst_difference(flatbuffer, runs=300):
    """In quantisation steps, over both outputs, with the steps fed back as the runtime does."""
    reference = Interpreter(
        model_content=flatbuffer, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    reference.allocate_tensors()
    inputs = {tensor["name"]: tensor for tensor in reference.get_input_details()}
    program, arena = translate(flatbuffer)
    places = {
        name: slice(*ends) for name, ends in zip(RUNTIME_TENSORS, program.tensors, strict=True)
    }
    rng = np.random.default_rng(0)
    history, worst, seen = np.zeros(inputs["history"]["shape"].prod()), 0, set()
    for _ in range(runs):
        for name, tensor in inputs.items():
            levels = rng.normal(rng.uniform(-60, 60), rng.uniform(5, 60), tensor["shape"].prod())
            levels = np.clip(history if name == "history" else levels, -128, 127).astype(np.int8)
            reference.set_tensor(tensor["index"], levels.reshape(tensor["shape"]))
            arena[places[name]] = levels
        reference.invoke()
        execute(program, arena)
        for tensor in reference.get_output_details():
            expected = reference.get_tensor(tensor["index"]).ravel().astype(int)
            actual = arena[places[tensor["name"]]]
            worst = max(worst, np.abs(actual - expected).max())
            seen.add(expected.tobytes())
        step = arena[places["step"]]
        history = np.concatenate([history[len(step) :], step])
    assert len(seen) > runs / 2
    return worst


def small_network(middle, as_float=False):
    """A stream network of awkward sizes, with `middle(graph, rows, weights)` in it."""
    rng = np.random.default_rng(1)
    graph = Graph()

    def weights(outputs, inputs, bias=True):
        kernel = rng.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32)
        return Weights(kernel, rng.normal(0, 0.3, outputs).astype(np.float32) if bias else None)

    def source(name, rows, channels, span):
        return graph.input(name, rng.normal(size=(200, rows, channels)), (rows, channels), span)

    second, amplitude = source("second", 60, 6, Span()), source("amplitude", 1, 12, Span())
    rhythm = graph.dense(second.regrouped(360), weights(7, 360), "relu")
    step = graph.dense(graph.concatenate([rhythm, amplitude], axis=1), weights(6, 19))
    graph.output("step", step)
    rows = graph.concatenate([source("history", 19, 6, step.span), step], axis=0)
    result = middle(graph, rows, weights)
    result = result.regrouped(result.rows * result.channels)
    graph.output("probability", graph.dense(result, weights(1, result.channels), "sigmoid"))
    return write_flatbuffer(graph, as_float)


def gated(graph, rows, weights):
    steps, shared = graph.split(rows, 20, axis=0), weights(12, 6, bias=False)
    state = graph.constant(np.full((1, 6), 0.25), steps[0], Span())
    for step in steps[-4:]:
        keep, reset = graph.split(graph.dense(state, shared, "sigmoid"), 2, axis=1)
        candidate = graph.add(step, graph.multiply(reset, state), "tanh")
        gap = graph.subtract(state, candidate)
        state = graph.add(candidate, graph.multiply(keep, gap))
    return state


def by_columns(graph, rows, weights):
    left, right = graph.split(rows, 2, axis=1)
    return graph.concatenate([right, graph.add(left, right, "relu"), left], axis=1)


def activations(graph, rows, weights):
    rows = graph.dense(graph.dense(rows, weights(17, 6), "elu"), weights(5, 17), "relu6")
    return graph.activate(graph.activate(graph.dense(rows, weights(3, 5)), "relu"), "relu6")


@pytest.mark.parametrize("name", ["default", "demo"])
def test_the_shipped_networks_match_within_two_steps(name):
    assert worst_difference(load_model(name).flatbuffer) <= 2


@pytest.mark.parametrize("middle", [gated, by_columns, activations])
def test_other_graphs_match_within_two_steps(middle):
    assert worst_difference(small_network(middle)) <= 2


def test_no_stray_memory_gets_into_the_padding_of_instructions():
    instructions = translate(load_model().flatbuffer)[0].instructions
    clean = np.zeros(len(instructions), instructions.dtype)
    for name in instructions.dtype.names:
        clean[name] = instructions[name]
    assert instructions.tobytes() == clean.tobytes()


def test_an_operator_that_it_lacks_is_named():
    with pytest.raises(ModelError, match="MEAN"):
        translate(small_network(lambda graph, rows, _: graph.mean(rows)))


def test_a_float_model_is_refused(sealegs, tmp_path):
    model = replace(load_model(), flatbuffer=small_network(gated, as_float=True))
    model.save(tmp_path / "float.tflite")
    done = sealegs("build-native", tmp_path / "float.tflite", "-o", tmp_path / "out", status=1)
    assert "int8 models only" in done.stderr
    assert not (tmp_path / "out").exists()
