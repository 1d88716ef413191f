"""`sealegs export` on models that were trained without Sealegs."""

import json
from contextlib import chdir

import keras
import numpy as np
import pytest
from keras import layers
from scipy.spatial.transform import Rotation

from sealegs.base.errors import ModelError
from sealegs.cli.main import main
from sealegs.edge.model.features import channels_of
from sealegs.edge.model.file import load_model, shipped_forecast
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Kind, make_samples, merge
from sealegs.model_export.imported.stated_inputs import read_scaler
from sealegs.model_export.tflite.inference import predict
from sealegs.sim.cohort import Design, write_cohort
from sealegs.sim.emulators import Emulator
from tests.support.live_runs import frame_clock

pytestmark = pytest.mark.slow

ROWS = 120
FLOCK = (
    "--input-sensors head,torso --input-rate 60 --input-axes flock --input-units in "
    "--input-angle-unit deg --input-angles wrapped"
)
RAW = f"{FLOCK} --input-scaling none"


def flock_numbers(sickness, seed):
    """Two birds' X, Y, Z in inches and A, E, R in degrees. The torso's azimuth wraps."""
    rng = np.random.default_rng(seed)
    t = np.arange(len(sickness))[:, None] / 60
    waves = np.sin(2 * np.pi * (rng.uniform(0.3, 0.8, 12) * t + rng.random(12)))
    size = np.tile([1, 1, 0.3, 15, 6, 4], 2) * (0.3 + sickness[:, None])
    numbers = np.array([24, -5, -20, 30, 5, 0, 22, -5, -8, 175, 0, 0]) + size * waves
    return ((numbers + 180) % 360 - 180).astype(np.float32)


def openxr_poses(numbers):
    """By SciPy, to be independent of the code under test."""
    birds = numbers.reshape(-1, 6)
    to_openxr = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])  # from forward, right, down
    turns = Rotation.from_euler("ZYX", birds[:, 3:], degrees=True).as_matrix()
    quaternions = Rotation.from_matrix(to_openxr @ turns @ to_openxr.T).as_quat()
    return np.hstack([0.0254 * birds[:, :3] @ to_openxr.T, quaternions]).reshape(-1, 2, 7)


