import json
import zipfile
from dataclasses import replace

import pytest

from sealegs.base.errors import ModelError
from sealegs.edge.model.file import SHIPPED, load_model
from sealegs.edge.model.interpreter import open_interpreter
from sealegs.edge.pipeline import Pipeline

DEFAULT = SHIPPED / "default.tflite"


def test_a_saved_model_reads_back_and_a_stock_interpreter_loads_it(tmp_path):
    load_model().save(path := tmp_path / "copy.tflite")
    assert load_model(path) == load_model()
    assert open_interpreter(path.read_bytes()).get_input_details()


def test_the_shipped_cards_say_what_the_models_are():
    default, demo = load_model().card, load_model("demo").card
    assert demo.demo_only and not default.demo_only
    assert default.credit and default.auc_interval[0] < default.auc < default.auc_interval[1]


@pytest.mark.parametrize("at", [0, 5000, -30, -300])
def test_one_flipped_bit_is_noticed(tmp_path, at):
    content = bytearray(DEFAULT.read_bytes())
    content[at] ^= 4
    (path := tmp_path / "model.tflite").write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        load_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.tflite", "w") as archive:
        archive.writestr("sealegs.json", json.dumps({"format": 3}))
    with pytest.raises(ModelError, match="Upgrade"):
        load_model(path)


def test_settings_that_do_not_fit_the_network_are_refused():
    with pytest.raises(ModelError, match="do not fit"):
        Pipeline(replace(load_model(), features=load_model("demo").features))
