"""The spread and the size of an estimator's error, from its row of the summary."""

from typing import Any

import numpy as np
import pandas as pd

from simlib.figures.series import estimates, floats, is_heavy, shown

# The distance from the 5% to the 95% quantile of a normal distribution, in standard deviations.
_QUANTILE_SPAN = 3.29
ERROR_NOTE = "An error is the estimate less the true risk of the fit to all n rows."
SPREAD_NOTE = "Spreads have no interval; under heavy tails they come from the 5% and 95% quantiles."


def spread_of(rows: pd.DataFrame) -> Any:
    """Each row's standard deviation or, under heavy tails, a normal's with the same quantiles."""
    robust = (floats(rows, "q95") - floats(rows, "q05")) / _QUANTILE_SPAN
    return np.where(is_heavy(rows), robust, floats(rows, "sd"))


def root_mean_square(rows: pd.DataFrame) -> Any:
    """Of each row's values. The factor undoes the stored sd's divisor, replicates - 1."""
    return np.hypot(shown(rows), spread_of(rows) * np.sqrt(1 - 1 / floats(rows, "replicates")))


def derived(rows: pd.DataFrame, x: Any, values: Any) -> pd.DataFrame:
    """Layer data for a statistic of the rows other than their mean."""
    data = estimates(rows.assign(estimate=values, median=values, mcse=np.nan), x)
    data["statistic"] = np.where(data["heavy_tail"], "quantiles", "moments")
    return data.drop(columns=["estimate", "mcse"])
