"""The package as users get it, away from the checkout and without any extra."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.slow

MAPPED = ("edge", "firmware_io", "model_export", "sim")


@pytest.fixture
def source(tmp_path):
    ignore = shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignore)


@pytest.mark.parametrize("has_links", [True, False])
def test_a_wheel_built_from_the_sdist_holds_one_whole_package(source, has_links):
    package = shutil.copytree(source / "sealegs", source.parent / "followed" / "sealegs")
    expected = {str(p.relative_to(package.parent)) for p in package.rglob("*") if p.is_file()}
    for name in () if has_links else MAPPED:  # git writes a link as a text file where it must
        (link := source / "sealegs" / name).unlink()
        link.write_text(f"../{name}")
    subprocess.run([sys.executable, "-m", "build", source], check=True, capture_output=True)
    [wheel] = source.glob("dist/*.whl")
    assert {n for n in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in n} == expected


def test_an_install_runs_the_demo_beside_a_users_own_modules(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", source], check=True)
    for name in MAPPED:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")

    def sealegs(*words):
        command = [venv / "bin/python", "-m", "sealegs", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    demo = sealegs("demo", "--speed", "50")
    assert demo.returncode == 0, demo.stderr
    assert "ALERT warning" in demo.stdout and "trial: accelerate" in demo.stdout
    assert demo.stdout.replace("\n", "").isprintable()
    assert "pip install '.[train]'" in sealegs("train", ".", "-o", "model.tflite").stderr
