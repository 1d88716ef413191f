import os
import pty
import select
import socket
import struct
import threading
from contextlib import closing

import numpy as np
import pytest

from sealegs.base.errors import TrackerError
from sealegs.firmware_io.losses import Cause, Losses
from sealegs.firmware_io.trackers import drivers
from sealegs.firmware_io.trackers import link as links
from sealegs.firmware_io.trackers.address import parse_tracker
from sealegs.firmware_io.trackers.link import connect
from sealegs.firmware_io.trackers.ports import PortInUse, open_port
from sealegs.sim.emulators import Emulator
from sealegs.sim.emulators.devices import Device
from tests.support.tracker_streams import (
    assert_same_poses,
    decode,
    random_poses,
    read_to_end,
    wait_until,
)

pytestmark = pytest.mark.slow


def emulator(scheme, sensors=1, count=120, speed=10, **options):
    return Emulator(scheme, random_poses(count, sensors), 60, speed, **options)


def linked(url, losses=None):
    return closing(connect(parse_tracker(url), losses))


@pytest.mark.parametrize(
    ("scheme", "sensors", "options", "extra", "learned"),
    [
        ("flock", 3, {}, "", "stations=1,2,3&rate=60&scale=36"),
        ("flock", 1, {}, "?scale=72", "stations=1&rate=60&scale=72"),
        ("flock", 1, {"standalone": True, "scale_in": 72}, "", "stations=1&rate=60&scale=72"),
        ("flock", 2, {"scale_in": 144}, "", "stations=2,3&rate=60&scale=144"),
        ("flock", 3, {"transmitter": 2}, "", "stations=1,2,3&rate=60&scale=36"),
        ("flock", 2, {"scale_in": 144, "transmitter": 3}, "", "stations=1,2&rate=60&scale=144"),
        ("fastrak", 2, {}, "&units=cm", ""),
        ("fastrak", 2, {"options": "format=ascii"}, "", ""),
        ("liberty", 3, {}, "&units=cm", ""),
        ("patriot", 2, {"options": "baud=57600"}, "", ""),
        ("hatire", 1, {}, "", ""),
        ("opentrack", 1, {}, "", ""),
    ],
)
def test_every_pose_arrives_and_the_tracker_is_stopped(scheme, sensors, options, extra, learned):
    with emulator(scheme, sensors, **options) as tracker:
        if scheme == "hatire":  # or it starts by itself, whether or not the link is ready
            tracker.device.is_streaming = False
        with linked(tracker.url + extra) as link:
            reads = read_to_end(link, tracker)
    assert learned in link.address.url
    assert_same_poses(decode(link.address.url, reads)["values"], tracker.poses)
    assert scheme == "opentrack" or not tracker.device.is_streaming
    assert scheme != "flock" or tracker.device.is_asleep


def test_a_flock_left_asleep_or_streaming_is_taken_over():
    with emulator("flock", count=6000, speed=1, standalone=True) as tracker:
        with linked(tracker.url):
            pass
        with open_port(tracker.address.port, 115200) as port:
            port.write(b"F@")
            wait_until(lambda: tracker.device.is_streaming)
        with linked(tracker.url + "?hemisphere=upper") as link:
            first = decode(link.address.url, [link.read()])["values"][0]
        assert np.abs(tracker.poses[:, 0, :3] - first[:3]).max(axis=1).min() < 1e-4
        assert tracker.device.hemispheres[1] == b"\x0c\x01"


@pytest.mark.parametrize(
    ("scheme", "message"),
    [("flock", "No Flock of Birds answers.*baud"), ("hatire", "sends data, but not.*baud")],
)
def test_wrong_baud(scheme, message):
    with emulator(scheme, count=6000, speed=1, options="baud=57600") as tracker:
        with pytest.raises(TrackerError, match=message):
            connect(parse_tracker(f"{scheme}://{tracker.address.port}"))
        open_port(tracker.address.port, 57600).close()  # it was released


@pytest.mark.parametrize("scheme", ["fastrak", "liberty"])
def test_silent_tracker(scheme):
    device, client = os.openpty()
    with pytest.raises(TrackerError, match="answers on"):
        connect(parse_tracker(f"{scheme}://{os.ttyname(client)}"))
    os.close(device), os.close(client)


