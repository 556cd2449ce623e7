"""A user's table: read as it was saved, checked, and encoded within each training set."""

from simlib.tables.encoder import Encoder
from simlib.tables.reader import read_table
from simlib.tables.table import Table

__all__ = ["Encoder", "Table", "read_table"]
