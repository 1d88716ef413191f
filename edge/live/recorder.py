"""Saves the input of a live run."""

import logging
import math
import time
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError
from sealegs.base.writing import check_outputs, stream_output
from sealegs.edge.config import RunConfig
from sealegs.edge.live.loop import LiveLoop, Sources
from sealegs.firmware_io.app.listeners import Listeners, Peer
from sealegs.firmware_io.recordings.session_file import SUFFIX, SessionWriter
from sealegs.firmware_io.router import Entry

log = logging.getLogger(__name__)

_FLUSH_S = 0.4
_LIMIT_MB = 1000.0


class Recorder:
    """Saves every entry. In a folder, the limit covers all the recordings there.

    When saving has to stop, a `vital` recorder ends the run and any other lets it go on.
    """

    def __init__(
        self,
        sources: Sources,
        config: RunConfig,
        settings: dict[str, Any] | None = None,
        *,
        vital: bool = False,
    ) -> None:
        sources.new_router()  # refuses sources that could not be replayed
        self.due_s = math.inf
        target, limit_mb = Path(str(config.record)), config.record_limit_mb
        self.output = stream_output(str(config.record), (SUFFIX,))
        self._path = self.output.path
        earlier = target.glob(f"*{SUFFIX}") if target.is_dir() else ()
        used_bytes = sum(path.stat().st_size for path in earlier)
        self._limit_bytes = 1e6 * (_LIMIT_MB if limit_mb is None else limit_mb) - used_bytes
        self._header = {
            "trackers": [address.url for address in sources.trackers],
            "has_app": bool(sources.apps),
            "settings": settings or {},
        }
        self._vital = vital
        self._writer: SessionWriter | None = None
        self._flushed_s = 0.0

    def open(self, listeners: Listeners, run_start_unix_s: float) -> None:
        if self._limit_bytes < 1000:
            self._give_up("its folder has reached the size limit")
        else:
            header = self._header | {"run_start_unix_s": run_start_unix_s}
            self._writer = SessionWriter(self._path, header, self._limit_bytes)
            log.info(f"Recording to {self._path}")

    def take(self, entry: Entry, peer: Peer | None) -> None:
        if self._writer:
            self._writer.add(entry)

    def tend(self) -> None:
        if self._writer and time.monotonic() - self._flushed_s >= _FLUSH_S:
            self._flushed_s = time.monotonic()
            self._writer.flush()
            if self._writer.stopped:
                self.close()

    def close(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.close()
            if writer.stopped:
                self._give_up(writer.stopped)

    def _give_up(self, reason: str) -> None:
        message = (
            f"Recording to {self._path} stopped: {reason}. What was saved can be replayed. "
            "Free some space, or raise --record-limit-mb."
        )
        if self._vital:
            raise DataError(message)
        log.warning(message)


def record(config: RunConfig) -> None:
    """A live run that only saves its input, and so needs no model."""
    sources = Sources.parse(config.sources, config.allow)
    recorder = Recorder(sources, config, vital=True)
    check_outputs([recorder.output], [], config.overwrite)
    LiveLoop(sources, [recorder], config.time_scale).run(config.duration_s)
