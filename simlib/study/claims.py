"""The schema of a claim that a study makes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from simlib.errors import InputError
from simlib.study.fields import FormulaText, Grid, Section, Text


class Claim(Section):
    """A statement to check in every matching cell. Give expected, a bound, or a trend."""

    quantity: Text
    """A quantity of summary.csv or, with rule, of selection.csv."""
    name: Text | None = None
    """The claim in words, for the report."""
    where: dict[str, Grid] = Field(default={})
    """The cells that it covers, by model, loss, n, a factor or a parameter."""
    rule: Text | None = None
    """The selection rule that it is about."""
    expected: FormulaText | None = None
    """The value, as a formula of n, the factors and the parameters."""
    at_most: FormulaText | None = None
    """An upper bound."""
    at_least: FormulaText | None = None
    """A lower bound."""
    trend: Literal["rises", "falls"] | None = None
    """The quantity never goes the other way, and ends beyond where it began."""
    along: Text = "n"
    """What the trend runs along: n, a factor or a parameter."""
    allowance: Annotated[float, Field(ge=0)] = 0.0
    """A difference that is allowed besides the Monte Carlo error, as for a limit at finite n."""

    @model_validator(mode="after")
    def _one_statement(self) -> Self:
        given: list[Any] = [self.expected, self.at_most or self.at_least, self.trend]
        if sum(statement is not None for statement in given) != 1:
            raise InputError("needs one statement. Give expected, or at_most/at_least, or trend.")
        return self
