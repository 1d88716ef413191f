"""Logs that are columns of values: Parquet, XDF, and a DataFrame or mapping from Python."""

import heapq
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sealegs.base.errors import DataError, UsageError
from sealegs.firmware_io.recordings.formats.source import Source, require_small, source_of_rows
from sealegs.firmware_io.recordings.logs.columns import role_named
from sealegs.firmware_io.recordings.logs.text.header import count_recognised
from sealegs.firmware_io.recordings.logs.vocabulary import ANGLE_UNITS, LENGTH_UNITS

_MAX_UNNAMED_CHANNELS = 16


def open_columns(table: Any, kind: str = "table in memory") -> Source:
    """Anything whose `items` are names and columns. A column of vectors gives one for each part."""
    pairs = list(table.items())
    index = getattr(table, "index", None)
    if getattr(index, "name", None) or getattr(getattr(index, "dtype", None), "kind", "") in (
        "m",
        "M",
    ):
        pairs.insert(0, (getattr(index, "name", None) or "time", index))
    columns = [pair for name, values in pairs for pair in _opened_out(name, values)]
    if len({len(values) for _, values in columns}) != 1:
        raise UsageError("Give columns that all have the same length.")
    names, cells = zip(*columns, strict=True)
    return source_of_rows(kind, names, zip(*cells, strict=True))


def open_parquet(path: Path) -> Source:
    import pyarrow
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(path)
        require_small(path, 8 * about.num_rows * about.num_columns, "Parquet")
        table = pyarrow.parquet.read_table(path)
        while any(map(pyarrow.types.is_struct, table.schema.types)):
            table = table.flatten()
        columns = {name: table[name].to_numpy() for name in table.column_names}
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(f"Cannot read Parquet file {path}: {error}. Save it again.") from error
    return open_columns(columns, "Parquet")


def open_xdf(path: Path) -> Source:
    import pyxdf

    require_small(path, path.stat().st_size, "XDF")
    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    try:
        # Evening out the stamps would spread a stream's gaps over all of its samples.
        streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
        named = [(_channel_names(stream["info"]), stream) for stream in streams]
    except Exception as error:  # pyxdf passes on whatever struct and its XML parser raise
        raise DataError(f"Cannot read XDF file {path}: {error}. Copy it again.") from error
    small = [pair for pair in named if len(pair[0]) <= _MAX_UNNAMED_CHANNELS]
    kept = [pair for pair in named if count_recognised(pair[0])] or small
    names = [name for own, _ in kept for name in own]
    starts = np.cumsum([0, *(len(own) for own, _ in kept)]).tolist()
    rows = (_padded(s, start, len(names)) for start, (_, s) in zip(starts, kept, strict=False))
    return source_of_rows("XDF", ["time (s)", *names], heapq.merge(*rows, key=lambda row: row[0]))


def _opened_out(name: object, values: Any) -> Iterator[tuple[str, list[Any]]]:
    name = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    try:
        array = np.asarray(values)
        if array.dtype == object and len(array) and isinstance(array[0], list | tuple | np.ndarray):
            array = np.stack(list(array))
        width = array[0].size if len(array) and array.ndim > 1 else 0
    except (ValueError, TypeError) as error:
        raise UsageError(
            f"{name} is not a column. Give an array with a row for each instant."
        ) from error
    if array.dtype.kind in "mM":
        seconds = (array - array[:1]) / np.timedelta64(1, "s")
        yield f"{name} (s)", seconds.tolist()
    elif width:
        yield from (
            (f"{name} {i}", part.tolist()) for i, part in enumerate(array.reshape(-1, width).T)
        )
    else:
        yield name, array.tolist()


def _channel_names(info: Any) -> list[str]:
    """A label that does not say whose it is belongs to what the stream is named for."""
    stream, count = info["name"][0], int(info["channel_count"][0])
    try:
        channels = info["desc"][0]["channels"][0]["channel"]
        labels = [(c["label"][0], (c.get("unit") or [""])[0]) for c in channels]
    except (LookupError, TypeError):
        labels = []
    labels = labels if len(labels) == count else [(str(i), "") for i in range(count)]
    stream, known = stream if role_named(stream) or count > 1 else None, LENGTH_UNITS | ANGLE_UNITS
    return [
        " ".join(filter(None, (None if role_named(label) else stream, label, known.get(unit))))
        for label, unit in labels
    ]


def _padded(stream: Any, start: int, width: int) -> Iterator[list[Any]]:
    for t, values in zip(
        stream["time_stamps"].tolist(), np.asarray(stream["time_series"]).tolist(), strict=True
    ):
        yield [t, *[None] * start, *values, *[None] * (width - start - len(values))]
