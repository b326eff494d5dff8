"""What acting on a two-class panel would do to patients."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text
from panelsmith.report.figures import curves, thresholds
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.external import TwoClassValidation
from panelsmith.results.utility import PEOPLE, Consequences, Strategy, Utility


def of_panel(found: Utility) -> Iterator[Block]:
    """Show calibration, net benefit and cost; with a prevalence, also a hypothetical screening."""
    yield Chart(
        "calibration",
        "Calibration",
        "Samples grouped by their predicted probability, and where the classes overlap a smooth "
        "curve through all. On the dashed diagonal, a probability means what it says for this mix "
        "of classes.",
        Basis.HELD_OUT,
        curves.class_calibration(found.calibration, found.smooth_calibration),
    )
    yield _benefit_chart(found.cohort, "decision-curve")
    if (population := found.population) is None:
        yield _cost_chart(found.cohort, found.miss_cost)
        return
    share = _percent(population.prevalence)
    yield Text(
        f"The threshold is {found.cohort.threshold:.4g} for this cohort's mix of classes "
        f"({words.percent(found.cohort.prevalence)} positive), which is "
        f"{population.threshold:.4g} where {share} are positive. Both give the same calls."
    )
    yield screening(found.screening, population.prevalence, Basis.HELD_OUT)
    where = f", hypothetical, at {share}"
    yield _cost_chart(population, found.miss_cost, where)
    yield _benefit_chart(population, "decision-curve-population", where)


def in_screening(strategies: list[Strategy], prevalence: float) -> Iterator[str]:
    """Say how many positive calls would be right at the prevalence that was given."""
    panel = next((each for each in strategies if each.kind == "panel"), None)
    if panel and panel.ppv:
        yield (
            f"Where {_percent(prevalence)} have the disease, about "
            f"{words.percent(panel.ppv.value)} of positive calls would be right."
        )


def of_validation(two: TwoClassValidation) -> Iterator[Chart]:
    """Draw a frozen model's decision curves."""
    if two.cohort:
        yield _benefit_chart(two.cohort, "decision-curve", basis=Basis.EXTERNAL)
    if two.population:
        where = f", hypothetical, at {_percent(two.population.prevalence)}"
        yield _benefit_chart(two.population, "decision-curve-population", where, Basis.EXTERNAL)


def _cost_chart(found: Consequences, miss_cost: float, where: str = "") -> Chart:
    alarms = "one false alarm" if miss_cost == 1 else f"{miss_cost:g} false alarms"
    return Chart(
        "cost",
        f"Cost curve{where}",
        f"Errors at each threshold, counting a missed case as {alarms}. The dotted line is the "
        "final model's threshold, which was not chosen from this curve.",
        Basis.HELD_OUT,
        thresholds.cost_curve(found),
    )


def _benefit_chart(
    found: Consequences, stem: str, where: str = "", basis: Basis = Basis.HELD_OUT
) -> Chart:
    return Chart(
        stem,
        f"Decision curve{where}",
        "Net benefit is the cases found minus the false alarms, each of which counts as t / (1 - "
        "t) of a case at the threshold t. The model helps at the thresholds where it lies above "
        "both acting on all and acting on none.",
        basis,
        thresholds.decision_curve(
            found.thresholds,
            found.net_benefit,
            found.net_benefit_all,
            found.net_benefit_clinical,
            found.threshold,
        ),
    )


def screening(strategies: list[Strategy], prevalence: float, basis: Basis) -> Table:
    """Tabulate who would get a biopsy under each strategy."""
    share = _percent(prevalence)
    note = (
        "Tissue and case-control data flatter a screening test: expect worse in people without "
        "symptoms. PPV and NPV are the shares of positive and of negative calls that are right; "
        "their intervals take sensitivity and specificity to their 95% limits together."
    )
    if any(one.kind == "filter" for one in strategies):
        note += (
            " A comparator's figures are taken as exact. As a filter, the panel is given to those "
            "whom the comparator calls positive, and the two are assumed to err independently."
        )
    title = f"Hypothetical screening of {PEOPLE:,} people, {share} of them positive"
    heads = ["Who gets a biopsy", "Sensitivity", "Specificity", "Cases found", "Cases missed"]
    heads += ["False alarms", "Biopsies", "PPV", "NPV"]
    return Table(title, heads, [_strategy_row(one) for one in strategies], note, basis)


def _strategy_row(one: Strategy) -> Row:
    name = words.short(one.name or "")
    label = {
        "panel": Cell("The panel alone"),
        "comparator": Cell(f"{name} alone"),
        "filter": Cell(f"{name}, then the panel", "as a filter before biopsy"),
        "everyone": Cell("Everyone", "without the panel as a filter"),
    }[one.kind]
    counts = (one.found, one.missed, one.false_alarms, one.biopsies)
    return [
        label,
        *(words.number(rate) for rate in (one.sensitivity, one.specificity)),
        *(f"{n:,.1f}" if 0 < n < 10 else f"{n:,.0f}" for n in counts),
        _predictive_value(one.ppv, ".1%"),
        _predictive_value(one.npv, ".3%"),
    ]


def _predictive_value(value: Estimate | None, form: str) -> Cell:
    if value is None:
        return Cell(words.ABSENT)
    bounds = words.bounds(value, form) if value.low < value.high else ""
    return Cell(f"{value.value:{form}}", bounds)


def _percent(prevalence: float) -> str:
    return f"{100 * prevalence:.4g}%"


def methods(found: Utility) -> Iterator[str]:
    """Say how calibration, costs and the screening table were computed."""
    yield (
        "Calibration (its slope by logistic regression on the log-odds, its curve by a restricted "
        "cubic spline of them), cost and net benefit were computed from held-out probabilities."
    )
    if population := found.population:
        yield (
            f"Log-odds were shifted to a prevalence of {_percent(population.prevalence)} before "
            "any fixed or cost threshold was applied, and the held-out sensitivity and specificity "
            f"were projected onto a hypothetical {PEOPLE:,} people at that prevalence."
        )
