import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.slow

CALLER = """
from sealegs.firmware_io.callee import answer
from sealegs.base.jit import kernel

@kernel
def ask():
    return answer()
"""
CALLEE = "from sealegs.base.jit import kernel\n@kernel\ndef answer():\n    return {}\n"
PROGRAM = (
    "from sealegs.firmware_io.caller import ask; print(ask(), sum(ask.stats.cache_hits.values()))"
)


@pytest.fixture
def package(tmp_path):
    """The `firmware_io` of a copy of Sealegs, with two more kernels."""
    shutil.copytree(ROOT / "sealegs", tmp_path / "sealegs", ignore=shutil.ignore_patterns("*.pyc"))
    folder = tmp_path / "sealegs" / "firmware_io"
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def answer_and_cache_hits(package, cache):
    environment = os.environ | {"SEALEGS_CACHE": str(cache)}
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(
        command, cwd=package.parents[1], env=environment, text=True
    ).split()


def test_kernels_are_cached_but_never_stale(package, tmp_path):
    assert answer_and_cache_hits(package, tmp_path / "cache") == ["1", "0"]
    assert answer_and_cache_hits(package, tmp_path / "cache") == ["1", "1"]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert answer_and_cache_hits(package, tmp_path / "cache") == ["2", "0"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_cut_short_by_a_power_failure_heals(package, tmp_path, suffix):
    answer_and_cache_hits(package, tmp_path / "cache")
    for path in (tmp_path / "cache").rglob(f"*.{suffix}"):
        path.write_bytes(path.read_bytes()[:40])
    assert answer_and_cache_hits(package, tmp_path / "cache") == ["1", "0"]
    assert answer_and_cache_hits(package, tmp_path / "cache") == ["1", "1"]


def test_kernels_run_where_nothing_can_be_cached(package):
    assert answer_and_cache_hits(package, package / "caller.py" / "not a folder") == ["1", "0"]
