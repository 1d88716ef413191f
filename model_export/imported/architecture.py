"""Rebuilding a saved model's layers and wiring from Keras's own classes and plain values.

Keras never sees the configuration, which can name any function to import and call.
"""

import inspect
import sys
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from sealegs.base.errors import ModelError
from sealegs.model_export.tflite.supported import IDLE, keras_2_hard_sigmoid, kind_of

Config = dict[str, Any]

_MODELS = ("Sequential", "Functional", "Model")
_KERAS_PACKAGES = ("keras", "tf_keras")
# Keras's own layers that run given code or read other files.
_UNSAFE = (
    *("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer", "Pipeline"),
    *("StringLookup", "IntegerLookup", "TextVectorization"),
)
_OPERATION_MODULES = tuple(f"keras.src.ops.{name}" for name in ("numpy", "nn", "math", "linalg"))
_CORE_OPERATIONS = ("Cast", "StopGradient", "Slice", "Unstack")  # the others take functions
# These matter only in training, or are Keras 2's. A file is run in float32, a window at a time.
_IGNORED = ("initializer", "regularizer", "constraint", "input_shape", "implementation")
_KERAS_2_BUILD_SHAPES = ("query_shape", "key_shape", "value_shape")
# What Keras 2 records for arithmetic on tensors, by the last part of TensorFlow's name.
_KERAS_2_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(keras.ops, name)
    for name in ("add", "subtract", "multiply", "abs", "square", "sqrt", "exp", "tanh", "relu")
} | {
    "truediv": keras.ops.divide,
    "concat": keras.ops.concatenate,
    "expand_dims": keras.ops.expand_dims,
    **{f"reduce_{name}": getattr(keras.ops, name) for name in ("mean", "sum", "max", "min")},
    "reduce_std": keras.ops.std,
}


class _NotReadyError(LookupError):
    """A call reads a tensor that a later call makes."""


def rebuild(spec: Config, is_keras_2: bool) -> keras.Model:
    if _kind(spec) not in _MODELS:
        raise ModelError(
            f"The model is a {_kind(spec)}, whose code would have to run. Rebuild it as a "
            "functional model and copy the weights, or convert it and export the .tflite file."
        )
    return _Builder(is_keras_2).layer(spec)


def _kind(spec: Config) -> str:
    """A class's name. One from outside Keras is named in full, and so matches no known layer."""
    module = spec.get("module", "keras")
    is_stock = str(module).partition(".")[0] in _KERAS_PACKAGES
    return str(spec["class_name"]) if is_stock else f"{module or 'custom'}.{spec['class_name']}"


def _needs_code(what: str) -> ModelError:
    return ModelError(
        f"{what}, whose code would have to run. Use Keras's own layers and keras.ops instead, "
        "or convert the model yourself and export the .tflite file."
    )


def _class_of(spec: Config) -> Any:
    kind, module = _kind(spec), spec.get("module", "keras")
    if module in _OPERATION_MODULES or (
        module == "keras.src.ops.core" and kind in _CORE_OPERATIONS
    ):
        places = [sys.modules[module]]
    elif "module" in spec or "dtype" in spec["config"]:
        places = [keras.layers]
    else:  # an .h5 file names no modules, and only its layers have a dtype
        places = [*(sys.modules[name] for name in _OPERATION_MODULES), keras.layers]
    for place in places:
        found = vars(place).get(kind)
        if inspect.isclass(found) and issubclass(found, keras.Operation) and kind not in _UNSAFE:
            return found
    raise _needs_code(f"Layer {spec['config'].get('name')!r} is a {kind}")


def _input(config: Config, shape: Any = None) -> keras.KerasTensor | None:
    shape = config.get("batch_shape") or config.get("batch_input_shape") or shape
    return keras.Input(_plain(shape)[1:], name=config["name"] + "_in") if shape else None


