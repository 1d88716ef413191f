"""Retargets LLVM code and links it with lld, which needs no NDK or cross compiler."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from sealegs.base.compiling.targets import LIBRARY_NAME, Target
from sealegs.base.errors import UsageError

# All that the library may import. Bionic and glibc both have these; none allocates or blocks.
MATHS_IMPORTS = (
    *("acos", "asin", "atan", "atan2", "cos", "sin", "sincos", "tan", "tanh", "hypot", "fmod"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow"),
)
MEMORY_IMPORTS = ("memcpy", "memmove", "memset")
_FLAGS = (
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


def combined(parts: Iterable[Any], prefix: str) -> bytes:
    """The bitcode of several modules, in which only names that start with `prefix` are visible."""
    module, *others = parts
    for other in others:
        module.link_in(other)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith(prefix):
            symbol.linkage = "internal"
    return bytes(module.as_bitcode())


def object_code(bitcode: bytes, target: Target) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(target.triple).create_target_machine(
        cpu=target.cpu, reloc="pic", codemodel="small", opt=3
    )
    module = llvm.parse_bitcode(bitcode)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def link(bitcode: bytes, target: Target, is_hosted: bool = False) -> bytes:
    """The shared library. One that `is_hosted` may also import from the program that loads it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Stand-ins for the system's libraries, from which the linker takes only the names.
        stubs = [
            str(_link(_stub(symbols), target, folder / soname))
            for soname, symbols in ((target.libm, MATHS_IMPORTS), (target.libc, MEMORY_IMPORTS))
        ]
        flags = [f"-zmax-page-size={target.page_bytes}", *["--no-undefined"] * (not is_hosted)]
        return _link(bitcode, target, folder / LIBRARY_NAME, *flags, *stubs).read_bytes()


def link_in_memory(code: bytes, symbol: str) -> int:
    """Loads an object file, and gives the address of `symbol` in it."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    linker = llvm.create_lljit_compiler(use_jit_link=True)
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    memory = builder.export_symbol(symbol).link(linker, symbol)
    # Never freed: its functions may be called until the last moment of the process.
    memory.detach()
    linker.detach()
    return int(memory[symbol])


def _stub(symbols: tuple[str, ...]) -> bytes:
    text = "".join(f"define void @{name}() {{ ret void }}" for name in symbols)
    return bytes(llvm.parse_assembly(text).as_bitcode())


def _link(bitcode: bytes, target: Target, path: Path, *arguments: str) -> Path:
    code = path.with_suffix(".o")
    code.write_bytes(object_code(bitcode, target))
    command = [find_linker(), "-shared", *_FLAGS, "-soname", path.name, "-o", str(path), str(code)]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().partition("\n")[0]
        raise UsageError(f"Linking failed ({reason}). Check that lld is version 14 or later.")
    return path
