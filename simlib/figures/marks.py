"""Drawing one layer on an Axes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Colormap, LogNorm, Normalize

from simlib.figures.chart import Layer, Panel, Shades
from simlib.figures.palette import INK, SERIES
from simlib.figures.scales import heights, limits_of, off_scale
from simlib.figures.series import floats, grid_of, is_heavy

DASHED, DOTTED = (0, (4, 2.2)), (0, (1, 1.8))
HATCH = "////"
BAND_ALPHA = 0.18


@dataclass(frozen=True)
class Pen:
    """Draws in terms of argument and value, whichever way the panel lies."""

    ax: Axes
    panel: Panel

    def at(self, x: Any, y: Any) -> tuple[Any, Any]:
        low, high = limits_of(self.panel.y)
        # Far enough out to keep a line's slope, near enough for the renderer's arithmetic.
        far = (
            (low / 1e6, high * 1e6)
            if self.panel.y.log
            else (low - 200 * (high - low), high + 200 * (high - low))
        )
        y = np.clip(y, *far)
        return (y, x) if self.panel.sideways else (x, y)

    def plot(self, x: Any, y: Any, **style: Any) -> None:
        if len(x):
            self.ax.plot(*self.at(x, y), scalex=False, scaley=False, **style)

    def segments(self, paths: list[tuple[Any, Any]], **style: Any) -> None:
        lines = [np.column_stack(self.at(np.asarray(x), np.asarray(y))) for x, y in paths]
        self.ax.add_collection(LineCollection(lines, **style), autolim=False)

    def rule(self, value: float, along_x: bool, **style: Any) -> None:
        (self.ax.axhline if along_x != self.panel.sideways else self.ax.axvline)(value, **style)


def draw_layer(ax: Axes, panel: Panel, layer: Layer) -> None:
    pen = Pen(ax, panel)
    _PAINTERS[layer.mark](pen, layer)
    if marks_overflow(layer):
        _overflow(pen, layer)


def marks_overflow(layer: Layer) -> bool:
    """Whether the layer's values off the scale get a triangle on the edge."""
    return layer.mark not in ("zero", "guide", "ring", "band", "tiles", "regions")


def colours_of(shades: Shades) -> tuple[Colormap, Normalize]:
    norm = (LogNorm if shades.log else Normalize)(shades.low, shades.high, clip=True)
    return sns.color_palette("crest", as_cmap=True), norm


def _xy(layer: Layer) -> tuple[Any, Any]:
    return floats(layer.data, "x"), heights(layer)


def _line(pen: Pen, layer: Layer) -> None:
    """Faint where it leads to a median, which is not the same kind of number as its neighbours."""
    (x, y), heavy, bold = _xy(layer), is_heavy(layer.data), layer.colour == INK
    style = {"color": layer.colour, "lw": 2.3 if bold else 1.7, "zorder": 3 + bold / 2}
    if layer.pale or heavy.any():
        wild = heavy & (off_scale(layer, pen.panel.y) < 0)
        pen.plot(x, np.where(wild, np.nan, y), alpha=0.25 if layer.pale else 0.45, **style)
    if not layer.pale:
        pen.plot(x, np.where(heavy, np.nan, y), label=layer.label, **style)
    _points(pen, layer, 5.5 if len(layer.data) <= 20 else 3.5)


def _points(pen: Pen, layer: Layer, size: float = 8) -> None:
    (x, y), heavy = _xy(layer), is_heavy(layer.data)
    style = {"ls": "", "marker": layer.marker, "ms": size, "mec": layer.colour}
    above = 4 + (layer.colour == INK) / 2
    _whiskers(pen, layer, layer.colour)
    pen.plot(x[~heavy], y[~heavy], color=layer.colour, mew=0.4, zorder=above, **style)
    pen.plot(x[heavy], y[heavy], mfc="white", mew=1.3, zorder=above, **style)


