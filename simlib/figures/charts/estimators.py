"""How well each estimator of the risk does, against the true risk of the same fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.errors import InputError
from simlib.figures import arguments
from simlib.figures.catalogue import estimators_of
from simlib.figures.chart import Axis, Chart, Layer, Mark, Panel, categories
from simlib.figures.choosing import best_overall
from simlib.figures.facets import Facets, facets
from simlib.figures.moments import ERROR_NOTE, SPREAD_NOTE, derived, root_mean_square, spread_of
from simlib.figures.palette import GREY, words_for
from simlib.figures.series import (
    MARKERS,
    by_quantity,
    dodges,
    estimates,
    floats,
    is_heavy,
    risk_axis,
    shown,
    style_of,
    xy,
    zero,
)
from simlib.figures.view import CANDIDATE, View, of, within
from simlib.figures.wording import aside, joined, number
from simlib.study import grids


def estimators(view: View) -> Chart:
    labels = estimators_of(view.outline)
    rows, notes = _errors(view, labels)
    cells = facets(rows, [CANDIDATE, *view.settings], 3)
    labels = [label for label in labels if f"{label}_error" in set(cells.rows["quantity"])]
    x = categories(map(words_for, labels))
    columns: list[list[Layer]] = [[zero()], [], [], []]
    for place, ((name, own), shift) in enumerate(zip(cells, dodges(len(cells)), strict=True)):
        own_labels = [quantity.removesuffix("_error") for quantity in own["quantity"]]
        at = np.array([labels.index(label) for label in own_labels]) + shift
        fits = [_fits(view, label, own.iloc[0]) for label in own_labels]
        tables = (
            estimates(own, at),
            derived(own, at, spread_of(own)),
            derived(own, at, root_mean_square(own)),
            xy(at, fits),
        )
        colour, marker = style_of(place)
        for layers, data in zip(columns, tables, strict=True):
            layers.append(
                Layer("points", name or "Estimator", colour, data, marker, len(cells) > 1)
            )
    headings = {
        "Bias": "Mean error",
        "Spread": "Standard deviation",
        "Error": "Root mean square",
        "Cost": "Fits",
    }
    panels = [
        Panel(
            heading,
            x,
            Axis(label, None if label == "Fits" else False, whole=label == "Fits"),
            layers,
            sideways=True,
        )
        for (heading, label), layers in zip(headings.items(), columns, strict=True)
    ]
    notes += [*cells.notes, ERROR_NOTE, SPREAD_NOTE]
    return Chart(_error_title(cells), panels, cells.common, notes, columns=4, lead=2)


def _error_title(cells: Facets) -> str:
    """Of the estimators in the first cell or, where it has only one, of that one in each cell."""
    name, first = cells.parts[0]
    errors = {
        words_for(q.removesuffix("_error")): e
        for q, e in zip(first["quantity"], root_mean_square(first), strict=True)
    }
    if len(errors) == 1 and len(cells) > 1:
        errors, name = {name: root_mean_square(own)[0] for name, own in cells}, ""
    known = sorted((error, words) for words, error in errors.items() if np.isfinite(error))
    if not known:
        return "One replicate is too few to give an estimator's error"
    ends = dict.fromkeys(
        f"{number(error, 2)} for {words}" for error, words in (known[0], known[-1])
    )
    heavy = "from quantiles" if is_heavy(first if name else cells.rows).any() else ""
    name = joined(heavy, name)
    verb = "runs from" if len(ends) > 1 else "is"
    return f"The root mean square error {verb} {' to '.join(ends)}{aside(name)}"


def estimators_by_factor(view: View) -> Chart:
    labels = estimators_of(view.outline)
    rows, notes = _errors(view, labels)
    column = arguments.longest_factor(view, rows)
    rest = [
        c
        for c in (CANDIDATE, *view.settings)
        if c != column and not arguments.follows(rows, c, column)
    ]
    cell = facets(rows, rest, 1)
    rows, x = cell.rows, arguments.factor(cell.rows, column)
    mark: Mark = "line" if rows[column].nunique() > 1 else "points"
    biases, spreads = [zero()], []
    for place, label in enumerate(labels):
        if len(own := of(rows, f"{label}_error")):
            style = (words_for(label), view.colour(label))
            marker = MARKERS[(place + 1) % len(MARKERS)]
            biases.append(Layer(mark, *style, estimates(own, x.of(own)), marker))
            spreads.append(Layer(mark, *style, derived(own, x.of(own), spread_of(own)), marker))
    true = of(within(view.known, rows.iloc[0], rest), "true_risk")
    true = true[true[column].isin(rows[column])]
    title, guide = _rate(spreads, x.axis)
    panels = [
        Panel(
            "Spread", x.axis, Axis("Standard deviation of the error", x.axis.log), spreads + guide
        ),
        Panel("Bias", x.axis, Axis("Mean error"), biases),
    ]
    if len(true) and np.ptp(shown(true)) > 0:
        layers = by_quantity(view, true, x.of(true), ["true_risk"])
        panels.append(Panel("What is estimated", x.axis, risk_axis(true), layers))
    return Chart(title, panels, cell.common, [*notes, *cell.notes, ERROR_NOTE, SPREAD_NOTE])


def _errors(view: View, labels: list[str]) -> tuple[pd.DataFrame, list[str]]:
    return best_overall(view, view.rows(*(f"{label}_error" for label in labels)))


def _fits(view: View, label: str, cell: pd.Series) -> float:
    """How many fits the estimate takes, where no shortcut exists."""
    risk = view.outline.risks[label]
    if risk["method"] != "cv":
        return cell["n"] if risk["method"] == "loo" else 1
    variables = {"n": cell["n"]}
    for name, levels in view.experiment.spec.get("vary", {}).items():
        value = cell[f"vary_{name}"]
        variables |= levels.get(str(value), {}) if isinstance(levels, dict) else {name: value}
    try:
        return grids.resolve(risk["folds"], variables) * risk.get("repeats", 1)
    except InputError:
        return np.nan


def _rate(spreads: list[Layer], x: Axis) -> tuple[str, list[Layer]]:
    """A title about the spread that changes most and, if it falls as a square root, that line."""
    usable = [replace(layer, data=layer.data[layer.data["y"] > 0]) for layer in spreads]
    usable = [layer for layer in usable if len(layer.data) > 1]
    if not usable:
        return f"No estimator has a spread at two levels of {x.label}", []
    layer = max(
        usable, key=lambda layer: abs(np.log(layer.data["y"].iloc[-1] / layer.data["y"].iloc[0]))
    )
    at, y = floats(layer.data, "x"), floats(layer.data, "y")
    start = f"{layer.label}: the spread of the error"
    title = f"{start} goes from {number(y[0], 2)} to {number(y[-1], 2)} along {x.label}"
    if not x.log:
        return title, []
    slope, height = np.polyfit(np.log(at), np.log(y), 1)[0], np.exp(np.log(y * at**0.5).mean())
    if abs(slope + 0.5) > 0.15:
        return title, []
    guide = Layer("guide", f"1 / √{x.label}", GREY, xy(at, height / at**0.5))
    return (
        f"{start} falls as {x.label} to the power {number(slope, 2)}",
        [guide],
    )
