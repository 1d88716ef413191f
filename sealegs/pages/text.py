"""Values and tables as plain text, for a terminal or for Markdown."""

import math
from collections.abc import Sequence

UNKNOWN = "\N{EN DASH}"

Rows = Sequence[Sequence[object]]


def as_text(value: object) -> str:
    """How a value reads on a page or in a terminal: three digits for a float, a dash if unknown."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return UNKNOWN
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return str(value)


def aligned(rows: Rows, numeric: bool = False) -> str:
    """Rows in columns. With `numeric`, every column but the first is aligned to the right."""
    return "\n".join("  ".join(row).rstrip() for row in _padded(rows, numeric))


def markdown(rows: Rows) -> str:
    """The first row is the header."""
    header, *body = _padded(rows, numeric=False)
    rule = ["-" * len(cell) for cell in header]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def _padded(rows: Rows, numeric: bool) -> list[list[str]]:
    """Cells as wide as their column. A control character in a user's text becomes a space."""
    texts = [
        ["".join(c if c.isprintable() else " " for c in as_text(cell)) for cell in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    pad = str.rjust if numeric else str.ljust
    return [[row[0].ljust(widths[0]), *map(pad, row[1:], widths[1:])] for row in texts]
