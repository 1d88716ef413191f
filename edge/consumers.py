"""What a live run does with its input: turn it into events, save it, or both."""

import math
import statistics
import time
from collections import deque
from pathlib import Path
from typing import Any

from edge.cli import note
from edge.events import Event, Status, pack_event
from edge.hub import Hub
from edge.live import Sources
from edge.model_file import Model
from edge.pipeline import hello
from edge.settings import Settings
from edge.sinks.output import Output
from firmware_io.app.listeners import Listeners, Peer
from firmware_io.errors import DataError
from firmware_io.inputs import Entry, Inputs
from firmware_io.session_file import SUFFIX, SessionWriter
from firmware_io.writers import stream_path

_LATENCY_EVENTS = 60
_MAX_COMPLAINTS = 20
_FLUSH_S = 0.4
_LIMIT_MB = 1000.0


class Publisher:
    """Runs the pipelines, and sends events to the targets and back to each wearer's app."""

    def __init__(self, sources: Sources, model: Model, settings: Settings, output: Output) -> None:
        self.due_s = -math.inf
        self._inputs = Inputs(sources.trackers, bool(sources.apps))
        self._hub = Hub(model, settings, self._inputs.contents, self._inputs.device_names.get)
        self._hello, self._output = hello(model, settings), output
        self._listeners: Listeners | None = None
        self._peers: dict[int, Peer] = {}
        self._complaints: set[str] = set()
        self._latencies_s: deque[float] = deque(maxlen=_LATENCY_EVENTS)
        # Loading or compiling kernels takes seconds, so it comes before any tracker streams.
        self._hub.warm_up()

    def open(self, listeners: Listeners) -> None:
        self._listeners = listeners
        self._output.open(self._hello)

    def take(self, entry: Entry, peer: Peer | None) -> None:
        started_s = time.perf_counter()
        blocks = self._inputs.feed(entry)
        if peer:
            self._answer(peer)
        for wearer, samples in blocks:
            if events := self._hub.push(wearer, samples):
                self._publish(wearer, events)
                self._latencies_s.append(time.perf_counter() - started_s)
                if wearer == self._inputs.tracked_wearer:
                    self.due_s = self._hub.pipelines[wearer].next_estimate_due()
            if not len(samples):
                self._peers.pop(wearer, None)

    def tend(self) -> None:
        self._output.tend()

    def close(self) -> None:
        for wearer, pipeline in self._hub.pipelines.items():
            self._publish(wearer, pipeline.finish())
        self._output.close()

    def _answer(self, peer: Peer) -> None:
        wearer, complaint = self._inputs.sender_wearer, self._inputs.complaint
        if wearer is not None:
            self._peers[wearer] = peer
            peer.greeted = peer.greeted or peer.reply(pack_event(self._hello))
        elif complaint and len(self._complaints) < _MAX_COMPLAINTS:
            if complaint not in self._complaints:
                note(f"Dropped a message from {peer.host}: {complaint}.")
            self._complaints.add(complaint)

    def _publish(self, wearer: int, events: list[Event]) -> None:
        events = [self._with_counters(e) if type(e) is Status else e for e in events]
        if peer := self._peers.get(wearer):
            self._output.unsent += sum(not peer.reply(pack_event(event)) for event in events)
        self._output.send(events)

    def _with_counters(self, status: Status) -> Status:
        latencies_s = self._latencies_s
        return status._replace(
            unsent=self._output.unsent,
            refused=self._inputs.refused + (self._listeners.refused if self._listeners else 0),
            latency_ms=1000 * statistics.median(latencies_s) if latencies_s else None,
            latency_max_ms=1000 * max(latencies_s) if latencies_s else None,
        )


class Recorder:
    """Saves every entry. In a folder, the limit covers all the recordings there.

    When saving has to stop, a `vital` recorder ends the run and any other lets it go on.
    """

    def __init__(
        self,
        sources: Sources,
        target: Path,
        *,
        limit_mb: float | None,
        overwrite: bool,
        vital: bool = False,
        settings: dict[str, Any] | None = None,
    ) -> None:
        Inputs(sources.trackers, bool(sources.apps))  # refuses sources that could not be replayed
        self.due_s = math.inf
        self._path = stream_path(target, SUFFIX, overwrite)
        earlier = target.glob(f"*{SUFFIX}") if target.is_dir() else ()
        used_bytes = sum(path.stat().st_size for path in earlier)
        self._limit_bytes = 1e6 * (_LIMIT_MB if limit_mb is None else limit_mb) - used_bytes
        self._header = {
            "trackers": [address.url for address in sources.trackers],
            "has_app": bool(sources.apps),
            "settings": settings or {},
        }
        self._vital = vital
        self._writer: SessionWriter | None = None
        self._flushed_s = 0.0

    def open(self, listeners: Listeners) -> None:
        if self._limit_bytes < 1000:
            self._give_up("its folder has reached the size limit")
        else:
            self._writer = SessionWriter(self._path, self._header, self._limit_bytes)
            note(f"Recording to {self._path}")

    def take(self, entry: Entry, peer: Peer | None) -> None:
        if self._writer:
            self._writer.add(entry)

    def tend(self) -> None:
        if self._writer and time.monotonic() - self._flushed_s >= _FLUSH_S:
            self._flushed_s = time.monotonic()
            self._writer.flush()
            if self._writer.stopped:
                self.close()

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.close()
            if writer.stopped:
                self._give_up(writer.stopped)

    def _give_up(self, reason: str) -> None:
        message = (
            f"Recording to {self._path} stopped: {reason}. What was saved can be replayed. "
            "Free some space, or raise --record-limit-mb."
        )
        if self._vital:
            raise DataError(message)
        note(message)
