"""The columns of a risk experiment's tables. `docs/results.md` explains each."""

from simlib.study.columns import CellColumns
from simlib.summaries import differences, failures, statistics

_NUMBER = "float64"
_FACTS = {
    "degree": _NUMBER,
    "all_polynomials": "bool",
    "coefficients": _NUMBER,
    "minimises": "str",
    "class_size": _NUMBER,
    "inexact": "bool",
    "integration": "str",
    "points": "int64",
    "validation_size": "int64",
    "test_size": "int64",
}


def layout_of(columns: CellColumns, axes: list[str]) -> dict[str, tuple[list[str], dict[str, str]]]:
    """Each table's naming columns, then its other columns with their types."""
    cell, fit = columns.names(), columns.names(loss=False)
    setting = [*columns.factors, "loss", "n"]
    picked = ["model", *setting, "rule", "picked_model", *columns.parameters, "params"]
    stats = {"quantity": "str", **statistics.COLUMNS}
    along_x = {"x": _NUMBER, "quantity": "str", "estimate": _NUMBER, "mcse": _NUMBER}
    place = {"replicate": "int64", **dict.fromkeys(axes, _NUMBER)}
    return {
        "summary": (cell, stats),
        "selection": (["model", *setting, "rule"], stats),
        "picks": (picked, {"count": "int64", "share": _NUMBER, "mcse": _NUMBER}),
        "differences": ([*differences.COLUMNS, *setting], stats),
        "pointwise": (cell, {**along_x, "heavy_tail": "bool"}),
        "examples": (fit, {**place, "prediction": _NUMBER}),
        "example_data": ([*columns.factors, "n"], {**place, "y": _NUMBER}),
        "example_truth": (
            columns.factors,
            dict.fromkeys((*axes, "truth", "bayes", "noise_sd"), _NUMBER),
        ),
        "facts": (fit, _FACTS),
        "failures": (fit, failures.COLUMNS),
    }
