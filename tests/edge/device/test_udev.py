"""The rule goes through the real udevadm, in a private mount namespace with a simulated /sys."""

import grp
import os
import re
import shutil
import subprocess
import tomllib

import pytest

from sealegs.edge.device.udev import udev_rule
from sealegs.firmware_io.trackers.address import parse_tracker
from tests.conftest import SEALEGS
from tests.edge.device.conftest import needs

UNSHARE = ["unshare", "--map-root-user", "--mount"]
UDEVADM_TEST = """
mount --bind "$1" /sys
for folder in /dev /run /etc/udev/rules.d; do mount -t tmpfs none $folder; done
printf %s "$2" > /etc/udev/rules.d/70-sealegs-head.rules
echo 'SUBSYSTEM=="tty", GROUP="plugdev"' > /etc/udev/rules.d/99-other.rules
udevadm test /sys/class/tty/$3
"""


@pytest.fixture
def isolated():
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs mount namespaces")

    def run(script, *words):
        command = [*UNSHARE, "sh", "-ec", script, "sh", *map(str, words)]
        environment = os.environ | {"SYSTEMD_DEVICE_VERIFY_SYSFS": "0"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def claims(isolated, sysfs):
    def run(rule, name):
        done = isolated(UDEVADM_TEST, sysfs.root, rule, name)
        assert not re.search(r"sealegs-head\.rules:\d+.*(Invalid|Failed|ignoring)", done.stderr)
        is_named = "/dev/sealegs-head" in done.stdout
        assert ("ID_MM_DEVICE_IGNORE=1" in done.stdout) == is_named
        groups = re.findall(r"rules:\d+ GROUP (\d+)", done.stderr)
        assert (groups[-1] == str(grp.getgrnam("dialout").gr_gid)) == is_named
        return is_named

    return run


def rule_for(name, sysfs):
    return udev_rule(parse_tracker(f"flock:///dev/{name}"), sysfs.root / "class/tty")


@needs("udevadm")
def test_an_ftdi_rule_follows_its_adapter_and_takes_no_other(sysfs, claims):
    sysfs("ttyUSB0", "1-1", serial="FT9XK2QA", interface=1)
    rule = rule_for("ttyUSB0", sysfs)
    shutil.rmtree(sysfs.root)
    sysfs("ttyUSB0", "1-1", serial="A50285BI", interface=1)  # same make, same socket
    sysfs("ttyUSB1", "1-2", serial="FT9XK2QA", interface=0)  # the adapter's other port
    sysfs("ttyUSB2", "1-2", serial="FT9XK2QA", interface=1)
    names = ["ttyUSB0", "ttyUSB1", "ttyUSB2"]
    assert [claims(rule, name) for name in names] == [False, False, True]
    timers = [sysfs.root / "class/tty" / name / "device/latency_timer" for name in names]
    assert [timer.read_text().strip() for timer in timers] == ["", "", "1"]


@needs("udevadm")
@pytest.mark.parametrize(
    ("kind", "ids", "serial"),
    [
        ("ttyUSB", "1a86:7523", None),
        ("ttyUSB", "10c4:ea60", "0001"),
        ("ttyACM", "2341:8036", 'HID*", RUN+="/bin/false'),
    ],
)
def test_an_adapter_with_no_usable_serial_is_known_by_its_socket(sysfs, claims, kind, ids, serial):
    sysfs(f"{kind}0", "1-1.2", ids, serial)
    sysfs(f"{kind}1", "1-1.3", ids, serial)
    rule = rule_for(f"{kind}0", sysfs)
    assert "RUN" not in rule and "latency_timer" not in rule
    assert claims(rule, f"{kind}0") and not claims(rule, f"{kind}1")


def test_a_port_that_is_absent_or_not_usb_gets_no_rule(sysfs):
    (sysfs.root / "class/tty/ttyAMA0/device").mkdir(parents=True)
    assert rule_for("ttyAMA0", sysfs) is None
    assert rule_for("ttyUSB0", sysfs) is None


def test_the_installer_uses_the_stable_name_and_keeps_it_while_unplugged(
    sysfs, isolated, stage, sealegs
):
    sysfs("ttyUSB7", "1-1", serial="FT9XK2QA")
    words = ["install-service", "flock:///dev/ttyUSB7?sensors=3", "--root", stage.root]
    # The class folder's links are relative, so make them hold wherever it is mounted.
    link = sysfs.root / "class/tty/ttyUSB7"
    device = link.resolve()
    link.unlink()
    link.symlink_to(device)
    isolated('mount --bind "$1" /sys/class/tty; shift; exec "$@"', link.parent, *SEALEGS, *words)
    sealegs(*words)
    sources = tomllib.loads(stage.config.read_text())["sources"]
    assert sources == ["flock:///dev/sealegs-head?sensors=3"]
    assert "FT9XK2QA" in (stage.rules / "70-sealegs-head.rules").read_text()
