"""One `paper` network a sensor count, in every form that the comparisons run.

Its weights are seeded and untrained, which makes no difference to speed. TensorFlow builds them
once, in a process of its own, so that its threads never share a measurement.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.conversions import Conversion, load_conversions, stock_conversions
from sealegs.base.conventions import ROLES
from sealegs.edge.model.features import Features, channels_of
from sealegs.edge.model.file import Card, Model, shipped_forecast
from tools.public_data import ROOT

STREAM_MODELS = {1: "default", 3: "demo"}


def paper_model(sensors: int) -> Path:
    """Sealegs's export. The stock conversions of the same weights are linked beside it."""
    path = ROOT / "build" / f"paper-{sensors}" / "sealegs.tflite"
    if not path.exists():
        print(
            f"Converting `paper` for {sensors} sensor(s); this takes minutes, once.",
            file=sys.stderr,
        )
        subprocess.run([sys.executable, "-m", __spec__.name, str(sensors), path], check=True)
    return path


def stock_by_speed(sensors: int) -> dict[str, tuple[Conversion, float]]:
    """Each stock conversion with its seconds a window, fastest first."""
    conversions = load_conversions(paper_model(sensors).with_name("stock"))
    window = np.random.default_rng(0).standard_normal((1200, 6 * sensors), np.float32)
    times_s: dict[str, list[float]] = {name: [] for name in conversions}
    for name in list(conversions) * 5:
        started_s = time.process_time()
        for _ in range(20):
            conversions[name].run(window)
        times_s[name].append((time.process_time() - started_s) / 20)
    order = sorted(conversions, key=lambda name: min(times_s[name]))
    return {name: (conversions[name], min(times_s[name])) for name in order}


def _build(sensors: int, path: Path) -> None:
    import keras

    from sealegs.model_export.tflite.quantise import quantise
    from sealegs.model_export.training.networks import paper_network

    keras.utils.set_random_seed(0)
    features = Features(channels_of(ROLES[:sensors]), scaling="window")
    network = paper_network(features)
    walks = np.random.default_rng(0).standard_normal((64, 1200, 6 * sensors)).cumsum(axis=1)
    windows = ((walks - walks.mean(1, keepdims=True)) / walks.std(1, keepdims=True)).astype("f4")
    stock = next(iter(stock_conversions(network, windows).values())).path.parent
    flatbuffer = quantise(network, features, windows[:32], windows[32:]).flatbuffer
    path.parent.mkdir(exist_ok=True)
    path.with_name("stock").unlink(missing_ok=True)
    path.with_name("stock").symlink_to(stock)
    Model(flatbuffer, features, Card("untrained paper", "paper"), shipped_forecast()).save(path)


if __name__ == "__main__":
    _build(int(sys.argv[1]), Path(sys.argv[2]))
