"""Drawing an experiment's datasets, and fitting one model to them, in parallel over blocks.

A shard holds ``span``, its first replicate and the one after its last, and for each setting
``facts``, ``log``, an array ``(path, replicates)`` for each loss and stored quantity, and tallies.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simlib.arrays import Array
from simlib.errors import under
from simlib.kinds.protocol import Progress
from simlib.kinds.risk.costs import cost_of
from simlib.populations.streams import BLOCK, blocks
from simlib.risks.block import Block, Outcome, joinable, joined_datasets, run_block
from simlib.risks.facts import Facts
from simlib.risks.inventory import facts_of
from simlib.risks.log import Log
from simlib.risks.trial import Trial, situations, trials
from simlib.study.design import Arrays, Design
from simlib.study.schema import RiskExperiment

# For each kind of worker, in seconds: the least work that repays starting them, and one task's.
_THREADS, _PROCESSES = (0.2, 0.02), (6.0, 1.0)


@dataclass(frozen=True)
class _Task:
    """Blocks of one trial: each one's number, its count of replicates, and its rows if stored."""

    trial: int
    blocks: list[Block]

    @property
    def replicates(self) -> int:
        return sum(count for _, count, _ in self.blocks)


def draw(design: Design[RiskExperiment], stop: int) -> Arrays:
    """Each setting's arrays, such as ``level0_n20/train_x``, with replicates on the first axis."""
    result = {}
    for situation in situations(design) if stop else ():
        with under("data"):
            drawn = [
                situation.population.draw(situation.streams(block), situation.sizes)
                for block, _ in blocks(0, stop)
            ]
        for name in drawn[0]:
            result[f"{situation.key}/{name}"] = np.concatenate([each[name] for each in drawn])
    return result


def simulate(
    design: Design[RiskExperiment],
    part: str,
    start: int,
    stop: int,
    drawn: Arrays | None = None,
    cores: int = 1,
    progress: Progress | None = None,
) -> Arrays:
    _keep_freed_memory()
    prepared = [(trial, facts_of(trial)) for trial in trials(design, part)]
    seconds = [cost_of(*each).seconds for each in prepared]
    threads = all(t.learner.releases_gil and not t.measures.functions for t, _ in prepared)
    threads = threads and design.experiment.data.form != "generator"
    worth_it, task_seconds = _THREADS if threads else _PROCESSES
    workers = cores if sum(seconds) * (stop - start) > worth_it else 1
    tasks = (
        task
        for number, (trial, _) in enumerate(prepared)
        for task in _tasks(
            number, trial, blocks(start, stop), drawn, task_seconds / seconds[number]
        )
    )
    shards = [_Shard(trial, facts, stop - start) for trial, facts in prepared]
    for number, replicates, outcomes in _spread(prepared, tasks, workers, threads):
        for outcome in outcomes:
            shards[number].add(outcome)
        if progress is not None:
            progress(replicates * seconds[number] / sum(seconds))
    arrays = {name: array for shard in shards for name, array in shard.arrays().items()}
    return {"span": np.array([start, stop]), **arrays}


def _keep_freed_memory() -> None:
    """Or each batch would get its memory from the system anew, a page fault at a time.

    glibc keeps twice the largest allocation that was ever freed, if that was within 32 MiB.
    """
    np.empty(31 * 2**20, np.uint8)


def _tasks(
    number: int, trial: Trial, wanted: list[tuple[int, int]], drawn: Arrays | None, size: float
) -> Iterator[_Task]:
    """Tasks of about `size` replicates."""
    prefix, stored = f"{trial.situation.key}/", {}
    if drawn is not None:
        stored = {key.removeprefix(prefix): drawn[key] for key in drawn if key.startswith(prefix)}
    available = min((len(rows) for rows in stored.values()), default=0) // BLOCK

    def rows_of(block: int) -> dict[str, Array] | None:
        part = slice(block * BLOCK, (block + 1) * BLOCK)
        return {name: rows[part] for name, rows in stored.items()} if block < available else None

    step = max(int(size) // (BLOCK * trial.joined_blocks), 1) * trial.joined_blocks
    for at in range(0, len(wanted), step):
        yield _Task(
            number, [(block, count, rows_of(block)) for block, count in wanted[at : at + step]]
        )


_Done = tuple[int, int, list[Outcome]]


def _spread(
    prepared: list[tuple[Trial, Facts]], tasks: Iterator[_Task], workers: int, threads: bool
) -> Iterator[_Done]:
    """Each task's trial, count of replicates and outcomes, in order."""
    if workers > 1:
        import joblib

        workers = min(workers, joblib.cpu_count())
    if workers <= 1:
        yield from (_run(*prepared[task.trial], task) for task in tasks)
    elif threads:
        parallel = joblib.Parallel(workers, backend="threading", return_as="generator")
        yield from parallel(joblib.delayed(_run)(*prepared[task.trial], task) for task in tasks)
    else:
        trial = prepared[0][0]
        keys = [each.situation.key for each, _ in prepared]
        job = joblib.delayed(_run_elsewhere)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(
                workers, return_as="generator", max_nbytes=None, batch_size=1
            )
        yield from parallel(
            job(trial.situation.design, trial.label, keys[t.trial], t) for t in tasks
        )


def _run(trial: Trial, facts: Facts, task: _Task) -> _Done:
    outcomes = []
    for run in joinable(trial, task.blocks):
        with under("data"):
            positions = range(sum(count for _, count, _ in run))
            datasets = joined_datasets(trial, run)
            outcomes.append(run_block(trial, facts, run[0][0], datasets, positions))
    return task.trial, task.replicates, outcomes


def _run_elsewhere(design: Design[RiskExperiment], label: str, key: str, task: _Task) -> _Done:
    """A user's model need not survive pickling, so a worker builds its own from the study."""
    trial = Trial(next(each for each in situations(design) if each.key == key), label)
    return _run(trial, facts_of(trial), task)


class _Shard:
    """One trial's outcomes, joined in order."""

    def __init__(self, trial: Trial, facts: Facts, replicates: int) -> None:
        self.key, self.facts, self.log, self.filled = trial.situation.key, facts, Log(), 0
        self.tallies: dict[str, list[Array]] = defaultdict(list)
        self.values = {
            loss: np.empty((len(scoring.stored), len(trial.path), replicates))
            for loss, scoring in facts.losses.items()
        }

    def add(self, outcome: Outcome) -> None:
        for loss, values in outcome.values.items():
            self.values[loss][:, :, self.filled : self.filled + values.shape[2]] = values
        self.filled += values.shape[2]
        self.log.merge(outcome.log)
        for name, tally in outcome.tallies.items():
            self.tallies[name].append(tally)

    def arrays(self) -> dict[str, Array]:
        texts = {"facts": self.facts.to_json(), "log": self.log.to_json()}
        arrays = {name: np.array(text.encode()) for name, text in texts.items()}
        for loss, scoring in self.facts.losses.items():
            names = (f"{loss}/{name}" for name in scoring.stored)
            arrays |= dict(zip(names, self.values[loss], strict=True))
        for name, parts in self.tallies.items():
            arrays[f"tally/{name}"] = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return {f"{self.key}/{name}": array for name, array in arrays.items()}
