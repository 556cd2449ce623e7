"""Laying a chart out on a figure, by arithmetic in inches."""

import math
from dataclasses import dataclass
from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from simlib.figures import legend
from simlib.figures.chart import Chart, Panel
from simlib.figures.lettering import (
    FONT,
    HEADING,
    LABEL,
    TICK,
    TITLE,
    balanced,
    fitted,
    height_of,
    literal,
    width_of,
)
from simlib.figures.palette import INK, MUTED
from simlib.figures.panels import (
    across_label_of,
    across_ticks,
    draw_panel,
    up_label_of,
    up_ticks,
)

WIDTH, MARGIN, GAP, PAD = 10.0, 0.22, 0.24, 0.07
_HEIGHT_BY_COLUMNS = {1: 3.9, 2: 3.1, 3: 2.7, 4: 2.2}
# For names in scripts that the main font lacks, where one of them is installed.
_FALLBACKS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "WenQuanYi Zen Hei")


def theme() -> dict[Any, Any]:
    """Matplotlib's settings for a whole figure."""
    installed = {font.name for font in fontManager.ttflist}
    own = {
        "font.family": [FONT, *[name for name in _FALLBACKS if name in installed][:1]],
        "axes.edgecolor": "#b5b5b5",
        "axes.linewidth": 0.9,
        "axes.labelsize": LABEL,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#ebebeb",
        "xtick.labelsize": TICK,
        "ytick.labelsize": TICK,
        "hatch.linewidth": 0.8,
        "lines.solid_capstyle": "butt",
        "text.color": INK,
    }
    return {**sns.plotting_context("notebook"), **sns.axes_style("whitegrid"), **own}


@dataclass(frozen=True)
class _Grid:
    """`gutters` are the room to the left of each column."""

    rows: list[list[Panel]]
    gutters: list[float]
    width: float
    heights: list[float]


def draw_chart(figure: Figure, chart: Chart) -> list[Axes]:
    """Size the figure and fill it. The chart must come from `scales.settled`."""
    room = WIDTH - 2 * MARGIN
    title = balanced(chart.title, room, TITLE, bold=True)
    subtitle = fitted(chart.subtitle, room, HEADING, 2 if chart.panels else 8)
    key = {fitted(words, 4.0, TICK, 1): art for words, art in legend.entries(chart.panels).items()}
    key_columns = _key_columns(list(key))
    subtitle_top = MARGIN + height_of(title, TITLE) + PAD / 2
    key_top = subtitle_top + height_of(subtitle, HEADING) + PAD
    top = key_top + math.ceil(len(key) / key_columns) * TICK * 1.42 / 72 + 2 * PAD
    grid = _grid(chart)
    bands = [_band(grid, place) for place in range(len(grid.rows))]
    height = top + sum(map(sum, bands)) + PAD
    figure.set_size_inches(WIDTH, math.ceil(height * 10) / 10)

    _write(figure, MARGIN, MARGIN, title, size=TITLE, weight="bold")
    _write(figure, MARGIN, subtitle_top, subtitle, size=HEADING, color=MUTED)
    if key:
        _draw_key(figure, key, key_columns, key_top)
    axes = []
    for place, band in enumerate(bands):
        axes += _draw_row(figure, grid, place, top + band[0])
        top += sum(band)
    return axes


def _grid(chart: Chart) -> _Grid:
    count = len(chart.panels)
    columns = chart.columns or (2 if count == 4 else min(count, 3)) or 1
    if chart.columns is None and any(_gutter(panel, 3) > 1.9 for panel in chart.panels[1:]):
        columns = columns if len({panel.up for panel in chart.panels}) == 1 else min(columns, 2)
    rows = [chart.panels[start : start + columns] for start in range(0, count, columns)]
    usual = _HEIGHT_BY_COLUMNS[columns] * (1 if len(rows) == 1 else 0.8)
    heights = [max(_height(panel, usual) for panel in row) for row in rows]
    gutters = [0.0] * columns
    for row, height in zip(rows, heights, strict=True):
        for place, panel in enumerate(row):
            needed = _gutter(panel, height) if _has_up_words(row, place) else 0
            gutters[place] = max(gutters[place], needed + (GAP if place else 0))
    width = (WIDTH - 2 * MARGIN - PAD - sum(gutters)) / columns
    return _Grid(rows, gutters, width, heights)


def _height(panel: Panel, usual: float) -> float:
    if not panel.up.named:
        return usual
    count = len(panel.up.ticks)
    wrapped = any("\n" in words for _, words in up_ticks(panel.up, count))
    series = sum(layer.mark == "points" for layer in panel.layers)
    each = max(0.44 if wrapped or count <= 8 else 0.32, min(0.11 * series, 0.55))
    return min(max(each * count, 1.5), 8.0)


