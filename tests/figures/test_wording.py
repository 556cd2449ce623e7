import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from simlib.figures.lettering import FONT, fitted, width_of
from simlib.figures.wording import digits_for, indefinite, number, percent, setting, shortened


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.123456, "0.123"), (-0.0, "0"), (12345.6, "12,300"), (-2.5e-7, "−2.5e−7"), (3e12, "3e12")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_rounding_never_hides_a_difference():
    assert (percent(0.9996), percent(0.0004), percent(1)) == ("99.96%", "0.04%", "100%")
    assert setting(12345) == "12,345"
    assert digits_for([0.10001, 0.10002, "text"]) == 5
    twins = ["a" * 20 + middle + "z" * 20 for middle in "12"]
    assert len(set(shortened(twins, 10).values())) == 2


def test_the_article_suits_the_risk():
    assert [indefinite(f"{name} risk") for name in ("empirical", "true")] == [
        "an empirical risk",
        "a true risk",
    ]


def test_widths_agree_with_matplotlibs():
    text, font = "Leave-one-out risk, n = 1,000", FontProperties(family=[FONT], size=12)
    points = TextToPath().get_text_width_height_descent(text, font, False)[0]
    assert width_of(text, 12) == pytest.approx(points / 72, rel=0.04)


@pytest.mark.parametrize("text", ["word " * 60 + "end", "x" * 300 + "end"])
def test_text_is_fitted_and_keeps_both_ends(text):
    short = fitted(text, 2, 12, lines=2)
    assert width_of(short, 12) <= 2 and short.count("\n") == 1
    assert short.startswith(text[:4]) and short.endswith("end") and "…" in short
