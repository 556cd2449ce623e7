"""The sample sizes whose true risk an estimator is unbiased for."""

from typing import Any

from simlib.theory.cells import RiskCell


def training_sizes(estimator: dict[str, Any], cell: RiskCell) -> dict[int, float]:
    """The share of its fits that have each number of rows. Empty where it is not unbiased."""
    method, n = estimator["method"], cell.n
    if method in ("validation", "test"):
        return {n: 1.0}
    if cell.leaks or estimator.get("fraction", 1) != 1:
        return {}
    if method == "holdout":
        return {n - cell.setting.size(estimator["holdout"]): 1.0}
    if method not in ("cv", "loo"):
        return {}
    folds = n if method == "loo" else cell.setting.size(estimator["folds"])
    size, larger = divmod(n, folds)
    shares = {n - size: 1 - larger / folds, n - size - 1: larger / folds}
    return {rows: share for rows, share in shares.items() if share}
