"""The kinds of experiment that fit no model: selection bias and shattering."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlib.figures import arguments
from simlib.figures.chart import Axis, Chart, Layer, Panel
from simlib.figures.facets import facets
from simlib.figures.palette import GREY, INK, colour_of
from simlib.figures.series import estimates, floats, least, level, quoted, style_of, with_theory, xy
from simlib.figures.view import View, of
from simlib.figures.wording import aside, listed, setting


def selection_bias(view: View) -> Chart:
    rows = view.rows("min_validation_risk")
    uniform, coins = rows[rows["validation_size"].isna()], rows[rows["validation_size"].notna()]
    x = arguments.numbers("Candidates M", rows["candidates"].tolist())
    y = Axis("Least validation risk")
    truth, panels, notes = level(0.5, "Each one's true risk", INK), [], []
    if len(uniform):
        layers = with_theory(
            uniform, uniform["candidates"], "Uniform risks", colour_of("validation_risk")
        )
        panels.append(Panel("Uniform risks", x, y, [*layers, truth], "theory: 1 / (M + 1)"))
    if len(coins):
        coins = coins.sort_values("validation_size", kind="stable")
        words = [f"v = {setting(size)}" for size in coins["validation_size"]]
        sizes = facets(coins.assign(**{"@validation size": words}), ["@validation size"], 4)
        series = [
            (name or sizes.common, own, *style_of(place)) for place, (name, own) in enumerate(sizes)
        ]
        layers = [
            layer
            for name, own, colour, marker in series
            for layer in with_theory(own, own["candidates"], name, colour, "line", marker)
        ]
        panels += [
            Panel("Coin flips on v rows", x, y, [*layers, truth], "theory: exact binomial"),
            _rate(series),
        ]
        notes = [
            *sizes.notes,
            "The dotted line is Hoeffding's bound on the optimism, √(ln M / 2v).",
        ]
    first = uniform if len(uniform) else sizes.parts[0][1]
    best = least(first)
    where = "" if len(uniform) else f"v = {setting(best['validation_size'].iloc[0])}"
    count = setting(best["candidates"].iloc[0])
    title = f"The best of {count} scores {quoted(best)}, though its true risk is 0.5"
    return Chart(title + aside(where), panels, notes=notes)


def _rate(series: list[tuple[str, pd.DataFrame, str, str]]) -> Panel:
    layers = []
    for name, rows, colour, marker in series:
        rate = np.sqrt(np.log(floats(rows, "candidates")) / floats(rows, "validation_size"))
        optimism = rows.assign(estimate=0.5 - rows["estimate"], quantity="optimism")
        layers.append(Layer("points", name, colour, estimates(optimism, rate), marker))
    end = np.array([0, max(layer.data["x"].max() for layer in layers)])
    layers.append(Layer("guide", "Bound", GREY, xy(end, end / np.sqrt(2))))
    return Panel(
        "The rate", Axis("√(ln M / v)"), Axis("Optimism"), layers, "0.5 less the least risk"
    )


def shattering(view: View) -> Chart:
    rows = view.rows("labellings", "shattered").sort_values("points", kind="stable")
    points = np.unique(floats(rows, "points"))
    layers, found = [Layer("guide", "All 2ᵐ labellings", INK, xy(points, 2**points))], []
    for place, (name, own) in enumerate(rows.groupby("hypothesis_class", sort=False)):
        words, counts = str(name).replace("_", "-"), of(own, "labellings")
        colour, marker = style_of(place)
        layers += with_theory(counts, counts["points"], words.capitalize(), colour, "line", marker)
        shattered = of(own, "shattered")
        most = counts[counts["points"] == shattered["points"][shattered["estimate"] > 0].max()]
        if len(most) and most["points"].iloc[0] < points[-1]:
            layers.append(
                Layer("ring", "Most points shattered", INK, xy(most["points"], most["estimate"]))
            )
        count = setting(most["points"].iloc[0]) if len(most) else "none"
        found.append(f"{words} {'all ' * (count == setting(points[-1]))}{count}")
    x = replace(arguments.numbers("Points m", points.tolist()), log=False)
    powers = tuple((2.0**m, setting(2**m)) for m in range(int(points[0]), int(points[-1]) + 1))
    panel = Panel("", x, Axis("Labellings that the class gives", log=True, ticks=powers), layers)
    return Chart(f"Most points shattered, of those tried: {listed(found)}", [panel])
