"""The array type, for annotations. Shapes are given in docstrings, axes by name."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
