"""The events and settings in C and in C#, written from their definitions in Python."""

from collections.abc import Iterable, Iterator
from dataclasses import fields as dataclass_fields
from enum import IntEnum
from textwrap import indent

from sealegs.edge.kernels.event_schema import (
    EVENT_CLASSES,
    FIELDS,
    HEADING_BYTES,
    RECORD_BYTES,
    RECORDS,
    AlertLevel,
    EventKind,
    Evidence,
    RecordField,
    TrackingState,
)
from sealegs.edge.kernels.setup import SettingsRecord
from sealegs.edge.settings import WORDS, Settings

# Each enum's name in C, and the prefix of its members there.
_C_ENUMS: dict[type[IntEnum], tuple[str, str]] = {
    EventKind: ("sealegs_event_type", "SEALEGS_"),
    AlertLevel: ("sealegs_level", "SEALEGS_"),
    Evidence: ("sealegs_evidence", "SEALEGS_EVIDENCE_"),
    TrackingState: ("sealegs_tracking", "SEALEGS_"),
}


def c_events() -> str:
    """The part of `sealegs.h` that declares the events."""
    parts = [
        _c_block(f"enum {name}", [f"{prefix}{code.name} = {code.value}," for code in codes])
        for codes, (name, prefix) in _C_ENUMS.items()
    ]
    for name, fields in RECORDS.items():
        struct = _c_struct(f"sealegs_{name}", map(_c_field, fields))
        parts.append(f"/* {EVENT_CLASSES[name].__doc__} */\n{struct}")
    members = [
        "int32_t type; /* a sealegs_event_type, which says what the union holds */",
        "int32_t wearer;",
        "double t; /* seconds since the first input */",
        "int64_t lost; /* events overwritten just before this one; see sealegs_pull_event */",
        _c_block("union", [f"sealegs_{name} {name};" for name in RECORDS]),
    ]
    calls = (f"X(SEALEGS_{n.upper()}, {n}, {f.name})" for n, own in RECORDS.items() for f in own)
    macro = " \\\n    ".join(["#define SEALEGS_EVENT_FIELDS(X)", *calls])
    about = "/* X(type, member of the union, field) for every field, for code that logs events. */"
    return "\n\n".join([*parts, _c_struct("sealegs_event", members), f"{about}\n{macro}"])


def c_settings() -> str:
    """The part of `sealegs.h` that declares the settings."""
    parts = [
        _c_block(
            f"enum sealegs_{name}",
            [f"SEALEGS_{name.upper()}_{word.upper()} = {i}," for i, word in enumerate(words)],
        )
        for name, words in WORDS.items()
    ]
    rules, members = {setting.name: setting.metadata for setting in dataclass_fields(Settings)}, []
    for name in SettingsRecord.__annotations__:
        rule = rules[name]
        values = ", ".join(map(str, rule.get("choices", ()))) or "{} to {}".format(*rule["range"])
        values = f"a sealegs_{name}" if name in WORDS else values
        members.append(f"double {name}; /* {rule['help']}: {values} */")
    return "\n\n".join([*parts, _c_struct("sealegs_settings", members)])


def csharp_events() -> str:
    """`Events.cs` of the Unity package: structs that lie over the C ones, and their reader."""
    parts = [_csharp_enum(codes) for codes in _C_ENUMS]
    for name, fields in RECORDS.items():
        members = [
            f"/// <summary>{field.slot.meaning}</summary>\n"
            f"[FieldOffset({8 * i})] public {_csharp_type(field)} {_pascal(field.name)};"
            for i, field in enumerate(fields)
            if not field.slot.raw_name  # the app channel does not carry these as numbers
        ]
        parts.append(_csharp_struct(_pascal(name), str(EVENT_CLASSES[name].__doc__), members))
    members = [
        "[FieldOffset(0)] public EventKind Kind;",
        "[FieldOffset(4)] public int Wearer;",
        "[FieldOffset(8)] public double Time;",
        *(f"[FieldOffset({HEADING_BYTES})] public {n} {n};" for n in map(_pascal, RECORDS)),
    ]
    about = "One event. Kind says which of the fields after Time it holds."
    parts.append(_csharp_struct("RuntimeEvent", about, members, f", Size = {RECORD_BYTES}"))
    names = enumerate(SettingsRecord.__annotations__)
    members = [f"[FieldOffset({8 * i})] public double {_pascal(name)};" for i, name in names]
    parts.append(_csharp_struct("NativeSettings", "sealegs_settings of sealegs.h.", members))
    return (
        "// Written by `make bindings`. A double that is not known is NaN.\n"
        "using System;\nusing System.Runtime.InteropServices;\n\n"
        + _csharp_block("namespace Sealegs", ["\n\n".join([*parts, _csharp_reader()])])
        + "\n"
    )


