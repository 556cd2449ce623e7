"""Least-squares polynomials of every degree at once.

Raw powers are hopelessly ill-conditioned, so each fit is written in the polynomials q_k that are
orthonormal on its own training inputs. They follow from a three-term recurrence,

    beta_k q_k(t) = (t - alpha_k) q_(k-1)(t) - beta_(k-1) q_(k-2)(t),

in t, the input centred and scaled. The fit of degree d is the sum of c_k q_k up to k = d, so one
pass gives all degrees. A fit is the array `recurrence`, with the rows below and a column a degree.
"""

import numpy as np

from simlib.arrays import Array
from simlib.compiled import kernel

ALPHA, BETA, COEFFICIENT, FRAME = range(4)  # FRAME holds the centre and the scale of t

_DRIFT = 1e-13  # of q_k towards the constant, past which orthogonality counts as lost
_BREAKDOWN = 1e-14  # a beta this small means that the distinct inputs are used up
_HIGH_LEVERAGE = 1 - 1e-4  # past this, residual / (1 - leverage) has lost too many digits


@kernel
def fit(x: Array, y: Array, degree: int) -> Array:
    """The recurrences of a batch, ``(fits, 4, degree + 2)``. `x` and `y` are ``(fits, rows)``."""
    recurrences = np.empty((len(x), 4, degree + 2))
    work = np.empty((degree + 3, x.shape[1]))
    for f in range(len(x)):
        _fit_one(x[f], y[f], degree, recurrences[f], work)
    return recurrences


@kernel
def evaluate(recurrences: Array, x: Array, degree: int) -> Array:
    """Every degree's predictions, ``(fits, degree + 1, points)``, at ``(fits or 1, points)``."""
    result = np.empty((len(recurrences), degree + 1, x.shape[1]))
    work = np.empty((3, x.shape[1]))
    for f in range(len(recurrences)):
        _evaluate_one(recurrences[f], x[f if len(x) > 1 else 0], result[f], work)
    return result


@kernel
def fitted_values(x: Array, y: Array, degree: int, leave_out: bool) -> Array:
    """The predictions at the training inputs, each with its own row left out if `leave_out`.

    They are read off the basis, because running the recurrence at an isolated training input
    magnifies rounding errors.
    """
    fits, rows = x.shape
    result = np.empty((fits, degree + 1, rows))
    recurrence, basis = np.empty((4, degree + 2)), np.empty((degree + 3, rows))
    residual, leverage = np.empty(rows), np.empty((degree + 1, rows))
    for f in range(fits):
        reached = _fit_one(x[f], y[f], degree, recurrence, basis)
        for i in range(rows):
            residual[i] = y[f, i]
            leverage[0, i] = 1 / rows
        for k in range(degree + 1):
            c = recurrence[COEFFICIENT, k]
            for i in range(rows):
                residual[i] -= c * basis[k, i]
                result[f, k, i] = y[f, i] - residual[i]
            if leave_out and k <= reached:
                if k:
                    for i in range(rows):
                        leverage[k, i] = leverage[k - 1, i] + basis[k, i] ** 2
                for i in range(rows):
                    result[f, k, i] = y[f, i] - residual[i] / (1 - leverage[k, i])
        if leave_out:
            for i in range(rows):
                if leverage[reached, i] > _HIGH_LEVERAGE:
                    _refit_without(x[f], y[f], i, degree, result[f])
    return result


@kernel
def _refit_without(x: Array, y: Array, row: int, degree: int, result: Array) -> None:
    rows = len(x) - 1
    other_x, other_y = np.empty(rows), np.empty(rows)
    for i in range(rows):
        other_x[i], other_y[i] = x[i + (i >= row)], y[i + (i >= row)]
    recurrence, values = np.full((4, degree + 2), np.nan), np.empty((degree + 1, 1))
    if rows:
        _fit_one(other_x, other_y, degree, recurrence, np.empty((degree + 3, rows)))
    _evaluate_one(recurrence, x[row : row + 1], values, np.empty((3, 1)))
    for k in range(degree + 1):
        result[k, row] = values[k, 0]


