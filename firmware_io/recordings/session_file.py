"""Sealegs's own recording: a run's raw input, append-only, so any beginning of it opens.

The file is a msgpack stream: ["sealegs-recording", version, header], then one array an `Entry`.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgpack

from sealegs.base.conventions import is_name
from sealegs.base.errors import DataError, SealegsError, UsageError
from sealegs.base.nonblocking import BackgroundWriter
from sealegs.base.packed import DAMAGE, whole_objects
from sealegs.base.writing import open_stream
from sealegs.firmware_io.router import Entry, EntryKind, Router
from sealegs.firmware_io.samples import Block
from sealegs.firmware_io.trackers.address import parse_tracker

SUFFIX = ".slrec"
FORMAT_VERSION = 2
_NAME = "sealegs-recording"
_SIGNATURE = msgpack.packb([_NAME, 0, 0])[:-2]
_MAX_ENTRY_BYTES = 1 << 20
_LAST_KIND = max(EntryKind)


class SessionWriter:
    """Call `flush` a few times a second; a crash loses only what came after the last call."""

    def __init__(self, path: Path, header: dict[str, Any], limit_bytes: float) -> None:
        self.path = path
        self._file = BackgroundWriter(open_stream(path), path.parent, limit_bytes)
        self._packer = msgpack.Packer(autoreset=False)
        self._packer.pack([_NAME, FORMAT_VERSION, header])
        self.flush()

    @property
    def stopped(self) -> str | None:
        """Why nothing more is being saved."""
        return self._file.stopped

    def add(self, entry: Entry) -> None:
        self._packer.pack(entry)

    def flush(self) -> None:
        # A hole would replay differently from the live run, so the first loss ends the file.
        if not self._file.put(self._packer.bytes()):
            self._file.stopped = self._file.stopped or "the disk is too slow"
        self._packer.reset()

    def close(self) -> None:
        self.flush()
        self._file.close()


class SessionReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            _, version, header = next(self._objects())
            if version > FORMAT_VERSION:
                raise DataError(f"{path} was made by a newer Sealegs. Upgrade Sealegs to read it.")
            self._trackers = [parse_tracker(url) for url in header["trackers"]]
            self._has_app = bool(header["has_app"])
            self.settings: dict[str, Any] = dict(header["settings"])
            start = header.get("run_start_unix_s")
            self.run_start_unix_s = start if type(start) is float and math.isfinite(start) else None
            self.router = self._new_router()
        except (StopIteration, UsageError, AttributeError, *DAMAGE) as error:
            raise DataError(f"{path} is cut off or damaged in its header. Record again.") from error
        self.contents = self.router.contents
        sources = [tracker.url for tracker in self._trackers] + (
            ["an app"] if self._has_app else []
        )
        self.description = f"Sealegs recording of {' and '.join(sources)}"

    def blocks(self) -> Iterator[Block]:
        self.router = self._new_router()
        objects, reached_s = self._objects(), 0.0
        next(objects)
        try:
            for entry in objects:
                if not (entry[0] <= _LAST_KIND and type(entry[3]) is bytes):
                    raise ValueError("not an entry")
                reached_s = float(entry[1])
                yield from self.router.feed((entry[0], reached_s, entry[2], entry[3]))
        except (UsageError, *DAMAGE) as error:
            raise DataError(
                f"{self._path} is damaged after {reached_s:.1f} s. What came before was read."
            ) from error

    def _new_router(self) -> Router:
        named = self.settings.get("participant")
        return Router(self._trackers, self._has_app, named if is_name(named) else None)

    def _objects(self) -> Iterator[Any]:
        with self._path.open("rb") as file:
            yield from whole_objects(file.read, _MAX_ENTRY_BYTES, _own_zeros)


def _own_zeros(entry: list[Any]) -> int:
    """An entry without data ends in that length."""
    return bool(entry) and entry[0] in (EntryKind.TICK, EntryKind.NEW_WEARER, EntryKind.HANG_UP)


def recorded_settings(path: Path) -> dict[str, Any]:
    """Those of the live run that made a file, if one did and the file opens."""
    with suppress(OSError, SealegsError):
        if path.is_file() and is_session_file(path):
            return SessionReader(path).settings
    return {}


def is_session_file(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(file.read(len(_SIGNATURE)) == _SIGNATURE)
