"""What a closed form provides."""

from collections.abc import Callable
from dataclasses import dataclass

from simlib.theory.cells import RiskCell
from simlib.theory.setups import Setup


@dataclass(frozen=True)
class Known:
    """Exact means by quantity. `wild` says that the true risk has an infinite variance."""

    statement: str
    values: dict[str, float]
    wild: bool = False


# The cell's model fitted to so many rows, which are fewer than the cell's n in a fold.
# It gives None unless every condition of the formula is met.
Form = Callable[[RiskCell, Setup, int], Known | None]
