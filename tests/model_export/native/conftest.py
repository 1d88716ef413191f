import fcntl
import os
import shutil

import numpy as np
import pytest

from sealegs.base.compiling.targets import TARGETS
from sealegs.edge.model.file import load_model
from sealegs.edge.pipeline import Pipeline
from sealegs.edge.settings import Settings
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.recordings.recording import open_recording
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.model_export.native.build import Build
from tests.support.streams import assert_score_varies, poses_of, wearer_poses
from tools.figures.native import QUEST_RECORDING

# Not the defaults, so that a library which ignored its settings would differ from Python.
SETTINGS = Settings(update_hz=2, caution=0.3, warning=0.6, seed=5)
RIDE_S = 64
PACKAGES = {
    "ld.lld": "lld",
    "readelf": "binutils",
    "cc": "gcc",
    "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
    "aarch64-linux-gnu-objdump": "binutils-aarch64-linux-gnu",
    "qemu-aarch64-static": "qemu-user-static",
    "mcs": "mono-mcs",
    "mono": "mono-runtime",
    "node": "nodejs",
    "chromium": "chromium",
    "wine": "wine",
    "x86_64-w64-mingw32-gcc": "gcc-mingw-w64-x86-64-win32",
}


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}, from Debian's {PACKAGES[tool]}")


def python_events(model, samples):
    pipeline = Pipeline(model, SETTINGS)
    events = pipeline.push(samples) + pipeline.finish()
    assert_score_varies(events)
    return events


def assert_close(worst):
    """The tolerance that docs/quest.md states. XNNPACK rounds otherwise than the reference."""
    assert worst.pop("score", 0) <= 4 / 256
    assert max(worst.values()) <= 1e-6, worst


def ride_samples():
    """A simulated head on a rig that drives, turns, rests and teleports, with every notice."""
    t = np.arange(RIDE_S * 72) / 72
    driving, zeros = t // 8 % 2, np.zeros_like(t)
    yaw_deg = np.cumsum(driving * 70 * np.sin(t)) / 72
    step_m = driving * (4 + 3 * np.sin(2 * t)) / 72
    x, z = (np.cumsum(-step_m * part(np.radians(yaw_deg))) for part in (np.sin, np.cos))
    places = np.column_stack([x + 30 * (t > 35), zeros, z])
    notices = [
        (0, Kind.MSSQ, 30),
        (10, Kind.REPORT, 3),
        (17, Kind.PAUSE, 1),
        (18, Kind.PAUSE, 0),
        (28, Kind.REPORT, 9),
        (33, Kind.RECENTRE, 0),
        (35, Kind.TELEPORT, 0),
        (44, Kind.REPORT, 17),
    ]
    return merge(
        make_samples(t, Kind.HEAD, wearer_poses(RIDE_S, rate_hz=72)[:, 0]),
        make_samples(t, Kind.RIG, poses_of(places, np.column_stack([yaw_deg, zeros, zeros]))),
        *(make_samples(when + 0.007, kind, [value]) for when, kind, value in notices),
    )


@pytest.fixture(scope="session")
def model():
    return load_model()


@pytest.fixture(scope="session")
def libraries(model, tmp_path_factory):
    """A folder for each target, built once however many workers run the tests."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with (root / "native.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all((root / target).is_dir() for target in TARGETS):
            build = Build(model, SETTINGS)
            for target in TARGETS:
                build.write(target, root / target)
    return {target: root / target for target in TARGETS}


@pytest.fixture(scope="session")
def ride_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("ride") / "ride.csv"
    write_plain(path, [ride_samples()], Contents(("head",), has_app_data=True))
    return path


@pytest.fixture(scope="session")
def quest_table(shared, sealegs, tmp_path_factory):
    path = tmp_path_factory.mktemp("quest") / "quest.csv"
    sealegs("convert", shared / QUEST_RECORDING, "-o", path)
    return path


@pytest.fixture(scope="session", params=["quest_table", "ride_table"])
def replayed(request, model):
    """A plain table, and the Python runtime's events for it."""
    table = request.getfixturevalue(request.param)
    events = python_events(model, open_recording(table).samples())
    if request.param == "ride_table":
        assert {event.type for event in events} >= {"estimate", "trial", "alert", "status"}
    return table, events
