import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sealegs import open_recording
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from tests.support.loggers import POSES, T, assert_poses, read, table_text

PLAIN_HEAD = "t,head_x,head_y,head_z,head_qx,head_qy,head_qz,head_qw"


def test_any_subset_of_the_apps_columns_with_blanks(tmp_path):
    table, samples = read(tmp_path, "t,turn_rate,report,mssq\n0,10,,22\n1,,3,\n1.5,30\n3,,,\n")
    assert table.contents == Contents(has_app_data=True)
    expected = merge(
        make_samples([0, 1.5], Kind.MOTION, [[np.nan, np.nan, 10], [np.nan, np.nan, 30]]),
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
    back = np.concatenate(list(open_recording(tmp_path / "out.csv").table.blocks()))
    assert back["kind"].tolist() == samples["kind"].tolist()


def test_signals_in_other_units(tmp_path):
    _, samples = read(tmp_path, "Time (s),Speed (km/h),Turn rate [rad/s]\n0,36,1\n1,36,1\n")
    np.testing.assert_allclose(samples["values"][0, :3], [10, np.nan, np.degrees(1)])


def test_acceleration_in_g_and_a_yaw_rate_that_is_not_a_gyros(tmp_path):
    rows = "\n0,0.5,1,0\n1,0.5,1,0\n"
    _, samples = read(tmp_path, "t,Acceleration (g),yaw_rate_rad_s,other" + rows)
    np.testing.assert_allclose(samples["values"][0, 1:3], [4.903325, np.degrees(1)])
    _, samples = read(tmp_path, "t,Acceleration (g),yaw_rate,pitch_rate" + rows)
    assert np.isnan(samples["values"][0, 2])


def test_near_misses_are_named(tmp_path):
    table, _ = read(
        tmp_path, "t,speed,turnrte,reprot,Accel (gal),score\n0,1,1,1,1,1\n1,1,1,1,1,1\n"
    )
    assert table.description.endswith("unit): turnrte, reprot, Accel (gal)")


@pytest.mark.parametrize(("name", "top"), [("report", 20), ("MSSQ", 54)])
def test_ratings_off_their_scale_are_refused(tmp_path, name, top):
    assert read(tmp_path, f"t,{name}\n0,0\n60,{top}\n")[1]["values"][1, 0] == top
    with pytest.raises(DataError, match=f"{name} reaches {top + 1}.* 0-{top}"):
        read(tmp_path, f"t,{name}\n0,0\n60,{top + 1}\n")


@pytest.mark.parametrize(("name", "step", "rows"), [("speed", 100, 50), ("report", 60_000, 5)])
def test_t_in_milliseconds_is_not_taken_for_seconds(tmp_path, name, step, rows):
    text = table_text(f"t,{name}", [np.arange(rows) * step, np.ones(rows)])
    with pytest.raises(DataError, match="--time-unit"):
        read(tmp_path, text)
    assert read(tmp_path, text, time_unit="ms")[1]["t"][1] == step / 1000


def test_centimetres_are_not_taken_for_metres_but_a_large_world_is_read(tmp_path):
    text = table_text(PLAIN_HEAD, [T, *POSES[:, :3].T * 100, *POSES[:, 3:].T])
    with pytest.raises(DataError, match="--units"):
        read(tmp_path, text)
    assert_poses(read(tmp_path, text, units="cm")[1])
    flying = np.add(POSES, (5000, 150, 0, 0, 0, 0, 0)) + np.outer(T, (30, 0, 0, 0, 0, 0, 0))
    assert_poses(read(tmp_path, table_text(PLAIN_HEAD, [T, *flying.T]))[1], flying)


def test_a_unit_in_a_name_is_converted_or_refused(tmp_path):
    header = "time,x (ft),y (ft),z (ft),qx,qy,qz,qw"
    text = table_text(header, [T, *POSES[:, :3].T / 0.3048, *POSES[:, 3:].T])
    assert_poses(read(tmp_path, text)[1])
    with pytest.raises(DataError, match=r"unknown unit, yd.*--units"):
        read(tmp_path, text.replace("ft", "yd"))


def test_seldom_logged_motion_holds_between_other_rows(tmp_path):
    speeds = [t / 5 + 1 if t % 5 == 0 else "" for t in T]
    _, samples = read(tmp_path, table_text(PLAIN_HEAD + ",speed", [T, *POSES.T, speeds]))
    motion = samples[samples["kind"] == Kind.MOTION]
    assert motion["t"].tolist() == np.arange(0, 20, 0.5).tolist()
    assert motion["values"][:, 0].tolist() == (motion["t"] // 5 + 1).tolist()
    assert np.diff(samples["t"]).min() >= 0
    assert_poses(samples)


def test_a_gap_in_densely_logged_motion_stays_a_gap(tmp_path):
    _, samples = read(tmp_path, table_text("t,speed", [T + 30 * (T > 10), 0 * T + 1]))
    assert len(samples) == len(T)


def test_a_seldom_logged_rig_is_refused(tmp_path):
    with pytest.raises(DataError, match="once a second"):
        read(tmp_path, table_text("Time (s),rig_x,rig_z", [T * 300, T, T]))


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
    table = open_recording(tmp_path / "out.csv").table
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
