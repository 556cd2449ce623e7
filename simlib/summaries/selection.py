"""What each rule picks in each replicate, and what becomes of the pick."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simlib.arrays import Array, concatenated
from simlib.study.columns import CellColumns, Row
from simlib.summaries.notes import GIVEN_SUCCESS, Notes
from simlib.summaries.statistics import Statistics, describe
from simlib.summaries.stored import EVERY, NUMBERS_AT_ONCE, Stored, slices

_ON_POINTS = ("true_risk", "refit_risk", "optimism", "regret")
_ROUNDING = 1e-12  # relative: one fit reached by two ways, as a constant and as degree 0, is a tie


@dataclass(frozen=True)
class Picks:
    """One rule's picks among some models' grid points, which are numbered through the models.

    `values` holds each quantity of each replicate, and `counts` how often each point won.
    """

    models: list[Stored]
    loss: str
    rule: str
    values: dict[str, Array]
    counts: Array

    @property
    def shares(self) -> Array:
        return self.counts / max(self.counts.sum(), 1)

    @property
    def shared_points(self) -> bool:
        return any(m.facts.losses[self.loss].integration == "points" for m in self.models)

    @property
    def point_variance(self) -> float:
        each = [m.point_variance(self.loss, "excess_risk", "noise") for m in self.models]
        return float(self.shares @ np.concatenate(each))

    @property
    def is_wild(self) -> bool:
        """Whether it mostly picks where the true risk is known to have a heavy tail."""
        wild = [
            np.isin(np.arange(len(m.grid)), m.facts.losses[self.loss].wild) for m in self.models
        ]
        return self.rule != "oracle" and bool(self.shares @ np.concatenate(wild) > 0.5)


def rules_of(models: list[Stored], loss: str) -> list[str]:
    labels = [rule for m in models for rule in m.facts.rules if f"{rule}_risk" in m.names(loss)]
    return [*dict.fromkeys(labels), "oracle"]


def pick(models: list[Stored], loss: str, rule: str) -> Picks:
    """The least estimated risk wins, and ties go to the first listed."""
    points, replicates = sum(len(model.grid) for model in models), models[0].replicates
    estimate = "true_risk" if rule == "oracle" else f"{rule}_risk"
    of_the_pick = {"true_risk": "true_risk", "refit_risk": "refit_risk"}
    if any("test_risk" in model.facts.losses[loss].stored for model in models):
        of_the_pick["test_risk"] = "refit_test_risk"
    names = ("reported_risk", *of_the_pick, "optimism", "regret", "tied")
    values, counts = {name: np.empty(replicates) for name in names}, np.zeros(points, int)
    for part in slices(replicates, NUMBERS_AT_ONCE // points):
        estimates = _stacked(models, loss, estimate, part)
        least = np.fmin.reduce(estimates)
        winners = _ties(estimates, least)
        picked, gap = winners.argmax(axis=0), 0 * least  # the gap is NaN where nothing was picked
        counts += np.bincount(picked[gap == 0], minlength=points)
        values["reported_risk"][part] = gap + _at(estimates, picked)
        values["tied"][part] = gap + (winners.sum(axis=0) > 1)
        for name, source in of_the_pick.items():
            risks = _stacked(models, loss, source, part)
            values[name][part] = own = gap + _at(risks, picked)
            if name == "true_risk":
                best = np.fmin.reduce(risks)
                values["regret"][part] = np.where(_ties(own, best), 0.0, own - best)
    values["optimism"] = values["true_risk"] - values["reported_risk"]
    return Picks(models, loss, rule, values, counts)


def _ties(risks: Array, least: Array) -> Array:
    return risks <= least + _ROUNDING * np.abs(least)


def _at(risks: Array, picked: Array) -> Array:
    return np.take_along_axis(risks, picked[None], 0)[0]


def _stacked(models: list[Stored], loss: str, name: str, part: slice) -> Array:
    """Every grid point's values. They are NaN for a model that lacks the estimator."""

    def of(model: Stored) -> Array:
        if name.startswith("refit_") or name in model.names(loss):
            return model.values(loss, name, EVERY, part)
        return np.full((len(model.grid), part.stop - part.start), np.nan)

    return concatenated([of(model) for model in models])


def selection_rows(picks: Picks) -> Iterator[Row]:
    for name, values in picks.values.items():
        integrated = name in _ON_POINTS or (picks.rule, name) == ("oracle", "reported_risk")
        variance = picks.point_variance
        if name == "regret":  # the points' error cancels wherever the pick is the best
            variance *= 2 * np.mean(values > 0) ** 2
        elif (picks.rule, name) == ("oracle", "optimism"):
            variance = 0.0
        tail = "both" if name == "optimism" else "upper"
        tail = "none" if picks.loss == "zero_one" or name == "tied" else tail
        statistics = describe(values[None], tail, integrated and picks.shared_points, variance)
        statistics.heavy_tail |= picks.is_wild and name in ("true_risk", "optimism", "regret")
        yield {"rule": picks.rule, "quantity": name, **_with_note(statistics, picks, name)}


def _with_note(statistics: Statistics, picks: Picks, name: str) -> Row:
    row, first = next(statistics.rows()), picks.models[0]
    missing = first.replicates - row["replicates"]
    notes: list[str] = []
    if not row["replicates"]:
        estimate = "true_risk" if picks.rule == "oracle" else f"{picks.rule}_risk"
        needs = ("fit", "refit", name, "true_risk" * (name in _ON_POINTS), estimate)
        missing, notes = Notes(first.log, first.replicates).of(0, needs, 0, picks.loss)
    elif missing:
        notes = [GIVEN_SUCCESS]
    lacking = [m.label for m in picks.models if picks.rule not in (*m.facts.rules, "oracle")]
    notes += [f"without {', '.join(lacking)}, for which it was not computed"] * bool(lacking)
    return {**row, "failed": missing, "note": "; ".join(notes)}


def pick_rows(picks: Picks, columns: CellColumns) -> Iterator[Row]:
    total = int(picks.counts.sum())
    points = [(model.label, point) for model in picks.models for point in model.grid]
    for (label, point), count in zip(points, picks.counts.tolist(), strict=True):
        share = count / total if total else np.nan
        yield {
            "rule": picks.rule,
            "picked_model": label,
            **columns.of_point(label, point),
            "count": count,
            "share": share,
            "mcse": np.sqrt(share * (1 - share) / (total - 1)) if total > 1 else np.nan,
        }
