from datetime import datetime, timedelta

import numpy as np
import pytest

from firmware_io.samples import Kind
from firmware_io.tables import source, text
from tests.firmware_io.tables.loggers import OPENXR, T, assert_poses, read, table_text

POSE_NAMES = "x,y,z,qx,qy,qz,qw"
OVER_MIDNIGHT = [datetime(2024, 12, 31, 23, 59, 50) + timedelta(seconds=t) for t in T]


@pytest.fixture(params=["one block", "many blocks"], autouse=True)
def block_size(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(text, "CHUNK_CHARS", 20_000)
        monkeypatch.setattr(source, "_FIRST_CHUNKS", 3)


def times_read(folder, times, name="time"):
    _, samples = read(folder, table_text(f"# OpenXR\n{name},{POSE_NAMES}", [times, *OPENXR]))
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
    ],
)
def test_clocks_as_text(tmp_path, style):
    times = [moment.strftime(style) for moment in OVER_MIDNIGHT]
    np.testing.assert_allclose(times_read(tmp_path, times, "DateTime"), T, atol=2e-6)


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
