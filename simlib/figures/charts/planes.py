"""Decision regions in the plane of two inputs, beside the Bayes classifier's."""

from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator

from simlib.figures.chart import Axis, Chart, Layer, Panel
from simlib.figures.charts.scenes import Scene, heading_of, ranking, risk_of, scene_of
from simlib.figures.facets import PANELS
from simlib.figures.palette import GREY, INK, MUTED
from simlib.figures.series import floats, grid_of, noise_floor, style_of, xy
from simlib.figures.view import View, within
from simlib.figures.wording import number

_ROWS_DRAWN = 300


def boundaries(view: View) -> Chart:
    scene, classes = scene_of(view, PANELS - 1, n_at=0.5), view.outline.classes
    ranges = [(scene.fits[name].min(), scene.fits[name].max()) for name in ("x1", "x2")]
    x, y = (Axis(name, limits=ends) for name, ends in zip(view.outline.inputs, ranges, strict=True))
    rows = scene.sample.iloc[:_ROWS_DRAWN]
    rows = rows[rows["x1"].between(*ranges[0]) & rows["x2"].between(*ranges[1])]
    over, panels = _samples(rows, classes), []
    if len(truth := scene.truth):
        field = floats(truth, "truth" if len(classes) == 2 else "bayes")
        over.append(Layer("theory", "Bayes boundary", INK, _boundary(truth, field, classes)))
        layers = [_regions(truth, floats(truth, "bayes")), *over]
        panels.append(Panel("Bayes classifier", x, y, layers, _bayes_risk(view, scene)))
    for example in scene.examples:
        fit = scene.fits_of(example, first=True)
        layers = _fitted(fit, classes) if len(fit) else []
        detail = risk_of(example) if len(fit) else "no fit to this sample"
        panels.append(Panel(heading_of(example), x, y, layers + over, detail))
    notes = [*scene.notes, "The shading is one fit; the risk above it is over all replicates."]
    if len(rows) < len(scene.sample):
        notes.append(f"{len(rows)} of its training rows are drawn.")
    risks = [floats(example.score, "estimate")[0] for example in scene.examples]
    lead = int(np.argmin(risks)) + bool(len(truth))
    return Chart(ranking(scene.examples), panels, scene.subtitle, notes, lead=lead)


def _bayes_risk(view: View, scene: Scene) -> str:
    floor = noise_floor(within(view.known, scene.examples[0].score.iloc[0], view.settings))
    return f"Bayes risk {number(floor[0].data['y'].iloc[0])}" if floor else ""


def _regions(grid: pd.DataFrame, places: Any) -> Layer:
    return Layer("regions", "Class", GREY, xy(grid["x1"], grid["x2"], value=places), listed=False)


def _samples(rows: pd.DataFrame, classes: list[str]) -> list[Layer]:
    layers = []
    for place, name in enumerate(classes):
        own, (colour, marker) = rows[rows["y"] == place], style_of(place)
        layers.append(Layer("sample", f"Class {name}", colour, xy(own["x1"], own["x2"]), marker))
    return layers


def _fitted(fit: pd.DataFrame, classes: list[str]) -> list[Layer]:
    values = floats(fit, "prediction")
    edge = Layer("curve", "Fitted boundary", MUTED, _boundary(fit, values, classes), pale=True)
    # Two classes may be stored as a probability; rounding makes it the likelier class.
    return [_regions(fit, np.round(values)), edge]


def _boundary(grid: pd.DataFrame, values: Any, classes: list[str]) -> pd.DataFrame:
    """Its pieces end to end, with a gap between them. That of two classes is where P is 1/2."""
    fields = [values] if len(classes) == 2 else [values == k for k in range(len(classes) - 1)]
    pieces = [np.empty((0, 2))]
    for field in fields:
        x, y, heights = grid_of(xy(grid["x1"], grid["x2"], value=field))
        lines: Any = contour_generator(x, y, heights, line_type="Separate").lines(0.5)
        pieces += [np.vstack([line, [np.nan, np.nan]]) for line in lines]
    points = np.concatenate(pieces)
    return xy(points[:, 0], np.clip(points[:, 1], grid["x2"].min(), grid["x2"].max()))
