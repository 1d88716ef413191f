"""Turns the input of a live run into events."""

import math
import time
from collections import deque
from weakref import WeakValueDictionary

import msgpack

from sealegs.edge.events import pack_event
from sealegs.edge.kernels.event_schema import Event, Hello, Status
from sealegs.edge.live.loop import Sources
from sealegs.edge.live.state_file import StateFile
from sealegs.edge.model.file import Model
from sealegs.edge.pipeline import hello
from sealegs.edge.profiles import Profiles
from sealegs.edge.settings import Settings
from sealegs.edge.sinks.targets import Targets
from sealegs.edge.wearers import Wearers
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.router import Entry, EntryKind
from sealegs.firmware_io.samples import Block

_BYTES = int(EntryKind.BYTES)
_AHEAD_S = 0.005  # so that the read just before an estimate clears the way for it
_LATENCY_EVENTS = 60
_SAVE_EVERY_S = 5.0  # and at once when a wearer has said something


class Publisher:
    """Runs the pipelines, and sends events to the targets and back to each wearer's app."""

    def __init__(
        self,
        sources: Sources,
        model: Model,
        settings: Settings,
        targets: Targets,
        profiles: Profiles | None = None,
        state_file: StateFile | None = None,
    ) -> None:
        self.due_s = self._hold_until_s = -math.inf
        self._held: list[Entry] = []
        self._router = sources.new_router(settings.participant)
        self._wearers = Wearers(model, settings, self._router.contents, self._router, profiles)
        self._hello, self._targets = hello(model, settings), targets
        self._state_file = state_file
        self._now_s, self._saved_s, self._saved_changes = 0.0, 0.0, 0
        self._peers: WeakValueDictionary[str, Peer] = WeakValueDictionary()  # by origin
        self._latencies_s: deque[float] = deque(maxlen=_LATENCY_EVENTS)
        self._wearers.warm_up()

    def open(self, listeners: Listeners, run_start_unix_s: float) -> None:
        self._hello = self._wearers.hello = self._hello._replace(run_start_unix_s=run_start_unix_s)
        self._router.losses = listeners.losses
        self._targets.open(self._hello)

    def take(self, entry: Entry, peer: Peer | None) -> None:
        """A tracker's reads wait for the estimate that needs them, or for any other entry."""
        held = self._held
        if held and (entry[0] != _BYTES or entry[2] != held[0][2]):
            self._take_held()
        if entry[0] == _BYTES:
            held.append(entry)
            if entry[1] >= self._hold_until_s:
                self._take_held()
            return
        started_s = time.perf_counter()
        blocks = self._router.feed(entry)
        self._now_s = entry[1]
        if peer and not peer.greeted and self._router.is_understood:
            self._peers[peer.origin] = peer
            peer.greeted = peer.reply(pack_event(self._hello))
        while self._router.acks:
            origin, wearer, notice = self._router.acks.pop()
            if sender := self._peers.get(origin):
                sender.reply(msgpack.packb(["ack", wearer, 0.0, notice]))
        self._push(blocks, started_s)

    def _take_held(self) -> None:
        started_s, held, router = time.perf_counter(), self._held, self._router
        blocks = router.feed_reads(held) if len(held) > 1 else router.feed(held[0])
        self._now_s = held[-1][1]
        held.clear()
        self._push(blocks, started_s)

    def _push(self, blocks: list[Block], started_s: float) -> None:
        for wearer, samples in blocks:
            if events := self._wearers.push(wearer, samples):
                self._publish(wearer, events)
                self._latencies_s.append(time.perf_counter() - started_s)
                if wearer == self._router.tracked_wearer:
                    self.due_s = self._wearers.pipelines[wearer].next_estimate_due()
                    is_known = not math.isnan(self.due_s)
                    self._hold_until_s = self.due_s - _AHEAD_S if is_known else -math.inf

    def tend(self) -> None:
        self._targets.tend()
        if (
            self._router.changes != self._saved_changes
            or self._now_s > self._saved_s + _SAVE_EVERY_S
        ):
            self._save()

    def close(self) -> None:
        if self._held:
            self._take_held()
        if self._state_file:
            self._save()
            self._state_file.close()
        for wearer, pipeline in self._wearers.pipelines.items():
            self._publish(wearer, pipeline.finish())
        self._targets.close()

    def _save(self) -> None:
        self._saved_s, self._saved_changes = self._now_s, self._router.changes
        if self._state_file:
            now_unix_s, pipelines = time.time(), self._wearers.pipelines.items()
            states = {wearer: pipeline.carry_over(now_unix_s) for wearer, pipeline in pipelines}
            self._state_file.save(self._router.save(self._now_s, now_unix_s, states))

    def _publish(self, wearer: int, events: list[Event]) -> None:
        for i, event in enumerate(events):
            if type(event) is Status:
                events[i] = self._with_counters(event)
            elif type(event) is Hello:
                self._hello = event
                self._targets.greet_with(event)
        if headset := self._router.headset_of.get(wearer):
            for peer in filter(None, map(self._peers.get, headset.listeners())):
                self._targets.unsent += sum(not peer.reply(pack_event(event)) for event in events)
        self._targets.send(events)

    def _with_counters(self, status: Status) -> Status:
        latencies_s = self._latencies_s
        return status._replace(
            unsent=self._targets.unsent,
            refused=self._router.losses.counts.total(),
            latency_ms=1000 * sorted(latencies_s)[len(latencies_s) // 2] if latencies_s else None,
            latency_max_ms=1000 * max(latencies_s) if latencies_s else None,
        )