def _whiskers(pen: Pen, layer: Layer, colour: str) -> None:
    base = np.nan_to_num(floats(layer.data, "base"))
    x, low, high = (floats(layer.data, name) for name in ("x", "low", "high"))
    paths = [([x[i]] * 2, base[i] + [low[i], high[i]]) for i in np.flatnonzero(high > low)]
    if paths:
        pen.segments(paths, colors=colour, linewidths=1.3, zorder=3.8)


def _bars(pen: Pen, layer: Layer) -> None:
    x, top = _xy(layer)
    base, half = np.nan_to_num(floats(layer.data, "base")), floats(layer.data, "width") / 2
    across, up = [x - half, x - half, x + half, x + half], [base, top, top, base]
    boxes = np.stack(pen.at(np.transpose(across), np.transpose(up)), axis=-1)
    heavy = is_heavy(layer.data)
    for own, hatch in ((~heavy, None), (heavy, HATCH)):
        if own.any():
            style: dict[str, Any] = {
                "facecolors": layer.colour,
                "edgecolors": "white",
                "linewidths": 0,
            }
            bars = PolyCollection(boxes[own], hatch=hatch, zorder=2, **style)
            pen.ax.add_collection(bars, autolim=False)
    _whiskers(pen, layer, INK)


def _theory(pen: Pen, layer: Layer) -> None:
    pen.plot(*_xy(layer), color=layer.colour, ls=DASHED, lw=1.8, zorder=3.6, label=layer.label)


def _ticks(pen: Pen, layer: Layer) -> None:
    marker = "|" if pen.panel.sideways else "_"
    pen.plot(*_xy(layer), color=layer.colour, ls="", marker=marker, ms=17, mew=1.5, zorder=5)


def _guide(pen: Pen, layer: Layer) -> None:
    pen.plot(*_xy(layer), color=layer.colour, ls=DOTTED, lw=1.8, zorder=2.5)


def _level(pen: Pen, layer: Layer) -> None:
    solid = layer.mark in ("zero", "centre")
    style = {"lw": 0.9 if layer.mark == "zero" else 1.6, "ls": "-" if solid else DASHED}
    (x,), (y,) = _xy(layer)
    if layer.mark in ("upright", "centre"):
        pen.rule(x, False, color=layer.colour, zorder=4, **style)
    elif not off_scale(layer, pen.panel.y)[0]:
        pen.rule(y, True, color=layer.colour, zorder=2.2, **style)


def _curve(pen: Pen, layer: Layer) -> None:
    (x, y), heavy = _xy(layer), is_heavy(layer.data)
    style = {"color": layer.colour, "lw": 1.2 if layer.pale else 2.4, "zorder": 3.4}
    pen.plot(x, np.where(heavy, np.nan, y), label=layer.label, **style)
    if heavy.any():
        pen.plot(x, y, ls=DOTTED, **style)
    if "low" in layer.data:
        _band(pen, layer)


def _faint(pen: Pen, layer: Layer) -> None:
    (x, y), replicate = _xy(layer), floats(layer.data, "replicate")
    paths = [(x[replicate == r], y[replicate == r]) for r in np.unique(replicate)]
    pen.segments(paths, colors=layer.colour, linewidths=0.9, alpha=0.45, zorder=2)


def _sample(pen: Pen, layer: Layer) -> None:
    x, y = _xy(layer)
    area = float(np.clip(1500 / max(len(x), 1), 9, 42))
    style = {"color": layer.colour, "marker": layer.marker, "linewidth": area / 60, "zorder": 3.2}
    sns.scatterplot(x=x, y=y, s=area, legend=False, ax=pen.ax, **style)


def _band(pen: Pen, layer: Layer) -> None:
    x = floats(layer.data, "x")
    low, high = (pen.at(x, floats(layer.data, name))[1] for name in ("low", "high"))
    pen.ax.fill_between(x, low, high, color=layer.colour, alpha=BAND_ALPHA, lw=0, zorder=1.5)


