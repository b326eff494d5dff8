"""A frozen model on an independent cohort: the answer, and the methods."""

from collections.abc import Iterator
from dataclasses import replace

from panelsmith import assays
from panelsmith.errors import Notice
from panelsmith.report import verdict, words
from panelsmith.report.blocks import (
    Basis,
    Block,
    Cell,
    Fact,
    NameList,
    estimate_fact,
    metrics_table,
)
from panelsmith.report.first_page import Answer
from panelsmith.report.presenters.base import Sections
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import adaptation, cohorts, comparators, dilution, methods
from panelsmith.report.sections.answer import further_facts, weaknesses
from panelsmith.report.sections.scales import ADAPTATION, METHODS, scale
from panelsmith.results.external import Calibration, External, SignatureUse, Transfer

_MOST_CLASSES = 4  # named in a warning


def answer(record: External) -> Answer:
    """Open a validation's report."""
    presenter = presenter_of(record)
    where = "these independent cohorts" if record.meta_analysis else "this independent cohort"
    frozen = "Nothing was refitted: the weights and cut-offs are those of training."
    summary = [
        *cohorts.sentences(record),
        *comparators.sentences(record),
        "Nothing was refitted: the weights are the table's." if record.signature else frozen,
        presenter.yardstick,
        *verdict.external_gain(record),
        *verdict.comparable(record),
        *presenter.sentences(record),
        *verdict.by_case(record),
        *dilution.sentences(record.dilution),
    ]
    return Answer(
        conclusion=_lead(record),
        standing=f"It worked in {where}.",
        facts=list(_facts(record)),
        summary=summary,
        details=[*adaptation.details(record.adapted), *verdict.rediscovered(record)],
        figures=presenter.main_figures,
        panel=_panel(record),
        cautions=list(_distrust(record)),
    )


def performance(record: External) -> Sections:
    """Show the performance: in full for a calibrated model in one cohort, else only the metrics."""
    presenter = presenter_of(record)
    if not (record.signature or record.by_cohort):
        return presenter.validation(record)
    forms = presenter.forms([record.metrics])
    table = metrics_table(record.metrics, presenter.meanings(record), Basis.EXTERNAL, forms)
    if record.meta_analysis:
        note = "Each metric is pooled over the cohorts that have it; cohorts.tsv has their own."
        table = replace(table, title="Pooled performance", note=note)
    return {"Performance": [table]}


def _facts(record: External) -> Iterator[Fact]:
    """Give the numbers at the top of the page."""
    presenter = presenter_of(record)
    measure = words.capital(verdict.measure(record))
    yield estimate_fact(measure, verdict.headline(record))
    if untouched := presenter.whole(record.untouched):
        yield estimate_fact(f"{measure}, not adapted", untouched)
    if found := record.meta_analysis:
        yield Fact("Cohorts", f"{found.n_cohorts:,}", f"I² {found.i2:.0%}")
    yield from further_facts(record, with_calls=True)
    if random := record.random_signatures:
        yield Fact("Random panels as good", words.percent(random.p), f"of {random.n:,}")
    yield Fact("No call", f"{len(record.no_call):,}", f"of {verdict.n_offered(record):,}")
    if not assays.of(record.data).pictured:
        yield Fact(
            "Panel measured",
            words.percent(record.coverage),
            "by weight, at least" if record.by_cohort else "by weight",
        )


def _panel(record: External) -> NameList | None:
    """List the markers, heaviest first, each with how it behaved here."""
    if not record.panel:
        return None
    markers = sorted(record.panel, key=lambda marker: -marker.weight)
    items = [Cell(words.named(marker), _direction_in_words(marker)) for marker in markers]
    title = f"The {words.count(len(items), 'marker')}, from the largest weight down"
    return NameList(
        title if items[1:] else "The marker", items, " ".join(verdict.agreement(record))
    )


def _direction_in_words(marker: Transfer) -> str:
    if marker.same_direction is None:
        return "" if marker.coverage else "not measured"
    return "same way" if marker.same_direction else "other way"


