from simlib.study import cells
from simlib.study.schema import RiskExperiment


def experiment(**keys):
    models = {"knn": {"k": [1, "=round(sqrt(n))"]}, "constant": {}}
    return RiskExperiment(
        **{"data": {"function": "x"}, "sample_sizes": [9, 100], "models": models} | keys
    )


def kept(experiment):
    return [
        (label, setting.n, *cells.resolved(point, setting).values())
        for level in cells.levels(experiment)
        for setting in cells.settings(experiment, level, rows=100)
        for label in experiment.models
        for point in cells.grid_in(experiment, label, setting)
    ]


def test_factors_cross_and_a_bundles_members_move_together():
    vary = {"s": [1, 2], "setting": {"low": {"p": 10, "rho": 0}, "high": {"p": 50, "rho": 0.5}}}
    crossed = experiment(vary=vary, sample_sizes=["=p * s", 10])
    levels = cells.levels(crossed)
    assert levels[1].labels == {"s": 1, "setting": "high"}
    assert levels[1].variables == {"s": 1, "p": 50, "rho": 0.5}
    sizes = [[each.n for each in cells.settings(crossed, level, None)] for level in levels]
    assert sizes == [[10], [50, 10], [20, 10], [100, 10]]


def test_exclusion_by_a_pattern():
    rules = [{"n": "all", "k": 1}, {"model": "constant", "n": "1..9"}]
    expected = [("knn", 9, 1), ("knn", 9, 3), ("knn", 100, 10), ("constant", 100)]
    assert kept(experiment(exclude=rules)) == expected


def test_exclusion_by_a_condition_spares_models_without_its_parameter():
    expected = [("knn", 9, 1), ("constant", 9), ("knn", 100, 1), ("constant", 100)]
    assert kept(experiment(exclude="k > 2")) == expected
