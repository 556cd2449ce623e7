"""From a study to its jobs: checks, slices, shards and hashes.

The Snakefile imports this package on every run, so its heavy modules load only when asked for.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simlib.plan.checking import surveys
    from simlib.plan.description import describe

__all__ = ["describe", "surveys"]

_HOMES = {"describe": "description", "surveys": "checking"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
