"""Each figure of the catalogue, as a function from an experiment's tables to a `Chart`."""

from collections.abc import Callable

from simlib.figures.chart import Chart, NothingToDraw
from simlib.figures.charts import (
    bounds,
    comparisons,
    decompositions,
    diagnosis,
    estimators,
    examples,
    learning,
    modelless,
    planes,
    risks,
    sampling,
    selection,
)
from simlib.figures.view import View

BUILDERS: dict[str, Callable[[View], Chart]] = {
    "diagnosis": diagnosis.diagnosis,
    "fits": examples.fits,
    "many_fits": examples.many_fits,
    "sampling_distribution": sampling.sampling_distribution,
    "boundaries": planes.boundaries,
    "risk_curves": risks.risk_curves,
    "learning_curves": learning.learning_curves,
    "decomposition": decompositions.decomposition,
    "decomposition_by_n": decompositions.decomposition_by_n,
    "decomposition_along_x": decompositions.decomposition_along_x,
    "heat_map": risks.heat_map,
    "comparison": comparisons.comparison,
    "risk_by_factor": comparisons.risk_by_factor,
    "error_sources": decompositions.error_sources,
    "overfit_penalty": learning.overfit_penalty,
    "estimators": estimators.estimators,
    "estimators_by_factor": estimators.estimators_by_factor,
    "intervals": estimators.intervals,
    "selection": selection.selection,
    "picks": selection.picks,
    "measures": comparisons.measures,
    "bound": bounds.bound,
    "sample_complexity": bounds.sample_complexity,
    "selection_bias": modelless.selection_bias,
    "shattering": modelless.shattering,
}


def chart_of(view: View, name: str) -> Chart:
    """Where the tables hold nothing for it, a chart without panels that says why."""
    try:
        return BUILDERS[name](view)
    except NothingToDraw as nothing:
        return Chart("There is nothing to draw", [], _reason(view, str(nothing)))


def _reason(view: View, reason: str) -> str:
    failures = view.experiment.failures
    if len(failures) and len(errors := failures[failures["kind"] == "error"]):
        commonest = errors.loc[errors["count"].idxmax()]
        failed = f"Fits of {commonest['model']} failed: {commonest['message']}"
        return f"No cell has a value. {failed}"
    return f"No cell has a value: {reason}" if reason else "No cell has a value for this figure."
