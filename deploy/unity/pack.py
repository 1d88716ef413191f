"""Pack the Unity package, with a model and settings built in. It runs on any desktop system."""

import argparse
import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from sealegs import __version__
from sealegs.base.compiling.linker import find_linker
from sealegs.base.compiling.targets import HEADER_NAME, TARGETS
from sealegs.base.errors import SealegsError
from sealegs.base.writing import writing
from sealegs.cli.options import add_pipeline_arguments, run_config
from sealegs.edge.model.file import load_model
from sealegs.model_export.native.build import Build

SOURCE = Path(__file__).with_name("package")
_ROOT = Path(__file__).parents[2]


class Plugin(NamedTuple):
    folder: str
    platform: str  # as Unity's importer names it
    settings: dict[str, str]
    editor_os: str = ""  # where the Editor loads it too


PLUGINS = {
    "android-arm64": Plugin(
        "Android", "Android: Android", {"CPU": "ARM64", "Is16KbAligned": "true"}
    ),
    "windows-x86_64": Plugin("Windows", "Standalone: Win64", {"CPU": "x86_64"}, "Windows"),
    "macos-arm64": Plugin("macOS", "Standalone: OSXUniversal", {"CPU": "ARM64"}, "OSX"),
    "linux-x86_64": Plugin("Linux", "Standalone: Linux64", {"CPU": "x86_64"}, "Linux"),
}
_PATHS = {
    target: f"Runtime/Plugins/{plugin.folder}/{TARGETS[target].library_name}"
    for target, plugin in PLUGINS.items()
}


def pack(build: Build, folder: Path) -> Path:
    files = {
        path.relative_to(SOURCE).as_posix(): path.read_bytes()
        for path in SOURCE.rglob("*")
        if path.is_file() and path.suffix != ".meta"
    }
    manifest = json.loads(files["package.json"]) | {"version": __version__}
    files["package.json"] = json.dumps(manifest, indent=2).encode()
    files |= {path: build.library(target) for target, path in _PATHS.items()}
    # The header says which model and settings the library holds. Unity skips folders with a ~.
    files[f"Documentation~/{HEADER_NAME}"] = build.header().encode()
    files |= _meta_files(list(files))
    target = folder / f"{manifest['name']}-{__version__}.tgz"
    with writing(target, public=True) as file, tarfile.open(target, "w:gz", file) as archive:
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return target


def _meta_files(names: list[str]) -> dict[str, bytes]:
    """Unity ignores an asset without one. GUIDs follow from paths, so scenes survive upgrades."""
    folders = {str(folder) for name in names for folder in PurePosixPath(name).parents[:-1]}
    importers = {path: _importer(PLUGINS[target]) for target, path in _PATHS.items()}
    metas = {}
    for name in (*names, *folders):
        if not (name.endswith("~") or name.startswith("Documentation~")):
            guid = hashlib.sha256(f"sealegs/{name}".encode()).hexdigest()[:32]
            text = f"fileFormatVersion: 2\nguid: {guid}\n"
            if name in folders:
                text += "folderAsset: yes\n"
            text += importers.get(name, "")
            metas[f"{name}.meta"] = text.encode()
    return metas


def _importer(plugin: Plugin) -> str:
    editor = {"DefaultValueInitialized": "true"}
    if plugin.editor_os:
        editor |= {"CPU": plugin.settings["CPU"], "OS": plugin.editor_os}
    text = "PluginImporter:\n  serializedVersion: 2\n  isPreloaded: 0\n  isOverridable: 1\n"
    text += "  platformData:\n"
    for platform, is_enabled, settings in (
        ("Any:", False, {}),
        (plugin.platform, True, plugin.settings),
        ("Editor: Editor", bool(plugin.editor_os), editor),
    ):
        lines = "".join(f"\n        {name}: {value}" for name, value in settings.items())
        text += f"  - first:\n      {platform}\n    second:\n      enabled: {is_enabled:d}\n"
        text += f"      settings:{lines or ' {}'}\n"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=_ROOT / "dist", metavar="DIR")
    add_pipeline_arguments(parser)
    args = parser.parse_args()
    try:
        config = run_config(args)
        build = Build(load_model(config.model_source), config.settings)
        for target in PLUGINS:
            find_linker(TARGETS[target])
        print("Building. The first time takes up to two minutes.", flush=True)
        print(pack(build, args.output))
    except (SealegsError, OSError) as error:
        raise SystemExit(f"sealegs: {error}") from error


if __name__ == "__main__":
    main()
