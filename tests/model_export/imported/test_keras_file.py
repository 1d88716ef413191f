"""Model files load as Keras would load them, and nothing in them runs."""

import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
from keras import layers

from sealegs.base.errors import ModelError
from sealegs.model_export.imported.keras_file import load_keras

pytestmark = pytest.mark.slow

X = np.random.default_rng(0).normal(1, 2, (4, 12, 3)).astype(np.float32)
either_format = pytest.mark.parametrize("name", ["model.keras", "model.h5"])


def functional(*stack):
    x = window = keras.Input(X.shape[1:])
    for layer in stack:
        x = layer(x)
    return keras.Model(window, x)


def plain():
    return keras.Sequential([keras.Input(X.shape[1:]), layers.LSTM(2), layers.Dense(1, "sigmoid")])


def edit_config(path, edit):
    """Change the list of layers in a saved model."""

    def edited(text):
        config = json.loads(text)
        edit(config["config"]["layers"])
        return json.dumps(config)

    if path.suffix == ".h5":
        with h5py.File(path, "a") as file:
            file.attrs["model_config"] = edited(file.attrs["model_config"])
        return
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, edited(content) if name == "config.json" else content)


@either_format
def test_a_functional_model_with_an_inner_one_loads_exactly(tmp_path, name):
    scaler = layers.Normalization()
    scaler.adapt(X)
    first = layers.Conv1D(4, 3, kernel_regularizer="l2", kernel_constraint="max_norm")
    inner = keras.Sequential([layers.BatchNormalization(), layers.LeakyReLU(0.1), layers.GRU(3)])
    network = functional(scaler, first, inner, layers.Dense(5), layers.Dense(2, "softmax"))
    network.save(tmp_path / name)
    renamed = (tmp_path / name).rename(tmp_path / "BEST.MODEL")
    assert np.array_equal(load_keras(renamed).network(X), network(X))


def test_keras_2_options_are_understood(tmp_path):
    def as_keras_2(specs):
        specs[0]["config"]["batch_input_shape"] = specs[0]["config"].pop("batch_shape")
        specs[1]["config"] |= {"time_major": False, "implementation": 2, "dtype": "float32"}

    network = plain()
    network.save(tmp_path / "model.h5")
    edit_config(tmp_path / "model.h5", as_keras_2)
    assert np.array_equal(load_keras(tmp_path / "model.h5").network(X), network(X))


@either_format
def test_a_lambda_layer_is_named(tmp_path, name):
    functional(layers.Lambda(lambda x: 2 * x, name="double")).save(tmp_path / name)
    with pytest.raises(ModelError, match="'double' is a Lambda"):
        load_keras(tmp_path / name)


@either_format
@pytest.mark.parametrize("place", ["layer", "activation", "kernel_initializer"])
def test_a_module_that_the_file_names_is_never_imported(tmp_path, monkeypatch, name, place):
    (tmp_path / "my_layers.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    custom = {"module": "my_layers", "class_name": "Dense", "registered_name": "Dense"}

    def edit(specs):
        if place == "layer":
            specs[-1] |= custom
        else:
            specs[-1]["config"][place] = custom | {"config": {}}

    plain().save(tmp_path / name)
    edit_config(tmp_path / name, edit)
    if place == "kernel_initializer":  # which trained weights do not need
        assert load_keras(tmp_path / name).network.output_shape == (None, 1)
    else:
        with pytest.raises(ModelError, match=r"my_layers\.Dense|a custom function"):
            load_keras(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("link", ["link", "storage"])
def test_weights_in_another_file_are_refused(tmp_path, link):
    plain().save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "a") as file:
        if link == "link":
            file["model_weights/extra"] = h5py.ExternalLink(tmp_path / "other.h5", "/")
        else:
            file.create_dataset("extra", (1,), "f4", external=[(tmp_path / "other", 0, 4)])
    with pytest.raises(ModelError, match="from other files"):
        load_keras(tmp_path / "model.h5")


def tangled():
    """Inner models, shared layers, a passed state, attention and arithmetic on tensors."""
    window = keras.Input(X.shape[1:])
    shared = functional(layers.Normalization(mean=1.0, variance=4.0), layers.Dense(3, "tanh"))
    stack = keras.Sequential([keras.Input(X.shape[1:]), layers.Conv1D(3, 3, padding="same")])
    x = shared(stack(shared(window))) + window
    x = layers.MultiHeadAttention(2, 2)(x, value=x)
    x, state = layers.GRU(3, return_sequences=True, return_state=True)(x)
    x = layers.RNN([layers.GRUCell(3)], return_sequences=True)(x, initial_state=[state])
    x = layers.Bidirectional(layers.LSTM(2))(layers.TimeDistributed(layers.PReLU())(x))
    return keras.Model(window, layers.Dense(1, activation=layers.LeakyReLU(0.3))(x))


@either_format
def test_any_wiring_of_keras_layers_loads_exactly(tmp_path, name):
    network = tangled()
    network.save(tmp_path / name)
    assert np.allclose(load_keras(tmp_path / name).network(X), network(X), atol=1e-6)


def test_slices_and_constants_load_exactly(tmp_path):
    window = keras.Input(X.shape[1:])
    steps = (window[:, 1:, :2] - window[:, :-1, :2]) * np.array([2.0, 3.0], np.float32)
    network = keras.Model(window, keras.ops.mean(keras.ops.abs(steps[..., 0] / 2), axis=1))
    network.save(tmp_path / "model.keras")
    assert np.array_equal(load_keras(tmp_path / "model.keras").network(X), network(X))


@pytest.mark.parametrize(("version", "expected"), [("2.4.0", 0.7), ("3.1.0", 2 / 3)])
def test_hard_sigmoid_has_the_slope_of_the_keras_that_saved_it(tmp_path, version, expected):
    functional(layers.Activation("hard_sigmoid")).save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5", "a") as file:
        file.attrs["keras_version"] = version
    assert np.allclose(load_keras(tmp_path / "model.h5").network(np.ones_like(X)), expected)


def test_keras_2_arithmetic_is_understood(tmp_path):
    def as_keras_2(specs):
        first = specs[0]["name"]
        specs[1] |= {"class_name": "TFOpLambda", "inbound_nodes": [[first, 0, 0, {"y": 2.0}]]}
        specs[1]["config"]["function"] = "math.multiply"

    functional(layers.Identity()).save(tmp_path / "model.h5")
    edit_config(tmp_path / "model.h5", as_keras_2)
    assert np.array_equal(load_keras(tmp_path / "model.h5").network(X), 2 * X)


def test_a_huge_layer_is_refused_before_it_is_allocated(tmp_path):
    plain().save(tmp_path / "model.keras")
    edit_config(tmp_path / "model.keras", lambda specs: specs[1]["config"].update(units=10**6))
    with pytest.raises(ModelError, match="too large"):
        load_keras(tmp_path / "model.keras")


@either_format
def test_a_truncated_file_is_named(tmp_path, name):
    plain().save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:3000])
    with pytest.raises(ModelError, match="damaged"):
        load_keras(tmp_path / name)


def test_weights_without_their_model_are_named(tmp_path):
    plain().save_weights(tmp_path / "model.weights.h5")
    with pytest.raises(ModelError, match="weights but no layers"):
        load_keras(tmp_path / "model.weights.h5")
