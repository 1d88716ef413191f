"""The emulator's end of a connection: a pty, or a UDP socket aimed at this machine."""

import os
import select
import socket
import termios
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np

from sealegs.base.errors import UsageError


class Pty:
    """A raw pty. `link` is a symlink to it, like those in /dev/serial/by-id, while it exists."""

    is_stream = True

    def __init__(self, baud: int, link: Path | None) -> None:
        if link and os.path.lexists(link) and (link.exists() or not link.is_symlink()):
            raise UsageError(f"{link} already exists. Choose another path for the link.")
        self.fd, client = os.openpty()
        tty.setraw(client)
        self.place = os.ttyname(client)
        os.close(client)  # so that a hang-up shows whether anyone else has it open
        os.set_blocking(self.fd, False)
        self._speed, self._link = getattr(termios, f"B{baud}"), link
        self._noise = np.random.default_rng(0)
        self._hang_up = select.poll()
        self._hang_up.register(self.fd, select.POLLHUP)
        if link:
            link.unlink(missing_ok=True)  # left dangling by an emulator that was killed
            link.symlink_to(self.place)
            self.place = str(link.absolute())

    def has_client(self) -> bool:
        return not self._hang_up.poll(0)

    def receive(self) -> bytes:
        try:
            data = os.read(self.fd, 4096)
        except OSError:  # nothing to read, or nobody there
            return b""
        return data if self._baud_matches() else b""

    def send(self, data: bytes) -> int:
        """Returns how many bytes the client had room for."""
        try:
            return os.write(self.fd, data if self._baud_matches() else self._noise.bytes(len(data)))
        except BlockingIOError:
            return 0

    def close(self) -> None:
        if self._link:
            self._link.unlink(missing_ok=True)
        os.close(self.fd)

    def _baud_matches(self) -> bool:
        return bool(termios.tcgetattr(self.fd)[tty.OSPEED] == self._speed)


class Loopback:
    """Datagrams to a port on this machine; 0 picks one that is free."""

    is_stream = False

    def __init__(self, port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        if not port:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 0))
                port = probe.getsockname()[1]
        self._socket.connect(("127.0.0.1", port))
        self.fd, self.place = self._socket.fileno(), f"127.0.0.1:{port}"
        self._was_refused = False

    def has_client(self) -> bool:
        """False once after each refusal, so that the sender waits and then tries again."""
        was_refused, self._was_refused = self._was_refused, False
        return not was_refused

    def receive(self) -> bytes:
        return b""

    def send(self, data: bytes) -> int:
        with suppress(ConnectionRefusedError):
            self._socket.send(data)
            # On loopback, a refusal is known by the time the call returns.
            if not self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                return len(data)
        self._was_refused = True
        return 0

    def close(self) -> None:
        self._socket.close()
