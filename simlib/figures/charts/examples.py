"""Fitted curves of one input: to one sample, and to many."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.figures.chart import Axis, Chart, Layer, Panel
from simlib.figures.charts.scenes import Scene, heading_of, ranking, risk_of, scene_of
from simlib.figures.choosing import Example
from simlib.figures.facets import PANELS
from simlib.figures.palette import BLUE, GREEN, GREY, INK, SKY, VERMILION
from simlib.figures.series import floats, is_heavy, quoted, style_of, xy, zero
from simlib.figures.view import CANDIDATE, View, of, within
from simlib.figures.wording import listed, number

_ROLE_COLOURS = {"Underfit": BLUE, "Best": GREEN, "Tuned": GREEN, "Overfit": VERMILION}


def fits(view: View) -> Chart:
    scene = scene_of(view, PANELS)
    x, y = _axes(view, scene, scene.fits.iloc[:0])
    sample = Layer("sample", "Training rows", GREY, xy(scene.sample["x"], scene.sample["y"]))
    backdrop = [*_beyond(view, scene), sample, *_truth(view, scene)]
    panels, together = [], []
    for example in scene.examples:
        fit = scene.fits_of(example, first=True)
        colour = _ROLE_COLOURS.get(example.role, BLUE)
        curve = Layer("curve", "Fit", colour, xy(fit["x"], fit["prediction"]), listed=False)
        detail = risk_of(example) if len(fit) else "no fit to this sample"
        panels.append(Panel(heading_of(example), x, y, [*backdrop, curve], detail))
        together.append(replace(curve, label=heading_of(example), listed=True))
    notes = [*scene.notes, "The solid curve is one fit; the risk above it is over all replicates."]
    if len({layer.colour for layer in together}) < len(together):
        together = [replace(layer, colour=style_of(at)[0]) for at, layer in enumerate(together)]
    alone = Panel("", x, y, backdrop + together)
    return Chart(ranking(scene.examples), panels, scene.subtitle, notes, alone=alone)


def many_fits(view: View) -> Chart:
    scene = scene_of(view, PANELS, steady=0)
    every = [scene.fits_of(example) for example in scene.examples]
    x, y = _axes(view, scene, pd.concat(every))
    panels, spreads = [], []
    for example, fits in zip(scene.examples, every, strict=True):
        curves = xy(fits["x"], fits["prediction"], replicate=fits["replicate"].to_numpy())
        layers = [*_beyond(view, scene), Layer("faint", "Fits to different samples", SKY, curves)]
        if len(view.outline.classes) <= 2:
            layers.append(_centre(view, example, fits))
        split = _split_of(view, example)
        detail = "bias² {}, variance {}".format(*split) if split else risk_of(example)
        panels.append(Panel(heading_of(example), x, y, layers + _truth(view, scene), detail))
        spreads.append(float(fits.groupby("x")["prediction"].std().median()))
    count = max(fits["replicate"].nunique() for fits in every)
    notes = [*scene.notes, f"Each panel has up to {count} fits; its numbers are of all replicates."]
    title = _split_title(view, scene.examples) or _scatter_title(scene.examples, spreads)
    return Chart(title, panels, scene.subtitle, notes, lead=len(panels) - 1)


def _split_title(view: View, examples: list[Example]) -> str:
    """Of the first and the last of the examples that have a steady bias² and variance."""
    splits = [(e.name, split) for e in examples if (split := _split_of(view, e))]
    if len(splits) < min(len(examples), 2):
        return ""
    (first, one), (last, other) = splits[0], splits[-1]
    title = f"{first} has bias² {one[0]} and variance {one[1]}"
    return title + f"; {last} has {other[0]} and {other[1]}" * (len(splits) > 1)


def _scatter_title(examples: list[Example], spreads: list[float]) -> str:
    """A spread is the median, over the inputs, of the standard deviation of the fits shown."""
    if not np.isfinite(spreads).all():
        return "Too few fits are stored to show how they scatter"
    ends = {e.name: number(spreads[at], 2) for at, e in ((0, examples[0]), (-1, examples[-1]))}
    return "These fits scatter " + listed([f"by {size} for {name}" for name, size in ends.items()])


def _split_of(view: View, example: Example) -> list[str]:
    """Its bias² and its variance, if it has both without heavy tails."""
    cell = within(view.known, example.score.iloc[0], [CANDIDATE, *view.settings])
    parts = [of(cell, name) for name in ("bias2", "variance")]
    if any(part.empty or is_heavy(part)[0] for part in parts):
        return []
    return [quoted(part, digits=2) for part in parts]


def _centre(view: View, example: Example, fits: pd.DataFrame) -> Layer:
    """The mean over all replicates where it is stored and steady, or else of the fits shown."""
    by_x = fits.groupby("x")["prediction"]
    if is_heavy(example.score)[0]:
        median = by_x.median()
        data = xy(median.index, median, statistic="median")
        return Layer("curve", "Median of these fits (heavy tails)", VERMILION, data)
    if len(pointwise := view.table_for("pointwise", example.score)):
        mean = of(pointwise, "mean_prediction").dropna(subset="estimate")
        if len(mean) and len(fits) and np.ptp(mean["x"]) >= 0.95 * np.ptp(fits["x"]):
            return Layer("curve", "Mean of all fits", BLUE, xy(mean["x"], mean["estimate"]))
    return Layer("curve", "Mean of these fits", BLUE, xy(by_x.mean().index, by_x.mean()))


def _truth(view: View, scene: Scene) -> list[Layer]:
    if scene.truth.empty:
        return []
    column, label = (
        ("bayes", "Bayes class") if len(view.outline.classes) > 2 else ("truth", "Truth")
    )
    return [Layer("theory", label, INK, xy(scene.truth["x"], scene.truth[column]))]


def _beyond(view: View, scene: Scene) -> list[Layer]:
    """Where a measure has stretched the curves past every stored training row."""
    if not view.outline.measures:
        return []
    rows = within(view.table("example_data"), scene.fits.iloc[0], view.factors)["x"]
    gaps = [(scene.fits["x"].min(), rows.min()), (rows.max(), scene.fits["x"].max())]
    wide = [(start, end) for start, end in gaps if end - start > 0.1 * np.ptp(rows)]
    if not wide:
        return []
    starts, ends = np.transpose(wide)
    return [Layer("span", "Beyond the data", GREY, xy(starts, np.nan, end=ends)), zero()]


def _axes(view: View, scene: Scene, fits: pd.DataFrame) -> tuple[Axis, Axis]:
    """The truth sets the range, with the sample or else with the bulk of `fits`, within reason."""
    outline, classes = view.outline, view.outline.classes
    x = Axis(outline.inputs[0])
    if classes:
        ticks = (
            tuple(enumerate(classes)) if len(classes) > 2 else ((0, "0"), (0.5, "0.5"), (1, "1"))
        )
        label = "Class" if len(classes) > 2 else f"P({outline.target} = {classes[-1]})"
        return x, Axis(label, limits=(-0.1, max(len(classes), 2) - 0.9), ticks=ticks)
    known = np.append(floats(scene.sample, "y"), floats(scene.truth, "truth"))
    low, high = np.nanmin(known), np.nanmax(known)
    span = (high - low) or abs(high) or 1.0
    if len(fits):
        ends = np.quantile(floats(fits, "prediction"), [0.03, 0.97], method="nearest")
        bulk = np.append(
            np.clip(ends, low - 0.4 * span, high + 0.4 * span), floats(scene.truth, "truth")
        )
        low, high = np.nanmin(bulk), np.nanmax(bulk)
        span = (high - low) or span
    if _beyond(view, scene):
        low, high = min(low, max(0, low - span)), max(high, min(0, high + span))
    return x, Axis(outline.target, limits=(low - 0.2 * span, high + 0.2 * span))
