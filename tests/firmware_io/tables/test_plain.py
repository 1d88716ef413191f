import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_io.samples import Contents, Kind, make_samples, merge
from firmware_io.tables.plain import write_plain
from firmware_io.tables.reader import Table
from tests.firmware_io.tables.loggers import POSES, T, read


def test_any_subset_of_the_apps_columns_with_blanks(tmp_path):
    table, samples = read(tmp_path, "t,turn_rate,report,mssq\n0,10,,22\n1,,3,\n2,30\n3,,,\n")
    assert table.contents == Contents(has_app_data=True)
    expected = merge(
        make_samples([0, 2], Kind.MOTION, [[np.nan, np.nan, 10], [np.nan, np.nan, 30]]),
        make_samples(1, Kind.REPORT, [3]),
        make_samples(0, Kind.MSSQ, [22]),
        make_samples(3, Kind.TICK),
    )
    for field in ("t", "kind", "values"):
        np.testing.assert_array_equal(samples[field], expected[field])


def test_reports_alone_a_minute_apart(tmp_path):
    _, samples = read(tmp_path, "t,report\n60,1\n120,4\n180,9\n")
    assert samples["t"].tolist() == [60, 120, 180]


def test_a_spreadsheet_error_is_not_taken_for_a_comment_or_header(tmp_path):
    _, samples = read(tmp_path, "t,speed\n#DIV/0!,0\n1,2\n2,#DIV/0!\n3,2\n4,2\n")
    assert samples["t"][samples["kind"] == Kind.MOTION].tolist() == [1, 3, 4]


def test_a_long_wait_before_the_first_pose(tmp_path):
    samples = merge(make_samples(T - 20, Kind.TICK), make_samples(T, Kind.HEAD, POSES))
    write_plain(tmp_path / "out.csv", [samples], Contents(("head",)))
    back = np.concatenate(list(Table(tmp_path / "out.csv").blocks()))
    assert back["kind"].tolist() == samples["kind"].tolist()


def test_signals_in_other_units(tmp_path):
    _, samples = read(tmp_path, "Time (s),Speed (km/h),Turn rate [rad/s]\n0,36,1\n1,36,1\n")
    np.testing.assert_allclose(samples["values"][0, :3], [10, np.nan, np.degrees(1)])


@pytest.mark.parametrize("block_count", [1, 7])
def test_every_kind_of_sample_comes_back_in_its_order(tmp_path, block_count):
    t, poses = np.arange(4 * len(T)) / 60, np.tile(POSES, (4, 1))
    samples = merge(
        make_samples(t, Kind.HEAD, poses),
        make_samples(t + 0.004, Kind.TORSO, poses[::-1]),
        make_samples(t, Kind.RIG, poses),
        make_samples([1, 2], Kind.MOTION, [[1.5, np.nan, np.nan]] * 2),
        make_samples([3, 4], Kind.PAUSE, [[1], [0]]),
        *(make_samples(5.001, kind) for kind in (Kind.TELEPORT, Kind.RECENTRE, Kind.NEW_WEARER)),
        *(make_samples(6, kind, [2]) for kind in (Kind.DROPPED, Kind.CORRUPT, Kind.REPORT)),
        make_samples(99, Kind.TICK),
    )
    samples["t"][samples["kind"] == Kind.RIG] -= 0.7  # the app was heard late
    contents = Contents(("head", "torso"), has_app_data=True)
    write_plain(tmp_path / "out.csv", np.array_split(samples, block_count), contents)
    table = Table(tmp_path / "out.csv")
    back = np.concatenate(list(table.blocks()))
    assert table.contents == contents
    assert back["kind"].tolist() == samples["kind"].tolist()
    np.testing.assert_allclose(back["t"], samples["t"], atol=1e-9)
    np.testing.assert_allclose(back["values"], samples["values"], atol=2e-7)


@given(st.lists(st.floats(-1e8, 1e8), min_size=1, max_size=20))
def test_numbers_are_written_as_python_would_round_them(tmp_path_factory, speeds):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    values = [[speed, np.nan, np.nan] for speed in speeds]
    write_plain(path, [make_samples(range(len(speeds)), Kind.MOTION, values)], Contents())
    header, *rows = path.read_text().splitlines()
    assert header == "t,speed"
    np.testing.assert_allclose([float(row.split(",")[1]) for row in rows], speeds, 0, 7e-8)
