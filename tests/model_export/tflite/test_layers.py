"""Each kind of layer against Keras itself: exactly in float, and closely in int8."""

import subprocess
from dataclasses import replace

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from keras import layers

from sealegs.base.errors import ModelError
from sealegs.edge.model.features import Features, channels_of
from sealegs.edge.model.file import Card, Model
from sealegs.model_export.tflite.inference import predict
from sealegs.model_export.tflite.quantise import quantise
from sealegs.model_export.tflite.supported import keras_2_hard_sigmoid
from sealegs.model_export.training.networks import paper_network, stream_network
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

LEGACY_PYTHON = ROOT / ".venv-legacy" / "bin" / "python"
BODY = channels_of(("head", "torso", "pelvis"))
SMALL = Features(scaling="window", rate_hz=20, window_s=2)


def conv(activation="relu", width=3, **options):
    return layers.Conv1D(8, width, activation=activation, **options)


def wired(connect, shape=(40, 6)):
    x = keras.Input(shape)
    return keras.Model(x, connect(x))


def branches(x):
    shared = conv(padding="same")
    skip = shared(x)
    y = layers.Add()([layers.BatchNormalization()(conv(padding="same")(skip)), skip])
    attention = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling1D()(y))
    y = layers.Multiply()([layers.ReLU()(y), attention])
    y = layers.Average()([y, shared(layers.Rescaling(-1.0)(x))]) - skip
    y = layers.Concatenate(axis=1)([y, conv("tanh")(x)])
    pools = layers.GlobalMaxPooling1D()(y), layers.GRU(4)(layers.AveragePooling1D(8)(x))
    return layers.Concatenate()(pools)


