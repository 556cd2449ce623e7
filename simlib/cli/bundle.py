"""Where the Snakefile, the rules, the studies and the profiles lie."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(name: str) -> Path:
    """A path of the checkout or, in an installed package, the wheel's copy of it."""
    copy = _PACKAGE / "_bundled"
    return (copy if copy.is_dir() else _PACKAGE.parent) / name
