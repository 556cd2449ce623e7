"""Fitted curves of one input: to one sample, and to many."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simlib.figures.chart import Axis, Chart, Layer, NothingToDraw, Panel
from simlib.figures.choosing import Example, examples_of, left_out, telling_size
from simlib.figures.facets import PANELS, facets
from simlib.figures.palette import BLUE, GREEN, GREY, INK, SKY, VERMILION, words_for
from simlib.figures.series import floats, is_heavy, least, quoted, style_of, xy, zero
from simlib.figures.view import CANDIDATE, LOSS, SIZE, View, of, within
from simlib.figures.wording import joined, listed, lower, number

_ROLE_COLOURS = {"Underfit": BLUE, "Best": GREEN, "Overfit": VERMILION}
_VERBS = {"Underfit": "underfits", "Best": "does best", "Overfit": "overfits"}


@dataclass(frozen=True, eq=False)
class Scene:
    """A few candidates in one setting, with what the stored examples hold of it."""

    examples: list[Example]
    fits: pd.DataFrame
    sample: pd.DataFrame
    truth: pd.DataFrame
    subtitle: str
    notes: list[str]

    def fits_of(self, example: Example, first: bool = False) -> pd.DataFrame:
        fits = self.fits[self.fits[CANDIDATE] == example.name]
        return fits[fits["replicate"] == self.sample["replicate"].min()] if first else fits


def scene_of(view: View, most: int, n_at: float = 0) -> Scene:
    """`n_at` places the size among those there are, from 0 for the least to 1."""
    fits = view.table("examples")
    if fits.empty or not (fits := fits[fits["prediction"].notna()]).size:
        raise NothingToDraw
    scores = view.scores()
    cell = [CANDIDATE, *view.factors, SIZE]
    drawn = scores.merge(fits[cell].drop_duplicates(), on=cell)
    if drawn.empty:
        raise NothingToDraw
    setting = facets(drawn[drawn[LOSS] == drawn[LOSS].iloc[0]], view.conditions, 1)
    scores, notes = telling_size(setting.rows, n_at=n_at)
    examples, row = examples_of(scores, most), scores.iloc[0]
    notes += left_out(len(examples), scores, "the best, and the ends of a grid where space allows")
    fits, data, truth = (
        within(table, row, [*view.factors, SIZE])
        for table in (fits, view.table("example_data"), view.table("example_truth"))
    )
    sample = data[data["replicate"] == _fullest(fits, data, examples)]
    if len(sample) < row["n"]:
        notes.append(f"{len(sample):,} of a sample's rows are stored for drawing.")
    return Scene(
        examples, fits, sample, truth, joined(setting.common, row[SIZE]), setting.notes + notes
    )


def heading_of(example: Example) -> str:
    return f"{example.role}: {example.name}" if example.role else example.name


def risk_of(example: Example) -> str:
    return f"{lower(words_for(example.score['quantity'].iloc[0]))} {quoted(example.score)}"


def ranking(examples: list[Example]) -> str:
    """A title that says how the examples fare."""
    roles = [example.role for example in examples]
    if roles.count("Best") == 1 and len(roles) > 1 and set(roles) <= set(_VERBS):
        return listed([f"{example.name} {_VERBS[example.role]}" for example in examples])
    best = Example("", least(pd.concat([example.score for example in examples])))
    if len(examples) == 1:
        return f"{best.name} has a {risk_of(best)}"
    return f"{best.name} does best, with a {risk_of(best)}"


def fits(view: View) -> Chart:
    scene = scene_of(view, PANELS)
    x, y = _axes(view, scene, scene.fits.iloc[:0])
    sample = Layer("sample", "Training rows", GREY, xy(scene.sample["x"], scene.sample["y"]))
    backdrop = [*_beyond(view, scene), sample, *_truth(view, scene)]
    panels, together = [], []
    for place, example in enumerate(scene.examples):
        fit = scene.fits_of(example, first=True)
        colour = _ROLE_COLOURS.get(example.role, BLUE)
        curve = Layer("curve", "Fit", colour, xy(fit["x"], fit["prediction"]), listed=False)
        detail = risk_of(example) if len(fit) else "no fit to this sample"
        panels.append(Panel(heading_of(example), x, y, [*backdrop, curve], detail))
        together.append(
            replace(curve, label=heading_of(example), colour=style_of(place)[0], listed=True)
        )
    notes = [*scene.notes, "The solid curve is one fit; the risk above it is over all replicates."]
    alone = Panel("", x, y, backdrop + together)
    return Chart(ranking(scene.examples), panels, scene.subtitle, notes, alone=alone)


def many_fits(view: View) -> Chart:
    scene = scene_of(view, PANELS)
    every = [scene.fits_of(example) for example in scene.examples]
    x, y = _axes(view, scene, pd.concat(every))
    pointwise, panels, spreads = view.table("pointwise"), [], []
    for example, fits in zip(scene.examples, every, strict=True):
        curves = xy(fits["x"], fits["prediction"], replicate=fits["replicate"].to_numpy())
        layers = [*_beyond(view, scene), Layer("faint", "Fits to different samples", SKY, curves)]
        if len(view.outline.classes) <= 2:
            layers.append(_centre(view, example, fits, pointwise))
        detail = _split_of(view, example) or risk_of(example)
        panels.append(Panel(heading_of(example), x, y, layers + _truth(view, scene), detail))
        spreads.append(float(fits.groupby("x")["prediction"].std().median()))
    count = max(fits["replicate"].nunique() for fits in every)
    notes = [*scene.notes, f"Each panel has up to {count} fits; its numbers are of all replicates."]
    title, lead = _scatter_title(scene.examples, spreads, count)
    return Chart(title, panels, scene.subtitle, notes, lead=lead)


def _scatter_title(examples: list[Example], spreads: list[float], count: int) -> tuple[str, int]:
    if not np.isfinite(spreads).all():
        return "Too few fits are stored to show how they scatter", 0
    low, high = int(np.argmin(spreads)), int(np.argmax(spreads))
    title = (
        f"The {count} fits typically scatter by {number(spreads[low], 2)} for {examples[low].name}"
    )
    if low != high:
        title += f" and by {number(spreads[high], 2)} for {examples[high].name}"
    return title, high


def _fullest(fits: pd.DataFrame, data: pd.DataFrame, examples: list[Example]) -> int:
    """The first stored sample to which the most of the examples could be fitted."""
    fits = fits[fits[CANDIDATE].isin([example.name for example in examples])]
    counts = fits.groupby("replicate")[CANDIDATE].nunique()
    return max(sorted(set(data["replicate"])), key=lambda r: counts.get(r, 0), default=0)


def _split_of(view: View, example: Example) -> str:
    cell = within(view.summary, example.score.iloc[0], [CANDIDATE, *view.settings])
    parts = [of(cell, name).dropna(subset="estimate") for name in ("bias2", "variance")]
    if any(part.empty or is_heavy(part)[0] for part in parts):
        return ""
    bias2, variance = (number(floats(part, "estimate")[0], 2) for part in parts)
    return f"bias² {bias2}, variance {variance}"


def _centre(view: View, example: Example, fits: pd.DataFrame, pointwise: pd.DataFrame) -> Layer:
    """The mean over all replicates where it is stored and steady, or else of the fits shown."""
    by_x = fits.groupby("x")["prediction"]
    if is_heavy(example.score)[0]:
        median = by_x.median()
        data = xy(median.index, median, statistic="median")
        return Layer("curve", "Median of these fits (heavy tails)", VERMILION, data)
    if len(pointwise):
        cell = within(pointwise, example.score.iloc[0], [CANDIDATE, *view.factors, SIZE])
        mean = of(cell, "mean_prediction").dropna(subset="estimate")
        if len(mean) and np.ptp(mean["x"]) >= 0.95 * np.ptp(fits["x"]):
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
    """The data and the truth set the range. The bulk of `fits` may widen it, within reason."""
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
    if _beyond(view, scene):
        low, high = min(low, max(0, low - span)), max(high, min(0, high + span))
    if len(fits):
        ends = np.quantile(floats(fits, "prediction"), [0.01, 0.99], method="nearest")
        low, high = np.clip(ends, [low - 0.4 * span, high], [low, high + 0.4 * span])
    return x, Axis(outline.target, limits=(low - 0.2 * span, high + 0.2 * span))
