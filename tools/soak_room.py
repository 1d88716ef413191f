"""A room of simulated apps on a bad network, with reconnections and one restart of the runtime.

Messages and replies are lost, delayed, repeated and reordered. Every report must still be counted
once, for the person who gave it.
"""

import heapq
import random
from collections import Counter, defaultdict, deque
from itertools import count
from typing import Any

import msgpack

from sealegs.base.constants import MAX_DEVICES, MAX_DEVICES_PER_HOST
from sealegs.edge.model.file import load_model
from sealegs.edge.settings import Settings
from sealegs.edge.wearers import Wearers
from sealegs.firmware_io.router import Entry, EntryKind, Router
from sealegs.firmware_io.samples import Kind

_RATE_HZ = 10
_LOST, _REPEATED, _LATE, _LATEST_S = 0.1, 0.05, 0.05, 1.5
_REPORT_EVERY_S, _RECONNECT_EVERY_S, _VISIT_S = 10, 60, 120  # on average
_DOWN_S, _QUIET_END_S, _UNIX_S = 4, 20, 1.8e9


class _App:
    """Numbers its notices and repeats each until it is acknowledged, as the Unity package does."""

    def __init__(self, index: int, rng: random.Random) -> None:
        self._rng, self._index = rng, index
        self._host = f"10.0.0.{index // MAX_DEVICES_PER_HOST}"
        # Some have only their clock to be known by.
        ways: list[dict[str, Any]] = [
            {},
            {"device": f"q{index}"},
            {"session": index},
            {"session": index},
        ]
        self._own = ways[index % len(ways)]
        self._clock_s = 1000.0 * index
        self._ports, self._numbers = count(100 * index), count(1)
        self._notices: deque[dict[str, Any]] = deque()
        self.said: dict[str, list[float]] = {}
        self._reconnect()
        self._seat_someone()

    def frame(self, now_s: float, may_speak: bool) -> bytes:
        def happens(every_s: float) -> bool:
            return may_speak and self._rng.random() < 1 / _RATE_HZ / every_s

        if happens(_RECONNECT_EVERY_S):
            self._reconnect()
        if happens(_VISIT_S):
            self._seat_someone()
        if happens(_REPORT_EVERY_S):
            self._reports.append(round(self._rng.uniform(0, 20), 6))
            self._notices.append({"notice": next(self._numbers), "report": self._reports[-1]})
        motion = {"t": self._clock_s + now_s, "speed": 3.0, "turn_rate": float(self._index)}
        return bytes(
            msgpack.packb(self._own | motion | (self._notices[0] if self._notices else {}))
        )

    def acknowledge(self, number: int) -> None:
        if self._notices and self._notices[0]["notice"] == number:
            self._notices.popleft()

    def _reconnect(self) -> None:
        self.origin = f"udp {self._host} {next(self._ports)}"

    def _seat_someone(self) -> None:
        name = f"{self._index}-{len(self.said)}"
        self._reports = self.said[name] = []
        self._notices.append(
            {"notice": next(self._numbers), "new_wearer": True, "participant": name}
        )


class _Runtime:
    def __init__(self, heard: dict[str, list[float]]) -> None:
        self.router, self._heard = Router([], has_app=True), heard
        self.wearers = Wearers(load_model(), Settings(), self.router.contents, self.router)

    def take(self, entry: Entry) -> None:
        for wearer, samples in self.router.feed(entry):
            self.wearers.push(wearer, samples)
            for fms in samples["values"][samples["kind"] == Kind.REPORT, 0].tolist():
                self._heard[self.router.participants.get(wearer, "no one")].append(fms)

    def restarted(self, now_s: float) -> "_Runtime":
        self.take((EntryKind.HANG_UP, now_s, 0, b""))
        unix_s, pipelines = _UNIX_S + now_s, self.wearers.pipelines.items()
        saved = self.router.save(now_s, unix_s, {w: p.carry_over(unix_s) for w, p in pipelines})
        runtime, resumed = _Runtime(self._heard), saved | {"now_unix_s": unix_s + _DOWN_S}
        runtime.take((EntryKind.RESUME, now_s + _DOWN_S, 0, msgpack.packb(resumed)))
        return runtime


def soak_room(
    seconds: int, apps: int = MAX_DEVICES, seed: int = 0
) -> tuple[Counter[str], list[str]]:
    """What happened, and each person whose reports were not all counted once."""
    rng, counts = random.Random(seed), Counter[str]()
    room = [_App(index, rng) for index in range(apps)]
    heard: dict[str, list[float]] = defaultdict(list)
    runtime, restart = _Runtime(heard), seconds * _RATE_HZ // 2
    on_the_way: list[tuple[float, str, bytes]] = []
    for step in range((seconds + _QUIET_END_S) * _RATE_HZ):
        now_s = step / _RATE_HZ
        if step == restart:
            runtime = runtime.restarted(now_s)
        is_down = 0 <= step - restart < _DOWN_S * _RATE_HZ
        for app in room:
            data = app.frame(now_s, may_speak=now_s < seconds)
            copies = rng.choices((0, 2, 1), (_LOST, _REPEATED, 1 - _LOST - _REPEATED))[0]
            counts[("lost", "sent once", "repeated")[copies]] += 1
            for _ in range(copies):
                delay_s = rng.uniform(0.002, _LATEST_S if rng.random() < _LATE else 0.02)
                heapq.heappush(on_the_way, (now_s + delay_s, app.origin, data))
        by_origin = {app.origin: app for app in room}
        while on_the_way and on_the_way[0][0] < now_s + 1 / _RATE_HZ:
            arrival_s, origin, data = heapq.heappop(on_the_way)
            if not is_down:
                runtime.take((EntryKind.MESSAGE, arrival_s, origin, data))
                for sender, _, number in runtime.router.acks:
                    if sender in by_origin and rng.random() > _LOST:
                        by_origin[sender].acknowledge(number)
        if not is_down:
            runtime.take((EntryKind.TICK, now_s + 1 / _RATE_HZ, 0, b""))
    said = {name: reports for app in room for name, reports in app.said.items()}
    counts["people"], counts["reports"] = len(said), sum(map(len, said.values()))
    wrong = [name for name in said.keys() | heard.keys() if said.get(name) != heard[name]]
    # The engine's own count, for those still there, shows that it outlasted the restart.
    for wearer, pipeline in runtime.wearers.pipelines.items():
        name = runtime.router.participants.get(wearer, "no one")
        if name not in said or pipeline.reports != len(said[name]):
            wrong.append(name)
    return counts, wrong
