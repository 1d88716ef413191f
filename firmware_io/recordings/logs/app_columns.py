"""The columns that hold what the app said: virtual motion, ratings and events."""

from collections.abc import Iterator

import numpy as np

from sealegs.base.arrays import Flags, Floats
from sealegs.base.constants import MAX_FMS, MAX_MSSQ
from sealegs.base.errors import DataError
from sealegs.firmware_io.recordings.logs.findings import Findings
from sealegs.firmware_io.recordings.logs.layout import Layout
from sealegs.firmware_io.recordings.logs.poses.reading import Columns
from sealegs.firmware_io.recordings.plain_table import COLUMNS, FLAGS
from sealegs.firmware_io.samples import Kind

Part = tuple[Kind, Flags, Floats]  # a kind, the rows that have one, and values for every row

_SCALES = {Kind.REPORT: ("FMS", int(MAX_FMS)), Kind.MSSQ: ("MSSQ-short", int(MAX_MSSQ))}
_BRIEF_S = 1.0  # no one is sick for less, and then wholly well


def app_parts(
    layout: Layout, findings: Findings, t: Floats, columns: Columns, is_damaged: Flags
) -> Iterator[Part]:
    """Also marks the rows in which one of them cannot be read."""
    signals = layout.signals
    found = {
        kind: [columns(signals[n][0]) * signals[n][1] if n in signals else None for n in names]
        for kind, names in COLUMNS.items()
        if not signals.keys().isdisjoint(names)
    }
    found |= {kind: [columns(column)] for kind, column in layout.events.items()}
    for kind, listed in found.items():
        values = np.array([np.full(len(t), np.nan) if own is None else own for own in listed])
        is_unreadable = np.isinf(values).any(axis=0)
        is_damaged |= is_unreadable
        is_given = ~(np.isnan(values).all(axis=0) | is_unreadable) & np.isfinite(t)
        if kind in _SCALES:
            _check_scale(layout, kind, values[0, is_given])
        if kind == Kind.REPORT and not _zeros_are_ratings(
            findings, t[is_given], values[0, is_given]
        ):
            is_given &= values[0] != 0
        if kind in FLAGS:
            is_given, values = is_given & (values[0] != 0), values[:0]
        yield kind, is_given, values.T


def _check_scale(layout: Layout, kind: Kind, values: Floats) -> None:
    scale, top = _SCALES[kind]
    if (values > top).any():
        name = layout.header.names[layout.signals[COLUMNS[kind][0]][0]]
        raise DataError(
            f"its column {name} reaches {values.max():g}, but the {scale} scale is 0-{top}. "
            "Put it on that scale, with blanks where there is no answer."
        )


def _zeros_are_ratings(findings: Findings, t: Floats, fms: Floats) -> bool:
    """Some loggers write 0 in every row that has no answer."""
    if not findings.options.report_zeros:
        edges = np.flatnonzero(np.diff(fms > 0))
        starts, ends = (edges[:-1], edges[1:]) if len(edges) else (edges, edges)
        is_brief = (fms[starts + 1] > 1) & (t[ends + 1] - t[starts + 1] <= _BRIEF_S)
        if (
            is_brief.any()
            and 2 * is_brief.sum() >= (fms[starts + 1] > 1).sum()
            and np.mean(fms == 0) > 0.5
        ):
            findings.ask(
                "report_zeros",
                "its ratings are 0 between brief answers, where 0 may mean no answer",
            )
    return findings.options.report_zeros != "blank"
