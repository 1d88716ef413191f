"""One whole measurement, as a plain dictionary that can be saved and compared."""

import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sealegs import __version__
from sealegs.edge.kernels.event_schema import Estimate
from sealegs.edge.live.loop import Sources
from sealegs.edge.model.file import load_model
from sealegs.edge.model.interpreter import interpreter_package
from sealegs.edge.settings import Settings
from sealegs.sim.bench.device import describe_device
from sealegs.sim.bench.load import Load, by_frame
from sealegs.sim.bench.observer import observe
from sealegs.sim.bench.results import END_TO_END, FORMAT_VERSION, LEVELS
from sealegs.sim.bench.stages import time_stages

STAGES = ("decode", "resample", "z-score", "inference", "forecast", "iFEP trial", "encode")


def measure(model_source: str, update_hz: float, load: Load) -> dict[str, Any]:
    model, settings = load_model(model_source), Settings(update_hz=update_hz)
    with tempfile.TemporaryDirectory() as folder, load.play() as playing:
        kept_input = Path(folder, "input")
        subject = [sys.executable, "-P", "-m", "sealegs.sim.bench.subject", playing.source_url]
        observed = observe([*subject, model_source, str(update_hz), str(kept_input)], load, playing)
        entries = pickle.loads(kept_input.read_bytes())
    device = describe_device()  # while it is still warm
    sources = Sources.parse([playing.source_url])
    frames = by_frame(entries, load.frames, playing.written_s)
    stages = time_stages(sources, model, settings, frames)
    estimates = [(at, Estimate(*event)) for at, event in observed.events if event[0] == "estimate"]
    # Those from the network's warm-up are cheaper, and would flatter the figures.
    estimates = [(at, event) for at, event in estimates if event.score is not None] or estimates
    latencies_s = np.array([at - stages.trigger_s[event.t] for at, event in estimates])
    timings_s: dict[str, ArrayLike] = {name: stages.times_s[name] for name in STAGES}
    timings_s[END_TO_END] = latencies_s
    return {
        "format": FORMAT_VERSION,
        "sealegs": __version__,
        "model": model.card.name,
        "input": load.description,
        "update_hz": update_hz,
        "interpreter": interpreter_package(),
        "device": device,
        "timings_us": {name: percentiles(t) for name, t in timings_s.items() if np.size(t)},
        "latencies_us": np.round(1e6 * latencies_s, 1).tolist(),
        "deadline_ms": 1000 * load.frame_period_s,
        "missed_deadlines": int((latencies_s > load.frame_period_s).sum()),
        "cpu_percent": 100 * observed.cpu_share,
        "peak_memory_mb": observed.peak_memory_mb,
        "event_bytes_per_s": observed.bytes_per_s,
        "first_call_ms": 1000 * stages.times_s["first call"][0],
    }


def percentiles(times_s: ArrayLike) -> dict[str, float]:
    """In microseconds. Each is a value that occurred, so under 100 values p99 is the maximum."""
    levels = np.percentile(np.multiply(times_s, 1e6), [50, 95, 99, 100], method="higher")
    named = zip(LEVELS, levels.tolist(), strict=True)
    return {"count": np.size(times_s), **dict(named)}
