import json
import os
import pty
import select
import socket
import subprocess
import sys
import termios
import tty
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from sealegs.base.compiling.cache import cache_folder
from sealegs.base.errors import TrackerError
from sealegs.edge.config import RunConfig
from sealegs.edge.device.doctor import Doctor
from sealegs.edge.device.port_checks import check_access, holder_of
from sealegs.edge.device.service_files import ServiceFiles
from sealegs.edge.model.file import SHIPPED
from sealegs.firmware_io.trackers.ports import open_port
from sealegs.sim.emulators import Emulator
from tests.support.streams import wearer_poses

pytestmark = pytest.mark.slow

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")


@pytest.fixture
def doctor(sealegs, tmp_path):
    """Findings by check. The staging root keeps it from any service on this machine."""

    def run(*words, status=0, **environment):
        words = ["doctor", *words, "--json", "--root", tmp_path]
        report = json.loads(sealegs(*words, status=status, env=os.environ | environment).stdout)
        assert report["ok"] == (status == 0)
        assert all(f["fix"] for f in report["findings"] if f["status"] == "failed")
        return {finding["check"]: finding for finding in report["findings"]}

    return run


@pytest.fixture
def port():
    """A pty held open with no lock, as `cat` would: the far end, the near end and its path."""
    far, near = pty.openpty()
    tty.setraw(near)
    yield far, near, os.ttyname(near)
    os.close(far)
    os.close(near)


@contextmanager
def unheld_port():
    far, near = pty.openpty()
    path = os.ttyname(near)
    os.close(near)
    yield far, path
    os.close(far)


def failures(findings):
    return [check for check, finding in findings.items() if finding["status"] == "failed"]


