"""Writing result files without ever leaving half of one in place of a whole one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firmware_io.errors import UsageError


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
