import re
from pathlib import Path

import pytest

import simlib
from simlib.study.document import read_document

ROOT = Path(__file__).resolve().parents[2]
COURSE = read_document(ROOT / "workflow" / "studies" / "course.yaml").values
EXPERIMENTS = COURSE["experiments"]
SLOW = {"knobs": 20, "screening": 20}


@pytest.fixture(scope="module")
def claims():
    reduced = {
        name: {**experiment, "replicates": SLOW.get(name, 150)}
        for name, experiment in EXPERIMENTS.items()
    }
    return simlib.run({**COURSE, "experiments": reduced}).claims


def test_no_claim_of_a_reduced_course_fails(claims):
    assert claims[~claims.holds.fillna(True)].to_dict("records") == []
    assert set(claims[claims.holds.fillna(False)].experiment) == set(EXPERIMENTS)


@pytest.mark.parametrize(
    ("experiment", "value"),
    [
        *(("selection_bias", value) for value in (1 / 3, 0.4069)),
        *(("two_points", value) for value in (0.5, 0.25, 0.206717, 1.676282)),
        *(("consistency", value) for value in (0.158655, 0.2248)),
        *(("screening", value) for value in (0.03, 0.5)),
        ("regression", 1 + 5 / 14),
        ("memoriser", 0.09 / 5),
    ],
)
def test_known_values_are_claims(claims, experiment, value):
    assert ((claims[claims.experiment == experiment].expected - value).abs() < 5e-5).any()


def test_every_lesson_is_there_and_in_the_manual():
    titles = " ".join(experiment["title"] for experiment in EXPERIMENTS.values())
    assert set(map(int, re.findall(r"Lesson (\d+)", titles))) == set(range(1, 15))
    manual = (ROOT / "docs" / "course.md").read_text(encoding="utf-8")
    assert [name for name in EXPERIMENTS if f"`{name}`" not in manual] == []
