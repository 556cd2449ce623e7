"""Repeats the target of an input that it has seen. Elsewhere it says 0, or the first class."""

from collections.abc import Sequence

import numpy as np

from simlib.arrays import Array
from simlib.learners.knn import neighbours
from simlib.learners.protocol import Fitted, Learner, Training, query_of


class Memoriser(Learner):
    targets = ("numbers", "classes")
    releases_gil = True

    def predict(self, train: Training, queries: Sequence[Array]) -> Fitted:
        predictions = []
        for query in queries:
            recalled = np.empty((len(train.y), len(self.path), query.shape[1]))
            for fit, (x, y) in enumerate(zip(train.x, train.y, strict=True)):
                points = query_of(query, fit)
                nearest = neighbours(x, points, 1)[0]
                recalled[fit] = np.where((x[nearest] == points).all(axis=1), y[nearest], 0.0)
            predictions.append(self.outputs_of(self.channels(recalled)))
        return Fitted(predictions)

    def seconds(self, rows: int, points: int) -> float:
        return 2e-5 + 1e-9 * points * (100 + rows * max(self.task.dimension - 1, 0))
