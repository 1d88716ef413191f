"""Apps talking to a real `sealegs run` over real sockets."""

import socket

import msgpack
import pytest

from tests.support.live_runs import STOPPED_CLOCK, App, Run
from tests.support.streams import assert_score_varies, events_of, head_samples, of_type

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def urls():
    with Run("udp://:0", "tcp://:0", program=STOPPED_CLOCK) as run:
        yield {"udp": run.app_url(), "tcp": run.app_url()}
        run.stop()


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
def test_events_return_to_the_sender(urls, scheme):
    with App(urls[scheme]) as app:
        app.send(device=f"{scheme} rider", mssq=40)
        assert app.until("hello")["fields"]["estimate"][3:] == [
            "p_sick",
            "risk",
            "dose",
            "mitigation",
            "score",
        ]
        app.drive(0, 200, device=f"{scheme} rider")
        assert app.until("status")["device"] == f"{scheme} rider"
        assert app.until("alert")["evidence"] == ["motion", "mssq"]


def test_an_app_can_supply_the_poses(urls):
    with App(urls["tcp"]) as app:
        for t, _, pose in head_samples(41, rate_hz=30).tolist():
            app.send(t=t, head=list(pose), device="poses")
        estimates = [app.until("estimate") for _ in range(39)]
    expected = of_type(events_of(head_samples(41, rate_hz=30)), "estimate")[:39]
    assert [e["score"] for e in estimates] == pytest.approx([e.score for e in expected], abs=1e-6)
    assert_score_varies(estimates)


def test_a_headset_keeps_its_dose_on_a_new_port_until_a_new_wearer(urls):
    with App(urls["tcp"]) as app:
        app.drive(0, 20, device="napper")
        start_s = app.until("estimate")["t"]
        before = app.until("estimate", after_s=start_s + 17)
    with App(urls["tcp"]) as app:
        app.drive(20.5, 23, device="napper")
        app.until("hello")
        after = app.until("estimate")
        assert after["wearer"] == before["wearer"] and after["dose"] > before["dose"]
        app.send(t=23.5, new_wearer=True, speed=0, device="napper")
        for t in (24, 24.5, 25, 25.5):
            app.send(t=t, speed=0, device="napper")
        while (fresh := app.until("estimate"))["wearer"] == before["wearer"]:
            pass
        assert fresh["dose"] == 0


def test_junk_and_floods_do_not_disturb_another_wearer(urls):
    junk = [b"", b"\xc1", b"x" * 5000, b"\x91" * 1000, msgpack.packb({"speed": "fast"})]
    with App(urls["tcp"]) as app, App(urls["udp"], host="127.0.0.2") as noisy:
        app.drive(0, 5, device="calm")
        for i in range(20_000):
            noisy.socket.send(junk[i % len(junk)])
        with App(urls["tcp"], host="127.0.0.2") as stream, pytest.raises((OSError, AssertionError)):
            stream.socket.sendall(b"\xc6\x7f\xff\xff\xff" + bytes(5000))
            stream.until("hello")
        app.drive(5.5, 30, device="calm")
        status = app.until("status", after_s=app.until("status")["t"] + 20)
    assert (status["corrupt"], status["dropped"]) == (0, 0)
    assert status["refused"] > 0


def test_a_sender_that_is_not_allowed_gets_no_reply_and_is_counted():
    with Run("udp://:0", "--allow", "127.0.0.2") as run:
        url = run.app_url()
        with App(url) as stranger, App(url, host="127.0.0.2") as friend:
            stranger.send(speed=1)
            friend.drive(0, 2)
            assert friend.until("status")["refused"] == 1
            with pytest.raises(BlockingIOError):
                stranger.socket.setblocking(False)
                stranger.socket.recv(1, socket.MSG_DONTWAIT)


def test_the_developer_is_told_about_a_misspelt_key():
    with Run("udp://:0") as run, App(run.app_url()) as app:
        app.send(turnrate=3)
        assert "use turn_rate" in run.remark("dropped a message")
