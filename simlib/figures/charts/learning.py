"""Learning curves, and the gap between the two risks that they show."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Chart, Layer, Panel
from simlib.figures.choosing import contrasting, only
from simlib.figures.facets import PANELS, Facets, facets
from simlib.figures.palette import colour_of, words_for
from simlib.figures.series import (
    by_quantity,
    floats,
    least,
    level,
    noise_floor,
    quoted,
    risk_axis,
    shown,
    xy,
)
from simlib.figures.view import CANDIDATE, LOSS, SIZE, View, of, within
from simlib.figures.wording import aside, indefinite, joined, lower


def contrasted(view: View, rows: pd.DataFrame) -> tuple[Facets, list[str]]:
    """A part for each of a few candidates in each condition, and the notes of what is left out."""
    scores = view.scores()
    scores = scores[scores[CANDIDATE].isin(rows[CANDIDATE].unique())]
    chosen = contrasting(facets(scores, view.conditions, 1).rows, PANELS)
    rows, notes = only(
        rows, chosen, "the best at the least and the greatest n, or a contrast to it"
    )
    rows = pd.concat([rows[rows[CANDIDATE] == name] for name in chosen])
    parts = facets(rows, [*view.conditions, CANDIDATE])
    return parts, notes + parts.notes


def learning_curves(view: View) -> Chart:
    risks = ["true_risk", *view.risks_by("empirical")]
    if view.outline.table_rows or len(risks) == 1:
        risks += view.risks_by("cv", "loo")[:1]
    parts, notes = contrasted(view, view.rows(*risks))
    x, panels = arguments.sizes(parts.rows), []
    for name, rows in parts:
        known = within(view.known, rows.iloc[0], view.conditions)
        layers = [*by_quantity(view, rows, x.of(rows), risks), *_penalty(rows), *noise_floor(known)]
        layers += _best_in_class(within(known, rows.iloc[0], [CANDIDATE]))
        y = replace(risk_axis(rows), from_zero=False, apart=_far_behind(rows, parts))
        panels.append(Panel(name, x.axis, y, layers, "on its own scale" * y.apart))
    return Chart(_learning_title(view, parts), panels, parts.common, notes)


def overfit_penalty(view: View) -> Chart:
    gaps = ["overfit_penalty", "in_sample_optimism"]
    rows = view.rows(*gaps)
    parts, argument = arguments.swept(view, rows)
    panels = []
    for name, own in parts:
        x = argument(own)
        layers = by_quantity(view, own, x.of(own), gaps, "points" if x.is_names else "line")
        panels.append(Panel(name, x.axis, risk_axis(own, "Gap"), layers, sideways=x.is_names))
    notes = [*parts.notes, "The theory of the in-sample optimism is Cp's penalty, 2σ²p / n."]
    name, first = parts.parts[0]
    return Chart(_gap_title(first, name), panels, parts.common, notes)


def _far_behind(rows: pd.DataFrame, parts: Facets) -> bool:
    """Whether, among several, these curves lie so far above the rest as to flatten them."""
    others = within(parts.rows.drop(rows.index), rows.iloc[0], [LOSS])
    return (
        len(parts) > 3 and len(others) > 0 and bool(0 < 2 * shown(others).max() < shown(rows).min())
    )


def _penalty(rows: pd.DataFrame) -> list[Layer]:
    true, empirical = of(rows, "true_risk"), of(rows, "empirical_risk")
    true, empirical = (
        true[true["n"].isin(empirical["n"])],
        empirical[empirical["n"].isin(true["n"])],
    )
    if len(true) < 2:
        return []
    data = xy(true["n"], np.nan, low=shown(empirical), high=shown(true))
    return [Layer("band", words_for("overfit_penalty"), colour_of("overfit_penalty"), data)]


def _best_in_class(cell: pd.DataFrame) -> list[Layer]:
    """Where the class is the same at every n, and visibly worse than the best function."""
    noise, errors = (
        floats(of(cell, name), "estimate") for name in ("noise", "approximation_error")
    )
    if not len(noise) or not len(errors) or np.ptp(errors) > 0.1 * errors.mean():
        return []
    if errors.mean() <= max(0.02 * abs(noise.mean()), 1e-12):
        return []
    return [level(noise.mean() + errors.mean(), "Best in its class", colour_of("bias2"))]


def _learning_title(view: View, parts: Facets) -> str:
    every = view.scores(parts.rows)
    scores = within(every, every.iloc[0], view.conditions)
    where = aside(joined(*(scores[c].iloc[0] for c in view.conditions if every[c].nunique() > 1)))
    first, last = (least(scores[scores["n"] == n]) for n in (scores["n"].min(), scores["n"].max()))
    (early, small), (late, large) = (row[[CANDIDATE, SIZE]].iloc[0] for row in (first, last))
    if early != late:
        return f"{early} leads at {small}, but {late} at {large}{where}"
    risk = lower(words_for(first["quantity"].iloc[0]))
    rivals = scores[(scores[SIZE] == large) & (scores[CANDIDATE] != late)]
    if len(rivals):
        worst = rivals.iloc[[int(np.argmax(floats(rivals, "estimate")))]]
        against = f"against {quoted(worst)} for {worst[CANDIDATE].iloc[0]}"
        return f"At {large}, {late} has {indefinite(risk)} of {quoted(last)}, {against}{where}"
    if small == large:
        return f"{early} has {indefinite(risk)} of {quoted(first)} at {small}{where}"
    change = f"from {quoted(first)} at {small} to {quoted(last)} at {large}"
    return f"The {risk} of {early} goes {change}{where}"


def _gap_title(rows: pd.DataFrame, name: str) -> str:
    cell = [CANDIDATE, SIZE]
    both = of(rows, "overfit_penalty").merge(of(rows, "in_sample_optimism")[cell], on=cell)
    if both.empty:
        return f"The gap between the empirical risk and the risk on new noise{aside(name)}"
    widest = both.iloc[[int(np.argmax(shown(both)))]]
    inside = within(of(rows, "in_sample_optimism"), widest.iloc[0], cell)
    where = joined(*(widest[c].iloc[0] for c in cell if rows[c].nunique() > 1), name)
    return (
        f"The overfit penalty reaches {quoted(widest)} where the in-sample gap is "
        f"{quoted(inside)}{aside(where)}"
    )
