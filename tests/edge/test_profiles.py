"""Remembering a wearer: as bytes, and as a folder of files."""

import json
import math
import stat

import pytest

from sealegs.base.errors import DataError
from sealegs.edge.pipeline import Pipeline
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Kind
from tests.support.live_runs import STOPPED_CLOCK, App, Run
from tests.support.streams import of_type

NOW = 1.8e9


def played(pipeline, seconds, fms=None, start_s=0):
    """The risk at the end of some steady turning, with a report each half minute."""
    events = []
    for t in range(start_s, start_s + seconds + 1):
        events += pipeline.push_motion(t, speed=2, turn_rate=20)
        if fms is not None and t % 30 == 29:
            events += pipeline.push_signal(t, Kind.REPORT, fms)
    return of_type(events, "estimate")[-1].risk


def profile_after(fms):
    played(pipeline := Pipeline(), 300, fms)
    return pipeline.save_profile(NOW)


def restored(profile, now_unix_s):
    pipeline = Pipeline()
    pipeline.restore_profile(profile, now_unix_s)
    return pipeline


def test_a_rested_wearer_keeps_their_gain_and_nothing_else():
    hardy, frail = (restored(profile_after(fms), NOW + 86_400) for fms in (0, 16))
    assert played(frail, 2) < 0.15
    assert played(hardy, 200) < played(Pipeline(), 200) - 0.25 < played(frail, 200, start_s=3) - 0.5


@pytest.mark.parametrize("away_s", [0, 200, 2000])
def test_a_break_is_the_same_as_resting_in_the_headset(away_s):
    played(stayed := Pipeline(), 300, 7)
    back = restored(stayed.save_profile(NOW), NOW + away_s)
    for t in range(301, 301 + away_s):
        stayed.push_motion(t, speed=0, turn_rate=0)
    assert played(back, 60) == pytest.approx(played(stayed, 60, start_s=301 + away_s), abs=0.03)


def test_a_clock_that_went_back_counts_as_no_break():
    profile = profile_after(12)
    assert played(restored(profile, 0), 5) == played(restored(profile, NOW), 5) > 0.7


def test_a_report_from_before_the_wearer_was_named_still_counts():
    played(pipeline := Pipeline(), 30, 15)
    pipeline.restore_profile(profile_after(0), math.inf)
    assert played(pipeline, 2, start_s=31) > 0.5


def test_many_visits_never_make_a_profile_deaf_to_a_change():
    profile = profile_after(0)
    for _ in range(30):
        played(pipeline := restored(profile, math.inf), 300, 0)
        profile = pipeline.save_profile(NOW)
    for _ in range(4):
        played(pipeline := restored(profile, math.inf), 300, 16)
        profile = pipeline.save_profile(NOW)
    assert played(restored(profile, math.inf), 300) > 0.5


def test_any_damage_to_the_bytes_is_refused_and_changes_nothing():
    profile, pipeline = profile_after(9), Pipeline()
    before = pipeline.save_profile(NOW)
    flipped = [
        profile[:i] + bytes([profile[i] ^ 4]) + profile[i + 1 :] for i in range(len(profile))
    ]
    for damaged in (*flipped, b"", profile[:-1], profile + b"\0", bytes(len(profile))):
        with pytest.raises(DataError):
            pipeline.restore_profile(damaged)
    assert len(profile) == 120 and pipeline.save_profile(NOW) == before


def write_visits(path, *visits, header="t,Participant ID,speed,turn_rate,report"):
    """Each visit is a name and the FMS that they keep giving, on a clock of its own."""
    rows = [
        f"{t},{name},2,20,{fms if t % 30 == 29 else ''}" for name, fms in visits for t in range(201)
    ]
    path.write_text("\n".join([header, *rows, ""]))
    return path


def last_risks(done):
    events = map(json.loads, done.stdout.splitlines())
    return list({e["wearer"]: e["risk"] for e in events if e["type"] == "estimate"}.values())


