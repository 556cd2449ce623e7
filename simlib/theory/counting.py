"""The exact values of the kinds without models."""

import numpy as np

from simlib.theory.cells import Cell
from simlib.theory.forms import Known

_GROWTH = {
    "thresholds": ("Thresholds label m points in m + 1 ways", lambda m: m + 1),
    "intervals": ("Intervals label m points in m(m + 1)/2 + 1 ways", lambda m: m * (m + 1) / 2 + 1),
    "half_planes": ("Half-planes label m points in m(m − 1) + 2 ways", lambda m: m * (m - 1) + 2),
    "sine": ("sign(sin ωx) labels m points in all 2^m ways", lambda m: 2**m),
}


def least_validation_risk(cell: Cell) -> Known:
    candidates, rows = cell.labels["candidates"], cell.labels["validation_size"]
    if rows is None:
        statement = "The least of M uniform validation risks is 1/(M + 1)"
        return Known(statement, {"min_validation_risk": 1 / (candidates + 1)})
    from scipy.special import betainc

    # The least count of errors is the sum over k of the chance that every count exceeds k.
    k = np.arange(rows)
    mean = float((betainc(k + 1, rows - k, 0.5) ** candidates).sum() / rows)
    statement = f"The best of M coin-flip classifiers on {rows} rows has the binomial value"
    return Known(statement, {"min_validation_risk": mean})


def growth_function(cell: Cell) -> Known:
    (statement, growth), points = _GROWTH[cell.labels["hypothesis_class"]], cell.labels["points"]
    count = growth(points)
    return Known(statement, {"labellings": count, "shattered": count == 2**points})
