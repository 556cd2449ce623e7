"""Named arrays in .npz files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from simlib.arrays import Array
from simlib.errors import InputError
from simlib.store.files import atomic

_OPEN_FILES = 128  # Some systems allow a process no more than 256.


def write_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    with atomic(path) as temporary:
        np.savez(temporary, **arrays)  # type: ignore[arg-type]


class StoredArrays(Mapping[str, Array]):
    """It reads an array only when asked. There may be thousands of these, so few stay open."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, key: str) -> Array:
        with self._archive() as archive:
            return archive[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def _keys(self) -> dict[str, None]:
        with self._archive() as archive:
            return dict.fromkeys(archive.files)

    @contextmanager
    def _archive(self) -> Iterator[NpzFile]:
        try:
            yield _opened(self.path)
        except (BadZipFile, EOFError, ValueError):
            raise InputError(f"{self.path.absolute()} is damaged. Delete it.") from None


@lru_cache(maxsize=_OPEN_FILES)
def _opened(path: Path) -> NpzFile:
    return np.load(path)
