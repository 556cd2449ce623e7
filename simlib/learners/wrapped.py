"""The built-in models that are scikit-learn's, under this project's parameter names."""

from typing import Any, ClassVar

from simlib.learners.adapter import Adapter, Prototype
from simlib.learners.parameters import Parameter, choice, number, penalty, switch, whole
from simlib.learners.protocol import Point, Training


class Lasso(Adapter):
    """`alpha` means what it does in scikit-learn's `Lasso`."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "alpha": number(1e-300, default=1.0, direction=-1),
        "intercept": switch(True),
    }
    targets = ("numbers",)

    def make(self, point: Point) -> Any:
        from sklearn.linear_model import Lasso

        return Lasso(point["alpha"], fit_intercept=point["intercept"], max_iter=10_000, tol=1e-6)


class Logistic(Adapter):
    """Minimises the summed log loss plus alpha / 2 times the squared coefficients: C = 1 / alpha."""

    parameters: ClassVar[dict[str, Parameter]] = {"alpha": penalty(), "intercept": switch(True)}
    targets = ("classes",)

    def make(self, point: Point) -> Any:
        from sklearn.linear_model import LogisticRegression

        strength = 1 / point["alpha"] if point["alpha"] else float("inf")
        return LogisticRegression(
            C=strength, fit_intercept=point["intercept"], max_iter=1_000, tol=1e-7
        )

    def seconds(self, rows: int, points: int) -> float:
        return 3 * super().seconds(rows, points)

    def _fit(self, prototype: Prototype, train: Training, fit: int) -> Any:
        if train.y[fit].min() == train.y[fit].max():  # the likelihood's limit is that one class
            from sklearn.dummy import DummyClassifier

            prototype = Prototype(lambda _: DummyClassifier(), {})
        return super()._fit(prototype, train, fit)


class NaiveBayes(Adapter):
    """Gaussian naive Bayes."""

    targets = ("classes",)

    def make(self, point: Point) -> Any:
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB()


class Network(Adapter):
    """One hidden layer, trained by L-BFGS from a random start."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "hidden": whole(1, 10_000, default=10, direction=1),
        "alpha": penalty(1e-4),
        "iterations": whole(1, 1_000_000, default=200, direction=1),
        "activation": choice("tanh", "relu", "logistic"),
    }

    def make(self, point: Point) -> Any:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        return (MLPClassifier if self.task.classes else MLPRegressor)(
            hidden_layer_sizes=(point["hidden"],),
            activation=point["activation"],
            alpha=point["alpha"],
            solver="lbfgs",
            max_iter=point["iterations"],
        )

    def seconds(self, rows: int, points: int) -> float:
        return sum(p["iterations"] * (2.5e-4 + 2e-8 * rows * p["hidden"]) for p in self.path)
