"""Keeps one tracker connected. Slow work (handshakes, shutdown) happens off the live loop."""

import logging
import threading
from collections.abc import Callable

from sealegs.base.errors import TrackerError
from sealegs.firmware_io.losses import Losses
from sealegs.firmware_io.trackers.address import ANGLES_ADVICE, TrackerAddress
from sealegs.firmware_io.trackers.link import Link, connect, require_port
from sealegs.firmware_io.trackers.probe import Probe

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 5.0
_SILENT_S = 3.0  # without a pose: a serial tracker that lost power needs its handshake again
_PROBE_EVERY_S = 1.0


class Supervisor:
    """Retries for ever, with back-off. Unless it `waits`, the first connection must succeed."""

    def __init__(
        self,
        address: TrackerAddress,
        watch: Callable[[int, bool, bool], None],
        losses: Losses,
        waits: bool = False,
    ) -> None:
        self.address = address
        self.is_serial = not address.is_udp
        self.link: Link | None = None
        self.fd = -1
        self._watch, self._losses = watch, losses
        self._probe = Probe(address)
        self._is_probing = self._has_spoken = False
        self._next_probe_s = self._give_up_s = 0.0
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        require_port(address)
        self._fresh: Link | None = None if waits else connect(address, losses)
        if not address.angles:
            log.warning(f"Angles are taken as {','.join(address.angle_order)}. {ANGLES_ADVICE}")
        if waits:
            self._connect_in_background(None)

    def read(self) -> bytes:
        try:
            data = self.link.read() if self.link else b""
        except TrackerError as error:
            self._reconnect(str(error))
            return b""
        if self._is_probing and data:
            self._has_spoken = True
            self._probe.take(data)
        return data

    def tend(self, wall_s: float) -> Link | None:
        """Reconnects a tracker that sends no poses. Returns each new connection once."""
        if link := self._fresh:
            self.link, self.fd, self._fresh = link, link.fileno(), None
            self._probe, self._is_probing = Probe(link.address), False
            self._watch(self.fd, True, self.is_serial)
            return link
        if self.link:
            self.link.tend()
            if self.is_serial:
                self._check_for_poses(wall_s)
        return None

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        for link in filter(None, (self.link, self._fresh)):
            link.close()

    def _check_for_poses(self, wall_s: float) -> None:
        if not self._is_probing:
            self._is_probing, self._has_spoken = wall_s >= self._next_probe_s, False
            self._give_up_s = wall_s + _SILENT_S
        elif self._probe.has_found_poses():
            self._is_probing, self._next_probe_s = False, wall_s + _PROBE_EVERY_S
        elif wall_s > self._give_up_s:
            fault = "sends no poses" if self._has_spoken else "has gone silent"
            self._reconnect(f"{self.address.url} {fault}.")

    def _reconnect(self, reason: str) -> None:
        log.warning(f"{reason} Reconnecting.")
        self._watch(self.fd, False, self.is_serial)
        old, self.link, self.fd = self.link, None, -1
        self._connect_in_background(old)

    def _connect_in_background(self, old: Link | None) -> None:
        self._thread = threading.Thread(target=self._retry, args=(old,), daemon=True)
        self._thread.start()

    def _retry(self, old: Link | None) -> None:
        if old:
            old.close()
        wait_s, told = _FIRST_RETRY_S, ""
        while not self._closing.wait(wait_s):
            try:
                self._fresh = connect(self.address, self._losses, self._closing)
            except TrackerError as error:
                if str(error) != told and not self._closing.is_set():
                    log.warning(f"{error} Waiting for it.")
                wait_s, told = min(2 * wait_s, _LONGEST_RETRY_S), str(error)
            else:
                log.info(f"{'Reconnected' if old else 'Connected'} to {self.address.url}.")
                return