@kernel
def _fit_one(x: Array, y: Array, degree: int, recurrence: Array, work: Array) -> int:
    """Fill `recurrence`, and the first rows of `work` with the basis. Returns the degree reached.

    The plain recurrence is tried first. It is repeated with reorthogonalisation where it drifts.
    """
    rows = len(x)
    t, residual = work[degree + 1], work[degree + 2]
    centre = mean = spread = 0.0
    for i in range(rows):
        centre += x[i]
        mean += y[i]
    centre, mean = centre / rows, mean / rows
    for i in range(rows):
        spread += (x[i] - centre) ** 2
    scale = 1 / np.sqrt(spread / rows) if spread > 0 else 1.0
    constant = 1 / np.sqrt(rows)
    recurrence[FRAME, 0], recurrence[FRAME, 1] = centre, scale
    recurrence[ALPHA, 0], recurrence[BETA, 0] = constant, 0.0  # q_0 has no alpha, but a value
    recurrence[COEFFICIENT, 0] = mean / constant

    reached = 0
    for careful in (False, True):
        alpha = 0.0
        for i in range(rows):
            t[i] = (x[i] - centre) * scale
            alpha += t[i]
            residual[i] = y[i] - mean
            work[0, i] = constant
        alpha, beta, reached = alpha / rows, 0.0, 0
        for k in range(1, min(degree, rows - 1) + 1):
            new, last, before = work[k], work[k - 1], work[max(k - 2, 0)]
            for i in range(rows):
                new[i] = (t[i] - alpha) * last[i] - beta * before[i]
            if careful:
                _reorthogonalise(work, k)
            square = moment = projection = drift = 0.0
            for i in range(rows):
                square += new[i] * new[i]
                moment += new[i] * new[i] * t[i]
                projection += new[i] * residual[i]
                drift += new[i]
            beta = np.sqrt(square)
            if not beta > _BREAKDOWN or (not careful and abs(drift) * constant > _DRIFT * beta):
                break
            inverse = 1 / beta
            c = projection * inverse
            for i in range(rows):
                new[i] *= inverse
                residual[i] -= c * new[i]
            recurrence[ALPHA, k], recurrence[BETA, k], recurrence[COEFFICIENT, k] = alpha, beta, c
            alpha, reached = moment * inverse * inverse, k
        if reached == min(degree, rows - 1):
            break
    for k in range(reached + 1, degree + 1):
        recurrence[ALPHA, k] = recurrence[BETA, k] = recurrence[COEFFICIENT, k] = np.nan
    return reached


@kernel
def _reorthogonalise(basis: Array, k: int) -> None:
    """Take the earlier rows out of row k. Twice is enough."""
    for _ in range(2):
        for earlier in range(k):
            overlap = 0.0
            for i in range(basis.shape[1]):
                overlap += basis[k, i] * basis[earlier, i]
            for i in range(basis.shape[1]):
                basis[k, i] -= overlap * basis[earlier, i]


@kernel
def _evaluate_one(recurrence: Array, x: Array, result: Array, work: Array) -> None:
    t, last, before = work[0], work[1], work[2]
    centre, scale = recurrence[FRAME, 0], recurrence[FRAME, 1]
    constant, c = recurrence[ALPHA, 0], recurrence[COEFFICIENT, 0]
    for i in range(len(x)):
        t[i] = (x[i] - centre) * scale
        last[i], before[i] = constant, 0.0
        result[0, i] = c * constant
    for k in range(1, len(result)):
        alpha, beta = recurrence[ALPHA, k], recurrence[BETA, k - 1]
        inverse, c = 1 / recurrence[BETA, k], recurrence[COEFFICIENT, k]
        lower, higher = result[k - 1], result[k]
        for i in range(len(x)):
            before[i] = ((t[i] - alpha) * last[i] - beta * before[i]) * inverse
            higher[i] = lower[i] + c * before[i]
        last, before = before, last
