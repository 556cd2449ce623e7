"""The kinds of experiment: how each is checked, drawn and simulated."""

import importlib
from typing import Any, cast

from simlib.kinds.protocol import Cost, Kind, Progress, Survey

__all__ = ["Cost", "Kind", "Progress", "Survey", "kind_of"]


def kind_of(experiment: Any) -> Kind:
    """The module of the experiment's kind, imported only now."""
    return cast(Kind, importlib.import_module(f"simlib.kinds.{experiment.kind}"))
