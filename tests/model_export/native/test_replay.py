"""The C program against the Python runtime, on this machine and on emulated ARM cores."""

import os
import platform
import subprocess
from functools import cache

import pytest

from tests.model_export.native.conftest import assert_close, require
from tools.figures.native import compile_replay, differences, run_replay

pytestmark = pytest.mark.slow

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")
compiled = cache(compile_replay)


@on_x86
@pytest.mark.parametrize(
    ("target", "cpu"),
    [
        ("linux-x86_64", None),
        ("linux-arm64", "cortex-a72"),
        ("android-arm64", "cortex-a53"),
        ("android-arm64", "cortex-a76"),
    ],
)
def test_it_gets_the_events_of_python(libraries, model, replayed, target, cpu):
    require(*(["aarch64-linux-gnu-gcc", "qemu-aarch64-static"] if cpu else ["cc"]))
    table, expected = replayed
    events, timings = run_replay(compiled(libraries[target], target), table, cpu)
    assert_close(differences(events, expected, model))
    assert "p99" in timings and "refused" not in timings


@on_x86
def test_the_windows_library_gets_them_too_under_wine(libraries, model, replayed):
    require("x86_64-w64-mingw32-gcc", "wine")
    table, expected = replayed
    events, _ = run_replay(compiled(libraries["windows-x86_64"], "windows-x86_64"), table)
    assert_close(differences(events, expected, model))


@on_x86
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no rows"),
        ("Time,HeadPosX\n0,1\n", "column 1"),
        ("t,speed\n0,1\n1,fast\n", "line 3"),
        ("t,speed\n0,1,5\n", "line 2"),
        ("t,speed\n,1\n", "line 2"),
    ],
)
def test_any_other_table_is_refused(libraries, tmp_path, text, reason):
    require("cc")
    folder = libraries["linux-x86_64"]
    (tmp_path / "table.csv").write_text(text)
    command = [compiled(folder, "linux-x86_64"), tmp_path / "table.csv"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert reason in done.stderr and "sealegs convert" in done.stderr
