"""A udev rule for the very USB adapter that a tracker is plugged into."""

import re
from pathlib import Path

from sealegs.edge.device.service_files import NAME, PORT_GROUP, render
from sealegs.firmware_io.trackers.address import TrackerAddress

_TTY_CLASS = Path("/sys/class/tty")
# Shorter ones, such as the CP2102's 0001, are the same on every unit. Other characters could
# end the rule's quotes or act as wildcards.
_UNIQUE_SERIAL = re.compile(r"[A-Za-z0-9_.:-]{6,}")


def stable_name(tracker: TrackerAddress) -> str:
    """The port's name under /dev. No two trackers share a role, so none share a name."""
    return f"{NAME}-{tracker.roles[0]}"


def udev_rule(tracker: TrackerAddress, tty_class: Path = _TTY_CLASS) -> str | None:
    """None unless the tracker's port is a USB device that is plugged in now."""
    port = (tty_class / Path(tracker.port).resolve().name / "device").resolve()
    interface = next((p for p in (port, port.parent) if (p / "bInterfaceNumber").is_file()), None)
    if interface is None:
        return None
    usb = interface.parent
    matches = {f"ATTRS{{{key}}}": _read(usb / key) for key in ("idVendor", "idProduct")}
    # An interface is named SOCKET:CONFIGURATION.NUMBER, as in 1-1.2:1.0.
    if _UNIQUE_SERIAL.fullmatch(serial := _read(usb / "serial")):
        matches |= {"ATTRS{serial}": serial, "DEVPATH": f"*:{interface.name.partition(':')[2]}/*"}
    else:
        matches["DEVPATH"] = f"*/{interface.name}/*"
    if number := _read(port / "port_number"):
        matches["ATTR{device/port_number}"] = number
    return render(
        "adapter.rules",
        matches=", ".join(f'{key}=="{value}"' for key, value in matches.items()),
        name=stable_name(tracker),
        group=PORT_GROUP,
        latency=', ATTR{device/latency_timer}="1"' if (port / "latency_timer").exists() else "",
    )


def _read(attribute: Path) -> str:
    return attribute.read_text(errors="replace").rstrip() if attribute.is_file() else ""
