"""A risk in parts: bias and variance, or approximation, estimation and optimisation."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Axis, Chart, Layer, NothingToDraw, Panel
from simlib.figures.charts.learning import contrasted
from simlib.figures.choosing import examples_of, left_out, telling_size
from simlib.figures.facets import PANELS, facets, room_for, spread
from simlib.figures.palette import colour_of, words_for
from simlib.figures.series import by_quantity, estimates, floats, quoted, risk_axis, shown, stacked
from simlib.figures.view import CANDIDATE, FAMILY, LOSS, RICHNESS, SIZE, STEP, View, of, within
from simlib.figures.wording import aside, joined, listed, lower, number

_BIASES = ("bias2", "bias2_plus_noise", "bias_effect")
_VARIANCES = ("variance", "variance_effect")
_PARTS = ("noise", *_BIASES, *_VARIANCES)
_SOURCES = ("approximation_error", "estimation_error", "optimisation_error")
_GROUP = "@group"
_MOST_BARS = 16


def decomposition(view: View) -> Chart:
    rows = _grouped(_split_rows(view), least_steps=4)
    parts = facets(rows, [_GROUP, *view.settings], room_for(rows))
    panels, notes = [], list(parts.notes)
    for name, own in parts:
        if arguments.has_steps(own, 4):
            x = arguments.complexity(view, own)
            layers = by_quantity(view, own, x.of(own), ("true_risk", *_PARTS[::-1]))
            panels.append(Panel(name, x.axis, risk_axis(own, log=False), layers))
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
    name, rows = parts.parts[-1]
    changes = [
        f"{lower(words_for(quantity))} from {quoted(own)} to {quoted(own, -1)}"
        for quantity in (*_VARIANCES, *_BIASES)
        if len(own := of(rows, quantity))
    ]
    title = f"More rows take {listed(changes)}{aside(name)}"
    return Chart(title, panels, parts.common, notes, lead=len(panels) - 1)


def decomposition_along_x(view: View) -> Chart:
    scores, pointwise = view.scores(), view.table("pointwise")
    scores = scores[scores[LOSS] == words_for("squared")]
    if scores.empty or pointwise.empty or of(pointwise, "variance")["estimate"].isna().all():
        raise NothingToDraw
    setting = facets(scores, view.conditions, 1)
    scores, notes = telling_size(setting.rows, steady=True)
    examples = examples_of(scores, PANELS)
    notes += left_out(len(examples), scores, "the best, and the ends of a grid where space allows")
    x, y = Axis(view.outline.inputs[0]), Axis("Squared error at that input", log=False)
    cells = [within(pointwise, e.score.iloc[0], [CANDIDATE, *view.settings]) for e in examples]
    panels = [
        Panel(
            example.name, x, y, [_along(of(cell, part)) for part in ("noise", "bias2", "variance")]
        )
        for example, cell in zip(examples, cells, strict=True)
    ]
    variance = of(cells[-1], "variance")
    values = floats(variance, "estimate")
    if not np.isfinite(values).any():
        raise NothingToDraw
    peak = f"{x.label} = {number(variance['x'].iloc[np.nanargmax(values)], 2)}"
    title = (
        f"The variance of {examples[-1].name} runs from {number(np.nanmin(values), 2)} "
        f"to {number(np.nanmax(values), 2)}, which it reaches at {peak}"
    )
    notes += [*setting.notes, "Each panel has its own scale."]
    subtitle = joined(setting.common, scores[SIZE].iloc[0])
    return Chart(title, panels, subtitle, notes, shared=False, lead=len(panels) - 1)


def error_sources(view: View) -> Chart:
    beside = ["excess_risk", "bias2"]
    rows = _alongside(view, view.rows(*_SOURCES), beside)
    rows = _grouped(rows, least_steps=2)
    parts = facets(rows, [_GROUP, *view.settings], 4)
    notes = list(parts.notes)
    panels = [_bars(view, name, own, _SOURCES, beside, notes) for name, own in parts]
    panels = [
        replace(panel, y=replace(panel.y, label="Excess r" + panel.y.label[1:])) for panel in panels
    ]
    name, first = parts.parts[0]
    return Chart(_largest_part(first, _SOURCES) + aside(name), panels, parts.common, notes)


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
    name = rest.iloc[0] if rest.nunique() == 1 else "Other models" if long.any() else ""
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
    upright = arguments.has_steps(rows, 3)
    x = (
        arguments.complexity(view, rows, evenly=True, present=True)
        if upright
        else arguments.names(rows)
    )
    layers = stacked(view, rows, x.of(rows), parts) + by_quantity(
        view, rows, x.of(rows), beside, "points"
    )
    if any(layer.mark == "bars" and layer.data["heavy_tail"].any() for layer in layers):
        notes.append("Medians need not add up.")
    return Panel(name, x.axis, risk_axis(rows, log=False), layers, sideways=not upright)


def _along(rows: pd.DataFrame) -> Layer:
    quantity = rows["quantity"].iloc[0] if len(rows) else "variance"
    return Layer("curve", words_for(quantity), colour_of(quantity), estimates(rows, rows["x"]))


def _largest_part(rows: pd.DataFrame, parts: tuple[str, ...]) -> str:
    """Which part is the largest, from the simplest candidate to the richest."""
    rows = rows[rows["quantity"].isin(parts)]
    ordered = arguments.has_steps(rows)
    rows = rows.sort_values(RICHNESS, kind="stable") if ordered else rows
    largest: dict[str, tuple[float, str]] = {}
    for name, quantity, value in zip(rows[CANDIDATE], rows["quantity"], shown(rows), strict=True):
        largest[name] = max(largest.get(name, (-np.inf, "")), (value, quantity))
    runs = [(part, list(names)) for part, names in groupby(largest, lambda name: largest[name][1])]
    first, last = words_for(runs[0][0]), lower(words_for(runs[-1][0]))
    if len(runs) == 1:
        others = [lower(words_for(q)) for q in rows["quantity"].unique() if q != runs[0][0]]
        scope = f"for {runs[0][1][0]}" if len(largest) == 1 else "throughout"
        return (
            f"{first} outweighs {listed(others)} {scope}"
            if others
            else f"{first} is the only part known"
        )
    if len(runs) == 2 and ordered:
        return f"{first} dominates up to {runs[0][1][-1]}, and {last} from {runs[1][1][0]}"
    other = next(run for run in runs[::-1] if run[0] != runs[0][0])
    second = lower(words_for(other[0]))
    return f"{first} dominates for {runs[0][1][0]}, and {second} for {other[1][-1]}"
