import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from sealegs.base.compiling.library import load_entries

ROOT = Path(__file__).parents[1]
SEALEGS = [sys.executable, "-m", "sealegs"]
TENSORFLOW_NOTICE = re.compile(r"oneDNN|absl|XNNPACK|:tensorflow:|\.cc:\d+\]|\.py:\d+: \w*Warning")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    """`-m "not slow"` does not even import a slow module, which may load TensorFlow."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.slow\n" in collection_path.read_text() or None
    return None


def pytest_itemcollected(item):
    """A test that runs the command is slow without saying so."""
    if "sealegs" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_finish(session):
    if session.config.option.markexpr == "not slow" and "tensorflow" in sys.modules:
        raise pytest.UsageError("A quick module loads TensorFlow. Mark it as slow.")


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """So that no test depends on whether it is the first."""
    load_entries()


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings and reference values beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder


@pytest.fixture(scope="session")
def sealegs():
    """Run the command as a user would. It may print no traceback and no TensorFlow notice."""

    def run(*words, status=0, text=True, program=SEALEGS, **options):
        command = [*program, *map(str, words)]
        # As in a fresh shell, on a CPU for which TensorFlow announces oneDNN.
        fresh = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
        options.setdefault("env", fresh | {"TF_ENABLE_ONEDNN_OPTS": "1"})
        done = subprocess.run(command, capture_output=True, text=text, timeout=300, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        assert not TENSORFLOW_NOTICE.search(str(done.stderr)), done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
