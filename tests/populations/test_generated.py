import numpy as np
import pandas as pd
import pytest

import simlib
from simlib.errors import InputError


def run(generator, models=("linear",), replicates=200, cores=1, **keys):
    experiment = {"data": {"generator": generator}, "sample_sizes": 20, "models": list(models)}
    study = {"replicates": replicates, "experiments": {"e": experiment | keys}}
    return simlib.run(study, cores=cores)["e"]


def test_least_squares_has_its_known_risk_at_each_level():
    def draw(n, rng, sigma):
        x = np.sort(rng.normal(size=(n, 2)), axis=0)[:, :1]
        return x, x[:, 0] + rng.normal(0, sigma, n)

    summary = run(draw, replicates=1_000, vary={"sigma": [1, 2]}).summary
    for quantity, factor in (
        ("true_risk", (1 + 1 / 20) * (1 + 1 / 17)),
        ("cv_risk", 17 / 16 * 14 / 13),
    ):
        rows = summary[summary["quantity"] == quantity]
        assert (abs(rows["estimate"] - factor * np.array([1, 4])) < 4 * rows["mcse"]).all()
    assert "noise" not in set(summary.dropna(subset="estimate")["quantity"])


def test_a_dataframe_names_the_inputs_and_text_makes_classes():
    def draw(size, generator):
        x = pd.DataFrame({"age": generator.choice([-1.0, 1.0], size)})
        return x, np.where(x["age"] > 0, "old", "young")

    results = run(draw, ["tree"], replicates=5)
    assert (results.outline.inputs, results.outline.classes) == (["age"], ["old", "young"])
    assert results.summary.query("quantity == 'true_risk'")["estimate"].item() == 0


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda n, rng: (np.random.default_rng().normal(size=n), np.arange(n)), "reproducible"),
        (lambda n, rng: (np.zeros((3, 2)), np.arange(n)), r"shape \(3, 2\)"),
        (lambda n, rng: (np.arange(n), np.full(n, np.nan)), "not a finite number"),
        (lambda n, rng: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_function_is_refused(draw, message):
    with pytest.raises(InputError, match=message):
        run(draw)
