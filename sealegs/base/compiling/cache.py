"""Where compiled code is kept, and the name that ties it to its source."""

import importlib.util
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGES = ("base", "firmware_io", "edge", "model_export", "sim")
_MARKS = (b"base.jit import", b" = layout(", b"@intrinsic")
CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"


@cache
def cache_folder() -> Path | None:
    """Where compiled kernels are kept, or None when that place cannot be written."""
    try:
        user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = Path(os.environ.get("SEALEGS_CACHE") or Path(user_cache, "sealegs"))
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
        return None
    return folder


def compile_notice() -> str:
    cached = "; later starts skip this" if cache_folder() else ""
    return f"Compiling kernels for this machine{cached}."


def kernel_sources() -> dict[str, bytes]:
    """By name, the modules that kernels may take code or constants from: all of `base` and of any
    `kernels` folder, the settings, and every other that defines a kernel or a record."""
    sources = {}
    for package in _PACKAGES:
        spec: Any = importlib.util.find_spec(f"sealegs.{package}")
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            text, parts = path.read_bytes(), (*path.parts[len(root.parts) : -1], path.stem)
            is_shared = package == "base" or "kernels" in parts or parts == ("settings",)
            if is_shared or any(mark in text for mark in _MARKS):
                sources[".".join(["sealegs", package, *parts])] = text
    return sources


@cache
def source_digest() -> str:
    """Part of every name in the cache. numba alone would miss an edit to what a kernel calls."""
    # hashlib would load OpenSSL, which takes a tenth of the runtime's memory.
    source = b"".join(kernel_sources().values())
    return f"{zlib.crc32(source):08x}{zlib.adler32(source):08x}" + "-checked" * CHECKS_BOUNDS


def code_name(kind: str, code: bytes, suffix: str) -> str:
    """A file name that shows if the code in it is stale, of another kind, or damaged."""
    return f"{source_digest()}.{kind}.{zlib.crc32(code)}{suffix}"


def intact_code(folder: Path, kind: str) -> Iterator[tuple[Path, bytes]]:
    """Linked libraries come first."""
    found = folder.glob(f"{source_digest()}.{kind}.*")
    for path in sorted(found, key=lambda path: path.suffix != ".so"):
        with suppress(OSError):
            if path.name == code_name(kind, code := path.read_bytes(), path.suffix):
                yield path, code


def save_code(path: Path, code: bytes) -> Path:
    from sealegs.base.writing import writing

    with writing(path, public=True) as file:
        file.write(code)
    return path


def cached_code(kind: str, build: Callable[[], bytes]) -> bytes:
    if not (folder := cache_folder()):
        return build()
    for _, code in intact_code(folder, kind):
        return code
    code = build()
    with suppress(OSError):
        save_code(folder / code_name(kind, code, ".bc"), code)
    return code
