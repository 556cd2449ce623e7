"""The closed forms of a risk experiment. Where two give the same quantity, the first is used."""

from simlib.theory.forms import bayes, least_squares, likelihood, neighbours
from simlib.theory.forms.protocol import Form, Known

__all__ = ["FORMS", "Form", "Known"]

FORMS: tuple[Form, ...] = (
    bayes.bayes_risk,
    bayes.unpredictable,
    likelihood.coin,
    likelihood.gaussian,
    least_squares.gaussian_inputs,
    least_squares.sample_mean,
    least_squares.two_point_line,
    least_squares.true_polynomial,
    least_squares.optimism,
    neighbours.pure_noise,
    neighbours.memoriser,
)
