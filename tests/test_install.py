"""The package as users get it, away from the checkout and without any extra."""

import json
import shutil
import subprocess
import sys

from tests.conftest import ROOT


def test_a_wheel_alone_runs_the_demo_and_holds_every_file(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "__pycache__")
    )
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", source], check=True)

    [site] = venv.glob("lib/*/site-packages")
    for package in ("sealegs", "edge", "firmware_io", "model_export", "sim"):
        files = (path.relative_to(source) for path in (source / package).rglob("*"))
        assert [path for path in files if not (site / path).exists()] == []

    def sealegs(*words):
        command = [venv / "bin/sealegs", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    demo = sealegs("demo", "--speed", "50", "--json")
    assert demo.returncode == 0, demo.stderr
    events = [json.loads(line) for line in demo.stdout.splitlines()]
    assert [event for event in events if event["type"] == "estimate"][-1]["p_sick"] > 0.75
    assert "pip install '.[train]'" in sealegs("train", ".", "-o", "model.tflite").stderr
