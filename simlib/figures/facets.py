"""Dividing a table into panels or series, no more of them than can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from simlib.figures.view import CANDIDATE, FAMILY, LOSS, SIZE
from simlib.figures.wording import joined, listed

PANELS = 6
_NOUNS = {"@group": "model", CANDIDATE: "model", FAMILY: "model", LOSS: "loss", SIZE: "n"}
# Other dimensions are thinned first: a model or a loss left out is missed more than a size.
_KEPT_LONGER = {"@group": 6, CANDIDATE: 6, FAMILY: 6, LOSS: 3, "@measure": 6}

T = TypeVar("T")
Key = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Facets:
    """`parts` are named by what tells them apart, and `common` is what they share."""

    parts: list[tuple[str, pd.DataFrame]]
    common: str
    notes: list[str]

    def __iter__(self) -> Iterator[tuple[str, pd.DataFrame]]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat([rows for _, rows in self.parts])


def facets(
    rows: pd.DataFrame, columns: Sequence[str], most: int = PANELS, ends: bool = True
) -> Facets:
    """The rows by these columns of words, evenly thinned to `most` parts. The notes say so.

    Without `ends`, thinning keeps typical levels in place of the first and the last.
    """
    columns = [column for column in columns if column in rows]
    if not columns:
        return Facets([("", rows)], "", [])
    places: dict[Key, list[int]] = {}
    for place, key in enumerate(zip(*(rows[column].tolist() for column in columns), strict=True)):
        places.setdefault(key, []).append(place)
    kept = _thinned(list(places), columns, max(most, 1), ends)
    differs = [len(set(values)) > 1 for values in zip(*kept, strict=True)]

    def words(key: Key, differing: bool) -> str:
        return joined(*(word for word, d in zip(key, differs, strict=True) if d == differing))

    parts = [(words(key, True), rows.iloc[places[key]]) for key in kept]
    return Facets(parts, words(kept[0], False), _left_out(list(places), kept, columns))


def room_for(rows: pd.DataFrame) -> int:
    """The usual number of panels, or up to a row more if that gives every family its own."""
    families = rows[FAMILY].nunique()
    return families if PANELS < families <= PANELS + 3 else PANELS


def spread(items: Sequence[T], most: int, ends: bool = True) -> list[T]:
    """At most so many, evenly spaced. A single one is the middle."""
    if len(items) <= most:
        return list(items)
    if most == 1 or not ends:
        return [items[int((part + 0.5) * len(items) / most)] for part in range(most)]
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, most)]


def _thinned(keys: list[Key], columns: list[str], most: int, ends: bool) -> list[Key]:
    counts = [min(len(set(values)), most) for values in zip(*keys, strict=True)]
    while len(kept := _nested(keys, list(zip(columns, counts, strict=True)), ends)) > most:
        crowded = [
            (count / _KEPT_LONGER.get(column, 1), place)
            for place, (column, count) in enumerate(zip(columns, counts, strict=True))
            if count > 1
        ]
        counts[max(crowded)[1]] -= 1
    return kept


def _nested(
    keys: list[Key], counts: list[tuple[str, int]], ends: bool, depth: int = 0
) -> list[Key]:
    """Levels are chosen within their parent's, since a design need not be fully crossed."""
    if depth == len(counts):
        return keys
    groups: dict[str, list[Key]] = {}
    for key in keys:
        groups.setdefault(key[depth], []).append(key)
    (column, count), levels = counts[depth], list(groups.values())
    chosen = levels[:count] if column == LOSS else spread(levels, count, ends)
    return [key for group in chosen for key in _nested(group, counts, ends, depth + 1)]


def _left_out(keys: list[Key], kept: list[Key], columns: list[str]) -> list[str]:
    if len(kept) == len(keys):
        return []
    names = [
        _NOUNS.get(column, column.removeprefix("@").removeprefix("vary_"))
        for column, values in zip(columns, zip(*keys, strict=True), strict=True)
        if len(set(values)) > 1
    ]
    what = f"{'combinations' if len(names) > 1 else 'choices'} of {listed(names)}"
    return [f"It shows {len(kept)} of the {len(keys)} {what}; the tables hold them all."]
