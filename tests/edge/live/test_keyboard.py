import os
import pty
import select
import subprocess

import pytest

from sealegs.sim.emulators.emulator import Emulator
from tests.conftest import SEALEGS
from tests.support.live_runs import PATIENCE_S
from tests.support.streams import wearer_poses

pytestmark = pytest.mark.slow


def test_a_rating_typed_into_the_live_view_counts_and_is_recorded(sealegs, tmp_path):
    far, near = pty.openpty()

    def wait_for(text):
        shown = b""
        while text not in shown:
            assert select.select([far], [], [], PATIENCE_S)[0], shown
            shown += os.read(far, 4096)

    with Emulator("hatire", wearer_poses(600)[:, :1], 100, options="position=none") as tracker:
        command = [*SEALEGS, "run", tracker.url, "--record", path := tmp_path / "typed.slrec"]
        with subprocess.Popen(command, stdin=near, stdout=near, stderr=near) as run:
            try:
                wait_for(b"risk ")
                os.write(far, b"sick\n")
                wait_for(b"not a rating")
                os.write(far, b" 8,5\n")
                wait_for(b"ALERT caution (report, time)")
            finally:
                run.terminate()
    os.close(far)
    os.close(near)
    assert '"evidence": ["report", "time"]' in sealegs("replay", path, "--json").stdout
