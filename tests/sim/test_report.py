import re
from xml.etree import ElementTree

import numpy as np
import pytest

from sealegs.cli.main import main
from sealegs.edge.events import pack_event
from sealegs.edge.kernels.event_schema import Alert, Estimate, Marker, Status, Trial
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import hello
from sealegs.edge.settings import Settings
from sealegs.firmware_io.samples import Kind, make_samples
from sealegs.sim.report.motion import MotionSummariser
from tools.simulated_session import write_session

MARKUP = "<img src=x onerror=alert(1)>"


def body(path):
    return ElementTree.fromstring(re.search("<body>.*</body>", path.read_text(), re.S)[0])


def words(path):
    return "|".join(body(path).itertext())


def wearing(wearer, seconds, device=None):
    """Risk peaks at 0.9 at 100 s, with a warning from 90 s to 120 s."""
    yield Status("status", wearer, 0.0, "tracking", 1.0, 0, 3, 4, [], None, device)
    rng = np.random.default_rng(wearer)
    for t, noise in enumerate(rng.random(seconds).tolist(), 1):
        yield Estimate("estimate", wearer, t, noise, 0.9 if t == 100 else noise / 3, t / 10, 0.0)
        if t in (90, 120):
            yield Alert("alert", wearer, t, 2 * (t == 90), 0.7, ["motion"])
        if t % 8 == 0:
            choice = rng.integers(0, 2, 2).tolist()
            yield Trial("trial", wearer, t, *choice, 0.0, 1.0, 0.5, 0.5, True, None, noise, noise)


@pytest.fixture
def report(tmp_path):
    """The page of a log of these events."""

    def run(events, *words, status=0, name="log.msgpack"):
        log, page = tmp_path / name, tmp_path / "page.html"
        log.write_bytes(b"".join(map(pack_event, [hello(load_model(), Settings()), *events])))
        assert main(["report", str(log), "-o", str(page), "--overwrite", *words]) == status
        return page

    return run


def test_a_recording_gives_every_panel_and_no_outside_reference(tmp_path, monkeypatch, capsys):
    write_session(tmp_path / "walk.csv", 17)
    monkeypatch.chdir(tmp_path)
    assert main(["report", "walk.csv", "--model", "demo"]) == 0
    page = tmp_path / capsys.readouterr().out.strip()
    for part in ("p_sick", "risk", "Motion dose", "Head turn rate", "95% band", "self-report"):
        assert part in words(page)
    assert "trained on simulated people" in words(page)
    assert "Head rate (Hz)|60|" in words(page)
    assert not re.search(r"<script|src=|href=|url\(", page.read_text())
    assert main(["report", "walk.csv"]) == 1
    assert main(["report", "walk.csv", "-o", "walk.csv", "--overwrite"]) == 1


def test_headlines_come_from_the_events(report):
    text = words(report(wearing(0, 200)))
    for fact in ("Length|3:20", "Peak risk|0.90|at 1:40", "On alert|0:30|first at 1:30"):
        assert fact in text
    assert "Dropped frames|3|Corrupt frames|4" in text


def test_warm_up_counts_as_tracked_and_a_pause_does_not_count(report):
    changes = {0: "warming_up", 20: "tracking", 30: "lost", 40: "paused", 90: "paused"}
    events = [Status("status", 0, t, state, 1.0, 0, 0, 0, [], None) for t, state in changes.items()]
    assert "75% tracked" in words(report(events))


def test_markers_are_listed_under_one_model_card(report):
    again = hello(load_model(), Settings(), 1.8e9)._replace(t0_unix_s=1.8e9)
    text = words(report([again, *wearing(0, 20), Marker("marker", 0, 19.5, MARKUP)]))
    assert f"19.500|{MARKUP}" in text and text.count("Model card") == 1


def test_names_stay_text(report):
    page = report([*wearing(0, 20, MARKUP), *wearing(1, 20)], name=f"{MARKUP}.msgpack")
    assert words(page).count(MARKUP) == 3
    assert "<img" not in page.read_text()


def test_ten_hours_stay_small(report):
    assert report(wearing(0, 36_000)).stat().st_size < 300_000


def test_wearers_and_restarts_are_kept_apart(report):
    events = [event for wearer in range(10) for event in wearing(wearer, 100 + wearer)]
    page = report(events)
    assert len(body(page).findall("h1")) == 8
    assert "9|0:00|1:49" in words(page)
    assert re.findall(r"Length\|([\d:]+)", words(report(events, "--wearer", "9"))) == ["1:49"]
    report(events, "--wearer", "10", status=1)
    assert len(body(report([*wearing(0, 100), *wearing(0, 50)])).findall("h1")) == 2


def test_a_log_with_little_in_it_says_so(report):
    assert "no events about any wearer" in words(report([]))
    text = words(report(wearing(0, 0)))
    assert "There are no estimates" in text
    assert "Too few trials" in text


def test_a_damaged_event_is_one_line(report, capfd):
    report([Estimate("estimate", 0, 1.0, "high", None, None, 0.0)], status=1)
    assert "damaged event" in capfd.readouterr().err


@pytest.mark.parametrize("block", [1, 777, 10_000])
def test_head_motion_is_summarised_whatever_the_blocks(block):
    t = np.delete(np.arange(64 * 72), slice(720, 936)) / 72
    poses = np.zeros((len(t), 7))
    poses[:, 0], half_angle = 0.2 * t, np.radians(30 * t) / 2
    poses[:, 4], poses[:, 6] = np.sin(half_angle), np.cos(half_angle)
    samples, summariser = make_samples(500 + t, Kind.HEAD, poses), MotionSummariser()
    for first in range(0, len(samples), block):
        summariser.add(samples[first : first + block])
    summary = summariser.summary(500)
    assert summary.t == pytest.approx(np.arange(4, 64, 8))
    assert summary.speed_mps == pytest.approx(0.2)
    assert summary.turn_dps == pytest.approx(30)
    assert (summary.rate_hz, summary.longest_gap_s) == pytest.approx((72, 3 + 1 / 72))
