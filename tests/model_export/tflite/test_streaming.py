"""An exported stream network on the device's pipeline, against the same network offline."""

import keras
import numpy as np
import pytest

from sealegs.edge.model.features import Features
from sealegs.edge.model.file import Card, Model, shipped_forecast
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.model_export.data.examples import network_inputs
from sealegs.model_export.tflite.inference import predict
from sealegs.model_export.tflite.quantise import quantise
from sealegs.model_export.training.networks import stream_network
from sealegs.sim.wearer import simulate_wearer

pytestmark = pytest.mark.slow

LOOP_S = 240
ONE_STEP = 1 / 256


def head_samples(poses, start_s=0):
    return make_samples(start_s + np.arange(len(poses)) / 60, Kind.HEAD, poses)


def streamed(pipeline, samples):
    events = pipeline.push(samples)
    return {round(e.t): e.p_sick for e in events if e.type == "estimate" and e.p_sick is not None}


@pytest.fixture(scope="module")
def poses():
    """There and back again, so that it can be repeated without a jump."""
    there = simulate_wearer(np.linspace(0, 1, LOOP_S * 30), 60, seed=1, sensors=1)[:, 0]
    return np.concatenate([there, there[::-1]])


@pytest.fixture(scope="module")
def fitted(poses):
    t, inputs = network_inputs(head_samples(poses), Features(), 1)
    keras.utils.set_random_seed(0)
    network = stream_network(Features())
    network.compile(keras.optimizers.Adam(0.003), "binary_crossentropy", jit_compile=False)
    network.fit(inputs, 1 - np.abs(2 * t / LOOP_S - 1), epochs=10, verbose=0)
    exported = quantise(network, Features(), inputs, inputs)
    return network, Model(exported.flatbuffer, Features(), Card("t", "stream"), shipped_forecast())


def test_streamed_output_equals_offline_output(poses, fitted):
    network, model = fitted
    t, inputs = network_inputs(head_samples(poses), Features(), 1)
    live = streamed(Pipeline(model), head_samples(poses))
    assert list(live) == np.round(t).tolist()
    p_sick = np.array(list(live.values()))
    assert np.ptp(p_sick) > 0.5
    # The device rounds its inputs from float64 and `predict` from float32, which can split a tie.
    errors = np.abs(p_sick - predict(model.flatbuffer, inputs))
    assert (errors < 1e-6).mean() > 0.95 and errors.max() < 3 * ONE_STEP
    assert np.abs(p_sick - network.predict(inputs, verbose=0).ravel()).mean() < 0.01


def test_eight_hours_do_not_drift(poses, fitted):
    pipeline = Pipeline(fitted[1])
    loops = [streamed(pipeline, head_samples(poses, s)) for s in range(0, 8 * 3600, LOOP_S)]
    early, late = (list(loop.values()) for loop in (loops[1], loops[-1]))
    assert len(late) == LOOP_S
    assert late == pytest.approx(early, abs=1e-6)


def test_a_glitch_is_forgotten_within_a_minute(poses, fitted):
    glitched = poses.copy()
    glitched[60 * 60 - 30 : 60 * 60, :3] += np.random.default_rng(0).normal(0, 0.01, (30, 3))
    clean, upset = (streamed(Pipeline(fitted[1]), head_samples(p)) for p in (poses, glitched))
    changed = [t for t in clean if abs(clean[t] - upset.get(t, -1)) > 1e-6]
    assert changed and 60 <= min(changed) <= max(changed) < 120
