import msgpack
import pytest

from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.recordings.session_file import SessionWriter
from sealegs.firmware_io.router import EntryKind
from sealegs.firmware_io.samples import Kind

# Format 1, spelt out. Files like this exist, so it must open unchanged in every release.
URL = "flock:///dev/ttyUSB0?scale=36"
HEADER = {"trackers": ["flock:///dev/ttyUSB0"], "has_app": True, "settings": {"mssq": 12.0}}
ENTRIES = [
    [0, 0.0, 0, URL.encode()],
    [1, 0.5, 0, bytes.fromhex("802000700008002000700008")],
    [2, 0.6, "127.0.0.1", b"\x81\xa6report\x05"],
    [3, 0.7, 0, b""],
    [4, 0.8, 0, b""],
    [3, 0.9, 0, b""],
]
FORMAT_1 = b"".join(map(msgpack.packb, [["sealegs-recording", 1, HEADER], *ENTRIES]))


def kinds_in(path, content):
    path.write_bytes(content)
    return [(wearer, s["kind"].tolist()) for wearer, s in open_recording(path).blocks()]


def test_format_1_opens_whole(tmp_path):
    found = kinds_in(path := tmp_path / "a.slrec", FORMAT_1)
    assert found == [
        (0, [Kind.HEAD]),
        (0, [Kind.REPORT]),
        (0, [Kind.TICK]),
        (0, [Kind.NEW_WEARER]),
        (0, []),
        (1, [Kind.TICK]),
    ]
    recording = open_recording(path)
    assert recording.settings == {"mssq": 12.0}
    assert recording.samples()["values"][0, :3] == pytest.approx([-0.2286, -0.1143, -0.4572])


def test_the_writer_writes_format_2(tmp_path):
    writer = SessionWriter(path := tmp_path / "a.slrec", HEADER, limit_bytes=1e6)
    for kind, *rest in ENTRIES:
        writer.add((EntryKind(kind), *rest))
    writer.close()
    assert path.read_bytes() == FORMAT_1.replace(b"recording\x01", b"recording\x02")


def test_every_cut_opens_as_far_as_it_goes(tmp_path):
    path = tmp_path / "a.slrec"
    whole = kinds_in(path, FORMAT_1)
    for size in range(FORMAT_1.index(URL.encode()), len(FORMAT_1)):
        found = kinds_in(path, FORMAT_1[:size])
        assert found == whole[: len(found)]
        filled = kinds_in(path, FORMAT_1[:size] + bytes(4096))
        assert filled == whole[: len(filled)] and len(filled) >= len(found)
    assert len(found) == len(whole) - 1
    assert kinds_in(path, FORMAT_1 + bytes(4096)) == whole


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FORMAT_1.replace(b"recording\x01", b"recording\x03"), "newer Sealegs"),
        (FORMAT_1[:30], "header"),
        (FORMAT_1 + b"\xc1junk", "damaged after 0.9 s"),
    ],
)
def test_damage_is_named(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        kinds_in(tmp_path / "a.slrec", content)
