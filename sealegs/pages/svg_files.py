"""The charts of a page, each as an SVG file that a paper or a drawing program can take."""

import re
from collections.abc import Iterable
from pathlib import Path

from sealegs.base.writing import Output, check_folder, writing
from sealegs.pages.html import Drawing, Html, style_sheet, tag

_LINE, _MARGIN, _SWATCH = 18, 8, 14  # in pixels
_LETTER = 6.6  # about how wide one is, at 12 pixels
_COLOURED = re.compile(r' class="(?:[a-z]+ )*([a-z]+)"')


def chart_outputs(folder: Path | None) -> list[Output]:
    """The files that `write_charts` might replace. Their names are not known until it runs."""
    if folder is None:
        return []
    check_folder(folder)
    return [Output(path) for path in sorted(folder.glob("[0-9][0-9]*-*.svg"))]


def write_charts(folder: Path, parts: Iterable[Html]) -> None:
    """Numbered in the page's order, and named for their titles."""
    drawings = [drawing for part in parts for drawing in part.drawings]
    for number, drawing in enumerate(drawings, 1):
        name = "-".join(re.findall("[a-z0-9]+", drawing.title.lower()))[:60]
        with writing(folder / f"{number:02}-{name}.svg") as file:
            file.write(standalone(drawing).encode(errors="replace"))


def standalone(drawing: Drawing) -> str:
    """With its title and legend, in the light theme. Many editors ignore style sheets."""
    palette = dict(reversed(re.findall(r"--(\w+): (#\w+)", style_sheet())))
    heading = [tag("text", drawing.title, x=_MARGIN, y=_LINE, font_size=14, fill=palette["ink"])]
    x, y = _MARGIN, _LINE * (2 if drawing.legend else 1)
    for label, look in drawing.legend:
        width = round(_SWATCH + 22 + _LETTER * len(label))
        if x > _MARGIN and x + width > drawing.width:
            x, y = _MARGIN, y + _LINE
        heading += [_swatch(x, y - 4, look), tag("text", label, x=x + _SWATCH + 6, y=y)]
        x += width
    width, height = drawing.width + _MARGIN, drawing.height + y + _MARGIN
    svg = tag(
        "svg",
        tag("title", drawing.title),
        tag("rect", width=width, height=height, fill=palette["card"]),
        *heading,
        tag("g", *drawing.elements, transform=f"translate(0 {y + _MARGIN})"),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family="sans-serif",
        font_size=12,
        fill=palette["soft"],
    )

    def paint(path: re.Match[str]) -> str:
        colour = _COLOURED.findall(path[0])[0]
        return path[0].replace("currentColor", palette.get(colour, palette["rule"]))

    painted = re.sub("<path [^>]*>", paint, svg)
    return "".join(c if c.isprintable() else " " for c in painted) + "\n"  # as XML demands


def _swatch(x: int, y: int, look: dict[str, object]) -> Html:
    if "stroke" not in look:
        return tag("path", d=f"M{x} {y - 5}h{_SWATCH}v10h-{_SWATCH}z", **look)
    is_dot = str(look["class_"]).startswith("dots")
    return tag("path", d=f"M{x + _SWATCH // 2} {y}h0" if is_dot else f"M{x} {y}h{_SWATCH}", **look)