def _plain(value: Any) -> Any:
    """Numbers, text, slices and tuples of them, from the ways that Keras writes them."""
    match value:
        case {"class_name": "__tuple__", "items": items}:
            return _plain(items)
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": items}}:
            return _plain(items)
        case {"class_name": "__slice__", "config": ends}:
            return _plain(ends)
        case {"start": start, "stop": stop, "step": step}:
            return slice(start, stop, step)
        case {"class_name": "__ellipsis__"}:
            return ...
        case dict():
            raise ValueError(f"a layer's option is a {value.get('class_name', 'mapping')}")
        case list():
            return tuple(map(_plain, value))
    return value


class _Builder:
    def __init__(self, is_keras_2: bool) -> None:
        self.is_keras_2 = is_keras_2

    def layer(self, spec: Config) -> Any:
        kind, config = _kind(spec), spec["config"]
        if kind in _MODELS:
            model = self._sequential(config) if kind == "Sequential" else self._functional(config)
            if config.get("trainable") is False:  # which decides the order of an .h5's weights
                model.trainable = False
            return model
        if kind in ("TFOpLambda", "SlicingOpLambda"):
            return _keras_2_function(config)
        for option in ("stateful", "time_major"):
            if config.get(option):
                raise ModelError(
                    f"Layer {config.get('name')!r} is {option}, but each window is run by itself, "
                    f"batch first. Train the model with {option}=False."
                )
        layer_class = _class_of(spec)
        ignored = [*_IGNORED, "time_major", *_KERAS_2_BUILD_SHAPES]
        if issubclass(layer_class, keras.Layer):
            ignored.append("dtype")
        options = {
            name: self._option(name, value, config)
            for name, value in config.items()
            if not name.endswith(tuple(ignored))
        }
        if kind.endswith("Normalization") and np.shape(options.get("axis", -1)) == (1,):
            (options["axis"],) = options["axis"]
        if kind.startswith(("Separable", "Depthwise")) or kind.endswith("Transpose"):
            options.pop("groups", None)  # Keras 2 saved it, though it is always one
        return layer_class(**options)

    def _option(self, name: str, value: Any, config: Config) -> Any:
        match value:
            case "hard_sigmoid" if self.is_keras_2 and name.endswith("activation"):
                return keras_2_hard_sigmoid
            case {"class_name": str(kind), "config": dict()} if not kind.startswith("__"):
                if name.endswith("activation") and not _kind(value).isidentifier():
                    raise _needs_code(f"Layer {config.get('name')!r} has a custom function")
                return self.layer(value)
            case list() if name == "cells":
                return [self.layer(cell) for cell in value]
        if name.endswith("activation") and value is not None:
            named = value.get("config") if isinstance(value, dict) else value
            is_stock = not isinstance(value, dict) or str(value.get("module")).startswith(
                (*_KERAS_PACKAGES, "tensorflow")
            )
            if not (is_stock and inspect.isfunction(vars(keras.activations).get(named))):
                raise _needs_code(f"Layer {config.get('name')!r} has a custom function")
            return named
        return _plain(value)

    def _sequential(self, config: Config) -> keras.Model:
        specs = config["layers"]
        start = _input(specs[0]["config"], config.get("build_input_shape"))
        layers = [self.layer(spec) for spec in specs if _kind(spec) != "InputLayer"]
        return keras.Sequential(layers if start is None else [start, *layers], name=config["name"])

    def _functional(self, config: Config) -> keras.Model:
        wiring = _Wiring({spec["name"]: spec for spec in config["layers"]}, self.is_keras_2)
        waiting = []
        for name, spec in wiring.specs.items():
            if _kind(spec) == "InputLayer":
                wiring.results[name].append([_input(spec["config"])])
            else:
                layer = self.layer(spec)
                waiting += [(name, layer, *call) for call in enumerate(spec["inbound_nodes"])]
        while waiting:  # a shared layer's later calls may read layers that are listed after it
            left = [call for call in waiting if not wiring.try_call(*call)]
            if len(left) == len(waiting):
                raise ValueError("its layers do not connect")
            waiting = left
        inputs, outputs = (wiring.ends(config[key]) for key in ("input_layers", "output_layers"))
        return keras.Model(inputs, outputs, name=config["name"])