def _span(pen: Pen, layer: Layer) -> None:
    for start, end in zip(layer.data["x"], layer.data["end"], strict=True):
        pen.ax.axvspan(start, end, color=layer.colour, alpha=BAND_ALPHA, lw=0, zorder=1)


def _ring(pen: Pen, layer: Layer) -> None:
    style = {"ls": "", "marker": "o", "mfc": "none", "mec": layer.colour, "zorder": 6}
    if not any(other.mark == "tiles" for other in pen.panel.layers):
        pen.plot(*_xy(layer), ms=15, mew=1.5, **style)
        return
    corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]]) * 0.47
    frames = [(x + corners[0], y + corners[1]) for x, y in zip(*_xy(layer), strict=True)]
    pen.segments(frames, colors=layer.colour, linewidths=2.6, zorder=6, joinstyle="miter")


def _tiles(pen: Pen, layer: Layer) -> None:
    assert layer.shades is not None
    shape = (len(pen.panel.y.ticks), len(pen.panel.x.ticks))
    x, y = (place.astype(int) for place in _xy(layer))
    values, texts = np.full(shape, np.nan), np.full(shape, "", dtype=object)
    values[y, x] = np.clip(floats(layer.data, "value"), layer.shades.low, layer.shades.high)
    texts[y, x] = layer.data["text"]
    cmap, norm = colours_of(layer.shades)
    inches = pen.ax.bbox.width / pen.ax.figure.dpi / shape[1]
    size = min(11.5, inches * 72 / (0.66 * max(map(len, texts.flat)) or 1))
    style = {"cmap": cmap, "norm": norm, "cbar": False, "linewidths": 0.6 * (shape[1] < 40)}
    words = {"annot": texts if texts.any() else None, "fmt": "", "annot_kws": {"size": size}}
    sns.heatmap(values, xticklabels=False, yticklabels=False, ax=pen.ax, **style, **words)


def _regions(pen: Pen, layer: Layer) -> None:
    x, y, places = grid_of(layer.data)
    tints = np.array([*(sns.light_palette(colour, 8)[1] for colour in SERIES), (1, 1, 1)])
    image = tints[np.nan_to_num(places % len(SERIES), nan=-1).astype(int)]
    dx, dy = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    extent = (x[0] - dx, x[-1] + dx, y[0] - dy, y[-1] + dy)
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    pen.ax.imshow(image, extent=extent, zorder=1, **style)


def _overflow(pen: Pen, layer: Layer) -> None:
    """A triangle on the edge for each value beyond it; for a curve, one for each excursion."""
    side, x = off_scale(layer, pen.panel.y), floats(layer.data, "x")
    if layer.mark in ("curve", "faint", "theory"):
        side = np.where(np.diff(side, prepend=0) != 0, side, 0)
    x = np.where(np.isnan(x), limits_of(pen.panel.x)[0], x)
    style = {"ls": "", "color": layer.colour, "mec": "white", "mew": 0.5, "clip_on": False}
    size = 5.5 if layer.mark == "faint" else 9
    pointers = "<>" if pen.panel.sideways else "v^"
    for sign, edge, marker in zip((-1, 1), limits_of(pen.panel.y), pointers, strict=True):
        beyond = x[side == sign]
        pen.plot(beyond, np.full(len(beyond), edge), marker=marker, ms=size, zorder=7, **style)


_PAINTERS: dict[str, Callable[[Pen, Layer], None]] = {
    "line": _line,
    "points": _points,
    "bars": _bars,
    "theory": _theory,
    "ticks": _ticks,
    "guide": _guide,
    "level": _level,
    "zero": _level,
    "upright": _level,
    "centre": _level,
    "curve": _curve,
    "faint": _faint,
    "sample": _sample,
    "band": _band,
    "span": _span,
    "ring": _ring,
    "tiles": _tiles,
    "regions": _regions,
}
