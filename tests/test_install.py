"""The package as users get it, away from the checkout and without any extra."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT
from tests.support.loggers import UNITY_EULER, UNITY_POSITION, T, table_text
from tools.wheels import build_wheels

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


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    if not shutil.which("ld.lld"):
        pytest.skip("needs lld")
    return build_wheels(tmp_path_factory.mktemp("dist"))


def test_each_wheel_holds_kernels_for_its_own_processor(wheels):
    for wheel, machine in zip(wheels, (0x3E, 0xB7), strict=True):
        with zipfile.ZipFile(wheel) as archive:
            [name] = (name for name in archive.namelist() if name.endswith(".so"))
            assert archive.read(name)[18] == machine  # ELF's number for it


def test_a_wheel_starts_with_no_compiler_and_no_cache(wheels, sealegs, tmp_path):
    [wheel] = (wheel for wheel in wheels if wheel.stem.endswith(os.uname().machine))
    shutil.unpack_archive(wheel, site := tmp_path / "site", "zip")
    for name in ("numba", "llvmlite"):
        (site / f"{name}.py").write_text("raise SystemExit('the compiler was imported')")
    fresh = os.environ | {"PYTHONPATH": str(site), "SEALEGS_CACHE": "/dev/null/cache"}
    demo = sealegs("demo", "--speed", 50, env=fresh, cwd=tmp_path)
    assert "ALERT warning" in demo.stdout and "Compiling" not in demo.stderr
    (tmp_path / "log.csv").write_text(
        table_text("time,x,y,z,rx,ry,rz", [T, *UNITY_POSITION, *UNITY_EULER])
    )
    assert "estimate" in sealegs("replay", "log.csv", "--json", env=fresh, cwd=tmp_path).stdout
    assert "head_qw" in sealegs("convert", "log.csv", "-o", "-", env=fresh, cwd=tmp_path).stdout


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
    sealegs("simulate", "cohort", "--people=12", "--minutes=1")
    assert "pip install '.[train]'" in sealegs("train", "cohort", "-o", "model.tflite").stderr
