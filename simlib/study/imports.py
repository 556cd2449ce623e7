"""The Python objects that a study names: ``package.module.Name`` or ``my_file.py:name``."""

import hashlib
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from simlib.errors import InputError, suggest

_IN_FILE = re.compile(r"(.+\.py):(\w+)")


def user_file(reference: Any, folder: Path) -> Path | None:
    """The file that a reference points into, if it does."""
    match = _IN_FILE.fullmatch(reference) if isinstance(reference, str) else None
    return folder / match[1] if match else None


def load_object(reference: Any, folder: Path) -> Any:
    """The object named. One that was passed from Python is returned as it is."""
    if not isinstance(reference, str):
        return reference
    path = user_file(reference, folder)
    place, _, name = reference.rpartition(":" if ":" in reference else ".")
    if path and not path.is_file():
        raise InputError(f"There is no file {path}. Paths start at the study file's folder.")
    if reference.endswith(".py") or not place:
        raise InputError(f"{reference} names no function. Write it as my_file.py:my_function.")
    try:
        module = _load_file(path) if path else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{place} cannot be imported ({type(error).__name__}: {error}). "
            "Correct it, or install what it needs."
        ) from None
    if not hasattr(module, name):
        public = [other for other in dir(module) if not other.startswith("_")]
        raise InputError(f"{place} has no {name}. {suggest(name, public)}")
    return getattr(module, name)


def _load_file(path: Path) -> ModuleType:
    """Run the file as a module named after its contents, so that an edit always takes effect."""
    source = path.read_bytes()
    name = "_simlib_user_" + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
