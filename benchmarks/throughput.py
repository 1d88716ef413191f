"""CPU from a Flock's bytes to msgpack events: Sealegs against NumPy, in one run.

All four contestants get the same reads, and take turns at every ten seconds of stream. The first
30 s, which hold the warm-up, are not counted.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product, starmap
from typing import Any, NamedTuple

import msgpack
import numpy as np

from benchmarks.baseline import BaselinePipeline
from benchmarks.conversions import Conversion
from benchmarks.rivals import STREAM_MODELS, paper_model, stock_by_speed
from benchmarks.same_network import SameNetworkPipeline
from sealegs.edge.config import RunConfig
from sealegs.edge.events import pack_event
from sealegs.edge.kernels.event_schema import Estimate, Event
from sealegs.edge.live.loop import Sources
from sealegs.edge.live.publisher import Publisher
from sealegs.edge.model.file import load_model
from sealegs.edge.settings import Settings
from sealegs.edge.sinks.targets import Targets
from sealegs.firmware_io.router import EntryKind
from sealegs.pages.text import aligned
from sealegs.sim.emulators import encode
from sealegs.sim.wearer import simulate_wearer

SCALE_IN = 72
_TURN_S, _WARM_UP_S, _CLIP_S = 10, 30, 300
_SCORES_AGREE = 0.02  # on average; the rival's grid lies up to a frame from Sealegs's

Feed = Callable[[bytes, float], list[bytes]]
Reads = list[tuple[bytes, float]]


class Case(NamedTuple):
    sensors: int = 3
    rate_hz: int = 100
    update_hz: int = 1
    seconds: int = 60
    read_s: float = 0.1  # 0 is a frame at a time


class _Collected(Targets):
    """Packs events and keeps them, as the baseline does, where a run would write them."""

    packed: list[bytes]

    def send(self, events: Sequence[Event]) -> None:
        self.packed += [pack_event(event) for event in events]


def sealegs_feed(model: str, case: Case) -> Feed:
    """All that `sealegs run` does between reading bytes and writing events."""
    url = f"flock?sensors={case.sensors}&scale={SCALE_IN}&rate={case.rate_hz}"
    output, settings = _Collected(RunConfig(), live=True), Settings(update_hz=case.update_hz)
    publisher = Publisher(Sources.parse([url]), load_model(model), settings, output)
    publisher.take((EntryKind.CONNECT, 0.0, 0, url.encode()), None)
    take, kind = publisher.take, int(EntryKind.BYTES)

    def feed(data: bytes, arrival_s: float) -> list[bytes]:
        output.packed = []
        take((kind, arrival_s, 0, data), None)
        return output.packed

    return feed


def turns(case: Case, seed: int) -> Iterator[Reads]:
    """A simulated wearer, played forwards and backwards for as long as it takes."""
    rate_hz, total_s = case.rate_hz, case.seconds + _WARM_UP_S
    sickness = np.linspace(0, 1, min(total_s, _CLIP_S) * rate_hz)
    poses = simulate_wearer(sickness, rate_hz, seed, case.sensors)
    frames = encode("flock", np.concatenate([poses, poses[::-1]]), scale_in=SCALE_IN)
    per_read = max(case.read_s * rate_hz, 1)
    cuts = [math.ceil(i * per_read - 1e-9) for i in range(round(_TURN_S * rate_hz / per_read) + 1)]
    for first in range(0, total_s * rate_hz, _TURN_S * rate_hz):
        at = first % len(frames)
        yield [
            (b"".join(frames[at + a : at + b]), (first + b) / rate_hz) for a, b in pairwise(cuts)
        ]


def measure(case: Case, stock: Conversion, seed: int) -> list[float]:
    """Microseconds of CPU a second of stream, for NumPy and Sealegs on `stream` and then on
    `paper`. Last comes the mean difference between the first two's scores."""
    stream = STREAM_MODELS[case.sensors]
    feeds = [
        SameNetworkPipeline(load_model(stream), SCALE_IN, case.update_hz).feed,
        sealegs_feed(stream, case),
        BaselinePipeline(stock.run, case.sensors, SCALE_IN, case.update_hz).feed,
        sealegs_feed(str(paper_model(case.sensors)), case),
    ]
    spent_s = np.zeros(len(feeds))
    estimates: list[list[Any]] = [[] for _ in feeds]
    for turn, reads in enumerate(turns(case, seed)):
        for contestant, feed in enumerate(feeds):
            started_s = time.process_time()
            events = [feed(data, arrival_s) for data, arrival_s in reads]
            took_s = time.process_time() - started_s
            if turn * _TURN_S >= _WARM_UP_S:
                spent_s[contestant] += took_s
                unpacked = (msgpack.unpackb(event) for read in events for event in read)
                estimates[contestant] += (event for event in unpacked if event[0] == "estimate")
    expected, counts = case.seconds * case.update_hz, np.array(list(map(len, estimates)))
    if (abs(counts - expected) > 1 + case.update_hz).any():
        raise SystemExit(f"{case}: {counts} estimates where {expected} were due")
    theirs = {round(t, 1): score for _, _, t, score, _ in estimates[0]}
    ours = {round(event.t, 1): event.score for event in starmap(Estimate, estimates[1])}
    difference = np.mean([abs(theirs[t] - ours[t]) for t in theirs.keys() & ours.keys()])
    if not difference < _SCORES_AGREE:
        raise SystemExit(f"{case}: the same network's scores differ by {difference:.3f}")
    return [*1e6 * spent_s / case.seconds, float(difference)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="every input, up to ten hours long")
    parser.add_argument("--seed", type=int, default=int(time.time()), help="default: a new wearer")
    args = parser.parse_args()
    cases = [Case(seconds=600), Case(update_hz=10), Case(read_s=0), Case(read_s=0.5)]
    if args.full:
        cases = [Case(s, r, u) for u, s, r in product((1, 10), (1, 3), (60, 72, 100, 240))]
        cases += [Case(read_s=0), Case(read_s=0.5), Case(1, seconds=36_000), Case(seconds=36_000)]
    fastest = {}
    for sensors in sorted({case.sensors for case in cases}):
        ranking = stock_by_speed(sensors)
        fastest[sensors] = next(iter(ranking.values()))[0]
        speeds = ", ".join(f"{name} {1e6 * took_s:.0f}" for name, (_, took_s) in ranking.items())
        print(f"Stock `paper`, {sensors} sensor(s), us a window (the baseline takes the first):")
        print(f"  {speeds}")
    names = "NumPy stream", "stream", "x", "score gap", "NumPy paper", "x", "paper", "x"
    rows: list[list[object]] = [[*Case._fields, *names]]
    for case in cases:
        repeats = 5 if case.seconds <= 600 else 1
        runs = [measure(case, fastest[case.sensors], args.seed + i) for i in range(repeats)]
        rival, stream, baseline, paper, gap = np.median(runs, axis=0).tolist()
        same = rival, stream, rival / stream, gap
        rows.append([*case, *same, baseline, baseline / stream, paper, baseline / paper])
    print(f"\nus of CPU a second of stream; seed {args.seed}\n{aligned(rows, numeric=True)}")


if __name__ == "__main__":
    main()
