"""Pack the Unity package, with an Android library built from a model and settings."""

import argparse
import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePosixPath

from sealegs import __version__
from sealegs.base.compiling.targets import HEADER_NAME, LIBRARY_NAME
from sealegs.base.errors import SealegsError
from sealegs.base.writing import writing
from sealegs.cli.options import add_pipeline_arguments, run_config
from sealegs.edge.model.file import load_model
from sealegs.model_export.native.build import Build

SOURCE = Path(__file__).with_name("package")
_ROOT = Path(__file__).parents[2]
_ANDROID_ARM64_ONLY = """\
PluginImporter:
  serializedVersion: 2
  isPreloaded: 0
  isOverridable: 1
  platformData:
  - first:
      Any:
    second:
      enabled: 0
      settings: {}
  - first:
      Android: Android
    second:
      enabled: 1
      settings:
        CPU: ARM64
  - first:
      Editor: Editor
    second:
      enabled: 0
      settings:
        DefaultValueInitialized: true
"""


def pack(library: bytes, header: str, folder: Path) -> Path:
    files = {
        path.relative_to(SOURCE).as_posix(): path.read_bytes()
        for path in SOURCE.rglob("*")
        if path.is_file() and path.suffix != ".meta"
    }
    manifest = json.loads(files["package.json"]) | {"version": __version__}
    files["package.json"] = json.dumps(manifest, indent=2).encode()
    files[f"Runtime/Plugins/Android/{LIBRARY_NAME}"] = library
    # The header says which model and settings the library holds. Unity skips folders with a ~.
    files[f"Documentation~/{HEADER_NAME}"] = header.encode()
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
    metas = {}
    for name in (*names, *folders):
        if not (name.endswith("~") or name.startswith("Documentation~")):
            guid = hashlib.sha256(f"sealegs/{name}".encode()).hexdigest()[:32]
            text = f"fileFormatVersion: 2\nguid: {guid}\n"
            if name in folders:
                text += "folderAsset: yes\n"
            elif name.endswith(LIBRARY_NAME):
                text += _ANDROID_ARM64_ONLY
            metas[f"{name}.meta"] = text.encode()
    return metas


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=_ROOT / "dist", metavar="DIR")
    add_pipeline_arguments(parser)
    args = parser.parse_args()
    try:
        config = run_config(args)
        build = Build(load_model(config.model_source), config.settings)
        print(pack(build.library("android-arm64"), build.header(), args.output))
    except (SealegsError, OSError) as error:
        raise SystemExit(f"sealegs: {error}") from error


if __name__ == "__main__":
    main()
