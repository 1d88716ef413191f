import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]
SEALEGS = [sys.executable, "-m", "sealegs"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public recordings and reference values beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder


@pytest.fixture(scope="session")
def sealegs():
    """Run the command as a user would. No outcome may include a traceback."""

    def run(*words, status=0, text=True, **options):
        command = [*SEALEGS, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=text, timeout=300, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run
