"""The rules for every file that Sealegs writes.

A command calls `check_outputs` before it starts work. It then writes a whole file with `writing`,
or opens one that grows with `open_stream`. Both follow symbolic links, write straight to a device
or pipe, and otherwise make a new file that only its owner can read from the first byte on.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sealegs.base.errors import UsageError

# A name with one of these endings promises a format. Other endings are the user's own affair.
_FORMATS = frozenset(
    f".{ending}"
    for ending in [
        "csv",
        "tsv",
        "json",
        "jsonl",
        "xls",
        "xlsx",
        "ods",
        "parquet",
        "xdf",
        "gz",
        "zip",
        "html",
        "pdf",
        "png",
        "toml",
        "slrec",
        "events",
        "tflite",
        "keras",
        "h5",
        "npy",
    ]
)
_REMADE = (".tflite", ".html")  # these may lie in a folder of inputs without being one
_PRIVATE, _PUBLIC = 0o600, 0o666


class Output(NamedTuple):
    path: Path
    suffixes: tuple[str, ...] = ()  # that suit what will be written, the usual one first
    is_updated: bool = False  # it is meant to be there already, so needs no --overwrite


def check_outputs(outputs: Iterable[Output], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse, before anything is touched, whatever would lose data or fail at the end."""
    read = [path for path in inputs if path.exists()]
    taken: set[object] = set()
    for path, suffixes, is_updated in outputs:
        if path.is_char_device():
            continue
        if _identity(path) in taken:
            raise UsageError(f"{path} is named for two outputs. Give each its own.")
        taken.add(_identity(path))
        if any(_is_read(path, source) for source in read):
            raise UsageError(f"{path} is also an input. Choose another name.")
        if path.is_file() and not (overwrite or is_updated or _own_stream(path)):
            raise UsageError(f"{path} already exists. Choose another name, or add --overwrite.")
        if suffixes and path.suffix.lower() in _FORMATS.difference(suffixes):
            raise UsageError(
                f"{path} would not hold what its name says. End it in {' or '.join(suffixes)}."
            )
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Give the name of a file.")
        if not _is_written_through(path):
            check_folder(_real(path).parent)


def check_folder(folder: Path) -> Path:
    """Refuse a folder that files cannot be made in. Returns the nearest part of it that exists."""
    nearest = next(part for part in (_real(folder), *_real(folder).parents) if part.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise UsageError(f"Cannot write in {folder}. Give a folder of your own.")
    return nearest


def stream_output(target: str, suffixes: tuple[str, ...]) -> Output:
    """A folder gets a new file named for the time. A missing one may be a disk that is not in."""
    path = Path(target)
    if path.is_dir():
        return Output(path / f"{datetime.now():%Y%m%d-%H%M%S-%f}{suffixes[0]}", suffixes)
    folder = path if str(target).endswith("/") else _real(path).parent
    if not (folder.is_dir() or _is_written_through(path)):
        raise UsageError(f"There is no folder {folder}. Make it first.")
    return Output(path, suffixes)


@contextmanager
def writing(path: Path, public: bool = False) -> Iterator[BinaryIO]:
    """A file that becomes `path` only if the block succeeds, even across a power cut.

    `public` is for what holds nothing of a person, such as a model. It gets the usual permissions.
    """
    if _is_written_through(path):
        with os.fdopen(_open_through(path, os.O_WRONLY), "wb") as device:
            yield device
        return
    real = _real(path)
    scratch = real.with_name(f".sealegs-{os.urandom(8).hex()}")
    mode = _PUBLIC if public else _PRIVATE
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with open(
            str(scratch), "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            if public and real.exists():
                scratch.chmod(stat.S_IMODE(real.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(real)
    except OSError as error:
        if error.filename in (None, scratch, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def open_stream(path: Path, live: bool = True) -> int:
    """A descriptor for a private file that can be read while it grows."""
    if _is_written_through(path):
        # Opening a named pipe for reading too does not wait for its reader.
        return _open_through(path, os.O_RDWR if live and path.is_fifo() else os.O_WRONLY)
    with writing(path) as file:
        return os.dup(file.fileno())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    """The same for every name of one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else _real(path)


def _is_read(path: Path, source: Path) -> bool:
    if source.is_dir() and path.is_file() and path.suffix.lower() not in _REMADE:
        return _real(path).is_relative_to(_real(source))
    return _identity(path) == _identity(source)


def _own_stream(path: Path) -> int:
    """1 or 2 if `path` is a link to this process's standard output or error, and otherwise 0."""
    for fd in (1, 2) if path.is_symlink() else ():
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(fd)):
                return fd
    return 0


def _is_written_through(path: Path) -> bool:
    return bool(_own_stream(path)) or (path.exists() and not path.is_file())


def _open_through(path: Path, access: int) -> int:
    return os.dup(fd) if (fd := _own_stream(path)) else os.open(path, access | os.O_NOCTTY)
