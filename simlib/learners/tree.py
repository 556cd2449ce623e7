"""Decision trees. Growth is greedy, so one deep tree holds every shallower one."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from simlib.arrays import Array
from simlib.compiled import kernel
from simlib.learners.parameters import Parameter, whole
from simlib.learners.protocol import Fitted, Learner, Point, Training, query_of
from simlib.study import limits

_UNLIMITED = 100_000


class Tree(Learner):
    parameters: ClassVar[dict[str, Parameter]] = {
        "depth": whole(0, 1_000, default=None, direction=1),
        "min_leaf": whole(1, limits.ROWS, default=1, direction=-1),
    }
    targets = ("numbers", "classes")
    scaled_on_tables = False

    @classmethod
    def shared_work(cls, point: Point) -> Hashable:
        return point["min_leaf"]

    def predict(self, train: Training, queries: Sequence[Array]) -> Fitted:
        depths = np.array([_UNLIMITED if p["depth"] is None else p["depth"] for p in self.path])
        fits, channels = len(train.y), max(len(self.task.classes), 1)
        values = [np.empty((fits, len(depths), query.shape[1], channels)) for query in queries]
        # scikit-learn's trees see inputs in single precision.
        x, *points = (np.ascontiguousarray(each, np.float32) for each in (train.x, *queries))
        for fit in range(fits):
            tree, at_node = self._grow(x[fit], train.y[fit], depths.max(), train.seeds[fit])
            links = np.stack([tree.children_left, tree.children_right, tree.feature])
            nodes = links, np.array(tree.threshold), at_node
            for query, result in zip(points, values, strict=True):
                _descend(*nodes, query_of(query, fit), depths, np.argsort(depths), result[fit])
        return Fitted([self.outputs_of(each) for each in values])

    def seconds(self, rows: int, points: int) -> float:
        return 6e-4 + 1.5e-6 * rows * self.task.dimension

    def _grow(self, x: Array, y: Array, depth: int, seed: int) -> tuple[Any, Array]:
        """The tree, and what each node predicts, ``(nodes, channels)``."""
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        model = (DecisionTreeClassifier if self.task.classes else DecisionTreeRegressor)(
            max_depth=max(int(depth), 1),
            min_samples_leaf=self.path[0]["min_leaf"],
            random_state=int(seed),
        )
        with config_context(skip_parameter_validation=True):
            tree = model.fit(x, y, check_input=False).tree_
        at_node = np.zeros((tree.node_count, max(len(self.task.classes), 1)))
        at_node[:, model.classes_.astype(int) if self.task.classes else [0]] = tree.value[:, 0]
        return tree, at_node


@kernel
def _descend(
    links: Array, cuts: Array, at_node: Array, x: Array, depths: Array, order: Array, result: Array
) -> None:
    """`links` holds each node's left child, right child and input; a leaf's children are -1."""
    for q in range(len(x)):
        node = depth = 0
        for p in order:
            while depth < depths[p] and links[0, node] >= 0:
                node = links[int(x[q, links[2, node]] > cuts[node]), node]
                depth += 1
            for channel in range(at_node.shape[1]):
                result[p, q, channel] = at_node[node, channel]