def _gutter(panel: Panel, height: float) -> float:
    ticks = up_ticks(panel.up, max(height, len(panel.up.ticks)))
    widest = max((width_of(words, TICK) for _, words in ticks), default=0)
    return widest + height_of(up_label_of(panel.up, height), LABEL) + 3 * PAD


def _has_up_words(row: list[Panel], place: int) -> bool:
    return place == 0 or row[place].up != row[place - 1].up


def _has_across_label(grid: _Grid, row: int, place: int) -> bool:
    below = grid.rows[row + 1][place : place + 1] if row + 1 < len(grid.rows) else []
    return not below or below[0].across.label != grid.rows[row][place].across.label


def _headings(panel: Panel, width: float) -> tuple[str, str]:
    return fitted(panel.heading, width + 0.1, HEADING, 3), fitted(panel.detail, width + 0.1, TICK)


def _band(grid: _Grid, row: int) -> tuple[float, float, float]:
    """The heights of a row's headings, of its panels and of the words beneath them."""
    above = below = 0.0
    for place, panel in enumerate(grid.rows[row]):
        heading, detail = _headings(panel, grid.width)
        above = max(above, height_of(heading, HEADING) + height_of(detail, TICK))
        ticks = [height_of(words, TICK) for _, words in across_ticks(panel.across, grid.width)]
        label = across_label_of(panel.across, grid.width) * _has_across_label(grid, row, place)
        below = max(below, max(ticks, default=0) + height_of(label, LABEL))
    return above + 1.5 * PAD, grid.heights[row], below + 3 * PAD


def _draw_row(figure: Figure, grid: _Grid, row: int, top: float) -> list[Axes]:
    total, height, left, axes = figure.get_figheight(), grid.heights[row], MARGIN, []
    for place, panel in enumerate(grid.rows[row]):
        left += grid.gutters[place]
        box = (left / WIDTH, 1 - (top + height) / total, grid.width / WIDTH, height / total)
        ax = figure.add_axes(box)
        draw_panel(
            ax, panel, _has_up_words(grid.rows[row], place), _has_across_label(grid, row, place)
        )
        _pin_labels(ax, grid, panel, height, grid.gutters[place] - (GAP if place else 0))
        heading, detail = _headings(panel, grid.width)
        base = top - 1.2 * PAD
        _write(figure, left, base, detail, size=TICK, color=MUTED, va="bottom")
        _write(figure, left, base - height_of(detail, TICK), heading, size=HEADING, va="bottom")
        axes.append(ax)
        left += grid.width
    return axes


def _pin_labels(ax: Axes, grid: _Grid, panel: Panel, height: float, gutter: float) -> None:
    """Matplotlib would otherwise measure every tick again at each drawing, to place them."""
    ticks = [height_of(words, TICK) for _, words in across_ticks(panel.across, grid.width)]
    ax.xaxis.set_label_coords(0.5, -(max(ticks, default=0) + 1.7 * PAD) / height)
    own = _gutter(panel, height)
    inset = (gutter if gutter < own + 0.5 else own) - height_of(
        up_label_of(panel.up, height), LABEL
    )
    ax.yaxis.set_label_coords(-inset / grid.width, 0.5)
    ax.set_title("", y=1)


def _write(figure: Figure, left: float, top: float, text: str, **style: Any) -> None:
    if text:
        place = (left / WIDTH, 1 - top / figure.get_figheight())
        figure.text(*place, literal(text), **{"va": "top", **style})


def _key_columns(labels: list[str]) -> int:
    """The fewest columns that give the fewest rows within the width."""
    widths = [width_of(label, TICK) + 3.6 * TICK / 72 for label in labels]
    for rows in range(1, len(labels) + 1):
        columns = math.ceil(len(labels) / rows)
        if sum(max(widths[place::columns]) for place in range(columns)) <= WIDTH - 2 * MARGIN:
            return columns
    return 1


def _draw_key(figure: Figure, key: dict[str, Any], columns: int, top: float) -> None:
    # Matplotlib fills columns first, and the key is to be read in rows.
    labels = [label for place in range(columns) for label in list(key)[place::columns]]
    figure.legend(
        [key[label] for label in labels],
        [literal(label) for label in labels],
        loc="upper left",
        bbox_to_anchor=(MARGIN / WIDTH, 1 - top / figure.get_figheight()),
        ncols=columns,
        fontsize=TICK,
        frameon=False,
        borderpad=0.1,
        borderaxespad=0,
        handlelength=1.7,
        handletextpad=0.5,
        columnspacing=1.3,
        labelspacing=0.35,
    )
