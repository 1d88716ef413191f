"""A table's rows as arrays: the logger's time in seconds, the device, then the columns in use."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from sealegs.base.arrays import Floats
from sealegs.firmware_io.delimited.lines import read_chunks
from sealegs.firmware_io.recordings.logs.clocks.repair import is_packed, unpacked
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.people import People
from sealegs.firmware_io.recordings.logs.pose_conventions import Columns
from sealegs.firmware_io.recordings.logs.row_parser import RowParser
from sealegs.firmware_io.recordings.plain_table import LARGEST

TIME, DEVICE = 0, 1
_FIRST_CHUNKS = 16  # 4 MB, kept so that the rows which settle the conventions are parsed once


class RowSource:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        devices, timing = layout.devices, layout.timing
        converters = dict(timing.converters)
        if devices.column is not None:
            converters[devices.column] = devices.converter()
        needed = {*layout.pose_columns, *timing.columns, *converters}
        optional = {*(column for column, _ in layout.signals.values()), *layout.events.values()}
        self.people = People()
        if layout.participant_column is not None:
            converters[layout.participant_column] = self.people.number_of
        wanted = sorted(needed | optional | converters.keys())
        self._places = {column: place for place, column in enumerate(wanted, DEVICE + 1)}
        self._parser = RowParser(layout.header, wanted, converters, reach=max(needed, default=0))
        self._first = [self._parser.parse(text) for text in islice(self._chunks(), _FIRST_CHUNKS)]
        self.is_packed = False  # until the times have been seen as they are written
        if len(timing.columns) == 1 and not (timing.step_s or timing.is_interval):
            self.is_packed = is_packed(self.blocks())
        self.first_rows = np.concatenate(list(islice(self.blocks(), len(self._first))))

    def columns(self, rows: Floats) -> Columns:
        """Looks a column up in `rows` by its number in the file."""
        return lambda column: rows[:, self._places[column]]

    def blocks(self) -> Iterator[Floats]:
        timing, devices = self._layout.timing, self._layout.devices
        later = map(self._parser.parse, islice(self._chunks(), _FIRST_CHUNKS, None))
        row_count, elapsed_s, last_device = 0, 0.0, -1.0
        for parsed in chain(self._first, later):
            rows = np.zeros((len(parsed), DEVICE + 1 + parsed.shape[1]))
            rows[:, DEVICE + 1 :] = parsed
            columns = self.columns(rows)
            if devices.column is None:
                rows[:, DEVICE] = (row_count + np.arange(len(rows))) % len(devices.names)
            else:
                rows[:, DEVICE] = columns(devices.column)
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
            if self.is_packed:
                rows[:, TIME] = unpacked(rows[:, TIME])
            yield rows

    def _chunks(self) -> Iterator[str]:
        """The text from the first row on."""
        skip = len(self._layout.header.lines)
        for text in read_chunks(self._path):
            *titles, text = text.split("\n", skip)
            skip -= len(titles)
            if text:
                yield text
