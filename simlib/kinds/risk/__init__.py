"""The usual kind of experiment: a population, some learners and a loss."""

from simlib.kinds.risk.running import draw, simulate
from simlib.kinds.risk.surveying import survey

__all__ = ["draw", "simulate", "survey"]
