"""Polynomials in one input: least squares, or ridge on the raw powers."""

from collections.abc import Hashable, Sequence
from typing import ClassVar

import numpy as np

from simlib.arrays import Array
from simlib.learners import polynomial_kernels as kernels
from simlib.learners.parameters import Parameter, penalty, whole
from simlib.learners.protocol import Fitted, Learner, Point, Prediction, Task, Training, Traits
from simlib.learners.ridge_polynomial import RidgePolynomial

MAX_DEGREE = 100


class Polynomial(Learner):
    parameters: ClassVar[dict[str, Parameter]] = {
        "degree": whole(0, MAX_DEGREE, direction=1),
        "alpha": penalty(),
    }
    inputs = 1
    scaled_on_tables = False
    failure = "there were fewer distinct inputs than coefficients"
    has_shortcut = True
    releases_gil = True
    keeps_class = True

    def __init__(self, path: list[Point], task: Task) -> None:
        super().__init__(path, task)
        self._degrees = [point["degree"] for point in path]
        self._highest = max(self._degrees)

    @classmethod
    def shared_work(cls, point: Point) -> Hashable:
        return point["degree"] if point["alpha"] and point["degree"] else None

    @classmethod
    def build(cls, path: list[Point], task: Task) -> Learner:
        return (cls if cls.shared_work(path[0]) is None else RidgePolynomial)(path, task)

    def predict(self, train: Training, queries: Sequence[Array]) -> Fitted:
        x, y = _column(train.x), np.ascontiguousarray(train.y)
        recurrences = kernels.fit(x, y, self._highest)
        return Fitted(
            [
                self._on_path(
                    kernels.fitted_values(x, y, self._highest, False)
                    if query is train.x
                    else kernels.evaluate(recurrences, _column(query), self._highest)
                )
                for query in queries
            ]
        )

    def leave_one_out(self, train: Training) -> Prediction:
        x, y = _column(train.x), np.ascontiguousarray(train.y)
        return self._on_path(kernels.fitted_values(x, y, self._highest, True))

    def obstacle(self, index: int, rows: int) -> str | None:
        degree = self._degrees[index]
        if degree >= rows:
            return f"degree {degree} needs {degree + 1} training rows, and there are {rows}"
        return None

    def traits(self, index: int) -> Traits:
        degree = self._degrees[index]
        return Traits(degree, all_polynomials=True, coefficients=degree + 1, minimises="squared")

    def seconds(self, rows: int, points: int) -> float:
        return 1e-9 * (rows + points) * (self._highest + 1)

    def _on_path(self, every_degree: Array) -> Prediction:
        if self._degrees == list(range(self._highest + 1)):
            return {"number": every_degree}
        return {"number": every_degree.take(self._degrees, axis=1)}


def _column(x: Array) -> Array:
    return np.ascontiguousarray(x[..., 0])
