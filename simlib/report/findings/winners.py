"""Which grid point, and which model, predicts best."""

import math
from collections.abc import Callable, Iterator

from simlib.report import wording
from simlib.report.cells import Cell, grouped
from simlib.report.findings.evidence import Evidence, ends

# More models than this would bury the other findings.
MOST_MODELS = 4


def verdict(evidence: Evidence) -> Iterator[str]:
    for row in evidence.experiment.verdict.to_dict("records"):
        texts = (row["sentence"], row["advice"], row["note"])
        yield from (text for text in texts if isinstance(text, str) and text)


def best_model(evidence: Evidence) -> Iterator[str]:
    contests = [
        cells
        for cells in evidence.settings.values()
        if len({cell.model for cell in cells if cell[evidence.risk].exists}) > 1
    ]
    if contests:
        yield " ".join(_between_models(evidence, cells) for cells in ends(contests))


def best_grid_point(evidence: Evidence) -> Iterator[str]:
    for model in list(evidence.outline.models)[:MOST_MODELS]:
        grids = [
            [cell for cell in cells if cell.model == model and cell[evidence.risk].exists]
            for cells in evidence.settings.values()
        ]
        grids = [cells for cells in grids if len(cells) > 1]
        if grids:
            clauses = (_within_model(evidence, cells) for cells in ends(grids))
            yield f"For {model}: {'; '.join(clauses)}."


def lone_cell(evidence: Evidence) -> Iterator[str]:
    """The risk itself, where there is nothing to compare it with."""
    for cells in ends(list(evidence.settings.values())):
        known = [cell for cell in cells if cell[evidence.risk].exists]
        if len(known) == 1:
            cell = known[0]
            yield (
                f"At {evidence.place(cell.setting)}, {evidence.name(cell)} has "
                f"{evidence.risk_words} {cell[evidence.risk]}."
            )


def _between_models(evidence: Evidence, cells: list[Cell]) -> str:
    known = [cell for cell in cells if cell[evidence.risk].exists]
    champions = [_champion(evidence, own) for own in grouped(known, lambda c: c.model).values()]
    ranking = _ranking(evidence, champions, evidence.name, runner_up=True)
    return f"At {evidence.place(cells[0].setting)}, {ranking}."


def _within_model(evidence: Evidence, cells: list[Cell]) -> str:
    ranking = _ranking(evidence, cells, evidence.point, runner_up=False)
    return f"at {evidence.place(cells[0].setting)}, {ranking}"


def _champion(evidence: Evidence, cells: list[Cell]) -> Cell:
    sound = [cell for cell in cells if cell[evidence.risk].sound]
    if sound:
        return min(sound, key=lambda cell: cell[evidence.risk].value)
    return min(cells, key=lambda cell: _median(evidence, cell))


def _median(evidence: Evidence, cell: Cell) -> float:
    median = cell[evidence.risk].median
    return math.inf if math.isnan(median) else median


def _ranking(
    evidence: Evidence, cells: list[Cell], name: Callable[[Cell], str], runner_up: bool
) -> str:
    """Names a winner only if it beats every other sound cell by more than the error."""
    risk, words = evidence.risk, evidence.risk_words

    def quoted(cell: Cell) -> str:
        return f"{name(cell)} ({cell[risk]})"

    sound = sorted((cell for cell in cells if cell[risk].sound), key=lambda cell: cell[risk].value)
    unsound = sorted((c for c in cells if not c[risk].sound), key=lambda c: _median(evidence, c))
    if not sound:
        return (
            f"no mean {words} is reliable enough to name a winner, among "
            f"{wording.listing(map(quoted, unsound), 3)}"
        )
    best, *others = sound
    if not others:
        return (
            f"only {name(best)} has a reliable mean {words} ({best[risk]}), so it cannot be "
            f"ranked against {wording.listing(map(quoted, unsound), 3)}"
        )
    level = [cell for cell in others if evidence.compare(best, cell) >= 0]
    if level:
        rivals = wording.listing(map(quoted if runner_up else name, level), 3)
        text = f"{words} is lowest, within error, for {quoted(best)} and equally for {rivals}"
    else:
        text = f"{quoted(best)} has the least {words}"
        text += f", ahead of {quoted(others[0])}" if runner_up else ""
    if unsound and _median(evidence, unsound[0]) < _median(evidence, best):
        text += f", leaving aside {quoted(unsound[0])}, whose median is lower"
    return text
