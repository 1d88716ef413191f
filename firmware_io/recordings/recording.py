"""Opens any recording: Sealegs's own, a raw serial capture or another logger's file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from sealegs.base.errors import DataError, NotARecording, UsageError, require_type
from sealegs.base.files import as_path, reading
from sealegs.firmware_io.recordings.capture import Capture, sniff_capture
from sealegs.firmware_io.recordings.folders import no_recordings_in, recordings_in
from sealegs.firmware_io.recordings.options import ReadOptions
from sealegs.firmware_io.recordings.session_file import SessionReader, is_session_file
from sealegs.firmware_io.router import Carried, Marked
from sealegs.firmware_io.samples import SAMPLE, Block, Kind, Samples, without_hand_over

if TYPE_CHECKING:
    from sealegs.firmware_io.recordings.logs.table import Table

_IN_MEMORY = Path("the table")


class Recording:
    def __init__(self, path: Path, source: "SessionReader | Capture | Table") -> None:
        self.path, self._source = path, source
        self.table = None if isinstance(source, SessionReader | Capture) else source
        self.description = source.description  # how the file is being read
        self.contents = source.contents
        # Those of the live run that made it, if one did.
        self.settings: dict[str, Any] = source.settings if isinstance(source, SessionReader) else {}
        self.run_start_unix_s = (
            source.run_start_unix_s if isinstance(source, SessionReader) else None
        )

    def blocks(self) -> Iterator[Block]:
        """Streams the file as (wearer, samples). A block is only valid until the next is taken."""
        source = self._source
        with reading(self.path):
            yield from (
                source.blocks() if isinstance(source, SessionReader) else _numbered(source.blocks())
            )

    def samples(self, wearer: int | None = None) -> Samples:
        """All of one person's samples: the first wearer's, unless another is named."""
        streams = self.by_wearer()
        if wearer is None:
            return next(iter(streams.values()), np.empty(0, SAMPLE))
        if not (isinstance(wearer, int) and wearer in streams):
            raise UsageError(f"{self.path} has no wearer {wearer!r}. Choose from {list(streams)}.")
        return streams[wearer]

    def require_handedness(self) -> None:
        if self.table:
            self.table.require_handedness()

    def wearers(self) -> list[int]:
        return list(self.by_wearer())

    def by_wearer(self) -> dict[int, Samples]:
        """Each person's samples, in order of appearance."""
        packed: dict[int, bytearray] = defaultdict(bytearray)
        for wearer, samples in self.blocks():
            if len(samples := without_hand_over(samples)):
                packed[wearer] += samples.tobytes()
        streams = {wearer: np.frombuffer(data, SAMPLE) for wearer, data in packed.items()}
        # A log that announces a new wearer in its first row has no one before that.
        return {wearer: s for wearer, s in streams.items() if _lasts(s)} or streams

    @property
    def device_names(self) -> Mapping[int, str]:
        """By wearer, like `participants`. Both hold for the block that was last taken."""
        return self._source.router.device_names if isinstance(self._source, SessionReader) else {}

    @property
    def participants(self) -> Mapping[int, str]:
        if isinstance(self._source, SessionReader):
            return self._source.router.participants
        return self.table.participants if self.table else {}

    @property
    def carried(self) -> Mapping[int, Carried]:
        """The wearers that the live run took over from the one before it."""
        return self._source.router.carried if isinstance(self._source, SessionReader) else {}

    @property
    def markers(self) -> list[Marked]:
        """Those that apps had sent by the block that was last taken."""
        return self._source.router.markers if isinstance(self._source, SessionReader) else []


def open_recording(
    path: str | Path | Mapping[Any, Any], options: ReadOptions | None = None
) -> Recording:
    """A file; a folder that holds one recording; or a DataFrame or mapping of arrays."""
    require_type(options, ReadOptions, "options")
    options = options or ReadOptions()
    if not isinstance(path, str | Path) and hasattr(path, "items"):
        return _open_table(_IN_MEMORY, options, path)
    with reading(path := as_path(cast(Path, path))):
        if path.is_dir():
            return _only_recording(path, options)
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "does not exist"
            raise DataError(f"{path} {problem}. Give the path of a recording.")
        if is_session_file(path):
            return Recording(path, SessionReader(path))
        if options.tracker or sniff_capture(path):
            return Recording(path, Capture(path, options.tracker, options.rate_hz))
        return _open_table(path, options)


def _open_table(
    path: Path, options: ReadOptions, columns: Mapping[Any, Any] | None = None
) -> Recording:
    # The reader of logs takes 3 MB, which the replay of Sealegs's own recordings can do without.
    from sealegs.firmware_io.recordings.formats.arrays import open_columns
    from sealegs.firmware_io.recordings.formats.sniff import open_source
    from sealegs.firmware_io.recordings.logs.table import Table, naming

    with naming(path):
        source = open_source(path, options) if columns is None else open_columns(columns)
        return Recording(path, Table(path, source, options))


def _only_recording(folder: Path, options: ReadOptions) -> Recording:
    found: list[Recording] = []
    for path in recordings_in(folder):
        with suppress(NotARecording):
            found.append(open_recording(path, options))
        if found[1:]:
            raise DataError(
                f"{folder} holds several recordings, such as {found[0].path} and {path}. Name one."
            )
    if not found:
        raise no_recordings_in(folder)
    return found[0]


def _numbered(blocks: Iterable[Samples]) -> Iterator[Block]:
    """Cut one headset's stream after each `NEW_WEARER`, numbering people as the engine does."""
    wearer = 0
    for samples in blocks:
        *ended, rest = np.split(samples, np.flatnonzero(samples["kind"] == Kind.NEW_WEARER) + 1)
        for last in ended:
            yield from ((wearer, last), (wearer, last[:0]))
            wearer += 1
        if len(rest):
            yield wearer, rest


def _lasts(samples: Samples) -> bool:
    t = samples["t"][samples["kind"] < Kind.NEW_WEARER]
    return bool((t != t[:1]).any())
