"""A validated model beside random panels, other models, and clinical covariates."""

from collections.abc import Iterator, Sequence

import numpy as np

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Row, Table, Text, filled
from panelsmith.report.figures import canvas
from panelsmith.report.figures.canvas import PALE, RED, Axes, Key
from panelsmith.report.figures.estimates import histogram
from panelsmith.report.presenters.classes import decisions
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import SIGNIFICANT
from panelsmith.results.comparators import Addition, Adjusted, RandomSignatures, Rival
from panelsmith.results.external import External

_MOST_NAMES = 4  # in a sentence
_LEARNED = {
    "other cohorts": "on the other cohorts",
    "cross-validation": "by cross-validation within the cohort",
}


def verdicts(record: External) -> Iterator[str]:
    """Give the sentence that must follow the opening one, if random panels do as well."""
    if (found := record.random_signatures) and found.p > SIGNIFICANT:
        yield f"It is not special: {words.percent(found.p)} of random panels do as well."


def sentences(record: External) -> Iterator[str]:
    """Say in a sentence each how the model compares."""
    presenter = presenter_of(record)
    measure = presenter.ranking
    if found := record.random_signatures:
        share = words.percent(found.p) if found.p else "None"
        yield (
            f"{share} of {words.count(found.n, 'random panel')}, weighed "
            f"{_LEARNED[found.learned]}, did as well."
        )
    if adjusted := record.adjusted:
        covariates = words.series(map(words.brief, adjusted.covariates), _MOST_NAMES)
        if len(adjusted.pooled) > 1:
            n_sure = sum(bool(each.p and each.p <= SIGNIFICANT) for each in adjusted.pooled)
            yield (
                f"Adjusted for {covariates}, the scores of {n_sure:,} of {len(adjusted.pooled):,} "
                "classes remain significant."
            )
        else:
            [each] = adjusted.pooled
            yield (
                f"Adjusted for {covariates}, the {presenter.effect_name} for one SD of the score "
                f"is {_ratio_cell(each.ratio)}, and the {measure} gains {_signed_cell(each.gain)}."
            )
    for rival in record.against:
        difference = rival.pooled.difference
        standing = "not shown to differ from"
        if difference.low > 0:
            standing = "better than"
        elif difference.high < 0:
            standing = "worse than"
        yield (
            f"It is {standing} {words.brief(rival.name)}: a difference in {measure} of "
            f"{_signed_cell(difference)}."
        )


def section(record: External) -> Iterator[Block]:
    """Show every comparison that was made."""
    if record.random_signatures:
        yield _random_chart(record, record.random_signatures)
    if record.adjusted:
        yield from _adjusted_blocks(record, record.adjusted)
    for rival in record.against:
        yield from _rival_blocks(record, rival)


def screening(record: External) -> Iterator[Block]:
    """Project the validated calls onto the prevalence, if one is known."""
    if record.prevalence:
        yield decisions.screening(record.screening, record.prevalence, Basis.EXTERNAL)


def methods(record: External) -> Iterator[str]:
    """Say how each comparison was made."""
    if found := record.random_signatures:
        yield (
            f"The panel was compared with {words.count(found.n, 'panel')} of "
            f"{words.count(found.size, 'other feature')}, drawn at random and weighed "
            f"{_LEARNED[found.learned]}, by ridge regression of the null model's residuals on the "
            "standardised features."
        )
    if record.against:
        yield (
            "Other models were scored on the same patients, less those of their own training, and "
            "differences were paired by the infinitesimal jackknife."
        )
    if record.adjusted or record.against:
        yield (
            f"Each adjusted {presenter_of(record).effect_name} came from one regression in each "
            "cohort, on the samples that had all its terms; gains were paired, and came from "
            "five-fold cross-validation of that regression, with the scores frozen."
        )


def _ratio_cell(found: Estimate | None) -> str:
    return words.interval(found, "#.3g", "not estimable")


def _signed_cell(found: Estimate | None) -> str:
    return words.interval(found, "+.3f", "not estimable")


def _random_chart(record: External, found: RandomSignatures) -> Chart:
    reading = (
        f"{words.capital(words.count(found.n, 'panel'))} of {found.size:,} other features, whose "
        f"weights were learned {_LEARNED[found.learned]}. Their median is {found.median:.3f}, and "
        f"{words.percent(found.p)} reach the panel's {found.observed:.3f}. A panel whose own "
        "markers matter lies to the right of nearly all."
    )
    if record.covariates:
        reading += " The line is the markers' part of the score."
    axes = _among_random(found, words.capital(presenter_of(record).ranking))
    return Chart("random-panels", "Among random panels", reading, Basis.EXTERNAL, axes)


