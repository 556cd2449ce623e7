"""Risk against complexity: as curves, and as a map over the sample sizes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Chart, Layer, NothingToDraw, Panel, Shades, categories
from simlib.figures.facets import Facets, facets, room_for
from simlib.figures.palette import INK, words_for
from simlib.figures.series import (
    by_quantity,
    estimates,
    is_heavy,
    least,
    noise_floor,
    quoted,
    ring,
    risk_axis,
    shown,
    xy,
)
from simlib.figures.view import CANDIDATE, COMPLEXITY, FAMILY, RICHNESS, SIZE, STEP, View, within
from simlib.figures.wording import aside, indefinite, joined, listed, lower, number, setting

# A peak stands this many times above the least risk on either side of it.
_PEAK = 1.5
# How many times the least risk the colours of a heat map cover.
_SHADED = 30
# A heat map with more rows or columns than this has no numbers on its tiles.
_MOST_WRITTEN = 16


def risk_curves(view: View) -> Chart:
    rows, notes = gridded(view, view.rows(*view.risks))
    parts = facets(rows, [FAMILY, *view.settings], room_for(rows))
    panels, bests = [], []
    for name, own in parts:
        x, best = arguments.complexity(view, own), least(view.scores(own))
        floor = noise_floor(within(view.known, own.iloc[0], view.settings))
        layers = by_quantity(view, own, x.of(own), view.risks_in_order)
        y = risk_axis(own, "Risk" if best["quantity"].iloc[0] == "true_risk" else "Estimated risk")
        panels.append(Panel(name, x.axis, y, [*layers, *floor, ring(best, x.of(best))]))
        bests.append(best)
    title = _peak_title(view, parts) or _best_title(view, pd.concat(bests))
    return Chart(title, panels, parts.common, notes + parts.notes)


def heat_map(view: View) -> Chart:
    rows, notes = gridded(view, view.scores())
    parts = facets(rows, [FAMILY, *view.conditions], 3 if rows[SIZE].nunique() <= 5 else 2)
    shades = _shades(shown(parts.rows))
    panels = [_map(view, name, own, shades) for name, own in parts]
    first = parts.parts[0][1]
    risk = lower(words_for(first["quantity"].iloc[0]))
    notes += [f"Each tile is {indefinite(risk)}, and the frame marks the least mean of its row."]
    notes += ["The Monte Carlo errors are in the figure's CSV."]
    title = _best_title(view, pd.concat([_best_by_size(own) for _, own in parts]))
    return Chart(title, panels, parts.common, notes + parts.notes, columns=1)


def gridded(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rows of the models that have a complexity, and a note of the others."""
    plain = [label for label, model in view.outline.models.items() if model.complexity is None]
    rows = rows[~rows["model"].isin(plain)]
    if rows.empty:
        raise NothingToDraw
    names = listed([view.labels[label] for label in plain])
    return rows, [f"Left out, having no numeric grid: {names}."] if plain else []


def _best_by_size(scores: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([least(rows) for _, rows in scores.groupby(SIZE, sort=False)])


def _best_title(view: View, bests: pd.DataFrame) -> str:
    """`bests` has a row for each curve that is shown."""
    first = bests.iloc[0]
    risk = words_for(first["quantity"])
    several = len(view.outline.models) > 1 or view.known[FAMILY].nunique() > 1
    alike = within(bests, first, [FAMILY, *view.conditions, "quantity"])
    if len(alike) == 1:
        best = least(within(bests, first, [*view.settings, "quantity"]))
        where = joined(*(first[c] for c in view.settings if bests[c].nunique() > 1))
        start = f"Of these, {lower(risk)}" if several else risk
        return f"{start} is least for {best[CANDIDATE].iloc[0]}: {quoted(best)}{aside(where)}"
    conditions = (first[c] for c in view.conditions if bests[c].nunique() > 1)
    where, last = aside(joined(first[FAMILY] * several, *conditions)), alike.iloc[-1]
    if first[STEP] == last[STEP]:
        sizes = listed([setting(n) for n in alike["n"][alike[STEP] == first[STEP]]])
        return f"{risk} is least for {first[COMPLEXITY]} at n = {sizes}{where}"
    ends = [f"{row[COMPLEXITY]} at {row[SIZE]}" for row in (first, last)]
    return f"{risk} is least for {ends[0]}, and for {ends[1]}{where}"


def _peak_title(view: View, parts: Facets) -> str:
    name, rows = parts.parts[0]
    scores = view.scores(rows).sort_values(RICHNESS)
    values = shown(scores)
    top = int(np.argmax(values))
    if not 0 < top < len(values) - 1 or values.min() <= 0:
        return ""
    if values[top] < _PEAK * max(values[:top].min(), values[top + 1 :].min()):
        return ""
    risk, after = words_for(scores["quantity"].iloc[0]), scores.iloc[top + 1 :]
    lowest = after.iloc[[int(np.argmin(shown(after)))]]
    peak = scores[COMPLEXITY].iloc[top]
    return f"{risk} peaks at {peak}, then falls again to {quoted(lowest)}{aside(name)}"


def _shades(values: np.ndarray) -> Shades:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return Shades(0, 1)
    low, high = finite.min(), finite.max()
    if low > 1e-12 * np.median(finite) and low > 0:
        return Shades(low, max(min(high, _SHADED * low), 1.1 * low), log=True)
    high = min(high, low + 3 * (np.quantile(finite, 0.75) - low))
    return Shades(low, high if high > low else low + 1)


def _brief(value: float, digits: int) -> str:
    """In about six characters."""
    if value == 0 or 1e-3 <= abs(value) < 1e4 or not np.isfinite(value):
        return number(value, digits - (abs(value) < 0.01))
    mantissa, _, exponent = f"{value:.{digits - 2}e}".partition("e")
    return f"{mantissa}e{int(exponent)}".replace("-", "−")


def _map(view: View, name: str, rows: pd.DataFrame, shades: Shades) -> Panel:
    x, y = arguments.complexity(view, rows, evenly=True), arguments.sizes(rows, evenly=True)
    rows = rows.sort_values(STEP, kind="stable")
    # Seaborn centres a tile between two whole numbers.
    across, up = (categories([w for _, w in a.axis.ticks], a.axis.label, 0.5) for a in (x, y))
    written = max(len(across.ticks), len(up.ticks)) <= _MOST_WRITTEN
    texts = [
        (_brief(value, 2 + (len(across.ticks) <= 13)) if written else "") + "*" * bool(heavy)
        for value, heavy in zip(shown(rows), is_heavy(rows), strict=True)
    ]
    data = estimates(rows, x.of(rows) + 0.5).drop(columns=["low", "high"])
    data = data.assign(value=data["y"], y=y.of(rows) + 0.5, text=texts)
    best = _best_by_size(rows)
    layers = [
        Layer("tiles", words_for(rows["quantity"].iloc[0]), INK, data, shades=shades),
        Layer("ring", "Least mean", INK, xy(x.of(best) + 0.5, y.of(best) + 0.5)),
    ]
    return Panel(name, replace(across, reverse=x.axis.reverse), up, layers)
