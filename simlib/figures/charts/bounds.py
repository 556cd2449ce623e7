"""The bound on the estimation error of a finite class, beside what happened."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Axis, Chart, Layer, Mark, NothingToDraw, Panel
from simlib.figures.facets import facets
from simlib.figures.palette import GREY, colour_of
from simlib.figures.series import by_quantity, estimates, floats, shown, xy
from simlib.figures.view import CANDIDATE, SIZE, View, of
from simlib.figures.wording import aside, number, percent

_OBSERVED = ("estimation_quantile", "estimation_error")


def bound(view: View) -> Chart:
    rows = view.rows("bound", "bound_violated", *_OBSERVED)
    bounded = rows[rows[CANDIDATE].isin(view.rows("bound")[CANDIDATE])]
    parts, argument = arguments.swept(view, bounded, sizes_first=True)
    panels = []
    for name, own in parts:
        x, bounds = argument(own), of(own, "bound")
        mark: Mark = "theory" if len(bounds) > 1 and not x.is_names else "points"
        layers = [Layer(mark, "Bound", colour_of("bound"), estimates(bounds, x.of(bounds)))]
        layers += by_quantity(view, own, x.of(own), _OBSERVED, "points" if x.is_names else "line")
        layers = [_named(view, layer) for layer in layers] + (
            _rate(own) if x.column == SIZE else []
        )
        worst = floats(of(own, "bound_violated"), "estimate").max(initial=0)
        detail = f"violated in up to {percent(worst)}" if worst else "never violated"
        panels.append(
            Panel(name, x.axis, Axis("Estimation error", log=True), layers, detail, x.is_names)
        )
    observed, bounds = _paired(view, parts.rows)
    lowest = number(shown(of(parts.rows, "bound")).min())
    title = f"The observed {_quantile(view)} is 0, under a bound of {lowest} or more"
    if len(observed):
        ratios = bounds / shown(observed)
        times = " to ".join(
            dict.fromkeys(number(ratio, 2) for ratio in (ratios.min(), ratios.max()))
        )
        title = f"The bound is {times} times the observed {_quantile(view)}"
    return Chart(title, panels, parts.common, parts.notes)


def sample_complexity(view: View) -> Chart:
    rows, _ = _paired(view, view.rows("bound", "estimation_quantile"))
    if rows.empty:
        raise NothingToDraw(f"the {_quantile(view)} of the estimation error is 0 everywhere.")
    parts = facets(rows, [CANDIDATE, *view.conditions])
    x = Axis("Training rows n", log=True, whole=True)
    y = Axis("Estimation error to stay under", log=True)
    panels = []
    for name, own in parts:
        layers = [
            Layer(
                "line",
                "Rows that gave it",
                colour_of("estimation_quantile"),
                estimates(own, own["n"]),
            ),
            Layer(
                "theory" if len(own) > 1 else "points",
                "Rows that the bound asks for",
                colour_of("bound"),
                xy(_needed(own), shown(own)),
            ),
        ]
        panels.append(Panel(name, x, y, layers))
    name, first = parts.parts[0]
    title = (
        f"For the accuracy that {number(first['n'].iloc[-1], 15)} rows gave, the bound asks for "
        f"{number(_needed(first)[-1], 2)}{aside(name)}"
    )
    notes = [*parts.notes, f"The accuracy is the {_quantile(view)}; a quantile of 0 is left out."]
    return Chart(title, panels, parts.common, notes)


def _quantile(view: View) -> str:
    return f"{number(100 * (1 - view.experiment.spec['bound']['delta']), 8)}% quantile"


def _named(view: View, layer: Layer) -> Layer:
    quantity = (
        layer.data["quantity"].iloc[0] if "quantity" in layer.data and len(layer.data) else ""
    )
    if quantity == "estimation_quantile":
        return replace(layer, label=f"Observed {_quantile(view)}", colour=colour_of(quantity))
    return replace(layer, label="Mean") if quantity == "estimation_error" else layer


def _paired(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows of the positive quantiles, each with its bound."""
    cell = [CANDIDATE, *view.settings]
    bounds = of(rows, "bound")[[*cell, "estimate"]].rename(columns={"estimate": "bound"})
    observed = of(rows, "estimation_quantile").merge(bounds, on=cell)
    observed = observed[shown(observed) > 1e-12]
    return observed, floats(observed, "bound")


def _needed(rows: pd.DataFrame) -> np.ndarray:
    """The bound falls as 1 / √n, so this is where it meets the quantile."""
    return np.ceil(floats(rows, "n") * (floats(rows, "bound") / shown(rows)) ** 2)


def _rate(rows: pd.DataFrame) -> list[Layer]:
    observed = of(rows, "estimation_quantile")
    n, first = floats(observed, "n"), shown(observed)[:1]
    if len(n) < 2 or first[0] <= 0:
        return []
    return [Layer("guide", "The rate 1 / √n", GREY, xy(n, first * np.sqrt(n[0] / n)))]
