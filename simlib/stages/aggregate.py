"""Summarise one experiment's shards into its tables."""

from pathlib import Path

from simlib import summaries, theory
from simlib.outline import Outline
from simlib.plan.blueprints import Slice
from simlib.stages.archives import StoredArrays
from simlib.stages.designs import design_of
from simlib.store.layout import MANIFEST
from simlib.store.saving import write_experiment
from simlib.study.design import Arrays


def run(values: Slice, summary: str) -> None:
    folder, design = Path(summary).parents[1], design_of(values)
    outline = Outline.from_dict(values["outline"])
    shards: dict[str, list[Arrays]] = {
        part: [StoredArrays(folder / path) for path in paths]
        for part, paths in values["shards"].items()
    }
    tables = theory.with_theory(design, outline, summaries.summarise(design, outline, shards))
    # Until the claims are checked anew, `simlib.load` must not take old and new tables for a study.
    (folder / MANIFEST).unlink(missing_ok=True)
    rows = summaries.replicate_rows(design, outline, shards)
    write_experiment(folder / design.name, outline, tables, rows)
