"""From a model and settings to a library and its header."""

import json
from functools import cache
from pathlib import Path
from string import Template

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from sealegs.base.arrays import layout
from sealegs.base.compiling.apart import compile_apart
from sealegs.base.compiling.cache import cached_code
from sealegs.base.compiling.linker import link
from sealegs.base.compiling.machine_code import combined
from sealegs.base.compiling.targets import HEADER_NAME, PREFIX, TARGETS
from sealegs.base.writing import writing
from sealegs.edge.kernels.sickness.profile import Profile
from sealegs.edge.model.file import Model
from sealegs.edge.settings import Settings
from sealegs.model_export.native.bindings import c_events, c_settings
from sealegs.model_export.native.host import BACKLOG_EVENTS, state_bytes
from sealegs.model_export.native.npm import npm_files
from sealegs.model_export.native.packing import HEADING, about, pack_model
from sealegs.model_export.native.pointers import BUILT_IN


class Build:
    """Checks the model at once. The kernels are the same for every model and every target."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._packed = pack_model(model, settings)
        self.about = about(model, settings)
        heading = np.rec.array(self._packed, HEADING, 1)[0]
        self.state_bytes: int = state_bytes.py_func(heading)  # type: ignore[attr-defined]

    def library(self, target: str) -> bytes:
        module = ir.Module()
        content = ir.ArrayType(ir.IntType(8), len(self._packed))(bytearray(self._packed))
        model = ir.GlobalVariable(module, content.type, BUILT_IN)
        model.initializer, model.global_constant, model.align = content, True, 8
        parts = llvm.parse_bitcode(_kernels()), llvm.parse_assembly(str(module))
        return link(combined(parts, PREFIX), TARGETS[target])

    def header(self) -> str:
        # A model's name is the user's text, and must not close the comment that it stands in.
        lines = (f" *   {key}: {json.dumps(value)}" for key, value in self.about.items())
        return Template(Path(__file__).with_name(HEADER_NAME).read_text()).substitute(
            about="\n".join(lines).replace("/", r"\u002f"),
            events=c_events(),
            settings=c_settings(),
            profile_bytes=layout(Profile).itemsize,
            state_bytes=self.state_bytes,
            backlog_events=BACKLOG_EVENTS,
        )

    def write(self, target: str, folder: Path) -> None:
        beside = npm_files() if target == "web" else {HEADER_NAME: self.header()}
        contents = [self.library(target), *(text.encode() for text in beside.values())]
        for name, content in zip(file_names(target), contents, strict=True):
            with writing(folder / name, public=True) as file:
                file.write(content)


def file_names(target: str) -> list[str]:
    """What a build writes, the library first."""
    return [TARGETS[target].library_name, *(npm_files() if target == "web" else [HEADER_NAME])]


@cache
def _kernels() -> bytes:
    module = f"{__package__}.exports"
    return cached_code("exports", lambda: compile_apart(module, b"", from_scratch=True))
