"""The public data sets beside the checkout, unpacked once under build/."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def unpacked(name: str) -> Path:
    """The folder that holds the contents of every archive of "quest-head" or "dense-fms"."""
    folder = ROOT / "build" / "data" / name
    archives = sorted((SHARED / "data" / name).glob("*.tar.xz"))
    if not folder.is_dir():
        if not archives:
            raise SystemExit(f"This needs the {name} archives in {SHARED / 'data' / name}.")
        with new_folder(folder) as scratch:
            for path in archives:
                with tarfile.open(path) as archive:
                    archive.extractall(scratch, filter="data")
    return folder


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A scratch path that becomes `folder` only if the block succeeds."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as beside:
        yield (scratch := Path(beside, folder.name))
        scratch.rename(folder)
