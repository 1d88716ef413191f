"""`udp://` and `tcp://` addresses."""

import ipaddress
import socket
import struct
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from sealegs.base.errors import UsageError

SOCKET_SCHEMES = ("udp://", "tcp://")
_RECEIVE_BUFFER_BYTES = 4 << 20
_SO_MEMINFO, _DROPS = 55, struct.Struct("32xI")  # the ninth of its counters


class SocketAddress(NamedTuple):
    url: str
    family: int
    kind: int
    where: Any  # as `bind` and `connect` take it

    @property
    def is_tcp(self) -> bool:
        return self.kind == socket.SOCK_STREAM

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.where[0]).is_loopback

    def new_socket(self) -> socket.socket:
        return socket.socket(self.family, self.kind)

    def listen(self) -> socket.socket:
        listener = self.new_socket()
        try:
            if self.is_tcp:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                listener.bind(self.where)
                listener.listen()
            else:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
                listener.bind(self.where)
        except OSError as error:
            listener.close()
            raise UsageError(
                f"Cannot listen on {self.url}: {error.strerror}. Choose another port or address."
            ) from error
        return listener


def is_socket_url(text: str) -> bool:
    return text.lower().startswith(SOCKET_SCHEMES)


def parse_socket(url: str) -> SocketAddress:
    """An address without a host, such as udp://:9750, means loopback."""
    try:
        parts = urlsplit(url)
        if parts.port is None or parts.query or parts.path.strip("/"):
            raise ValueError("it takes a host and a port, and nothing else")
        kind = socket.SOCK_STREAM if parts.scheme == "tcp" else socket.SOCK_DGRAM
        # IPv4 first, as that is where `localhost` is usually listened on.
        family, _, _, _, where = min(
            socket.getaddrinfo(parts.hostname or "127.0.0.1", parts.port, type=kind)
        )
    except (ValueError, OSError) as error:
        raise UsageError(
            f"{url} is not a usable address ({error}). Write it like udp://127.0.0.1:9750."
        ) from error
    return SocketAddress(url, family, kind, where)


def overflowed(receiver: socket.socket) -> int:
    """How many datagrams Linux has dropped because this socket's queue was full."""
    with suppress(OSError, struct.error):  # other systems do not say
        counters = receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _DROPS.size)
        return int(_DROPS.unpack(counters)[0])
    return 0
