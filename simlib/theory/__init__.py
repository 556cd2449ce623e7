"""What theory says of an experiment, and whether the simulation agrees.

Each closed form and each theorem decides from the study alone whether its conditions are met.
"""

from simlib.theory.known import with_theory
from simlib.theory.stated import check
from simlib.theory.table import claims

__all__ = ["check", "claims", "with_theory"]
