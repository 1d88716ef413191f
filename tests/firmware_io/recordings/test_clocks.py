from datetime import datetime, timedelta

import numpy as np
import pytest

from sealegs import open_recording
from sealegs.base.errors import DataError, OpenQuestions
from sealegs.firmware_io.delimited import lines
from sealegs.firmware_io.recordings.logs import timed_rows
from sealegs.firmware_io.samples import Kind
from tests.support.loggers import OPENXR, T, assert_poses, read, table_text

POSE_NAMES = "x,y,z,qx,qy,qz,qw"
OVER_MIDNIGHT = [datetime(2024, 12, 31, 23, 59, 50) + timedelta(seconds=t) for t in T]


@pytest.fixture(params=["one block", "many blocks"], autouse=True)
def block_size(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(lines, "CHUNK_CHARS", 20_000)
        monkeypatch.setattr(timed_rows, "_FIRST_CHUNKS", 3)


def times_read(folder, times, name="time", **options):
    text = table_text(f"{name},{POSE_NAMES}", [times, *OPENXR])
    _, samples = read(folder, text, axes="openxr", **options)
    t = samples["t"][samples["kind"] == Kind.HEAD]
    return t - t[0]


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("timestamp", T + 1.7e9),
        ("timestamp", np.round(T * 1e3) + 1.7e12),
        ("timestamp", np.round(T * 1e6) + 1.7e15),
        ("timestamp", np.round(T * 1e9) + 2e9),
        ("timestamp", np.round(T * 1e9) + 2e12),
        ("timestamp", [638_400_000_000_000_000 + round(t * 1e7) for t in T]),
        ("t", T * 1e3),
        ("timestamp", [f"{45356.5 + t / 86400:.10f}" for t in T]),
        ("Time (min)", T / 60),
        ("millis", T * 1e3),
        ("Time (µs)", T * 1e6),
        ("Time.deltaTime", np.full(len(T), 1 / 60)),
    ],
)
def test_numeric_clocks(tmp_path, name, times):
    np.testing.assert_allclose(times_read(tmp_path, times, name), T, atol=6e-4)


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S.%f+02:00",
        "%d.%m.%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%Y.%m.%d-%H.%M.%S:%f",
        "%d %b %Y %H:%M:%S.%f",
        "%H:%M:%S:%f",
        "%M:%S.%f",
        "0 days %H:%M:%S.%f",
        "%Y%m%d%H%M%S%f",
    ],
)
def test_clocks_as_text(tmp_path, style):
    times = [moment.strftime(style) for moment in OVER_MIDNIGHT]
    np.testing.assert_allclose(times_read(tmp_path, times, "DateTime"), T, atol=2e-6)


