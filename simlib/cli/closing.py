"""What a run says when it has finished."""

import json
import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

from simlib.plan import paths
from simlib.store import layout
from simlib.store.files import atomic


def print_closing(folder: Path) -> None:
    """The findings, what qualifies them, and where the report is."""
    for heading, lines in _sections(folder).items():
        if lines:
            print(f"\n{heading}", *map(_item, lines), sep="\n")
    report = folder / layout.REPORT
    print(f"\nReport: {report}" if report.is_file() else f"\nTables: {folder}")


def report_time(folder: Path) -> int | None:
    report = folder / layout.REPORT
    return report.stat().st_mtime_ns if report.is_file() else None


def _sections(folder: Path) -> dict[str, list[str]]:
    """They are kept for as long as the report is, so a run with nothing to do reads no table."""
    kept, written = folder / paths.CLOSING, report_time(folder)
    with suppress(OSError, ValueError):
        stamp, sections = json.loads(kept.read_bytes())
        if stamp == written:
            return sections
    from simlib.cli.closing_lines import closing_lines

    sections = closing_lines(folder)
    if written is not None:
        with suppress(OSError), atomic(kept) as temporary:
            temporary.write_text(json.dumps([written, sections]))
    return sections


def _item(text: str) -> str:
    """Lines are broken for a terminal only, so that a log can be searched."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if not sys.stdout.isatty():
        return f"- {text}"
    width = max(40, min(100, shutil.get_terminal_size().columns))
    return textwrap.fill(text, width, initial_indent="- ", subsequent_indent="  ")
