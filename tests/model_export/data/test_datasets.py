import shutil

import numpy as np
import openpyxl
import pytest

from sealegs.base.conventions import AXES, METRES_PER_UNIT
from sealegs.base.errors import DataError
from sealegs.firmware_io.poses import angles_deg, poses_to
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.model_export.data.datasets import load_dataset
from sealegs.model_export.data.examples import cut_examples, paper_selection
from sealegs.model_export.data.options import DataOptions
from sealegs.sim.wearer import simulate_wearer
from tools.public_data import unpacked


def record(path, seed, seconds=41, sensors=("head",), reports=(), has_position=True):
    t = 1000 + np.arange(seconds * 60) / 60
    poses = simulate_wearer(np.zeros(len(t)), 60, seed)
    parts = [make_samples(t, Kind[role.upper()], poses[:, i]) for i, role in enumerate(sensors)]
    parts += [make_samples(1000 + when, Kind.REPORT, fms) for when, fms in reports]
    write_plain(path, [merge(*parts)], Contents(sensors, has_position, bool(reports)))


def load(folder, **options):
    return load_dataset(folder, DataOptions(**options))


def cut(dataset, every_s=20):
    kinds = [dataset.features_for("paper"), dataset.features_for("stream")]
    return cut_examples(dataset, kinds, every_s)


def verdicts(dataset):
    return {entry.path.name: entry.label.sick[0] for entry in dataset.entries}


@pytest.fixture
def study(tmp_path):
    record(tmp_path / "P1/a.csv", 1)
    record(tmp_path / "P1/b.csv", 2)
    record(tmp_path / "P2/c.csv", 3)
    (tmp_path / "labels.csv").write_text("id,sick\nP1,yes\nP2,no\n")
    return tmp_path


def test_whatever_else_lies_in_the_folder_is_ignored(study):
    record(study / "P1/hand.csv", 4, sensors=("left_hand",))
    (study / "README.txt").write_text("1 2 3 4 5 6\n" * 9)
    (study / "ages.csv").write_text("id,age\nP1,30\nP2,40\n")
    (study / "P1/photo.png").write_bytes(bytes(range(256)))
    (study / "~$labels.xlsx").write_bytes(b"lock")
    (study / "P2/loop").symlink_to(study)
    examples = cut(load(study))
    assert examples.person.tolist() == [0, 0, 0, 0, 1, 1]
    assert examples.sick.tolist() == [True] * 4 + [False] * 2
    assert examples.t.tolist() == [20, 40] * 3


def test_both_networks_get_the_same_stretch_of_time(study):
    examples = cut(load(study, max_windows=3), every_s=5)
    (window,), (second, amplitude) = examples.inputs.values()
    assert (window.shape, second.shape, amplitude.shape) == (
        (6, 1200, 6),
        (6, 20, 60, 6),
        (6, 20, 12),
    )
    np.testing.assert_allclose(second[:, -1, :, :3], window[:, -60:, :3], atol=1e-3)


def test_a_recording_without_a_label_is_named(study):
    record(study / "P3/d.csv", 4)
    with pytest.raises(DataError, match=r"d\.csv has no label"):
        load(study)
    assert len(load(study, skip_unlabelled=True).entries) == 3


def test_a_file_column_labels_each_recording(study, tmp_path_factory):
    table = tmp_path_factory.mktemp("elsewhere") / "sessions.csv"
    table.write_text("participant,file,sick\nann,P1\\a.csv,0\nann,b,1\nbo,C.CSV,1\n")
    assert verdicts(load(study, labels=(table,))) == {"a.csv": False, "b.csv": True, "c.csv": True}


def test_the_nearest_table_answers_and_equally_near_ones_must_agree(study):
    (study / "P2/labels.csv").write_text("id,sick\nP1,no\nP2,yes\n")
    assert all(verdicts(load(study)).values())
    (study / "P2/labels.csv").rename(study / "other.csv")
    with pytest.raises(DataError, match="disagree"):
        load(study)


def test_timed_ratings_need_one_recording(study):
    (study / "labels.csv").write_text("id,t_s,fms\nP1,10,0\nP1,45,12\nP2,10,0\nP2,45,0\n")
    with pytest.raises(DataError, match=r"b\.csv is a second recording"):
        load(study)
    (study / "P1/b.csv").unlink()
    assert cut(load(study)).sick.tolist() == [False, True, False, False]


def test_self_reports_inside_recordings_need_no_table(tmp_path):
    record(tmp_path / "ann.csv", 1, reports=[(15, 2), (38, 9)])
    record(tmp_path / "bo.csv", 2, reports=[(30, 0)])
    assert cut(load(tmp_path)).sick.tolist() == [False, True, False, False]


def test_sensors_are_those_everyone_wore_unless_chosen(study):
    record(study / "P1/a.csv", 1, sensors=("head", "torso"))
    assert load(study).sensors == ("head",)
    with pytest.raises(DataError, match=r"b\.csv has no torso"):
        load(study, sensors=("head", "torso"))
    record(study / "P1/a.csv", 1, has_position=False)
    with pytest.raises(DataError, match="--orientation-only"):
        load(study)
    features = load(study, orientation_only=True).features_for("stream")
    assert features.channels == ("head_yaw", "head_pitch", "head_roll")


def test_one_recording_under_two_ids_is_refused(study):
    shutil.copy(study / "P1/a.csv", study / "P2/copy.csv")
    with pytest.raises(DataError, match="recording in common"):
        cut(load(study))


def test_the_papers_layouts_load(tmp_path):
    poses = simulate_wearer(np.zeros(1300), 60, 0).reshape(-1, 7)
    inches = poses_to(poses, AXES["flock"])[:, :3] / METRES_PER_UNIT["in"]
    rows = np.column_stack([inches, angles_deg(poses[:, 3:], AXES["flock"])])
    book = openpyxl.Workbook()
    book.active.append(["Subject", "Gender", "Condition", "Pre-SSQ", "Post-SSQ"])
    book.active.append([1, "F", "Sick", 0, 11.22])
    layouts = {
        "wide": rows.reshape(-1, 18),
        "long": np.column_stack([np.tile([1, 2, 3], 1300), rows]),
    }
    inputs = []
    for name, table in layouts.items():
        (tmp_path / name).mkdir()
        np.savetxt(tmp_path / name / "S01.txt", table, "%.5g", "\t")
        book.save(tmp_path / name / "SSQ raw data.xlsx")
        dataset = load(tmp_path / name)
        assert (dataset.sensors, verdicts(dataset)) == (
            ("head", "torso", "pelvis"),
            {"S01.txt": True},
        )
        inputs.append(cut(dataset).inputs[dataset.features_for("paper")][0])
    head_x = poses[::3, 0][:1200]
    np.testing.assert_allclose(*inputs, atol=1e-4)
    assert np.corrcoef(inputs[0][0, :, 0], head_x)[0, 1] > 0.99


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [
        (20, [*range(560, 661, 20), *range(1040, 1201, 20)]),
        (6, range(80, 361, 20)),
        (1, [20, 40, 60]),
    ],
)
def test_the_papers_selection(minutes, expected):
    t = np.arange(20, minutes * 60 + 1, 20)
    assert t[paper_selection(t)].tolist() == list(expected)


def test_quest_head_loads_by_the_general_route(shared):
    dataset = load(unpacked("quest-head"))
    sick = {entry.participant: entry.label.sick[0] for entry in dataset.entries}
    assert (len(dataset.entries), len(sick), sum(sick.values())) == (168, 66, 33)
