"""The tables of a kind without models, whose shards hold their cells and a value a replicate."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from simlib.study.columns import Row, column_type, typed_frame
from simlib.study.design import Arrays
from simlib.summaries.statistics import COLUMNS, describe
from simlib.summaries.stored import NUMBERS_AT_ONCE, slices


def plain_summary(shards: Sequence[Arrays], replicates: int) -> pd.DataFrame:
    cells, types = _cells(shards)
    rows: list[Row] = []
    for part in slices(len(cells), NUMBERS_AT_ONCE // replicates):
        found = {
            name: describe(np.hstack([s[f"values/{name}"][part].copy() for s in shards]), "none")
            for name in _quantities(shards)
        }
        for cell, *each in zip(cells[part], *(s.rows() for s in found.values()), strict=True):
            for name, row in zip(found, each, strict=True):
                failed = replicates - row["replicates"]
                rows.append({**cell, "quantity": name, **row, "failed": failed, "note": ""})
    return typed_frame(rows, [*types, "quantity", *COLUMNS], types | COLUMNS)


def plain_replicates(shards: Sequence[Arrays], replicates: int) -> Iterator[pd.DataFrame]:
    cells, types = _cells(shards)
    named = typed_frame(cells, list(types), types)
    for part in slices(len(cells), NUMBERS_AT_ONCE // 8 // replicates):
        cell, replicate = np.indices((part.stop - part.start, replicates)).reshape(2, -1)
        values = {
            name: np.hstack([shard[f"values/{name}"][part].copy() for shard in shards]).ravel()
            for name in _quantities(shards)
        }
        yield (
            named.take(part.start + cell)
            .reset_index(drop=True)
            .assign(replicate=replicate, **values)
        )


def _cells(shards: Sequence[Arrays]) -> tuple[list[Row], dict[str, str]]:
    cells = json.loads(shards[0]["cells"].item())
    return cells, {name: column_type([cell[name] for cell in cells]) for name in cells[0]}


def _quantities(shards: Sequence[Arrays]) -> list[str]:
    return [key.removeprefix("values/") for key in shards[0] if key.startswith("values/")]
