"""Named arrays in .npz files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from simlib.arrays import Array
from simlib.errors import InputError
from simlib.store.files import atomic


def write_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    with atomic(path) as temporary:
        np.savez(temporary, **arrays)  # type: ignore[arg-type]


class StoredArrays(Mapping[str, Array]):
    """It reads an array only when asked, and keeps no file open: there may be thousands."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, key: str) -> Array:
        if key not in self._keys:
            raise KeyError(key)
        with self._open() as archive:
            return archive[key]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def _keys(self) -> dict[str, None]:
        with self._open() as archive:
            return dict.fromkeys(archive.files)

    @contextmanager
    def _open(self) -> Iterator[NpzFile]:
        try:
            with self.path.open("rb") as file, np.load(file) as archive:
                yield archive
        except (BadZipFile, EOFError, ValueError):
            raise InputError(f"{self.path.absolute()} is damaged. Delete it.") from None
