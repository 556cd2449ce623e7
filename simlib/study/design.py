"""One experiment with all that is needed to run it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from simlib.arrays import Array

E = TypeVar("E", covariant=True)

# What a stage yields: named arrays without objects, which `numpy.savez` stores as they are.
Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Design(Generic[E]):
    """`folder` is where the study's paths start."""

    name: str
    experiment: E
    seed: int
    folder: Path
