"""A frozen model on an independent cohort: the answer, and the methods."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Block, Fact, Facts, Text, estimate_fact
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import adaptation, dilution, methods
from panelsmith.report.sections.answer import cautions, further_facts
from panelsmith.report.sections.scales import ADAPTATION, METHODS, scale
from panelsmith.results.external import Calibration, External


def answer(record: External) -> Iterator[Block]:
    """Open a validation's report."""
    presenter = presenter_of(record)
    score = verdict.headline(record)
    yield Text(_lead(record), "lead")
    facts = [estimate_fact(words.capital(presenter.measure), score)]
    if untouched := presenter.whole(record.untouched):
        facts.append(estimate_fact(f"{words.capital(presenter.measure)}, not adapted", untouched))
    facts += further_facts(record, with_calls=True)
    if not assays.of(record.data).pictured:
        facts.append(Fact("Panel measured", words.percent(record.coverage), "by weight"))
    facts.append(Fact("No call", f"{len(record.no_call):,}", f"of {verdict.n_offered(record):,}"))
    yield Facts(facts)
    sentences = [
        "Nothing was refitted: the weights and cut-offs are those of training. A score of "
        f"{presenter.chance:g} is chance and 1 is perfect.",
        *adaptation.details(record.adapted),
        *verdict.external_gain(record),
        *verdict.comparable(record),
        *presenter.sentences(record),
        *verdict.replication(record),
        *dilution.sentences(record.dilution),
    ]
    yield Text(" ".join(sentences))
    yield from cautions(record, list(_distrust(record)))


def _lead(record: External) -> str:
    """Give the opening sentence."""
    presenter = presenter_of(record)
    score = verdict.headline(record)
    model = f"In this cohort the frozen {verdict.subject(record)}"
    if record.untouched:
        model = (
            f"Adapted to this cohort's scale without its outcomes, the {verdict.subject(record)}"
        )
    if record.covariates and record.panel:
        model += " with its covariates"
    failure = record.failed_calls
    if score.low <= presenter.chance:
        return (
            f"{model} was not shown to do better than chance: its {presenter.measure} "
            f"may lie anywhere from {words.bounds(score, '.2f')}"
            + (f", and {failure}." if failure else ".")
        )
    reached = (
        f"{words.with_article(presenter.measure)} of {score.value:.3f}{verdict.within(record)}"
    )
    if failure:
        reached += f", but {failure}"
    return " ".join(
        [f"{model} reached {reached}.", *verdict.composition(record), *presenter.weakness(record)]
    )


def _distrust(record: External) -> Iterator[str]:
    """Give the cautions that the report adds to the warnings of the run."""
    if record.model_simulated and not record.data.simulated:
        yield "The model was trained on simulated data."
    if record.no_call:
        yield "The metrics leave out the samples without a call, which may be the hard ones."
    if off := [words.short(fit.name) for fit in record.calibration if _miscalibrated(fit)]:
        ranks = ""
        if verdict.headline(record).low > presenter_of(record).chance:
            ranks = ", though the ranking of patients may hold"
        yield (
            f"The probabilities of {words.series(off)} cannot be taken at face value here (see "
            f"Calibration){ranks}."
        )
    yield (
        "This counts as a validation only if the model was fixed before this cohort was seen. The "
        "best of several models tried here looks better than it is."
    )


def _miscalibrated(fit: Calibration) -> bool:
    """Tell whether the interval of the slope or of the intercept misses its ideal."""
    ideals = [(fit.slope, 1), (fit.intercept, 0)]
    return any(found and not found.low <= ideal <= found.high for found, ideal in ideals)


def method(record: External) -> Iterator[Block]:
    """Write a validation's methods paragraph."""
    presenter = presenter_of(record)
    model = verdict.subject(record)
    if record.covariates and record.panel:
        model += f" and {words.series(record.covariates)}"
    steps = [
        *methods.cohort(record),
        f"A frozen {model} was applied without refitting and judged against {record.outcome}.",
        *methods.within_batches(record),
    ]
    if unit := scale(record.data, record.harmonize):
        kind = f", which {METHODS[record.harmonize][1]}" if record.harmonize else ""
        steps.append(f"The model takes {unit}{kind}.")
    if record.adapted:
        steps.append(ADAPTATION)
    if record.coverage < 1:
        steps.append("Training medians stood in for the markers that were not measured.")
    linked = f", linked by {words.series(record.grouped_by)}" if record.grouped_by else ""
    steps.append(
        f"The 95% intervals are {presenter.intervals}, with the variance from a Bayesian "
        f"bootstrap of independent groups of samples{linked}."
    )
    steps += presenter.validation_methods(record)
    if record.gain:
        steps.append("The covariates' own model was also fitted in training, and frozen.")
    if found := record.rediscovery:
        how = f"by {found.model}" if found.model else "as the features most tied to the outcome"
        steps.append(
            f"A panel was also chosen afresh in this cohort {how}, and its overlap with the "
            f"model's tested against a hypergeometric draw from {found.n_candidates:,} features."
        )
    yield from methods.paragraphs(record, steps)