def test_replay_learns_from_files_in_order_and_keeps_private_files(sealegs, tmp_path):
    first = write_visits(tmp_path / "a.csv", ("Ana", 16), ("7", 0))
    second = write_visits(tmp_path / "b.csv", ("7.0", ""), (" ANA", ""), ("../new", ""))
    folder = tmp_path / "profiles"
    done = sealegs("replay", first, second, "--profiles", folder, "--json")
    *_, hardy, frail, new = last_risks(done)
    assert hardy + 0.2 < new < frail - 0.2
    assert last_risks(sealegs("replay", second, "--json")) == pytest.approx([new] * 3, abs=0.01)
    names = ["%2E%2E%2Fnew.profile", "7.profile", "ana.profile"]
    assert sorted(path.name for path in folder.iterdir()) == names
    assert {stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.iterdir())} == {0o700, 0o600}

    unnamed = write_visits(tmp_path / "c.csv", ("", ""), header="t,note,speed,turn_rate,report")
    later = sealegs("replay", unnamed, "--profiles", folder, "--participant", "ana", "--json")
    assert last_risks(later) == pytest.approx([frail], abs=0.01)
    assert "No participant" in sealegs("replay", unnamed, "--profiles", folder, "--json").stderr


def test_people_who_take_turns_row_by_row_are_refused(tmp_path):
    rows = "".join(f"{i // 2},{'AB'[i % 2]},2\n" for i in range(100))
    (path := tmp_path / "both.csv").write_text(f"t,participant,speed\n{rows}")
    with pytest.raises(DataError, match=r"take turns.*Sort"):
        open_recording(path)


def test_a_name_holds_over_blank_cells_and_an_announced_new_wearer(tmp_path):
    names, ends = {0: "A", 30: "B", 60: "C"}, {29: 1, 79: 1}
    rows = "".join(f"{t},{names.get(t, '')},2,{ends.get(t, '')}\n" for t in range(100))
    (path := tmp_path / "people.csv").write_text(f"t,participant,speed,event_new_wearer\n{rows}")
    recording = open_recording(path)
    assert [samples["t"][0] for samples in recording.by_wearer().values()] == [0, 30, 60, 80]
    assert recording.participants == {0: "A", 1: "B", 2: "C"}


def test_a_damaged_file_is_set_aside_and_a_newer_one_left_alone(sealegs, tmp_path):
    table, good = write_visits(tmp_path / "a.csv", ("a", ""), ("b", "")), profile_after(18)
    (folder := tmp_path / "profiles").mkdir()
    files = {"a.profile": good[:-1], "a.profile.damaged-1": b"earlier"}
    files["b.profile"] = good[:4] + b"\x02" + good[5:] + b"more"
    for name, content in files.items():
        (folder / name).write_bytes(content)
    done = sealegs("replay", table, "--profiles", folder, "--json")
    assert last_risks(done) == last_risks(sealegs("replay", table, "--json"))
    assert "set aside as a.profile.damaged-2" in done.stderr and "Upgrade Sealegs" in done.stderr
    files["a.profile.damaged-2"] = files.pop("a.profile")
    assert {name: (folder / name).read_bytes() for name in files} == files


@pytest.mark.slow
def test_a_live_wearer_carries_on_after_a_restart_and_on_another_headset(tmp_path):
    words = "udp://:0", "--profiles", tmp_path
    with Run(*words, program=STOPPED_CLOCK) as run, App(run.app_url()) as app:
        app.drive(0, 200, participant="P01")
        before = app.until("estimate", after_s=199)["risk"]
        run.stop()
    with Run(*words, program=STOPPED_CLOCK) as run:
        url = run.app_url()
        with App(url) as app, App(url) as other:
            app.drive(0, 3, participant="p01")
            assert app.until("estimate", after_s=2)["risk"] > before - 0.2 > 0.5
            other.drive(0, 3, participant="P01", device="spare")
            assert other.until("estimate")["risk"] > before - 0.2
            other.drive(4, 7, participant="P02", device="spare")
            assert run.until("status", participant="P02")["wearer"] == 2
            assert run.until("estimate", wearer=2)["risk"] < 0.3
