"""`simlib diagnose`: from a table to a study that asks "more data, or a bigger model?"."""

from simlib.diagnose.study import write_study

__all__ = ["write_study"]
