import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sealegs.base.arrays import new_state
from sealegs.edge.kernels.entry import notice_time, take_outputs
from sealegs.edge.kernels.wearer import Wearer
from sealegs.firmware_io.samples import Sample
from tests.conftest import ROOT

pytestmark = pytest.mark.slow

CALLER = """
from sealegs.base.jit import entry
from sealegs.firmware_io.callee import answer

@entry
def ask(plus: float):
    return answer() + plus
"""
CALLEE = "from sealegs.base.jit import kernel\n@kernel\ndef answer():\n    return {}\n"
PROGRAM = """
import sys
from sealegs.firmware_io.caller import ask
print(ask(0.5), "numba" in sys.modules)
"""
COMPILED, LOADED = ("1.5 False", True), ("1.5 False", False)


@pytest.fixture
def package(tmp_path):
    """The `firmware_io` of a Sealegs that has only two kernels."""
    shutil.copytree(ROOT / "sealegs" / "base", tmp_path / "sealegs" / "base")
    for name in ("", "firmware_io", "edge", "model_export", "sim"):
        (tmp_path / "sealegs" / name).mkdir(exist_ok=True)
        (tmp_path / "sealegs" / name / "__init__.py").touch()
    folder = tmp_path / "sealegs" / "firmware_io"
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def ask(package, cache, **variables):
    """What was printed, and whether it said that it compiled."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", PROGRAM],
        cwd=package.parents[1],
        env=os.environ | {"SEALEGS_CACHE": str(cache)} | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "Compiling" in done.stderr


@pytest.mark.parametrize("path", [os.defpath, ""], ids=["with a linker", "without"])
def test_kernels_are_cached_but_never_stale(package, tmp_path, path):
    assert ask(package, tmp_path / "cache", PATH=path) == COMPILED
    assert ask(package, tmp_path / "cache", PATH=path) == LOADED
    (package / "callee.py").write_text(CALLEE.format(2))
    assert ask(package, tmp_path / "cache", PATH=path) == ("2.5 False", True)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:40], lambda data: data[:-9] + bytes(8) + b"x"]
)
def test_a_damaged_cache_heals(package, tmp_path, damage):
    ask(package, tmp_path / "cache")
    for path in filter(os.path.isfile, (tmp_path / "cache").rglob("*")):
        path.write_bytes(damage(path.read_bytes()))
    assert ask(package, tmp_path / "cache") == COMPILED
    assert ask(package, tmp_path / "cache") == LOADED


def test_kernels_run_where_nothing_can_be_cached(package):
    assert ask(package, package / "caller.py" / "not a folder") == COMPILED


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        (None, 0.0),
        (new_state(Sample), 0.0),
        (new_state(Wearer), "0"),
        (new_state(Wearer)[None], 0.0),
    ],
)
def test_an_entry_refuses_arguments_that_it_was_not_compiled_for(arguments):
    with pytest.raises(TypeError):
        notice_time(*arguments)


@pytest.mark.parametrize("element", [np.int8, np.float32])
def test_an_entry_takes_each_choice_of_element(element):
    state, values = new_state(Wearer), np.array([3, 4], element)
    state["window"]["output"]["per_unit"] = 2
    references = sys.getrefcount(values)
    take_outputs(state, values, values)
    assert state["window"]["probability"] == 1.5 and sys.getrefcount(values) == references