STACKS = {
    "branches": lambda: [wired(branches)],
    "bidirectional": lambda: [
        conv(strides=4),
        layers.Bidirectional(layers.GRU(4, return_sequences=True), merge_mode="ave"),
        layers.Bidirectional(layers.LSTM(4)),
    ],
    "distributed": lambda: [
        layers.Reshape((4, 10, 6)),
        layers.TimeDistributed(conv(padding="same")),
        layers.TimeDistributed(keras.Sequential([layers.MaxPooling1D(2), layers.Flatten()])),
        layers.TimeDistributed(layers.Dense(8)),
        layers.GRU(8),
    ],
    "layer norm": lambda: [
        conv(),
        layers.LayerNormalization(epsilon=0.1),
        layers.GlobalMaxPooling1D(),
        layers.LayerNormalization(),
    ],
    "hard sigmoid": lambda: [
        conv("hard_sigmoid", strides=4),
        layers.LSTM(8, recurrent_activation=keras_2_hard_sigmoid),
    ],
    "capped": lambda: [
        conv(None),
        layers.ReLU(6, negative_slope=0.3),
        layers.ReLU(0.5, negative_slope=0.5),
        conv("softmax"),
        layers.Flatten(),
    ],
    "gru": lambda: [conv(), layers.MaxPooling1D(2), layers.GRU(8)],
    "old gru": lambda: [layers.GRU(8, reset_after=False, go_backwards=True)],
    "lstm": lambda: [conv(strides=2), layers.Dropout(0.1), layers.LSTM(8)],
    "stacked": lambda: [
        layers.SimpleRNN(8, return_sequences=True),
        layers.GRU(8, return_sequences=True, use_bias=False),
        layers.BatchNormalization(),
        layers.LSTM(8, return_sequences=True),
        layers.GlobalAveragePooling1D(),
    ],
    "relu rnn": lambda: [
        conv(width=4, strides=4),
        layers.SimpleRNN(8, activation="relu", return_sequences=True),
        layers.Flatten(),
    ],
    "flattened": lambda: [
        conv(),
        conv(),
        layers.MaxPooling1D(2),
        layers.Flatten(),
        layers.Reshape((1, -1)),
        layers.SimpleRNN(8),
        layers.Dense(8, activation="elu"),
    ],
    "wide": lambda: [
        layers.Conv1D(96, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.Conv1D(96, 3, activation="tanh", padding="same"),
        layers.Flatten(),
        layers.BatchNormalization(),
        layers.ReLU(),
    ],
    "repeated": lambda: [layers.Flatten(), layers.RepeatVector(2), layers.GRU(8)],
    "paddings": lambda: [
        layers.BatchNormalization(),
        conv(width=4, padding="same", strides=3),
        conv("tanh", padding="causal", dilation_rate=2),
        conv("sigmoid", padding="same", use_bias=False),
        layers.AveragePooling1D(3, 2, padding="same"),
        layers.Flatten(),
    ],
    "batch norm": lambda: [
        conv(None),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.BatchNormalization(center=False),
        layers.MaxPooling1D(3, 2, padding="same"),
        conv(),
        layers.BatchNormalization(scale=False),
        layers.Activation("tanh"),
        layers.GlobalMaxPooling1D(),
    ],
    "activations": lambda: [
        layers.Rescaling(0.5, 0.1),
        conv("gelu"),
        conv("swish"),
        conv("selu"),
        layers.AveragePooling1D(2),
        layers.ReLU(6),
        layers.Dense(8),
        layers.LeakyReLU(0.1),
        layers.Reshape((-1, 4)),
        layers.Flatten(),
        layers.ELU(0.5),
    ],
}


def sway(shape, seed):
    """Z-scored windows of slow waves, whose rhythm differs from one window to the next."""
    rng = np.random.default_rng(seed)
    count, rows, channels = shape
    turns, phase = rng.uniform(0.3, 4, (2, count, 1, channels))
    x = np.sin(2 * np.pi * (turns * np.linspace(0, 1, rows)[:, None] + phase))
    x += rng.normal(0, 0.05, shape)
    return ((x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)).astype(np.float32)


def spread_outputs(network, inputs):
    """Scale the last layer until the outputs span about 0.1 to 0.9, as a trained model's do."""
    last = network.layers[-1]
    kernel, bias = last.get_weights()
    p = np.asarray(network.predict_on_batch(inputs), float)[:, -1]
    logit = np.log(p / (1 - p))
    last.set_weights(
        [kernel / logit.std(), (bias - np.eye(len(bias))[-1] * logit.mean()) / logit.std()]
    )
    return network


def small_network(stack, seed=0):
    keras.utils.set_random_seed(seed)
    ending = layers.Dense(1, activation="sigmoid")
    network = keras.Sequential([keras.Input((40, 6)), *stack(), ending])
    rng = np.random.default_rng(seed)
    for weight in network.weights:
        if weight.name in ("bias", "beta", "moving_mean"):
            weight.assign_add(rng.normal(0, 0.2, weight.shape))
        elif weight.name in ("gamma", "moving_variance"):
            signs = rng.choice((-1, 1), weight.shape) if weight.name == "gamma" else 1
            weight.assign(signs * rng.uniform(0.6, 1.5, weight.shape))
        elif weight.name == "recurrent_kernel":
            weight.assign(0.7 * weight)  # a random one is on the edge of chaos
    return network


def both_exports(network, features, calibration, check):
    return [quantise(network, features, calibration, check, as_float=f) for f in (False, True)]


@pytest.fixture(scope="module")
def exports():
    """By name: the int8 and the float export, and inputs to try them on."""
    found, x = {}, sway((200, 40, 6), 1)
    for name, stack in STACKS.items():
        found[name] = *both_exports(small_network(stack), SMALL, x[:150], x[150:]), x[150:]

    keras.utils.set_random_seed(0)
    x = [sway((96, 1200, 18), 2).reshape(96, 20, 60, 18), 1.5 + sway((96, 20, 36), 3) / 2]
    network = stream_network(Features(BODY))
    calibration, check = [part[:64] for part in x], [part[64:] for part in x]
    found["stream"] = *both_exports(network, Features(BODY), calibration, check), check

    features, x = Features(BODY, "window"), sway((40, 1200, 18), 4)
    network = paper_network(features)
    recurrent = network.layers[-4].cell.recurrent_kernel
    recurrent.assign(0.7 * recurrent)
    found["paper"] = *both_exports(network, features, x[:24], x[24:]), x[24:]
    return found


@pytest.mark.parametrize("name", [*STACKS, "stream", "paper"])
def test_float_is_exact_and_int8_is_close(exports, name):
    int8, exact, inputs = exports[name]
    assert int8.agreement["converter"] == "sealegs"
    assert exact.agreement["max_error"] < 1e-5
    expected = predict(exact.flatbuffer, inputs)
    assert expected.std() > 0.004
    assert np.abs(predict(int8.flatbuffer, inputs) - expected).mean() < 0.01
    tensors = Interpreter(model_content=int8.flatbuffer).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}


def test_the_files_are_small(exports):
    assert len(exports["stream"][0].flatbuffer) < 100_000
    assert len(exports["paper"][0].flatbuffer) < 300_000


def test_stream_needs_few_operators(exports):
    operators = Interpreter(model_content=exports["stream"][0].flatbuffer)._get_ops_details()
    simple = {"FULLY_CONNECTED", "RESHAPE", "CONCATENATION", "SPLIT", "ADD", "TANH", "LOGISTIC"}
    assert {operator["op_name"] for operator in operators} <= simple


