"""The schema of an experiment's ``risks``."""

from typing import Annotated

from pydantic import Field

from simlib.errors import InputError, suggest
from simlib.study import fields, limits
from simlib.study.fields import Section, Sizes, count, one_of, size

METHODS = ("empirical", "validation", "cv", "loo", "test", "holdout", "cp")
_TAKEN_BY_RULES = ("true", "excess", "oracle", "refit", "in_sample", "approximation", "estimation")


class Estimator(Section):
    """A way to estimate a model's risk from its data."""

    method: Annotated[str, fields.checked(one_of(METHODS), "string", enum=list(METHODS))] | None = (
        None
    )
    """By default cv with folds, holdout with holdout, and otherwise the label."""
    folds: Annotated[int | str, size(2, limits.ROWS)] | None = None
    """The number of folds. By default the experiment's."""
    repeats: Annotated[int, count(1, 100)] = 1
    """How many times the rows are split into folds anew."""
    holdout: Annotated[int | str, size(1, limits.ROWS)] | None = None
    """How many of the n rows are held out."""
    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of each split's training rows that is used."""
    interval: bool = False
    """Also measure the naive standard error, its coverage and the terms' covariance."""
    sizes: Sizes | None = None
    """The sample sizes at which it runs. By default all of them."""


def with_methods(risks: dict[str, Estimator]) -> dict[str, Estimator]:
    """The estimators, checked, each with its method filled in."""
    fields.check_identifiers(risks, _TAKEN_BY_RULES)
    fields.check_labels(risks)
    return {label: _with_method(label, estimator) for label, estimator in risks.items()}


def _with_method(label: str, estimator: Estimator) -> Estimator:
    implied = "holdout" if estimator.holdout else "cv" if estimator.folds else label
    method = estimator.method or implied
    if method not in METHODS:
        cure = f"Give it folds or holdout, or rename it. {suggest(label, METHODS)}"
        raise InputError(f"is not a risk estimator. {cure}", (label,))
    if label in METHODS and label != method:
        raise InputError(f"is the name of another estimator than {method}. Rename it.", (label,))
    if method == "holdout" and estimator.holdout is None:
        raise InputError("needs a number of rows. Write {holdout: 10}.", (label,))
    applies_to = {
        "folds": ("cv",),
        "holdout": ("holdout",),
        "repeats": ("cv",),
        "fraction": ("cv", "holdout"),
        "interval": ("cv", "loo"),
    }
    for key, methods in applies_to.items():
        if getattr(estimator, key) != Estimator.model_fields[key].default and method not in methods:
            raise InputError(f"does not apply to {method}. Remove it.", (label, key))
    return estimator.model_copy(update={"method": method})
