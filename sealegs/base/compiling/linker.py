"""Links a library for any target, with no SDK or cross compiler.

The linker is the system's lld, or else the one in the `ziglang` package. Each link is given the few
names that it may import, so code that allocates or calls anything else does not link.
"""

import importlib.util
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite.binding as llvm

from sealegs.base.compiling.machine_code import object_code
from sealegs.base.compiling.targets import PREFIX, Target
from sealegs.base.errors import UsageError

# None allocates or blocks. JavaScript's Math has the first kind, and every C library all three.
WEB_IMPORTS = (
    *("acos", "asin", "atan", "atan2", "cos", "sin", "tan", "tanh", "hypot"),
    *("exp", "expm1", "log", "log2", "log10", "log1p", "pow"),
)
MATHS_IMPORTS = (*WEB_IMPORTS, "sincos", "fmod", "exp2")
MEMORY_IMPORTS = ("memcpy", "memmove", "memset")
_ELF_FLAGS = (
    *("-shared", "--as-needed", "--strip-all", "--build-id", "--hash-style=both"),
    *("-z", "text"),  # refuses text relocations
    *("-z", "now"),
    *("-z", "noexecstack"),
)
# By the library's ending. Zig links for macOS itself, and brings the stubs of Apple's libraries.
_LINKERS = {".so": "ld.lld", ".wasm": "wasm-ld", ".dll": "lld-link", ".dylib": "build-lib"}


def find_linker(target: Target) -> list[str]:
    name = _LINKERS[Path(target.library_name).suffix]
    is_lld = name != "build-lib"
    if is_lld and (path := shutil.which(name)):
        return [path]
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", name]
    lld = " On Linux, `sudo apt install lld` will also do." if is_lld else ""
    raise UsageError(
        f'Building needs a linker. In the Sealegs folder, run: pip install ".[native]".{lld}'
    )


def link(bitcode: bytes, target: Target, is_hosted: bool = False) -> bytes:
    """The library. One that `is_hosted` may also import from the program that loads it."""
    functions = llvm.parse_bitcode(bitcode).functions
    exports = [function.name for function in functions if function.name.startswith(PREFIX)]
    with tempfile.TemporaryDirectory() as folder:
        job, name = _Job(target, Path(folder)), target.library_name
        code = job.compiled("code", bitcode)
        if name.endswith(".so"):
            _link_elf(job, code, is_hosted)
        elif name.endswith(".wasm"):
            _link_wasm(job, code, exports)
        elif name.endswith(".dll"):
            _link_dll(job, code, exports)
        else:
            _link_dylib(job, code)
        return Path(folder, name).read_bytes()


class _Job:
    """Works in a scratch folder, where files go by their bare names."""

    def __init__(self, target: Target, folder: Path) -> None:
        self.target, self._folder = target, folder

    def compiled(self, stem: str, bitcode: bytes) -> str:
        (self._folder / f"{stem}.o").write_bytes(object_code(bitcode, self.target))
        return f"{stem}.o"

    def assembled(self, stem: str, llvm_text: str) -> str:
        return self.compiled(stem, llvm.parse_assembly(llvm_text).as_bitcode())

    def listed(self, name: str, *lines: str) -> str:
        (self._folder / name).write_text("\n".join(lines))
        return name

    def run(self, *arguments: str) -> None:
        command = [*find_linker(self.target), *arguments]
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, check=False
        )
        if done.returncode:
            lines = done.stderr.splitlines()
            reason = next((line for line in lines if "error" in line), f"status {done.returncode}")
            raise UsageError(f"Linking failed ({reason}). Use lld 14 or later, or ziglang 0.17.")


def _link_elf(job: _Job, code: str, is_hosted: bool) -> None:
    target, name = job.target, job.target.library_name
    # Stand-ins for the system's libraries, from which the linker takes only the names.
    stubs = {target.libm: MATHS_IMPORTS, target.libc: MEMORY_IMPORTS}
    for soname, symbols in stubs.items():
        text = "".join(f"define void @{symbol}() {{ ret void }}" for symbol in symbols)
        job.run(*_ELF_FLAGS, "-soname", soname, "-o", soname, job.assembled("stub", text))
    flags = [f"-zmax-page-size={target.page_bytes}", *(() if is_hosted else ["--no-undefined"])]
    job.run(*_ELF_FLAGS, *flags, "-soname", name, "-o", name, code, *stubs)


def _link_wasm(job: _Job, code: str, exports: list[str]) -> None:
    allowed = f"--allow-undefined-file={job.listed('imports.txt', *WEB_IMPORTS)}"
    names = (f"--export={name}" for name in (*exports, "__heap_base"))
    job.run("--no-entry", "--strip-all", allowed, *names, "-o", job.target.library_name, code)


def _link_dll(job: _Job, code: str, exports: list[str]) -> None:
    imports = job.listed(
        "c.def", "LIBRARY ucrtbase.dll", "EXPORTS", *MATHS_IMPORTS, *MEMORY_IMPORTS
    )
    job.run("/machine:x64", f"/def:{imports}", "/out:c.lib")
    mark = job.assembled("mark", "@_fltused = constant i32 0")  # which code with floats refers to
    flags = "/dll", "/noentry", "/nodefaultlib", "/Brepro", f"/out:{job.target.library_name}"
    job.run(*flags, *(f"/export:{name}" for name in exports), code, mark, "c.lib")


def _link_dylib(job: _Job, code: str) -> None:
    name = job.target.library_name
    flags = "-dynamic", "-lc", "-fstrip", "-fno-compiler-rt", "-fno-ubsan-rt"
    naming = "-install_name", f"@rpath/{name}", f"-femit-bin={name}"
    job.run("-target", "aarch64-macos.11.0", *flags, *naming, code)
