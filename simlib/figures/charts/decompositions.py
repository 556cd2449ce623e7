"""A risk in parts: bias and variance, or approximation, estimation and optimisation."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Chart, Panel
from simlib.figures.charts.learning import contrasted
from simlib.figures.choosing import left_out
from simlib.figures.facets import facets, room_for, spread
from simlib.figures.palette import words_for
from simlib.figures.series import (
    below_gap,
    by_quantity,
    is_heavy,
    quoted,
    risk_axis,
    shown,
    stacked,
)
from simlib.figures.view import (
    CANDIDATE,
    COMPLEXITY,
    FAMILY,
    RICHNESS,
    SIZE,
    STEP,
    View,
    of,
)
from simlib.figures.wording import aside, joined, listed, lower

_BIASES = ("bias2", "bias2_plus_noise", "bias_effect")
_VARIANCES = ("variance", "variance_effect")
_PARTS = ("noise", *_BIASES, *_VARIANCES)
_SOURCES = ("approximation_error", "estimation_error", "optimisation_error")
_GROUP = "@group"
_MOST_BARS = 16
_ROUNDING = 1e-24


def decomposition(view: View) -> Chart:
    rows = _grouped(_split_rows(view), least_steps=4)
    parts = facets(rows, [_GROUP, *view.settings], room_for(rows))
    panels, notes = [], list(parts.notes)
    wild = bool(is_heavy(parts.rows).mean() > 0.6)
    for name, own in parts:
        if arguments.has_steps(own, 4):
            x = arguments.complexity(view, own)
            layers = by_quantity(view, own, x.of(own), ("true_risk", *_PARTS[::-1]))
            panels.append(Panel(name, x.axis, risk_axis(own, log=wild), layers))
        else:
            panels.append(_bars(view, name, own, _PARTS, ["true_risk"], notes))
    name, first = parts.parts[0]
    title = _largest_part(first, (*_BIASES, *_VARIANCES)) + aside(name)
    return Chart(title, panels, parts.common, notes)


def decomposition_by_n(view: View) -> Chart:
    parts, notes = contrasted(view, _split_rows(view))
    x, order = arguments.sizes(parts.rows), ("true_risk", *_PARTS[::-1])
    panels = [
        Panel(name, x.axis, risk_axis(rows), by_quantity(view, rows, x.of(rows), order))
        for name, rows in parts
    ]
    name, rows = parts.parts[0]
    variance = rows[rows["quantity"].isin(_VARIANCES)]
    steady = variance[~is_heavy(variance)]
    ends = (steady if len(steady) > 1 else variance if len(variance) else rows)[SIZE].iloc[[0, -1]]
    changes = [
        _change(own)
        for quantity in (*_VARIANCES, *_BIASES)
        if len(own := of(rows[rows[SIZE].isin(ends)], quantity))
    ]
    title = f"From {ends.iloc[0]} to {ends.iloc[1]}, {listed(changes)}{aside(name)}"
    if ends.iloc[0] == ends.iloc[1]:
        title = _largest_part(rows, (*_BIASES, *_VARIANCES)) + aside(joined(name, ends.iloc[0]))
    return Chart(title, panels, parts.common, notes)


def _change(rows: pd.DataFrame) -> str:
    part = lower(words_for(rows["quantity"].iloc[0]))
    start, end = quoted(rows, 0, digits=2), quoted(rows, -1, digits=2)
    return f"{part} stays at {end}" if start == end else f"{part} goes from {start} to {end}"


def error_sources(view: View) -> Chart:
    beside = ["excess_risk", "bias2"]
    rows = _grouped(_alongside(view, view.rows(*_SOURCES), beside), least_steps=2)
    lone = rows[CANDIDATE].nunique() == 1
    parts = facets(rows, [CANDIDATE, *view.conditions] if lone else [_GROUP, *view.settings], 4)
    shared = len(parts.rows.drop_duplicates(view.settings)) == 1
    panels, notes = [], list(parts.notes)
    for name, own in parts:
        panel = _bars(view, name, own, _SOURCES, beside, notes)
        panel = replace(panel, y=risk_axis(own, "Excess risk", log=False))
        panels.append(_close_up(panel, own, parts.rows if shared else own))
    name, first = parts.parts[0]
    title = _largest_part(first, _SOURCES) + aside(name)
    return Chart(title, panels, parts.common, notes, shared=shared)


def _close_up(panel: Panel, rows: pd.DataFrame, on_its_scale: pd.DataFrame) -> Panel:
    """A few classes that miss the truth by far would leave the other stacks too small to read."""
    every, own = of(on_its_scale, "excess_risk"), of(rows, "excess_risk")
    sizes = np.abs(shown(every))
    if len(every) < 4 or not np.isfinite(sizes).all():
        return panel
    top = below_gap(sizes, 0.55, 6)
    if top == 0 or is_heavy(every)[sizes > top].all():
        return panel
    cut = [quoted(own, int(place)) for place in np.flatnonzero(np.abs(shown(own)) > top)]
    detail = f"off the scale: {listed(cut)}" if cut else ""
    return replace(panel, y=replace(panel.y, limits=(-0.15 * top, 1.35 * top)), detail=detail)


def _split_rows(view: View) -> pd.DataFrame:
    return _alongside(view, view.rows(*_BIASES, *_VARIANCES), ["noise", "true_risk"])


def _alongside(view: View, rows: pd.DataFrame, others: list[str]) -> pd.DataFrame:
    """The rows, with those of other quantities in the same cells."""
    cell = [CANDIDATE, *view.settings]
    wanted = view.known[view.known["quantity"].isin([*rows["quantity"].unique(), *others])]
    return wanted.merge(rows[cell].drop_duplicates(), on=cell)


def _grouped(rows: pd.DataFrame, least_steps: int) -> pd.DataFrame:
    """A family with a long enough grid is a group by itself, and the others make one together."""
    long = rows.groupby(FAMILY)[STEP].transform("nunique") >= least_steps
    rest = rows[FAMILY][~long]
    name = rest.iloc[0] if rest.nunique() == 1 else "the other models" if long.any() else ""
    return rows.assign(**{_GROUP: rows[FAMILY].where(long, name)})


def _bars(
    view: View,
    name: str,
    rows: pd.DataFrame,
    parts: tuple[str, ...],
    beside: list[str],
    notes: list[str],
) -> Panel:
    """Stacks, with other quantities as points. What is left out is added to `notes`."""
    kept = spread(list(dict.fromkeys(rows[CANDIDATE])), _MOST_BARS)
    notes += left_out(len(kept), rows, "evenly spaced")
    rows = rows[rows[CANDIDATE].isin(kept)]
    if rows[SIZE].nunique() > 1:
        x = arguments.sizes(rows, evenly=True)
    elif arguments.has_steps(rows, 3):
        x = arguments.complexity(view, rows, evenly=True, present=True)
    else:
        x = arguments.names(rows)
    layers = stacked(view, rows, x.of(rows), parts) + by_quantity(
        view, rows, x.of(rows), beside, "points"
    )
    if any(layer.mark == "bars" and layer.data["heavy_tail"].any() for layer in layers):
        notes.append("Medians need not add up.")
    return Panel(name, x.axis, risk_axis(rows, log=False), layers, sideways=x.is_names)


def _largest_part(rows: pd.DataFrame, parts: tuple[str, ...]) -> str:
    """Which part is the largest, from the simplest candidate to the richest, or as n grows."""
    rows = rows[rows["quantity"].isin(parts)]
    column = SIZE if rows[SIZE].nunique() > 1 else CANDIDATE
    if arguments.has_steps(rows):
        rows, column = rows.sort_values(RICHNESS, kind="stable"), COMPLEXITY
    if not np.abs(shown(rows)).max() > _ROUNDING:
        return "Every part is 0, to rounding"
    largest: dict[str, tuple[float, str]] = {}
    for name, quantity, value in zip(rows[column], rows["quantity"], shown(rows), strict=True):
        largest[name] = max(largest.get(name, (-np.inf, "")), (value, quantity))
    runs = [(part, list(names)) for part, names in groupby(largest, lambda name: largest[name][1])]
    (part, names), first = runs[0], words_for(runs[0][0])
    if len(runs) == 1:
        others = [lower(words_for(q)) for q in rows["quantity"].unique() if q != part]
        scope = f"for {names[0]}" if len(largest) == 1 else "throughout"
        return f"{first} outweighs {listed(others) or 'the rest'} {scope}"
    other, later = next(run for run in runs[::-1] if run[0] != part)
    second = lower(words_for(other))
    if len(runs) == 2 and len(largest) > 2 and column != CANDIDATE:
        return f"{first} dominates up to {names[-1]}, and {second} from {later[0]}"
    return f"{first} dominates for {names[0]}, and {second} for {later[len(later) // 2]}"
