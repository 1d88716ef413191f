"""The same simulated head, saved in each format that is not a plain text table."""

import bz2
import gzip
import json
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sealegs import DataError, ReadOptions, UsageError, open_recording
from sealegs.base.errors import NotARecording
from sealegs.firmware_io.recordings.folders import recordings_in
from sealegs.firmware_io.recordings.formats import source
from sealegs.firmware_io.samples import Kind
from tests.support import loggers as log
from tests.support.loggers import POSES, T, assert_poses, table_text

NAMES = ["time", "x", "y", "z", "qx", "qy", "qz", "qw"]
TEXT = table_text(",".join(NAMES), [T, *log.OPENXR])
ROWS = np.column_stack([T, POSES]).tolist()
HAND = log.simulated_head(1)[1]


def samples_of(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_recording(path, ReadOptions(**options)).samples()


def nested(row):
    return {"position": dict(zip("xyz", row[1:4], strict=True)), "orientation": row[4:]}


DOCUMENTS = {
    "rows": [dict(zip(NAMES, row, strict=True)) for row in ROWS],
    "nested": {"app": {"version": 2}, "frames": [{"time": row[0], **nested(row)} for row in ROWS]},
    "columns": {"note": "x", **dict(zip(NAMES, zip(*ROWS, strict=True), strict=True))},
    "vectors": {"time": T.tolist(), "head": POSES.tolist()},
    "keyed": {str(i): {"time": row[0], **nested(row)} for i, row in enumerate(ROWS)},
    "named-devices": [
        {
            "time": row[0],
            "devices": [{"name": "Wand", **nested(ROWS[0])}, {"name": "HMD", **nested(row)}],
        }
        for row in ROWS
    ],
    "a-series-a-device": {
        "leftHand": [{"time": row[0], **nested(ROWS[0])} for row in ROWS],
        "head": [{"time": row[0], **nested(row)} for row in ROWS],
    },
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json(tmp_path, shape):
    assert_poses(samples_of(tmp_path / "log", json.dumps(DOCUMENTS[shape], indent=1)))


def test_json_lines_with_other_events_and_a_cut_end(tmp_path):
    rows = [{"event": "start", "note": 'a "b"\n'}, *DOCUMENTS["nested"]["frames"]]
    text = "\n".join(map(json.dumps, rows)) + '\n{"time": 20.'
    assert_poses(samples_of(tmp_path / "log.jsonl.gz", gzip.compress(text.encode())))


def test_json_series_are_named_by_any_key_above_them(tmp_path):
    def series(poses):
        rows = np.column_stack([T, poses]).tolist()
        return {"poses": [dict(zip(NAMES, row, strict=True)) for row in rows]}

    document = {"camera": series(POSES), "leftHand": series(HAND)}
    samples = samples_of(tmp_path / "log", json.dumps(document))
    assert_poses(samples)
    assert_poses(samples, HAND, Kind.LEFT_HAND)


def test_each_series_of_a_json_file_is_a_wearer(tmp_path):
    (path := tmp_path / "all.json").write_text(
        json.dumps({"a": DOCUMENTS["rows"], "b": DOCUMENTS["rows"]})
    )
    assert open_recording(path).wearers() == [0, 1]


@pytest.mark.parametrize("module", [gzip, bz2])
def test_compressed_text(tmp_path, module):
    assert_poses(samples_of(tmp_path / "log", packed := module.compress(TEXT.encode())))
    with pytest.raises(DataError, match="cut short"):
        samples_of(tmp_path / "log", packed[:-99])


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["participant", "age"], ["P1", 30]):
        book.active.append(row)
    for name in ("first", "second"):
        sheet = book.create_sheet(name)
        for row in (["A title"], [], NAMES, *ROWS):
            sheet.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert_poses(samples_of(tmp_path / "first.xlsx"))
    with pytest.raises(DataError, match="--use sheet="):
        samples_of(tmp_path / "second.xlsx")
    assert_poses(samples_of(tmp_path / "second.xlsx", use=["sheet=Second"]))


def motive(bodies, rotation="Quaternion"):
    kinds, names, quantities, parts, columns = [], [], [], [], []
    for kind, name, poses in bodies:
        turns = (
            poses[:, 3:]
            if rotation == "Quaternion"
            else Rotation.from_quat(poses[:, 3:]).as_euler(rotation, degrees=True)[
                :, np.argsort(list(rotation))
            ]
        )
        values = [*(turns.T if kind == "Rigid Body" else ()), *(1000 * poses[:, :3].T)]
        count = len(values)
        kinds, names, columns = kinds + [kind] * count, names + [name] * count, columns + values
        quantities += ["Rotation"] * (count - 3) + ["Position"] * 3
        parts += [*"XYZW"[: count - 3], *"XYZ"]
    header = [
        f"Format Version,1.23,Rotation Type,{rotation},Length Units,Millimeters\n",
        *(
            ",".join(row)
            for row in (
                ["", "Type", *kinds],
                ["", "Name", *names],
                ["", "ID", *"1" * len(names)],
                ["", "", *quantities],
            )
        ),
        ",".join(["Frame", "Time (Seconds)", *parts]),
    ]
    return table_text("\n".join(header), [range(len(T)), T, *columns])


@pytest.mark.parametrize("rotation", ["Quaternion", "XYZ", "ZYX"])
@pytest.mark.parametrize(
    "bodies",
    [
        [("Rigid Body", "Wand", HAND), ("Rigid Body", "Head", POSES)],
        [
            ("Rigid Body", "Rigid Body 1", POSES),
            *[("Marker", f"Rigid Body 1:Marker{i}", HAND) for i in (1, 2)],
        ],
    ],
    ids=["named", "alone"],
)
def test_motive(tmp_path, bodies, rotation):
    text = motive(bodies, rotation)
    resaved = "sep=;\n" + text.replace(",", "; ").replace(".", ",")
    samples = samples_of(tmp_path / "take.csv", resaved if rotation == "XYZ" else text)
    assert len(samples) == len(T)
    assert_poses(samples)


def test_motive_bodies_with_only_numbers_are_asked_about(tmp_path):
    text = motive([("Rigid Body", "Rigid Body 1", HAND), ("Rigid Body", "Rigid Body 2", POSES)])
    with pytest.raises(DataError, match="--roles"):
        samples_of(tmp_path / "take.csv", text)
    assert_poses(samples_of(tmp_path / "take.csv", roles=("-", "head")))


def test_a_uxf_trial_is_one_recording(tmp_path):
    header, still = "time,pos_x,pos_y,pos_z,rot_x,rot_y,rot_z", [0 * T] * 3
    for name, columns in {
        "main_camera": [*log.UNITY_POSITION, *log.UNITY_EULER],
        "left_controller": [0 * T + 1, 0 * T + 1, 0 * T, *still],
        "cube": [T, T, T, *still],
    }.items():
        (tmp_path / f"{name}_movement_T001.csv").write_text(table_text(header, [T, *columns]))
    assert [path.name for path in recordings_in(tmp_path)] == ["main_camera_movement_T001.csv"]
    samples = samples_of(tmp_path)
    assert_poses(samples)
    assert (samples["kind"] == Kind.LEFT_HAND).sum() == len(T) == len(samples) / 2
    alone = open_recording(tmp_path / "left_controller_movement_T001.csv")
    assert alone.contents.sensors == ("left_hand",)
    with pytest.raises(NotARecording, match="log of cube"):
        open_recording(tmp_path / "cube_movement_T001.csv")


def test_bids_motion(tmp_path):
    (folder := tmp_path / "sub-01" / "motion").mkdir(parents=True)
    stem = "sub-01_task-ride_tracksys-hmd"
    channels = [(part, "POS", "cm") for part in "xyz"] + [
        (f"quat_{part}", "ORNT", "n/a") for part in "xyzw"
    ]
    rows = [
        f"c{i}\t{part}\t{kind}\tHead\t{unit}\tlab"
        for i, (part, kind, unit) in enumerate([*channels, ("x", "ACCEL", "m/s^2")])
    ]
    (folder / f"{stem}_channels.tsv").write_text(
        "\n".join(["name\tcomponent\ttype\ttracked_point\tunits\treference_frame", *rows])
    )
    (folder / f"{stem}_channels.json").write_text(
        '{"reference_frame": {"Levels": {"lab": {"SpatialAxes": "ALS"}}}}'
    )
    (tmp_path / "task-ride_motion.json").write_text('{"SamplingFrequency": 60}')
    columns = [*np.multiply(log.ROS[:3], 100), *log.ROS[3:], ["n/a"] * len(T)]
    (folder / f"{stem}_motion.tsv").write_text(table_text("", columns, "\t".join(["{}"] * 8)))
    assert_poses(samples_of(tmp_path))


def test_a_mapping_a_data_frame_and_parquet(tmp_path):
    assert_poses(
        open_recording(
            {"time": T, "hmd position": POSES[:, :3], "hmd quaternion": POSES[:, 3:]}
        ).samples()
    )
    with pytest.raises(UsageError, match="same length"):
        open_recording({"t": T, "speed": T[1:]})
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(POSES, pandas.to_datetime(1.7e9 + T, unit="s", utc=True), NAMES[1:])
    assert_poses(open_recording(frame).samples())
    pytest.importorskip("pyarrow")
    frame.rename_axis("stamp").to_parquet(tmp_path / "log")
    assert_poses(samples_of(tmp_path / "log"))


def test_xdf(tmp_path):
    pytest.importorskip("pyxdf")

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(number, name, labels, rows):
        described = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
        info = (
            f"<info><name>{name}</name><channel_count>{len(labels)}</channel_count><nominal_srate>60</nominal_srate>"
            f"<channel_format>double64</channel_format><desc><channels>{described}</channels></desc></info>"
        )
        samples = b"".join(struct.pack(f"<B{len(row)}d", 8, *row) for row in rows)
        own = struct.pack("<I", number)
        return chunk(2, own + info.encode()) + chunk(
            3, own + struct.pack("<BI", 4, len(rows)) + samples
        )

    streams = stream(1, "EEG", ["Cz", "Pz"], [(t, 1, 2) for t in T]) + stream(
        2, "HMD", NAMES[1:], ROWS
    )
    assert_poses(
        samples_of(
            tmp_path / "log", b"XDF:" + chunk(1, b"<info><version>1.0</version></info>") + streams
        )
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\x89HDF\r\n", "HDF5"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"HIERARCHY\nROOT Hips", "BVH"),
        (b"#ROSBAG V2.0\n", "ROS bag"),
        (b"PK\x03\x04data.csv", "zip"),
        (b"<?xml version='1.0'?>", "XML"),
        (b"PAR1 and no more", "Parquet"),
        (b'{"a": [1, 2', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_by_its_name(tmp_path, content, name):
    with pytest.raises(DataError, match=name):
        samples_of(tmp_path / "log.csv", content)


def test_a_format_that_is_read_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_WHOLE_BYTES", 1000)
    with pytest.raises(DataError, match="limit for JSON"):
        samples_of(tmp_path / "log", json.dumps(DOCUMENTS["rows"]))
