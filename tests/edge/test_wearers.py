"""One person after another on a headset, through every way in."""

import json
import weakref

import msgpack
import pytest

import sealegs as api
from sealegs.base.errors import DataError
from sealegs.edge.config import RunConfig
from sealegs.edge.replay import Replay
from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind
from sealegs.model_export.data.datasets import load_dataset
from sealegs.model_export.data.options import DataOptions

TIMES = [i / 2 for i in range(241)]  # the first wearer turns for a minute, and the second rests


def write_table(folder, first_row_announces=False):
    def row(t):
        is_last = t == 60 or (first_row_announces and t == 0)
        return f"{t},{90 * (t <= 60)},{'' if t % 20 else 15 * (t <= 60)},{1 if is_last else ''}\n"

    path = folder / "P01.csv"
    path.write_text("t,turn_rate,report,event_new_wearer\n" + "".join(map(row, TIMES)))
    return path


def write_session(folder):
    header = {"trackers": [], "has_app": True, "settings": {}}
    writer = SessionWriter(path := folder / "P01.slrec", header, 1e9)
    for t in TIMES:
        message = {"t": t, "turn_rate": 90 * (t <= 60), "new_wearer": t == 60.5}
        message |= {} if t % 20 else {"report": 15 * (t <= 60)}
        writer.add((EntryKind.MESSAGE, t, "127.0.0.1", msgpack.packb(message)))
    writer.close()
    return path


@pytest.fixture(params=[write_table, write_session])
def two_people(request, tmp_path):
    return request.param(tmp_path)


def doses(events):
    return {e["wearer"]: e["dose"] for e in events if e["type"] == "estimate"}


def replayed(sealegs, path):
    return [json.loads(line) for line in sealegs("replay", path, "--json").stdout.splitlines()]


def test_samples_are_one_persons(two_people):
    recording = api.open_recording(two_people)
    assert recording.wearers() == [0, 1]
    first, second = recording.samples(), recording.samples(wearer=1)
    assert (first["t"].max(), second["t"].min(), second["t"].max()) == (60, 60.5, 120)
    assert api.Kind.NEW_WEARER not in first["kind"]


def test_one_pipeline_fed_every_block_agrees_with_replay(sealegs, two_people):
    pipeline, blocks = api.Pipeline(), api.open_recording(two_people).blocks()
    events = [event for _, samples in blocks for event in pipeline.push(samples)]
    last = doses(event._asdict() for event in events + pipeline.finish())
    assert last == pytest.approx(doses(replayed(sealegs, two_people)))
    assert last[0] > 0 == last[1]


def test_a_report_shows_each_person(sealegs, two_people, tmp_path):
    sealegs("report", two_people, "-o", page := tmp_path / "page.html")
    assert "Wearer 0" in page.read_text() and "Wearer 1" in page.read_text()


def test_convert_keeps_both_people_or_picks_one(sealegs, two_people, tmp_path):
    sealegs("convert", two_people, "-o", both := tmp_path / "both.csv")
    assert doses(replayed(sealegs, both)) == doses(replayed(sealegs, two_people))
    sealegs("convert", two_people, "-o", second := tmp_path / "second.csv", "--wearer", 1)
    assert doses(replayed(sealegs, second)) == {0: 0}


def test_training_refuses_to_take_two_people_for_one(two_people):
    [entry] = load_dataset(two_people.parent, DataOptions()).entries
    with pytest.raises(DataError, match=r"several wearers \(0, 1\).*--wearer"):
        entry.samples()


def test_a_new_wearer_in_the_first_row_leaves_no_empty_person(tmp_path):
    recording = api.open_recording(write_table(tmp_path, first_row_announces=True))
    assert recording.wearers() == [1, 2] and recording.samples()["t"].max() == 60


def test_a_replayed_recording_is_freed_without_waiting_for_the_collector(two_people):
    replay = Replay(two_people, RunConfig())
    assert list(replay.events())
    recording = weakref.ref(replay.recording)
    del replay
    assert recording() is None
