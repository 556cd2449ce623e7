"""The array type, and joining arrays. Shapes are given in docstrings, axes by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def concatenated(parts: Sequence[Array]) -> Array:
    """Along the first axis. A single part is given back as it is, not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
