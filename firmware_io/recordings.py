"""Opens any recording: Sealegs's own, a raw serial capture or a text table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from firmware_io.errors import DataError
from firmware_io.inputs import Block
from firmware_io.samples import SAMPLE, Samples
from firmware_io.session_file import Session, is_session_file
from firmware_io.tables.options import ReadOptions
from firmware_io.tables.reader import Table
from firmware_io.trackers.capture import Capture, sniff_capture


class Recording:
    def __init__(self, source: Session | Capture | Table) -> None:
        self._source = source
        self.description = source.description  # how the file is being read
        self.contents = source.contents
        # Those of the live run that made it, if one did.
        self.settings: dict[str, Any] = source.settings if isinstance(source, Session) else {}

    def blocks(self) -> Iterator[Block]:
        """Streams the file. A block is only valid until the next is taken."""
        if isinstance(self._source, Session):
            return self._source.blocks()
        return ((0, samples) for samples in self._source.blocks() if len(samples))

    def samples(self) -> Samples:
        """The whole of the first wearer's stream."""
        first, packed = None, bytearray()
        for wearer, samples in self.blocks():
            if first is None and len(samples):
                first = wearer
            if wearer == first:
                packed += samples.tobytes()
        return np.frombuffer(packed, SAMPLE)

    def device_name(self, wearer: int) -> str | None:
        if isinstance(self._source, Session):
            return self._source.inputs.device_names.get(wearer)
        return None


def open_recording(path: str | Path, options: ReadOptions | None = None) -> Recording:
    path, options = Path(path), options or ReadOptions()
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise DataError(f"{path} {problem}. Give the path of a recording.")
    if is_session_file(path):
        return Recording(Session(path))
    if options.tracker or sniff_capture(path):
        return Recording(Capture(path, options.tracker, options.rate_hz))
    return Recording(Table(path, options))
