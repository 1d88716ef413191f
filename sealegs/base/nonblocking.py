"""Writers that never block the live loop. Those that can fill up then drop whole items."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from sealegs.base.writing import writing

log = logging.getLogger(__name__)

MIN_FREE_BYTES = 200 << 20
_OUTBOX_BYTES = 16 << 10  # minutes of events; older news than that is no use to a live listener
_BACKGROUND_BYTES = 8 << 20


class Outbox:
    """For a pipe, socket or serial port: writes at once what `write` takes without blocking."""

    def __init__(self, write: Callable[[bytes], int]) -> None:
        self.error: OSError | None = None
        self._write = write
        self._backlog = b""

    def put(self, data: bytes) -> bool:
        """False if `data` was dropped."""
        if len(self._backlog) > _OUTBOX_BYTES and not self.flush():
            return False
        self._backlog += data
        self.flush()
        return self.error is None

    def flush(self) -> bool:
        """True once nothing is waiting."""
        try:
            while self._backlog:
                self._backlog = self._backlog[self._write(self._backlog) :]
        except BlockingIOError:
            return False
        except OSError as error:
            self.error, self._backlog = error, b""
        return True


class BackgroundWriter:
    """For a file or terminal, where any write may block: a thread does the writing.

    It stops for good, with the reason in `stopped`, at `limit_bytes` or when `folder`'s disk is
    nearly full. What was written until then stays whole.
    """

    def __init__(self, fd: int, folder: Path | None = None, limit_bytes: float = float("inf")):
        self.stopped: str | None = None
        self._fd, self._folder, self._limit_bytes = fd, folder, limit_bytes
        self._queue: SimpleQueue[bytes] = SimpleQueue()
        self._accepted_bytes = self._written_bytes = 0
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def put(self, data: bytes) -> bool:
        """False if `data` was dropped."""
        if self._accepted_bytes + len(data) > self._limit_bytes:
            self.stopped = self.stopped or "it reached its size limit"
        if self.stopped or self._accepted_bytes - self._written_bytes > _BACKGROUND_BYTES:
            return False
        if data:
            self._accepted_bytes += len(data)
            self._queue.put(data)
        return True

    def close(self) -> None:
        self._queue.put(b"")
        self._thread.join(timeout=5)

    def _drain(self) -> None:
        checked_s = -float("inf")
        try:
            with os.fdopen(self._fd, "wb") as file:
                while data := self._queue.get():
                    file.write(data)
                    file.flush()
                    self._written_bytes += len(data)
                    if self._folder and time.monotonic() - checked_s > 1:
                        checked_s = time.monotonic()
                        if shutil.disk_usage(self._folder).free < MIN_FREE_BYTES:
                            self.stopped = f"the disk has under {MIN_FREE_BYTES >> 20} MB free"
        except OSError as error:
            self.stopped = str(error.strerror).lower()


class BackgroundSaver:
    """Replaces small private files from a thread. Only the newest content of each is written."""

    def __init__(self) -> None:
        self.has_failed = False
        self._waiting: dict[Path, bytes] = {}
        self._thread = ThreadPoolExecutor(1)

    def save(self, path: Path, data: bytes) -> None:
        self._waiting[path] = data
        self._thread.submit(self._write, path)

    def close(self) -> None:
        self._thread.shutdown()

    def _write(self, path: Path) -> None:
        if (data := self._waiting.pop(path, None)) is None:
            return
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with writing(path) as file:
                file.write(data)
        except OSError as error:
            if not self.has_failed:
                log.warning(f"Cannot save {path}: {error.strerror}. The run goes on.")
            self.has_failed = True
