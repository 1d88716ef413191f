"""A log as rows of text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sealegs.base.errors import DataError
from sealegs.firmware_io.delimited.dialect import Dialect
from sealegs.firmware_io.delimited.lines import MAX_COLUMNS
from sealegs.firmware_io.recordings.options import ReadOptions

MAX_WHOLE_BYTES = 256 << 20  # of a format that must be read whole, once unpacked
TABS = Dialect("\t")
_CHUNK_CELLS = 1 << 15
_NO_BREAKS = str.maketrans('\t\r\n"', "    ")


@dataclass(frozen=True)
class Source:
    """A format gives its `names` and `dialect` if it knows them. Otherwise the text shows them."""

    kind: str
    chunks: Callable[[], Iterator[str]]  # as `read_chunks` gives
    names: list[str] | None = None
    dialect: Dialect | None = None
    title_lines: int = 0  # above the first row, where there are `names`
    stated: ReadOptions = field(default_factory=ReadOptions)


def require_small(path: Path, size_bytes: int, kind: str) -> None:
    if size_bytes > MAX_WHOLE_BYTES:
        raise DataError(
            f"{path} holds over {MAX_WHOLE_BYTES >> 20} MB, the limit for {kind}. "
            "Split it, or save it as CSV, which may be of any size."
        )


def text_of(rows: Iterable[Sequence[object]], width: int) -> Iterator[str]:
    rows = iter(rows)
    while lines := ["\t".join(map(_cell, row)) for row in islice(rows, _CHUNK_CELLS // width + 1)]:
        yield "\n".join(lines) + "\n"


def source_of_rows(kind: str, names: Sequence[object], rows: Iterable[Sequence[object]]) -> Source:
    if not 0 < len(names) <= MAX_COLUMNS:
        raise DataError(f"it has {len(names)} columns. Keep from 1 to {MAX_COLUMNS}.")
    chunks = list(text_of(rows, len(names)))
    return Source(kind, chunks.__iter__, [str(name) for name in names], TABS)


def source_of_records(kind: str, records: Sequence[Mapping[str, object]]) -> Source:
    names = list(dict.fromkeys(name for record in records for name in record))
    return source_of_rows(kind, names, (list(map(record.get, names)) for record in records))


def _cell(value: object) -> str:
    if type(value) is float:
        return repr(value)
    if type(value) is bool:
        return "01"[value]
    return "" if value is None else str(value).translate(_NO_BREAKS).lstrip("#%/")
