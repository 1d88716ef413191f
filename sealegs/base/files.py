"""Reading files with clear errors, and writing them without losing what was there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sealegs.base.errors import DataError, UsageError


def as_path(given: str | Path) -> Path:
    """A path from a caller of the Python API."""
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise UsageError(f"{given!r:.60} is not a path. Give a file's name as a str or Path.")
    return Path(given)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's refusal to read `path` into a `DataError`."""
    try:
        yield
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. Check the path and its permissions.") from error


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.is_file() and not overwrite:
        raise UsageError(f"{path} already exists. Choose another name, or add --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a device or pipe, such as /dev/stdout
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def stream_path(target: Path, suffix: str, overwrite: bool) -> Path:
    """Where a stream will be saved. A folder gets a new file named for the time."""
    if target.is_dir():
        return target / f"{datetime.now():%Y%m%d-%H%M%S-%f}{suffix}"
    refuse_existing(target, overwrite)
    return target


def create_private(path: Path, live: bool = True) -> int:
    """Open a file that only its owner can read: it says how a person moved, or felt."""
    # Opening a named pipe for reading too does not wait for its reader.
    access = os.O_RDWR if live and path.is_fifo() else os.O_WRONLY
    return os.open(path, access | os.O_CREAT | os.O_TRUNC, 0o600)
