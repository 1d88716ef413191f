"""Opening serial ports, and the short exchanges that set a tracker up."""

import errno
import fcntl
import os
import select
import termios
import time
from contextlib import suppress
from pathlib import Path

import serial

from sealegs.base.errors import TrackerError

PORT_ERRORS = (OSError, termios.error)  # pyserial's own are OSErrors; termios's are not
_TTY_BUFFER_BYTES = 4095  # the most that Linux hands over in one read
_MAX_READ_BYTES = 1 << 16
_QUIET_S = 0.05  # longer than a measurement cycle plus a USB adapter's delay
_IN_USE = "is in use by another program. Stop that one first (ModemManager probes new ports)."
_ADVICE = {
    errno.ENOENT: "does not exist. Plug the device in, and look in /dev/serial/by-id/.",
    errno.EACCES: "is not yours to open. Run `sudo usermod -aG dialout $USER` and log in again.",
    errno.EBUSY: _IN_USE,
    errno.EAGAIN: _IN_USE,
}


class PortInUse(TrackerError):  # noqa: N818
    """Another program holds the port, which was left as it was."""


def open_port(path: str, baud: int, rts: bool = True) -> serial.Serial:
    """Open a serial port for this process alone: 8N1, no flow control, non-blocking reads."""
    if _is_locked(path):  # even a failed open raises RTS, which would reset a running Flock
        raise PortInUse(f"{path} {_IN_USE}")
    port = serial.Serial(baudrate=baud, timeout=0, write_timeout=1, exclusive=True)
    port.port, port.rts = path, rts
    try:
        port.open()
        # A pty would stay closed to everyone after this process had gone.
        if not os.ttyname(port.fileno()).startswith("/dev/pts/"):
            fcntl.ioctl(port, termios.TIOCEXCL)
    except (*PORT_ERRORS, ValueError) as error:
        port.close()
        otherwise = f"is not a serial port that runs at {baud} baud. Check the path."
        advice = _ADVICE.get(getattr(error, "errno", 0), otherwise)
        raise (PortInUse if advice == _IN_USE else TrackerError)(f"{path} {advice}") from error
    with suppress(ValueError, NotImplementedError):  # only some USB adapters have the setting
        port.set_low_latency_mode(True)
    return port


def read_waiting(fd: int) -> bytes:
    """All that has arrived, perhaps nothing. Raises OSError if the device has gone."""
    data = b""
    with suppress(BlockingIOError):
        data = piece = os.read(fd, _MAX_READ_BYTES)
        while len(piece) >= _TTY_BUFFER_BYTES and len(data) < _MAX_READ_BYTES:
            piece = os.read(fd, _MAX_READ_BYTES)
            data += piece
    if not data and not os.isatty(fd):  # an unplugged port reads as empty too, but is no tty
        raise OSError(errno.EIO, os.strerror(errno.EIO))
    return data


def ask(port: serial.Serial, command: bytes, length: int, timeout_s: float) -> bytes:
    """Send a command and return its reply, which is short if time ran out."""
    port.reset_input_buffer()
    port.write(command)
    reply, deadline = b"", time.monotonic() + timeout_s
    while len(reply) < length and wait_readable(port.fileno(), deadline):
        reply += port.read(length - len(reply))
    return reply


def drain(port: serial.Serial) -> bool:
    """Discard input until the line is quiet. False if it is still busy after half a second."""
    deadline = time.monotonic() + 0.5
    while wait_readable(port.fileno(), time.monotonic() + _QUIET_S):
        port.read(_MAX_READ_BYTES)
        if time.monotonic() > deadline:
            return False
    return True


def wait_readable(fd: int, deadline: float) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    remaining_s = deadline - time.monotonic()
    return remaining_s > 0 and bool(poller.poll(1000 * remaining_s))


def _is_locked(path: str) -> bool:
    """Whether some process holds a lock on the device, found without opening it."""
    try:
        node, locks = Path(path).stat(), Path("/proc/locks").read_text()
    except (OSError, ValueError):
        return False
    return f" {os.major(node.st_dev):02x}:{os.minor(node.st_dev):02x}:{node.st_ino} " in locks
