import json
import subprocess
import sys

import pytest

from sealegs.cli.main import COMMANDS
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents
from tests.conftest import SEALEGS
from tests.support.streams import assert_score_varies, head_samples


def loaded_after(code):
    program = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    return set(done.stderr.decode().split())


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def ride(tmp_path):
    rows = "".join(f"{i / 2},{i % 5},30\n" for i in range(121))
    (path := tmp_path / "ride.csv").write_text(f"t,speed,turn_rate\n{rows}")
    return path


def test_help_loads_nothing_heavy():
    code = f"""
import contextlib, sealegs.__main__
for words in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        sealegs.__main__.main([*words, "--help"])
"""
    assert not loaded_after(code) & {"numpy", "numba", "tensorflow", "scipy"}


def test_the_runtime_loads_no_training_or_bench_code(ride):
    loaded = loaded_after(f"from sealegs.cli.main import main; main(['replay', '{ride}'])")
    assert "numpy" in loaded and "numba" not in loaded
    assert not loaded & {"tensorflow", "keras", "sklearn", "sealegs.sim", "sealegs.model_export"}


def test_a_real_quest_recording_gives_estimates_and_trials(sealegs, shared):
    recording = shared / "data/formats/unity_tuples_head.csv"
    done = sealegs("replay", recording, "--json")
    assert_score_varies(lines_of(done))
    types = [event["type"] for event in lines_of(done)]
    assert types[0] == "hello" and types.count("estimate") > 30 and types.count("trial") > 3
    assert "unity" in done.stderr.lower()


def test_a_real_walk_gives_both_actions(sealegs, shared):
    walk = min((shared / "data/navigation").glob("*.csv"))
    events = lines_of(sealegs("replay", walk, "--json"))
    assert {event["action"] for event in events if event["type"] == "trial"} == {0, 1}


@pytest.mark.parametrize("jobs", [1, 2])
def test_many_files_come_out_in_order_past_a_bad_one(sealegs, tmp_path, jobs):
    write_plain(head := tmp_path / "head.csv", [head_samples(45)], Contents(("head",)))
    flags = ["--json"]
    alone = [e for e in lines_of(sealegs("replay", head, *flags)) if e["type"] == "estimate"]
    assert_score_varies(alone)
    done = sealegs("replay", head, "absent.csv", head, *flags, "--jobs", jobs, status=1)
    together = [event for event in lines_of(done) if event["type"] == "estimate"]
    assert together == alone + [event | {"wearer": 1} for event in alone]
    assert "absent.csv does not exist" in done.stderr


def test_events_prints_a_log_or_a_pipe(sealegs, ride, tmp_path):
    sealegs("replay", ride, "--mssq", 30, "--emit", log := tmp_path / "log")
    saved = lines_of(sealegs("events", log, "--json"))
    direct = lines_of(sealegs("replay", ride, "--mssq", 30, "--json"))
    risks = [[e["risk"] for e in events if e["type"] == "estimate"] for events in (saved, direct)]
    assert len(risks[0]) == 60 and risks[0] == pytest.approx(risks[1], abs=2e-6)
    assert b"trial: accelerate" in sealegs("events", input=log.read_bytes(), text=False).stdout


def test_a_json_log_reads_back(sealegs, ride, tmp_path):
    sealegs("replay", ride, "--emit", log := tmp_path / "log.json")
    assert sealegs("events", log, "--json").stdout == log.read_text()
    assert "udp://" in sealegs("replay", ride, "--emit", "127.0.0.1:9750", status=1).stderr


def test_the_mssq_flag_outranks_a_column(sealegs, ride, tmp_path):
    header, *rows = ride.read_text().splitlines()
    (rated := tmp_path / "rated.csv").write_text(
        "\n".join([f"{header},mssq", *(f"{row},5" for row in rows)])
    )
    plain, both = (sealegs("replay", path, "--mssq", 50, "--json").stdout for path in (ride, rated))
    assert plain == both


def test_a_target_that_fails_does_not_cut_the_others_short(sealegs, tmp_path):
    (ride := tmp_path / "long.csv").write_text(
        "t,speed\n" + "".join(f"{i},1\n" for i in range(9000))
    )
    whole = sealegs("replay", ride, text=False).stdout
    command = [*SEALEGS, "replay", ride, "--emit", "-", "--emit", tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as replay:
        replay.stdout.read(10)
        replay.stdout.close()
    assert replay.returncode == 0 and (tmp_path / "log").read_bytes() == whole


def test_a_recording_is_never_its_own_target(sealegs, ride):
    before = ride.read_bytes()
    sealegs("replay", ride, "--emit", ride, "--overwrite", status=1)
    assert ride.read_bytes() == before
