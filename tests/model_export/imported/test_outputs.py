"""Whatever a Keras or TFLite model gives, the exported file gives the probability of being sick."""

import keras
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from keras import layers
from scipy.special import expit, softmax

from sealegs.cli.main import main
from sealegs.edge.model.file import load_model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.model_export.imported.editing import Editor
from sealegs.model_export.imported.windows import split_windows
from sealegs.model_export.tflite.flatbuffer import write_flatbuffer
from sealegs.model_export.tflite.graph import Graph
from sealegs.model_export.tflite.inference import predict
from sealegs.model_export.tflite.tensors import Span, Weights
from sealegs.sim.cohort import Design, write_cohort
from tests.model_export.tflite.test_layers import sway

pytestmark = pytest.mark.slow

X = sway((60, 20, 6), 0)
KERNEL = np.random.default_rng(0).normal(0, 0.1, (120, 3)).astype(np.float32)
Y = X.reshape(60, -1) @ KERNEL
STATED = (
    "--input-sensors head --input-rate 10 --input-axes unity --input-angles continuous "
    "--input-scaling window"
)


@pytest.fixture
def export(tmp_path, capfd, monkeypatch):
    """The exported model; or, with a status of 1, the error."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)

    def run(words, status=0):
        assert main(f"export {words} -o out.tflite --overwrite {STATED}".split()) == status
        error = capfd.readouterr().err
        return error.splitlines()[-1] if status else load_model("out.tflite")

    return run


def save_keras(units, activation, loss=None, kernel=KERNEL):
    last = layers.Dense(units, activation, use_bias=False)
    network = keras.Sequential([keras.Input((20, 6)), layers.Flatten(), last])
    last.set_weights([kernel[:, :units]])
    if loss:
        network.compile(loss=loss)
    network.save("m.keras")


def save_ready(path, units, channels_first=False, as_float=False):
    """A file of logits, as another tool might write it."""
    x, kernel = X, KERNEL[:, :units]
    if channels_first:
        x, kernel = X.swapaxes(1, 2), kernel.reshape(20, 6, -1).swapaxes(0, 1).reshape(120, -1)
    graph = Graph()
    window = graph.input("x", x, (1, *x.shape[1:]), Span())
    graph.output("y", graph.dense(window.regrouped(120), Weights(kernel.T.copy())))
    path.write_bytes(write_flatbuffer(graph, as_float))
    return path.read_bytes()


@pytest.mark.parametrize(
    ("units", "activation", "words", "expected"),
    [
        (1, None, "--output-kind logit", expit(Y[:, 0])),
        (1, "sigmoid", "--sick-class 0", expit(-Y[:, 0])),
        (1, None, "--sick-above 2", expit(2 * (Y[:, 0] - 2))),
        (2, "softmax", "", softmax(Y[:, :2], 1)[:, 1]),
        (2, "softmax", "--sick-class 0", softmax(Y[:, :2], 1)[:, 0]),
        (3, "softmax", "--sick-class 1,2", 1 - softmax(Y, 1)[:, 0]),
        (3, None, "--sick-class 2 --output-kind logit", softmax(Y, 1)[:, 2]),
    ],
)
def test_a_keras_output_becomes_a_probability(export, units, activation, words, expected):
    save_keras(units, activation)
    model = export(f"m.keras --calibrate x.npy {words}")
    assert model.card.details["agreement"]["type"] == "int8"
    assert np.abs(predict(model.flatbuffer, X) - expected).mean() < 0.01


def test_a_loss_that_takes_logits_shows_what_the_output_is(export):
    save_keras(1, None, keras.losses.BinaryCrossentropy(from_logits=True))
    model = export("m.keras --calibrate x.npy --float")
    assert predict(model.flatbuffer, X) == pytest.approx(expit(Y[:, 0]), abs=1e-5)


@pytest.mark.parametrize(
    ("units", "activation", "words", "message"),
    [
        (1, None, "", "--output-kind logit or probability, or --sick-above"),
        (3, "softmax", "", "Add --sick-class"),
        (3, "softmax", "--sick-class 3", "classes 0 to 2"),
        (1, None, "--output-kind probability", "the output runs from -"),
        (1, "sigmoid", "--output-kind logit", "already ends in a sigmoid"),
    ],
)
def test_an_unclear_output_is_asked_about(export, units, activation, words, message):
    save_keras(units, activation)
    assert message in export(f"m.keras --calibrate x.npy {words}", 1)


def test_a_reversed_model_is_refused_until_the_sick_class_is_given(export, tmp_path):
    write_cohort(tmp_path / "cohort", Design(), people=6, minutes=0.5, sensors=1, ratings=False)
    save_keras(1, "sigmoid")
    features = export("m.keras --calibrate x.npy").features
    windows, sick = split_windows(tmp_path / "cohort", features, ReadOptions()).whole()
    of_well = np.linalg.lstsq(windows.reshape(len(sick), -1), sick.mean() - sick, rcond=0.01)[0]
    save_keras(1, "sigmoid", kernel=of_well[:, None])
    words = "m.keras --calibrate cohort --float"
    assert "probably reversed" in export(words, 1)
    p_sick = predict(export(f"{words} --sick-class 0").flatbuffer, windows)
    assert p_sick[sick == 1].mean() > p_sick[sick == 0].mean()
    assert export(f"{words} --ignore-labels").card.details["output"] == "the model's output"


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("as_float", [False, True])
def test_a_ready_file_is_wrapped(export, tmp_path, channels_first, as_float):
    save_ready(tmp_path / "m.tflite", 3, channels_first, as_float)
    model = export("m.tflite --output-kind logit --sick-class 1,2")
    errors = np.abs(predict(model.flatbuffer, X) - (1 - softmax(Y, 1)[:, 0]))
    assert errors.mean() < (1e-6 if as_float else 0.01)
    signal = Network(model.flatbuffer, model.features).tensors.quantised["signal"]
    assert tuple(signal["shape"]) == (1, 20, 6)


def test_a_ready_file_that_works_out_its_shapes_runs_in_the_pipeline(export, tmp_path):
    """TensorFlow writes such a file for a model of any batch size."""
    editor = Editor(save_ready(tmp_path / "static.tflite", 1, as_float=True))
    editor._append("RESHAPE", editor._tensor((2,), schema.TensorType.INT32))
    reshape = editor.graph.operators[-1]
    sizes = editor._constant([1.0, 1.0])
    editor.graph.operators.insert(-1, editor._operator("CAST", [sizes], reshape.inputs[1], None))
    (tmp_path / "dynamic.tflite").write_bytes(editor.flatbuffer())

    t = np.arange(300) / 10
    poses = np.column_stack([np.sin(t[:, None] * [1, 2, 3]) / 10, np.tile([0, 0, 0, 1], (300, 1))])
    found = []
    for name in ("static", "dynamic"):
        model = export(f"{name}.tflite --output-kind logit")
        events = Pipeline(model).push(make_samples(t, Kind.HEAD, poses))
        found.append([e.p_sick for e in events if e.type == "estimate" and e.p_sick is not None])
    assert found[0] == found[1] and np.ptp(found[0]) > 0.1
    assert Network(model.flatbuffer, model.features).invoke.__name__ == "_invoke_with_copies"


def test_files_that_cannot_be_wrapped_say_why(export, tmp_path):
    save_ready(tmp_path / "m.tflite", 2)
    assert "--output-kind logit or probability; and --sick-class" in export("m.tflite", 1)
    export("m.tflite --output-kind logit --sick-class 1")
    (tmp_path / "out.tflite").rename(tmp_path / "ours.tflite")
    assert "already a Sealegs model" in export("ours.tflite", 1)
    (tmp_path / "cut.tflite").write_bytes((tmp_path / "m.tflite").read_bytes()[:200])
    assert "damaged" in export("cut.tflite", 1)
    (tmp_path / "m.onnx").write_bytes(b"\x08\x0e")
    assert "an ONNX model. Convert it to .tflite" in export("m.onnx", 1)
