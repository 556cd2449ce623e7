"""Blocks of replicates, and the random numbers of each."""

import hashlib
from dataclasses import dataclass

import numpy as np

BLOCK = 50


@dataclass(frozen=True)
class Streams:
    """The random streams of one block.

    They depend on nothing but these four, so every model and every level of a factor sees the
    same numbers, whatever else the study holds.
    """

    seed: int
    experiment: str
    size: int
    block: int

    def key(self, stream: str) -> int:
        text = f"{self.seed}/{self.experiment}/{self.size}/{self.block}/{stream}"
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest(), "little")

    def __call__(self, stream: str) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self.key(stream)))


def blocks(start: int, stop: int) -> list[tuple[int, int]]:
    """Each block of these replicates, and how many of its replicates they take."""
    return [(first // BLOCK, min(BLOCK, stop - first)) for first in range(start, stop, BLOCK)]
