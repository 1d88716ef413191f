"""The Unity package under Mono: against the real library, a real `sealegs run`, and stubs."""

import json
import os
import platform
import random
import re
import socket
import subprocess
import sys
import tarfile
import threading
from contextlib import contextmanager

import msgpack
import pytest

from sealegs.edge.kernels.event_schema import Evidence
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Kind
from sealegs.firmware_io.sockets import parse_socket
from sealegs.model_export.native.packing import pack_model
from tests.conftest import ROOT, SEALEGS
from tests.model_export.native.conftest import (
    RIDE_S,
    SETTINGS,
    assert_close,
    python_events,
    require,
)
from tests.support.live_runs import STOPPED_CLOCK
from tools.figures.native import differences

pytestmark = pytest.mark.slow

PACKAGE = ROOT / "deploy" / "unity" / "package"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="loads the x86-64 library")


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    """The core is compiled by itself, as Unity does, so it cannot lean on UnityEngine."""
    require("mcs", "mono")
    folder = tmp_path_factory.mktemp("mono")
    core = sorted(PACKAGE.glob("Runtime/Core/*.cs"))
    rest = [*set(PACKAGE.rglob("*.cs")) - set(core), *ROOT.glob("tests/**/csharp/*.cs")]
    for words in (["-t:library", "-out:Core.dll", *core], ["-r:Core.dll", "-out:App.exe", *rest]):
        subprocess.run(["mcs", "-warnaserror", *words], cwd=folder, check=True)
    return ["mono", folder / "App.exe"]


def play(harness, *words, library=""):
    environment = os.environ | {"LD_LIBRARY_PATH": str(library)}
    output = subprocess.check_output([*harness, *words], env=environment, timeout=120)
    return [json.loads(line) for line in output.splitlines()]


