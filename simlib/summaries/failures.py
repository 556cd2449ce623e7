"""The exceptions and warnings of each cell, counted by message."""

from collections import Counter
from collections.abc import Iterator

from simlib.study.columns import Row
from simlib.summaries.stored import Stored

COLUMNS = {"kind": "str", "message": "str", "count": "int64", "first_replicate": "int64"}
_MOST_MESSAGES = 20  # of each kind in a cell; a message may hold a number and never repeat


def failure_rows(stored: Stored, cells: list[Row]) -> Iterator[Row]:
    """`count` is of fits, of which a replicate may have several."""
    found: dict[tuple[int, str, str], Row] = {}
    distinct: Counter[tuple[int, str]] = Counter()
    for (_, point, kind, message), count, first in stored.log.in_order():
        if kind not in ("error", "warning"):
            continue
        if (point, kind, message) not in found:
            distinct[point, kind] += 1
            message = message if distinct[point, kind] <= _MOST_MESSAGES else "other messages"
        row = {"kind": kind, "message": message, "count": 0, "first_replicate": first}
        found.setdefault((point, kind, message), {**cells[point], **row})["count"] += count
    return (found[key] for key in sorted(found, key=lambda key: key[:2]))
