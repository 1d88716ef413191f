"""The library's linkage on every target, and its C interface on this machine."""

import ctypes
import json
import math
import os
import platform
import re
import struct
import subprocess
import sys
from dataclasses import replace

import llvmlite.binding as llvm
import numpy as np
import pytest

from sealegs.base.compiling.linker import MATHS_IMPORTS, MEMORY_IMPORTS, link
from sealegs.base.compiling.targets import TARGETS
from sealegs.base.conventions import AXES
from sealegs.base.errors import UsageError
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.model.features import Features
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import WORDS, Settings
from sealegs.firmware_io.poses import poses_to
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Contents, Kind
from sealegs.model_export.native.packing import pack_model
from tests.conftest import ROOT
from tests.model_export.native.conftest import SETTINGS, require, ride_samples
from tests.support.streams import assert_score_varies, body_samples, of_type, wearer_poses
from tools.figures.native import ELF_TARGETS, compile_replay, differences, linkage, run_replay

pytestmark = pytest.mark.slow

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="loads the x86-64 library")
EVENT_BYTES = 96
FORMAT_1 = ROOT / "tests" / "edge" / "format-1"


class Library:
    """A state, with the functions and constants of the header under their short names."""

    def __init__(self, folder, axes="OPENXR"):
        header = (folder / "sealegs.h").read_text()
        for name, value in re.findall(r"SEALEGS_(\w+) (?:= )?(-?\d+)", header):
            setattr(self, name, int(value))
        self.c = ctypes.CDLL(str(folder / "libsealegs.so"))
        self.memory = np.full(self.STATE_BYTES // 8 + 1, 0x0123456789ABCDEF)
        self.state = ctypes.c_void_p(self.memory.ctypes.data)
        self.size = ctypes.c_size_t(self.STATE_BYTES)
        self.event = (ctypes.c_int64 * (EVENT_BYTES // 8))()
        assert self.call("init", self.size, getattr(self, f"AXES_{axes}")) == self.OK

    def call(self, name, *arguments, state=...):
        arguments = [ctypes.c_double(a) if isinstance(a, float) else a for a in arguments]
        return getattr(self.c, f"sealegs_{name}")(self.state if state is ... else state, *arguments)

    def pose(self, t, role, values):
        return self.call("push_pose", t, role, (ctypes.c_double * 7)(*values))

    def pull(self):
        """Type, wearer, t, lost and the union's bytes, for each waiting event."""
        events = []
        while self.call("pull_event", self.event) == 1:
            events.append(struct.unpack("iidq72s", self.event))
        return events

    def drive(self, start_s, seconds, pulls=True):
        events = []
        for i in range(10 * seconds):
            assert self.call("push_motion", start_s + i / 10, 3.0, 2.0, 40.0) == self.OK
            events += self.pull() if pulls else []
        return events


def estimates(events):
    return [(t, *struct.unpack_from("5d", rest)) for kind, _, t, _, rest in events if kind == 0]


@pytest.fixture
def library(libraries):
    if platform.machine() != "x86_64":
        pytest.skip("loads the x86-64 library")
    return Library(libraries["linux-x86_64"])


@pytest.mark.parametrize("target", ELF_TARGETS)
def test_it_is_small_and_exports_the_header_alone(libraries, target):
    require("readelf")
    path, header = (
        libraries[target] / "libsealegs.so",
        (libraries[target] / "sealegs.h").read_text(),
    )
    facts = linkage(path)
    assert path.stat().st_size <= 300_000
    assert int(re.search(r"define SEALEGS_STATE_BYTES (\d+)", header)[1]) <= 256_000
    assert facts.exports == set(re.findall(r"^\w.* \*?(sealegs_\w+)\(", header, re.M))
    assert facts.imports and facts.imports <= {*MATHS_IMPORTS, *MEMORY_IMPORTS}
    assert facts.writable_sections <= {".dynamic", ".got", ".got.plt", ".relro_padding"}
    assert not facts.has_text_relocations


def test_the_real_kernels_link_for_android(libraries):
    require("readelf")
    facts = linkage(libraries["android-arm64"] / "libsealegs.so")
    assert facts.needed == {"libc.so", "libm.so"}
    assert facts.page_bytes == 16384


def test_the_android_library_leaves_the_reserved_register_alone(libraries):
    require(objdump := "aarch64-linux-gnu-objdump")
    command = [objdump, "-d", libraries["android-arm64"] / "libsealegs.so"]
    registers = set(re.findall(r"\b[xw](\d+)\b", subprocess.check_output(command, text=True)))
    assert "17" in registers and "18" not in registers


@pytest.mark.parametrize("target", [*ELF_TARGETS, "windows-x86_64", "web"])
def test_code_that_allocates_does_not_link(target):
    code = "declare ptr @malloc(i64)"
    code += "define ptr @sealegs_f() { %p = call ptr @malloc(i64 8) ret ptr %p }"
    with pytest.raises(UsageError, match="undefined symbol: malloc"):
        link(llvm.parse_assembly(code).as_bitcode(), TARGETS[target])


def test_every_function_checks_the_state(library):
    pose = (ctypes.c_double * 7)(0, 0, 0, 0, 0, 0, 1)
    calls = [
        ("reset",),
        ("push_pose", 0.0, 0, pose),
        ("push_motion", 0.0, 1.0, 1.0, 1.0),
        ("push_report", 0.0, 1.0),
        ("push_mssq", 0.0, 1.0),
        ("push_signal", 0.0, 0),
        ("pull_event", library.event),
        ("get_settings", (ctypes.c_double * 12)()),
        ("set_settings", (ctypes.c_double * 12)()),
        ("save_profile", 0.0, (ctypes.c_uint64 * 15)()),
        ("restore_profile", 0.0, (ctypes.c_uint64 * 15)()),
    ]
    odd, blank = ctypes.c_void_p(library.state.value + 4), np.zeros_like(library.memory)
    for call in [("init", library.size, 0), *calls]:
        assert library.call(*call, state=None) == library.ERROR_NULL
        assert library.call(*call, state=odd) == library.ERROR_MISALIGNED
    for call in calls:
        assert library.call(*call, state=blank.ctypes) == library.ERROR_UNINITIALISED
    assert not blank.any()


def test_bad_arguments_give_their_code_and_change_nothing(library):
    library.drive(0.0, 3, pulls=False)
    before, still = library.memory.copy(), [0, 0, 0, 0, 0, 0, 1]
    short = ctypes.c_size_t(library.STATE_BYTES - 1)
    assert library.call("init", short, 0) == library.ERROR_TOO_SMALL
    assert library.call("push_pose", 3.0, 0, None) == library.ERROR_NULL
    assert library.call("pull_event", None) == library.ERROR_NULL
    assert library.call("pull_event", ctypes.byref(library.event, 1)) == library.ERROR_MISALIGNED
    results = [
        *(library.call("init", library.size, axes) for axes in (-1, 3)),
        *(library.pose(t, 0, still) for t in (math.nan, math.inf, 1e18)),
        *(library.pose(3.0, role, still) for role in (-1, 6)),
        *(library.pose(3.0, 0, pose) for pose in ([0] * 7, [math.nan, *still[1:]])),
        library.call("push_motion", 3.0, math.inf, 0.0, 0.0),
        library.call("push_motion", math.nan, 1.0, 2.0, 3.0),
        *(library.call("push_report", 3.0, fms) for fms in (-0.1, 20.1, math.nan)),
        *(library.call("push_mssq", 3.0, mssq) for mssq in (-0.1, 54.1, math.nan)),
        *(library.call("push_signal", 3.0, signal) for signal in (-1, 6)),
    ]
    assert set(results) == {library.ERROR_BAD_VALUE}
    assert (library.memory == before).all()


def test_it_describes_itself(library):
    library.c.sealegs_describe.restype = ctypes.c_char_p
    about = json.loads(library.c.sealegs_describe())
    assert (about["caution"], about["sensors"]) == (0.3, ["head"])
    assert library.c.sealegs_state_size() == library.STATE_BYTES


def test_events_that_are_not_pulled_give_way_to_newer_ones(library):
    everything = library.drive(0.0, 120)
    library.call("reset")
    library.drive(0.0, 120, pulls=False)
    kept = library.pull()
    assert [event[3] for event in kept] == [len(everything) - 64] + [0] * 63
    assert [e[:3] + e[4:] for e in kept] == [e[:3] + e[4:] for e in everything[-64:]]


def test_reset_and_a_new_wearer_each_start_afresh(library):
    first = library.drive(0.0, 20)
    library.call("push_signal", 20.0, library.NEW_WEARER)
    library.pull()
    second = library.drive(20.0, 20)
    assert {event[1] for event in second} == {1}
    np.testing.assert_allclose(
        np.array(estimates(second)) - [20, 0, 0, 0, 0, 0], estimates(first), atol=1e-9
    )
    library.drive(40.0, 5, pulls=False)
    library.call("reset")
    assert library.drive(0.0, 20) == first


@pytest.mark.parametrize("name", ["unity", "unreal"])
def test_declared_axes_give_the_same_events(libraries, library, name):
    other, axes = Library(libraries["linux-x86_64"], name.upper()), AXES[name]
    samples = ride_samples()
    samples = samples[(samples["kind"] <= Kind.RIG) & (samples["t"] < 27)]
    poses = samples["values"]
    theirs = poses_to(poses, axes)
    for each, values in ((library, poses), (other, theirs)):
        for sample, pose in zip(samples, values, strict=True):
            assert each.pose(float(sample["t"]), int(sample["kind"]), pose) == each.OK
    events = library.pull()
    assert other.pull() == events
    assert len({score for *_, score in estimates(events) if not math.isnan(score)}) > 3


def test_wild_input_stays_inside_the_state(library):
    rng = np.random.default_rng(3)
    t = 0.0
    for _ in range(20_000):
        t += rng.choice([0.014, 0.0, -3.0, 0.6, 400.0, 1e7], p=[0.97, 0.01, *[0.005] * 4])
        size = 10.0 ** rng.choice([-2, 0, 5, 300], p=[0.9, 0.06, 0.02, 0.02])
        turn = np.array([0, 0, 0, 1]) + min(size, 1) * rng.normal(size=4)
        library.pose(float(t), int(rng.choice([0, 5])), [*size * rng.normal(size=3), *turn])
        if rng.random() < 0.01:
            library.call("push_signal", float(t), int(rng.integers(6)))
            library.call("push_motion", float(t), *(size * rng.normal(size=3)).tolist())
        assert all(0 <= estimate[4] <= 1 for estimate in estimates(library.pull()))
    assert library.memory[-1] == 0x0123456789ABCDEF
    library.call("push_signal", float(t), library.NEW_WEARER)
    assert estimates(library.drive(float(t), 5))


@on_x86
def test_the_command_builds_three_sensors_with_a_plain_install(sealegs, tmp_path):
    require("ld.lld", "cc")
    for extra in ("tensorflow", "keras", "scipy", "sklearn"):
        (tmp_path / f"{extra}.py").write_text(f"raise ModuleNotFoundError(name={extra!r})")
    demo, out = load_model("demo"), tmp_path / "out"
    replace(demo, card=replace(demo.card, name="a */ b /* c")).save(tmp_path / "model.tflite")
    words = ("build-native", tmp_path / "model.tflite", "--target", "linux-x86_64", "-o", out)
    plain = os.environ | {"PYTHONPATH": str(tmp_path)}
    built = json.loads(sealegs(*words, "--update-hz", 5, "--json", env=plain).stdout)
    assert built["library_bytes"] <= 300_000 and built["state_bytes"] <= 270_000
    assert "--overwrite" in sealegs(*words, status=1).stderr

    table, roles = tmp_path / "body.csv", demo.features.sensors
    write_plain(table, [body_samples(wearer_poses(45, sickness=0.2))], Contents(roles))
    pipeline = Pipeline(demo, Settings(update_hz=5))
    expected = pipeline.push(open_recording(table).samples()) + pipeline.finish()
    events = run_replay(compile_replay(out, "linux-x86_64"), table)[0]
    assert differences(events, expected, demo)["p_sick"] <= 0.03
    assert_score_varies(expected)


def start_with(library, packed):
    """The result of `sealegs_init_model`, on a state of the size that the library asks for."""
    words = np.frombuffer(packed + bytes(-len(packed) % 8), np.int64).copy()
    model = words.ctypes, ctypes.c_size_t(len(packed))
    size = library.c.sealegs_state_size_for(*model)
    if size:
        library.memory = np.full(size // 8, -1)
        library.state = ctypes.c_void_p(library.memory.ctypes.data)
        assert (
            library.call("init_model", ctypes.c_size_t(size - 1), 0, *model)
            == library.ERROR_TOO_SMALL
        )
    result = library.call("init_model", ctypes.c_size_t(size), 0, *model)
    words[:] = 0  # the library has its own copy
    return result


def scores_of(library, samples):
    events = []
    for sample in samples:
        library.pose(float(sample["t"]), int(sample["kind"]), sample["values"])
        events += library.pull()
    return [(t, score) for t, *_, score in estimates(events) if not math.isnan(score)]


def python_scores(pipeline, samples):
    events = pipeline.push(samples)
    assert_score_varies(events)
    return [(e.t, e.score) for e in of_type(events, "estimate") if e.score is not None]


def test_another_model_needs_no_new_build(library, sealegs, tmp_path):
    sealegs("pack", "demo", "--update-hz", 5, "-o", tmp_path / "demo.bytes")
    assert start_with(library, (tmp_path / "demo.bytes").read_bytes()) == library.OK
    samples = body_samples(wearer_poses(45, sickness=0.2))
    expected = python_scores(Pipeline("demo", Settings(update_hz=5)), samples)
    np.testing.assert_allclose(scores_of(library, samples), expected, atol=0.03)


def test_a_packed_model_of_format_1_still_runs(library):
    assert start_with(library, (FORMAT_1 / "model.bytes").read_bytes()) == library.OK
    samples = body_samples(wearer_poses(45, sickness=0.2))
    expected = python_scores(Pipeline(FORMAT_1 / "model.tflite", Settings(update_hz=2)), samples)
    np.testing.assert_allclose(scores_of(library, samples), expected, atol=0.03)


def test_a_packed_model_that_is_damaged_anywhere_is_refused(library, model):
    packed, before = pack_model(model, Settings()), library.memory.copy()
    places = [*range(20), *range(20, len(packed), 997)]
    flipped = [packed[:i] + bytes([packed[i] ^ 2]) + packed[i + 1 :] for i in places]
    for content in (*flipped, packed[:-8], packed[:9], packed + bytes(8), model.flatbuffer):
        assert start_with(library, content) == library.ERROR_BAD_MODEL
    assert library.call("init_model", library.size, 0, None, library.size) == library.ERROR_NULL
    assert (library.memory == before).all()


def set_setting(library, name, value):
    names = list(SettingsRecord.__annotations__)
    values = (ctypes.c_double * len(names))()
    assert library.call("get_settings", values) == library.OK
    values[names.index(name)] = value
    return library.call("set_settings", values)


def test_a_setting_changes_without_a_new_build(library):
    assert set_setting(library, "content", library.CONTENT_INTENSE) == library.OK
    assert set_setting(library, "update_hz", 0.5) == library.OK
    library.call("reset")
    pipeline, events = Pipeline(settings=Settings(content="intense", update_hz=0.5)), []
    for frame in range(900):
        pose = [frame % 2 / 1000, 1.6, 0, 0, 0, 0, 1]
        library.pose(frame / 30, library.HEAD, pose)
        events += pipeline.push_pose(frame / 30, pose)
    expected = [(e.t, e.risk) for e in of_type(events, "estimate")]
    np.testing.assert_allclose(
        [(t, risk) for t, _, risk, *_ in estimates(library.pull())], expected
    )


@pytest.mark.parametrize("name", SettingsRecord.__annotations__)
def test_the_library_takes_the_settings_that_python_takes(library, name):
    for value in (-1, 0, 0.005, 0.2, 0.5, 0.65, 1, 2, 3, 10, 11, 1001, 2**33, math.nan):
        word = dict(enumerate(WORDS[name])).get(value) if name in WORDS else value
        try:
            replace(SETTINGS, **{name: word})
            expected = library.OK
        except UsageError:
            expected = library.ERROR_BAD_VALUE
        assert set_setting(library, name, value) == expected, value


def test_what_cannot_be_built_is_refused_at_once(sealegs, tmp_path):
    replace(load_model(), features=Features(scaling="window")).save(tmp_path / "window.tflite")
    out = ("-o", tmp_path / "out")
    start = "import sys; sys.modules['ziglang'] = None; from sealegs.cli.main import main"
    start += "; sys.exit(main())"
    no_zig = [sys.executable, "-c", start]
    refusals = {
        "stream models only": sealegs("build-native", tmp_path / "window.tflite", *out, status=1),
        "one wearer": sealegs("build-native", "--mssq", 20, *out, status=1),
        "[native]": sealegs(
            "build-native", *out, status=1, program=no_zig, env=os.environ | {"PATH": ""}
        ),
    }
    for reason, done in refusals.items():
        assert reason in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_profile_passes_between_the_library_and_python(library):
    library.call("push_report", 0.0, 15.0)
    library.drive(0.0, 60)
    profile = (ctypes.c_uint64 * 15)()
    assert library.call("save_profile", 1.8e9, profile) == library.OK
    pipeline = Pipeline()
    pipeline.restore_profile(bytes(profile), 1.8e9 + 60)
    events = [e for i in range(30) for e in pipeline.push_motion(i / 10, 3.0, 2.0, 40.0)]

    library.call("reset")
    assert library.call("restore_profile", 1.8e9 + 60, profile) == library.OK
    risk = {t: risk for t, _, risk, *_ in estimates(library.drive(0.0, 3))}
    assert risk[2.0] == pytest.approx(of_type(events, "estimate")[-1].risk) and risk[2.0] > 0.6
    profile[9] ^= 1
    assert library.call("restore_profile", 1.8e9, profile) == library.ERROR_BAD_PROFILE
    assert library.call("restore_profile", 1.8e9, None) == library.ERROR_NULL
    assert library.call("save_profile", math.nan, profile) == library.ERROR_BAD_VALUE


def test_mitigation_can_be_read_in_every_frame(library):
    library.c.sealegs_mitigation.restype = ctypes.c_double
    library.call("push_report", 0.0, 19.0)
    read = []
    for frame in range(72 * 14):
        library.call("push_motion", frame / 72, 3.0 * (not 10 < frame / 72 < 13), math.nan, 0.0)
        read.append(library.call("mitigation"))
    assert (read[72 * 10], read[72 * 11], read[int(72 * 13.3)]) == pytest.approx(
        (1, 0, 1), abs=0.05
    )
    assert library.call("mitigation", state=None) == 0


@pytest.mark.parametrize("stamp", [0.0, 57.0, 1.8e9, 1.8e12])
def test_a_report_is_taken_as_of_now(library, stamp):
    def ride(t):
        library.call("reset")
        library.drive(0.0, 60)
        assert library.call("push_report", t, 12.0) == library.OK
        return estimates(library.drive(60.0, 5))[-1]

    np.testing.assert_equal(ride(stamp), ride(59.9))
    assert ride(stamp)[2] > 0.7


def test_times_in_milliseconds_get_a_status_that_says_so(library):
    for frame in range(144):
        library.call("push_motion", 1000 * frame / 72, 3.0, 2.0, 40.0)
    statuses = [rest for kind, *_, rest in library.pull() if kind == library.STATUS]
    assert struct.unpack_from("q", statuses[-1]) == (library.BAD_CLOCK,)
