"""Readiness and watchdog messages, sent only when systemd asks for them."""

import os
import socket
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        # Four pings a timeout, where systemd asks for two.
        self._interval_s = float(os.environ.get("WATCHDOG_USEC", "inf")) / 4e6
        self._pinged_s = 0.0

    def send(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def ping_watchdog(self, wall_s: float) -> None:
        if wall_s - self._pinged_s >= self._interval_s:
            self._pinged_s = wall_s
            self.send("WATCHDOG=1")
