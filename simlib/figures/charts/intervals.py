"""The naive interval of cross-validation: its coverage, its width and why it falls short."""

import pandas as pd

from simlib.figures.chart import Axis, Chart, Layer, Panel, categories
from simlib.figures.choosing import best_overall
from simlib.figures.facets import Facets, facets
from simlib.figures.moments import ERROR_NOTE, SPREAD_NOTE, derived, spread_of
from simlib.figures.palette import BLUE, INK, VERMILION, words_for
from simlib.figures.series import estimates, level, shown, zero
from simlib.figures.view import CANDIDATE, View, within
from simlib.figures.wording import joined, percent


def intervals(view: View) -> Chart:
    labels = [label for label, risk in view.outline.risks.items() if risk.get("interval")]
    covers, notes = best_overall(view, view.rows(*(f"{label}_covers" for label in labels)))
    cells = facets(covers, [CANDIDATE, *view.settings], max(10 // len(labels), 1), ends=False)
    rows, names = _by_estimator(view, cells)
    cover, naive, error, covariance = (
        rows[rows["ending"] == ending] for ending in ("covers", "se", "error", "covariance")
    )
    coverage = [_points("Coverage", cover), level(0.95, "The promised 95%")]
    real = derived(error, error["at"] + 0.1, spread_of(error))
    spreads = [
        Layer("points", "Naive standard error", BLUE, estimates(naive, naive["at"] - 0.1)),
        Layer("points", "Real spread of the error", VERMILION, real, "s"),
    ]
    views = (
        ("Coverage", Axis("Of the true risk", percent=True, from_zero=False), coverage),
        ("Standard error", Axis("Standard deviation"), spreads),
        ("Dependence", Axis("Covariance of terms"), [zero(), _points("Covariance", covariance)]),
    )
    x = categories(names)
    panels = [Panel(heading, x, y, layers, sideways=True) for heading, y, layers in views]
    shares = dict.fromkeys(percent(share) for share in (shown(cover).min(), shown(cover).max()))
    title = f"The naive 95% interval covers the true risk {' to '.join(shares)} of the time"
    notes += [*cells.notes, ERROR_NOTE, SPREAD_NOTE]
    return Chart(title, panels, cells.common, notes, columns=3)


def _by_estimator(view: View, cells: Facets) -> tuple[pd.DataFrame, list[str]]:
    """All quantities of each estimator in each cell, with the place `at` which it is named."""
    found, names = [], list[str]()
    for name, own in cells:
        cell = within(view.known, own.iloc[0], [CANDIDATE, *view.settings])
        labels, _, endings = (part for _, part in cell["quantity"].str.rpartition("_").items())
        for label in (quantity.removesuffix("_covers") for quantity in own["quantity"]):
            found.append(cell.assign(at=len(names), ending=endings)[labels == label])
            names.append(joined(words_for(label), name))
    return pd.concat(found), names


def _points(label: str, rows: pd.DataFrame) -> Layer:
    return Layer("points", label, INK, estimates(rows, rows["at"]), listed=False)
