"""The unit as systemd's tools read it, and its command line run as systemd would run it."""

import os
import re
import select
import signal
import socket
import subprocess
from contextlib import contextmanager
from itertools import takewhile

import pytest

from sealegs.edge.config import read_config
from sealegs.edge.device.service_files import ServiceFiles
from sealegs.edge.events import read_events
from sealegs.sim.emulators import Emulator
from tests.edge.device.conftest import free_port, needs
from tests.support.live_runs import App
from tests.support.streams import wearer_poses

pytestmark = pytest.mark.slow

WATCHDOG_S = 0.8


@pytest.fixture(scope="module")
def staged(tmp_path_factory, sealegs):
    """Installed with an empty compile cache, for a tracker that is not plugged in yet."""
    layout = ServiceFiles(tmp_path_factory.mktemp("root"))
    sources = [f"patriot://{layout.root}/port", f"udp://127.0.0.1:{free_port()}"]
    sealegs("install-service", *sources, "--root", layout.root)
    layout.config.write_text(layout.config.read_text().replace(":9751", f":{free_port()}"))
    return layout


def settings_of(layout, key):
    return re.findall(rf"^{key}=(.*)$", layout.unit.read_text(), re.M)


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


@contextmanager
def started(layout, *wrapper):
    """The process, and the socket on which it reports."""
    address = layout.root / "notify"
    address.unlink(missing_ok=True)
    environment = dict(pair.split("=") for pair in settings_of(layout, "Environment"))
    environment |= {"NOTIFY_SOCKET": str(address), "WATCHDOG_USEC": f"{WATCHDOG_S * 1e6:.0f}"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(address))
        manager.settimeout(120)
        with subprocess.Popen(
            [*wrapper, *settings_of(layout, "ExecStart")[0].split()],
            cwd=settings_of(layout, "WorkingDirectory")[0],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process, manager
            finally:
                process.kill()


def tracker_for(layout):
    return Emulator("patriot", wearer_poses(60, rate_hz=60)[:, :1], 60, link=layout.root / "port")


@needs("systemd-analyze", "systemctl")
def test_systemd_accepts_the_unit_and_starts_it_at_boot(staged):
    assert "sealegs" not in output_of("systemd-analyze", "verify", staged.unit)
    # The threshold is in tenths, on a scale from 0 (safest) to 10.
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=25", staged.unit)
    output_of("systemctl", f"--root={staged.root}", "enable", "sealegs")
    assert (staged.unit.parent / "multi-user.target.wants/sealegs.service").is_symlink()


def test_it_serves_apps_while_it_waits_for_its_tracker_and_keeps_them_over_a_restart(staged):
    url = read_config(staged.config)["sources"][1]
    with started(staged) as (process, manager), App(url) as app:
        assert manager.recv(64) == b"READY=1"
        app.send(speed=1, report=15)
        assert app.until("alert")["level"] == 2
        assert "does not exist" in next(line for line in process.stderr if "Waiting" in line)
        with tracker_for(staged):
            assert next(line for line in process.stderr if line.startswith("Connected"))
        process.terminate()
        assert process.wait(60) == 0
    with started(staged) as (process, manager), App(url) as app:
        assert manager.recv(64) == b"READY=1"
        app.send(speed=1)
        assert app.until("status")["level"] == 2
    for path in [*(staged.state / "events").iterdir(), staged.wearers]:
        path.unlink()
    assert settings_of(staged, "RuntimeDirectory") == [staged.wearers.parent.name]
    assert settings_of(staged, "RuntimeDirectoryPreserve") == ["yes"]


def test_it_starts_from_the_cache_pats_while_alive_and_stops_cleanly(staged):
    with tracker_for(staged), started(staged) as (process, manager):
        assert manager.recv(64) == b"READY=1"
        said = takewhile(lambda line: not line.startswith("Connected"), process.stderr)
        assert "Compiling" not in "".join(said) and process.poll() is None
        assert [manager.recv(64) for _ in range(3)] == [b"WATCHDOG=1"] * 3

        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        while select.select([manager], [], [], 0)[0]:  # those sent before it stopped
            manager.recv(64)
        assert not select.select([manager], [], [], WATCHDOG_S)[0]
        process.send_signal(signal.SIGCONT)
        assert manager.recv(64) == b"WATCHDOG=1"

        process.terminate()
        assert b"STOPPING=1" in iter(lambda: manager.recv(64), None)
        process.communicate(timeout=60)
    assert process.returncode == 0
    (log,) = (path for path in staged.state.rglob("*") if path.is_file())
    assert next(read_events(log))["type"] == "hello"
    log.unlink()


def system_calls(group):
    names = re.findall(
        r"^    ([@\w-]+)$", output_of("systemd-analyze", "syscall-filter", group), re.M
    )
    return set().union(*(system_calls(name) if name[0] == "@" else {name} for name in names))


@needs("strace", "systemd-analyze")
def test_it_needs_nothing_that_the_sandbox_forbids(staged, tmp_path):
    allowed, denied = (system_calls(g.lstrip("~")) for g in settings_of(staged, "SystemCallFilter"))
    trace = tmp_path / "trace"
    strace = ["strace", "-DfqqA", "-o", trace]  # -D leaves the service as the child
    with tracker_for(staged), started(staged, *strace) as (process, manager):
        assert [manager.recv(64) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
        assert next(line for line in process.stderr if line.startswith("Connected"))
        process.terminate()
        process.communicate(timeout=60)
    text = trace.read_text()
    for log in (staged.state / "events").iterdir():
        log.unlink()

    calls = set(re.findall(r"^\d+ +(\w+)\(", text, re.M))
    assert "mprotect" in calls and calls <= allowed - denied
    families = set(settings_of(staged, "RestrictAddressFamilies")[0].split())
    assert set(re.findall(r"socket\((AF_\w+)", text)) <= families
    written = set(re.findall(r'openat\(AT_FDCWD, "([^"]+)", O_(?:WRONLY|RDWR)', text))
    places = (staged.cache, staged.state, staged.wearers.parent, staged.root / "port")
    writable = (*map(str, places), "/dev/", "/tmp/")
    assert written and not {
        p for p in written if not p.startswith(writable) and "__pycache__" not in p
    }
