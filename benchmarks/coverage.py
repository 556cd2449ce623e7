"""How often estimate ± 1.96 mcse covers the long-run value, over many seeds.

The long-run value of a cell is the mean over all the other seeds, whose own error is allowed for.
Run as ``python -m benchmarks.coverage``. It exits with 1 if any share is under the target.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import simlib

TARGET = 0.88
SINE = {"function": "sin(pi * x)", "noise": "normal(0, 0.3)"}
INPUTS = {"dimension": 20, "x": "normal(0, 1)"}
ROUGH = {"knn": {"k": [1, 10]}, "tree": {"depth": [2, 6]}}
CASES: dict[str, dict[str, Any]] = {
    "polynomials": {
        "data": SINE,
        "sample_sizes": [20, 50, 200],
        "models": {"polynomial": {"degree": "0..12"}},
    },
    "rough fits": {"data": SINE, "sample_sizes": [50], "risks": ["test"], "models": ROUGH},
    "20 inputs": {
        "data": {"function": "sum(x / j)", "noise": "normal(0, 1)", **INPUTS},
        "sample_sizes": [50],
        "risks": ["empirical"],
        "models": {"linear": {"first": [5, 20]}, "knn": {"k": [1, 10]}},
    },
    "classes in 20 inputs": {
        "data": {"probability": "sigmoid(sum(2 * x / j))", **INPUTS},
        "sample_sizes": [50],
        "risks": ["empirical"],
        "models": {"knn": {"k": [1, 5, 15]}},
    },
}
SHOWN = ("true_risk", "bias2", "variance")


def coverage(experiment: dict[str, Any], replicates: int, seeds: int) -> pd.Series:
    """The share of unflagged cells that are covered: pooled, and of the decomposition's parts."""
    study = {"replicates": replicates, "experiments": {"case": experiment}}
    rows = pd.concat(simlib.run({**study, "seed": seed})["case"].summary for seed in range(seeds))
    cells = rows.groupby(["model", "params", "n", "quantity"])
    others = (cells.estimate.transform("sum") - rows.estimate) / (seeds - 1)
    reach = 1.96 * rows.mcse * np.sqrt(seeds / (seeds - 1))
    rows["covered"] = (rows.estimate - others).abs() <= reach
    rows = rows[(rows.mcse > 1e-12) & ~rows.heavy_tail]
    by_quantity = rows.groupby("quantity").covered.mean()
    return pd.concat([pd.Series({"all": rows.covered.mean()}), by_quantity.reindex(SHOWN)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--replicates", type=int, nargs="+", default=[100, 1000])
    arguments = parser.parse_args()
    shares = pd.DataFrame(
        {
            (name, replicates): coverage(case, replicates, arguments.seeds)
            for name, case in CASES.items()
            for replicates in arguments.replicates
        }
    ).T
    print(shares.to_string(float_format="{:.1%}".format, na_rep=""))
    raise SystemExit(int(shares.min(axis=None) < TARGET))


if __name__ == "__main__":
    main()
