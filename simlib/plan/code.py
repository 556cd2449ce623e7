"""The code that a job runs, found by reading imports. Snakemake does not look inside modules."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from simlib.plan.digests import digest_of, file_digest

_HOME = Path(__file__).parents[2]
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "ruamel": "ruamel.yaml", "PIL": "pillow"}


@dataclass(frozen=True)
class Closure:
    """Some files, those beside them that they import in turn, and the packages that they use."""

    files: list[Path]
    packages: list[str]

    @property
    def versions(self) -> dict[str, str | None]:
        return {name: _version(name) for name in self.packages}


def own_code(modules: Iterable[str], unused: Iterable[str] = ()) -> str:
    """A digest of these modules of simlib and all that they import, short of the `unused`.

    A package stands for every file in it, templates included.
    """
    roots = [file for module in modules for file in _whole(module)]
    closure = _closure(_HOME, roots, tuple(f"{name}." for name in unused))
    sources = {file.relative_to(_HOME).as_posix(): file_digest(file) for file in closure.files}
    return digest_of([sources, closure.versions])


def users_code(file: Path) -> Closure:
    """For a data file, that is the file alone."""
    return _closure(file.parent, [file], ())


def named_code(module: str) -> Closure:
    """An installed package is known by its version, and any other module by its files."""
    top = module.partition(".")[0]
    spec = importlib.util.find_spec(top)
    places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
    place = Path(places[0]) if places and places[0] else None
    if place is None or {"site-packages", "dist-packages"} & set(place.parts):
        return Closure([], [top])
    return _closure(place.parent, _files_of(place.parent, module), ())


def _closure(base: Path, roots: Iterable[Path], unused: tuple[str, ...]) -> Closure:
    files, packages = set(roots), set()
    waiting = list(files)
    while waiting:
        for module in _imports(waiting.pop(), base):
            if f"{module}.".startswith(unused):
                continue
            found = set(_files_of(base, module))
            top = module.partition(".")[0]
            if not found and top not in sys.stdlib_module_names:
                packages.add(top)
            waiting += found - files
            files |= found
    return Closure(sorted(files), sorted(packages))


def _whole(module: str) -> list[Path]:
    folder = _HOME.joinpath(*module.split("."))
    inside = [file for file in folder.rglob("*") if is_source(file) and file.is_file()]
    return [*_files_of(_HOME, module), *inside]


def is_source(file: Path) -> bool:
    """False for caches and for what editors leave behind."""
    return not ("__pycache__" in file.parts or file.name[0] in ".#" or file.name.endswith("~"))


def _files_of(base: Path, module: str) -> Iterator[Path]:
    """Importing a module also runs each package above it."""
    for name in module.split("."):
        base = base / name
        yield from filter(Path.is_file, (base / "__init__.py", base.with_name(f"{name}.py")))


def _imports(file: Path, base: Path) -> Iterator[str]:
    if file.suffix != ".py":
        return
    for level, module in _parse(file.read_bytes()):
        package = file.relative_to(base).parts[:-level] if level else ()
        yield ".".join([*package, module])


@cache
def _parse(source: bytes) -> list[tuple[int, str]]:
    try:
        return list(_imported(ast.parse(source).body))
    except (SyntaxError, ValueError):
        return []


def _imported(statements: Iterable[ast.AST]) -> Iterator[tuple[int, str]]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield from ((node.level, prefix + alias.name) for alias in node.names)
        elif not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imported(getattr(node, field, []))


@cache
def _version(package: str) -> str | None:
    try:
        return metadata.version(_DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        providers = _providers().get(package)
        return metadata.version(providers[0]) if providers else None


_providers = cache(metadata.packages_distributions)
