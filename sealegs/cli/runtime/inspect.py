"""Show how recordings are read and what they hold, without running them."""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sealegs.base.errors import DataError, NotARecording, UsageError
from sealegs.base.writing import Output, writing
from sealegs.cli.options import add_read_arguments, check_files, read_options_from
from sealegs.pages.text import aligned, as_text

if TYPE_CHECKING:
    from sealegs.firmware_io.recordings.recording import Recording

log = logging.getLogger(__name__)

_LISTED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="any recording, or a folder of them")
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
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from sealegs.firmware_io.recordings.folders import expanded, no_recording_found
    from sealegs.firmware_io.recordings.recording import open_recording

    options, files = read_options_from(args), expanded(args.files)
    if args.output:
        check_files(args, [Output(args.output, (".toml",))])
    rows, layouts, status = [], set(), 0
    for path, is_named in files:
        try:
            recording = open_recording(path, options)
            found = _findings(recording)
        except DataError as error:
            if is_named or not isinstance(error, NotARecording):
                log.error(error)
                status = 1
            continue
        layouts.add((recording.table.findings.answers if recording.table else options).as_layout())
        if args.json:
            print(json.dumps(found))
        elif is_named:
            print(path, aligned(_details(found)), "", sep="\n")
        else:
            rows.append(
                [
                    path,
                    *(found[key] for key in ("seconds", "rate_hz", "gaps", "height_m")),
                    _people(found),
                ]
            )
    if rows:
        print(aligned([["file", "seconds", "Hz", "gaps", "height (m)", "people"], *rows]))
    if not (layouts or status):
        raise no_recording_found()
    if args.output and not status:
        if len(layouts) > 1:
            raise UsageError("These files are not all read alike. Save the layout of one.")
        with writing(args.output, public=True) as file:
            file.write(layouts.pop().encode())
        log.info(f"Saved. Give other commands: --layout {args.output}")
    return status


def _findings(recording: "Recording") -> dict[str, Any]:
    from sealegs.firmware_io.recordings.summary import summarise

    found = {"file": str(recording.path), "condition": None, "label": None} | summarise(recording)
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
