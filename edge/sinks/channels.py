"""Byte channels to a listener. A live run's drop what cannot go now; a replay's wait."""

import errno
import logging
import os
import select
import socket
import stat
import time
from pathlib import Path
from typing import Protocol

from sealegs.base.errors import UsageError
from sealegs.base.nonblocking import BackgroundWriter, Outbox
from sealegs.edge.events import with_joining_mark
from sealegs.firmware_io.sockets import SocketAddress

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_REGREET_S = 5.0  # a UDP or serial listener can start at any time without our knowing
_UDP_REPLAY_GAP_S = 0.001
_LISTENER_WAIT_S = 30.0
_CLOSE_WAIT_S = 1.0


class Channel(Protocol):
    def put(self, items: list[bytes]) -> int:
        """Returns how many were dropped."""

    def tend(self) -> None:
        """Called often in a live run."""
        return

    def greet_with(self, greeting: bytes) -> None:
        """Replace the greeting, where it is repeated."""
        return

    def close(self) -> None: ...


class WaitingChannel(Channel):
    """Writes to a descriptor that it owns, waiting as long as that takes."""

    def __init__(self, fd: int, greeting: bytes) -> None:
        self._file = os.fdopen(fd, "wb")
        self.put([greeting])

    def put(self, items: list[bytes]) -> int:
        self._file.write(b"".join(items))
        self._file.flush()
        return 0

    def close(self) -> None:
        self._file.close()


class FileChannel(Channel):
    """A live run's file or terminal."""

    def __init__(self, fd: int, greeting: bytes, path: Path | None) -> None:
        self._writer = BackgroundWriter(fd, path and path.parent)
        self._name: object = path or "standard output"
        self.put([greeting])

    def put(self, items: list[bytes]) -> int:
        return 0 if self._writer.put(b"".join(items)) else len(items)

    def tend(self) -> None:
        if self._name and self._writer.stopped:
            log.warning(f"Stopped writing events to {self._name}: {self._writer.stopped}.")
            self._name = None

    def close(self) -> None:
        self._writer.close()
        self.tend()


class PipeChannel(Channel):
    """A live run's pipe. Raises BrokenPipeError if `vital` and no one reads."""

    def __init__(self, fd: int, greeting: bytes, vital: bool) -> None:
        self._fd, self._vital = fd, vital
        self._writable = select.poll()
        self._writable.register(fd, select.POLLOUT)
        self._outbox = Outbox(self._write)
        self.put([greeting])

    def put(self, items: list[bytes]) -> int:
        return 0 if self._outbox.put(b"".join(items)) else len(items)

    def tend(self) -> None:
        self._outbox.flush()
        if self._vital and self._outbox.error:
            raise BrokenPipeError

    def close(self) -> None:
        _drain(self._outbox)
        os.close(self._fd)

    def _write(self, data: bytes) -> int:
        # Asking first spares us O_NONBLOCK, which would also change the pipe for other programs.
        if not self._writable.poll(0):
            raise BlockingIOError
        return os.write(self._fd, data[: select.PIPE_BUF])


class SerialChannel(PipeChannel):
    """A live run's serial port. The repeated greeting marks where an event starts."""

    def __init__(self, fd: int, greeting: bytes) -> None:
        super().__init__(fd, greeting, vital=False)
        self._greeting, self._greeted_s = with_joining_mark(greeting), time.monotonic()

    def greet_with(self, greeting: bytes) -> None:
        self._greeting = with_joining_mark(greeting)

    def tend(self) -> None:
        super().tend()
        if time.monotonic() - self._greeted_s >= _REGREET_S:
            self._greeted_s = time.monotonic()
            self.put([self._greeting])


class TcpChannel(Channel):
    """Connects to a live run's listener, again whenever it goes, and greets it each time."""

    def __init__(self, address: SocketAddress, greeting: bytes) -> None:
        self._address, self._greeting = address, greeting
        self._connect()

    def put(self, items: list[bytes]) -> int:
        return 0 if not self._outbox.error and self._outbox.put(b"".join(items)) else len(items)

    def tend(self) -> None:
        self._outbox.flush()
        if self._outbox.error and time.monotonic() - self._tried_s > _RETRY_S:
            self._socket.close()
            self._connect()

    def close(self) -> None:
        _drain(self._outbox)
        self._socket.close()

    def greet_with(self, greeting: bytes) -> None:
        self._greeting = greeting

    def _connect(self) -> None:
        self._tried_s = time.monotonic()
        self._socket = self._address.new_socket()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.connect_ex(self._address.where)  # a failure shows in the first send
        self._outbox = Outbox(self._socket.send)
        self._outbox.put(self._greeting)


class UdpChannel(Channel):
    """A live run's datagrams, one an event."""

    def __init__(self, address: SocketAddress, greeting: bytes) -> None:
        self._address, self._greeting = address, greeting
        self._socket = address.new_socket()
        self._socket.setblocking(False)
        self._greet()

    def put(self, items: list[bytes]) -> int:
        dropped = 0
        for item in items:
            # A send fails when the datagram before it found no one. Someone may be there now.
            if not self._send(item):
                self._greet()
                if not self._send(item):
                    self._send(self._greeting)  # so that the next send fails, and greets, too
                    dropped += 1
        return dropped

    def tend(self) -> None:
        if time.monotonic() - self._greeted_s >= _REGREET_S:
            self._greet()

    def close(self) -> None:
        self._socket.close()

    def greet_with(self, greeting: bytes) -> None:
        self._greeting = greeting

    def _greet(self) -> None:
        self._greeted_s = time.monotonic()
        self._socket.connect_ex(self._address.where)  # the network may only now be up
        self._send(self._greeting)

    def _send(self, data: bytes) -> bool:
        try:
            self._socket.send(data)
        except OSError:
            return False
        return True


class PacedUdpChannel(Channel):
    """A replay's datagrams, spaced out because UDP has no flow control."""

    def __init__(self, address: SocketAddress, greeting: bytes) -> None:
        self._socket = await_listener(address, greeting)

    def put(self, items: list[bytes]) -> int:
        for item in items:
            self._socket.send(item)
            time.sleep(_UDP_REPLAY_GAP_S)
        return 0

    def close(self) -> None:
        self._socket.close()


def descriptor_channel(fd: int, greeting: bytes, live: bool, path: Path | None) -> Channel:
    """For a file, or for standard output where `path` is None."""
    if not live:
        return WaitingChannel(fd, greeting)
    mode = os.fstat(fd).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
        return PipeChannel(fd, greeting, vital=path is None)
    return FileChannel(fd, greeting, path if stat.S_ISREG(mode) else None)


def await_listener(address: SocketAddress, greeting: bytes) -> socket.socket:
    """A connected socket whose listener has taken the greeting."""
    deadline_s, told = time.monotonic() + _LISTENER_WAIT_S, False
    while True:
        connection = address.new_socket()
        try:
            connection.connect(address.where)
            connection.sendall(greeting)
            time.sleep(0.02)  # a closed UDP port is only reported afterwards
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) != errno.ECONNREFUSED:
                return connection
        except ConnectionRefusedError:
            pass
        connection.close()
        if time.monotonic() > deadline_s:
            raise UsageError(f"Nothing listens at {address.url}. Start the listener first.")
        if not told:
            log.info(f"Waiting up to {_LISTENER_WAIT_S:.0f} s for a listener at {address.url}.")
            told = True
        time.sleep(0.2)


def _drain(outbox: Outbox) -> None:
    deadline_s = time.monotonic() + _CLOSE_WAIT_S
    while not outbox.flush() and time.monotonic() < deadline_s:
        time.sleep(0.01)
