"""Files as a release first wrote them, from a simulated wearer. They must open in every release."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from sealegs.edge.events import read_events
from sealegs.edge.model.file import load_model, shipped_forecast
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.samples import Kind, make_samples, merge
from sealegs.sim.bench.results import figures, read_result
from tests.support.streams import (
    assert_score_varies,
    body_samples,
    events_of,
    head_samples,
    of_type,
    poses_of,
    ride,
    smooth_head,
)

FORMAT_1 = Path(__file__).with_name("format-1")


def test_an_event_log_opens_whole(sealegs):
    events = list(read_events(FORMAT_1 / "log.events"))
    assert {event["type"] for event in events} == {"hello", "estimate", "trial", "alert", "status"}
    assert [event["t"] for event in events if "p_sick" in event] == list(range(1, 26))
    assert "ALERT" in sealegs("events", FORMAT_1 / "log.events").stdout


def test_a_model_file_gives_the_answers_that_it_gave_then():
    head = head_samples(25)
    body = [make_samples(head["t"], kind, head["values"]) for kind in range(3)]
    samples = merge(*body, ride(25), make_samples(5, Kind.REPORT, [9]))
    now = of_type(events_of(samples, load_model(FORMAT_1 / "model.tflite")), "estimate")
    then = [event for event in read_events(FORMAT_1 / "log.events") if "p_sick" in event]
    assert [estimate.p_sick for estimate in now] == pytest.approx(
        [e["p_sick"] for e in then], abs=0.02
    )


def test_a_model_file_keeps_all_it_held_and_gets_todays_forecast(tmp_path, caplog):
    with zipfile.ZipFile(FORMAT_1 / "model.tflite") as archive:
        stored = json.loads(archive.read("sealegs.json"))
    model = load_model(FORMAT_1 / "model.tflite")
    assert (model.slope, model.intercept) == (stored["slope"], stored["intercept"])
    assert json.loads(json.dumps(asdict(model.card))) == stored["card"]
    assert model.forecast == shipped_forecast() | {"format_1": stored["forecast"]}
    assert not caplog.text

    stored["forecast"]["card"]["started_from"] = {}  # as `train` marked a refit
    (refitted := tmp_path / "refitted.tflite").write_bytes(model.flatbuffer)
    with zipfile.ZipFile(refitted, "a") as archive:
        archive.writestr("sealegs.json", json.dumps(stored))
    assert load_model(refitted).forecast["fitted"] == shipped_forecast()["fitted"]
    assert "`sealegs train` again" in caplog.text


def test_a_profile_opens_with_its_wearer():
    pipeline = Pipeline()
    pipeline.restore_profile(stored := (FORMAT_1 / "wearer.profile").read_bytes(), 1.8e9)
    assert pipeline.save_profile(1.8e9) == stored
    first = of_type(pipeline.push(ride(2)), "alert")[0]
    assert (first.level, first.evidence) == (2, ["motion", "mssq", "report", "profile"])


def growing_sway():
    """A minute that takes the stored model through its whole range, where log.events saturates."""
    t = np.arange(3600) / 60
    (positions, angles), size = smooth_head(t), t[:, None] / 200
    poses = poses_of(positions[0] + size * (positions - positions[0]), size * angles)
    return body_samples(np.stack([poses] * 3, axis=1), 60)


def test_a_model_file_follows_a_growing_sway_as_it_did_then():
    now = of_type(events_of(growing_sway(), load_model(FORMAT_1 / "model.tflite")), "estimate")
    then = [e["p_sick"] for e in read_events(FORMAT_1 / "sway.events") if "p_sick" in e]
    assert [e.p_sick for e in now if e.t >= 20] == pytest.approx(then, abs=0.02)
    assert_score_varies(now)


def test_a_saved_bench_run_opens_with_its_figures():
    saved = figures(read_result(FORMAT_1 / "bench.json"))
    assert (saved["p50_ms"], saved["peak_memory_mb"]) == pytest.approx((0.361, 304.45), rel=1e-3)
