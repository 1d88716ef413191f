"""`train` and `evaluate`, mostly called in this process so that TensorFlow loads once.

Each runs once as a command, where the `sealegs` fixture would notice TensorFlow's notices.
"""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sealegs.cli.main import main
from sealegs.edge.model.file import load_model, shipped_forecast
from sealegs.firmware_io.recordings.plain_table import write_plain
from sealegs.firmware_io.samples import Contents, Kind, make_samples, merge
from sealegs.sim.cohort import Design, write_cohort
from sealegs.sim.wearer import simulate_wearer
from tests.support.streams import body_samples, events_of, of_type, wearer_poses

pytestmark = pytest.mark.slow


def run(*words):
    return main([str(word) for word in words])


def simulate(folder, **design):
    write_cohort(folder, Design(**design), people=20, minutes=1, sensors=1, ratings=False)
    return folder


def write_rides(folder, with_poses):
    """Every other rider gets sick, shows it by swaying, and says so every 10 s."""
    t, asked = np.arange(120 * 30) / 30, np.arange(5, 120, 10)
    for rider in range(12):
        sickness = rider % 2 * np.clip((t - 30 - 2 * rider) / 10, 0, 1)
        parts = [
            make_samples(t[::3], Kind.MOTION, (2, 1 + rider % 3, 30)),
            make_samples(asked, Kind.REPORT, 15 * sickness[asked * 30, None]),
        ]
        if with_poses:
            parts.append(make_samples(t, Kind.HEAD, simulate_wearer(sickness, 30, rider)[:, 0]))
        contents = Contents(("head",) * with_poses, has_app_data=True)
        write_plain(folder / f"P{rider}.csv", [merge(*parts)], contents)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(scope="module")
def trained(sealegs, cohort, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mine.tflite"
    sealegs("train", cohort, "-o", path, "--epochs", 6, "--credit", "us")
    return path


def test_the_card_tells_what_the_model_is(trained):
    model = load_model(trained)
    card = model.card
    assert (card.name, card.architecture, card.credit) == ("mine", "stream", "us")
    assert (card.demo_only, card.skill, card.details["people"]) == (True, "shown", 20)
    assert card.details["agreement"]["type"] == "int8"
    assert model.forecast == shipped_forecast()
    assert "p01" not in json.dumps(card.details).lower()


def test_an_existing_model_is_kept(cohort, trained, capfd):
    assert run("train", cohort, "-o", trained) == 1
    assert "--overwrite" in capfd.readouterr().err


def test_without_an_effect_the_model_reports_the_base_rate(tmp_path):
    folder, path = simulate(tmp_path / "null", effect=0), tmp_path / "null.tflite"
    assert run("train", folder, "-o", path, "--epochs", 3, "--orientation-only") == 0
    model = load_model(path)
    assert (model.card.skill, model.slope, model.intercept) == ("none", 0, 0)
    assert not model.features.needs_position


def test_a_file_is_scored_on_new_people_only(sealegs, cohort, trained, tmp_path, capfd):
    assert run("evaluate", cohort, "--model", trained) == 1
    assert "trained on all of these people" in capfd.readouterr().err
    others, copy = simulate(tmp_path / "others", seed=1), shutil.copy(trained, tmp_path)
    shutil.copy(cohort / "P07.csv", others / "P01_again.csv")
    saved = tmp_path / "held-out.csv"
    words = "--model", copy, "--update-card", "--json", "--predictions", saved
    done = sealegs("evaluate", others, *words)
    files = {row["file"] for row in csv.DictReader(saved.read_text().splitlines())}
    assert files == {str(others / f"P{number:02}.csv") for number in range(2, 21)}
    result, model = json.loads(done.stdout), load_model(copy)
    assert result["people"] == model.card.details["evaluations"][0]["people"] == 19
    assert model.card.auc == result["splits"]["participant"]["models"]["mine"]["auc"]["value"] > 0.9
    assert replace(model, card=load_model(trained).card) == load_model(trained)


def test_models_are_compared_repeatably_and_finished_fits_are_reused(cohort, tmp_path, capfd):
    words = ["evaluate", cohort, "--epochs", 8, "--json", "--cache", tmp_path / "cache"]
    saved = tmp_path / "held-out.csv"
    outputs = "-o", tmp_path / "page.html", "--svg", tmp_path / "svg", "--predictions", saved
    assert run(*words, "--only", "time,svm,knn,tree,stream", *outputs) == 0
    splits = json.loads(capfd.readouterr().out)["splits"]
    models = splits["participant"]["models"]
    assert models["time"]["auc"]["value"] == 0.5
    assert models["stream"]["auc"]["interval"][0] > 0.8
    assert splits["participant"]["differences"]["tree"]["p_values"]["auc"] < 0.05
    assert splits["window"]["models"].keys() == models.keys()
    assert (tmp_path / "page.html").read_text().count("<svg") == 10
    assert len(list((tmp_path / "svg").glob("*.svg"))) == 10
    rows = csv.DictReader(saved.read_text().splitlines())
    rows = [row for row in rows if (row["split"], row["model"]) == ("participant", "knn")]
    right = [(float(row["probability"]) >= 0.5) == int(row["sick"]) for row in rows]
    assert round(sum(right) / len(right), 4) == models["knn"]["accuracy"]["value"]
    assert len({(row["participant"], row["fold"]) for row in rows}) == 20

    next((tmp_path / "cache").iterdir()).unlink()
    assert run(*words, "--only", "stream") == 0
    printed = capfd.readouterr()
    assert printed.err.count("epoch 1:") == 1
    for split, again in json.loads(printed.out)["splits"].items():
        assert again["models"]["stream"] == splits[split]["models"]["stream"]


def test_the_published_network_trains_and_exports(cohort, tmp_path):
    words = ["--network", "paper", "--epochs", 1, "--windows", 1]
    assert run("train", cohort, "-o", tmp_path / "paper.tflite", *words) == 0
    model = load_model(tmp_path / "paper.tflite")
    assert (model.card.architecture, model.features.scaling) == ("paper", "window")


def test_reports_without_poses_refit_the_forecast_alone(tmp_path):
    write_rides(tmp_path / "rides", with_poses=False)
    assert run("train", tmp_path / "rides", "-o", tmp_path / "out.tflite") == 0
    model = load_model(tmp_path / "out.tflite")
    assert replace(model, forecast=load_model().forecast) == load_model()
    assert (model.forecast["card"]["data"], model.forecast["card"]["participants"]) == ("rides", 12)


def test_a_network_trained_on_reports_counts_beside_the_motion(tmp_path):
    write_rides(tmp_path / "rides", with_poses=True)
    assert run("train", tmp_path / "rides", "-o", tmp_path / "out.tflite", "--epochs", 5) == 0
    swaying = body_samples(wearer_poses(30, sickness=1))
    still = make_samples(np.arange(30), Kind.MOTION, (0, 0, 0))
    events = events_of(merge(swaying, still), load_model(tmp_path / "out.tflite"))
    assert of_type(events, "alert")[-1].evidence == ["motion", "p_sick"]
