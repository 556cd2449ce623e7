"""Ranges and ticks. A wild value is left off the scale, to be marked, and flattens nothing."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from simlib.figures.chart import Axis, Chart, Layer, Panel
from simlib.figures.series import floats, is_heavy
from simlib.figures.wording import number

# In units of the typical size of a value: where a linear scale ends, and a logarithmic one.
_LINEAR_FENCE, _LOG_FENCE = 25, 1e4
# The ratio of the greatest value to the lower quartile from which a logarithm is clearer.
_WIDE = 20
# Heavy-tailed cells and theory may stretch the range that the other values need, by this factor.
_STRETCH = 2
_FOLLOWERS = ("theory", "ticks", "guide", "ring", "band", "faint")


def settled(chart: Chart) -> Chart:
    """The chart with the limits, scale and ticks of every axis decided."""
    decided: dict[Any, Axis] = {}
    panels = []
    for panel in chart.panels:
        key = panel.y if chart.shared else panel
        if key not in decided:
            group = [p for p in chart.panels if p.y == panel.y] if chart.shared else [panel]
            decided[key] = _value_axis(panel.y, [layer for p in group for layer in p.layers])
        panels.append(replace(panel, x=_argument_axis(panel), y=decided[key]))
    return replace(chart, panels=panels)


def heights(layer: Layer) -> Any:
    """Where on the value axis each of the layer's marks ends."""
    return floats(layer.data, "y") + np.nan_to_num(floats(layer.data, "base"))


def off_scale(layer: Layer, axis: Axis) -> Any:
    """For each mark, 1 above the scale, -1 below it and otherwise 0."""
    low, high = limits_of(axis)
    y = heights(layer)
    return (y > high).astype(int) - (y < low)


def limits_of(axis: Axis) -> tuple[float, float]:
    return axis.limits or (0.0, 1.0)


def _argument_axis(panel: Panel) -> Axis:
    axis = panel.x
    if axis.limits is None:
        x = [floats(layer.data, "x") for layer in panel.layers] + [[t for t, _ in axis.ticks]]
        values = _usable(np.concatenate(x), bool(axis.log))
        axis = replace(axis, limits=_padded(values.min(), values.max(), bool(axis.log), 0.05))
    return _with_ticks(axis)


def _value_axis(axis: Axis, layers: list[Layer]) -> Axis:
    if axis.limits is not None:
        return _with_ticks(replace(axis, log=bool(axis.log)))
    firm, loose = _values(layers)
    log = _wants_log(firm) if axis.log is None else axis.log and bool((firm > 0).any())
    low, high = _log_range(firm, loose) if log else _linear_range(firm, loose, axis)
    return _with_ticks(replace(axis, log=log, limits=(low, high)))


def _values(layers: list[Layer]) -> tuple[Any, Any]:
    """The values that set the range, and those that may only stretch it."""
    firm, loose = [np.empty(0)], [np.empty(0)]
    for layer in layers:
        y, follows = heights(layer), is_heavy(layer.data) | (layer.mark in _FOLLOWERS)
        base = np.nan_to_num(floats(layer.data, "base"))
        loose += [y[follows], base + floats(layer.data, "low"), base + floats(layer.data, "high")]
        if layer.mark != "zero":
            firm.append(y[~follows])
        if layer.mark in ("line", "points", "bars") and follows.any():
            # A series that is heavy-tailed throughout still gets its nearest value on the scale.
            firm.append(y[[np.argmin(np.nan_to_num(np.abs(y), nan=np.inf))]])
    known, others = (_finite(np.concatenate(values)) for values in (firm, loose))
    return (known if len(known) else _usable(others, False)), others


def _wants_log(values: Any) -> bool:
    positive = values[values > 1e-12 * values.max()]
    if len(positive) < max(0.7 * len(values), 2) or values.min() < -np.median(positive):
        return False
    kept = positive[positive <= _LOG_FENCE * _typical(positive)]
    return bool(kept.max() > _WIDE * np.quantile(kept, 0.25))


def _log_range(firm: Any, loose: Any) -> tuple[float, float]:
    firm = firm[firm > 1e-12 * _typical(firm[firm > 0])]
    typical = _typical(firm)
    firm = firm[(firm <= typical * _LOG_FENCE) & (firm >= typical / _LOG_FENCE)]
    low, high = firm.min(), firm.max()
    near = np.append(loose[(loose >= low / _STRETCH) & (loose <= high * _STRETCH**3)], firm)
    return _padded(near.min(), near.max(), True, 0.06)


def _linear_range(firm: Any, loose: Any, axis: Axis) -> tuple[float, float]:
    sizes = np.abs(firm[np.abs(firm) > 1e-12 * np.median(np.abs(firm))])
    if len(sizes) and not axis.percent:
        # Cut at the first wide gap above the upper quartile, so that a steady rise stays whole.
        upper = np.sort(sizes[sizes >= np.quantile(sizes, 0.75, method="lower")])
        gaps = np.flatnonzero(upper[1:] > _LINEAR_FENCE * upper[:-1])
        firm = firm[np.abs(firm) <= upper[gaps[0] if len(gaps) else -1]]
    firm = np.append(firm, 0.0) if axis.from_zero else firm
    low, high = firm.min(), firm.max()
    room = (_STRETCH - 1) * ((high - low) or abs(high))
    near = np.append(loose[(loose >= low - room) & (loose <= high + room)], firm)
    return _padded(near.min(), near.max(), False, 0.06)


def _typical(positive: Any) -> float:
    return float(np.quantile(positive, 0.5, method="lower"))


def _finite(values: Any) -> Any:
    return values[np.abs(values) < 1e150]


def _usable(values: Any, log: bool) -> Any:
    values = _finite(values[values > 0] if log else values)
    return values if len(values) else np.ones(1)


def _padded(low: float, high: float, log: bool, share: float) -> tuple[float, float]:
    if log:
        factor = (high / low) ** share if high > low * (1 + 1e-9) else 2.0
        return float(low / factor), float(high * factor)
    room = share * (high - low) if high - low > 1e-9 * abs(high) else 0.1 * abs(high) or 1.0
    return float(low - room), float(high + room)


def _with_ticks(axis: Axis) -> Axis:
    if axis.ticks or axis.named:
        return axis
    low, high = limits_of(axis)
    places = _log_ticks(low, high) if axis.log else []
    if len(places) < 2:
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole, min_n_ticks=3)
        places = [place for place in locator.tick_values(low, high) if low <= place <= high]
        places = [0.0 if abs(place) < 1e-9 * (high - low) else place for place in places]
    words = [f"{number(100 * at, 10)}%" if axis.percent else number(at, 10) for at in places]
    return replace(axis, ticks=tuple(zip(map(float, places), words, strict=True)))


def _log_ticks(low: float, high: float) -> list[float]:
    decades = np.log10(high / low)
    steps = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
    powers = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1, int(decades // 7) + 1)
    places = [float(f"{step}e{power}") for power in powers for step in steps]
    return [place for place in places if low <= place <= high]
