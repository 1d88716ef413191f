"""JSON and JSON Lines. The keys on the way to each value become its column's name."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sealegs.base.errors import DataError, NotARecording
from sealegs.firmware_io.delimited.lines import open_bytes, unpacking
from sealegs.firmware_io.recordings.formats.source import (
    MAX_WHOLE_BYTES,
    Source,
    require_small,
    source_of_records,
)
from sealegs.firmware_io.recordings.logs.columns import role_named
from sealegs.firmware_io.recordings.logs.vocabulary import TIMES, words_of

Record = dict[str, Any]
_NAME_KEYS = ("role", "name", "device", "type", "id")
_LONGEST_ITEM_LIST = 64  # a longer list is a series, not the parts of one row
_MAX_DEPTH = 12


def open_json(path: Path) -> Source:
    with unpacking(path), open_bytes(path) as file:
        data = file.read(MAX_WHOLE_BYTES + 1)
    require_small(path, len(data), "JSON")
    try:
        kind, document = _parsed(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{path} is not valid JSON ({error}). Correct it, or save it again."
        ) from error
    found = list(_series(document, "", 0))
    longest = max((len(records) for _, records in found), default=0)
    if longest < 2:
        raise NotARecording(
            f"{path} is JSON with no list of rows. Check that it is the right file."
        )
    return source_of_records(kind, _joined([pair for pair in found if 10 * len(pair[1]) > longest]))


def _parsed(text: str) -> tuple[str, Any]:
    try:
        return "JSON", json.loads(text)
    except ValueError:
        lines = [line.strip(" \t\r,") for line in text.strip().split("\n")]
        if len(lines) < 2 or lines[0][-1:] not in ("}", "]"):
            raise
    rows = []
    for line in filter(None, lines):
        try:
            rows.append(json.loads(line))
        except ValueError:
            rows.append({"damaged": line[:20]})  # it has no time, so it counts as corrupt
    return "JSON Lines", rows


def _series(value: Any, path: str, depth: int) -> Iterator[tuple[str, list[Record]]]:
    """Each run of rows in a document, with the keys that lead to it."""
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return
    keyed = (
        value
        if isinstance(value, dict)
        else {_label(item, i): item for i, item in enumerate(value[:_LONGEST_ITEM_LIST])}
    )
    items = list(value.values()) if isinstance(value, dict) else value
    lengths = [len(item) for item in items if isinstance(item, list)]
    if isinstance(value, dict) and (columns := _columns(value, max(lengths, default=0))):
        yield (
            path,
            [
                dict(_flat(dict(zip(columns, row, strict=True))))
                for row in zip(*columns.values(), strict=True)
            ],
        )
    elif _are_rows(value, items):
        yield path, [dict(_flat(item)) for item in items]
    else:
        for key, item in keyed.items():
            yield from _series(item, f"{path} {key}".strip(), depth + 1)


def _columns(document: Record, length: int) -> dict[str, list[Any]]:
    """The lists of a document that holds a list for each column, one of them of plain values."""
    lists = {k: v for k, v in document.items() if isinstance(v, list) and len(v) == length}
    is_plain = any(length and not isinstance(items[0], dict | list) for items in lists.values())
    return lists if len(lists) > 1 and is_plain else {}


def _are_rows(value: Any, items: list[Any]) -> bool:
    is_numbered = isinstance(value, list) or all(key[:1].isdigit() for key in value)
    is_alike = bool(items) and all(isinstance(item, dict | list) for item in items)
    return (
        is_numbered
        and is_alike
        and (len(items) > _LONGEST_ITEM_LIST or not any(map(_holds_series, items)))
    )


def _holds_series(value: Any, depth: int = 0) -> bool:
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return False
    items = list(value.values()) if isinstance(value, dict) else value
    is_long = isinstance(value, list) and len(items) > _LONGEST_ITEM_LIST
    return is_long or any(_holds_series(item, depth + 1) for item in items)


def _flat(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield name, value
    elif depth < _MAX_DEPTH and (isinstance(value, dict) or len(value) <= _LONGEST_ITEM_LIST):
        pairs = (
            value.items()
            if isinstance(value, dict)
            else ((_label(v, i), v) for i, v in enumerate(value))
        )
        for key, item in pairs:
            yield from _flat(item, f"{name} {key}" if name else key, depth + 1)


def _label(item: Any, index: int) -> str:
    """An item of a list may name itself, as one of several devices does."""
    names = (item.get(key) for key in _NAME_KEYS) if isinstance(item, dict) else ()
    return next((name for name in names if isinstance(name, str)), str(index))


def _joined(series: list[tuple[str, list[Record]]]) -> list[Record]:
    """Series that are named for devices share one clock. Others follow one another."""
    if len(series) == 1 and not role_named(series[0][0]):
        return series[0][1]
    if not any(role_named(path) for path, _ in series):
        return [record for _, records in series for record in records]
    keys = (key for key in series[0][1][0] if not TIMES.isdisjoint(words_of(key)))
    clock = next(keys, "")
    roles = Counter(role_named(path) for path, _ in series)
    owners = {p: role if roles[role := role_named(p)] == 1 and role else p for p, _ in series}
    rows = [
        {key if key == clock else f"{owners[path]} {key}": value for key, value in record.items()}
        for path, records in series
        for record in records
    ]
    with suppress(KeyError, TypeError):  # without one clock there is no order to find
        return sorted(rows, key=lambda row: row[clock])
    if len(series) > 1:
        raise DataError("its devices do not share one time key. Give each row the same one.")
    return rows
