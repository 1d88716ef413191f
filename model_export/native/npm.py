"""The files that make `sealegs.wasm` an npm package. Its events and settings come from Python's."""

import json
from dataclasses import fields
from pathlib import Path

from sealegs import __version__
from sealegs.base.arrays import layout
from sealegs.edge.kernels.event_schema import (
    EVENT_CLASSES,
    HEADING_BYTES,
    RECORD_BYTES,
    RECORDS,
    RecordField,
)
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.kernels.sickness.profile import Profile
from sealegs.edge.settings import WORDS, Settings
from sealegs.firmware_io.recordings.plain_table import COLUMNS, EVENTS
from sealegs.firmware_io.samples import Kind

_SOURCES = ("sealegs.d.ts", "sealegs.js", "ride.js")


def npm_files() -> dict[str, str]:
    files = {name: Path(__file__).with_name("web").joinpath(name).read_text() for name in _SOURCES}
    files["sealegs.d.ts"] += _declarations()
    manifest = {
        "name": "sealegs",
        "version": __version__,
        "description": "Warns of cybersickness in a WebXR app, on the device.",
        "type": "module",
        "types": "sealegs.d.ts",
        "exports": {".": "./sealegs.js", "./sealegs.wasm": "./sealegs.wasm"},
    }
    return files | {"schema.js": _schema(), "package.json": json.dumps(manifest, indent=2) + "\n"}


def _carried(name: str) -> list[tuple[int, RecordField]]:
    """An event's fields with their offsets, less those that only Python can put into words."""
    own = enumerate(RECORDS[name])
    return [(HEADING_BYTES + 8 * i, field) for i, field in own if not field.slot.raw_name]


def _schema() -> str:
    events = [
        {
            "type": name,
            "fields": [
                {"name": f.name, "at": at, "isFloat": f.is_float}
                | ({"words": f.words, "isBits": f.is_bits} if f.words else {})
                for at, f in _carried(name)
            ],
        }
        for name in RECORDS
    ]
    columns = COLUMNS | {kind: (name,) for kind, name in EVENTS.items()}
    constants = {
        "EVENTS": events,
        "EVENT_BYTES": RECORD_BYTES,
        "PROFILE_BYTES": layout(Profile).itemsize,
        "SETTINGS": list(SettingsRecord.__annotations__),
        "SETTING_WORDS": WORDS,
        "KIND": {kind.name: kind.value for kind in Kind},
        "COLUMNS": [columns.get(kind, ()) for kind in Kind],
    }
    lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in constants.items())
    return "// Written by `sealegs build-native`.\n" + "".join(lines)


def _declarations() -> str:
    parts = []
    for name in RECORDS:
        own = [(field.slot.meaning, field.name, _type_of(field)) for _, field in _carried(name)]
        heading = [("", "type", json.dumps(name)), ("", "wearer", "number"), ("", "t", "number")]
        parts.append(_interface(name.title(), str(EVENT_CLASSES[name].__doc__), heading + own))
    settings = [
        (s.metadata["help"], f"{s.name}?", _union(s.metadata.get("choices")) or "number")
        for s in fields(Settings)
        if s.name in SettingsRecord.__annotations__
    ]
    parts.append(_interface("Settings", "Any that is left out keeps its built-in value.", settings))
    parts.append(f"export type SealegsEvent = {' | '.join(map(str.title, RECORDS))};\n")
    return "\n" + "\n".join(parts)


def _interface(name: str, about: str, members: list[tuple[str, str, str]]) -> str:
    lines = (
        (f"  /** {meaning} */\n" if meaning else "") + f"  {member}: {kind};\n"
        for meaning, member, kind in members
    )
    return f"/** {about} */\nexport interface {name} {{\n{''.join(lines)}}}\n"


def _type_of(field: RecordField) -> str:
    if words := _union(tuple(field.words.values())):
        return f"({words})[]" if field.is_bits else words
    return "number | null" if field.wire_type == float | None else "number"


def _union(choices: tuple[object, ...] | None) -> str:
    return " | ".join(map(json.dumps, choices or ()))
