"""Write the report from the stored tables and figures."""

from pathlib import Path

from simlib.plan.blueprints import Slice
from simlib.report.page import write_report
from simlib.store.loading import load


def run(values: Slice, page: str) -> None:
    folder = Path(page).parent
    write_report(load(folder), folder, Path(page))
