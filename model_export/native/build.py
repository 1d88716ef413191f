"""From a model and settings to a library and its header."""

import json
import pickle
from dataclasses import asdict
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from sealegs import __version__
from sealegs.base.arrays import layout
from sealegs.base.compiling.apart import compile_apart
from sealegs.base.compiling.linker import link
from sealegs.base.compiling.targets import HEADER_NAME, LIBRARY_NAME, TARGETS
from sealegs.base.errors import ModelError, UsageError
from sealegs.base.writing import writing
from sealegs.edge.kernels.sickness.profile import Profile
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import Network
from sealegs.edge.settings import Settings
from sealegs.edge.state import pipeline_state
from sealegs.model_export.native import exports
from sealegs.model_export.native.bindings import c_events
from sealegs.model_export.native.executor import Bytes
from sealegs.model_export.native.host import BACKLOG_EVENTS, Host
from sealegs.model_export.native.program import translate

_MAX_CONSTANT_BYTES = 1_000_000  # numba embeds no larger array


class Build:
    """Checks the model at once, and compiles the kernels once for any number of targets."""

    def __init__(self, model: Model, settings: Settings) -> None:
        if not model.features.is_stream:
            raise ModelError(
                "The library runs stream models only, and this one takes whole windows. "
                "Make one with `sealegs train`, or use this one through `sealegs run`."
            )
        if settings.mssq is not None or settings.participant:
            raise UsageError(
                "An MSSQ or a participant belongs to one wearer, so it cannot be built in. "
                "Leave it out, and have the app push the MSSQ or restore a profile."
            )
        network = Network(model.flatbuffer, model.features)
        program, arena = translate(model.flatbuffer)
        if max(np.asarray(part).nbytes for part in (*program, arena)) > _MAX_CONSTANT_BYTES:
            raise ModelError("The model is over the library's 1 MB limit. Train a smaller one.")
        state = _fresh_state(model, settings, network, arena)
        self.state_bytes: int = state.nbytes
        self.about = _about(model, settings)
        self._contents = exports.Embedded(state, program, json.dumps(self.about))
        self._bitcode = b""

    def library(self, target: str) -> bytes:
        self._bitcode = self._bitcode or compile_apart(
            exports.__name__, pickle.dumps(self._contents)
        )
        return link(self._bitcode, TARGETS[target])

    def header(self) -> str:
        # A model's name is the user's text, and must not close the comment that it stands in.
        lines = (f" *   {key}: {json.dumps(value)}" for key, value in self.about.items())
        return Template(Path(__file__).with_name(HEADER_NAME).read_text()).substitute(
            about="\n".join(lines).replace("/", r"\u002f"),
            events=c_events(),
            profile_bytes=layout(Profile).itemsize,
            state_bytes=self.state_bytes,
            backlog_events=BACKLOG_EVENTS,
        )

    def write(self, target: str, folder: Path) -> None:
        files = {LIBRARY_NAME: self.library(target), HEADER_NAME: self.header().encode()}
        for name, content in files.items():
            with writing(folder / name, public=True) as file:
                file.write(content)


def _fresh_state(model: Model, settings: Settings, network: Network, arena: Bytes) -> Any:
    wearer, ring = pipeline_state(model, settings)
    network.set_quantisation(wearer)
    fields = [("host", layout(Host)), ("ring", "f8", ring.shape), ("arena", "i1", arena.shape)]
    state = np.zeros(1, np.dtype(fields, align=True))
    state["host"]["wearer"], state["arena"] = wearer, arena
    return state


def _about(model: Model, settings: Settings) -> dict[str, Any]:
    card = model.card
    about = {"sealegs": __version__, "model": card.name, "sensors": model.features.sensors}
    scores = {"demo_only": card.demo_only, "skill": card.skill, "auc": card.auc}
    return (
        about
        | scores
        | {k: v for k, v in asdict(settings).items() if k not in ("mssq", "participant")}
    )
