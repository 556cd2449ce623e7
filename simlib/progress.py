"""One line that shows how far long work has come, on a terminal or in a notebook."""

import sys
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Self

QUIET_SECONDS = 2.0
_SECONDS_BETWEEN = 0.25
_BAR_WIDTH, _NAME_WIDTH = 20, 24


class ProgressLine:
    """It appears only once the work has proved long, and is wiped at the end.

    It is plain text, because a notebook without widgets shows no live display of a library's.
    """

    def __init__(self, total: float) -> None:
        self.total = total
        self.done = 0.0
        self.width = 0
        self.start = time.monotonic()
        self.due = self.start + QUIET_SECONDS
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.width:
            self._show("", end="\r")

    def of(self, name: str, weight: float) -> Callable[[float], None] | None:
        """What to call as units of this weight are done. It is None where nobody is watching."""
        if not _is_watched():
            return None
        return lambda units: self._advance(name, units * weight)

    def _advance(self, name: str, work: float) -> None:
        with self.lock:
            self.done += work
            now = time.monotonic()
            if now >= self.due and 0 < self.done <= self.total:
                self.due = now + _SECONDS_BETWEEN
                share = self.done / self.total
                left = timedelta(seconds=round((now - self.start) * (1 - share) / share))
                bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
                self._show(f"{name[:_NAME_WIDTH]} [{bar}] {share:.0%}, about {left} left")

    def _show(self, text: str, end: str = "") -> None:
        print(f"\r{text:<{self.width}}", end=end, file=sys.stderr, flush=True)
        self.width = len(text)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
