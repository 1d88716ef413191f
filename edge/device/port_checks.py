"""Checks on a serial port that do not open it, because opening a port can reset its tracker."""

import grp
import os
import pwd
import stat
import time
from contextlib import suppress
from pathlib import Path

from sealegs.base.errors import TrackerError

_TTY_STAMP_S = 8  # Linux moves a terminal's times on only when it is used in a new period this long
_TRAFFIC_S = 1


def usb_ports() -> list[Path]:
    return sorted(port for kind in ("USB", "ACM") for port in Path("/dev").glob(f"tty{kind}*"))


def check_access(port: Path) -> str:
    if not port.exists():
        others = "".join(f", or try {other}" for other in usb_ports())
        raise TrackerError(f"{port} does not exist. Plug it in{others}.")
    node, user = port.stat(), _user_name()
    if not stat.S_ISCHR(node.st_mode):
        raise TrackerError(f"{port} is not a serial port. Look in /dev/serial/by-id/.")
    if not os.access(port, os.R_OK | os.W_OK):
        raise TrackerError(f"{user} may not open {port}. {_access_fix(node, user)}")
    return f"{user} may open {port}"


def holder_of(port: Path) -> str | None:
    """Whoever has the port open, with or without a lock."""
    device, sees_all = os.path.realpath(port), True
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if device in _open_paths(process):
                name = (process / "comm").read_text(errors="replace").strip()
                return f"{name} (process {process.name})"
        except PermissionError:
            sees_all = False
        except OSError:  # it has just ended
            continue
    return None if sees_all or not _has_traffic(port) else "another user's program"


def _open_paths(process: Path) -> set[str]:
    paths = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            paths.add(str(descriptor.readlink()))
    return paths


def _has_traffic(port: Path) -> bool:
    """Other users' files are hidden, but their reads and writes show in the port's times."""
    if not port.is_char_device():
        return False
    used_s = _last_used_s(port)
    next_period_s = (used_s // _TTY_STAMP_S + 1) * _TTY_STAMP_S
    time.sleep(max(min(next_period_s - time.time(), _TTY_STAMP_S) + _TRAFFIC_S, 0))
    return _last_used_s(port) != used_s


def _last_used_s(port: Path) -> float:
    node = port.stat()
    return max(node.st_atime, node.st_mtime)


def _user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"user {os.getuid()}"


def _access_fix(node: os.stat_result, user: str) -> str:
    group = next((group for group in grp.getgrall() if group.gr_gid == node.st_gid), None)
    if not group or group.gr_name in ("root", "tty") or ~node.st_mode & 0o060:
        return (
            "It is not set up as a shared port; if it is a Pi's UART, turn its login shell off "
            "under Interface Options in `sudo raspi-config`."
        )
    if user in group.gr_mem:
        return f"Log out and in again, so that joining {group.gr_name} takes effect."
    return f"Run `sudo usermod -aG {group.gr_name} {user}` and log in again."
