import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from sealegs.cli.main import main
from sealegs.sim.study.decoders.light import decode_light
from sealegs.sim.study.simulator import simulate
from tools.simulated_session import write_session

AGENT = simulate(60, 0, 0.2)
PAIRS = list(zip(AGENT.actions.tolist(), AGENT.outcomes.tolist(), strict=True))


@pytest.fixture
def decode(capfd):
    """The JSON of a success, or the one line of a failure."""

    def run(*words, fails=False):
        assert main(["decode", "--json", *map(str, words)]) == fails
        out, err = capfd.readouterr()
        return err.splitlines()[-1] if fails else json.loads(out)

    return run


@pytest.fixture
def write(tmp_path):
    def table(rows, header="action,outcome", name="choices.csv"):
        lines = (",".join(map(str, row)) for row in rows)
        (tmp_path / name).write_text("\n".join([header, *lines]))
        return tmp_path / name

    return table


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    write_session(path := tmp_path_factory.mktemp("decode") / "session.csv", 16)
    return path


def test_json_has_a_list_for_each_quantity(decode, write):
    found = decode(write(PAIRS), "--epsilon", 0.5, "--p0", 0.8, "--seed", 3)
    expected, summary = (
        decode_light(AGENT.actions, AGENT.outcomes, 0.5, 0.8, 3),
        found.pop("summary"),
    )
    assert {len(values) for values in found.values()} == {60}
    assert found["curiosity"] == expected.mean.tolist()
    assert found["curiosity_sd"] == expected.sd.tolist()
    assert found["curiosity_smoothed"] == expected.smoothed()[0].tolist()
    assert found["log_evidence"][-1] == pytest.approx(summary["log_evidence"]["light"])
    assert summary["counts"]["accelerate"] == AGENT.actions.sum()


def test_runs_words_and_shuffled_rows_give_the_same_result(decode, write):
    whole = decode(write(PAIRS))["curiosity"]
    runs = decode(write(PAIRS[:25], name="a.csv"), write(PAIRS[25:], name="b.csv"))
    assert runs["curiosity"] == whole
    assert runs["run"] == [1] * 25 + [2] * 35
    words = [(t, ("Rest", "ACCELERATE")[a], f"{o}.0") for t, (a, o) in enumerate(PAIRS)]
    assert decode(write(words[::-1], "Trial,Action,Outcome"))["curiosity"] == whole


def test_a_missing_trial_number_moves_no_row(decode, write):
    rows = [(t if t != 3 else "n/a", *pair) for t, pair in enumerate(PAIRS)]
    assert decode(write(rows, "trial,action,outcome"))["outcome"] == AGENT.outcomes.tolist()


def test_a_total_row_is_no_participant(decode, write):
    path = write([("A", 3, 1.5), ("B", 30, -2), ("Total", 33, -0.5)], "id,ssq,curiosity")
    assert [person["name"] for person in decode("--participants", path)["participants"]] == [
        "A",
        "B",
    ]


def test_people_in_one_table_are_never_run_together(decode, write):
    path = write([(name, *pair) for pair in PAIRS for name in "AB"], "participant,action,outcome")
    assert "--wearer, from: A, B" in decode(path, fails=True)
    assert decode(path, "--wearer", "B")["action"] == AGENT.actions.tolist()


@pytest.mark.parametrize(
    ("rows", "header", "cause"),
    [
        (PAIRS[:4], "action,outcome", "Too few trials"),
        ([], "action,outcome", "Too few trials"),
        ([(1, o) for _, o in PAIRS], "action,outcome", "Only one action occurs (0 rest, 60 acc"),
        ([*PAIRS, (2, 1)], "action,outcome", "line 62: the action is '2'"),
        ([*PAIRS, (1, "")], "action,outcome", "line 62: the outcome is blank"),
        (PAIRS, "action,result", "one named outcome"),
    ],
)
def test_unusable_tables_name_the_cause(decode, write, rows, header, cause):
    assert cause in decode(write(rows, header), fails=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--median-thresholds"], "no speeds"),
        (["--max-lag", 60], "--max-lag"),
        (["--epsilon", 0], "epsilon is 0"),
        (["--simulate", 50], "Give either"),
        (["-o", "out.xlsx"], ".csv or .html"),
        (["--eda", "a", "--eda", "b"], "one --eda for each"),
    ],
)
def test_bad_options_name_the_cause(decode, write, words, cause):
    assert cause in decode(write(PAIRS), *words, fails=True)


