"""The rows of a table, gathered by cell, with the rules for quoting and comparing them."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd
from scipy.special import ndtr, stdtrit

from simlib.report import wording

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# A difference counts when it is beyond this many of its standard errors.
ERRORS = 2.0
# Exact quantities have no error, and still differ by rounding.
_ROUNDING = 1e-9
# Below this, the digits are most likely the squared rounding error of an exact fit.
_NEGLIGIBLE = 1e-24
# No single replicate has these. Their medians are over blocks, and describe no typical fit.
_OF_BLOCKS = ("bias2", "variance", "bias_effect", "variance_effect")


@dataclass(frozen=True)
class Estimate:
    """One row's statistics."""

    value: float = math.nan
    mcse: float = math.nan
    median: float = math.nan
    sd: float = math.nan
    theory: float = math.nan
    heavy: bool = False
    failed: int = 0
    note: str = ""
    replicates: float = math.nan

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "Estimate":
        numbers = (as_float(row.get(key)) for key in ("estimate", "mcse", "median", "sd", "theory"))
        value, mcse, median, sd, theory = numbers
        if row.get("quantity") in _OF_BLOCKS:
            median = math.nan
        failed, note = as_float(row.get("failed")), row.get("note")
        return cls(
            value=value,
            mcse=mcse,
            median=median,
            sd=sd,
            theory=theory,
            heavy=as_float(row.get("heavy_tail")) == 1,
            failed=int(failed) if failed > 0 else 0,
            note=note if isinstance(note, str) else "",
            replicates=as_float(row.get("replicates")),
        )

    @property
    def exists(self) -> bool:
        return not math.isnan(self.value)

    @property
    def sound(self) -> bool:
        """Whether the mean and its error can be relied on."""
        return math.isfinite(self.value) and math.isfinite(self.mcse) and not self.heavy

    @property
    def margin(self) -> float:
        """Two errors, or Student's equivalent where the error rests on few replicates."""
        few = 1 < self.replicates < 100
        return self.mcse * (stdtrit(self.replicates - 1, ndtr(ERRORS)) if few else ERRORS)

    @property
    def sign(self) -> int:
        """1 or -1 where the value is beyond its error from zero, and otherwise 0."""
        return self.against(Estimate(0.0, 0.0))

    def against(self, other: "Estimate") -> int:
        """The sign of the difference, or 0 where it is within its error.

        The errors add as if independent. Cells share their datasets, so that is cautious.
        """
        if not (self.sound and other.sound):
            return 0
        gap = self.value - other.value
        slack = _ROUNDING * max(abs(self.value), abs(other.value)) + _NEGLIGIBLE
        if abs(gap) <= math.hypot(self.margin, other.margin) + slack:
            return 0
        return 1 if gap > 0 else -1

    def __str__(self) -> str:
        if self.heavy and math.isnan(self.median):
            return "too heavy-tailed to quote"
        if self.heavy:
            return f"heavy-tailed, median {wording.number(self.median)}"
        if 0 < abs(self.value) + self.mcse < _NEGLIGIBLE:
            return f"below {wording.number(_NEGLIGIBLE)}"
        text = wording.with_error(self.value, self.mcse)
        if self.exists and math.isnan(self.mcse):
            text += ", error unknown"
        return f"{text} given success" if self.failed and self.exists else text


@dataclass(frozen=True)
class Setting:
    """The loss, the factors' levels and the sample size: what models are compared within."""

    loss: str
    levels: tuple[tuple[str, str], ...]
    n: int

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "Setting":
        factors = (key for key in row if key.startswith("vary_"))
        levels = tuple((key.removeprefix("vary_"), wording.level(row[key])) for key in factors)
        return cls(row.get("loss", ""), levels, int(row["n"]))

    def __str__(self) -> str:
        factors = f" ({wording.assignments(dict(self.levels))})" if self.levels else ""
        return f"n = {self.n}{factors}"


@dataclass(frozen=True)
class Cell:
    """A model at one grid point in one setting. `params` is the tables' JSON text."""

    model: str
    params: str
    setting: Setting
    estimates: dict[str, Estimate] = field(default_factory=dict, compare=False)

    def __getitem__(self, quantity: str) -> Estimate:
        return self.estimates.get(quantity, Estimate())

    @property
    def point(self) -> dict[str, Any]:
        return json.loads(self.params)


def cells_of(summary: pd.DataFrame) -> list[Cell]:
    """The cells of a risk experiment's summary, in its order."""
    cells: dict[Cell, Cell] = {}
    for row in summary.to_dict("records"):
        cell = Cell(str(row["model"]), row["params"], Setting.of(row))
        cells.setdefault(cell, cell).estimates[row["quantity"]] = Estimate.of(row)
    return list(cells)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def as_float(value: Any) -> float:
    """NaN for anything that is missing or is no number."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
