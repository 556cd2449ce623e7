"""Bias, variance and noise at each value of one input."""

import pandas as pd

from simlib.figures.chart import Axis, Chart, Layer, NothingToDraw, Panel
from simlib.figures.choosing import examples_of, left_out, telling_size
from simlib.figures.facets import PANELS, facets
from simlib.figures.palette import colour_of, words_for
from simlib.figures.series import estimates, is_heavy
from simlib.figures.view import LOSS, SIZE, View, of
from simlib.figures.wording import joined, number


def decomposition_along_x(view: View) -> Chart:
    scores = view.scores()
    if (scores := scores[scores[LOSS] == words_for("squared")]).empty:
        raise NothingToDraw
    setting = facets(scores, view.conditions, 1)
    scores, notes = telling_size(setting.rows, steady=0.5)
    steady = scores[~is_heavy(scores)]
    examples = examples_of(view, steady if len(steady) else scores, PANELS)
    notes += left_out(len(examples), scores, "the best, and the ends short of heavy tails")
    x, y, panels = Axis(view.outline.inputs[0]), Axis("Squared error at x"), []
    for example in examples:
        cell = view.table_for("pointwise", example.score).dropna(subset="estimate")
        if len(of(cell, "variance")):
            layers = [_along(cell, part) for part in ("noise", "bias2", "variance")]
            panels.append(Panel(example.name, x, y, layers))
    if not panels:
        raise NothingToDraw("a variance takes two replicates.")
    notes += [*setting.notes, "Each panel has its own scale."]
    subtitle = joined(setting.common, scores[SIZE].iloc[0])
    title = _variance_title(panels[-1])
    return Chart(title, panels, subtitle, notes, shared=False, lead=len(panels) - 1)


def _variance_title(panel: Panel) -> str:
    variance = panel.layers[-1].data
    low, high = (number(value, 2) for value in (variance["y"].min(), variance["y"].max()))
    if is_heavy(variance).any():
        return f"Under heavy tails, the variance of {panel.heading} is unsteady: {low} to {high}"
    if low == high:
        return f"The variance of {panel.heading} is {low} at every input"
    peak = f"{panel.x.label} = {number(variance['x'][variance['y'].idxmax()], 2)}"
    return f"The variance of {panel.heading} runs from {low} to {high} (at {peak})"


def _along(cell: pd.DataFrame, quantity: str) -> Layer:
    rows = of(cell, quantity)
    return Layer("curve", words_for(quantity), colour_of(quantity), estimates(rows, rows["x"]))
