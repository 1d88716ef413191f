import json

import pytest


def replayed(sealegs, path):
    events = map(json.loads, sealegs("replay", path, "--json").stdout.splitlines())
    return [event for event in events if event["type"] != "hello"]


@pytest.mark.parametrize("pattern", ["formats/unity_tuples_head.csv", "navigation/105-*"])
def test_the_converted_table_replays_as_the_original_did(sealegs, shared, tmp_path, pattern):
    original = next((shared / "data").glob(pattern))
    assert "unity axes" in sealegs("convert", original, "-o", tmp_path / "plain.csv").stderr
    before, after = replayed(sealegs, original), replayed(sealegs, tmp_path / "plain.csv")
    assert len(before) > 50
    for old, new in zip(before, after, strict=True):
        assert new == {
            name: pytest.approx(value, rel=1e-3, abs=2e-3) if isinstance(value, float) else value
            for name, value in old.items()
        }


def test_an_existing_file_is_replaced_only_when_asked(sealegs, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("Time (ms);Speed (km/h)\n0;3,6\n500;7,2\n")
    output.write_text("precious")
    assert "--overwrite" in sealegs("convert", source, "-o", output, status=1).stderr
    assert output.read_text() == "precious"
    sealegs("convert", source, "-o", output, "--overwrite")
    assert output.read_text() == "t,speed\n0,1\n0.5,2\n"


def test_a_failure_part_way_leaves_no_file(sealegs, tmp_path):
    source = tmp_path / "in.csv"
    rows = "".join(f"{t},{1:.40f}\n" for t in range(100_000))
    source.write_text("t,speed\n" + rows + "1" * 100_000)
    assert "line of over" in sealegs("convert", source, "-o", tmp_path / "out.csv", status=1).stderr
    assert list(tmp_path.iterdir()) == [source]