@contextmanager
def runtime(url, *words, program=SEALEGS):
    command = [*program, "run", url, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            listening = next(line for line in process.stderr if line.startswith(b"Listening"))
            yield listening.split()[-1].decode()
        finally:
            process.terminate()
        assert b"The app at" not in process.stderr.read()


def assert_no_garbage(end):
    assert end["control"] >= 100  # the counter does see an allocation
    assert end["allocated"] == 0


@on_x86
def test_the_library_gives_the_events_of_python(harness, libraries, model, replayed):
    table, expected = replayed
    *events, end = play(harness, "replay", "library", table, library=libraries["linux-x86_64"])
    assert_close(differences(events, expected, model))
    assert_no_garbage(end)


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_the_channel_gives_the_events_of_python(harness, model, ride_table, scheme):
    flags = [
        f"--{name.replace('_', '-')}={getattr(SETTINGS, name)}"
        for name in ("update_hz", "caution", "warning", "seed")
    ]
    with runtime(f"{scheme}://127.0.0.1:0", *flags, program=STOPPED_CLOCK) as url:
        *events, end = play(harness, "replay", url, ride_table)
    expected = python_events(model, open_recording(ride_table).samples())
    assert events[-1]["t"] >= RIDE_S - 2
    # The app may leave before the last events reach it.
    events = [event for event in events if event["t"] < RIDE_S - 2.05]
    expected = [event for event in expected if event.t < RIDE_S - 2.05]
    worst = differences(events, expected, model)
    assert max(worst.values()) <= 0.02, worst
    assert_no_garbage(end)


@on_x86
@pytest.mark.parametrize("head", ["xr", "simulator"])
def test_a_kept_monitor_drives_a_later_scenes_vignette(harness, libraries, model, ride_table, head):
    lines = play(harness, "scene", head, ride_table, library=libraries["linux-x86_64"])
    *events, end, warning, scene = lines
    assert "add a Sealegs Monitor" in warning["text"]  # once it has been disabled
    assert len({event.get("score") for event in events}) > 5
    assert scene["recentres"] == (head == "xr")
    expected = python_events(model, open_recording(ride_table).samples())
    last = [event for event in expected if event.type == "estimate"][-1]
    assert end["risk"] == pytest.approx(last.risk, abs=0.01)
    assert end["mitigation"] == pytest.approx(last.mitigation, abs=0.05)
    assert end["level"] == 2
    assert 0 < end["steepest"] < 0.15
    assert scene["narrowed"] < 0.7 * scene["open"] and scene["disabled"] == scene["open"]
    assert scene["paused_asleep"] and not scene["paused_awake"]
    assert_no_garbage(end)


@on_x86
def test_the_inspector_sets_the_model_and_thresholds(harness, libraries, model, tmp_path):
    def ride(content, *thresholds):
        (tmp_path / "model").write_bytes(content)
        words = "inspector", tmp_path / "model", *map(str, thresholds)
        return play(harness, *words, library=libraries["linux-x86_64"])

    packed = pack_model(model, Settings(update_hz=5))
    *alerts, end = ride(packed, 0.6, 0.65)
    assert [alert["probability"] for alert in alerts] == pytest.approx([0.6, 0.65], abs=0.01)
    assert end["estimates"] == pytest.approx(5 * 300, abs=2) and end["asks"] > 0
    assert "sealegs pack" in ride(model.flatbuffer, 0.4, 0.45)[0]["text"]
    assert "Warning above that" in ride(packed, 0.6, 0.45)[0]["text"]


@on_x86
def test_the_monitor_keeps_only_the_profiles_that_it_is_asked_to(harness, libraries, tmp_path):
    def visit(*names):
        return play(harness, "keep", tmp_path, *names, library=libraries["linux-x86_64"])

    assert visit("-")[0]["risk"] < 0.2 and not any(tmp_path.iterdir())
    assert max(each["risk"] for each in visit("Zoë", "../other", "-")) < 0.2
    files = sorted((tmp_path / "Sealegs").iterdir())
    assert [path.name for path in files] == [
        "wearer-%2E%2E%2Fother.profile",
        "wearer-zo%C3%AB.profile",
    ]
    assert min(each["risk"] for each in visit("../other", " ZOË")) > 0.7
    files[1].write_bytes(b"damaged")
    warning, fresh = visit("Zoë")
    assert "damaged" in warning["text"] and fresh["risk"] < 0.2
    assert next(tmp_path.rglob("*.unread")).read_bytes() == b"damaged"
    assert visit("Zoë", "!", "new")[-1]["risk"] < 0.2 and not files[1].exists()


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_it_says_so_fades_and_reconnects_when_the_runtime_stops(harness, scheme):
    def wait_for(kind):
        return next(line for line in map(json.loads, app.stdout) if line["type"] == kind)

    with runtime(f"{scheme}://127.0.0.1:0") as url:
        command = ["timeout", "120", *harness, "live", url]
        app = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert wait_for("mitigating")["level"] == 2
    with app:
        problem = wait_for("problem")
        assert f"Nothing answers at {url}" in problem["problem"] and problem["mitigation"] > 0.5
        faded = wait_for("faded")
        assert faded["last"] < 0.15 and (faded["risk"], faded["level"]) == (None, 0)
        with runtime(url):
            assert wait_for("problem")["problem"] is None
            assert wait_for("alert")["evidence"] & Evidence.MSSQ  # the new runtime was told it
            wait_for("mitigating")
        app.communicate()
    assert app.returncode == 0


@on_x86
@pytest.mark.parametrize("backend", ["library", "channel"])
def test_a_wearer_is_asked_and_remembered(harness, libraries, tmp_path, backend):
    with runtime("tcp://127.0.0.1:0", "--profiles", tmp_path, program=STOPPED_CLOCK) as url:
        address = url if backend == "channel" else backend
        first, other, again, end = play(
            harness, "visits", address, library=libraries["linux-x86_64"]
        )
    assert first["asks"] == 1 and other["risk"] < 0.2 and again["risk"] > first["risk"] - 0.1 > 0.3
    assert (end["damaged"], end["restored"]) == (0, backend == "library")


def test_each_report_gets_through_a_lossy_link_once(harness, tmp_path):
    def relay():
        rng, app = random.Random(0), None
        while front.recv(2048, socket.MSG_PEEK):
            data, sender = front.recvfrom(2048)
            app = app if sender == back else sender
            for _ in range(rng.choice([0, 0, 1, 2])):
                front.sendto(data, app if sender == back else back)

    path = tmp_path / "heard.slrec"
    with (
        runtime("udp://:0", "--record", path) as url,
        socket.socket(type=socket.SOCK_DGRAM) as front,
    ):
        back = parse_socket(url).where
        front.bind(("127.0.0.1", 0))
        (relaying := threading.Thread(target=relay, daemon=True)).start()
        play(harness, "tell", f"udp://127.0.0.1:{front.getsockname()[1]}")
        front.sendto(b"", front.getsockname())
        relaying.join()
    said = [
        s[s["kind"] == Kind.REPORT]["values"][:, 0].tolist()
        for s in open_recording(path).by_wearer().values()
    ]
    assert said == [[3, 15], [1, 2]]


def test_a_peer_that_talks_nonsense_and_never_reads_does_not_stop_the_frames(harness):
    estimate = ["estimate", 70000, 1.0, None, 0.25, -3, 0.0, {"added": ["later", -200]}]
    stream = b"".join(map(msgpack.packb, (["weather", 0, 1.0], [], "x" * 300, estimate)))
    done = threading.Event()

    def serve():
        with server.accept()[0] as connection:
            for byte in stream:  # so that events arrive in pieces
                connection.send(bytes([byte]))
            connection.send(b"\xdd\xff\xff\xff\xff\xc1")
            done.wait()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        lines = play(harness, "rush", f"tcp://127.0.0.1:{server.getsockname()[1]}", "wait")
        done.set()
    assert [line["risk"] for line in lines[:-1]] == [0.25]
    assert "Nothing answers" in lines[-1]["problem"]


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("library", "did not load"),
        ("127.0.0.1:9750", "not an address"),
        ("udp://pi", "not an address"),
    ],
)
def test_a_back_end_that_cannot_start_is_a_problem_not_an_exception(harness, address, reason):
    (end,) = play(harness, "rush", address)
    assert reason in end["problem"] and end["mitigation"] == 0