def _keras_2_function(config: Config) -> Callable[..., Any]:
    name = str(config["function"]).rpartition(".")[2]
    if name == "getitem":
        return lambda x, slice_spec, **_: x[tuple(slice_spec)]
    if name not in _KERAS_2_FUNCTIONS:
        raise _needs_code(f"Layer {config.get('name')!r} calls tf.{config['function']}")

    def call(*arguments: Any, y: Any = None, **options: Any) -> Any:
        options.pop("name", None)
        return _KERAS_2_FUNCTIONS[name](*arguments, *([] if y is None else [y]), **options)

    return call


class _Wiring:
    """The tensors of a functional model. Keras refers to one as [layer name, call, output]."""

    def __init__(self, specs: dict[str, Config], is_keras_2: bool) -> None:
        self.specs, self.is_keras_2 = specs, is_keras_2
        self.results: dict[str, list[list[Any]]] = {name: [] for name in specs}

    def try_call(self, name: str, layer: Any, index: int, node: Any) -> bool:
        if index != len(self.results[name]):
            return False
        try:
            arguments, options = self._arguments(node)
        except _NotReadyError:
            return False
        if kind_of(layer) in IDLE:  # dropout that was left on would make the file random
            options.pop("training", None)
        is_recurrent = isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
        if is_recurrent and arguments and isinstance(arguments[0], list):  # as Keras 2 gave states
            arguments[0], *options["initial_state"] = arguments[0]
        self.results[name].append(keras.tree.flatten(layer(*arguments, **options)))
        return True

    def ends(self, references: Any) -> Any:
        tensors = self._ends(references)
        return tensors[0] if len(tensors) == 1 else tensors

    def _ends(self, references: Any) -> list[Any]:
        match references:
            case [str(name), int(call), int(output)]:
                return [self._tensor(name, call, output, is_end=True)]
        parts = references.values() if isinstance(references, dict) else references
        return [tensor for part in parts for tensor in self._ends(part)]

    def _arguments(self, node: Any) -> tuple[list[Any], Config]:
        if isinstance(node, dict):
            arguments, options = list(map(self._value, node["args"])), node["kwargs"]
        else:  # Keras 2 lists the first argument's tensors, each with the other arguments
            parts = [node] if isinstance(node[0], str) else node
            tensors = [self._value(part[:3]) for part in parts]
            arguments = [tensors[0] if len(tensors) == 1 else tensors]
            options = parts[0][3] if len(parts[0]) > 3 else {}
        return arguments, {name: self._value(value) for name, value in options.items()}

    def _value(self, value: Any) -> Any:
        match value:
            case {"class_name": "__keras_tensor__", "config": {"keras_history": history}}:
                return self._tensor(*_plain(history))
            case ["_CONSTANT_VALUE", _, constant]:
                return constant
            case [str(name), int(call), int(output)]:
                return self._tensor(name, call, output)
            case {"class_name": "__tuple__", "config": {"value": items}}:
                return tuple(map(self._value, items))
            case {"class_name": "__numpy__" | "__tensor__", "config": {"dtype": str(dtype)}}:
                return np.array(_plain(value), dtype)
            case list():
                return list(map(self._value, value))
        return _plain(value)

    def _tensor(self, name: str, call: int, output: int, is_end: bool = False) -> Any:
        spec = self.specs[name]
        if _kind(spec) in _MODELS:  # in some places, Keras counts a model's own graph as a call
            counts_itself = self.is_keras_2 or (is_end and _kind(spec) != "Sequential")
            call = max(call - counts_itself, 0)
        if call >= len(self.results[name]):
            raise _NotReadyError(name)
        return self.results[name][call][output]
