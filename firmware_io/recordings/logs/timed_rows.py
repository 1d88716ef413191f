"""A table's rows as arrays: seconds, the device, a restart's mark, then the columns in use."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.formats.source import Source
from sealegs.firmware_io.recordings.logs.clocks.repair import DEVICE, RESTART, TIME, unpacked
from sealegs.firmware_io.recordings.logs.devices import first_row_out_of_turn
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.people import People
from sealegs.firmware_io.recordings.logs.poses.reading import Columns
from sealegs.firmware_io.recordings.logs.text.row_parser import RowParser
from sealegs.firmware_io.recordings.plain_table import LARGEST

_FIRST_CHUNKS = 16  # 4 MB, kept so that the rows which settle the conventions are parsed once


def row_chunks(source: Source, title_lines: int) -> Iterator[str]:
    """The text from the first row on."""
    for text in source.chunks():
        if title_lines:
            *titles, text = text.split("\n", title_lines)
            title_lines -= len(titles)
        if text:
            yield text


class RowSource:
    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout = source, layout
        devices, timing = layout.devices, layout.timing
        converters = dict(timing.converters)
        if devices.column is not None:
            converters[devices.column] = devices.converter()
        reach = max({*layout.pose_columns, *timing.columns, *converters}, default=0)
        self.people = People()
        if layout.participant_column is not None:
            converters[layout.participant_column] = self.people.number_of
        wanted = layout.used_columns
        self._places = {column: place for place, column in enumerate(wanted, RESTART + 1)}
        self._parser = RowParser(layout.header, wanted, converters, reach)
        self._first = [self._parser.parse(text) for text in islice(self._chunks(), _FIRST_CHUNKS)]
        self.first_rows = np.concatenate(list(islice(self.blocks(), len(self._first))))

    def columns(self, rows: Floats) -> Columns:
        """Looks a column up in `rows` by its number in the file."""
        return lambda column: rows[:, self._places[column]]

    def blocks(self) -> Iterator[Floats]:
        timing, devices = self._layout.timing, self._layout.devices
        later = map(self._parser.parse, islice(self._chunks(), _FIRST_CHUNKS, None))
        row_count, elapsed_s, last_device = 0, 0.0, -1.0
        last_rows = np.empty((0, len(self._places)))
        for parsed in chain(self._first, later):
            rows = np.zeros(
                (RESTART + 1 + parsed.shape[1], len(parsed))
            ).T  # each column in one piece
            rows[:, RESTART + 1 :] = parsed
            columns = self.columns(rows)
            if devices.column is not None:
                rows[:, DEVICE] = columns(devices.column)
            elif len(devices.names) > 1:
                rows[:, DEVICE] = (row_count + np.arange(len(rows))) % len(devices.names)
                last_rows = self._check_turns(last_rows, parsed, row_count)
            row_count += len(rows)
            with np.errstate(invalid="ignore"):
                t = sum(columns(i) * s for i, s in zip(timing.columns, timing.scales, strict=True))
            if not timing.columns:  # an instant ends when the sensors' turns start again
                is_known = (rows[:, DEVICE] >= 0) & np.isfinite(rows[:, DEVICE])
                turns = np.append(last_device, rows[is_known, DEVICE])
                t, last_device = np.zeros(len(rows)), turns[-1]
                t[is_known] = (np.diff(turns) <= 0) * timing.step_s
            if timing.is_interval or not timing.columns:
                is_step = (np.asarray(t) >= 0) & np.isfinite(t)
                sums_s = np.cumsum(np.append(elapsed_s, np.where(is_step, t, 0.0)))
                t, elapsed_s = np.where(is_step, sums_s[1:], np.nan), sums_s[-1]
            rows[:, TIME] = np.where(np.abs(t) < LARGEST, t, np.nan)
            if timing.is_packed:
                rows[:, TIME] = unpacked(rows[:, TIME])
            yield rows

    def _check_turns(self, before: Floats, parsed: Floats, row_count: int) -> Floats:
        """Returns the last rows, to be `before` the next."""
        count, rows = len(self._layout.devices.names), np.concatenate([before, parsed])
        places = [self._places[column] - RESTART - 1 for column in self._layout.pose_columns]
        with np.errstate(invalid="ignore"):
            slip = first_row_out_of_turn(rows[:, places], count)
        if slip is not None:
            line = len(self._layout.header.lines) + row_count - len(before) + slip + 1
            raise DataError(
                f"a row is missing or doubled at line {line}, so its {count} receivers swap. "
                "Delete the rest of that instant, or add a column that numbers the receivers."
            )
        return rows[-2 * count :]

    def _chunks(self) -> Iterator[str]:
        return row_chunks(self._source, len(self._layout.header.lines))
