"""The live loop: waits on trackers and apps, stamps what arrives, and hands it to consumers."""

import logging
import math
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Protocol

from sealegs.base.constants import TICK_S
from sealegs.base.errors import UsageError
from sealegs.edge.live.keyboard import Keyboard
from sealegs.edge.live.naps import Naps
from sealegs.edge.live.state_file import StateFile
from sealegs.edge.live.supervisor import Supervisor
from sealegs.edge.live.systemd import Notifier
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.router import Entry, EntryKind, Router
from sealegs.firmware_io.sockets import SocketAddress, is_socket_url, parse_socket
from sealegs.firmware_io.trackers.address import TrackerAddress, parse_tracker

log = logging.getLogger(__name__)

# Waking for every frame costs far more than decoding it. So serial bytes collect in the kernel,
# except in the last moments before an estimate is due, and so do a busy room's messages.
_PROMPT_S = _BUSY_NAP_S = 0.002
_SPARSE_TICK_S = 0.45
_MAX_BACKDATING_S = 1.0
_BYTES = int(EntryKind.BYTES)


@dataclass(frozen=True)
class Sources:
    trackers: list[TrackerAddress]
    apps: list[SocketAddress]
    allow: Sequence[str] = ()

    @classmethod
    def parse(cls, urls: Sequence[str], allow: Sequence[str] = ()) -> "Sources":
        if not urls:
            raise UsageError("Name a source, such as flock:///dev/ttyUSB0 or udp://127.0.0.1:9750.")
        trackers = [parse_tracker(url) for url in urls if not is_socket_url(url)]
        return cls(trackers, [parse_socket(url) for url in urls if is_socket_url(url)], allow)

    def new_router(self, participant: str | None = None) -> Router:
        return Router(self.trackers, bool(self.apps), participant)


class Consumer(Protocol):
    due_s: float  # when it next wants input promptly, on the entries' clock

    def open(self, listeners: Listeners, run_start_unix_s: float) -> None:
        """Called once every source is up, which is when the entries' clock reads 0."""

    def take(self, entry: Entry, peer: Peer | None) -> None: ...

    def tend(self) -> None:
        """Called two to ten times a second."""

    def close(self) -> None: ...


