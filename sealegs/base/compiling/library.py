"""Finds or builds the library of entries, and loads it.

A wheel brings it ready made. Otherwise it is compiled once, into the cache. With no linker at hand
it stays an object file, which LLVM links in memory at each start.
"""

import ctypes
import logging
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from sealegs.base.compiling.cache import (
    CHECKS_BOUNDS,
    cache_folder,
    code_name,
    compile_notice,
    intact_code,
    save_code,
)
from sealegs.base.compiling.targets import TARGETS
from sealegs.base.errors import UsageError

log = logging.getLogger(__name__)

BUILT = Path(__file__).with_name("built")
TABLE = "sealegs_entries"  # the library's one symbol: an array of Python's PyMethodDef
_HOST = f"{sys.platform}-{platform.machine().replace('aarch64', 'arm64')}"


@cache
def load_entries() -> ModuleType:
    """Its `__file__` is where the code is kept, or None where it cannot be."""
    for path, code in _intact_files():
        with suppress(OSError):  # such as on a disk that is mounted noexec
            return _module(path, code)
    folder = cache_folder()
    log.warning(compile_notice())
    if folder and _HOST in TARGETS and shutil.which("ld.lld"):
        with suppress(OSError, UsageError):  # such as a full disk, or a linker that is too old
            name, code = build_entries(_HOST, ".so")
            return _module(save_code(folder / name, code), code)
    name, code = build_entries(_HOST, ".o")
    with suppress(OSError):
        return _module(folder and save_code(folder / name, code), code)
    return _module(None, code)


def build_entries(target: str, suffix: str) -> tuple[str, bytes]:
    """The file's name and contents."""
    from sealegs.base.compiling.apart import compile_apart

    request = f"{target} {suffix}".encode()
    code = compile_apart("sealegs.base.compiling.extension", request, CHECKS_BOUNDS)
    return code_name(target, code, suffix), code


def _intact_files() -> Iterator[tuple[Path, bytes]]:
    yield from intact_code(BUILT, _HOST)
    if folder := cache_folder():  # asking makes the folder, which a wheel has no use for
        yield from intact_code(folder, _HOST)


def _module(path: Path | None, code: bytes) -> ModuleType:
    module = ModuleType(TABLE)
    module.__file__ = str(path) if path else None
    if path and path.suffix == ".so":
        table = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(path)), TABLE))
    else:
        from sealegs.base.compiling.machine_code import link_in_memory

        table = link_in_memory(code, TABLE)
    signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
    signature(("PyModule_AddFunctions", ctypes.pythonapi))(module, table)
    return module
