"""Latency and CPU on a real pty at the real frame rate, and start-up, beside their floors.

The contestants take turns, a round at a time, on an emulated three-sensor Flock at 100 Hz.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.rivals import STREAM_MODELS, paper_model, stock_by_speed
from sealegs.base.conventions import ROLES
from sealegs.edge.model.file import SHIPPED
from sealegs.pages.text import aligned
from sealegs.sim.bench.load import TrackerLoad
from sealegs.sim.bench.measure import measure, percentiles
from sealegs.sim.bench.observer import observe, start_up, time_to_first_byte
from sealegs.sim.bench.results import LEVELS

_SENSORS, _RATE_HZ, _WARM_UP_S = 3, 100, 20.5
_FRAME_BYTES = 13 * _SENSORS
_NAPPING = "baseline, asleep between updates"


def run_rival(
    model: str, naps: str, update_hz: float, load: TrackerLoad
) -> tuple[list[float], float]:
    """Latencies in us and CPU in percent. Each event says how many bytes had been read."""
    with load.play() as playing:
        port = playing.source_url.removeprefix("flock://").partition("?")[0]
        command = [sys.executable, "-m", "benchmarks.live_rival", port, model, str(update_hz)]
        observed = observe([*command, naps], load, playing)
    latencies_us = [
        1e6 * (arrival_s - playing.written_s[event[-1] // _FRAME_BYTES - 1])
        for arrival_s, event in observed.events
        if event[0] == "estimate"
    ]
    return latencies_us, 100 * observed.cpu_share


def compare_live(update_hz: float, seconds: float, rounds: int) -> None:
    stock_name, (stock, _) = next(iter(stock_by_speed(_SENSORS).items()))
    baseline = f"baseline ({stock_name})"
    rivals = {"read and echo only": "", baseline: str(stock.path), _NAPPING: str(stock.path)}
    ours = {"Sealegs, paper": str(paper_model(_SENSORS)), "Sealegs, stream": STREAM_MODELS[3]}
    latencies_us, cpu_percent = defaultdict[str, list[float]](list), defaultdict(list)
    for name, model in list((rivals | ours).items()) * rounds:
        print(f"{update_hz:g} Hz: {name}", file=sys.stderr)
        load = TrackerLoad("flock", ROLES[:_SENSORS], _RATE_HZ, _WARM_UP_S + seconds)
        if name in rivals:
            found_us, cpu = run_rival(model, "naps" if name == _NAPPING else "", update_hz, load)
        else:
            result = measure(model, update_hz, load)
            found_us, cpu = result["latencies_us"], result["cpu_percent"]
        latencies_us[name] += found_us
        cpu_percent[name].append(cpu)
    rows: list[list[object]] = [[f"{update_hz:g} Hz; us", "count", *LEVELS, "CPU %"]]
    for name, found_us in latencies_us.items():
        levels = percentiles(np.divide(found_us, 1e6)).values()
        rows.append([name, *levels, statistics.mean(cpu_percent[name])])
    print(aligned(rows, numeric=True), end="\n\n", flush=True)


def compare_start_up() -> None:
    bare = [
        sys.executable,
        str(Path(__file__).with_name("bare_litert.py")),
        str(SHIPPED / "default.tflite"),
    ]
    runs = [(time_to_first_byte(bare), start_up("default", cold=False)) for _ in range(12)]
    floor, ours = np.median(runs[1:], axis=0).tolist()
    rows: list[list[object]] = [
        ["start-up", "seconds", "peak MB"],
        ["bare LiteRT, one run", *floor],
        ["Sealegs, cached", *ours],
        ["Sealegs, cold", *start_up("default", cold=True)],
    ]
    print(aligned(rows, numeric=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="measured in each round")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--update-hz", type=float, nargs="*", default=[1, 10])
    args = parser.parse_args()
    for update_hz in args.update_hz:
        compare_live(update_hz, args.seconds, args.rounds)
    compare_start_up()


if __name__ == "__main__":
    main()
