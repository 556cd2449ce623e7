"""Every fit of some consecutive replicates, and the risks that are means over rows."""

from dataclasses import replace

import numpy as np

from simlib.arrays import Array
from simlib.learners import Prediction
from simlib.populations import Dataset, Rows, Synthetic
from simlib.risks.fitting import Fitter, derived_seeds
from simlib.risks.log import Log
from simlib.risks.resampling import Estimates, resampled
from simlib.risks.trial import Trial
from simlib.study.schema import Estimator

_SCORED_AS = {"train": "empirical", "validation": "validation", "test": "test", "held_out": "true"}
_NONE_LEFT = "the table has no rows left over at this size"


class Batch:
    """Runs when it is made.

    Attributes
    ----------
    values : by loss and name, ``(replicates, path)``. What cannot be had is left out
    predictions : by the role of the fit and the query, at the points that the whole block shares
    """

    def __init__(
        self, trial: Trial, fitter: Fitter, dataset: Dataset, seeds: Array, shared: dict[str, Array]
    ) -> None:
        self.trial, self.fitter, self.dataset, self.seeds = trial, fitter, dataset, seeds
        self.values: dict[tuple[str, str], Array] = {}
        self.predictions: dict[tuple[str, str], Prediction] = {}
        methods = {estimator.method for estimator in trial.estimators.values()}
        scored = [role for role, name in _SCORED_AS.items() if name in {*methods, "true"}]
        scored += ["train"] * ("cp" in methods) + ["shared"] * self._needs_twin
        fitted = self._fit("fit", dataset.train, scored, shared)
        for role, name in _SCORED_AS.items():
            self._score(f"{name}_risk", fitted, role)
        for label, estimator in trial.estimators.items():
            self._estimate(label, estimator, fitted)
        self._other_fits({q: x for q, x in shared.items() if q in ("points", "quadrature")})
        if trial.integration is None:
            self._on_a_table(fitted)
        for name, values in trial.measures.by_function(fitter, dataset.train, seeds).items():
            self.values |= {(loss.name, name): values for loss in trial.losses}

    @property
    def _needs_twin(self) -> bool:
        return any(loss.name in ("squared", "zero_one") for loss in self.trial.losses)

    def _fit(
        self, role: str, train: Rows, scored: list[str], shared: dict[str, Array]
    ) -> dict[str, Prediction]:
        rows, fitter = self.dataset.rows, self.fitter
        queries = {name: rows[name].x for name in scored if name in rows} | shared
        if not queries:
            return {}
        if role == "minimiser" and self.trial.minimiser:
            fitter = replace(fitter, learner=self.trial.minimiser)
        seeds = self.seeds if role == "fit" else derived_seeds(self.seeds, role, [0])[:, 0]
        fitted = fitter.fit(train, queries, seeds, role)
        self.predictions |= {(role, query): fitted[query] for query in shared}
        return fitted

    def _score(self, name: str, fitted: dict[str, Prediction], role: str) -> None:
        if role in fitted:
            for loss, risks in self.fitter.risks(fitted[role], self.dataset.rows[role].y).items():
                self.values[loss, name] = risks

    def _estimate(self, label: str, estimator: Estimator, fitted: dict[str, Prediction]) -> None:
        name = f"{label}_risk"
        if estimator.method == "cp":
            self._mallows(name, fitted["train"])
        elif estimator.method in ("cv", "loo", "holdout"):
            for (loss, ending), values in self._resampled(name, estimator).items():
                self.values[loss, f"{label}_{ending}"] = values
        else:
            whole = self.trial.situation.setting.whole
            if estimator.method == "empirical" and whole and self.trial.learner.has_shortcut:
                self.fitter.note_exact(name)  # a learner with a shortcut has no randomness
            for scored in self.trial.losses:
                if (risks := self.values.get((scored.name, f"{estimator.method}_risk"))) is None:
                    self.fitter.note_obstacle(name, _NONE_LEFT)
                else:
                    self.values[scored.name, name] = risks

    def _resampled(self, name: str, estimator: Estimator) -> Estimates:
        trial, fitter, dataset = self.trial, self.fitter, self.dataset
        if estimator.method == "loo" and trial.situation.setting.whole:
            if name not in trial.computed_once:
                trial.computed_once[name] = _once(trial, dataset, estimator, name)
            if (once := trial.computed_once[name]) is not None:
                if fitter.first == 0:
                    fitter.log.merge(once[1])
                    fitter.note_exact(name)
                return once[0]
        return resampled(fitter, dataset, self.seeds, estimator, name)

    def _mallows(self, name: str, prediction: Prediction) -> None:
        trial, train = self.trial, self.dataset.train
        squared = next((loss for loss in trial.losses if loss.name == "squared"), None)
        if not isinstance(trial.population, Synthetic):
            for role in (name, "in_sample_risk"):
                self.fitter.note_obstacle(role, "this needs a population whose noise is known")
        elif squared is not None and trial.integration is not None:
            truth = trial.population.truth(train.x.reshape(train.y.size, train.x.shape[2]))
            noise = truth.variance.reshape(train.y.shape).mean(axis=1, keepdims=True)
            distance = squared.mean(prediction["number"], truth.mean.reshape(train.y.shape))
            self.values["squared", "in_sample_risk"] = noise + distance
            counts = np.array([traits.coefficients for traits in trial.integration.traits], float)
            unfit = np.flatnonzero(np.isnan(counts)).tolist()
            self.fitter.note_obstacle(name, "Cp needs unpenalised least squares", unfit)
            # Where the population's noise is not known exactly, that at the training inputs serves.
            variance = trial.integration.exact_noise(squared) or noise
            penalty = 2 * variance * np.minimum(counts, len(train)) / len(train)
            self.values["squared", name] = self.values["squared", "empirical_risk"] + penalty

    def _other_fits(self, points: dict[str, Array]) -> None:
        rows = self.dataset.rows
        if "validation" in rows:
            refit = self._fit(
                "refit", rows["train"] + rows["validation"], ["test", "held_out"], points
            )
            self._score("refit_test_risk", refit, "test")
            self._score("refit_risk", refit, "held_out")
        if self.trial.minimiser is not None:
            self._fit("minimiser", rows["train"], [], points)

    def _on_a_table(self, fitted: dict[str, Prediction]) -> None:
        """Two fits to disjoint training sets differ by twice the variance."""
        rows = self.dataset.rows
        if "held_out" not in rows:
            self.fitter.note_obstacle("true_risk", _NONE_LEFT)
        if "twin" not in rows:
            self.fitter.note_obstacle("twin", "two disjoint training sets leave no rows over")
        elif self._needs_twin:
            one, other = fitted["shared"], self._fit("twin", rows["twin"], ["shared"], {})["shared"]
            if "number" in one:
                gap = one["number"] - other["number"]
                self.values["squared", "variance"] = (gap**2).mean(axis=-1) / 2
            if "label" in one:
                differs = np.minimum(np.abs(one["label"] - other["label"]), 1.0)
                self.values["zero_one", "pair_disagreement"] = differs.mean(axis=-1)


def _once(
    trial: Trial, dataset: Dataset, estimator: Estimator, role: str
) -> tuple[Estimates, Log] | None:
    """Leave-one-out on all of a table, unless the fits depend on their seed."""
    fitter, train = Fitter(trial.learner, trial.population, trial.losses), dataset.train
    if not trial.shortcut:
        rows = np.arange(len(train))[None]
        fit, rest = train.take(rows[:, 1::2]), {"rest": train.take(rows[:, ::2]).x}
        one, other = (fitter.fit(fit, rest, np.array([seed]), role)["rest"] for seed in (0, 1))
        if not all(np.array_equal(one[key], other[key], equal_nan=True) for key in one):
            return None
    fitter = replace(fitter, log=Log())
    return resampled(fitter, dataset, np.zeros(1, np.int64), estimator, role), fitter.log