def test_habit_and_constant_outcomes_are_flagged_but_curiosity_is_not(decode, write):
    actions = np.cumsum(np.random.default_rng(0).random(90) < 0.2) % 2
    warnings = " ".join(decode(write([(a, 1) for a in actions]))["summary"]["warnings"])
    assert "Habit explains" in warnings
    assert "outcome is constant" in warnings
    assert decode("--simulate", 1000)["summary"]["warnings"] == []


def test_every_decoder_runs_and_is_ranked(decode, write):
    found = decode(write(PAIRS), "--compare", "--decoder", "subjective", "--particles", 500)
    assert len(found["log_reward_weight_smoothed"]) == 60
    assert len(set(found["summary"]["log_evidence"].values())) == 6


def test_a_saved_table_decodes_again_and_is_not_overwritten(decode, tmp_path):
    saved = tmp_path / "trials.csv"
    simulated = decode("--simulate", 50, "-o", saved)
    assert decode(saved)["curiosity"] == simulated["curiosity"]
    assert "--overwrite" in decode("--simulate", 60, "-o", saved, fails=True)
    assert "also an input" in decode(saved, "-o", saved, "--overwrite", fails=True)


def test_a_recording_and_its_log_decode_as_the_device_did(decode, session, tmp_path, capfd):
    log = tmp_path / "events.msgpack"
    assert main(["replay", str(session), "--emit", str(log)]) == 0
    assert main(["replay", str(session), "--json"]) == 0
    events = map(json.loads, capfd.readouterr().out.splitlines())
    last = [event for event in events if event["type"] == "trial"][-1]
    for path in (session, log):
        assert decode(path, "--epsilon", 1)["curiosity"][-1] == pytest.approx(
            last["curiosity"], 1e-4
        )
        assert min(decode(path, "--median-thresholds")["summary"]["counts"].values()) >= 7
        assert "Only one action" in decode(path, "--speed-threshold-mps", 9, fails=True)


def test_real_walks_need_their_own_thresholds(decode, shared):
    walks = sorted((shared / "data/navigation").glob("*.csv"))
    assert "outcome is nearly constant" in decode(*walks)["summary"]["warnings"][0]
    assert min(decode(*walks, "--median-thresholds")["summary"]["counts"].values()) > 45


def test_participants_join_their_runs_and_are_tested(decode, write, tmp_path):
    rows = []
    for person in range(8):
        is_curious = person < 4
        actions = np.arange(40) // (1 if is_curious else 20) % 2
        write(zip(actions, AGENT.outcomes, strict=False), name=f"{person}.csv")
        rows += [
            (f"<b>{person}", f"{person}.csv", 10, 10 + run if is_curious else 60) for run in (1, 2)
        ]
    table = write(rows, "Participant,File,SSQ before,SSQ after", "people.csv")
    found = decode("--participants", table, "-o", tmp_path / "people.html")
    assert found["counts"] == {
        "negligible": [0, 4],
        "low": [0, 0],
        "moderate": [0, 0],
        "high": [4, 0],
    }
    assert (found["chi_square"], found["cramers_v"]) == (8, 1)
    assert found["p_permutation"] == pytest.approx(2 / 70, abs=0.003)
    assert found["participants"][0]["ssq"] == 1.5
    assert "&lt;b&gt;7" in (tmp_path / "people.html").read_text()


