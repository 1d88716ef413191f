"""The public data sets beside the checkout, unpacked once under build/."""

import tarfile
from pathlib import Path

from sealegs.base.files import replacing

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def unpacked(name: str) -> Path:
    """The folder that holds the contents of every archive of "quest-head" or "dense-fms"."""
    folder = ROOT / "build" / "data" / name
    archives = sorted((SHARED / "data" / name).glob("*.tar.xz"))
    if not folder.is_dir():
        if not archives:
            raise SystemExit(f"This needs the {name} archives in {SHARED / 'data' / name}.")
        with replacing(folder) as scratch:
            for path in archives:
                with tarfile.open(path) as archive:
                    archive.extractall(scratch, filter="data")
    return folder
