"""A text file as runs of whole lines, within limits on its width."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO

from sealegs.base.errors import DataError
from sealegs.base.files import open_to_cut
from sealegs.firmware_io.delimited.dialect import Dialect, is_remark, sniff

MAX_LINE_CHARS = 65_536
MAX_COLUMNS = 4096
CHUNK_CHARS = 1 << 18
_PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91": bz2, b"\xfd7zXZ": lzma}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


def open_bytes(path: Path) -> BinaryIO:
    """A file's content, unpacked if it is compressed."""
    with path.open("rb") as file:
        start = file.read(6)
    unpack = next((module for mark, module in _PACKINGS.items() if start.startswith(mark)), None)
    return unpack.open(path) if unpack else open_to_cut(path)


@contextmanager
def unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise DataError(
            f"{path} is compressed, and cut short or damaged. Copy it again."
        ) from error


def read_chunks(path: Path) -> Iterator[str]:
    """Runs of whole lines. Only the last can lack its newline, and then it is that line alone."""
    with unpacking(path), TextIOWrapper(open_bytes(path), "utf-8-sig", "replace") as file:
        text = file.read(CHUNK_CHARS)
        if len(_CONTROL.findall(text, 0, 4096)) > len(text[:4096]) / 50:
            raise DataError(
                f"{path} is not UTF-8 text. Save a UTF-16 file as CSV UTF-8; "
                "for a raw serial capture, name its tracker with --tracker."
            )
        while text:
            whole, newline, rest = text.rpartition("\n")
            if _has_long_line(text):
                raise DataError(
                    f"{path} has a line of over {MAX_LINE_CHARS} characters. "
                    "Save it as a table with one row a line."
                )
            if newline:
                yield whole + newline
            more = file.read(CHUNK_CHARS)
            if rest and not more:
                yield rest
            text = more and rest + more


def sniff_file(path: Path, lines: list[str]) -> Dialect:
    """The dialect of a file that starts with `lines`."""
    if all(map(is_remark, lines)):
        raise DataError(f"{path} has no rows. Check that it is the right file, saved in full.")
    if any(line.count(mark) >= MAX_COLUMNS for line in lines[:200] for mark in ",;|\t"):
        raise DataError(f"{path} has over {MAX_COLUMNS} columns. Keep only those that are needed.")
    return sniff(lines[:200])


def _has_long_line(text: str) -> bool:
    start = 0
    while len(text) - start > MAX_LINE_CHARS:
        start = text.rfind("\n", start, start + MAX_LINE_CHARS + 1) + 1
        if not start:
            return True
    return False