def test_a_group_shares_its_settings_compares_models_and_saves_its_table(decode, write, tmp_path):
    for name, length in (("a.csv", 1), ("b.csv", 20)):
        write(zip(np.arange(40) // length % 2, AGENT.outcomes, strict=False), name=name)
    table = write([("=A1", "a.csv", 1), ("B", "b.csv", 50)], "participant,file,ssq", "people.csv")
    saved = tmp_path / "out.csv"
    found = decode("--participants", table, "--compare", "--particles", 100, "-o", saved)
    assert found["settings"].items() >= {"epsilon": 1, "p0": 0.2, "particles": 100}.items()
    rows = list(csv.DictReader(saved.read_text().splitlines()))
    assert [(row["participant"], row["epsilon"]) for row in rows] == [("'=A1", "1.0"), ("B", "1.0")]
    for row, person in zip(rows, found["participants"], strict=True):
        assert float(row["curiosity"]) == person["curiosity"]
        assert float(row["log_evidence_q-learning"]) == person["log_evidence"]["q-learning"]
    fitted = decode("--participants", table, "--fit-epsilon")["participants"][0]["epsilon"]
    assert fitted == decode(tmp_path / "a.csv")["summary"]["epsilon"] != 1
    words = "--participants", table, "-o", tmp_path / "b.csv", "--overwrite"
    assert "also an input" in decode(*words, fails=True)


def test_habit_is_not_said_to_tie_where_it_wins(decode, write):
    pairs = zip(np.arange(40) // 10 % 2, AGENT.outcomes, strict=False)
    summary = decode(write(pairs), "--epsilon", 0.1)["summary"]
    assert summary["log_evidence"]["habit"] > summary["log_evidence"]["light"] + 3
    (warning,) = [text for text in summary["warnings"] if "Habit" in text]
    assert summary["habit_wins"] and "clearly better" in warning and "as well" not in warning


def test_skin_conductance_is_a_yardstick_and_no_input(decode, write, tmp_path):
    pytest.importorskip("neurokit2")
    conductance = 3 + np.random.default_rng(0).random(60 * 32)
    np.savetxt(eda := tmp_path / "EDA.csv", [1.7e9, 4, *conductance], "%.6f")
    found = decode(write(PAIRS), "--eda", eda)
    resting = AGENT.actions == 0
    expected = np.corrcoef(np.array([found["belief_rest"], found["eda_phasic"]])[:, resting])[0, 1]
    assert found["summary"]["eda_correlation"]["rest"] == pytest.approx(expected)
    assert found["curiosity"] == decode(write(PAIRS))["curiosity"]


def test_the_readable_summary_needs_no_extras(write):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'pandas', 'neurokit2']))"
    script = f"{blocked}; from sealegs.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "decode", write(PAIRS)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"{AGENT.actions.sum()} accelerate" in text
    assert "habit: repeat the last action" in text


def test_a_group_has_one_notion_of_a_person(decode, write, tmp_path):
    others = sorted(PAIRS)
    rows = [("P01", *pair) for pair in PAIRS] + [("2", *pair) for pair in others]
    (tmp_path / "all.csv").write_text(write(rows, "ppid,action,outcome").read_text())
    (tmp_path / "one.csv").write_text(write(PAIRS, "action,outcome").read_text())

    def group(*lines, words=(), **options):
        (table := tmp_path / "study.csv").write_text("\n".join(["participant,file,ssq", *lines]))
        return decode("--participants", table, *words, **options)

    lines = "p1,all.csv,-3", "P02,all.csv,30", "1,all.csv,9"
    for words in ((), ("--wearer", "P01")):
        first, second = group(*lines, words=words)["participants"]
        assert [(p["name"], p["ssq"]) for p in (first, second)] == [("p1", 3), ("P02", 30)]
        assert first["curiosity"] != second["curiosity"]
        assert first["curiosity"] == group("a,one.csv,0")["participants"][0]["curiosity"]
    for lines in (("a,one.csv,0", "b,one.csv,30"), ("P03,all.csv,0",)):
        assert "serves several people" in group(*lines, fails=True)