def _among_random(found: RandomSignatures, measure: str) -> Axes:
    keys = [Key("Random panels", PALE, "s"), Key("This panel", RED, line="-")]
    ax = canvas.blank(measure, "Panels", keys)
    low = min(*found.scores, found.observed)
    high = max(*found.scores, found.observed)
    margin = max(0.06 * (high - low), 0.01)
    counts, edges = np.histogram(found.scores, 40, (low - margin, high + margin))
    histogram(ax, counts.tolist(), edges.tolist())
    ax.axvline(found.observed, color=RED)
    return ax


def _cohort_cell(name: str | None) -> Cell:
    return Cell("Pooled", strong=True) if name is None else Cell(words.short(name, 40))


def _addition_cells(each: Addition) -> Row:
    p = words.p_equals(each.p) if each.ratio else ""
    return [Cell(_ratio_cell(each.ratio), p), _signed_cell(each.gain)]


def _with_pooled(cohorts: Sequence[Addition], pooled: Sequence[Addition]) -> list[Addition]:
    """List the cohorts' rows and, unless they only repeat those, the pooled ones."""
    return [*cohorts, *pooled] if len(cohorts) > len(pooled) else list(cohorts)


def _left_out(reasons: dict[str, str]) -> Iterator[Text]:
    for name, reason in reasons.items():
        yield Text(f"Left out: {words.short(name)}, since {reason}.", "note")


def _adjusted_blocks(record: External, found: Adjusted) -> Iterator[Block]:
    presenter = presenter_of(record)
    rows: list[Row] = [
        [
            _cohort_cell(each.cohort),
            words.short(each.of_class or "", 24),
            f"{each.n:,}",
            words.interval(each.without),
            *_addition_cells(each),
        ]
        for each in _with_pooled(found.cohorts, found.pooled)
    ]
    alone = f"{words.capital(presenter.ranking)}, covariates alone"
    heads = ["Cohort", "Class", "Samples", alone, words.capital(presenter.effect_name), "Gain"]
    note = (
        f"The {presenter.effect_name} is for one SD of the frozen score in its cohort, among the "
        "samples that have every covariate. The covariates' own figure, and the gain from adding "
        "the score, are cross-validated. Intervals are of 95%."
    )
    title = f"Adjusted for {words.series(map(words.short, found.covariates), words.MOST_NAMES)}"
    yield filled(Table(title, heads, rows, note, Basis.EXTERNAL))
    yield from _left_out(found.left_out)


def _rival_blocks(record: External, rival: Rival) -> Iterator[Block]:
    presenter = presenter_of(record)
    name = words.short(rival.name, 30)
    every = [*rival.cohorts, rival.pooled] if len(rival.cohorts) > 1 else rival.cohorts
    rows: list[Row] = [
        [
            _cohort_cell(each.cohort),
            f"{each.n:,}",
            *map(words.interval, (each.model, each.other)),
            _signed_cell(each.difference),
        ]
        for each in every
    ]
    note = (
        f"The {presenter.ranking} of each on the same patients, with 95% intervals. Where that of "
        "the paired difference includes 0, these patients do not tell the two apart."
    )
    if len(rival.cohorts) > 1:
        note += " Each column is pooled with its own weights; go by the pooled difference."
    if rival.pooled.other.high < presenter.chance:
        note += f" {name} runs against the outcome: a higher score was taken for a higher risk."
    heads = ["Cohort", "Samples", "This model", name, "Difference"]
    yield Table(f"Against {name}", heads, rows, note, Basis.EXTERNAL)
    rows = [
        [
            _cohort_cell(each.cohort),
            words.short(own.of_class or "", 24),
            *_addition_cells(own),
            *_addition_cells(theirs),
        ]
        for each in every
        for own, theirs in zip(each.model_adds, each.other_adds, strict=True)
    ]
    effect = presenter.effect_name
    heads = [
        "Cohort",
        "Class",
        f"This model: {effect}",
        "Its gain",
        f"{name}: {effect}",
        "Its gain",
    ]
    note = (
        f"Both scores are in one regression, so each {effect}, for one SD, is adjusted for the "
        f"other. A gain is the cross-validated rise in the {presenter.ranking} when that score "
        "joins the other."
    )
    yield filled(
        Table(f"What this model and {name} add to each other", heads, rows, note, Basis.EXTERNAL)
    )
    yield from _left_out(rival.left_out)
