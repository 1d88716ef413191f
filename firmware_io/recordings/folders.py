"""The files of a folder, and those among them that may be recordings."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sealegs.base.errors import DataError

_HIDDEN = (".", "~$", "__MACOSX")
_PAPERWORK = re.compile(r"readme|licen[cs]e|copying|notice|citation|changelog|.*\.(md|toml)$", re.I)
_MAY_RECORD = re.compile(
    r".*\.(csv|tsv|txt|dat|log|bin|jsonl?|ndjson|xls[xm]|parquet|xdf|slrec)(\.(gz|bz2|xz))?", re.I
)


def files_in(folder: Path) -> Iterator[Path]:
    """In order of their names, without hidden files and paperwork."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if Path(parent).resolve() in seen:  # a link back up, or a second link to one folder
            folders.clear()
            continue
        seen.add(Path(parent).resolve())
        folders[:] = sorted(
            (name for name in folders if not name.startswith(_HIDDEN)), key=_by_number
        )
        for name in sorted(names, key=_by_number):
            if not name.startswith(_HIDDEN) and not _PAPERWORK.match(name):
                yield Path(parent, name)


def recordings_in(folder: Path) -> list[Path]:
    """Some may yet prove to be `NotARecording`."""
    from sealegs.firmware_io.recordings.formats.uxf import is_part_of_another

    named = (
        path for path in files_in(folder) if _MAY_RECORD.fullmatch(path.name) and path.is_file()
    )
    return [path for path in named if not is_part_of_another(path)]


def expanded(paths: Iterable[Path]) -> list[tuple[Path, bool]]:
    """Each file with whether it was named, where a folder stands for the recordings in it."""
    files = []
    for path in paths:
        if not (found := recordings_in(path) if path.is_dir() else [path]):
            raise no_recordings_in(path)
        files += [(own, own == path) for own in found]
    return files


def no_recordings_in(folder: Path) -> DataError:
    return DataError(f"{folder} holds no recordings. Name one of its files to see why.")


def no_recording_found() -> DataError:
    return DataError("No recording was found. Name one of the files to see why.")


def _by_number(name: str) -> list[str]:
    """Visit 2 comes before visit 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