_LEGACY_CHECK = """
import sys, pathlib, numpy, tflite_runtime
from sealegs.edge.model.file import load_model
from sealegs.model_export.tflite.inference import predict

assert (numpy.__version__[:4], tflite_runtime.__version__[:4]) == ("1.26", "2.14")
for path in pathlib.Path(sys.argv[1]).glob("*.tflite"):
    inputs = list(numpy.load(path.with_suffix(".npz")).values())
    numpy.save(path.with_suffix(".npy"), predict(path.read_bytes(), inputs))
"""


@pytest.mark.skipif(not LEGACY_PYTHON.exists(), reason="needs tflite-runtime in .venv-legacy")
def test_tflite_runtime_2_14_loads_the_files_and_agrees(exports, tmp_path):
    expected = {}
    for name, (*files, inputs) in exports.items():
        for exported in files:
            path = tmp_path / f"{name} {exported.agreement['type']}.tflite"
            Model(exported.flatbuffer, exported.features, Card(name, "imported"), {}).save(path)
            np.savez(path.with_suffix(""), *(inputs if name == "stream" else [inputs]))
            expected[path] = predict(exported.flatbuffer, inputs)
    subprocess.run([LEGACY_PYTHON, "-c", _LEGACY_CHECK, tmp_path], check=True, cwd=ROOT)
    for path, probabilities in expected.items():
        error = np.abs(np.load(path.with_suffix(".npy")) - probabilities).mean()
        assert error < (1e-5 if "float32" in path.name else 0.005), path.name


def test_drift_is_refused_with_float_on_offer():
    x = sway((100, 40, 6), 6)
    network = spread_outputs(small_network(STACKS["flattened"]), x)
    with pytest.raises(ModelError, match=r"off by 0\.\d+ on average.*--float"):
        quantise(network, SMALL, x[:50] / 20, x[50:])
    assert (
        quantise(network, SMALL, x[:50] / 20, x[50:], as_float=True).agreement["max_error"] < 1e-5
    )


def test_lost_auc_is_refused_though_the_error_is_small():
    """Nearly all outputs are so close to zero that int8 ties them."""
    x = sway((400, 40, 6), 7)
    network = spread_outputs(small_network(STACKS["flattened"]), x)
    kernel, bias = network.layers[-1].get_weights()
    network.layers[-1].set_weights([4 * kernel, 4 * bias - 9])
    outputs = network.predict_on_batch(x).ravel()
    with pytest.raises(ModelError, match="of AUC"):
        quantise(network, SMALL, x, x, outputs > np.median(outputs))


def test_a_scaler_layer_widens_the_range_for_a_wearer_beyond_the_calibration():
    mean, sd = np.array([0, 1.5, 0, 180, 0, 0]), np.array([0.5, 0.2, 0.5, 100, 30, 30])
    x = sway((100, 40, 6), 9) * sd / 2 + mean
    x[70:, :, 1] -= 0.7  # seated
    scaler = layers.Normalization(mean=mean, variance=sd**2)
    network = small_network(lambda: [scaler, conv(), layers.GlobalAveragePooling1D()])
    raw = replace(SMALL, scaling="fixed", mean=(0,) * 6, sd=(1,) * 6)
    exported = quantise(spread_outputs(network, x), raw, x[:70], x[70:])
    assert exported.agreement["type"] == "int8"
    assert exported.features.mean[1] - exported.features.sd[1] < x[..., 1].min()


@pytest.mark.parametrize(
    ("stack", "message"),
    [
        (lambda: [layers.Rescaling(1e30), conv(), layers.Rescaling(1e30), conv()], "overflows"),
        (lambda: [conv()], "one probability"),
    ],
)
def test_what_cannot_be_exported_is_named(stack, message):
    x = sway((4, 40, 6), 8)
    with pytest.raises(ModelError, match=message):
        quantise(small_network(stack), SMALL, x, x)


def test_an_unknown_layer_gets_the_best_stock_conversion_that_agrees():
    x = sway((60, 40, 6), 10)
    keras.utils.set_random_seed(0)
    stack = [layers.SeparableConv1D(64, 8, strides=8), layers.GRU(8), layers.Dense(1, "sigmoid")]
    network = spread_outputs(keras.Sequential([keras.Input((None, 6)), *stack]), x)
    # Ranges this narrow spoil full int8, and leave quantised weights as the best.
    exported = quantise(network, SMALL, x[:30] / 20, x[30:])
    assert exported.agreement["type"] == "int8 weights"
    assert "off by" in exported.agreement["passed_over"]["int8"]
    assert exported.agreement["converter"] == "tensorflow"
    assert "SeparableConv1D" in exported.agreement["because_of"]
    assert np.abs(predict(exported.flatbuffer, x) - np.ravel(network(x))).mean() < 0.01
