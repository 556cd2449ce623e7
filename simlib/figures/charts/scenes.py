"""The stored examples of a few candidates in one setting, and the words for how they fare."""

from dataclasses import dataclass

import pandas as pd

from simlib.figures.chart import NothingToDraw
from simlib.figures.choosing import Example, examples_of, left_out, telling_size
from simlib.figures.facets import facets
from simlib.figures.palette import words_for
from simlib.figures.series import least, quoted
from simlib.figures.view import CANDIDATE, SIZE, View
from simlib.figures.wording import indefinite, joined, listed, lower

_STORED = ("examples", "example_data", "example_truth")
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


def scene_of(view: View, most: int, steady: float | None = None, n_at: float = 0) -> Scene:
    """The size is chosen by `telling_size`."""
    scores = view.scores()
    setting = facets(scores, view.conditions, 1)
    scores, notes = telling_size(setting.rows, steady, n_at)
    examples, row = examples_of(view, scores, most), scores.iloc[0]
    notes += left_out(len(examples), scores, "the best, and the ends of a grid where space allows")
    cells = pd.concat([example.score for example in examples])
    fits, data, truth = (view.table_for(key, cells) for key in _STORED)
    if fits.empty or (fits := fits[fits["prediction"].notna()]).empty:
        raise NothingToDraw
    sample = data[data["replicate"] == _fullest(fits, data, examples)]
    if len(sample) < row["n"]:
        notes.append(f"{len(sample):,} of a sample's rows are stored for drawing.")
    return Scene(
        examples, fits, sample, truth, joined(setting.common, row[SIZE]), setting.notes + notes
    )


def heading_of(example: Example) -> str:
    return f"{example.role}: {example.name}" if example.role else example.name


def risk_of(example: Example, link: str = " ") -> str:
    return lower(words_for(example.score["quantity"].iloc[0])) + link + quoted(example.score)


def ranking(examples: list[Example]) -> str:
    """A title that says how the examples fare."""
    roles = [example.role for example in examples]
    if roles.count("Best") == 1 and len(roles) > 1 and set(roles) <= set(_VERBS):
        return listed([f"{example.name} {_VERBS[example.role]}" for example in examples])
    best = Example("", least(pd.concat([example.score for example in examples])))
    if len(examples) == 1:
        return f"{best.name} has {indefinite(risk_of(best, ' of '))}"
    return f"{best.name} does best, with {indefinite(risk_of(best, ' of '))}"


def _fullest(fits: pd.DataFrame, data: pd.DataFrame, examples: list[Example]) -> int:
    """The first stored sample to which the most of the examples could be fitted."""
    fits = fits[fits[CANDIDATE].isin([example.name for example in examples])]
    counts = fits.groupby("replicate")[CANDIDATE].nunique()
    return max(sorted(set(data["replicate"])), key=lambda r: counts.get(r, 0), default=0)