@pytest.mark.parametrize(
    ("scheme", "message"), [("flock", r"has 1 sensor"), ("patriot", "sends nothing for torso")]
)
def test_too_few_sensors(scheme, message):
    with emulator(scheme) as tracker, pytest.raises(TrackerError, match=message):
        connect(parse_tracker(f"{scheme}://{tracker.address.port}?sensors=2"))


def test_a_flock_fault_is_named_and_a_harmless_error_is_not():
    with emulator("flock", standalone=True) as tracker:
        tracker.device.errors += [11, 6, 5]
        with pytest.raises(TrackerError, match="error 5: a sensor is missing"):
            connect(tracker.address)


def test_ports_that_cannot_be_opened(tmp_path):
    with pytest.raises(TrackerError, match="does not exist"):
        open_port(str(tmp_path / "ttyUSB9"), 9600)
    (tmp_path / "file").touch()
    with pytest.raises(TrackerError, match="not a serial port"):
        open_port(str(tmp_path / "file"), 9600)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may open anything")
def test_forbidden_port(tmp_path):
    (tmp_path / "tty").touch(0)
    with pytest.raises(TrackerError, match="dialout"):
        open_port(str(tmp_path / "tty"), 9600)


def test_a_port_in_use_is_left_alone():
    with emulator("patriot") as tracker, linked(tracker.url) as link:
        with pytest.raises(PortInUse, match="in use"):
            open_port(tracker.address.port, 9600)
        assert_same_poses(decode("patriot", read_to_end(link, tracker))["values"], tracker.poses)


def test_unplugging_and_replugging(tmp_path):
    tracker = emulator("patriot", count=6000, speed=1, link=tmp_path / "tracker")
    with tracker:
        link = connect(tracker.address)
    link.read()  # what the handshake heard
    with pytest.raises(TrackerError, match="has gone"):
        link.read()
    link.close()
    with pytest.raises(TrackerError, match="does not exist"):
        connect(tracker.address)
    resumed_at = tracker.sent
    with tracker, linked(tracker.url) as link:
        first = decode("patriot", [link.read()])["values"][0]
    assert_same_poses(first, tracker.poses[resumed_at])


def test_a_slow_reader_loses_nothing():
    with emulator("patriot", 2, count=5000, speed=1e6) as tracker, linked(tracker.url) as link:
        wait_until(lambda: not select.select([], [tracker._wire.fd], [], 0)[1])  # the port is full
        assert not tracker.finished.is_set()
        reads = read_to_end(link, tracker)
    assert_same_poses(decode(link.address.url, reads)["values"], tracker.poses)
    assert (np.diff(tracker.written_s) >= 0).all()


def test_udp_senders_that_are_not_allowed_are_counted():
    with (
        emulator("opentrack") as tracker,
        linked(tracker.url + "&allow=127.0.0.1", losses := Losses()) as link,
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        stranger.bind(("127.0.0.2", 0))
        stranger.sendto(struct.pack("<6d", *range(6)), link.address.endpoint)
        with pytest.raises(TrackerError, match="Cannot listen"):
            connect(link.address)
        assert_same_poses(decode("opentrack", read_to_end(link, tracker))["values"], tracker.poses)
        assert losses.counts[Cause.NOT_ALLOWED] == 1


def test_an_emulated_flock_has_no_field_until_its_transmitter_is_named(monkeypatch):
    monkeypatch.setattr(drivers, "_flock_transmitter", lambda units: (1, 0))
    with (
        emulator("flock", 2, transmitter=2) as tracker,
        pytest.raises(TrackerError, match="error 29"),
    ):
        connect(tracker.address)


def test_a_board_that_calibrates_is_waited_for(monkeypatch):
    monkeypatch.setattr(links, "_FIRST_POSE_S", 0.05)
    monkeypatch.setattr(Device, "boot_s", 1.0)
    with emulator("hatire") as tracker, linked(tracker.url) as link:
        assert link.read()


def test_a_board_that_only_talks_is_quoted_and_not_blamed_on_its_baud_rate(monkeypatch):
    monkeypatch.setattr(links, "_FIRST_POSE_S", 0.05)
    monkeypatch.setattr(links, "_FIRST_HATIRE_POSE_S", 2.0)
    board, port = pty.openpty()
    answer = lambda: os.read(board, 1) and os.write(board, b"MPU6050 not found\r\n")  # noqa: E731
    threading.Thread(target=answer, daemon=True).start()
    with pytest.raises(TrackerError, match="said 'MPU6050 not found', but sent no Hatire frame"):
        connect(parse_tracker(f"hatire://{os.ttyname(port)}"))
