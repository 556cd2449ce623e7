"""Cells that differ in one thing only, in order of it."""

from collections.abc import Iterable
from typing import Any, TypeVar

from simlib.study import grids
from simlib.theory.cells import Cell

C = TypeVar("C", bound=Cell)


def runs_along(cells: Iterable[C], name: str) -> list[list[C]]:
    """The runs of two or more. Numbers are sorted, and named levels stay as they are listed."""
    runs: dict[str, list[C]] = {}
    for cell in cells:
        if name in cell.labels:
            others = {key: value for key, value in cell.labels.items() if key != name}
            runs.setdefault(repr(others), []).append(cell)

    def position(cell: C) -> Any:
        return cell.variables.get(name)

    return [
        sorted(run, key=position) if all(grids.is_number(position(c)) for c in run) else run
        for run in runs.values()
        if len(run) > 1
    ]
