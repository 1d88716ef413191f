"""Retargets LLVM code and links it with lld, which needs no NDK or cross compiler."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from sealegs.base.errors import UsageError
from sealegs.model_export.native.targets import LIBRARY_NAME, Target

# All that the library may import. Bionic and glibc both have these; none allocates or blocks.
MATHS_IMPORTS = (
    *("acos", "asin", "atan", "atan2", "cos", "sin", "sincos", "tan", "tanh", "hypot", "fmod"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow"),
)
MEMORY_IMPORTS = ("memcpy", "memmove", "memset")
_FLAGS = (
    "--no-undefined",
    "--as-needed",
    "--strip-all",
    "--build-id",
    "--hash-style=both",
    *("-z", "text"),  # refuses text relocations
    *("-z", "now"),
    *("-z", "noexecstack"),
)


def find_linker() -> str:
    if path := shutil.which("ld.lld"):
        return path
    raise UsageError("Building the library needs the linker ld.lld. Run: sudo apt install lld")


def link(bitcode: bytes, target: Target) -> bytes:
    """The shared library."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, reloc="pic", codemodel="small", opt=3
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Stand-ins for the system's libraries, from which the linker takes only the names.
        stubs = [
            _link(machine, _stub(symbols), folder / soname)
            for soname, symbols in ((target.libm, MATHS_IMPORTS), (target.libc, MEMORY_IMPORTS))
        ]
        pages = ("-z", f"max-page-size={target.page_bytes}")
        module = llvm.parse_bitcode(bitcode)
        return _link(machine, module, folder / LIBRARY_NAME, *pages, *map(str, stubs)).read_bytes()


def _stub(symbols: tuple[str, ...]) -> Any:
    return llvm.parse_assembly("".join(f"define void @{name}() {{ ret void }}" for name in symbols))


def _link(machine: Any, module: Any, path: Path, *arguments: str) -> Path:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    code = path.with_suffix(".o")
    code.write_bytes(machine.emit_object(module))
    command = [find_linker(), "-shared", *_FLAGS, "-soname", path.name, "-o", str(path), str(code)]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0]
        raise UsageError(f"Linking failed ({reason}). Check that lld is version 14 or later.")
    return path
