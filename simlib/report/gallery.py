"""The study's figures, each with its words and its data, within the page's budget of bytes."""

import json
from dataclasses import dataclass
from pathlib import Path

from simlib.figures.catalogue import Figure, figures_for
from simlib.report.embedding import Download, Picture, download, fair_share, picture
from simlib.store import Results

PICTURE_BYTES = 6_000_000
DATA_BYTES = 2_500_000
# A zipped table of full-precision numbers takes about this share of the plain one.
_ZIPPED = 0.4


@dataclass(frozen=True)
class Exhibit:
    """One figure. `file` is where its CSV lies in the results folder."""

    figure: Figure
    title: str
    alt: str
    caption: str
    picture: Picture
    data: Download | None
    file: str


def gallery(results: Results, folder: Path) -> dict[str, list[Exhibit]]:
    """Each experiment's figures: those of its catalogue, whatever else lies in its folder."""
    planned = [
        (name, figure, folder / name / "figures" / f"{figure.name}.png")
        for name, experiment in results.items()
        for figure in figures_for(experiment.outline, experiment.spec.get("figures"))
    ]
    images = [path.stat().st_size * 4 // 3 for *_, path in planned]
    tables = [int(path.with_suffix(".csv").stat().st_size * _ZIPPED) for *_, path in planned]
    picture_cap, data_cap = fair_share(images, PICTURE_BYTES), fair_share(tables, DATA_BYTES)
    exhibits: dict[str, list[Exhibit]] = {name: [] for name in results}
    for name, figure, path in planned:
        words = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        exhibits[name].append(
            Exhibit(
                figure,
                words["title"],
                words["alt"],
                words["caption"],
                picture(path, picture_cap),
                download(path.with_suffix(".csv"), f"{name}-{figure.name}", data_cap),
                path.with_suffix(".csv").relative_to(folder).as_posix(),
            )
        )
    return exhibits
