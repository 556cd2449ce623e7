"""Populations: where rows come from, and what is true of them."""

from pathlib import Path

from simlib.formulas import Variables
from simlib.populations.protocol import Dataset, Points, Population, Rows, Sizes
from simlib.populations.synthetic import Synthetic
from simlib.study.data import Data

__all__ = ["Dataset", "Points", "Population", "Rows", "Sizes", "Synthetic", "population_of"]


def population_of(data: Data, variables: Variables, folder: Path) -> Population:
    """The population at one level of the factors. Only the module that it needs is imported."""
    if data.form == "file":
        from simlib.populations.table import table_population

        return table_population(data, folder)
    if data.form == "generator":
        from simlib.populations.generated import Generated

        return Generated(data, variables, folder)
    if data.form == "classes":
        from simlib.populations.mixture import Mixture

        return Mixture(data, variables)
    from simlib.populations.conditional import conditional_population

    return conditional_population(data, variables)
