"""The one page style of `report`, `evaluate` and `bench`: a single file with no scripts.

Every function escapes what it is given, unless that is already `Html`:

    write_page(path, "Latency", "on this device",
               tiles([("p99", "0.2 ms", "last byte to event")]),
               section("Stages", table(["stage", "us"], rows), columns(chart(...), chart(...))))
"""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from sealegs import __version__
from sealegs.base.writing import writing
from sealegs.pages.text import as_text

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is safe as it stands. Never wrap a user's text in it."""

    drawings: tuple["Drawing", ...] = ()  # of the charts in it


class Drawing(NamedTuple):
    """A chart apart from its page."""

    title: str
    width: int
    height: int
    elements: list[Html]
    legend: list[tuple[str, dict[str, object]]]  # each label, with the attributes of its mark


def tag(name: str, *children: object, **attributes: object) -> Html:
    """An element. Write `class_` for class and `text_anchor` for text-anchor."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    element = Html(f"<{name}{pairs}>{''.join(map(_markup, children))}</{name}>")
    element.drawings = tuple(d for c in children if isinstance(c, Html) for d in c.drawings)
    return element


def section(title: str, *parts: Html) -> Html:
    return tag("section", tag("h2", title), *parts)


def paragraph(text: str) -> Html:
    return tag("p", text)


def notice(text: str) -> Html:
    """A caveat that the reader should not miss."""
    return tag("p", text, class_="notice")


def columns(*parts: Html) -> Html:
    """Two abreast where there is room. Charts in it should have `half=True`."""
    return tag("div", *parts, class_="columns")


def tiles(headlines: Iterable[tuple[str, object, str]]) -> Html:
    """A row of headline figures, each (label, value, small print)."""
    boxes = (tag("div", label, tag("b", v), hint, class_="tile") for label, v, hint in headlines)
    return tag("div", *boxes, class_="tiles")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", *(tag("th", name) for name in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="scroll")


def facts(values: Mapping[str, object]) -> Html:
    """A name and its value on each row."""
    rows = (tag("tr", tag("th", name), tag("td", value)) for name, value in values.items())
    return tag("div", tag("table", *rows, class_="facts"))


def style_sheet() -> Html:
    return Html(Path(__file__).with_suffix(".css").read_text(encoding="utf-8"))


def page(title: str, subtitle: str, *parts: Html) -> str:
    header = tag("header", tag("h1", title), paragraph(subtitle))
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}{tag('style', style_sheet())}</head>"
        f"{tag('body', header, *parts, tag('footer', f'Sealegs {__version__}'))}</html>\n"
    )


def write_page(path: Path, title: str, subtitle: str, *parts: Html) -> None:
    with writing(path) as file:
        file.write(page(title, subtitle, *parts).encode(errors="replace"))


def _markup(value: object) -> str:
    return value if isinstance(value, Html) else escape(as_text(value))
