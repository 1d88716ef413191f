"""The npm package under Node, and the page in Chromium with an emulated Quest 3."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sealegs.base.compiling.linker import WEB_IMPORTS
from sealegs.edge.model.file import SHIPPED
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.model_export.native.packing import pack_model
from tests.conftest import ROOT
from tests.model_export.native.conftest import require, ride_samples

pytestmark = pytest.mark.slow

SCRIPTS, WEB = Path(__file__).with_name("js"), ROOT / "deploy" / "web"


def node(script, *words):
    require("node")
    # Optimising on the main thread makes what is allocated the same on any machine.
    command = ["node", "--no-concurrent-recompilation", "--no-concurrent-osr", SCRIPTS / script]
    output = subprocess.check_output([*command, *words], timeout=500)
    return [json.loads(line) for line in output.splitlines()]


def assert_same_events(events, expected):
    """Within the tolerance that docs/quest.md states."""
    assert [event["type"] for event in events] == [event["type"] for event in expected]
    for event, reference in zip(events, expected, strict=True):
        for name, value in event.items():
            tolerance = 4 / 256 if name == "score" else 2e-6  # JSON lines have six decimals
            assert value == pytest.approx(reference[name], abs=tolerance), (name, reference)


@pytest.fixture(scope="module")
def modules():
    if not (WEB / "node_modules").is_dir():
        pytest.skip("needs npm, and then `make test`")
    return WEB / "node_modules"


@pytest.fixture(scope="module")
def visit(modules, libraries, tmp_path_factory):
    require("chromium")
    command = [sys.executable, WEB / "serve.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def run(name):
            folder = tmp_path_factory.mktemp(name)
            (seen,) = node("visit.mjs", name, shutil.which("chromium"), url, folder)
            assert not seen["errors"]
            assert all(re.fullmatch(rf"GET {url}[\w./]*", each) for each in seen["requests"])
            return seen, folder

        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("Open"))
            yield run
        finally:
            server.terminate()


def replayed_by(sealegs, table, count):
    _, *events = map(json.loads, sealegs("replay", table, "--json").stdout.splitlines())
    assert len(events) - count in (0, 1, 2)  # a replay also runs a tick on the very last sample
    return events[:count]


def test_the_module_gives_the_events_of_python(libraries, replayed):
    table, expected = replayed
    events = node("play.mjs", "replay", libraries["web"], table)
    assert_same_events(events, [event._asdict() for event in expected])
    assert (libraries["web"] / "sealegs.wasm").stat().st_size <= 150_000


def test_a_saved_ride_replays_with_another_model_and_two_wearers(libraries, model, tmp_path):
    settings, table = Settings(update_hz=5, content="intense"), tmp_path / "two.csv"
    (tmp_path / "model.bytes").write_bytes(pack_model(model, settings))
    samples = merge(ride_samples(), make_samples(30.003, Kind.NEW_WEARER))
    write_plain(table, [samples], Contents(("head",), has_app_data=True))
    events = node("play.mjs", "replay", libraries["web"], table, tmp_path / "model.bytes")
    pipeline, saved = Pipeline(model, settings), open_recording(f"{table}.saved.csv")
    expected = [event for _, block in saved.blocks() for event in pipeline.push(block)]
    assert_same_events(events, [event._asdict() for event in expected + pipeline.finish()])
    assert {event["wearer"] for event in events} == {0, 1}


def test_a_frame_allocates_nothing(libraries):
    (found,) = node("play.mjs", "garbage", libraries["web"])
    assert found["bytes"] < 1 and found["control"] >= 16


def test_each_mistake_is_told_what_to_do(libraries):
    (told,) = node("play.mjs", "mistakes", libraries["web"], SHIPPED / "default.tflite")
    advice = {
        "missing": "Serve it",
        "notWasm": "Check that the server",
        "notPacked": "sealegs pack",
        "misspelt": "caution",
        "order": "rise in that order",
        "word": "wild",
        "rating": "0 to 20",
        "text": "0 to 20",
        "time": "time in ms",
        "rig": "position and a quaternion",
    }
    assert {name: text for name, text in advice.items() if text in (told[name] or "")} == advice
    assert told["sound"] is None and {"exp"} <= set(told["imports"]) <= set(WEB_IMPORTS)


def test_the_manuals_example_passes_the_type_checker(libraries, modules, tmp_path):
    example = re.search(r"```js\n(.*?)```", (ROOT / "docs" / "web.md").read_text(), re.S)[1]
    given = """import * as THREE from "three";
    declare const renderer: THREE.WebGLRenderer, scene: THREE.Scene, camera: THREE.Camera;
    declare const rig: THREE.Group, moveRig: () => void, showRatingButtons: () => void;
    """
    shutil.copytree(libraries["web"], tmp_path / "node_modules" / "sealegs")
    (tmp_path / "node_modules" / "@types").symlink_to(modules / "@types")

    def errors(code):
        (tmp_path / "app.mts").write_text(given + code)
        command = [
            modules / ".bin" / "tsc",
            "--strict",
            "--noEmit",
            "--module",
            "node20",
            "app.mts",
        ]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert len(example.splitlines()) <= 10 and errors(example) == ""
    assert "'wild'" in errors(
        'import { Sealegs } from "sealegs"; Sealegs.load({settings: {content: "wild"}});'
    ).replace('"', "")


def test_a_ride_in_an_emulated_headset(visit, sealegs):
    seen, folder = visit("headset")
    for view, is_narrowed in (("entered", False), ("moving", True), ("stopped", False)):
        edge, middle = seen[view]
        assert middle > 30 and (edge < 10 if is_narrowed else edge > 30), view
    events, samples = seen["events"], open_recording(folder / "ride.csv").samples()
    assert_same_events(events, replayed_by(sealegs, folder / "ride.csv", len(events)))
    assert len({event.get("score") for event in events}) > 5
    assert samples["values"][samples["kind"] == Kind.REPORT, 0].tolist() == [16]
    assert Kind.RECENTRE in samples["kind"]
    assert max(event.get("speed", 0) for event in events) == pytest.approx(3, abs=0.2)
    assert seen["stored"] == 0


def test_a_ride_by_keys_and_mouse_at_phone_width(visit, sealegs):
    seen, folder = visit("desktop")
    assert seen["still"][0] > 60 and seen["moving"][0] < 60 and not seen["overflows"]
    assert_same_events(
        seen["events"], replayed_by(sealegs, folder / "ride.csv", len(seen["events"]))
    )
    first, not_kept, kept, forgotten = seen["risks"]
    assert kept > 70 and first == not_kept == forgotten < 10

    before, after = ROOT / "tests/edge/format-1/bench.json", folder / "latency.json"
    compared = sealegs("bench", "--compare", before, after, "-o", folder / "both.html").stdout
    assert "WebAssembly" in compared and "last byte to event, p99" in compared
    assert json.loads(after.read_text())["timings_us"]["last byte to event"]["count"] == 200


def test_the_page_says_what_to_do_when_it_cannot_go_on(visit):
    seen, _ = visit("refusals")
    assert "Quest's browser" in seen["noHeadset"] and "Allow it" in seen["refused"]
    assert "sealegs.wasm. Serve it" in seen["noLibrary"]
