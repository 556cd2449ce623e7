"""Least squares on a design matrix, with every ridge penalty from one decomposition."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from simlib.arrays import Array
from simlib.learners.protocol import Fitted, Learner, Prediction, Training

_HIGH_LEVERAGE = 1 - 1e-4  # past this, residual / (1 - leverage) has lost too many digits


@dataclass(frozen=True)
class Decomposition:
    """A batch of centred designs as U diag(s) Vt, with s set to zero past each one's rank."""

    centre: Array
    mean: Array
    u: Array
    s: Array
    vt: Array
    projection: Array  # of the centred y on U, (fits, 1, components)

    def predict(self, gains: Array, design: Array) -> Array:
        """For a solution of `gains`, ``(fits, path, components)``, times the projection."""
        coefficients = (gains * self.projection) @ self.vt
        return self.mean + coefficients @ (design - self.centre).swapaxes(1, 2)

    def fitted(self, gains: Array) -> Array:
        return self.mean + (gains * self.s * self.projection) @ self.u.swapaxes(1, 2)

    def ridge(self, alphas: Array) -> Array:
        """The gains of each penalty. With none, they give the solution of minimum norm."""
        return self.s / np.where(self.s > 0, self.s**2 + alphas[:, None], 1.0)


def decompose(design: Array, y: Array, intercept: bool) -> Decomposition:
    fits, _, columns = design.shape
    centre, mean = np.zeros((fits, 1, columns)), np.zeros((fits, 1, 1))
    if intercept:
        # Subtracting one row first leaves a constant column at exactly zero.
        shifted = design - design[:, :1]
        offset = shifted.mean(axis=1, keepdims=True)
        centre, design = design[:, :1] + offset, shifted - offset
        mean = y.mean(axis=1)[:, None, None]
    finite = np.isfinite(design).all(axis=(1, 2), keepdims=True)
    design, mean = np.where(finite, design, 0.0), np.where(finite, mean, np.nan)
    # With the longest columns first, the small singular values of a graded design stay accurate.
    lengths = np.linalg.norm(design, axis=1, keepdims=True)
    order = np.argsort(-lengths, axis=2, stable=True)
    u, s, vt = np.linalg.svd(np.take_along_axis(design, order, 2), full_matrices=False)
    vt = np.take_along_axis(vt, np.argsort(order, axis=2), 2)
    # A column in small units is no sign of collinearity, so rank is judged on unit columns.
    for fit in np.flatnonzero((s <= 1e-10 * s[:, :1]).any(axis=1)):
        unit_columns = design[fit] / np.where(lengths[fit] > 0, lengths[fit], 1.0)
        s[fit, np.linalg.matrix_rank(unit_columns) :] = 0.0
    return Decomposition(centre, mean, u, s[:, None], vt, (y[:, None] - mean) @ u)


class LeastSquares(Learner):
    """A path of penalties `alpha` on one design. The intercept is never penalised."""

    has_shortcut = True
    releases_gil = True

    @abstractmethod
    def design(self, x: Array) -> Array:
        """The columns to fit on, along the last axis, without the constant."""

    @property
    def intercept(self) -> bool:
        return bool(self.path[0].get("intercept", True))

    @property
    def alphas(self) -> Array:
        return np.array([point["alpha"] for point in self.path])

    def predict(self, train: Training, queries: Sequence[Array]) -> Fitted:
        parts = decompose(self.design(train.x), train.y, self.intercept)
        gains = parts.ridge(self.alphas)
        values = [
            parts.fitted(gains) if query is train.x else parts.predict(gains, self.design(query))
            for query in queries
        ]
        return Fitted([{"number": each} for each in values])

    def leave_one_out(self, train: Training) -> Prediction:
        design, y = self.design(train.x), train.y
        parts = decompose(design, y, self.intercept)
        gains = parts.ridge(self.alphas)
        leverage = self.intercept / y.shape[1] + (gains * parts.s) @ (parts.u**2).swapaxes(1, 2)
        result = y[:, None] - (y[:, None] - parts.fitted(gains)) / np.maximum(1 - leverage, 1e-300)
        doubtful = (leverage > _HIGH_LEVERAGE).any(axis=1)
        for row in np.flatnonzero(doubtful.any(axis=0)):
            fits = np.flatnonzero(doubtful[:, row])
            rest = np.delete(design[fits], row, 1), np.delete(y[fits], row, 1)
            refit = decompose(*rest, self.intercept)
            left_out = design[fits, row : row + 1]
            result[fits, :, row] = refit.predict(refit.ridge(self.alphas), left_out)[..., 0]
        return {"number": result}

    def best_in_class(self, x: Array, mean: Array) -> Callable[[Array], Array] | None:
        if self.alphas.all():
            return None
        design = self.design(x)
        centre, level = design.mean(axis=0) * self.intercept, mean.mean() * self.intercept
        lengths = np.maximum(np.linalg.norm(design - centre, axis=0), 1e-300)
        unit = (design - centre) / lengths
        coefficients = np.linalg.lstsq(unit.T @ unit, unit.T @ (mean - level))[0] / lengths
        return lambda at: np.tile(
            level + (self.design(at) - centre) @ coefficients, (len(self.path), 1)
        )

    def seconds(self, rows: int, points: int) -> float:
        columns = self.design(np.ones((1, self.task.dimension))).shape[-1]
        return 2e-5 + 3e-9 * columns * (rows * min(rows, columns) + points * len(self.path) ** 0.5)
