"""Files as release 0.1 wrote them, from a simulated wearer. They must open in every release."""

from pathlib import Path

import pytest

from sealegs.edge.events import read_events
from sealegs.edge.model.file import load_model
from sealegs.firmware_io.samples import Kind, make_samples, merge
from tests.support.streams import events_of, head_samples, of_type, ride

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
