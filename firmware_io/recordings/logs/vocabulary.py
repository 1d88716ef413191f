"""The vocabulary of column names. To teach the reader another logger, add its words here."""

import re
from functools import lru_cache

_MAX_NAME_CHARS = 120


def _meanings(**spellings: str) -> dict[str, str]:
    return {word: meaning for meaning, words in spellings.items() for word in words.split()}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WEARERS = _meanings(
    head="head hmd headset camera cam helmet viewer view viewpoint glasses",
    torso="torso chest trunk spine sternum thorax",
    pelvis="pelvis hip hips waist sacrum lumbar",
    rig="rig player xrorigin playspace playarea pawn character avatar vehicle",
)
# These name a head more surely than a camera does.
SURE_HEADS = _set("head hmd headset")
SIDES = _meanings(left_hand="left l lh", right_hand="right r rh")
HANDS = _set("hand controller ctrl touch grip wrist palm lh rh")
QUANTITIES = _meanings(
    position="position positions pos location loc translation trans coord coordinate p t",
    rotation="rotation rotations rot orientation orient ori rotator attitude r",
    quaternion="quaternion quat q",
    euler="euler eul ang angle angles",
)
PARTS = _meanings(x="x", y="y", z="z", w="w", yaw="yaw yw heading", pitch="pitch", roll="roll")
# Too short to trust, except in a header that has an elevation.
MAGNETIC_PARTS = _meanings(
    yaw="a az azi azim azimuth", pitch="e el ele elev elevation", roll="r ro rol"
)
LENGTH_UNITS = _meanings(
    m="m meter meters metre metres",
    cm="cm centimeters centimetres",
    mm="mm millimeters millimetres",
    ft="ft",
) | dict.fromkeys(("in", "inch", "inches"), "in")
ANGLE_UNITS = _meanings(deg="deg degs degree degrees", rad="rad rads radian radians")
SPACES = _meanings(tracking="local relative tracking", world="world global")
# These say nothing about whose pose it is.
FILLERS = _set(
    "raw pose transform field main anchor xr vr ovr center centre eye data value space current c "
    "rigid body node unit to "
    "unity unreal sensor receiver station tracker device s"
)
# Three numbers named so are a vector if their length is 1. Otherwise they may be angles.
DIRECTIONS = _set("dir direction")
# Columns with these words have x, y and z too, but are not the pose of the wearer or the rig.
NOT_POSES = _set(
    "velocity vel speed acceleration accel acc accelerometer gyro gyroscope angular linear twist "
    "rate mag magnetometer gravity force gaze pupil fixation enemy npc opponent target goal hit "
    "ray scale forward fwd up direction dir delta diff error offset cov covariance std sd "
    "stick joystick thumbstick touchpad trackpad mouse screen pixel finger thumb valid marker "
    "d diffs vector look lookat channel projection inverse predicted"
)

TIME_UNITS = _meanings(
    s="s sec secs second seconds",
    ms="ms msec millis millisec millisecond milliseconds",
    us="us usec micros microsec microsecond microseconds",
    ns="ns nsec nsecs nanos nanosec nanosecond nanoseconds",
    ticks="ticks",
    min="min mins minute minutes",
    h="hour hours",
)
TIMES = _set("time times timestamp timestamps stamp t ts clock elapsed date utc epoch unix dt zeit")
TIMES |= _set("uptime timestep realtime runtime datetime systime")
STEPS = _set("dt delta interval")
COUNTERS = _set("frame frames sample samples index idx seq count counter n tick")
DEVICES = _set(
    "device sensor receiver station tracker node object name id role type source joint bird part"
)
EYES = _set("eye view")
MATRICES = _set("m mat matrix r rot rotation pose transform tf elements absolute")

# Whole names, less their units and "rig": the plain table's column, and the factor for a unit.
SIGNALS = _meanings(
    speed="speed",
    accel="accel acceleration",
    turn_rate="turnrate turnspeed yawrate",
    report="report fms fmsscore fmsrating",
    mssq="mssq mssqscore",
)
SIGNAL_UNITS = {
    **dict.fromkeys(
        ("", "ms", "mps", "ms2", "mps2", "degs", "degsec", "dps", "s", "020", "054"), 1.0
    ),
    **dict.fromkeys(("kmh", "kph"), 1 / 3.6),
    **dict.fromkeys(("cms", "cms2"), 0.01),
    **dict.fromkeys(("fts", "fts2"), 0.3048),
    **dict.fromkeys(("kn", "knots"), 1852 / 3600),
    **dict.fromkeys(("rads", "radsec", "radps"), 57.29577951308232),
    "mph": 0.44704,
    "g": 9.80665,
    "rpm": 6.0,
}

# Patterns for the words of a header that only one maker's logs have.
MAKERS = {
    "opentrack": r"\braw t x raw t y\b",
    "unreal": r"\b(unreal|pawn|rotator)\b",
    "unity": r"\b(unity|xr ?origin|ovr camera rig|eye anchor|main camera)\b",
    "flock": r"\b(flock|polhemus|fastrak)\b"
    r"|\bz (\w+ ){0,3}(a|az|azi|azim|azimuth) (\w+ ){0,3}(e|el|ele|elev|elevation)\b",
    "ros": r"\bheader stamp\b",
    "tum": r"\btimestamp t x t y t z q x q y q z q w\b",
    "aria": r"\bt x world device t y world device\b",
}

VOCABULARY = frozenset[str]().union(
    *(WEARERS, SIDES, HANDS, QUANTITIES, PARTS, MAGNETIC_PARTS, LENGTH_UNITS, ANGLE_UNITS, SPACES),
    *(FILLERS, NOT_POSES, TIME_UNITS, TIMES, STEPS, COUNTERS, DEVICES, MATRICES),
    _set("game real since startup level load system header number child origin index"),
)
# Short words occur inside many others, so a name in one letter case is cut only at these.
_JOINABLE = frozenset(word for word in VOCABULARY if len(word) > 2) | _set("ms us ns xr vr id")
_LETTERS = re.compile(r"[pqrt]?[xyzw]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def words_of(name: str) -> list[str]:
    """`HMDPosX`, `hmd.pos.x` and `HMDPOSX` are all hmd, pos, x."""
    name = re.sub("[µμ]", "u", name[:_MAX_NAME_CHARS]).replace("°", " deg ")
    return [word for run in re.findall(r"[A-Za-z]+|\d+", name) for word in _words_of_run(run)]


def _words_of_run(run: str) -> list[str]:
    """Capitals mark the words, unless that leaves one unknown and ignoring them does not."""
    pieces = [piece.lower() for piece in _WORD.findall(run)]
    words = [
        word for piece in pieces for word in _cut(piece) or _cut_with_letter(piece) or (piece,)
    ]
    return words if VOCABULARY.issuperset(words) else list(_cut(run.lower()) or words)


@lru_cache(maxsize=4096)
def _cut(word: str) -> tuple[str, ...]:
    """Known words that spell `word`, longest first, or nothing."""
    if word in _JOINABLE:
        return (word,)
    if _LETTERS.fullmatch(word):
        return tuple(word)
    for end in range(len(word) - 1, 1, -1):
        if word[:end] in _JOINABLE and (rest := _cut(word[end:])):
            return (word[:end], *rest)
    return ()


def _cut_with_letter(word: str) -> tuple[str, ...]:
    """Such as `lcontroller` and `xpos`."""
    rest = _cut(word[1:]) if word[0] in "lrxyzw" and len(word) > 3 else ()
    return (word[0], *rest) if rest and word not in VOCABULARY else ()
