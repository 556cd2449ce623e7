"""The key to a chart: its series, then the conventions that it happens to use."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simlib.figures.chart import Layer, Panel, Shades
from simlib.figures.marks import BAND_ALPHA, DASHED, DOTTED, HATCH, colours_of, marks_overflow
from simlib.figures.palette import GREY, INK
from simlib.figures.scales import off_scale
from simlib.figures.series import is_heavy
from simlib.figures.wording import number

_STYLES: dict[str, dict[str, Any]] = {
    "theory": {"ls": DASHED},
    "level": {"ls": DASHED},
    "upright": {"ls": DASHED},
    "centre": {},
    "guide": {"ls": DOTTED},
    "curve": {"lw": 2.4},
    "faint": {"lw": 1},
}


def entries(panels: list[Panel]) -> dict[str, Artist]:
    series: dict[str, Artist] = {}
    conventions: dict[str, Artist] = {}
    for panel in panels:
        for layer in panel.layers:
            if layer.shades is not None:
                series |= _swatches(layer.label, layer.shades)
            elif layer.mark == "ring":
                conventions[layer.label] = _handle(layer, panel)
            elif layer.listed and layer.label not in series:
                series[layer.label] = _handle(layer, panel)
            conventions = _conventions(layer, panel) | conventions
    return series | dict(sorted(conventions.items(), reverse=True))


def _line(colour: str, **style: Any) -> Line2D:
    return Line2D([], [], **{"color": colour, "lw": 1.8, "ms": 6.5, "mew": 0.4, **style})


def _handle(layer: Layer, panel: Panel) -> Artist:
    if layer.mark in ("bars", "band", "span"):
        return Patch(fc=layer.colour, lw=0, alpha=1 if layer.mark == "bars" else 1.5 * BAND_ALPHA)
    if layer.mark == "ring" and panel.y.named:
        return Patch(fc="none", ec=layer.colour, lw=2.2)
    if layer.mark == "ring":
        return _line(layer.colour, ls="", marker="o", mfc="none", ms=12, mew=1.5)
    if layer.mark in _STYLES:
        return _line(layer.colour, **({"lw": 1.2} if layer.pale else _STYLES[layer.mark]))
    return _line(layer.colour, marker=layer.marker, ls="-" if layer.mark == "line" else "")


def _swatches(label: str, shades: Shades) -> dict[str, Artist]:
    cmap, norm = colours_of(shades)
    values = (np.geomspace if shades.log else np.linspace)(shades.low, shades.high, 4)
    words = [number(value, 2) for value in values]
    words[0], words[-1] = f"{label} {words[0]}", f"{words[-1]} or more"
    return {word: Patch(fc=cmap(norm(v)), lw=0) for word, v in zip(words, values, strict=True)}


def _conventions(layer: Layer, panel: Panel) -> dict[str, Artist]:
    found: dict[str, Artist] = {}
    if layer.mark == "theory" and not layer.listed:
        found["Theory"] = _line(INK, ls=DASHED)
    if layer.mark == "ticks":
        found["Theory"] = _line(INK, ls="", marker="|" if panel.sideways else "_", ms=13, mew=1.5)
    if marks_overflow(layer) and off_scale(layer, panel.y).any():
        found["Off the scale"] = _line(GREY, ls="", marker=">" if panel.sideways else "^", ms=8)
    if not is_heavy(layer.data).any():
        return found
    statistics = set(layer.data["statistic"][is_heavy(layer.data)])
    words = "Heavy tails: " + ("unsteady mean" if statistics == {"mean"} else "median")
    if layer.mark == "bars":
        # The space keeps this entry apart from the hollow marker's, which has the same words.
        found[words + " "] = Patch(fc=GREY, ec="white", hatch=HATCH, lw=0)
    elif layer.mark == "tiles":
        found["* " + words] = Patch(fc="none", lw=0)
    elif layer.mark == "curve":
        found[words] = _line(GREY, ls=DOTTED, lw=2.4)
    else:
        found[words] = _line(INK, ls="", marker="o", mfc="white", mew=1.3)
    return found
