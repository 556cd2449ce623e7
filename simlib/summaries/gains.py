"""A model's risks over shared folds, and what one model gains over another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simlib.arrays import Array

WORTHWHILE = 0.05
RULED_OUT = 0.10


@dataclass(frozen=True)
class Candidate:
    """One grid point. `all` and `half` are ``(repeats, folds)``, and `inner` is ``(folds,)``."""

    model: str
    point: dict[str, Any]
    varying: tuple[str, ...]
    all: Array
    half: Array
    inner: Array

    @property
    def risk(self) -> float:
        return float(self.all.mean())

    @property
    def se(self) -> float:
        return fold_error(self.all)

    @property
    def name(self) -> str:
        settings = ", ".join(f"{key} = {self.point[key]}" for key in self.varying)
        return f"{self.model} ({settings})" if settings else self.model


@dataclass(frozen=True)
class Gain:
    """A fall in risk, as a share of the risk before."""

    share: float = np.nan
    se: float = np.nan

    @property
    def answer(self) -> str:
        if self.share >= WORTHWHILE and self.share > 2 * self.se:
            return "yes"
        if self.share < WORTHWHILE and self.share + 2 * self.se < RULED_OUT:
            return "no"
        return "unsure"


def fold_error(risks: Array) -> float:
    """The usual standard error of a mean over ``(repeats, folds)``. Repeats do not shrink it."""
    folds = risks.shape[1]
    return float(np.sqrt(risks.var(axis=1, ddof=1).mean() / folds)) if folds > 1 else np.nan


def gain(before: Array, after: Array, negligible: float = 0.0) -> Gain:
    """From paired risks, ``(repeats, folds)``. A risk up to `negligible` is only rounding.

    Folds share training rows, so the differences between models are correlated. The variance of
    their mean is therefore Nadeau and Bengio's: s² (1 / terms + scored rows / fitted rows).
    """
    differences, folds = before - after, before.shape[1]
    if folds < 2 or not np.isfinite(differences).all():
        return Gain()
    if before.mean() <= negligible:
        return Gain(0.0, 0.0)
    variance = differences.var(ddof=1) * (1 / differences.size + 1 / (folds - 1))
    return Gain(float(differences.mean() / before.mean()), float(variance**0.5 / before.mean()))
