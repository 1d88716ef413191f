import os
import shutil
import socket

import pytest

from sealegs.base.compiling.cache import cache_folder
from sealegs.edge.device.service_files import ServiceFiles


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def free_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def stage(tmp_path):
    """An empty staging root, but for a compile cache shared with the other tests."""
    layout = ServiceFiles(tmp_path / "root")
    layout.cache.parent.mkdir(parents=True)
    layout.cache.symlink_to(cache_folder())
    return layout


@pytest.fixture
def sysfs(tmp_path):
    """Lays out USB serial devices as Linux does, and returns the folder that stands for /sys."""
    root = tmp_path / "sys"

    def add_device(path, subsystem, **attributes):
        path.mkdir(parents=True, exist_ok=True)
        (root / subsystem).mkdir(parents=True, exist_ok=True)
        if not (path / "subsystem").exists():
            (path / "subsystem").symlink_to(os.path.relpath(root / subsystem, path))
        for name, value in ({"uevent": ""} | attributes).items():
            (path / name).write_text(f"{value}\n")
        return path

    def plug_in(name, socket, ids="0403:6001", serial=None, interface=0):
        vendor, product = ids.split(":")
        identity = {"idVendor": vendor, "idProduct": product} | (
            {"serial": serial} if serial else {}
        )
        usb = add_device(root / "devices/usb1" / socket, "bus/usb", **identity)
        port = add_device(usb / f"{socket}:1.{interface}", "bus/usb", bInterfaceNumber=interface)
        if name.startswith("ttyUSB"):
            timer = {"latency_timer": ""} if vendor == "0403" else {}  # udev does not truncate
            port = add_device(port / name, "bus/usb-serial", port_number=0, **timer)
        uevent = f"MAJOR=188\nMINOR={name[-1]}\nDEVNAME={name}"
        tty = add_device(port / "tty" / name, "class/tty", uevent=uevent)
        (tty / "device").symlink_to("../..")
        (root / "class/tty" / name).symlink_to(os.path.relpath(tty, root / "class/tty"))

    plug_in.root = root
    return plug_in
