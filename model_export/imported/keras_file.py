"""Reading a `.keras` or `.h5` file without running anything in it.

The layers are rebuilt from plain values, and only the weights are loaded.
"""

import json
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import keras

from sealegs.base.errors import ModelError
from sealegs.model_export.imported.architecture import Config, rebuild

MAX_BYTES = 1 << 30  # of a file's weights, which may include an optimiser's
_MAX_CONFIG_BYTES = 4 << 20
_MAX_PARAMETERS = 64_000_000


class Saved(NamedTuple):
    network: keras.Model
    loss: Any  # as the file describes it, if it does


class _Contents(NamedTuple):
    config: Config
    version: str  # of the Keras that saved it
    training: Config | None
    weights: Path  # a copy, under a name that tells Keras their layout


def load_keras(path: Path) -> Saved:
    if path.is_dir():
        raise ModelError(f"{path} is a folder. Save the model with model.save('model.keras').")
    _limit(path.stat().st_size, path)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            config, version, training, weights = _unpack(path, Path(folder))
            is_keras_2 = version.startswith(("1.", "2."))
            _refuse_links(weights, path)
            with keras.StatelessScope(initialize_variables=False):  # count before allocating
                _limit(
                    rebuild(config, is_keras_2).count_params() * MAX_BYTES // _MAX_PARAMETERS, path
                )
            network = rebuild(config, is_keras_2)
            network.load_weights(weights)
            for layer in network._flatten_layers():
                if isinstance(layer, keras.layers.Normalization):
                    layer.finalize_state()  # an .h5 leaves this undone in an inner model
            return Saved(network, (training or {}).get("loss"))
    except ModelError:
        raise
    except Exception as error:  # zipfile, h5py and Keras share no narrower class
        reason = str(error).strip().partition("\n")[0][:120]
        raise ModelError(
            f"{path} is damaged or is not a whole Keras model ({reason}). "
            "Save it again with model.save('model.keras')."
        ) from error


def require_rows(network: keras.Model, rows: int) -> None:
    """A model that takes windows of any length still has a shortest."""
    try:
        network.compute_output_spec(keras.KerasTensor((1, rows, network.input_shape[-1])))
    except ValueError as error:
        raise ModelError(
            f"The model's layers do not fit a window of {rows} rows. Correct --input-window."
        ) from error


def _unpack(path: Path, folder: Path) -> _Contents:
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if "model_config" not in file.attrs:
                raise ValueError("it holds weights but no layers")
            config = json.loads(file.attrs["model_config"])
            version = file.attrs.get("keras_version", "2.")
            training = json.loads(file.attrs.get("training_config", "null"))
        version = version.decode() if isinstance(version, bytes) else version
        return _Contents(config, version, training, shutil.copyfile(path, folder / "model.h5"))
    with zipfile.ZipFile(path) as archive:
        config, metadata = (_read_json(archive, name) for name in ("config.json", "metadata.json"))
        _limit(archive.getinfo("model.weights.h5").file_size, path)
        weights = Path(archive.extract("model.weights.h5", folder))
    return _Contents(config, metadata["keras_version"], config.get("compile_config"), weights)


def _read_json(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return json.loads(member.read(_MAX_CONFIG_BYTES))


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
