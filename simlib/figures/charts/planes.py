"""Fits to two inputs: decision regions, or surfaces, beside the best possible."""

from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator

from simlib.figures.chart import Axis, Chart, Layer, Panel, Shades
from simlib.figures.charts.examples import heading_of, ranking, risk_of, scene_of
from simlib.figures.facets import PANELS
from simlib.figures.palette import GREY, INK
from simlib.figures.series import floats, grid_of, noise_floor, style_of, xy
from simlib.figures.view import View, within
from simlib.figures.wording import number

_ROWS_DRAWN = 300


def boundaries(view: View) -> Chart:
    scene = scene_of(view, PANELS - 1, n_at=0.5)
    classes, truth = view.outline.classes, scene.truth
    x, y = (
        Axis(name, limits=(scene.fits[column].min(), scene.fits[column].max()))
        for name, column in zip(view.outline.inputs, ("x1", "x2"), strict=False)
    )
    shades = _shades(view, floats(truth, "truth") if len(truth) else floats(scene.sample, "y"))
    rows = scene.sample.iloc[:_ROWS_DRAWN]
    rows = rows[rows["x1"].between(*x.limits or ()) & rows["x2"].between(*y.limits or ())]
    over, panels = _samples(rows, classes), []
    if len(truth):
        over += [_boundary(truth, len(classes))] if classes else []
        best = _regions(view, truth, floats(truth, "bayes" if classes else "truth"), shades)
        cell = within(view.summary, scene.examples[0].score.iloc[0], view.settings)
        floor = [
            number(layer.data["y"].iloc[0]) for layer in noise_floor(cell.dropna(subset="estimate"))
        ]
        heading = "Bayes classifier" if classes else "Truth"
        panels.append(
            Panel(heading, x, y, [best, *over], f"least risk {floor[0]}" if floor else "")
        )
    for example in scene.examples:
        fit = scene.fits_of(example, first=True)
        # Two classes may be stored as a probability; rounding makes it the likelier class.
        values = np.round(floats(fit, "prediction")) if classes else floats(fit, "prediction")
        layers = [_regions(view, fit, values, shades)] if len(fit) else []
        detail = risk_of(example) if len(fit) else "no fit to this sample"
        panels.append(Panel(heading_of(example), x, y, layers + over, detail))
    notes = [*scene.notes, "The shading is one fit; the risk above it is over all replicates."]
    if len(rows) < len(scene.sample):
        notes.append(f"{len(rows)} of its training rows are drawn.")
    risks = [floats(example.score, "estimate")[0] for example in scene.examples]
    lead = int(np.argmin(risks)) + bool(len(truth))
    return Chart(ranking(scene.examples), panels, scene.subtitle, notes, lead=lead)


def _shades(view: View, values: Any) -> Shades:
    if view.outline.classes:
        return Shades(0, 1, classes=tuple(view.outline.classes))
    low, high = np.nanmin(values), np.nanmax(values)
    return Shades(low, high) if high > low else Shades(low - 1, high + 1)


def _regions(view: View, grid: pd.DataFrame, values: Any, shades: Shades) -> Layer:
    label = "Class" if shades.classes else view.outline.target
    return Layer("regions", label, GREY, xy(grid["x1"], grid["x2"], value=values), shades=shades)


def _samples(rows: pd.DataFrame, classes: list[str]) -> list[Layer]:
    if not classes:
        return [Layer("sample", "Training rows", INK, xy(rows["x1"], rows["x2"]))]
    layers = []
    for place, name in enumerate(classes):
        own, (colour, marker) = rows[rows["y"] == place], style_of(place)
        layers.append(Layer("sample", f"Class {name}", colour, xy(own["x1"], own["x2"]), marker))
    return layers


def _boundary(truth: pd.DataFrame, classes: int) -> Layer:
    """Its pieces end to end, with a gap between them. That of two classes is where P is 1/2."""
    bayes = floats(truth, "bayes")
    fields = [floats(truth, "truth")] if classes == 2 else [bayes == k for k in range(classes - 1)]
    pieces = [np.empty((0, 2))]
    for field in fields:
        x, y, values = grid_of(xy(truth["x1"], truth["x2"], value=field))
        lines: Any = contour_generator(x, y, values, line_type="Separate").lines(0.5)
        pieces += [np.vstack([line, [np.nan, np.nan]]) for line in lines]
    points = np.concatenate(pieces)
    ends = (truth["x2"].min(), truth["x2"].max())
    return Layer("theory", "Bayes boundary", INK, xy(points[:, 0], np.clip(points[:, 1], *ends)))
