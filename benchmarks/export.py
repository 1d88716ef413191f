"""The export's error, size and speed, on networks trained briefly on simulated people.

Run `make export-figures`. Trained networks and their stock conversions are kept
under build/, so only the first run takes minutes.
"""

import argparse
import hashlib
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
from keras import layers

from benchmarks.conversions import CACHE, ONNX, stock_conversions
from sealegs.base.errors import ModelError
from sealegs.edge.model.features import Features, channels_of
from sealegs.edge.model.interpreter import open_interpreter
from sealegs.firmware_io.samples import make_samples, merge
from sealegs.model_export.data.examples import network_inputs
from sealegs.model_export.data.network_inputs import InputArray
from sealegs.model_export.tflite.quantise import Quantised, quantise
from sealegs.model_export.training.networks import paper_network, stream_network
from sealegs.sim.wearer import simulate_wearer

CHANNELS = channels_of(("head", "torso", "pelvis"))
STREAM, WINDOW = Features(CHANNELS), Features(CHANNELS, "window", "continuous")
_PEOPLE, _SECONDS, _RATE_HZ = 120, 101, 60
# Mild enough that no network is perfect, which would hide any loss of AUC.
_EFFECT = {STREAM: 0.15, WINDOW: 0.5}
_ROUNDS = 200


class Cohort(NamedTuple):
    inputs: list[InputArray]
    sick: InputArray


def _imported(cell: type[keras.Layer], features: Features) -> keras.Model:
    """A stack such as a user might bring."""
    return keras.Sequential(
        [
            keras.Input((features.window_rows, len(features.channels))),
            layers.Conv1D(32, 9, strides=3, padding="same"),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.MaxPooling1D(4),
            cell(32),
            layers.Dense(1, activation="sigmoid"),
        ]
    )


# How to build each network, its input, and its epochs of training.
NETWORKS: dict[str, tuple[Callable[[Features], keras.Model], Features, int]] = {
    "paper": (paper_network, WINDOW, 4),
    "stream": (stream_network, STREAM, 3),
    "Conv1D + GRU": (partial(_imported, layers.GRU), WINDOW, 4),
    "Conv1D + LSTM": (partial(_imported, layers.LSTM), WINDOW, 4),
}


def cohort(features: Features, first_seed: int) -> Cohort:
    """Five windows of each person; every other person is sick."""
    t = np.arange(_SECONDS * _RATE_HZ) / _RATE_HZ
    inputs, sick = [], []
    for seed in range(first_seed, first_seed + _PEOPLE):
        poses = simulate_wearer(np.full(len(t), seed % 2), _RATE_HZ, seed, effect=_EFFECT[features])
        samples = merge(*(make_samples(t, kind, poses[:, kind]) for kind in range(3)))
        ends, arrays = network_inputs(samples, features, features.window_s)
        inputs.append(arrays)
        sick += [seed % 2] * len(ends)
    return Cohort([np.concatenate(part) for part in zip(*inputs, strict=True)], np.array(sick))


def trained(name: str, data: Cohort) -> keras.Model:
    build, features, epochs = NETWORKS[name]
    keras.utils.set_random_seed(0)
    network = build(features)
    content = b"".join(array.tobytes() for array in (*network.get_weights(), data.inputs[0][0]))
    path = CACHE / f"{hashlib.sha256(content).hexdigest()[:12]}-{epochs}.weights.h5"
    if path.exists():
        network.load_weights(path)
        return network
    print(f"Training {name}", file=sys.stderr)
    # The twin shares the layers, and keeps the optimiser out of the saved weights.
    learner = keras.models.clone_model(network, clone_function=lambda layer: layer)
    learner.compile(keras.optimizers.Adam(), "binary_crossentropy", jit_compile=False)
    inputs = data.inputs if features.is_stream else data.inputs[0]
    learner.fit(inputs, data.sick, epochs=epochs, verbose=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    network.save_weights(path)
    return network


def microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The median CPU time of each call, taking turns."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            call()
            start = time.thread_time()
            for _ in range(3):
                call()
            times[name].append((time.thread_time() - start) / 3)
    return {name: 1e6 * float(np.median(taken)) for name, taken in times.items()}


def _accuracy_row(name: str, exported: Quantised) -> str:
    figures = "{mean_error:.4f} | {max_error:.3f} | {float_auc:.3f} | {auc_loss:.4f}"
    low, high = exported.agreement["output_range"]
    return (
        f"| {name} | {len(exported.flatbuffer) / 1000:.0f} KB | {low:.2f} to {high:.2f} | "
        f"{figures.format(**exported.agreement)} |"
    )


def _compare(paper: keras.Model, windows: InputArray, exports: dict[str, Quantised]) -> None:
    """`invoke` alone, against the fastest stock TFLite conversion."""
    stock = stock_conversions(paper, windows)
    files = {name: found.path.read_bytes() for name, found in stock.items()}
    files |= {f"Sealegs {name}": exports[name].flatbuffer for name in ("paper", "stream")}
    calls: dict[str, Callable[[], object]] = {ONNX: partial(stock[ONNX].run, windows[0])}
    calls |= {name: open_interpreter(file).invoke for name, file in files.items() if name != ONNX}
    taken_us = microseconds(calls)
    fastest_us = min(taken_us[name] for name in stock if name != ONNX)
    print("\n| Conversion | Size | Smaller than stock int8 | An update | Faster than stock |")
    print("|---|---|---|---|---|")
    for name, file in files.items():
        smaller = len(files["int8-unrolled"]) / len(file)
        print(
            f"| {name} | {len(file) / 1000:.0f} KB | {smaller:.1f}x "
            f"| {taken_us[name]:.1f} us | {fastest_us / taken_us[name]:.2f}x |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-stock", action="store_true", help="skip the stock conversions")
    args = parser.parse_args()
    cohorts = {kind: (cohort(kind, 0), cohort(kind, _PEOPLE)) for kind in (STREAM, WINDOW)}
    networks, exports = {}, {}
    print("| Network | Size | Outputs | Mean error | Largest | Float AUC | AUC loss |")
    print("|---|---|---|---|---|---|---|")
    for name, (_, features, _) in NETWORKS.items():
        seen, unseen = cohorts[features]
        networks[name] = trained(name, seen)
        try:
            exports[name] = quantise(networks[name], features, seen.inputs, *unseen)
            print(_accuracy_row(name, exports[name]), flush=True)
        except ModelError as error:
            print(f"| {name} | refused: {error} |", flush=True)
    if not args.no_stock and exports.keys() >= {"paper", "stream"}:
        _compare(networks["paper"], cohorts[WINDOW][0].inputs[0], exports)


if __name__ == "__main__":
    main()
