"""Fitting text to a width without a layout engine, which would cost more than the drawing."""

from functools import cache
from unicodedata import east_asian_width

from matplotlib.font_manager import FontProperties, findfont, get_font

FONT = "DejaVu Sans"
# Sizes in points, on a figure 10 inches wide.
TITLE, HEADING, LABEL, TICK = 16.0, 12.5, 12.5, 11.5
LEADING = 1.25
_BOLD = 1.14


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Of the longest line, in inches."""
    ems = max(sum(map(_advance, line)) for line in text.split("\n"))
    return ems * size / 72 * (_BOLD if bold else 1)


def height_of(text: str, size: float) -> float:
    return (text.count("\n") + 1) * size * LEADING / 72 if text else 0.0


def fitted(text: str, inches: float, size: float, lines: int = 2, bold: bool = False) -> str:
    """Wrapped to so many lines. What cannot fit goes from the middle, as ends tell names apart."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    room = inches / (size / 72 * (_BOLD if bold else 1))
    keep = min(len(text), int(lines * room / 0.3))
    while True:
        short = text[: (keep + 1) // 2] + "…" + text[len(text) - keep // 2 :]
        wrapped = _wrapped(text if keep == len(text) else short, room)
        if len(wrapped) <= lines or keep <= 2:
            return "\n".join(wrapped)
        keep -= 1 + keep // 30


def balanced(text: str, inches: float, size: float, bold: bool = False) -> str:
    """Fitted to three lines, without a lone word on the second of two."""
    wide = fitted(text, inches, size, 3, bold)
    narrow = fitted(text, 0.8 * inches, size, 3, bold)
    return narrow if narrow.count("\n") == wide.count("\n") == 1 else wide


def literal(text: str) -> str:
    """So that Matplotlib reads no mathematics into it, whatever the user's settings."""
    return text.replace("$", r"\$")


def _wrapped(text: str, room: float) -> list[str]:
    lines, line, used = [], "", 0.0
    # \0 stands for a space that breaks last, so that a name stays on the line of its value.
    for character in text.replace(" = ", "\0=\0"):
        used += _advance(character)
        line += character
        if used > room and len(line) > 1:
            space = line.rfind(" ") if " " in line else line.rfind("\0")
            head, line = (line[:space], line[space + 1 :]) if space > 0 else (line[:-1], line[-1])
            lines.append(head)
            used = sum(map(_advance, line))
    return [line.replace("\0", " ") for line in [*lines, line] if line] or [""]


@cache
def _advance(character: str) -> float:
    """In ems."""
    font = get_font(findfont(FontProperties(family=[FONT], weight="normal", style="normal")))
    code = ord(character) or ord(" ")
    if not font.get_char_index(code):
        return 1.0 if east_asian_width(character) in "WF" else 1.2
    font.set_size(100, 72)
    return float(font.load_char(code).linearHoriAdvance / 65536 / 100)