def z_scored(windows):
    return (windows - windows.mean(1, keepdims=True)) / windows.std(1, keepdims=True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A researcher's folder: a model trained on raw Flock numbers, and its inputs."""
    folder, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    sickness = rng.random(300)
    x = np.array([flock_numbers(np.full(ROWS, s), seed) for seed, s in enumerate(sickness)])
    keras.utils.set_random_seed(0)
    network = keras.Sequential(
        [
            keras.Input((ROWS, 12)),
            layers.Normalization(mean=x.mean((0, 1)), variance=x.var((0, 1))),
            layers.Conv1D(16, 5, strides=2, padding="same", activation="relu"),
            layers.MaxPooling1D(6),
            layers.GRU(8),
            layers.Dense(1, activation="sigmoid"),
        ]
    )
    network.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", jit_compile=False)
    network.fit(x, sickness, batch_size=30, epochs=8, verbose=0)
    network.save(folder / "raw.keras")
    np.save(folder / "raw.npy", x)
    np.save(folder / "z.npy", z_scored(x))
    return folder, network


@pytest.fixture
def export(lab, tmp_path, capfd):
    """Run the command in this process, which has already paid for loading TensorFlow."""

    def run(words, status=0):
        with chdir(lab[0]):
            assert main(["export", "-o", str(tmp_path / "out.tflite"), *words.split()]) == status
        out, err = capfd.readouterr()
        return err.splitlines()[-1] if status else out

    return run


def errors_against(network, numbers, estimates, prepare=lambda windows: windows):
    """`estimates` pairs the row that each window ends before with its p_sick."""
    windows = np.array([numbers[end - ROWS : end] for end, _ in estimates])
    expected = network.predict(prepare(windows), verbose=0)
    assert len(estimates) >= 30 and np.ptp(expected) > 0.1
    return np.abs(expected.ravel() - [p for _, p in estimates]), expected


def test_raw_flock_model_matches_its_own_predict_through_the_pty(lab, sealegs, tmp_path):
    folder, network = lab
    path, session = tmp_path / "flock.tflite", tmp_path / "session.slrec"
    done = sealegs(
        "export", "raw.keras", "--calibrate", "raw.npy", "-o", path, *RAW.split(), cwd=folder
    )
    (taken,) = done.stderr.splitlines()  # and nothing from TensorFlow
    assert "2 s at 60 Hz, flock axes, wrapped angles, units in and deg, unscaled" in taken
    assert "int8" in done.stdout and load_model(path).forecast == shipped_forecast()

    numbers = flock_numbers(np.linspace(0, 1, 45 * 60), seed=1000)
    with Emulator("flock", openxr_poses(numbers), 60, speed=1e6) as tracker:
        flags = ["--json", "--model", path, "--duration", 45, "--record", session]
        lines = sealegs("run", tracker.url, *flags, program=frame_clock(26, 60)).stdout.splitlines()
    # A Flock sends no times. The recording tells which frames had arrived by each estimate.
    samples = open_recording(session).samples()
    frame_s = samples["t"][samples["kind"] == Kind.HEAD]
    frame_s -= frame_s[0]
    assert len(frame_s) == len(numbers)
    events = [event for event in map(json.loads, lines) if event.get("p_sick") is not None]
    rows = [(round(np.interp(e["t"], frame_s, range(len(frame_s)))), e["p_sick"]) for e in events]
    estimates = [(row, p_sick) for row, p_sick in rows if ROWS <= row < len(numbers) - 1]
    errors, expected = errors_against(network, numbers, estimates)
    print(
        f"mean error {errors.mean():.4f} on outputs of {expected.min():.2f} to {expected.max():.2f}"
    )
    assert np.ptp(expected) > 0.6 and errors.mean() <= 0.01


def test_with_nothing_stated_the_file_is_plain_and_the_runtime_refuses_it(lab, export, tmp_path):
    export("raw.keras --calibrate raw.npy --float")
    inputs = np.load(lab[0] / "raw.npy")[:20]
    found = predict((tmp_path / "out.tflite").read_bytes(), inputs)
    assert found == pytest.approx(lab[1].predict(inputs, verbose=0).ravel(), abs=1e-4)
    with pytest.raises(ModelError, match="--input options"):
        load_model(tmp_path / "out.tflite")


def test_with_nothing_stated_the_papers_shape_gets_the_papers_input(export, tmp_path):
    keras.utils.set_random_seed(0)
    stack = [layers.Conv1D(4, 3), layers.GlobalAveragePooling1D(), layers.Dense(1, "sigmoid")]
    keras.Sequential([keras.Input((1200, 18)), *stack]).save(tmp_path / "m.keras")
    np.save(tmp_path / "x.npy", z_scored(np.random.default_rng(0).normal(size=(24, 1200, 18))))
    export(f"{tmp_path}/m.keras --calibrate {tmp_path}/x.npy")
    features = load_model(tmp_path / "out.tflite").features
    assert (features.axes, features.scaling, len(features.sensors)) == ("flock", "window", 3)


def piped(path, numbers):
    t, poses = np.arange(len(numbers)) / 60, openxr_poses(numbers)
    samples = merge(*(make_samples(t, kind, poses[:, kind]) for kind in (0, 1)))
    events = Pipeline(load_model(path)).push(samples)
    estimates = [e for e in events if e.type == "estimate" and e.p_sick is not None]
    return [(round(60 * e.t), e.p_sick) for e in estimates]


@pytest.mark.parametrize("scaling", ["window", "fixed"])
def test_the_runtime_feeds_the_stated_order_units_and_scaler(lab, export, tmp_path, scaling):
    order = np.random.default_rng(1).permutation(12)
    names = np.array(channels_of(("head", "torso")))[order]
    per_unit = np.tile([2.54] * 3 + [np.pi / 180] * 3, 2)[order]
    raw = np.load(lab[0] / "raw.npy")[..., order] * per_unit
    mean, sd = raw.mean((0, 1)), raw.std((0, 1))
    scale = z_scored if scaling == "window" else lambda windows: (windows - mean) / sd
    rows = sorted(f"{name},{m},{s}" for name, m, s in zip(names, mean, sd, strict=True))
    (tmp_path / "scaler.csv").write_text("\n".join(["Channel,Mean,Std", *rows]))
    np.save(tmp_path / "x.npy", scale(raw))
    network = keras.Sequential([keras.Input((None, 12)), *lab[1].layers[1:]])
    network.save(tmp_path / "m.h5")
    how = (
        "--input-scaling window" if scaling == "window" else f"--input-scaler {tmp_path}/scaler.csv"
    )
    export(
        f"{tmp_path}/m.h5 --calibrate {tmp_path}/x.npy --float {how} --input-window 2 "
        f"--input-channels {','.join(names)} --input-rate 60 --input-axes flock "
        "--input-units cm --input-angle-unit rad --input-angles wrapped"
    )
    numbers = flock_numbers(np.linspace(0, 1, 40 * 60), seed=1001)
    estimates = piped(tmp_path / "out.tflite", numbers)
    errors, _ = errors_against(network, numbers[:, order] * per_unit, estimates, scale)
    assert errors.max() < 1e-4


def test_a_data_set_is_checked_on_other_people(export, tmp_path):
    write_cohort(tmp_path / "cohort", Design(), people=6, minutes=0.5, sensors=2, ratings=False)
    keras.utils.set_random_seed(0)
    stack = [layers.Conv1D(4, 6, strides=6), layers.GRU(4), layers.Dense(1, "sigmoid")]
    keras.Sequential([keras.Input((ROWS, 12)), *stack]).save(tmp_path / "m.keras")
    flags = f"--calibrate {tmp_path}/cohort {FLOCK} --input-scaling window --json"
    agreement = json.loads(export(f"{tmp_path}/m.keras {flags}"))["details"]["agreement"]
    assert agreement["held_out"] == "2 of 6 people" and agreement["mean_error"] < 0.01


def test_a_model_of_any_length_needs_a_window_that_fits(export, tmp_path):
    stack = [layers.Conv1D(2, 30), layers.GlobalMaxPooling1D(), layers.Dense(1, "sigmoid")]
    keras.Sequential([keras.Input((None, 12)), *stack]).save(tmp_path / "m.keras")
    words = f"{tmp_path}/m.keras --calibrate raw.npy {RAW}"
    assert "Add --input-window" in export(words, 1)
    assert "window of 6 rows" in export(f"{words} --input-window 0.1", 1)


def test_a_failed_export_leaves_the_old_file_whole(lab, export, tmp_path):
    (tmp_path / "out.tflite").write_bytes(b"old")
    assert "--overwrite" in export(f"raw.keras --calibrate raw.npy {RAW}", 1)
    x = np.load(lab[0] / "raw.npy")
    x[:100] = x[200:] = x[0, 0]  # calibrates on a wearer who never moves
    np.save(tmp_path / "still.npy", x)
    assert "--float" in export(f"raw.keras --calibrate {tmp_path}/still.npy {RAW} --overwrite", 1)
    assert (tmp_path / "out.tflite").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("raw.keras --calibrate raw.npy --input-sensors head", "--input-rate, --input-scaling"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-sensors head", "describe (rows, 6)"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-sensors head,back", "not back"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-window 20", "at 60 Hz are 2 s"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-scaling window", "are not z-scored"),
        (f"raw.keras --calibrate z.npy {RAW}", "are z-scored"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-angle-unit rad", "not wrapped rad"),
        (f"raw.keras --calibrate raw.npy {RAW} --input-angles positive", "not positive deg"),
        (f"raw.keras --calibrate raw.keras {RAW}", "not a whole .npy"),
        (f"raw.npy --calibrate raw.npy {RAW}", "not a whole Keras model"),
        (f"absent.keras --calibrate raw.npy {RAW}", "absent.keras: No such file"),
        (f"raw.keras --calibrate raw.npy {RAW} -o raw.keras --overwrite", "also an input"),
    ],
)
def test_wrong_options_are_named(export, words, message):
    assert message in export(words, 1)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((20, ROWS, 12), None), "not a whole .npy"),
        (np.zeros((20, 12, ROWS)), "shape (windows, 120, 12)"),
        (np.zeros((3, ROWS, 12)), "3 windows, too few"),
        (np.full((20, ROWS, 12), np.nan), "NaN"),
    ],
)
def test_unusable_calibration_data_is_named(export, tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    assert message in export(f"raw.keras --calibrate {tmp_path}/x.npy {RAW}", 1)


def test_a_scaler_saved_by_a_european_spreadsheet_reads_the_same(tmp_path):
    path = tmp_path / "scaler.csv"
    path.write_text("Mean;SD\r\n-1,5;0,25\r\n\r\n30;2,5\r\n", encoding="utf-8-sig")
    assert read_scaler(path, ("head_x", "head_yaw")) == ((-1.5, 30), (0.25, 2.5))
