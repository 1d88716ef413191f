import argparse

import pytest

from sealegs.base.errors import UsageError
from sealegs.cli.options import add_pipeline_arguments, run_config
from sealegs.edge.settings import Settings


def parse(tmp_path, text, *flags, recorded=None):
    (path := tmp_path / "sealegs.toml").write_text(text)
    parser = argparse.ArgumentParser()
    add_pipeline_arguments(parser)
    config = run_config(parser.parse_args(["--config", str(path), *flags]))
    config = config.with_recorded(recorded or {})
    return config.settings, config


def test_flags_beat_the_file_which_beats_a_recording(tmp_path):
    text = '\ufeffUpdate-Hz = 10\r\nmssq = 20\noutcome = "MSDV"\nmodel = "demo"\nemit = ["-"]'
    settings, config = parse(tmp_path, text, "--mssq", "0", recorded={"update_hz": 2, "seed": 5})
    assert settings == Settings(update_hz=10, mssq=0, seed=5, outcome="msdv")
    assert (config.model, config.emit) == ("demo", ["-"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("update_rate = 2", "Did you mean update_hz"),
        ("zzz = 2", "Use mssq, update_hz"),
        ("update_hz = 3", "one of 0.1"),
        ("mssq = 99", "0 to 54"),
        ("mssq = nan", "0 to 54"),
        ("mssq = true", "0 to 54"),
        ('mssq = "20"', "must be a number"),
        ('sources = "udp://:1"', "must be a list"),
        ("caution = 0.98", "must rise"),
        ("caution = 0,4", "line 1"),
    ],
)
def test_a_bad_setting_is_explained(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        parse(tmp_path, text)
