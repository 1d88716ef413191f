"""Turn any recording into the plain table: seconds, metres, OpenXR axes and quaternions."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from edge.cli import note
from firmware_io.errors import DataError
from firmware_io.outputs import refuse_existing
from firmware_io.tables.options import add_read_arguments, read_options_from

if TYPE_CHECKING:
    from firmware_io.recordings import Recording
    from firmware_io.samples import Samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a table, saved session or raw serial capture")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the CSV file to write, or - for stdout"
    )
    parser.add_argument("--wearer", type=int, help="whose stream, in a session of several headsets")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from firmware_io.recordings import open_recording
    from firmware_io.tables.plain import stream_plain, write_plain

    is_stdout = args.output == Path("-")
    refuse_existing(args.output, args.overwrite or is_stdout)
    recording = open_recording(args.file, read_options_from(args))
    note(f"{args.file}: {recording.description}")
    blocks = _one_wearer(recording, args.file, args.wearer)
    if is_stdout:
        stream_plain(sys.stdout.buffer, blocks, recording.contents)
    else:
        row_count = write_plain(args.output, blocks, recording.contents)
        note(f"Wrote {row_count} rows to {args.output}.")


def _one_wearer(recording: "Recording", path: Path, chosen: int | None) -> Iterator["Samples"]:
    """A table holds one person's stream, so several are an error until one is chosen."""
    wearers: set[int] = set()
    for wearer, samples in recording.blocks():
        if len(samples):
            wearers.add(wearer)
        if chosen in (None, wearer):
            yield samples
    if not wearers:
        raise DataError(f"{path} holds no samples. Check that the recording was saved in full.")
    if len(wearers) > 1 if chosen is None else chosen not in wearers:
        listed = ", ".join(map(str, sorted(wearers)))
        raise DataError(f"{path} holds wearers {listed}. Convert one at a time with --wearer N.")