def test_the_package_packs_with_no_system_package_and_is_whole(libraries, tmp_path):
    command = [sys.executable, PACKAGE.with_name("pack.py"), "-o", tmp_path]
    output = subprocess.check_output(command, env=os.environ | {"PATH": ""}, text=True)
    with tarfile.open(output.splitlines()[-1]) as archive:
        files = {e.name.removeprefix("package/"): archive.extractfile(e).read() for e in archive}
    manifest = json.loads(files["package.json"])
    assert re.fullmatch(r"\d+\.\d+\.\d+", manifest["version"])
    assert f"{manifest['samples'][0]['path']}/SealegsVignette.cs" in files
    plugins = {
        "Android/libsealegs.so": (b"\x7fELF", "CPU: ARM64\n        Is16KbAligned: true"),
        "Linux/libsealegs.so": (b"\x7fELF", "OS: Linux"),
        "Windows/sealegs.dll": (b"MZ", "OS: Windows"),
        "macOS/libsealegs.dylib": (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", "OS: OSX"),  # Mach-O for arm64
    }
    imported = set(re.findall(r"extern \w+ (\w+)", files["Runtime/Core/NativeBackend.cs"].decode()))
    for name, (mark, setting) in plugins.items():
        library, meta = files[f"Runtime/Plugins/{name}"], files[f"Runtime/Plugins/{name}.meta"]
        assert library.startswith(mark) and setting in meta.decode()
        assert imported and all(function.encode() + b"\0" in library for function in imported)
    for name in files:
        if name.startswith("Runtime") and not name.endswith(".meta"):
            assert f"{name}.meta" in files and f"{name.rpartition('/')[0]}.meta" in files
    guids = [re.search(rb"guid: (\w{32})\n", files[n])[1] for n in files if n.endswith(".meta")]
    assert len(set(guids)) == len(guids)
    # Users' scenes refer to the component by this, so it must never change.
    assert b"guid: 9987ef6352df805e79eb4b8fc9dc6bf5" in files["Runtime/SealegsMonitor.cs.meta"]
