"""Reports and times as a Python or C program pushes them."""

import math

import pytest

from sealegs import Kind, Pipeline, UsageError
from tests.support.streams import of_type

POSE = [0, 1.6, 0, 0, 0, 0, 1]


def drive(pipeline, start_s, seconds):
    times = [start_s + i / 10 for i in range(10 * seconds)]
    return [event for t in times for event in pipeline.push_motion(t, speed=3, turn_rate=60)]


def ride_with(kind, value, stamp):
    pipeline = Pipeline()
    events = drive(pipeline, 500, 60) + pipeline.push_signal(stamp, kind, value)
    return events + drive(pipeline, 560, 10)


@pytest.mark.parametrize("stamp", [557, 0, 563, 1560, 1.8e9, 1.8e12, math.nan])
@pytest.mark.parametrize(
    ("kind", "value"), [(Kind.REPORT, 12), (Kind.MSSQ, 50), (Kind.NEW_WEARER, 0)]
)
def test_a_notice_is_taken_as_of_now(kind, value, stamp):
    assert (
        ride_with(kind, value, stamp)
        == ride_with(kind, value, 559.9)
        != ride_with(Kind.TICK, 0, 559.9)
    )


@pytest.mark.parametrize(("stamp", "start_s"), [(1.8e9, 20), (0, 1.8e9), (0, 5000), (math.nan, 20)])
def test_a_first_report_on_another_clock_does_not_set_the_clock(stamp, start_s):
    pipeline = Pipeline()
    events = pipeline.push_signal(stamp, Kind.REPORT, 12) + drive(pipeline, start_s, 5)
    assert [e.t for e in of_type(events, "estimate")] == pytest.approx([1, 2, 3, 4])
    assert of_type(events, "status")[-1].level == 2


def test_a_report_after_a_long_silence_is_fresh_when_play_resumes():
    pipeline = Pipeline()
    drive(pipeline, 0, 5)
    pipeline.push_signal(400, Kind.REPORT, 8)
    assert of_type(drive(pipeline, 400, 20), "status")[-1].level >= 1


def test_reports_alone_keep_the_time():
    pipeline = Pipeline()
    events = [e for t in (0, 60, 120) for e in pipeline.push_signal(1.8e9 + t, Kind.REPORT, 9)]
    assert of_type(events, "estimate")[-1].t == 119


@pytest.mark.parametrize("time_of", [lambda t: 1000 * t, lambda t: 5.0, lambda t: 1000 - t])
def test_times_that_cannot_be_seconds_get_a_status_that_says_so(time_of):
    pipeline = Pipeline()
    events = [event for i in range(144) for event in pipeline.push_pose(time_of(i / 72), POSE)]
    status = of_type(events, "status")[-1]
    assert status.state == "bad_clock" and "seconds" in status.advice


@pytest.mark.parametrize("t", [1.8e12, math.nan, -math.inf])
def test_a_time_that_is_far_too_large_is_an_error(t):
    with pytest.raises(UsageError, match="Give seconds"):
        Pipeline().push_pose(t, POSE)
    with pytest.raises(UsageError, match="Give seconds"):
        Pipeline().push_motion(t, speed=1)
