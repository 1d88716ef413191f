"""Turn any recording into the plain table: seconds, metres, OpenXR axes and quaternions."""

import argparse
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sealegs.base.conventions import participant_key
from sealegs.base.errors import DataError
from sealegs.base.writing import Output
from sealegs.cli.options import add_read_arguments, check_files, read_options_from

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from sealegs.firmware_io.recordings.recording import Recording
    from sealegs.firmware_io.samples import Samples


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a table, saved session or raw serial capture")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="the CSV file to write, or - for stdout"
    )
    parser.add_argument(
        "--wearer", help="whose stream, by number or name, in a file that holds several people"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_read_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from sealegs.firmware_io.recordings.plain_table import stream_plain, write_plain
    from sealegs.firmware_io.recordings.recording import open_recording

    is_stdout = args.output == Path("-")
    check_files(args, [Output(Path("/dev/stdout") if is_stdout else args.output, (".csv",))])
    recording = open_recording(args.file, read_options_from(args))
    recording.require_handedness()
    log.info(f"{args.file}: {recording.description}")
    blocks = _one_headset(recording, _number_of(recording, args.wearer))
    if is_stdout:
        stream_plain(sys.stdout.buffer, blocks, recording.contents)
    else:
        row_count = write_plain(args.output, blocks, recording.contents)
        log.info(f"Wrote {row_count} rows to {args.output}.")


def _number_of(recording: "Recording", wearer: str | None) -> int | None:
    if wearer is None or wearer.isdecimal():
        return None if wearer is None else int(wearer[:9])
    names = {number: recording.participants.get(number, "") for number, _ in recording.blocks()}
    own = [n for n, name in names.items() if participant_key(name) == participant_key(wearer)]
    if len(own) != 1:
        listed = ", ".join(f"{number} {name}".strip() for number, name in names.items())
        raise DataError(f"{recording.path} holds wearers {listed}. Give --wearer one number.")
    return own[0]


def _one_headset(recording: "Recording", chosen: int | None) -> Iterator["Samples"]:
    """The chosen wearer's samples, or everyone's if they took turns. A table has one clock."""
    from sealegs.firmware_io.samples import without_hand_over

    path, wearers, current, overlap = recording.path, set[int](), None, False
    for wearer, samples in recording.blocks():
        if not len(samples):
            continue
        overlap |= current not in (None, wearer) or (current is None and wearer in wearers)
        wearers.add(wearer)
        own = without_hand_over(samples)
        current = wearer if len(own) == len(samples) else None
        if chosen in (None, wearer):
            yield samples if chosen is None else own
    if not wearers:
        raise DataError(f"{path} holds no samples. Check that the recording was saved in full.")
    if overlap if chosen is None else chosen not in wearers:
        listed = ", ".join(map(str, sorted(wearers)))
        raise DataError(f"{path} holds wearers {listed}. Convert one at a time with --wearer N.")
