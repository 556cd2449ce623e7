"""A user's model: a class, a function that makes an estimator, or an estimator object."""

import inspect
from typing import Any

from simlib.errors import InputError, suggest
from simlib.learners.adapter import Adapter, Prototype
from simlib.learners.protocol import Point, Task

# Parameters of scikit-learn whose larger values give a simpler model.
SIMPLIFYING = frozenset(
    {"alpha", "ccp_alpha", "l2_regularization", "min_samples_leaf", "min_samples_split"}
    | {"n_neighbors", "reg_alpha", "reg_lambda", "reg_param", "var_smoothing"}
)


class UsersModel(Adapter):
    def __init__(self, path: list[Point], task: Task, source: Any) -> None:
        super().__init__(path, task)
        self.source = source

    def make(self, point: Point) -> Any:
        if not self._is_object:
            return self.source(**point)
        from sklearn.base import clone

        model = clone(self.source, safe=False)
        return model.set_params(**point) if point else model

    @property
    def is_pipeline(self) -> bool:
        """Whether it is, or wraps, a pipeline, and so prepares its own columns."""
        return self._holds("Pipeline")

    @property
    def picks_columns(self) -> bool:
        return self._holds("ColumnTransformer")

    def seconds(self, rows: int, points: int) -> float:
        parts = [part for one in self.prototypes for part in (one.model, *one.nested.values())]
        trees = sum(_ensemble_seconds(part, rows, self.task) for part in parts)
        return trees + super().seconds(rows, points)

    def check(self) -> None:
        """Refuse what could never work. A model that fails as it is fitted is reported later."""
        if not self._is_object and not callable(self.source):
            raise InputError("is not an estimator, a class or a function. Name one of those.")
        self._check_names()
        for prototype in self.prototypes:
            if not prototype.error:
                self._check_model(prototype)

    @property
    def _is_object(self) -> bool:
        return hasattr(self.source, "fit") and not isinstance(self.source, type)

    def _holds(self, class_name: str) -> bool:
        parts = [part for one in self.prototypes for part in (one.model, *one.nested.values())]
        return any(base.__name__ == class_name for part in parts for base in type(part).__mro__)

    def _check_names(self) -> None:
        if self._is_object:
            names = list(self.source.get_params()) if hasattr(self.source, "get_params") else []
        else:
            parameters = inspect.signature(self.source).parameters.values()
            for each in parameters:
                named = each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
                if named and each.default is each.empty and each.name not in self.path[0]:
                    raise InputError(f"needs {each.name}. Add it, under params if it is a list.")
            if any(each.kind is each.VAR_KEYWORD for each in parameters):
                return
            names = [each.name for each in parameters]
        for name in self.path[0]:
            if name not in names:
                raise InputError(f"is not a parameter. {suggest(name, names)}", (name,))

    def _check_model(self, prototype: Prototype) -> None:
        model = prototype.model
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError("does not give an estimator. Return an object with fit and predict.")
        needs_probabilities = self.task.classes and self.task.outputs != {"label"}
        if needs_probabilities and not hasattr(model, "predict_proba"):
            raise InputError("has no predict_proba, which this loss needs. Use zero_one loss.")
        kind = _estimator_type(model)
        if kind == ("regressor" if self.task.classes else "classifier"):
            target = "classes" if self.task.classes else "numbers"
            raise InputError(
                f"is a {kind}, and the target holds {target}. Change the model, or the data's task."
            )
        try:
            if getattr(model, "_parameter_constraints", None):
                model._validate_params()
        except ValueError as error:
            named = tuple(name for name in self.path[0] if f"'{name}'" in str(error))
            raise InputError(f"{error} Change it.", named[:1]) from None


def task_of(source: Any) -> str | None:
    """The task that a class's or a function's estimator is made for, if it says."""
    kind = _estimator_type(Prototype(lambda _: source(), {}).model)
    return {"regressor": "regression", "classifier": "classification"}.get(kind or "")


def _ensemble_seconds(model: Any, rows: int, task: Task) -> float:
    """Roughly what the trees of scikit-learn's ensembles cost. Anything else counts as none."""
    name, cells = type(model).__name__, rows * task.dimension
    trees = getattr(model, "n_estimators", None)
    if name.startswith("HistGradientBoosting"):
        trees = model.max_iter * (len(task.classes) if len(task.classes) > 2 else 1)
        leaves = min(model.max_leaf_nodes or rows, rows / max(model.min_samples_leaf, 1))
        return trees * (3e-4 + leaves * (2e-5 + 2e-6 * task.dimension) + 4e-9 * cells)
    if not isinstance(trees, int):
        return 0.0
    return trees * (7e-4 + cells * (1e-7 if name.startswith("ExtraTrees") else 5e-7))


def _estimator_type(model: Any) -> str | None:
    try:
        return model.__sklearn_tags__().estimator_type
    except AttributeError:
        return None
