"""A folder of profiles, one small private file for each named participant."""

import logging
import math
import os
import time
from itertools import count
from pathlib import Path
from urllib.parse import quote

from sealegs.base.conventions import participant_key
from sealegs.base.errors import DataError, NewerFormatError
from sealegs.base.nonblocking import BackgroundSaver
from sealegs.base.writing import check_folder
from sealegs.edge.config import RunConfig
from sealegs.edge.pipeline import Pipeline

log = logging.getLogger(__name__)

SUFFIX = ".profile"
_SAVE_EVERY_S = 30.0  # what a crash may lose
_MAX_STEM = 100
_MAX_BYTES = 4096


class Profiles:
    """Files are written by a thread, so that a slow card never holds up a live run.

    With `starts_rested`, only what was learned carries over from one visit to the next.
    """

    def __init__(self, folder: Path, starts_rested: bool) -> None:
        self._is_used = False
        self._folder = folder
        self._restore_time = math.inf if starts_rested else None  # None is now
        self._save_time = -math.inf if starts_rested else None
        self._wearing: dict[Path, Pipeline] = {}
        self._saved: dict[Path, bytes] = {}  # newer than its file, perhaps
        self._due_s: dict[Pipeline, float] = {}
        self._saver = BackgroundSaver()
        check_folder(folder)

    def load(self, name: str, pipeline: Pipeline) -> None:
        """From now on `pipeline` is this participant, even if another headset still seems to be."""
        self._is_used, path = True, self._path(name)
        if earlier := self._wearing.get(path):
            self.save(earlier, is_leaving=True)
        try:
            self._restore(path, pipeline)
        except (NewerFormatError, OSError) as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else error
            log.warning(f"{path}: {reason} It is left as it is, and {name} starts as a new wearer.")
        else:
            self._wearing[path] = pipeline
            self._due_s[pipeline] = time.monotonic() + _SAVE_EVERY_S

    def save(self, pipeline: Pipeline, is_leaving: bool = False) -> None:
        for path in [path for path, wearer in self._wearing.items() if wearer is pipeline]:
            self._saved[path] = pipeline.save_profile(self._save_time)
            self._saver.save(path, self._saved[path])
            self._due_s[pipeline] = time.monotonic() + _SAVE_EVERY_S
            if is_leaving:
                del self._wearing[path], self._due_s[pipeline]

    def save_if_due(self, pipeline: Pipeline) -> None:
        if time.monotonic() >= self._due_s.get(pipeline, math.inf):
            self.save(pipeline)

    def close(self) -> None:
        for pipeline in list(self._wearing.values()):
            self.save(pipeline, is_leaving=True)
        self._saver.close()
        if not self._is_used:
            log.warning("No participant was named, so no profile was kept. Add --participant NAME.")
        if self._saver.has_failed:
            raise DataError(f"Not every profile in {self._folder} was saved. Check its free space.")

    def _path(self, name: str) -> Path:
        key = participant_key(name)
        stem = quote(key, safe="").replace(".", "%2E")
        if len(stem) > _MAX_STEM:
            import hashlib  # it costs 4 MB, and few names are this long

            stem = f"{stem[:_MAX_STEM]}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return self._folder / f"{stem}{SUFFIX}"

    def _restore(self, path: Path, pipeline: Pipeline) -> None:
        if (data := self._saved.get(path)) is None:
            if not path.exists():
                return
            with path.open("rb") as file:
                data = file.read(_MAX_BYTES)
        try:
            pipeline.restore_profile(data, self._restore_time)
        except NewerFormatError:
            raise
        except DataError:
            asides = (path.with_name(f"{path.name}.damaged-{n}") for n in count(1))
            aside = path.rename(next(p for p in asides if not os.path.lexists(p)))
            log.warning(f"{path} is damaged. It was set aside as {aside.name}, for a new profile.")


def open_profiles(config: RunConfig) -> Profiles | None:
    return Profiles(Path(config.profiles), config.starts_rested) if config.profiles else None