def as_nobody(function, path, meanwhile=lambda: None):
    """The result or error of a call by an unprivileged child, whose sleeps end in `meanwhile`."""
    code = (
        "import os, pathlib, sys, time\n"
        "time.sleep = lambda s, sleep=time.sleep: (sleep(s), input('slept\\n'))\n"
        f"from sealegs.edge.device.port_checks import {function.__name__} as f\n"
        f"os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})\n"
        "try: print(f(pathlib.Path(sys.argv[1])))\nexcept Exception as e: print(repr(e))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as child:
        while (line := child.stdout.readline().strip()) == "slept":
            meanwhile()
            print(file=child.stdin, flush=True)
    return line


def test_a_tracker_that_answers_passes_and_is_left_stopped(doctor):
    with Emulator("fastrak", wearer_poses(60, rate_hz=120)[:, :1], 120) as emulator:
        findings = doctor(emulator.url)
    assert {finding["status"] for finding in findings.values()} == {"ok"}
    assert "Fastrak sends poses" in findings["tracker"]["detail"]
    assert emulator.sent and not emulator.device.is_streaming


def test_a_silent_tracker_and_a_missing_port_each_get_their_fix(doctor):
    with unheld_port() as (_, path):
        findings = doctor(f"fastrak://{path}", "fastrak:///dev/absent?roles=torso", status=1)
    assert failures(findings) == ["port", "tracker"]
    assert "power" in findings["tracker"]["fix"] and "Plug it in" in findings["port"]["fix"]


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_port_in_use_is_left_exactly_as_it_was(doctor, port, is_locked):
    far, near, path = port
    with open_port(path, 9600) if is_locked else nullcontext():
        os.write(far, b"unread")
        before = termios.tcgetattr(near)
        findings = doctor(f"fastrak://{path}", status=1)
        assert f"process {os.getpid()}" in findings["tracker"]["detail"]
        assert termios.tcgetattr(near) == before
        assert select.select([far, near], [], [], 0)[0] == [near]
        assert os.read(near, 64) == b"unread"


def test_a_bare_port_is_sent_nothing(doctor, port):
    far, _, path = port
    findings = doctor(path)
    assert (findings["port"]["status"], findings["tracker"]["status"]) == ("ok", "skipped")
    assert not select.select([far], [], [], 0)[0]


@as_root
def test_another_users_hidden_reader_is_noticed_by_its_traffic(port):
    far, near, path = port

    def traffic():
        os.write(far, b"x")
        os.read(near, 1)

    assert as_nobody(holder_of, path, traffic) == "another user's program"
    with unheld_port() as (_, idle):
        os.utime(idle, (0, 0))
        assert as_nobody(holder_of, idle) == "None"


@as_root
def test_the_fix_for_a_closed_port_depends_on_its_group(port):
    path = Path(port[2])
    assert "login shell" in as_nobody(check_access, path)
    subprocess.run(["chgrp", "dialout", path], check=True)
    path.chmod(0o660)
    assert "usermod -aG dialout nobody" in as_nobody(check_access, path)


def test_a_file_is_no_port():
    with pytest.raises(TrackerError, match="not a serial port"):
        check_access(Path(__file__))


def test_a_damaged_model_fails_the_interpreter_check(doctor, tmp_path):
    (tmp_path / "cut.tflite").write_bytes((SHIPPED / "default.tflite").read_bytes()[:5000])
    assert failures(doctor("--model", tmp_path / "cut.tflite", status=1)) == ["interpreter"]


def test_an_interpreter_that_imports_but_cannot_run_fails(doctor, tmp_path):
    """A stand-in that fails as tflite-runtime 2.14 does under numpy 2."""
    (tmp_path / "ai_edge_litert").mkdir()
    (tmp_path / "ai_edge_litert/__init__.py").touch()
    (tmp_path / "ai_edge_litert/interpreter.py").write_text(
        "def Interpreter(**_): raise SystemError('returned a result with an exception set')"
    )
    findings = doctor(status=1, PYTHONPATH=str(tmp_path), SEALEGS_CACHE="/dev/null/cache")
    assert failures(findings) == ["interpreter", "cache"]
    assert "pip install ai-edge-litert" in findings["interpreter"]["fix"]


def test_a_package_that_does_not_import_is_a_finding(doctor, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs NumPy 2.5 or less')")
    findings = doctor(status=1, PYTHONPATH=str(tmp_path), SEALEGS_CACHE=str(tmp_path / "cache"))
    assert "Numba needs NumPy" in findings["kernels"]["detail"]


def test_it_says_where_the_kernels_are(doctor):
    assert doctor()["kernels"]["detail"].startswith(f"loaded from {cache_folder()}")


def test_the_services_settings_are_checked_unless_a_source_is_named(doctor, sealegs, tmp_path):
    layout = ServiceFiles(tmp_path)
    for folder in (layout.config.parent, layout.state, layout.cache.parent):
        folder.mkdir(parents=True)
    layout.cache.symlink_to(cache_folder())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        layout.config.write_text(f'sources = ["tcp://127.0.0.1:{taken.getsockname()[1]}"]')
        findings = doctor(status=1)
    assert failures(findings) == ["socket"]
    assert str(layout.cache) in findings["cache"]["detail"]

    layout.config.write_text("updat_hz = 2")
    text = sealegs("doctor", "--root", tmp_path, status=1).stdout
    assert text.startswith("FAILED  settings") and "Did you mean update_hz?" in text
    assert "user" not in doctor("udp://127.0.0.1:0")


class LiveLayout(ServiceFiles):
    is_staged = False


@pytest.mark.parametrize(
    ("state", "fix"), [("active", None), ("activating", "journalctl"), ("inactive", "enable --now")]
)
def test_the_services_state_decides_whether_its_tracker_is_tried(
    tmp_path, monkeypatch, port, state, fix
):
    """A script stands in for systemctl."""
    layout = LiveLayout(tmp_path)
    for folder in (layout.config.parent, layout.unit.parent, layout.state):
        folder.mkdir(parents=True)
    layout.unit.touch()
    layout.config.write_text(f'sources = ["fastrak://{port[2]}"]')
    (tmp_path / "systemctl").write_text(f"#!/bin/sh\necho {state}\n[ {state} = active ]")
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SEALEGS_CACHE", str(cache_folder()))  # both are put back afterwards
    monkeypatch.chdir(tmp_path)
    found = {finding.check: finding for finding in Doctor(RunConfig(), None, layout).examine()}
    if fix:
        assert fix in found["service"].fix and "in use" in found["tracker"].detail
    else:
        assert (found["service"].status, found["tracker"].status) == ("ok", "skipped")
