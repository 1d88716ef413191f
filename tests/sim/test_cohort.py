import csv

import numpy as np
import pytest

from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Kind
from sealegs.sim.wearer import sickness_sway, simulate_wearer

WELL, SICK = np.zeros(7200), np.ones(7200)


def labels(folder):
    with (folder / "labels.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_wearer_is_a_seeded_person_within_a_flocks_range():
    poses = simulate_wearer(SICK, 60, 1)
    assert poses.shape == (7200, 3, 7)
    assert abs(poses[..., :3]).max() < 0.9
    np.testing.assert_allclose(np.linalg.norm(poses[..., 3:], axis=2), 1)
    np.testing.assert_array_equal(poses[:, :1], simulate_wearer(SICK, 60, 1, sensors=1))
    assert not np.allclose(poses, simulate_wearer(SICK, 60, 2), atol=0.01)
    assert np.corrcoef(poses[:, 0, 0], poses[:, 1, 0])[0, 1] > 0.9


def test_sway_grows_with_sickness_unless_the_effect_is_zero():
    sway = [simulate_wearer(level * SICK, 60, 3)[:, 0, 0].std() for level in (0, 0.5, 1)]
    assert 2 * sway[0] < sway[1] < 0.6 * sway[2]
    np.testing.assert_array_equal(
        simulate_wearer(SICK, 60, 3, effect=0), simulate_wearer(WELL, 60, 3, effect=0)
    )


def test_rhythm_only_changes_the_pace_and_not_the_size():
    well, sick = (sickness_sway(s, 60, np.random.default_rng(0), 1, True) for s in (WELL, SICK))
    assert sick.std() == pytest.approx(well.std(), rel=0.03)
    assert np.diff(sick, axis=0).std() == pytest.approx(2 * np.diff(well, axis=0).std(), rel=0.1)


def test_simulate_writes_a_cohort_and_keeps_an_earlier_one(sealegs, tmp_path):
    words = ["simulate", tmp_path, "--people", 4, "--minutes", 0.5, "--sensors", 2]
    sealegs(*words)
    assert sorted(row["condition"] for row in labels(tmp_path)) == ["sick", "sick", "well", "well"]
    recording = open_recording(tmp_path / "P04.csv")
    assert recording.contents.sensors == ("head", "torso")
    assert len(recording.samples()) == 2 * 1801
    before = (tmp_path / "P01.csv").read_bytes()
    (tmp_path / "labels.csv").unlink()
    assert "--overwrite" in sealegs(*words, "--seed", 1, status=1).stderr
    assert (tmp_path / "P01.csv").read_bytes() == before
    sealegs(*words, "--ratings", "--overwrite")
    ratings = [int(row["fms"]) for row in labels(tmp_path)]
    assert ratings[::4] == [0] * 4
    assert sum(fms >= 14 for fms in ratings[3::4]) == 2


def test_sway_is_planted_in_the_sick_half_only(sealegs, tmp_path):
    real, planted = tmp_path / "real", tmp_path / "planted"
    sealegs("simulate", real, "--people", 2, "--minutes", 0.5, "--effect", 0)
    sealegs("simulate", planted, "--onto", real / "P01.csv", real / "P02.csv")
    added_m = {}
    for row in labels(planted):
        name = row["participant"]
        paths = planted / f"{name}_take1.csv", real / f"{name}.csv"
        new, old = (open_recording(path).samples() for path in paths)
        added_m[row["condition"]] = (new["values"] - old["values"])[
            new["kind"] == Kind.HEAD, 0
        ].std()
    assert added_m["well"] < 1e-5
    assert 0.01 < added_m["sick"] < 0.05


@pytest.mark.parametrize("words", [["--effect", "nan"], ["--minutes", "0"], ["--onto", "one"]])
def test_bad_options_are_named(sealegs, tmp_path, words):
    assert words[0] in sealegs("simulate", tmp_path, *words, status=1).stderr