def _c_block(heading: str, lines: Iterable[str], ending: str = "") -> str:
    return f"{heading} {{\n{_indented(lines)}\n}}{ending};"


def _c_struct(name: str, members: Iterable[str]) -> str:
    return _c_block(f"typedef struct {name}", members, f" {name}")


def _c_field(field: RecordField) -> str:
    meaning, codes = field.slot.meaning, field.slot.codes
    if codes:
        meaning += f": {'bits of' if field.is_bits else 'a'} {_C_ENUMS[codes][0]}"
    return f"{'double' if field.is_float else 'int64_t'} {field.name}; /* {meaning} */"


def _csharp_block(heading: str, lines: Iterable[str]) -> str:
    return f"{heading}\n{{\n{_indented(lines)}\n}}"


def _csharp_enum(codes: type[IntEnum]) -> str:
    members = ", ".join(f"{_pascal(code.name)} = {code.value}" for code in codes)
    if codes is Evidence:
        return f"[Flags]\npublic enum {codes.__name__} {{ None = 0, {members} }}"
    return f"public enum {codes.__name__} {{ {members} }}"


def _csharp_struct(name: str, about: str, members: Iterable[str], size: str = "") -> str:
    attributes = f"/// <summary>{about}</summary>\n[StructLayout(LayoutKind.Explicit{size})]"
    return _csharp_block(f"{attributes}\npublic struct {name}", members)


def _csharp_type(field: RecordField) -> str:
    if field.slot.codes:
        return field.slot.codes.__name__
    return "double" if field.is_float else "long" if field.slot.is_count else "int"


def _csharp_reader() -> str:
    worded = {f.slot.codes for own in RECORDS.values() for f in own if f.words} | {EventKind}
    tables = [
        f"static readonly string[] {codes.__name__}Words = {{ "
        + ", ".join(f'"{code.name.lower()}"' for code in codes)
        + " };"
        for codes in _C_ENUMS
        if codes in worded
    ]
    cases = [
        f"case EventKind.{_pascal(name)}:\n{_indented([*_csharp_reads(name), 'break;'])}"
        for name in RECORDS
    ]
    body = [
        "next = default(RuntimeEvent);",
        "reader.StartArray();",
        "next.Kind = (EventKind)reader.Word(EventKindWords);",
        "next.Wearer = (int)reader.Number();",
        "next.Time = reader.Number();",
        _csharp_block("switch (next.Kind)", [*cases, "default: return false;"]),
        "return !reader.Failed;",
    ]
    about = "/// <summary>False for `hello` and unknown types. Later fields are ignored.</summary>"
    heading = f"{about}\npublic static bool Read(MsgpackReader reader, out RuntimeEvent next)"
    return _csharp_block("static class EventReader", [*tables, "", _csharp_block(heading, body)])


def _csharp_reads(name: str) -> Iterator[str]:
    """Statements that read an event's fields from msgpack, passing over those that C# lacks."""
    position = FIELDS[name].index("t") + 1
    for field in (field for field in RECORDS[name] if not field.slot.raw_name):
        index, kind = FIELDS[name].index(field.wire_name), _csharp_type(field)
        if index > position:
            yield f"reader.Skip({index - position});"
        read = f"{'Bits' if field.is_bits else 'Word'}({kind}Words)" if field.words else "Number()"
        yield f"next.{_pascal(name)}.{_pascal(field.name)} = ({kind})reader.{read};"
        position = index + 1


def _pascal(name: str) -> str:
    return name.title().replace("_", "")


def _indented(lines: Iterable[str]) -> str:
    return indent("\n".join(lines), "    ")
