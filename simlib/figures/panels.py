"""Drawing one panel on an Axes: its layers, its axes and their words."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator

from simlib.figures.chart import Axis, Panel
from simlib.figures.lettering import LABEL, TICK, fitted, literal, width_of
from simlib.figures.marks import draw_layer
from simlib.figures.scales import limits_of

# The most room, in inches, that a category's name gets beside a panel.
NAME_WIDTH = 2.5


def draw_panel(ax: Axes, panel: Panel, up_words: bool = True, across_label: bool = True) -> None:
    """The panel's axes must be settled. Words that a neighbour has can be left out."""
    for layer in panel.layers:
        draw_layer(ax, panel, layer)
    width, height = ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    across, up = panel.across, panel.up
    if across.log:
        ax.set_xscale("log")
    if up.log:
        ax.set_yscale("log")
    ax.set_xlim(*limits_of(across)[:: -1 if across.reverse else 1])
    ax.set_ylim(*limits_of(up)[:: -1 if panel.sideways and up.named else 1])
    _set_ticks(ax.xaxis, across_ticks(across, width))
    _set_ticks(ax.yaxis, up_ticks(up, height))
    ax.tick_params(axis="y", labelleft=up_words, labelrotation=0)
    ax.set_xlabel(literal(across_label_of(across, width)) if across_label else "")
    ax.set_ylabel(literal(up_label_of(up, height)) if up_words else "")
    if any(layer.mark in ("tiles", "regions") for layer in panel.layers):
        ax.grid(False)
    elif across.named:
        ax.xaxis.grid(False)


def across_label_of(axis: Axis, width: float) -> str:
    return fitted(axis.label, width + 0.2, LABEL)


def up_label_of(axis: Axis, height: float) -> str:
    return fitted(axis.label, height + 0.4, LABEL)


def across_ticks(axis: Axis, width: float) -> list[tuple[float, str]]:
    ticks = list(axis.ticks)
    if axis.named:
        room = max(0.92 * width / max(len(ticks), 1), 0.75)
        ticks = [(place, fitted(words, room, TICK, 3)) for place, words in ticks]
    return _apart(axis, ticks, [width_of(words, TICK) + 0.08 for _, words in ticks], width)


def up_ticks(axis: Axis, height: float) -> list[tuple[float, str]]:
    ticks = [(place, fitted(words, NAME_WIDTH, TICK)) for place, words in axis.ticks]
    return _apart(axis, ticks, [TICK / 72] * len(ticks), height)


def _apart(
    axis: Axis, ticks: list[tuple[float, str]], sizes: list[float], length: float
) -> list[tuple[float, str]]:
    """The ticks whose words do not touch: at a regular stride, if they are evenly spaced."""
    scale = np.log if axis.log else np.asarray
    low, high = scale(limits_of(axis))
    inches = (scale([place for place, _ in ticks]) - low) / (high - low) * length
    gaps = np.diff(inches)
    if len(gaps) and np.allclose(gaps, gaps[0]):
        needed = np.max(np.add(sizes[1:], sizes[:-1])) / 2
        return ticks[:: int(np.ceil(needed / gaps[0]))]
    kept: list[int] = []
    # The ends come first, as they give the range.
    for i in sorted(range(len(ticks)), key=lambda i: 0 < i < len(ticks) - 1):
        if all(abs(inches[i] - inches[j]) >= (sizes[i] + sizes[j]) / 2 for j in kept):
            kept.append(i)
    return [ticks[i] for i in sorted(kept)]


def _set_ticks(axis: Any, ticks: list[tuple[float, str]]) -> None:
    axis.set_major_locator(FixedLocator([place for place, _ in ticks]))
    axis.set_major_formatter(FixedFormatter([literal(words) for _, words in ticks]))
    axis.set_minor_locator(NullLocator())
