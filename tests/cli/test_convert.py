import json

import msgpack
import numpy as np
import pytest

from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind
from sealegs.sim.emulators import encode
from tests.support.loggers import simulated_head
from tests.support.streams import assert_score_varies


@pytest.fixture
def replayed(sealegs):
    def replay(path):
        lines = sealegs("replay", path, "--json").stdout.splitlines()
        return [event for event in map(json.loads, lines) if event["type"] != "hello"]

    return replay


def assert_same_events(before, after, has_score=True):
    assert len(before) > 20
    if has_score:
        assert_score_varies(before)
    for old, new in zip(before, after, strict=True):
        assert new == {
            name: pytest.approx(value, rel=1e-3, abs=2e-3) if isinstance(value, float) else value
            for name, value in old.items()
        }


def save_session(path, hosts):
    """A Flock with two sensors for 30 s, and apps that move, pause, teleport and report."""
    t, poses, _ = simulated_head(seconds=30)
    url = "flock:///dev/ttyUSB0?sensors=2"
    header = {"trackers": [url], "has_app": True, "settings": {}}
    writer = SessionWriter(path, header, limit_bytes=1e8)
    writer.add((EntryKind.CONNECT, 0.0, 0, url.encode()))
    frames = encode("flock", np.stack([poses, poses[::-1]], axis=1) - [0, 1.5, 0, 0, 0, 0, 0])
    news = {
        100: {"report": 4},
        300: {"pause": True},
        500: {"pause": False},
        900: {"teleport": True},
    }
    for i, frame in enumerate(frames):
        writer.add((EntryKind.BYTES, t[i], 0, frame))
        rig = [t[i] ** 2 / 10 + 0.3 * (i >= 900), 0, 0, 0, 0, 0, 1]
        message = msgpack.packb({"t": t[i], "rig": rig, **news.get(i, {})})
        for host in hosts:
            writer.add((EntryKind.MESSAGE, t[i] + 0.003, host, message))
    writer.close()


def test_a_session_keeps_its_events(sealegs, replayed, tmp_path):
    session, table = tmp_path / "a.slrec", tmp_path / "a.csv"
    save_session(session, ["headset"])
    sealegs("convert", session, "-o", table)
    assert table.read_text().split("\n")[0].endswith("rig_qw,report,event_teleport,event_pause")
    assert_same_events(replayed(session), replayed(table))


def test_several_wearers_are_converted_one_at_a_time(sealegs, tmp_path):
    session, table = tmp_path / "a.slrec", tmp_path / "a.csv"
    save_session(session, ["one headset", "another"])
    assert "wearers 0, 1" in sealegs("convert", session, "-o", table, status=1).stderr
    assert not table.exists()
    sealegs("convert", session, "-o", table, "--wearer", 1)
    assert table.read_text().startswith("t,rig_x")


@pytest.mark.parametrize(
    ("pattern", "has_score"),
    [("formats/unity_tuples_head.csv", True), ("navigation/105-*", False)],
)
def test_the_converted_table_replays_as_the_original_did(
    sealegs, replayed, shared, tmp_path, pattern, has_score
):
    original = next((shared / "data").glob(pattern))
    assert "unity axes" in sealegs("convert", original, "-o", tmp_path / "plain.csv").stderr
    assert_same_events(replayed(original), replayed(tmp_path / "plain.csv"), has_score)


def test_an_existing_file_is_replaced_only_when_asked(sealegs, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("Time (ms);Speed (km/h)\n0;3,6\n500;7,2\n")
    output.write_text("precious")
    assert "--overwrite" in sealegs("convert", source, "-o", output, status=1).stderr
    assert output.read_text() == "precious"
    sealegs("convert", source, "-o", output, "--overwrite")
    assert output.read_text() == "t,speed\n0,1\n0.5,2\n"


def test_a_dash_is_stdout(sealegs, tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("Time (ms),speed\n0,1\n500,2\n")
    assert sealegs("convert", source, "-o", "-").stdout == "t,speed\n0,1\n0.5,2\n"


def test_seldom_logged_motion_gives_the_same_dose(replayed, tmp_path):
    doses = []
    for step_s in (0.1, 5):
        path = tmp_path / f"{step_s}.csv"
        rows = "".join(f"{t:.1f},3,2,40\n" for t in np.arange(0, 100.01, step_s))
        path.write_text("t,speed,accel,turn_rate\n" + rows)
        doses.append(max(event.get("dose") or 0 for event in replayed(path)))
    assert 0 < doses[0] == pytest.approx(doses[1], rel=0.02)


def test_a_failure_part_way_leaves_no_file(sealegs, tmp_path):
    source = tmp_path / "in.csv"
    rows = "".join(f"{t},{1:.40f}\n" for t in range(100_000))
    source.write_text("t,speed\n" + rows + "1" * 100_000)
    assert "line of over" in sealegs("convert", source, "-o", tmp_path / "out.csv", status=1).stderr
    assert list(tmp_path.iterdir()) == [source]


def test_a_wearer_can_be_picked_by_name(sealegs, tmp_path):
    (table := tmp_path / "two.csv").write_text("t,speed,participant\n0,1,Ann\n1,1,\n2,5,Bo\n3,5,\n")
    assert sealegs("convert", table, "-o", "-", "--wearer", "bo").stdout == "t,speed\n2,5\n3,5\n"
    assert "0 Ann, 1 Bo" in sealegs("convert", table, "-o", "-", "--wearer", "Cy", status=1).stderr
