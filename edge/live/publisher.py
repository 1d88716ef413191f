"""Turns the input of a live run into events."""

import logging
import math
import statistics
import time
from collections import deque

from sealegs.edge.events import pack_event
from sealegs.edge.kernels.event_schema import Event, Status
from sealegs.edge.live.loop import Sources
from sealegs.edge.model.file import Model
from sealegs.edge.pipeline import hello
from sealegs.edge.profiles import Profiles
from sealegs.edge.settings import Settings
from sealegs.edge.sinks.targets import Targets
from sealegs.edge.wearers import Wearers
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.router import Entry

log = logging.getLogger(__name__)

_LATENCY_EVENTS = 60
_MAX_COMPLAINTS = 20


class Publisher:
    """Runs the pipelines, and sends events to the targets and back to each wearer's app."""

    def __init__(
        self,
        sources: Sources,
        model: Model,
        settings: Settings,
        targets: Targets,
        profiles: Profiles | None = None,
    ) -> None:
        self.due_s = -math.inf
        self._router = sources.new_router(settings.participant)
        self._wearers = Wearers(model, settings, self._router.contents, self._router, profiles)
        self._hello, self._targets = hello(model, settings), targets
        self._listeners: Listeners | None = None
        self._peers: dict[int, Peer] = {}
        self._complaints: set[str] = set()
        self._latencies_s: deque[float] = deque(maxlen=_LATENCY_EVENTS)
        # Loading or compiling kernels takes seconds, so it comes before any tracker streams.
        self._wearers.warm_up()

    def open(self, listeners: Listeners) -> None:
        self._listeners = listeners
        self._targets.open(self._hello)

    def take(self, entry: Entry, peer: Peer | None) -> None:
        started_s = time.perf_counter()
        blocks = self._router.feed(entry)
        if peer:
            self._answer(peer)
        for wearer, samples in blocks:
            if events := self._wearers.push(wearer, samples):
                self._publish(wearer, events)
                self._latencies_s.append(time.perf_counter() - started_s)
                if wearer == self._router.tracked_wearer:
                    self.due_s = self._wearers.pipelines[wearer].next_estimate_due()
            if not len(samples):
                self._peers.pop(wearer, None)

    def tend(self) -> None:
        self._targets.tend()

    def close(self) -> None:
        for wearer, pipeline in self._wearers.pipelines.items():
            self._publish(wearer, pipeline.finish())
        self._targets.close()

    def _answer(self, peer: Peer) -> None:
        wearer, complaint = self._router.sender_wearer, self._router.complaint
        if wearer is not None:
            self._peers[wearer] = peer
            peer.greeted = peer.greeted or peer.reply(pack_event(self._hello))
        elif complaint and len(self._complaints) < _MAX_COMPLAINTS:
            if complaint not in self._complaints:
                log.warning(f"Dropped a message from {peer.host}: {complaint}.")
            self._complaints.add(complaint)

    def _publish(self, wearer: int, events: list[Event]) -> None:
        events = [self._with_counters(e) if type(e) is Status else e for e in events]
        if peer := self._peers.get(wearer):
            self._targets.unsent += sum(not peer.reply(pack_event(event)) for event in events)
        self._targets.send(events)

    def _with_counters(self, status: Status) -> Status:
        latencies_s = self._latencies_s
        return status._replace(
            unsent=self._targets.unsent,
            refused=self._router.refused + (self._listeners.refused if self._listeners else 0),
            latency_ms=1000 * statistics.median(latencies_s) if latencies_s else None,
            latency_max_ms=1000 * max(latencies_s) if latencies_s else None,
        )
