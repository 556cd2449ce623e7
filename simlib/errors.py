"""The one error that means "the input needs mending", and the words that go with it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

Key = tuple[str | int, ...]


class InputError(ValueError):
    """A study, a table or a command that cannot be used. The message gives the cure.

    Attributes
    ----------
    key : tuple
        The path to the offending value, such as ``("experiments", "sine", "folds")``.
    """

    def __init__(self, message: str, key: Key = ()) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Place any `InputError` of the body below `key`."""
    try:
        yield
    except InputError as error:
        error.key = (*key, *error.key)
        raise


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, where none is near, lists them."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(word).casefold(), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]}?"
    if not names:
        return "Remove it."
    return f"Use one of: {', '.join(names[:30])}{', …' if len(names) > 30 else '.'}"
