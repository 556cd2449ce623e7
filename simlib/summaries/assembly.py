"""All the tables of a risk experiment, built a setting at a time."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from simlib.outline import Outline
from simlib.study.columns import CellColumns, Row
from simlib.study.schema import RiskExperiment
from simlib.summaries import curves, differences, failures, selection, statistics, verdict
from simlib.summaries.cells import summary_rows
from simlib.summaries.stored import Group, Shards, Stored, groups

_FACTS = {
    **{"degree": "float64", "all_polynomials": "bool", "coefficients": "float64"},
    **{"minimises": "str", "class_size": "float64", "inexact": "bool", "integration": "str"},
    **dict.fromkeys(("points", "validation_size", "test_size"), "int64"),
}


def risk_tables(
    experiment: RiskExperiment, outline: Outline, shards: Shards
) -> dict[str, pd.DataFrame]:
    assembly = _Assembly(experiment, outline)
    for group in groups(experiment, outline, shards):
        assembly.add(group)
    return assembly.tables()


class _Assembly:
    def __init__(self, experiment: RiskExperiment, outline: Outline) -> None:
        self.experiment, self.outline = experiment, outline
        self.columns, self.axes = CellColumns(experiment), curves.AXES[outline.curve]
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self.frames: dict[str, list[pd.DataFrame | None]] = defaultdict(list)
        self.verdict = pd.DataFrame(columns=list(verdict.COLUMNS))
        self._last_level: object = None

    def add(self, group: Group) -> None:
        for loss in self.outline.losses:
            heavy = {row for model in group.models for row in self._add_summary(group, model, loss)}
            shared = {**self.columns.of_setting(group.setting), "loss": loss}
            measures = list(self.experiment.measures)
            for a, b in combinations(group.models, 2):
                rows = differences.between_models(a, b, loss, self.columns, measures, heavy)
                self.rows["differences"] += [shared | row for row in rows]
            self._add_selection(group.models, loss, shared)
        for model in group.models:
            self._add_model(group, model)
        if self.outline.curve is not None:
            self._add_examples(group)
        if self.experiment.verdict is not None and group.setting.whole:
            scores = {model.label: model.tallies("nested/") for model in group.models}
            grids = {model.label: model.grid for model in group.models}
            self.verdict = verdict.verdict_table(self.experiment, self.outline, scores, grids)

    def tables(self) -> dict[str, pd.DataFrame]:
        result = {}
        order = {label: at for at, label in enumerate([*self.experiment.models, "any"])}
        for name, (cell, types) in self._layout().items():
            rows = sorted(self.rows[name], key=lambda row: order.get(row.get("model", ""), 0))
            frames = [frame for frame in self.frames[name] if frame is not None]
            if frames:
                result[name] = pd.concat(frames, ignore_index=True)
            else:
                result[name] = self.columns.frame(rows, [*cell, *types], types)
        return result | {"verdict": self.verdict}

    def _layout(self) -> dict[str, tuple[list[str], dict[str, str]]]:
        """Each table's naming columns, then its other columns with their types."""
        columns, number = self.columns, "float64"
        cell, fit, setting = (
            columns.names(),
            columns.names(loss=False),
            [*columns.factors, "loss", "n"],
        )
        stats = {"quantity": "str", **statistics.COLUMNS}
        axes = dict.fromkeys(self.axes, number)
        picked = ["model", *setting, "rule", "picked_model", *columns.parameters, "params"]
        along_x = {"x": number, "quantity": "str", "estimate": number, "mcse": number}
        return {
            "summary": (cell, stats),
            "selection": (["model", *setting, "rule"], stats),
            "picks": (picked, {"count": "int64", "share": number, "mcse": number}),
            "differences": ([*differences.COLUMNS, *setting], stats),
            "pointwise": (cell, {**along_x, "heavy_tail": "bool"}),
            "examples": (fit, {"replicate": "int64", **axes, "prediction": number}),
            "example_data": ([*columns.factors, "n"], {"replicate": "int64", **axes, "y": number}),
            "example_truth": (
                columns.factors,
                axes | dict.fromkeys(("truth", "bayes", "noise_sd"), number),
            ),
            "facts": (fit, _FACTS),
            "failures": (fit, failures.COLUMNS),
        }

    def _add_summary(self, group: Group, model: Stored, loss: str) -> list[tuple[str, str, str]]:
        """Returns the model, the params and the quantity of its heavy-tailed rows."""
        rows = list(summary_rows(self.experiment, self.columns, group.setting, model, loss))
        self.rows["summary"] += rows
        if loss == "squared":
            heavy = np.array([row["heavy_tail"] for row in rows if row["quantity"] == "true_risk"])
            cells = self.columns.cells(model.label, model.grid, group.setting, loss)
            self.frames["pointwise"].append(curves.pointwise(model, cells, heavy))
        return [(model.label, row["params"], row["quantity"]) for row in rows if row["heavy_tail"]]

    def _add_selection(self, models: list[Stored], loss: str, shared: Row) -> None:
        scopes = [([model.label], [model]) for model in models]
        if len(models) == 1:
            scopes[0][0].append("any")
        else:
            scopes.append((["any"], models))
        kept: dict[str, list[selection.Picks]] = defaultdict(list)
        for labels, among in scopes:
            by_rule = [
                selection.pick(among, loss, rule) for rule in selection.rules_of(among, loss)
            ]
            for picks in by_rule:
                found = {
                    "selection": list(selection.selection_rows(picks)),
                    "picks": list(selection.pick_rows(picks, self.columns)),
                }
                for table, rows in found.items():
                    self.rows[table] += [
                        {"model": m, **shared, **row} for m in labels for row in rows
                    ]
                if len(among) == 1 < len(models):
                    kept[picks.rule].append(
                        replace(picks, values={"true_risk": picks.values["true_risk"]})
                    )
            for a, b in combinations(by_rule, 2) if len(by_rule[0].counts) > 1 else ():
                self._add_differences(shared, labels[0], a, labels[0], b)
        for of_models in kept.values():
            for a, b in combinations(of_models, 2):
                if len(a.counts) * len(b.counts) > 1:
                    self._add_differences(shared, a.models[0].label, a, b.models[0].label, b)

    def _add_differences(
        self, shared: Row, scope_a: str, a: selection.Picks, scope_b: str, b: selection.Picks
    ) -> None:
        rows = differences.between_picks(scope_a, a, scope_b, b)
        self.rows["differences"] += [shared | row for row in rows]

    def _add_model(self, group: Group, model: Stored) -> None:
        cells, facts = self.columns.rows(model.label, model.grid, group.setting, None), model.facts
        self.rows["failures"] += failures.failure_rows(model, cells)
        scoring = facts.losses[self.outline.losses[0]]
        shared = {
            **{
                "inexact": facts.inexact,
                "integration": scoring.integration,
                "points": scoring.points,
            },
            **{"validation_size": facts.validation_size, "test_size": facts.test_size},
        }
        self.rows["facts"] += [
            cell | traits | shared for cell, traits in zip(cells, facts.traits, strict=True)
        ]

    def _add_examples(self, group: Group) -> None:
        columns, first = self.columns, group.models[0]
        for model in group.models:
            cells = columns.cells(model.label, model.grid, group.setting, None)
            self.frames["examples"].append(curves.examples(model, cells, self.axes))
        setting = columns.frame([columns.of_setting(group.setting)], [*columns.factors, "n"])
        self.frames["example_data"].append(curves.example_data(first, setting, self.axes))
        if group.setting.level is not self._last_level:
            self._last_level, level = group.setting.level, setting.drop(columns="n")
            self.frames["example_truth"].append(curves.example_truth(first, level, self.axes))
