"""Everything here is staged in a temporary folder."""

import os
import subprocess
import tomllib

import pytest

from sealegs.base.errors import UsageError
from sealegs.edge.config import read_config
from sealegs.edge.device.install import add_user
from sealegs.edge.device.service_files import ServiceFiles
from tests.conftest import ROOT
from tests.edge.device.conftest import needs

pytestmark = pytest.mark.slow


def install(sealegs, stage, *words, status=0):
    return sealegs("install-service", *words, "--root", stage.root, status=status)


def test_the_default_settings_stay_on_this_machine_and_store_no_motion(sealegs, stage):
    install(sealegs, stage)
    config = read_config(stage.config)
    assert "record" not in config
    assert config["emit"] == [str(stage.state / "events"), "udp://127.0.0.1:9751"]
    assert all("://127.0.0.1:" in source for source in config["sources"])

    text = stage.config.read_text().replace("# record", "record").replace("# update", "update")
    stage.config.write_text(text)
    install(sealegs, stage)
    assert stage.config.read_text() == text
    assert tomllib.loads(text).keys() - config.keys() == {"record", "record_limit_mb", "update_hz"}


def test_other_sources_are_refused_rather_than_ignored(sealegs, stage):
    assert "Plug it in" in install(sealegs, stage, "fastrak:///dev/absent").stderr
    before = stage.config.read_text()
    assert "never overwritten" in install(sealegs, stage, "udp://:9750", status=1).stderr
    assert stage.config.read_text() == before


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("flok:///dev/ttyUSB0", "Did you mean flock"),
        ("flock", "no port"),
        ("udp://0.0.0.0:9750", "allow"),
    ],
)
def test_a_bad_source_leaves_no_settings_and_no_unit(sealegs, stage, source, advice):
    assert advice in install(sealegs, stage, source, status=1).stderr
    assert not [*stage.root.glob("etc/sealegs/*"), *stage.root.glob("etc/systemd")]


@pytest.mark.parametrize(
    ("setting", "advice"),
    [('model = "{}/home/pi/my.tflite"', "cannot see"), ('emit = ["{}/out.events"]', "no folder")],
)
def test_paths_that_would_fail_under_the_unit_are_refused(sealegs, stage, setting, advice):
    stage.config.parent.mkdir(parents=True)
    stage.config.write_text(f'sources = ["udp://:9750"]\n{setting.format(stage.root)}')
    assert advice in install(sealegs, stage, status=1).stderr


def test_a_python_that_links_into_a_home_folder_is_refused(tmp_path):
    (tmp_path / "python").symlink_to(tmp_path / "home/pi/.pyenv/python")
    with pytest.raises(UsageError, match="cannot see"):
        ServiceFiles(tmp_path).refuse_hidden(tmp_path / "python", "")


def test_uninstalling_keeps_only_settings_and_data(sealegs, tmp_path):
    stage = ServiceFiles(tmp_path)
    kept = {stage.config, stage.state / "events/a.events", stage.rules / "70-other.rules"}
    script = stage.program / "bin/sealegs"
    ours = [stage.unit, stage.rules / "70-sealegs-head.rules", stage.cache / "a", script]
    for path in [*kept, *ours, stage.program / "pyvenv.cfg", stage.command]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(script) if path == stage.command else path.touch()
    for _ in range(2):
        install(sealegs, stage, "--uninstall")
        assert {path for path in tmp_path.rglob("*") if not path.is_dir()} == kept


@needs("systemd-sysusers")
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_user_cannot_log_in_and_may_open_ports(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/group").write_text("dialout:x:20:pi\n")
    add_user(tmp_path)
    add_user(tmp_path)
    (account,) = (tmp_path / "etc/passwd").read_text().splitlines()
    assert account.startswith("sealegs:") and account.endswith("nologin")
    assert "dialout:x:20:pi,sealegs" in (tmp_path / "etc/group").read_text()


@pytest.mark.parametrize(("bits", "advice"), [(32, "64-bit Raspberry Pi OS"), (64, "with sudo")])
def test_the_script_refuses_a_32_bit_system_and_an_ordinary_user(tmp_path, bits, advice):
    for tool, answer in {"getconf": bits, "id": 1000}.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\necho {answer}\n")
        (tmp_path / tool).chmod(0o755)
    # With nothing else on the path, it could not install even if it tried.
    script = ROOT / "deploy/pi/install.sh"
    done = subprocess.run([script], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert advice in done.stderr and done.stderr.count("\n") == 1
