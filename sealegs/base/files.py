"""Reading files with clear errors, and as far as a power cut left them whole."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError, UsageError

_SCAN_BYTES = 1 << 16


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


def open_to_cut(path: Path, spare_zeros: int = 0) -> io.BufferedReader:
    """A file without the zeros that a power cut leaves at its end.

    `spare_zeros` of them are kept, for a format whose own data may end in that many.
    """
    file = io.FileIO(path)
    if not path.is_file():
        return io.BufferedReader(file)
    size = end = os.fstat(file.fileno()).st_size
    while end:
        start = max(end - _SCAN_BYTES, 0)
        end = start + len(os.pread(file.fileno(), end - start, start).rstrip(b"\0"))
        if end > start:
            break
    return io.BufferedReader(file if end + spare_zeros >= size else _Start(file, end + spare_zeros))


class _Start(io.RawIOBase):
    """The first `size` bytes of a file."""

    def __init__(self, file: io.FileIO, size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(memoryview(buffer)[: self._left]) or 0
        self._left -= count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
