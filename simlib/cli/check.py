"""``simlib check``."""

from pathlib import Path

from simlib import plan
from simlib.study.reader import read_study


def check(study: Path) -> int:
    source = read_study(study)
    print(*plan.describe(source), sep="\n")
    return 0
