"""Plays a live run's input again a frame at a time, timing each stage of the work."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sealegs.base.arrays import Floats
from sealegs.edge.events import pack_event
from sealegs.edge.live.loop import Sources
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.router import Entry, EntryKind


@dataclass
class Stages:
    times_s: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    trigger_s: dict[float, float] = field(default_factory=dict)  # by each estimate's `t`


class _TimedNetwork(Network):
    """Times the interpreter, and the kernels on either side of it."""

    def __init__(self, model: Model, times_s: dict[str, list[float]]) -> None:
        super().__init__(model.flatbuffer, model.features)
        self.spent_s = 0.0
        self._times_s, self._invoke, self.invoke = times_s, self.invoke, self._timed_invoke

    def run(self, state: Any, ring: Floats) -> None:
        started_s = time.perf_counter()
        super().run(state, ring)
        took_s = time.perf_counter() - started_s
        self._times_s["z-score"].append(took_s - self._times_s["inference"][-1])
        self.spent_s += took_s

    def _timed_invoke(self) -> None:
        started_s = time.perf_counter()
        self._invoke()
        self._times_s["inference"].append(time.perf_counter() - started_s)


def time_stages(
    sources: Sources, model: Model, settings: Settings, frames: Iterable[tuple[float, Entry]]
) -> Stages:
    stages, clock = Stages(), time.perf_counter
    times_s, router = stages.times_s, sources.new_router()
    started_s = clock()
    network = _TimedNetwork(model, times_s)
    pipeline = Pipeline(model, settings, router.contents, network=network)
    pipeline.warm_up()
    first_call_s = clock() - started_s
    times_s.clear()
    times_s["first call"].append(first_call_s)
    for sent_s, entry in frames:
        network.spent_s, started_s = 0.0, clock()
        blocks = router.feed(entry)
        decoded_s = clock()
        events = [event for _, samples in blocks for event in pipeline.push(samples)]
        pushed_s = clock()
        for event in events:
            pack_event(event)
        packed_s = clock()
        if entry[0] in (EntryKind.BYTES, EntryKind.MESSAGE):
            times_s["decode"].append(decoded_s - started_s)
        types = {event.type: event.t for event in events}
        stage = "iFEP trial" if "trial" in types else "forecast" if events else "resample"
        times_s[stage].append(pushed_s - decoded_s - network.spent_s)
        if events:
            times_s["encode"].append(packed_s - pushed_s)
        stages.trigger_s |= {e.t: sent_s for e in events if e.type == "estimate"}
    return stages
