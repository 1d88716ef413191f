"""Files as release 0.1 wrote them, from a simulated wearer. They must open in every release."""

from pathlib import Path

import numpy as np
import pytest

from sealegs.edge.events import read_events
from sealegs.edge.model.file import load_model
from sealegs.firmware_io.samples import Kind, make_samples, merge
from sealegs.sim.bench.results import figures, read_result
from tests.support.streams import (
    assert_p_sick_varies,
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
    for name in ("p_sick", "risk"):
        expected = pytest.approx([event[name] for event in then], abs=0.02)
        assert [getattr(estimate, name) for estimate in now] == expected


def growing_sway():
    """A minute that takes the stored model through its whole range, where log.events saturates."""
    t = np.arange(3600) / 60
    (positions, angles), size = smooth_head(t), t[:, None] / 200
    poses = poses_of(positions[0] + size * (positions - positions[0]), size * angles)
    return body_samples(np.stack([poses] * 3, axis=1), 60)


def test_a_model_file_follows_a_growing_sway_as_it_did_then():
    now = of_type(events_of(growing_sway(), load_model(FORMAT_1 / "model.tflite")), "estimate")
    then = [e["p_sick"] for e in read_events(FORMAT_1 / "sway.events") if "p_sick" in e]
    assert [estimate.p_sick for estimate in now] == pytest.approx(then, abs=0.02)
    assert_p_sick_varies(now)


def test_a_saved_bench_run_opens_with_its_figures():
    saved = figures(read_result(FORMAT_1 / "bench.json"))
    assert (saved["p50_ms"], saved["peak_memory_mb"]) == pytest.approx((0.361, 304.45), rel=1e-3)
