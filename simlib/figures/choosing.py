"""Which few of many candidates a figure shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simlib.figures.series import floats, is_heavy, least, shown
from simlib.figures.view import CANDIDATE, FAMILY, RICHNESS, SIZE, View, of, within

# A candidate under- or overfits if its risk passes the best by this share, and by more than chance.
_CLEARLY_WORSE = 0.05
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Example:
    """A candidate's row of risk, and what it is an example of."""

    role: str
    score: pd.DataFrame

    @property
    def name(self) -> str:
        return str(self.score[CANDIDATE].iloc[0])


def examples_of(view: View, scores: pd.DataFrame, most: int) -> list[Example]:
    """Of one setting: each family's simplest, best and richest, or else only its best."""
    families = [rows for _, rows in scores.groupby(FAMILY, sort=False)]
    empirical = within(of(view.known, "empirical_risk"), scores.iloc[0], view.settings)
    fit = dict(zip(empirical[CANDIDATE], shown(empirical), strict=True))
    examples = [example for rows in families for example in _range_of(rows, fit)]
    if len(families) > 1:
        examples = [Example("Tuned", e.score) if e.role == "Best" else e for e in examples]
    if len(examples) <= most:
        return examples
    return [Example("", row) for row in _lowest([least(rows) for rows in families], most)]


def contrasting(scores: pd.DataFrame, most: int) -> list[str]:
    """Over the sizes: a simple and a complex candidate of each family, as space allows."""
    if scores[CANDIDATE].nunique() <= min(most, 3):
        return list(dict.fromkeys(scores[CANDIDATE]))
    families = [rows for _, rows in scores.groupby(FAMILY, sort=False)]
    both = [name for rows in families for name in _pair(rows)]
    if len(both) <= most:
        return both
    finishers = [least(rows[rows["n"] == rows["n"].max()]) for rows in families]
    return [row[CANDIDATE].iloc[0] for row in _lowest(finishers, most)]


def leading(scores: pd.DataFrame, settings: list[str], most: int) -> list[str]:
    """All candidates or, if they are too many, those that lead their family in some setting."""
    every = list(dict.fromkeys(scores[CANDIDATE]))
    if len(every) <= most:
        return every
    ranked = scores.sort_values("estimate", kind="stable")
    winners = ranked.drop_duplicates(settings)[CANDIDATE]
    leaders = ranked.drop_duplicates([FAMILY, *settings])
    order = [*winners, *leaders.drop_duplicates(FAMILY)[CANDIDATE], *leaders[CANDIDATE]]
    kept = list(dict.fromkeys(order))[:most]
    return [name for name in every if name in kept]


def only(rows: pd.DataFrame, chosen: list[str], how: str) -> tuple[pd.DataFrame, list[str]]:
    """The chosen candidates' rows, and a note of the rest."""
    return rows[rows[CANDIDATE].isin(chosen)], left_out(len(chosen), rows, how)


def left_out(count: int, rows: pd.DataFrame, how: str) -> list[str]:
    total = rows[CANDIDATE].nunique()
    return [f"It shows {count} of the {total} candidates: {how}."] if count < total else []


def best_overall(view: View, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rows of each family's candidate that ranks best on average, and a note of the rest."""
    scores = view.scores()
    scores = scores[scores[CANDIDATE].isin(rows[CANDIDATE].unique())]
    if scores[CANDIDATE].nunique() <= 2:
        return rows, []
    scores = scores.assign(rank=scores.groupby(view.settings)["estimate"].rank())
    ranks = scores.groupby([FAMILY, CANDIDATE], sort=False)["rank"].agg(["size", "mean"])
    ranks = ranks.sort_values(["size", "mean"], ascending=[False, True], kind="stable")
    chosen = ranks.reset_index().drop_duplicates(FAMILY)[CANDIDATE]
    return only(rows, list(chosen), "the best of each model")


def telling_size(
    scores: pd.DataFrame, steady: float | None = None, n_at: float = 0
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of one size at which the most candidates have a risk, and a note of the rest.

    Parameters
    ----------
    steady : if given, prefers sizes where the best and this share of all have no heavy tails
    n_at : picks among the sizes that qualify, from 0 for the least to 1 for the greatest
    """
    sizes = [rows for _, rows in scores.groupby(SIZE, sort=False)]
    fullest = [rows for rows in sizes if len(rows) == max(map(len, sizes))]
    if steady is not None:
        calm = [r for r in fullest if not is_heavy(least(r))[0] and (~is_heavy(r)).mean() >= steady]
        fullest = calm or fullest[-1:]
    notes = [f"It shows 1 of the {len(sizes)} sample sizes."] if len(sizes) > 1 else []
    return fullest[int(n_at * (len(fullest) - 1))], notes


def _lowest(rows: list[pd.DataFrame], most: int) -> list[pd.DataFrame]:
    """Those with the least risks, in their own order, so that the winner is never left out."""
    order = np.argsort([floats(row, "estimate")[0] for row in rows], kind="stable")
    return [rows[place] for place in sorted(order[:most])]


def _range_of(rows: pd.DataFrame, fit: dict[str, float]) -> list[Example]:
    """A family's simplest, best and richest. `fit` has the empirical risks that are known."""
    rows = rows.sort_values(RICHNESS, kind="stable")
    if len(rows) == 1:
        return [Example("", rows)]
    place = int(np.argmin(floats(rows, "estimate")))
    best, simplest, richest = rows.iloc[[place]], rows.iloc[:1], rows.iloc[-1:]
    examples = [Example("Best", best)]
    if place > 0:
        examples.insert(0, Example("Underfit" if _worse(simplest, best) else "Simplest", simplest))
    if place < len(rows) - 1:
        # A fit that is worse on its own rows too has run away, which is not overfitting.
        own, lowest = (fit.get(row[CANDIDATE].iloc[0], np.nan) for row in (richest, best))
        overfits = _worse(richest, best) and not own > lowest + _ROUNDING
        examples.append(Example("Overfit" if overfits else "Richest", richest))
    return examples


def _worse(row: pd.DataFrame, best: pd.DataFrame) -> bool:
    risk, lowest = floats(row, "estimate")[0], floats(best, "estimate")[0]
    chance = 2 * np.hypot(floats(row, "mcse")[0], floats(best, "mcse")[0])
    if is_heavy(row)[0]:
        chance = 0.0
    return bool(risk - lowest > np.max([_CLEARLY_WORSE * abs(lowest), chance, _ROUNDING]))


def _pair(rows: pd.DataFrame) -> list[str]:
    """The best at the least and at the greatest size or, if that is one, it and the far end."""
    ends = [least(rows[rows["n"] == n]) for n in (rows["n"].min(), rows["n"].max())]
    ranks = dict(zip(rows[RICHNESS], rows[CANDIDATE], strict=True))
    chosen = {end[RICHNESS].iloc[0] for end in ends}
    if len(chosen) == 1:
        chosen.add(min(ranks) if min(ranks) not in chosen else max(ranks))
    return [ranks[rank] for rank in sorted(chosen)]
