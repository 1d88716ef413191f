import pytest

from sealegs.base.errors import UsageError
from sealegs.firmware_io.trackers.address import parse_tracker


@pytest.mark.parametrize(
    "url",
    [
        "flock:///dev/ttyUSB0",
        "flock:///dev/ttyUSB0?sensors=3&stations=2,3,4&baud=38400&rate=103.3&scale=144",
        "fastrak:///dev/serial/by-id/a%20b%3F?roles=torso,head&units=cm&head_mount=90,0,-12.5",
        "hatire:///dev/ttyACM0?angles=-yaw,pitch,roll&position=x,z,-y",
        "opentrack://0.0.0.0:4242?position=none&allow=192.168.1.0/24",
        "opentrack://[::1]:5000",
    ],
)
def test_canonical_text_survives_parsing(url):
    assert parse_tracker(url).url == url


def test_spelling_is_forgiven_and_defaults_are_safe():
    assert parse_tracker(" Flock:///dev/X?Roles=Head, Torso&").url == "flock:///dev/X?sensors=2"
    assert parse_tracker("opentrack://").endpoint == ("127.0.0.1", 4242)
    assert not parse_tracker("hatire:///dev/x").contents.has_position
    assert parse_tracker("fastrak?sensors=3").rate_hz == 40
    assert parse_tracker("liberty?sensors=3").rate_hz == pytest.approx(11520 / 102)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("flok:///dev/x", "Did you mean flock"),
        ("/dev/ttyUSB0", "Choose from flock"),
        ("flock:///dev/x?sensor=3", "Did you mean sensors"),
        ("flock:///dev/x?baudrate=9600", "Did you mean baud"),
        ("flock:///dev/x?mount=0,0,0", "Did you mean head_mount"),
        ("flock:///dev/x?baud=fast", "one of 2400"),
        ("flock:///dev/x?rate=nan", "from 1 to 1000"),
        ("flock:///dev/x?sensors=2&sensors=3", "twice"),
        ("flock:///dev/x?sensors=2&roles=head", "disagree"),
        ("flock:///dev/x?roles=head,head", "at most once"),
        ("flock:///dev/x?stations=3,2", "rising"),
        ("flock:///dev/x?torso_mount=0,0,90", "no sensor has that role"),
        ("patriot:///dev/x?sensors=3", "at most 2"),
        ("hatire:///dev/x?angles=yaw,yaw,roll", "the order sent"),
        ("opentrack://0.0.0.0:4242", "allow="),
        ("opentrack://127.0.0.1:99999", "Cannot listen"),
    ],
)
def test_mistakes_name_their_fix(url, message):
    with pytest.raises(UsageError, match=message):
        parse_tracker(url)