@pytest.mark.parametrize("start", ["09:41:57", "13:59:57", "23:59:57", "10:00:45"])
@pytest.mark.parametrize(
    ("names", "style"),
    [
        ("Time", "{0:%H-%M-%S}-{1:03}"),
        ("Time", "{0.hour}:{0.minute}:{0.second}:{1}"),
        ("Time", "{0:%H:%M:%S}.{1}"),
        ("Hour,Minute,Second,Millisecond", "{0:%H,%M,%S},{1}"),
        ("Time,Milliseconds", "{0:%H:%M:%S},{1}"),
        ("ms,Time", "{1},{0:%H:%M:%S}"),
    ],
)
def test_packed_unpadded_and_split_clocks(tmp_path, start, names, style):
    moments = [datetime.fromisoformat(f"2024-03-05T{start}") + timedelta(seconds=t) for t in T]
    times = [style.format(moment, moment.microsecond // 1000) for moment in moments]
    np.testing.assert_allclose(times_read(tmp_path, times, names), T, atol=1.1e-3)


@pytest.mark.parametrize("start", ["09:41:57", "13:59:57", "23:59:57"])
@pytest.mark.parametrize(("unit", "point"), [("hhmmss", "."), ("hhmmssfff", "")])
def test_a_packed_clock_is_asked_about(tmp_path, start, unit, point):
    moments = [datetime.fromisoformat(f"2024-03-05T{start}") + timedelta(seconds=t) for t in T]
    times = [f"{moment:%H%M%S}{point}{moment.microsecond // 1000:03}" for moment in moments]
    with pytest.raises(OpenQuestions) as raised:
        times_read(tmp_path, times)
    assert raised.value.words == ("--time-unit", unit)
    np.testing.assert_allclose(times_read(tmp_path, times, time_unit=unit), T, atol=1.1e-3)


@pytest.mark.parametrize(
    "times", [(130501, 130516, 130531, 130546, 130601), (130501, 130601), (0, 100, 200)]
)
def test_a_plain_table_whose_times_may_not_be_seconds_is_asked_about(tmp_path, times):
    with pytest.raises(OpenQuestions, match="--time-unit"):
        read(tmp_path, table_text("t,speed", [times, [3] * len(times)]))


def test_two_clocks_that_disagree_are_asked_about(tmp_path):
    text = table_text(f"Time,GameTime,{POSE_NAMES}", [T / 2, T, *OPENXR])
    with pytest.raises(OpenQuestions, match="different speeds"):
        read(tmp_path, text)
    assert_poses(read(tmp_path, text, use=["time=gametime"])[1])


@pytest.mark.parametrize(("jump_s", "wearers"), [(-10, 2), (2e5, 2), (-0.5, 1), (1.7e9, 1)])
def test_a_clock_that_restarts_starts_a_wearer_and_one_that_is_set_does_not(
    tmp_path, jump_s, wearers
):
    (path := tmp_path / "runs.csv").write_text(
        table_text("time,speed", [T + jump_s * (T >= 10), T])
    )
    assert [len(own) for own in open_recording(path).by_wearer().values()] == [
        len(T) // wearers
    ] * wearers


def test_trimmed_fractions_are_not_taken_for_unpadded_ones(tmp_path):
    times = [f"1:05:{round(t, 3)}" for t in T.tolist()]
    np.testing.assert_allclose(times_read(tmp_path, times), T, atol=6e-4)


def test_minutes_and_seconds_with_two_decimals(tmp_path):
    times = [f"05:{t:05.2f}" for t in T]
    np.testing.assert_allclose(times_read(tmp_path, times), T, atol=6e-3)


def test_a_gap_of_forty_seconds_is_not_a_packed_clock(tmp_path):
    true = T + 40 * (T >= 10)
    np.testing.assert_allclose(times_read(tmp_path, true + 1210), true, atol=1e-6)


@pytest.mark.parametrize("start_ms", [0, 5000, 995_000])
def test_points_between_thousands(tmp_path, start_ms):
    times = [f"{start_ms + round(t * 1000):,}".replace(",", ".") for t in T]
    _, samples = read(tmp_path, table_text("Time (ms);speed", [times], "{};1,5"))
    np.testing.assert_allclose(samples["t"] - samples["t"][0], T, atol=6e-4)


def test_reports_by_the_minute(tmp_path):
    assert read(tmp_path, "Minute,FMS\n0,0\n1,2\n2,4\n")[1]["t"].tolist() == [0, 60, 120]


def test_newest_first_is_refused_as_that(tmp_path):
    with pytest.raises(DataError, match="oldest first"):
        times_read(tmp_path, T[::-1])


def test_epoch_nanoseconds_keep_every_digit(tmp_path):
    times = [1_700_000_000_123_456_789 + 16_666_667 * i for i in range(len(T))]
    np.testing.assert_allclose(np.diff(times_read(tmp_path, times)), 0.016666667, atol=1e-12)


def test_the_finer_of_two_clocks_is_used(tmp_path):
    columns = [[moment.strftime("%H:%M:%S") for moment in OVER_MIDNIGHT], T, *OPENXR]
    table, samples = read(tmp_path, table_text(f"Time,GameTime,{POSE_NAMES}", columns))
    assert "GameTime" in table.description
    assert_poses(samples)


@pytest.mark.parametrize("tick_s", [1 / 50, 0.05, 1.0])
def test_a_coarse_clock_is_spread_and_its_gaps_are_kept(tmp_path, tick_s):
    true = T + 5 * (T >= 10)
    t = times_read(tmp_path, np.floor(true / tick_s + 1e-9) * tick_s, "time_s")
    assert np.diff(t).min() > 0.01
    np.testing.assert_allclose(t, true, atol=max(0.02, tick_s / 8))


@pytest.mark.parametrize("wild", [0.0, 11.0, 9e9])
def test_a_wild_time_costs_only_its_own_row(tmp_path, wild):
    times = T.copy()
    times[600] = wild
    np.testing.assert_allclose(times_read(tmp_path, times), np.delete(T, 600), atol=1e-6)


@pytest.mark.parametrize("jump_s", [-10.0, -0.5, 1.7e9])
def test_time_carries_on_when_the_clock_restarts_or_is_set(tmp_path, jump_s):
    np.testing.assert_allclose(times_read(tmp_path, T + jump_s * (T >= 10)), T, atol=1e-4)


def test_a_row_of_totals_does_not_undo_a_split_clock(tmp_path):
    rows = "".join(f"13:00:0{i // 10},{i % 10}00,3\n" for i in range(30))
    _, samples = read(tmp_path, f"Time,Milliseconds,speed\n{rows}Total,13500,90\n")
    np.testing.assert_allclose(samples["t"][samples["kind"] == Kind.MOTION], np.arange(30) / 10)
