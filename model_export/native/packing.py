"""A packed model: all that the native library needs of a model and settings, as one run of bytes.

It is a `Heading` and then the `Section`s, each at a multiple of eight bytes, all little-endian.
Users keep these files, so the layout of a format never changes.
"""

import json
import zlib
from dataclasses import asdict
from enum import IntEnum
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from sealegs import __version__
from sealegs.base.arrays import layout, new_state
from sealegs.base.errors import ModelError, UsageError
from sealegs.edge.kernels.setup import ModelRecord, SettingsRecord
from sealegs.edge.model.file import Model
from sealegs.edge.model.interpreter import Tensors, open_interpreter
from sealegs.edge.model.record import model_record
from sealegs.edge.settings import Settings
from sealegs.edge.state import settings_record
from sealegs.model_export.native.program import translate

MARK, FORMAT_VERSION = int.from_bytes(b"SLPK", "little"), 1
CHECKED_FROM = 16


class Section(IntEnum):
    INSTRUCTIONS = 0  # the first five are the executor's `Program`
    WEIGHTS = 1
    BIASES = 2
    GAINS = 3
    TENSORS = 4
    ARENA = 5
    ABOUT = 6  # JSON, and a zero byte


class Heading:
    mark: Annotated[int, "u4"]
    format: Annotated[int, "u4"]
    total_bytes: Annotated[int, "u4"]
    adler32: Annotated[int, "u4"]  # of all that follows
    sections: Annotated[NDArray[np.uint32], "u4", len(Section), 2]  # first byte, and item count
    model: Annotated[Any, ModelRecord, 1]
    settings: Annotated[Any, SettingsRecord, 1]


HEADING = layout(Heading)


def pack_model(model: Model, settings: Settings) -> bytes:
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
    heading, tensors = (
        new_state(Heading),
        Tensors(open_interpreter(model.flatbuffer), model.features),
    )
    heading["model"], heading["settings"] = model_record(model, tensors), settings_record(settings)
    program, arena = translate(model.flatbuffer)
    text = np.frombuffer(json.dumps(about(model, settings)).encode() + b"\0", np.uint8)
    packed = bytearray(HEADING.itemsize)
    for section, items in zip(Section, map(np.asarray, (*program, arena, text)), strict=True):
        heading["sections"][0, section] = len(packed), len(items)
        packed += items.tobytes()
        packed += bytes(-len(packed) % 8)
    heading["mark"], heading["format"], heading["total_bytes"] = MARK, FORMAT_VERSION, len(packed)
    rest = packed[heading.nbytes :]
    heading["adler32"] = zlib.adler32(heading.tobytes()[CHECKED_FROM:] + rest)
    return bytes(heading.tobytes() + rest)


def about(model: Model, settings: Settings) -> dict[str, Any]:
    card = model.card
    names = {"sealegs": __version__, "model": card.name, "sensors": model.features.sensors}
    scores = {"demo_only": card.demo_only, "skill": card.skill, "auc": card.auc}
    shared = {k: v for k, v in asdict(settings).items() if k in SettingsRecord.__annotations__}
    return names | scores | shared
