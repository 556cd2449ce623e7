"""Paired differences. Both sides saw the same datasets, so most of their errors cancel."""

from collections.abc import Iterator

import numpy as np

from simlib.arrays import Array
from simlib.study.columns import CellColumns, Row
from simlib.summaries.notes import GIVEN_SUCCESS
from simlib.summaries.selection import Picks
from simlib.summaries.statistics import describe
from simlib.summaries.stored import NUMBERS_AT_ONCE, Stored, slices

COLUMNS = ("model_a", "params_a", "rule_a", "model_b", "params_b", "rule_b")
OF_PICKS = ("true_risk", "refit_risk", "test_risk")

# Two models are compared on every risk up to the first number of pairs of grid points, on the true
# and cross-validated risks up to the second, and not at all beyond it.
_PAIRS_IN_FULL, _PAIRS = 50, 1_000


def between_models(
    a: Stored, b: Stored, loss: str, columns: CellColumns, measures: list[str], heavy: set[tuple]
) -> Iterator[Row]:
    """`heavy` holds the model, the params and the quantity of each heavy-tailed row."""
    names = _compared(a, b, loss, measures)
    params_a, params_b = ([columns.of_point(m.label, p)["params"] for p in m.grid] for m in (a, b))
    on_points = {q.name for q in a.facts.losses[loss].quantities if q.on_points}
    fresh = any(model.facts.losses[loss].integration == "points" for model in (a, b))
    variance_a, variance_b = (model.point_variance(loss, "excess_risk") for model in (a, b))
    for name in names:
        bounded = loss == "zero_one" and name not in measures
        for i, params in enumerate(params_a):
            own = a.values(loss, name, slice(i, i + 1))
            for points in slices(len(b.grid), NUMBERS_AT_ONCE // b.replicates):
                variance = (variance_a[i] + variance_b[points]) * (name == "true_risk")
                values = own - b.values(loss, name, points)
                rows = _rows(values, bounded, fresh and name in on_points, variance)
                for other, row in zip(params_b[points], rows, strict=True):
                    sides = {(a.label, params, name), (b.label, other, name)}
                    row["heavy_tail"] |= bool(sides & heavy and row["replicates"])
                    yield _named(row, name, (a.label, params, ""), (b.label, other, ""))


def between_picks(scope_a: str, a: Picks, scope_b: str, b: Picks) -> Iterator[Row]:
    for name in OF_PICKS:
        if name in a.values and name in b.values:
            values = (a.values[name] - b.values[name])[None]
            fresh = (a.shared_points or b.shared_points) and name != "test_risk"
            variance = (a.point_variance + b.point_variance) * np.mean(values != 0) ** 2
            row = next(_rows(values, a.loss == "zero_one", fresh, variance))
            row["heavy_tail"] |= (a.is_wild or b.is_wild) and name == "true_risk"
            if row["replicates"]:
                yield _named(row, name, (scope_a, "", a.rule), (scope_b, "", b.rule))


def _compared(a: Stored, b: Stored, loss: str, measures: list[str]) -> list[str]:
    pairs = len(a.grid) * len(b.grid)
    both = [name for name in a.names(loss) if name in b.names(loss) and name != "excess_risk"]
    names = [name for name in both if name.endswith("_risk") or name in measures]
    if pairs <= _PAIRS_IN_FULL:
        return names
    return [name for name in names if name in ("true_risk", "cv_risk")] if pairs <= _PAIRS else []


def _rows(values: Array, bounded: bool, fresh: bool, variance: Array | float) -> Iterator[Row]:
    for row in describe(values, "none" if bounded else "both", fresh, variance).rows():
        missing = values.shape[1] - row["replicates"]
        note = GIVEN_SUCCESS if row["replicates"] else "no replicate has a value on both sides"
        yield {**row, "failed": missing, "note": note if missing else ""}


def _named(row: Row, quantity: str, a: tuple[str, str, str], b: tuple[str, str, str]) -> Row:
    return {**dict(zip(COLUMNS, (*a, *b), strict=True)), "quantity": quantity, **row}
