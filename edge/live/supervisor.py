"""Keeps one tracker connected. Slow work (handshakes, shutdown) happens off the live loop."""

import logging
import threading
from collections.abc import Callable

from sealegs.base.errors import TrackerError
from sealegs.firmware_io.trackers.address import TrackerAddress
from sealegs.firmware_io.trackers.link import Link, connect

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 5.0
_SILENT_S = 3.0  # a serial tracker that lost power needs its handshake again


class Supervisor:
    """The first connection must succeed; after that it retries for ever, with back-off."""

    def __init__(self, address: TrackerAddress, watch: Callable[[int, bool, bool], None]) -> None:
        self.address = address
        self.is_serial = not address.is_udp
        self.link: Link | None = None
        self.fd = -1
        self._watch = watch
        self._fresh: Link | None = connect(address)
        self._has_spoken = False
        self._heard_s = 0.0
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def read(self) -> bytes:
        try:
            data = self.link.read() if self.link else b""
        except TrackerError as error:
            self._reconnect(str(error))
            return b""
        self._has_spoken |= bool(data)
        return data

    def tend(self, wall_s: float) -> Link | None:
        """Reconnects a silent tracker. Returns each new connection once, and otherwise None."""
        if link := self._fresh:
            self.link, self.fd, self._fresh, self._heard_s = link, link.fileno(), None, wall_s
            self._watch(self.fd, True, self.is_serial)
            return link
        if self._has_spoken:
            self._has_spoken, self._heard_s = False, wall_s
        elif self.link and self.is_serial and wall_s - self._heard_s > _SILENT_S:
            self._reconnect(f"{self.address.url} has gone silent.")
        return None

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()
        for link in filter(None, (self.link, self._fresh)):
            link.close()

    def _reconnect(self, reason: str) -> None:
        log.warning(f"{reason} Reconnecting.")
        self._watch(self.fd, False, self.is_serial)
        old, self.link, self.fd = self.link, None, -1
        self._thread = threading.Thread(target=self._retry, args=(old,), daemon=True)
        self._thread.start()

    def _retry(self, old: Link) -> None:
        old.close()
        wait_s = _FIRST_RETRY_S
        while not self._closing.wait(wait_s):
            try:
                self._fresh = connect(self.address)
            except TrackerError:
                wait_s = min(2 * wait_s, _LONGEST_RETRY_S)
            else:
                log.info(f"Reconnected to {self.address.url}.")
                return
