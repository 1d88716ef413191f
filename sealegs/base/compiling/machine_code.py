"""Turns numba's LLVM code into machine code for any target."""

from collections.abc import Iterable
from typing import Any

import llvmlite.binding as llvm

from sealegs.base.compiling.targets import Target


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
        cpu=target.cpu,
        features=target.features,
        reloc="static" if "wasm" in target.triple else "pic",
        codemodel="small",
        opt=3,
    )
    module = llvm.parse_bitcode(bitcode)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.slp_vectorization = True
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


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
