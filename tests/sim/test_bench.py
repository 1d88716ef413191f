import json
import os
import sys
from types import SimpleNamespace

import msgpack
import pytest

from sealegs.firmware_io.router import EntryKind
from sealegs.sim.bench import observer
from sealegs.sim.bench.load import Playing, by_frame
from sealegs.sim.bench.measure import percentiles
from sealegs.sim.bench.results import END_TO_END


@pytest.fixture(scope="module")
def saved(sealegs, tmp_path_factory):
    """A short real run. An app's motion gives estimates at once, without the 20 s warm-up."""
    folder = tmp_path_factory.mktemp("bench")
    (ride := folder / "<b>ride.csv").write_text(
        "t,speed\n" + "".join(f"{i / 50},{i % 9}\n" for i in range(150))
    )
    outputs = ["-o", folder / "run.json", "-o", folder / "run.html"]
    done = sealegs("bench", ride, "--update-hz", 10, "--no-cold", *outputs)
    return folder, done.stdout


def test_a_run_gives_a_table_json_and_a_page(saved):
    folder, table = saved
    result = json.loads((folder / "run.json").read_text())
    timing = result["timings_us"][END_TO_END]
    assert timing["count"] == len(result["latencies_us"]) > 1
    assert 0 < min(result["latencies_us"]) <= timing["p50"] <= timing["p99"] <= timing["max"]
    assert result["cpu_percent"] > 0 and result["event_bytes_per_s"] > 0
    assert END_TO_END in table and "peak memory" in table
    page = (folder / "run.html").read_text()
    assert "<svg" in page and "&lt;b&gt;ride.csv" in page and "<b>ride" not in page


def test_every_event_is_timed_and_counted_in_the_byte_rate(monkeypatch):
    """On a clock that moves a tenth of a second with each estimate read."""
    estimate, reads = msgpack.packb(["estimate", 0, 0.5]), []
    command = [sys.executable, "-c", f"import os; os.write(1, {estimate} * 30); input()"]

    def read(fd, _):
        reads.append(fd)
        return os.read(fd, len(estimate))

    monkeypatch.setattr(observer, "os", SimpleNamespace(read=read, environ=os.environ))
    monkeypatch.setattr(observer, "time", SimpleNamespace(monotonic=lambda: len(reads) / 10))
    playing = Playing("flock", None, SimpleNamespace(is_set=lambda: len(reads) == 30))
    observed = observer.observe(command, None, playing)
    assert [arrival_s for arrival_s, _ in observed.events] == [i / 10 for i in range(30)]
    assert observed.bytes_per_s == pytest.approx(10 * len(estimate))


def test_saved_runs_are_compared_and_held_to_a_budget(sealegs, saved):
    before, after = saved[0] / "run.json", saved[0] / "slower.json"
    result = json.loads(before.read_text())
    after.write_text(json.dumps(result | {"cpu_percent": 2 * result["cpu_percent"]}))
    compare = ["bench", "--compare", before, after, "--budget"]
    assert "+100%" in sealegs(*compare, "p99_ms=1e6").stdout
    assert "Over budget: cpu_percent" in sealegs(*compare, "cpu_percent=0", status=3).stderr
    assert "not measured" in sealegs(*compare, "start_cold_s=99", status=3).stderr
    assert "NAME=LIMIT" in sealegs(*compare, "p98=1", status=1).stderr
    assert "not a saved run" in sealegs("bench", "--compare", before, __file__, status=1).stderr


def test_a_serial_run_times_every_stage(sealegs):
    words = ["--seconds", 5, "--update-hz", 2, "--no-cold", "--json"]
    result = json.loads(sealegs("bench", *words).stdout)
    assert {"decode", "resample", "z-score", "inference", "encode"} < result["timings_us"].keys()
    assert min(result["latencies_us"]) > 0


def test_reads_are_cut_where_frames_end():
    reads = [(EntryKind.BYTES, b"bbbc"), (EntryKind.TICK, b""), (EntryKind.BYTES, b"cdd")]
    entries = [(9.0, (kind, 0.0, 0, data)) for kind, data in reads]
    cut = by_frame(entries, [b"aa", b"bbb", b"cc", b"dd"], written_s=[0, 1, 2, 3])
    found = [(sent_s, entry[3]) for sent_s, entry in cut]
    assert found == [(1, b"bbb"), (2, b"c"), (9, b""), (2, b"c"), (3, b"dd")]


def test_a_single_stall_shows_in_p99():
    assert percentiles([1e-6] * 50 + [1.0]) == {
        "count": 51,
        "p50": 1,
        "p95": 1,
        "p99": 1e6,
        "max": 1e6,
    }
