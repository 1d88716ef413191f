"""Show how recordings are read and what they hold, without running them."""

import argparse
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sealegs.base.errors import DataError, UsageError
from sealegs.base.writing import Output, writing
from sealegs.cli.options import (
    add_label_arguments,
    add_read_arguments,
    check_files,
    read_options_from,
)
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.pages.text import aligned, as_text

if TYPE_CHECKING:
    from sealegs.firmware_io.recordings.recording import Recording
    from sealegs.firmware_io.recordings.summary import Stint

log = logging.getLogger(__name__)

_LISTED = 12
_HEADINGS = {
    **{key: key for key in ("file", "participant", "condition", "visit", "trial", "seconds")},
    "usable_s": "usable",
    "rate_hz": "Hz",
    "gaps": "gaps",
    "height_m": "height (m)",
    "label": "label",
    "score": "score",
    "source": "from",
}

_Item = tuple["Recording", dict[str, Any]] | DataError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="any recording, or a study's folder")
    add("--json", action="store_true", help="one JSON line a recording")
    add(
        "-o",
        "--save-layout",
        dest="output",
        type=Path,
        metavar="TOML",
        help="save how it is read, for --layout",
    )
    add("--overwrite", action="store_true", help="replace an existing layout")
    add_label_arguments(parser)
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sealegs.firmware_io.recordings.folders import no_recording_found

    options = read_options_from(args)
    if args.output:
        check_files(args, [Output(args.output, (".toml",))])
    layouts, status = set(), 0
    for path in args.files:
        listed = []
        for item in (
            _inspect_folder(path, args) if path.is_dir() else [_inspect_file(path, options)]
        ):
            if isinstance(item, DataError):
                log.error(item)
                status = 1
                continue
            recording, found = item
            table = recording.table
            layouts.add((table.findings.answers if table else options).as_layout())
            if args.json:
                print(json.dumps(found))
            elif path.is_dir():
                listed.append(found | {"file": recording.path.relative_to(path)})
            else:
                print(path, aligned(_details(found)), "", sep="\n")
        if listed:
            print(aligned(_listing(listed)))
    if not (layouts or status):
        raise no_recording_found()
    if args.output and not status:
        if len(layouts) > 1:
            raise UsageError("These files are not all read alike. Save the layout of one.")
        with writing(args.output, public=True) as file:
            file.write(layouts.pop().encode())
        log.info(f"Saved. Give other commands: --layout {args.output}")
    return status


def _inspect_file(path: Path, options: ReadOptions) -> _Item:
    from sealegs.firmware_io.recordings.recording import open_recording
    from sealegs.firmware_io.recordings.summary import stints_of

    try:
        recording = open_recording(path, options)
        return recording, _findings(recording, stints_of(recording))
    except DataError as error:
        return error


def _inspect_folder(folder: Path, args: argparse.Namespace) -> Iterator[_Item]:
    """A fault in the labels does not keep the recordings from being listed."""
    from sealegs.firmware_io.recordings.summary import stints_of
    from sealegs.firmware_io.studies.listing import study_facts
    from sealegs.firmware_io.studies.study import Survey

    survey, entries = Survey(folder, read_options_from(args), args.labels), None
    try:
        entries = {entry.path: entry for entry in survey.entries(args.threshold)}
    except DataError as error:
        yield error
    yield from survey.failures.values()
    for path in survey.recordings if entries is None else entries:
        recording = survey.recordings[path]
        try:
            stints = stints_of(recording)
        except DataError as error:
            yield error
            continue
        facts = study_facts(entries[path], [*stints.values()], args.threshold) if entries else {}
        yield recording, _findings(recording, stints) | facts


def _listing(listed: list[dict[str, Any]]) -> list[list[object]]:
    """Columns with nothing in them are left out."""
    for found in listed:
        found["participant"] = found["participant"] or _people(found)
    has_labels = any(found["label"] for found in listed)
    keys = [key for key in _HEADINGS if any(found.get(key) is not None for found in listed)]
    keys = [key for key in keys if has_labels or key not in ("usable_s", "source")]
    return [
        [_HEADINGS[key] for key in keys],
        *([found.get(key) for key in keys] for found in listed),
    ]


def _findings(recording: "Recording", stints: dict[int, "Stint"]) -> dict[str, Any]:
    from sealegs.firmware_io.recordings.summary import summarise

    found = {"file": str(recording.path), "condition": None, "label": None}
    found |= summarise(recording, stints)
    if not (table := recording.table):
        return found | {"format": recording.description}
    facts = [fact._asdict() for fact in table.findings.facts]
    return found | {
        "format": table.form,
        "holds": table.holds,
        "used": table.used,
        "ignored": table.ignored,
        "conventions": facts,
    }


def _details(found: dict[str, Any]) -> list[list[object]]:
    gaps = (
        f"{found['gaps']}, the longest {as_text(found['longest_gap_s'])} s"
        if found["gaps"]
        else "none"
    )
    rows: list[list[object]] = [[key, found[key]] for key in ("format", "holds") if key in found]
    rows += [[key, ", ".join(found[key]) or "none"] for key in ("used", "ignored") if key in found]
    for fact in found.get("conventions", ()):
        rows.append(
            [
                fact["topic"],
                f"{fact['value']} ({fact['grounds']})" if fact["grounds"] else fact["value"],
            ]
        )
    measures = (
        ("duration", "seconds", "s"),
        ("rate", "rate_hz", "Hz"),
        ("height", "height_m", "m"),
    )
    rows += [
        [name, f"{as_text(found[key])} {unit}"]
        for name, key, unit in measures
        if found[key] is not None
    ]
    rows += [["gaps", gaps], *([key, found[key]] for key in ("reports", "corrupt") if found[key])]
    rows.append(["people", _people(found)])
    return [[f"  {name}", value] for name, value in rows]


def _people(found: dict[str, Any]) -> str:
    names = [person["participant"] for person in found["people"] if person["participant"]]
    listed = ", ".join(names[:_LISTED]) + (", ..." if names[_LISTED:] else "")
    return f"{len(found['people'])}: {listed}" if names else str(len(found["people"]))
