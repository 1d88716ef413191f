import struct
import tracemalloc
from random import Random

import numpy as np
import pytest

from sealegs.base.conventions import AXES
from sealegs.base.errors import DataError
from sealegs.firmware_io.poses import quaternions_from_angles
from sealegs.firmware_io.recordings.capture import Capture, sniff_capture
from sealegs.firmware_io.samples import Kind
from sealegs.sim.emulators import encode
from tests.support.tracker_streams import (
    SERIAL,
    assert_same_poses,
    count_of,
    poses_in,
    stream_of,
)


def saved(tmp_path, *pieces):
    path = tmp_path / "capture"
    path.write_bytes(b"".join(pieces))
    return path


def read(path, tracker=None, rate_hz=None):
    return np.concatenate(list(Capture(path, tracker, rate_hz).blocks()))


@pytest.mark.parametrize("url", SERIAL)
def test_each_protocol_and_its_sensors_are_recognised(url, tmp_path):
    poses, frames = stream_of(url, 100)
    path = saved(tmp_path, b"PuTTY log\r\n", frames[0][-5:], *frames)
    scheme = url.partition("?")[0]
    assert sniff_capture(path) == scheme
    stated = {"flock": "flock?scale=36", "hatire": url}.get(scheme)
    samples = poses_in(read(path, stated, 50))
    assert_same_poses(samples["values"], poses)
    np.testing.assert_allclose(samples["t"][:: poses.shape[1]], np.arange(100) / 50, atol=1e-9)


def test_the_real_hatire_capture(shared):
    path = shared / "data/wire/hatire_capture.bin"
    data, angles, at = path.read_bytes(), [], 0
    while (at := data.find(b"\xaa\xaa", at)) >= 0:
        is_frame = data[at + 28 : at + 30] == b"UU"
        if is_frame:
            angles.append(struct.unpack_from("<3f", data, at + 4))
        at += 30 if is_frame else 1
    expected = quaternions_from_angles(np.array(angles)[:, [0, 2, 1]], AXES["opentrack"])
    samples = read(path, rate_hz=100)
    assert len(angles) == 4765
    assert_same_poses(poses_in(samples)["values"], np.pad(expected, ((0, 0), (3, 0))), 1e-8)
    # The banner is three frames long. Five frames are missing, and two of them left a stub.
    assert (count_of(samples, Kind.CORRUPT), count_of(samples, Kind.DROPPED)) == (5, 3)
    assert not Capture(path, None, 100).contents.has_position
    with pytest.raises(DataError, match="Add --rate"):
        Capture(path, None, None)


def test_what_is_unknown_is_asked_for_and_what_is_assumed_is_said(tmp_path):
    path = saved(tmp_path, *stream_of("flock?sensors=3", 20)[1])
    with pytest.raises(DataError, match=r"--tracker 'flock\?scale=36&rate=100'"):
        Capture(path, None, None)
    with pytest.raises(DataError, match="Use --tracker flock"):
        Capture(path, "liberty", None)
    with pytest.raises(DataError, match=r"sensor\(s\) \[1, 2, 3\] only"):
        Capture(path, "flock?stations=4", None)
    assert Capture(path, "flock?scale=72&rate=90", None).contents.sensors == (
        "head",
        "torso",
        "pelvis",
    )
    path = saved(tmp_path, *stream_of("fastrak?sensors=3", 20)[1])
    assert "40 Hz assumed; inches assumed" in Capture(path, None, None).description


def test_one_sensor_can_be_picked(tmp_path):
    poses, frames = stream_of("flock?sensors=3", 50)
    for station in (1, 3):
        samples = read(saved(tmp_path, *frames), f"flock?scale=36&stations={station}", 60)
        assert_same_poses(samples["values"], poses[:, station - 1])


def test_a_still_sensor_and_changed_line_endings(tmp_path):
    still = np.tile([0, 0, 0, 0, 0, 0, 1.0], (9, 1, 1))
    assert sniff_capture(saved(tmp_path, *encode("flock", still))) == "flock"
    text = b"".join(encode("fastrak", still, text=True))
    for ending in (b"\n", b"\r", b"  \r\n\r\n"):
        path = saved(tmp_path, text.replace(b"\r\n", ending).rstrip())
        assert_same_poses(read(path)["values"], still)


def test_other_files_are_not_captures(tmp_path, shared):
    lookalikes = [b"", Random(0).randbytes(50_000), "12.5°;0.25;1".encode("latin-1") * 99]
    for data in [*lookalikes, b"01 0.123 0.456 0.789 1.0000\r\n" * 99]:
        assert sniff_capture(saved(tmp_path, data)) is None
    assert not any(map(sniff_capture, (shared / "data/formats").iterdir()))


def test_memory_does_not_grow_with_the_file(tmp_path):
    capture = Capture(saved(tmp_path, *stream_of("patriot", 1000)[1] * 600), None, None)
    next(capture.blocks())
    tracemalloc.start()
    total = sum(map(len, capture.blocks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 600_000
    assert peak < 4_000_000
