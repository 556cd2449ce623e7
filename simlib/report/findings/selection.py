"""What picking by an estimated risk reports, and what it gets."""

from collections.abc import Iterator

from simlib.report import wording
from simlib.report.cells import Estimate, Setting
from simlib.report.findings.evidence import Evidence

Rules = dict[str, dict[str, Estimate]]


def optimism(evidence: Evidence) -> Iterator[str]:
    found = _first_sound(evidence, "optimism")
    if found is None:
        return
    place, rules = found
    rule = max(rules, key=lambda rule: rules[rule]["optimism"].value)
    pick = rules[rule]
    verdict = {
        1: "is optimistic by",
        -1: "is pessimistic, with an optimism of",
        0: "has no optimism beyond its error,",
    }[pick["optimism"].sign]
    text = (
        f"Picking {place} by {rule} reports a risk of {pick['reported_risk']} where the pick's "
        f"true risk is {pick['true_risk']}: the report {verdict} {pick['optimism']}."
    )
    test, refit = (pick.get(quantity, Estimate()) for quantity in ("test_risk", "refit_risk"))
    if test.sound and refit.sound:
        text += f" After the refit, the test rows give {test} for a true {refit}."
    yield text


def regret(evidence: Evidence) -> Iterator[str]:
    found = _first_sound(evidence, "regret")
    if found is not None:
        place, rules = found
        costs = wording.listing(f"{pick['regret']} by {rule}" for rule, pick in rules.items())
        yield f"Against the best on the grid, picking {place} costs {costs}."


def _first_sound(evidence: Evidence, quantity: str) -> tuple[str, Rules] | None:
    """The smallest n at which the most rules have a reliable `quantity`, and those rules."""
    contests: dict[tuple[str, Setting], Rules] = {}
    for row in evidence.experiment.selection.to_dict("records"):
        if row["rule"] != "oracle":
            rules = contests.setdefault((str(row["model"]), Setting.of(row)), {})
            rules.setdefault(row["rule"], {})[row["quantity"]] = Estimate.of(row)
    sound = {
        key: {rule: pick for rule, pick in rules.items() if pick.get(quantity, Estimate()).sound}
        for key, rules in contests.items()
    }
    if not any(sound.values()):
        return None
    model, setting = min(sound, key=lambda key: (-len(sound[key]), key[0] != "any", key[1].n))
    among = "among all models" if model == "any" else f"from the grid of {model}"
    return f"{among} at {evidence.place(setting)}", sound[model, setting]
