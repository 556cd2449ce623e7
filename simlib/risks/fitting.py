"""Fits of one learner to a batch of replicates, with every failure put on record."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from simlib.arrays import Array
from simlib.learners import Learner, Prediction, Problem, Training
from simlib.losses import Loss
from simlib.losses.classes import CLIP
from simlib.populations import Population, Rows
from simlib.populations.protocol import Split
from simlib.risks.log import Incident, Log

_NUMBERS_AT_ONCE = 2_000_000  # in the training sets of one call


def derived_seeds(seed: int | Array, role: str, numbers: Sequence[int] | Array) -> Array:
    """A 32-bit seed for each `seed` and each number, ``(seeds, numbers)``."""
    base = np.atleast_1d(np.asarray(seed % 2**32, np.uint64))[:, None]
    steps = np.asarray(numbers, np.uint64) + np.uint64(zlib.crc32(role.encode()) << 24)
    mixed = (base * np.uint64(0x9E3779B97F4A7C15) + steps) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return (mixed >> np.uint64(32)).astype(np.int64)


@dataclass(frozen=True)
class Fitter:
    """`first` is the number of the batch's first replicate."""

    learner: Learner
    population: Population
    losses: Sequence[Loss]
    log: Log = field(default_factory=Log)
    first: int = 0

    def fit(
        self,
        train: Rows,
        queries: dict[str, Array],
        seeds: Array,
        role: str,
        whole: Training | None = None,
    ) -> dict[str, Prediction]:
        """The predictions at each query. They are NaN where a fit failed or cannot be made."""
        blocked = self._blocked(len(train), role)
        if len(blocked) == len(self.learner.path):
            return {name: self._nothing(len(seeds), x.shape[1]) for name, x in queries.items()}
        training = Training(train.x, train.y, seeds, whole)
        fitted = self.learner.predict(training, list(queries.values()))
        splits = len(seeds) // len(whole.y) if whole else 1
        self._record(fitted.predictions, fitted.problems, blocked, role, splits)
        return dict(zip(queries, fitted.predictions, strict=True))

    def leave_one_out(self, train: Rows, seeds: Array, role: str) -> Prediction:
        """By the learner's shortcut."""
        blocked = self._blocked(len(train) - 1, role)
        if len(blocked) == len(self.learner.path):
            return self._nothing(len(seeds), len(train))
        prediction = self.learner.leave_one_out(Training(train.x, train.y, seeds))
        totals = {
            output: values.sum(axis=2, keepdims=True) for output, values in prediction.items()
        }
        self._record_failures(totals, [], blocked, role, splits=1)
        self._record_clipping([prediction], role)
        for values in prediction.values():
            values[:, blocked] = np.nan
        return prediction

    def risks(self, prediction: Prediction, y: Array) -> dict[str, Array]:
        """Each loss's mean over the rows, ``(fits, path)``."""
        return {loss.name: loss.mean(prediction[loss.output], y) for loss in self.losses}

    def split_risks(
        self, train: Rows, splits: Iterable[Split], seed: int | Array, role: str = "nested"
    ) -> dict[str, Array]:
        """Each loss's mean over each split's scored rows, ``(replicates, splits, path)``."""
        order: list[int] = []
        parts: dict[str, list[Array]] = defaultdict(list)
        for numbers, _, prediction, y in self.on_splits(train, splits, seed, role):
            order += numbers
            for name, risks in self.risks(prediction, y).items():
                parts[name].append(risks.reshape(len(train.y), len(numbers), -1))
        return {name: np.concatenate(each, 1)[:, np.argsort(order)] for name, each in parts.items()}

    def on_splits(
        self, train: Rows, splits: Iterable[Split], seed: int | Array, role: str
    ) -> Iterator[tuple[list[int], Array, Prediction, Array]]:
        """Fit splits of equal size together.

        Yields their numbers, their scored positions ``(splits, rows)``, and the predictions and
        the targets there, each replicate's splits next to each other.
        """
        seeds = np.broadcast_to(derived_seeds(seed, role, [0])[:, 0], len(train.y))
        whole = Training(train.x, train.y, seeds)
        at_once = max(_NUMBERS_AT_ONCE // (train.x.size + train.y.size), 1)
        for numbers, fitted, scored in _stacked(splits, at_once):
            rows = train.take(scored)
            split_seeds = derived_seeds(seeds, role, numbers).ravel()
            predictions = self.fit(train.take(fitted), {"scored": rows.x}, split_seeds, role, whole)
            yield numbers, scored, predictions["scored"], rows.y

    def note_obstacle(self, role: str, reason: str, points: Iterable[int] | None = None) -> None:
        """Record why something cannot be had, by default at every grid point."""
        for point in range(len(self.learner.path)) if points is None else points:
            self.log.add(Incident(role, point, "obstacle", reason), self.first)

    def note_exact(self, role: str) -> None:
        for point in range(len(self.learner.path)):
            self.log.add(Incident(role, point, "exact", ""), self.first)

    def _blocked(self, rows: int, role: str) -> list[int]:
        blocked = []
        for point in range(len(self.learner.path)):
            reason = self.learner.obstacle(point, rows) if rows else "no rows are left to train on"
            if reason:
                self.note_obstacle(role, reason, [point])
                blocked.append(point)
        return blocked

    def _nothing(self, fits: int, points: int) -> Prediction:
        shape = (fits, len(self.learner.path), points)
        last = {"probabilities": (len(self.population.classes),), "gaussian": (2,)}
        return {
            loss.output: np.full(shape + last.get(loss.output, ()), np.nan) for loss in self.losses
        }

    def _record(
        self,
        predictions: list[Prediction],
        problems: list[Problem],
        blocked: list[int],
        role: str,
        splits: int,
    ) -> None:
        self._record_failures(predictions[0], problems, blocked, role, splits)
        self._record_clipping(predictions, role)
        if blocked:
            for prediction in predictions:
                for values in prediction.values():
                    values[:, blocked] = np.nan

    def _record_failures(
        self,
        prediction: Prediction,
        problems: list[Problem],
        blocked: list[int],
        role: str,
        splits: int,
    ) -> None:
        """A fit fails as a whole, so its first prediction tells."""
        first = prediction[self.losses[0].output][:, :, 0]
        silent = ~np.isfinite(first if first.ndim == 2 else first.sum(axis=2))
        for problem in problems:
            if problem.point not in blocked:
                incident = Incident(role, problem.point, problem.kind, problem.message)
                self.log.add(incident, self.first + problem.fit // splits, 1, problem.traceback)
                silent[problem.fit, problem.point] &= problem.kind != "error"
        if silent.any():
            silent[:, blocked] = False
            for point in np.flatnonzero(silent.any(axis=0)).tolist():
                fits = np.flatnonzero(silent[:, point]).tolist()
                incident = Incident(role, point, "error", self.learner.failure)
                self.log.add(incident, self.first + fits[0] // splits, len(fits))

    def _record_clipping(self, predictions: list[Prediction], role: str) -> None:
        if any(loss.output == "probabilities" for loss in self.losses):
            low = [(each["probabilities"] < CLIP).any(axis=(0, 2, 3)) for each in predictions]
            for point in np.flatnonzero(np.any(low, axis=0)).tolist():
                self.log.add(Incident(role, point, "clipped", ""), self.first)


def _stacked(splits: Iterable[Split], at_once: int) -> Iterator[tuple[list[int], Array, Array]]:
    numbered = enumerate(splits)
    while some := list(islice(numbered, at_once)):
        by_size = defaultdict(list)
        for number, (fitted, scored) in some:
            by_size[len(fitted), len(scored)].append((number, fitted, scored))
        for group in by_size.values():
            numbers, fitted_rows, scored_rows = zip(*group, strict=True)
            yield list(numbers), np.array(fitted_rows, np.intp), np.array(scored_rows, np.intp)