def _lead(record: External) -> str:
    """Give the opening sentence."""
    presenter = presenter_of(record)
    score = verdict.headline(record)
    found = record.meta_analysis
    where = f"{found.n_cohorts:,} cohorts" if found else "this cohort"
    model = f"In {where} the frozen {verdict.subject(record)}"
    if record.untouched:
        scale = "each cohort's scale where needed," if found else "this cohort's scale"
        model = f"Adapted to {scale} without its outcomes, the {verdict.subject(record)}"
    if record.covariates and record.panel:
        model += " with its covariates"
    failure = record.failed_calls
    if not verdict.beats_chance(record):
        return (
            f"{model} was not shown to do better than chance: its {verdict.measure(record)} "
            f"may lie anywhere from {words.bounds(score, '.2f')}"
            + (f", and {failure}." if failure else ".")
        )
    measure = words.with_article(verdict.measure(record))
    reached = f"{measure} of {score.value:.3f}{verdict.within(record)}"
    if failure:
        reached += f", but {failure}"
    buts = [
        *comparators.verdicts(record),
        *verdict.composition(record),
        *presenter.weakness(record),
    ]
    if score.low <= presenter.chance:
        buts.insert(0, "Allowing for how cohorts may differ, its interval includes chance.")
    return " ".join([f"{model} reached {reached}.", *buts])


def _distrust(record: External) -> Iterator[Notice]:
    """Give the cautions that the report adds to the warnings of the run."""
    ranks_patients = verdict.beats_chance(record)
    if ranks_patients:
        yield from weaknesses(record)
    if record.model_simulated and not record.data.simulated:
        yield Notice("simulated-model", "The model was trained on simulated data.")
    if record.no_call:
        message = "The metrics leave out the samples without a call, which may be the hard ones."
        yield Notice("uncalled", message)
    parts = record.by_cohort or {"": record}
    fits = [
        (name, fit)
        for name, part in parts.items()
        for fit in part.calibration
        if _miscalibrated(fit)
    ]
    if off := list(dict.fromkeys(words.brief(fit.name) for _, fit in fits)):
        names = dict.fromkeys(words.brief(name) for name, _ in fits)
        where = f"in {words.series(names, _MOST_CLASSES)}" if record.by_cohort else "here"
        which = f"probabilities of {words.series(off, _MOST_CLASSES)}"
        if not record.data.classes:
            which = "predicted risks"
        ranks = ", though the ranking of patients may hold" if ranks_patients else ""
        message = f"The {which} cannot be taken at face value {where} (see Calibration){ranks}."
        yield Notice("miscalibrated", message)
    message = (
        "This counts as a validation only if the model was fixed before this cohort was seen. The "
        "best of several models tried here looks better than it is."
    )
    yield Notice("fixed-beforehand", message)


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
    if record.signature:
        steps += _signature_method(record.signature, survival=record.data.n_events is not None)
    if record.coverage < 1:
        stand_in = "Their means" if record.signature else "Training medians"
        steps.append(f"{stand_in} stood in for the markers that were not measured.")
    linked = f", linked by {words.series(record.grouped_by)}" if record.grouped_by else ""
    steps.append(
        f"The 95% intervals are {presenter.intervals}, with the variance from a Bayesian "
        f"bootstrap of independent groups of samples{linked}."
    )
    if not record.signature:
        steps += presenter.validation_methods(next(iter(record.by_cohort.values()), record))
    steps += [*cohorts.methods(record), *comparators.methods(record)]
    if record.gain:
        steps.append("The covariates' own model was also fitted in training, and frozen.")
    if found := record.rediscovery:
        how = f"by {found.model}" if found.model else "as the features most tied to the outcome"
        steps.append(
            f"A panel was also chosen afresh in this cohort {how}, and its overlap with the "
            f"model's tested against a hypergeometric draw from {found.n_candidates:,} features."
        )
    yield from methods.paragraphs(record, steps)


def _signature_method(used: SignatureUse, *, survival: bool) -> Iterator[str]:
    """Say how a table of weights gave scores and groups."""
    how = "within each cohort" if used.standardised_by == "cohort" else "by the table's mean and SD"
    yield f"The score was the weighted sum of the features, each standardised {how}."
    if used.cut_off is not None:
        yield f"A score above {used.cut_off:g} was called high."
    elif survival:
        yield "Risk groups were the halves of each cohort by that score."
