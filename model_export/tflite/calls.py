"""A Keras model as one flat graph of calls, with inner models opened and idle layers left out."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import keras

from sealegs.model_export.tflite.supported import IDLE, kind_of

Shape = tuple[int | None, ...]  # with the batch


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a layer or of an operation such as `+`. Without sources, it is an input."""

    layer: keras.Operation
    sources: tuple["Call", ...] = field(default=(), repr=False)
    shapes: tuple[Shape, ...] = ()  # of the sources
    is_plain: bool = True  # it takes no mask, state or constant, and gives one tensor

    @property
    def kind(self) -> str:
        return kind_of(self.layer)


def trace(network: keras.Model) -> tuple[list[Call], Call]:
    """The inputs, and the call that gives the first output."""
    inputs = [Call(tensor._keras_history.operation) for tensor in network.inputs]
    return inputs, apply(network, inputs, [tensor.shape for tensor in network.inputs])[0]


def apply(
    layer: keras.Operation, sources: Sequence[Call], shapes: Sequence[Shape], is_plain: bool = True
) -> list[Call]:
    """The outputs of a layer or a whole model that reads `sources`."""
    if kind_of(layer) in IDLE:
        return [sources[0]]
    if kind_of(layer) == "TimeDistributed" and kind_of(layer.layer) in IDLE:
        return [sources[0]]
    model = layer._functional if isinstance(layer, keras.Sequential) else layer
    if not (isinstance(model, keras.Model) and is_plain):
        return [Call(layer, tuple(sources), tuple(shapes), is_plain)]
    calls = dict(zip(map(id, model.inputs), sources, strict=True))
    for _, nodes in sorted(model._nodes_by_depth.items(), reverse=True):
        for node in nodes:
            if node.is_input:
                continue
            tensors = node.input_tensors
            results = apply(
                node.operation,
                [calls[id(tensor)] for tensor in tensors],
                [tensor.shape for tensor in tensors],
                _is_plain(node),
            )
            for i, tensor in enumerate(node.outputs):
                calls[id(tensor)] = results[min(i, len(results) - 1)]
    return [calls[id(tensor)] for tensor in model.outputs]


def _is_plain(node: keras.src.ops.node.Node) -> bool:
    arguments, options = keras.tree.flatten(node.arguments.args), node.arguments.kwargs
    return (
        all(isinstance(argument, keras.KerasTensor) for argument in arguments)
        and all(value is None or value is False for value in keras.tree.flatten(options))
        and (len(node.outputs) == 1 or isinstance(node.operation, keras.Model))
    )


def in_order(result: Call, known: Collection[Call] = ()) -> list[Call]:
    """The calls that lead from `known` to `result`, each after its sources."""
    done: dict[Call, None] = {}
    waiting = [result]
    while waiting:
        call = waiting[-1]
        missing = [source for source in call.sources if source not in done and source not in known]
        if missing and call not in known:
            waiting.append(missing[0])
        else:
            done[waiting.pop()] = None
    return [call for call in done if call not in known]


def stacks(result: Call, known: Collection[Call]) -> list[list[Call]]:
    """`in_order`, in runs within which each call is the only reader of the one before it."""
    calls = in_order(result, known)
    readers = Counter(source for call in calls for source in call.sources)
    runs: list[list[Call]] = []
    for call in calls:
        if runs and call.sources == (runs[-1][-1],) and readers[call.sources[0]] == 1:
            runs[-1].append(call)
        else:
            runs.append([call])
    return runs
