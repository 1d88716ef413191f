"""Charts as inline SVG, for `sealegs.pages.html`. Size stays bounded however long a series is.

    chart("ROC", line(fpr, tpr, "stream"), line([0, 1], [0, 1], colour="grey", dashed=True),
          x=Axis("false positive rate", (0, 1)), y=Axis("true positive rate", (0, 1)),
          half=True, height=320)
    chart("Latency", bars(edges_ms, counts), x=Axis("ms", scale="log"))

NaN is unknown and leaves a gap. Colours are those of COLOURS, and "amber".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sealegs.base.arrays import Floats
from sealegs.pages.html import Drawing, Html, tag

COLOURS = ("blue", "orange", "green", "purple", "red", "grey")
_FULL_WIDTH, _HALF_WIDTH = 1040, 506
_LEFT, _RIGHT, _TOP, _BOTTOM, _LABEL = 56, 18, 8, 22, 16  # margins, in pixels
_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_NARROW_TICKS = 5  # that fit across a phone
_PEN = {
    "fill": "none",
    "stroke": "currentColor",
    "stroke_linecap": "round",
    "stroke_linejoin": "round",
}
_LOOKS: dict[str, Mapping[str, object]] = {
    "line": {**_PEN, "stroke_width": 1.7},
    "line dashed": {**_PEN, "stroke_width": 1.2, "stroke_dasharray": "4 4"},
    "dots": {**_PEN, "stroke_width": 5},
    "band": {"fill": "currentColor", "opacity": 0.18},
    "spans": {"fill": "currentColor", "opacity": 0.18},
    "bars": {"fill": "currentColor", "opacity": 0.8},
}


@dataclass(frozen=True)
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None  # None: fit the data
    scale: Literal["linear", "log", "clock"] = "linear"  # clock shows seconds as h:mm:ss
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True)
class Mark:
    """Something to draw; made by `line`, `dots`, `band`, `bars` or `spans`."""

    style: str
    x: Floats
    y: Floats
    label: str
    colour: str  # empty: the next of COLOURS


def line(
    x: ArrayLike, y: ArrayLike, label: str = "", colour: str = "", dashed: bool = False
) -> Mark:
    return Mark("line dashed" if dashed else "line", _floats(x), _floats(y), label, colour)


def dots(x: ArrayLike, y: ArrayLike, label: str = "", colour: str = "") -> Mark:
    return Mark("dots", _floats(x), _floats(y), label, colour)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str = "", colour: str = "") -> Mark:
    return Mark("band", _floats(x), np.stack([_floats(low), _floats(high)]), label, colour)


def bars(edges: ArrayLike, heights: ArrayLike, label: str = "", colour: str = "") -> Mark:
    """A histogram: one more edge than heights."""
    sides, tops = _floats(edges), _floats(heights)
    return Mark(
        "bars", np.stack([sides[:-1], sides[1:]]), np.stack([0 * tops, tops]), label, colour
    )


def spans(starts: ArrayLike, ends: ArrayLike, label: str = "", colour: str = "") -> Mark:
    """Shade stretches of the x axis."""
    return Mark("spans", np.stack([_floats(starts), _floats(ends)]), np.empty(0), label, colour)


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def chart(
    title: str,
    *marks: Mark,
    x: Axis | None = None,
    y: Axis | None = None,
    half: bool = False,
    height: int = 170,
) -> Html:
    """A titled figure with a legend of the labelled marks. Later marks are drawn on top."""
    x, y, width = x or Axis(), y or Axis(), _HALF_WIDTH if half else _FULL_WIDTH
    floor = height - _BOTTOM - (_LABEL if x.label else 0)
    across = _Scale(x, [mark.x for mark in marks], _LEFT, width - _RIGHT)
    up = _Scale(y, [mark.y for mark in marks], floor, _TOP)
    drawing = Drawing(title, width, height, _frame(across, up), [])
    for index, mark in enumerate(marks):
        classes = f"{mark.style} {mark.colour or COLOURS[index % len(COLOURS)]}"
        look = {"class_": classes, **_LOOKS[mark.style]}
        drawing.elements.append(tag("path", d=_path(mark, across, up), **look))
        if mark.label:
            drawing.legend.append((mark.label, look))
    svg = tag(
        "svg",
        *drawing.elements,
        viewBox=f"0 0 {width} {height}",
        preserveAspectRatio="none",  # a narrow page keeps the height
        style=f"--width:{width}px;--height:{height}px",
        role="img",
        aria_label=title,
    )
    svg.drawings = (drawing,)
    legend = (tag("span", tag("i", class_=look["class_"]), label) for label, look in drawing.legend)
    return tag("figure", tag("figcaption", tag("b", title), *legend), svg)


class _Scale:
    """Maps an axis's values to the pixels from `start` to `end`."""

    def __init__(self, axis: Axis, data: list[Floats], start: int, end: int) -> None:
        self.axis, self.start, self.end = axis, start, end
        values = np.concatenate([np.empty(0), *data], axis=None)
        extent = self._warp(values if axis.limits is None else _floats(axis.limits))
        extent = extent[np.isfinite(extent)]
        low, high = (extent.min(), extent.max()) if len(extent) else (0.0, 1.0)
        if high - low <= 1e-9 * max(abs(high), 1e-9):
            low, high = (0.0, 1.0) if high == 0 else (low - abs(low) / 2, high + abs(high) / 2)
        self._most_ticks = max(2, abs(end - start) // (70 if end > start else 24))
        self._step = self._round_step((high - low) / self._most_ticks)
        if axis.limits is None and axis.scale != "clock":
            low = math.floor(low / self._step) * self._step
            high = math.ceil(high / self._step) * self._step
        self._low, self._high = float(low), float(high)

    def pixels(self, values: ArrayLike) -> Floats:
        """Values past the limits are drawn at the limits."""
        share = (self._warp(_floats(values)) - self._low) / (self._high - self._low)
        return _floats(self.start + np.clip(share, 0, 1) * (self.end - self.start)).round(1)

    def ticks(self) -> Mapping[float, str]:
        if self.axis.ticks is not None:
            return self.axis.ticks
        first, last = self._low / self._step - 1e-6, self._high / self._step + 1e-6
        values = [n * self._step for n in range(math.ceil(first), math.floor(last) + 1)]
        if self.axis.scale == "log":
            values = [10**power for power in values]
        return {v: clock(v) if self.axis.scale == "clock" else f"{v:,g}" for v in values}

    def _warp(self, values: Floats) -> Floats:
        if self.axis.scale != "log":
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log10(values)

    def _round_step(self, least: float) -> float:
        if self.axis.scale == "log":
            return math.ceil(least)
        if self.axis.scale == "clock":
            return next((s for s in _CLOCK_STEPS_S if s >= least), 3600 * math.ceil(least / 3600))
        decade = 10.0 ** math.floor(math.log10(least))
        return next(decade * n for n in (1, 2, 2.5, 5, 10) if decade * n >= least * (1 - 1e-9))


def _frame(across: _Scale, up: _Scale) -> list[Html]:
    parts, grid = [], ""
    for value, text in up.ticks().items():
        level = float(up.pixels(value))
        grid += f"M{across.start} {level:g}H{across.end}"
        parts.append(tag("text", text, x=_LEFT - 6, y=f"{level + 4:g}", text_anchor="end"))
    ticks = across.ticks()
    for index, (value, text) in enumerate(ticks.items()):
        place = float(across.pixels(value))
        grid += f"M{place:g} {up.start}v4"
        kind = "minor" if index % math.ceil(len(ticks) / _NARROW_TICKS) else "major"
        parts.append(tag("text", text, x=place, y=up.start + 17, text_anchor="middle", class_=kind))
    if across.axis.label:
        middle, below = (across.start + across.end) // 2, up.start + 17 + _LABEL
        parts.append(tag("text", across.axis.label, x=middle, y=below, text_anchor="middle"))
    if up.axis.label:
        turned = tag("text", up.axis.label, transform="rotate(-90)", text_anchor="middle")
        parts.append(tag("g", turned, transform=f"translate(11 {(up.start + up.end) // 2})"))
    return [tag("path", d=grid, class_="grid", stroke="currentColor"), *parts]


def _path(mark: Mark, across: _Scale, up: _Scale) -> str:
    x, y = across.pixels(mark.x), up.pixels(mark.y)
    if mark.style == "spans":
        sides = np.unique(np.stack([np.floor(x[0]), np.ceil(x[1])], axis=1), axis=0)
        return "".join(
            f"M{left:g} {up.start}V{up.end}H{right:g}V{up.start}z" for left, right in sides
        )
    if mark.style == "bars":
        boxes = np.concatenate([x, y]).T
        boxes = boxes[np.isfinite(boxes).all(axis=1)]
        return "".join(f"M{a:g} {low:g}V{top:g}H{b:g}V{low:g}z" for a, b, low, top in boxes)
    if mark.style == "dots":
        points = np.unique(np.stack([x, y], axis=1)[np.isfinite(x + y)].round(), axis=0)
        return "".join(f"M{a:g} {b:g}h0" for a, b in points)
    low, high = y if mark.style == "band" else (y, y)
    x, low, high = _thin(x, low, high, across.end - across.start)
    known = np.flatnonzero(np.isfinite(x + low + high))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []
    draw = _outline if mark.style == "band" else _stroke
    return "".join(draw(x[run], low[run], high[run]) for run in runs)


def _thin(x: Floats, low: Floats, high: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    """Keep the extremes of each two-pixel column, so that no peak is lost."""
    if len(x) <= width:
        return x, low, high
    firsts = np.flatnonzero(np.diff(x // 2, prepend=-1))
    return x[firsts], np.fmax.reduceat(low, firsts), np.fmin.reduceat(high, firsts)  # y points down


def _outline(x: Floats, low: Floats, high: Floats) -> str:
    return f"M{_points(np.append(x, x[::-1]), np.append(low, high[::-1]))}z"


def _stroke(x: Floats, low: Floats, high: Floats) -> str:
    if (low == high).all():
        return f"M{_points(x, low)}h0"
    rising = np.gradient(low + high) < 0 if len(x) > 1 else np.array([True])
    return f"M{_points(x.repeat(2), np.where(rising, [low, high], [high, low]).T.ravel())}"


def _points(x: Floats, y: Floats) -> str:
    return " ".join(f"{a:g} {b:g}" for a, b in zip(x.tolist(), y.tolist(), strict=True))


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float64)
