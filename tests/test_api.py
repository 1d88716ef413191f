"""The names of `sealegs`, used as docs/python.md shows, and misused."""

import re
import subprocess
import sys
from collections import namedtuple
from dataclasses import fields

import msgpack
import numpy as np
import pytest

import sealegs
from sealegs.edge.events import is_event_log
from sealegs.firmware_io.samples import merge
from tests.conftest import ROOT
from tests.support.streams import assert_score_varies, head_samples, ride

POSE = (0, 1.6, 0, 0, 0, 0, 1)
WRONG = [None, "x", b"\0", "a\0b", -1, 1e400, 10**400, [1], {"a": 1}, np.zeros((2, 7)), object()]


@pytest.fixture
def table(tmp_path):
    rows = "".join(f"{i / 2},{i % 5},30\n" for i in range(121))
    (path := tmp_path / "ride.csv").write_text(f"t,speed,turn_rate\n{rows}")
    return path


def test_the_documented_examples_run(tmp_path, table):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    command = [sys.executable, "-c", "\n".join(blocks)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Estimate(" in done.stdout and "Trial(" in done.stdout


def test_every_name_is_listed_and_so_is_every_type_that_is_returned(table):
    assert set(dir(sealegs)) == set(sealegs.__all__)
    exported = [getattr(sealegs, name) for name in dir(sealegs)]
    model, recording = sealegs.load_model(), sealegs.open_recording(table)
    returned = [model, model.card, model.features, recording, recording.contents]
    returned += [sealegs.parse_tracker("flock"), *sealegs.Pipeline().push(ride(40))]
    assert [value for value in returned if type(value) not in exported] == []


def test_paths_and_names_may_be_text(table, tmp_path):
    sealegs.load_model("demo").save(model := str(tmp_path / "mine.tflite"))
    assert sealegs.Pipeline(model).model == sealegs.Pipeline("demo").model
    assert len(sealegs.open_recording(str(table)).samples()) == 121
    assert (
        next(sealegs.read_events(str(ROOT / "tests/edge/format-1/log.events")))["type"] == "hello"
    )
    frame = bytes.fromhex("802000700008002000700008")
    assert len(sealegs.Decoder("flock?scale=36").decode(frame, 0.01)) == 1


def test_none_means_not_given():
    def dose(speed):
        pipeline = sealegs.Pipeline()
        events = [e for t in range(9) for e in pipeline.push_motion(t, speed, turn_rate=60)]
        return [event.dose for event in events if event.type == "estimate"]

    assert dose(None) == dose(float("nan")) and dose(None)[-1] > 0


def test_any_layout_of_samples_gives_the_same_events():
    samples = merge(head_samples(45), ride(45))
    doubled = np.repeat(samples, 2)
    frozen = np.frombuffer(samples.tobytes(), samples.dtype)
    first, *others = (sealegs.Pipeline().push(s) for s in (samples, doubled[::2], frozen))
    assert others == [first, first]
    assert_score_varies(first)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sealegs.read_events("absent"),
        lambda: list(sealegs.read_events(ROOT)),
        lambda: sealegs.Pipeline("absent"),
        lambda: sealegs.Pipeline(sealegs.Settings()),
        lambda: sealegs.Pipeline().push(np.zeros((3, 7))),
        lambda: sealegs.Pipeline().push_signal(0, sealegs.Kind.REPORT, 21),
        lambda: sealegs.Pipeline().push_signal(0, sealegs.Kind.HEAD),
    ],
)
def test_bad_input_raises_a_sealegs_error(call):
    with pytest.raises(sealegs.SealegsError):
        call()


def test_no_wrong_argument_leaks_another_error(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline, recording = sealegs.Pipeline(), sealegs.open_recording(table)
    calls = {
        sealegs.Pipeline: {"model": "demo", "settings": None, "contents": None},
        sealegs.Settings: {field.name: field.default for field in fields(sealegs.Settings)},
        sealegs.ReadOptions: {field.name: field.default for field in fields(sealegs.ReadOptions)},
        sealegs.Decoder: {"address": "flock"},
        sealegs.Decoder("flock").decode: {"data": b"", "arrival_s": 0.0},
        sealegs.load_model: {"source": "demo"},
        sealegs.open_recording: {"path": table, "options": None},
        sealegs.pack_event: {"event": None},
        sealegs.parse_tracker: {"url": "flock"},
        sealegs.read_events: {"path": table},
        recording.samples: {"wearer": 0},
        pipeline.model.save: {"path": "model.tflite"},
        pipeline.push: {"samples": None},
        pipeline.push_pose: {"t": 0, "pose": POSE, "role": "head"},
        pipeline.push_motion: {"t": 0, "speed": 0, "accel": 0, "turn_rate": 0},
        pipeline.push_signal: {"t": 0, "kind": sealegs.Kind.REPORT, "value": 0},
    }
    leaks = []
    for call, good in calls.items():
        for name, wrong in ((name, wrong) for name in good for wrong in WRONG):
            try:
                call(**good | {name: wrong})
            except sealegs.SealegsError:
                pass
            except Exception as error:
                leaks.append(f"{call.__name__}({name}={wrong!r:.20}): {error!r}")
    assert leaks == []


@pytest.mark.parametrize("count", [3, 15, 16, 18, 19, 40])
def test_an_event_of_any_length_packs(count, tmp_path):
    event = namedtuple("Long", [f"f{i}" for i in range(count)])("hello", 0, 0.1, *range(count - 3))
    packed = sealegs.pack_event(event)
    assert msgpack.unpackb(packed) == list(event)
    (log := tmp_path / "log").write_bytes(packed)
    assert is_event_log(log)
