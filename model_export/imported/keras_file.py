"""Reading a `.keras` or `.h5` file without running anything in it.

Keras never sees the file's configuration, which can name any function to import and call. The
stack is rebuilt from known layer classes and plain values, and only the weights are loaded.
"""

import json
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import keras

from sealegs.base.errors import ModelError
from sealegs.model_export.tflite.supported import IDLE, check_layer

MAX_BYTES = 1 << 30  # of a file's weights, which may include an optimiser's
_MAX_CONFIG_BYTES = 4 << 20
_MAX_PARAMETERS = 64_000_000
_MODELS = ("Sequential", "Functional", "Model")
_KERAS_PACKAGES = ("keras", "tf_keras")
# These matter only in training, or are Keras 2's.
_IGNORED = ("initializer", "regularizer", "constraint", "dtype", "input_shape", "time_major")

Config = dict[str, Any]


def load_keras(path: Path) -> keras.Sequential:
    if path.is_dir():
        raise ModelError(f"{path} is a folder. Save the model with model.save('model.keras').")
    _limit(path.stat().st_size, path)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            config, weights = _unpack(path, Path(folder))
            _refuse_links(weights, path)
            with keras.StatelessScope(initialize_variables=False):  # count before allocating
                _limit(_rebuild(config).count_params() * MAX_BYTES // _MAX_PARAMETERS, path)
            network = _rebuild(config)
            network.load_weights(weights)
    except ModelError:
        raise
    except Exception as error:  # zipfile, h5py and Keras share no narrower class
        reason = str(error).strip().partition("\n")[0][:120]
        raise ModelError(
            f"{path} is damaged or is not a whole Keras model ({reason}). "
            "Save it again with model.save('model.keras')."
        ) from error
    return network


def require_rows(network: keras.Sequential, rows: int) -> None:
    """A model that takes windows of any length still has a shortest."""
    try:
        network.compute_output_shape((1, rows, network.input_shape[-1]))
    except ValueError as error:
        raise ModelError(
            f"The model's layers do not fit a window of {rows} rows. Correct --input-window."
        ) from error


def _unpack(path: Path, folder: Path) -> tuple[Config, Path]:
    """The configuration, and a copy of the weights under a name that tells Keras their layout."""
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if "model_config" not in file.attrs:
                raise ValueError("it holds weights but no layers")
            config = json.loads(file.attrs["model_config"])
        return config, shutil.copyfile(path, folder / "model.h5")
    with zipfile.ZipFile(path) as archive, archive.open("config.json") as member:
        config = json.loads(member.read(_MAX_CONFIG_BYTES))
        _limit(archive.getinfo("model.weights.h5").file_size, path)
        return config, Path(archive.extract("model.weights.h5", folder))


def _limit(size_bytes: int, path: Path) -> None:
    if size_bytes > MAX_BYTES:
        raise ModelError(
            f"{path} is too large. The limit is {MAX_BYTES >> 30} GB and "
            f"{_MAX_PARAMETERS:,} weights; use a smaller network."
        )


def _refuse_links(weights: Path, path: Path) -> None:
    """HDF5 can take a data set's bytes from any other file on this machine."""
    with h5py.File(weights) as file:

        def is_foreign(name: str, link: Any) -> bool | None:
            if not isinstance(link, h5py.HardLink):
                return True
            item = file[name]
            return (
                True
                if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
                else None
            )

        if file.visititems_links(is_foreign):
            raise ModelError(f"{path} takes weights from other files. Save it again as one file.")


def _rebuild(model: Config) -> keras.Sequential:
    if _kind(model) not in _MODELS:
        raise ModelError(
            f"The model is a {_kind(model)}, whose code would have to run. "
            "Rebuild it as a Sequential model, and copy the weights with set_weights."
        )
    specs = model["config"]["layers"]
    layers = [_layer(spec) for spec in specs if _kind(spec) not in IDLE]
    if _kind(model) != "Sequential":
        _require_stack(model["config"])
    first = specs[0]["config"]
    shape = first.get("batch_shape") or first.get("batch_input_shape")
    start = [keras.Input(_plain(shape)[1:])] if shape else []
    return keras.Sequential([*start, *layers])


def _kind(spec: Config) -> str:
    """A class's name. One from outside Keras is named in full, and so matches no known layer."""
    module = spec.get("module", "keras")
    is_stock = str(module).partition(".")[0] in _KERAS_PACKAGES
    return str(spec["class_name"]) if is_stock else f"{module or 'custom'}.{spec['class_name']}"


def _layer(spec: Config) -> keras.Layer:
    if _kind(spec) in _MODELS:
        return _rebuild(spec)
    check_layer(_kind(spec), spec["config"])
    options = {k: _plain(v) for k, v in spec["config"].items() if not k.endswith(_IGNORED)}
    if isinstance(options.get("axis"), tuple) and len(options["axis"]) == 1:
        (options["axis"],) = options["axis"]
    return getattr(keras.layers, _kind(spec))(**options)


def _plain(value: Any) -> Any:
    """Numbers, text and tuples of them, from the ways that Keras writes them."""
    match value:
        case {"class_name": "__tuple__", "items": items}:
            return _plain(items)
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": items}}:
            return _plain(items)
        case dict():
            raise ValueError(f"a layer's option is a {value.get('class_name', 'mapping')}")
        case list():
            return tuple(map(_plain, value))
    return value


def _require_stack(config: Config) -> None:
    """In a functional model, each layer must read the one before it and nothing else."""
    names = [spec["config"]["name"] for spec in config["layers"]]
    readers = [spec["inbound_nodes"] for spec in config["layers"][1:]] + [config["output_layers"]]
    for previous, reader in zip(names, readers, strict=True):
        if list(_sources(reader)) != [previous]:
            raise ModelError(
                f"The model branches after layer {previous!r}. "
                "Rebuild it as a plain stack with one input and one output."
            )


def _sources(nodes: Any) -> Iterator[str]:
    """Keras refers to a tensor as [layer name, call, output]."""
    match nodes:
        case [str(name), int(), int(), *arguments]:
            yield name
            yield from _sources(arguments)
        case list() | dict():
            for node in nodes.values() if isinstance(nodes, dict) else nodes:
                yield from _sources(node)