class LiveLoop:
    """`time_scale` and `clock` are for emulated trackers that run faster than real time."""

    def __init__(
        self,
        sources: Sources,
        consumers: Sequence[Consumer],
        time_scale: float = 1.0,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self._stopping = False
        self._sources, self._consumers, self._time_scale = sources, consumers, time_scale
        self._started_s = self._ticked_s = 0.0
        self._naps = Naps(bool(sources.apps))
        self._clock = clock or (lambda: (time.monotonic() - self._started_s) * time_scale)
        self._all, self._urgent = select.poll(), select.poll()
        self._trackers: list[Supervisor] = []
        self._notifier, self._keyboard = Notifier(), Keyboard()
        self._wants_new_wearer = self._heard_tracker = False

    def run(
        self,
        duration_s: float = math.inf,
        waits_for_trackers: bool = False,
        state_file: StateFile | None = None,
    ) -> None:
        """Until the time is up, or SIGINT, SIGTERM or SIGHUP. SIGUSR1 starts a new wearer."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwinds a handshake
        signal.signal(signal.SIGUSR1, self._on_signal)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
        with ExitStack() as stack:
            self._listeners = Listeners(self._sources.apps, self._sources.allow, self._watch)
            stack.callback(self._listeners.losses.summarise)
            stack.enter_context(closing(self._listeners))
            for address in self._sources.trackers:
                tracker = Supervisor(
                    address, self._watch, self._listeners.losses, waits_for_trackers
                )
                self._trackers.append(stack.enter_context(closing(tracker)))
            signal.signal(signal.SIGINT, self._on_signal)
            signal.signal(signal.SIGTERM, self._on_signal)
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
                signal.signal(signal.SIGHUP, self._on_signal)
            self._started_s, run_start_unix_s = time.monotonic(), time.time()
            for consumer in self._consumers:
                consumer.open(self._listeners, run_start_unix_s)
                stack.enter_context(closing(consumer))
            for url in self._listeners.urls:
                log.info(f"Listening for apps on {url}")
            self._keyboard.invite()
            self._notifier.send("READY=1")
            if resumed := state_file and state_file.load():
                self._deliver((EntryKind.RESUME, self._clock(), 0, resumed), None)
            self._loop(duration_s)
            self._deliver((EntryKind.HANG_UP, self._clock(), 0, b""), None)
            self._notifier.send("STOPPING=1")

    def _loop(self, duration_s: float) -> None:
        clock, ms_per_s = self._clock, 1000 / self._time_scale
        now_s = tend_s = awake_s = clock()
        while now_s < duration_s and not self._stopping:
            if now_s >= tend_s:
                self._tend(now_s)
                tend_s = now_s + 0.9 * TICK_S  # so that it shares a wake-up with the next read
            ready = self._urgent.poll((awake_s - now_s) * ms_per_s) if now_s < awake_s else None
            if not ready or clock() >= awake_s:
                ready = self._all.poll(TICK_S * ms_per_s)
            now_s, readable = clock(), dict(ready)
            # Trackers first: after a stall, an app's message must not make them seem silent.
            if self._read_trackers(readable, now_s):
                due_s = min([consumer.due_s for consumer in self._consumers])
                awake_s = min(now_s + self._naps.next_s(now_s), due_s - _PROMPT_S)
            for fd in readable:
                for peer, data in self._listeners.receive(fd):
                    if data is None:
                        self._deliver((EntryKind.HANG_UP, clock(), peer.origin, b""), None)
                    else:
                        self._deliver((EntryKind.MESSAGE, clock(), peer.origin, data), peer)
            if self._listeners.is_busy:
                time.sleep(_BUSY_NAP_S / self._time_scale)

    def _read_trackers(self, readable: dict[int, int], now_s: float) -> bool:
        """Takes their descriptors out of `readable`. True if a serial tracker sent bytes."""
        can_wait = False
        for index, tracker in enumerate(self._trackers):
            if readable.pop(tracker.fd, 0) and (data := tracker.read()):
                self._deliver((_BYTES, now_s, index, data), None)
                self._heard_tracker = True
                if tracker.is_serial:
                    self._naps.count(index, len(data))
                    can_wait = True
        return can_wait

    def _tend(self, now_s: float) -> None:
        wall_s = time.monotonic()
        for index, tracker in enumerate(self._trackers):
            if link := tracker.tend(wall_s):
                self._deliver((EntryKind.CONNECT, now_s, index, link.address.url.encode()), None)
                if tracker.is_serial:
                    self._naps.connect(index, now_s)
                # The handshake's frames keep their own time, which anchors the tracker's clock.
                age_s = min((wall_s - link.first_heard_s) * self._time_scale, _MAX_BACKDATING_S)
                self._deliver((_BYTES, now_s - age_s, index, tracker.read()), None)
                self._heard_tracker = True
        if self._wants_new_wearer:
            self._wants_new_wearer = False
            self._deliver((EntryKind.NEW_WEARER, now_s, 0, b""), None)
        if rating := self._keyboard.rating():
            self._deliver((EntryKind.RATING, now_s, 0, rating), None)
        # Poses advance the clock, but bytes that are all junk do not, so tick now and then anyway.
        if self._sources.apps or not self._heard_tracker or now_s - self._ticked_s > _SPARSE_TICK_S:
            self._ticked_s = now_s
            self._deliver((EntryKind.TICK, now_s, 0, b""), None)
            self._listeners.tend()
        self._heard_tracker = False
        for consumer in self._consumers:
            consumer.tend()
        self._notifier.ping_watchdog(wall_s)

    def _deliver(self, entry: Entry, peer: Peer | None) -> None:
        for consumer in self._consumers:
            consumer.take(entry, peer)

    def _watch(self, fd: int, wanted: bool, can_wait: bool = False) -> None:
        for poller in [self._all] if can_wait else [self._all, self._urgent]:
            if wanted:
                poller.register(fd, select.POLLIN)
            else:
                poller.unregister(fd)

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGUSR1:
            self._wants_new_wearer = True
        else:
            self._stopping = True
