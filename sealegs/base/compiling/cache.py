"""Where compiled code is kept, and the name that ties it to its source."""

import hashlib
import importlib.util
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGES = ("base", "firmware_io", "edge", "model_export", "sim")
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
    `kernels` folder, and every other that defines a kernel or a record."""
    sources = {}
    for package in _PACKAGES:
        spec: Any = importlib.util.find_spec(f"sealegs.{package}")
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            text, parts = path.read_bytes(), (*path.parts[len(root.parts) : -1], path.stem)
            is_shared = package == "base" or "kernels" in parts
            if is_shared or b"base.jit import" in text or b" = layout(" in text:
                sources[".".join(["sealegs", package, *parts])] = text
    return sources


@cache
def source_digest() -> str:
    """Part of every name in the cache. numba alone would miss an edit to what a kernel calls."""
    digest = hashlib.sha256(b"".join(kernel_sources().values())).hexdigest()[:16]
    return digest + "-checked" * CHECKS_BOUNDS
