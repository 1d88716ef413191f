"""The rules of docs/architecture.md."""

import ast
import importlib
import os

import pytest

from sealegs.base.compiling.cache import kernel_sources
from sealegs.base.jit import Kernel
from sealegs.model_export.native.bindings import csharp_events
from tests.conftest import ROOT
from tools.bindings import EVENTS_CS

MAY_IMPORT = {
    "base": set(),
    "pages": {"base"},
    "firmware_io": {"base"},
    "edge": {"base", "firmware_io"},
    "model_export": {"base", "pages", "firmware_io", "edge"},
    "sim": {"base", "pages", "firmware_io", "edge"},
}


def imports_of(path):
    """The module that each name of a file is imported from."""
    origins = {}
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origins |= {alias.name: getattr(node, "module", alias.name) for alias in node.names}
    return origins


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    paths = list((ROOT / "sealegs" / package).rglob("*.py"))
    imported = {module for path in paths for module in imports_of(path).values()}
    own = {module.split(".")[1] for module in imported if module.startswith("sealegs.")}
    assert paths and own <= MAY_IMPORT[package] | {package}
    assert "argparse" not in imported


def test_a_folder_holds_about_a_dozen_modules_at_most():
    folders = os.walk(ROOT / "sealegs", followlinks=True)
    counts = {folder: sum(name.endswith(".py") for name in names) for folder, _, names in folders}
    assert len(counts) > 20 and max(counts.values()) <= 13, counts


def test_the_compile_cache_covers_every_module_that_a_kernel_takes_a_name_from():
    covered = {name: ROOT / f"{name.replace('.', '/')}.py" for name in kernel_sources()}
    used = set()
    for name, path in covered.items():
        origins = imports_of(path)
        for value in vars(importlib.import_module(name)).values():
            if isinstance(value, Kernel) and value.py_func.__module__ == name:
                used |= {origins.get(word, "") for word in value.py_func.__code__.co_names}
    ours = {module for module in used if module.startswith("sealegs.")}
    assert len(ours) > 10 and ours <= covered.keys()


def test_the_unity_package_has_the_current_events():
    assert EVENTS_CS.read_text() == csharp_events(), "Run `make bindings`."
