"""The opening: how well, how sure, which markers, what to distrust."""

from collections.abc import Iterator, Sequence

from panelsmith.errors import SIMULATED
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Block, Cautions, Fact, Facts, Text, estimate_fact
from panelsmith.report.extras.registry import EXTRAS
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections.scales import adapts
from panelsmith.results.common import LEAST_PERMUTATIONS, Analysis, PanelAnalysis
from panelsmith.results.external import External

_STEADY = 0.5  # a marker that fewer of the folds chose is called unsteady
_SAME = 0.005  # headlines that differ by less are called about the same


def of_panel(record: PanelAnalysis) -> Iterator[Block]:
    """Open a panel's report."""
    yield Text(verdict.conclusion(record), "lead")
    yield Facts(list(_facts(record)))
    yield Text(" ".join(_how_well(record)))
    yield Text(" ".join(_how_sure(record)))
    if record.panel:
        if verdict.n_markers(record) > len(record.panel):
            opening = "Cancer is detected by"
        elif len(record.panel) == 1:
            opening = "The marker is"
        elif verdict.by_weight(record):
            opening = "The markers, from the largest weight down, are"
        else:
            opening = "The markers are"
        yield Text(
            " ".join([f"{opening} {words.names(record.panel)}.", *verdict.doubt(record.panel)])
        )
    yield from map(Text, verdict.for_origin(record))
    yield from cautions(record, list(_distrust(record)))


def cautions(record: Analysis, own: Sequence[str]) -> Iterator[Block]:
    """Say who was left out; list the run's warnings, then the report's ``own``."""
    yield from map(Text, words.left_out(record.data))
    warned = [notice.message for notice in record.warnings if notice.code != SIMULATED.code]
    if items := [*warned, *own]:
        yield Cautions("What to distrust", items)


def further_facts(record: PanelAnalysis | External, *, with_calls: bool) -> Iterator[Fact]:
    """Give the numbers beside the headline; where batches go with the outcome, balanced ones."""
    presenter = presenter_of(record)
    batches = record.confounding
    for key, name in presenter.call_metrics.items():
        if batches and key in batches.balanced:
            yield Fact(name, words.number(batches.balanced[key]), "batches balanced")
        elif with_calls and not batches and key in record.metrics:
            yield estimate_fact(name, record.metrics[key])
    yield from presenter.facts(record)
    if batches:
        yield Fact(
            "Comparable patients", f"{batches.n_comparable:,}", f"of {record.data.n_groups:,}"
        )


def _facts(record: PanelAnalysis) -> Iterator[Fact]:
    """Give the numbers at the top of the page."""
    presenter = presenter_of(record)
    adjusted = bool(record.procedure.covariates)
    for name, score in presenter.headlines(record).items():
        label = f"{presenter.measure}, {name}" if adjusted else f"Held-out {presenter.measure}"
        yield estimate_fact(words.capital(label), score)
    yield from further_facts(record, with_calls=not adjusted)
    test = record.permutation
    runs = words.count(test.n, "permutation") if test.n else "not run"
    yield Fact("Permutation p", words.p_value(test.p), runs)
    if not (record.images or record.procedure.predictors):
        yield Fact(
            "Markers", f"{verdict.n_markers(record):,}", f"of {record.procedure.n_usable:,} usable"
        )


def _how_well(record: PanelAnalysis) -> Iterator[str]:
    """Say what the procedure reached on held-out samples."""
    presenter = presenter_of(record)
    scores = presenter.headlines(record)
    subject = "panel and covariates together" if record.procedure.covariates else "the procedure"
    learning = "choosing or fitting the markers"
    if record.images or record.procedure.predictors:
        learning = "training"
    yield (
        f"On samples that took no part in {learning}, {subject} reached "
        f"{words.with_article(presenter.measure)} of {verdict.headline(record)}; "
        f"{presenter.chance:g} is chance and 1 is perfect."
    )
    yield from verdict.comparable(record)
    if record.gain and "covariates alone" in scores:
        covariates = words.series(map(words.short, record.procedure.covariates))
        yield (
            f"The covariates alone ({covariates}) reached {scores['covariates alone'].value:.3f}, "
            f"so the markers changed it by {words.interval(record.gain, '+.3f')}."
        )
    yield from presenter.sentences(record)
    for extra in EXTRAS:
        if extra.answer:
            yield from extra.answer(record)
    if record.procedure.split == "study":
        seen = "nothing of its study"
        if record.procedure.adapted or adapts(record.procedure.harmonize):
            seen = "no outcome of its study, but was adapted to that study's values"
        yield f"Each test sample was scored by a model that had seen {seen}."
        yield from verdict.in_new_laboratory(record)


def _how_sure(record: PanelAnalysis) -> Iterator[str]:
    """Say whether that could be chance."""
    presenter = presenter_of(record)
    test = record.permutation
    if test.p is None:
        yield "No permutation test was run, so the interval is the only guard against chance."
    else:
        yield (
            f"The whole procedure was run again on {words.count(test.n, 'shuffled outcome')}, "
            f"where it averaged {words.number(test.null_mean)} ({words.p_equals(test.p)})."
        )
        if record.procedure.covariates:
            yield (
                "The covariates were shuffled with the outcome, so this test asks whether the "
                "markers add to them."
            )
        if test.n < LEAST_PERMUTATIONS:
            yield "With so few permutations p cannot reach 0.05."
        elif round(test.p * (test.n + 1)) == 1:
            yield "No shuffle did as well as the real outcome, so p is as small as it can be."
    if not presenter.supported(record):
        return
    if record.gain and record.gain.low <= 0:
        yield "Still, the interval of the gain includes zero, so the gain may be negligible."
    elif verdict.headline(record).low <= presenter.chance:
        yield "Still, the interval reaches down to chance, so the signal may be very weak."


def _distrust(record: PanelAnalysis) -> Iterator[str]:
    """Give the cautions that the report adds to the warnings of the run."""
    presenter = presenter_of(record)
    leaky = presenter.whole(record.optimistic)
    honest = verdict.headline(record)
    if leaky and record.procedure.chosen_on == "these":
        yield (
            f"The list's own {presenter.measure} on these samples is {leaky.value:.3f}. That "
            "figure is optimistic, since they helped to choose the list: do not quote it."
        )
    elif record.procedure.chosen_on == "other":
        yield "The estimate holds only if these samples had no part in choosing the list."
    elif leaky:
        close = abs(leaky.value - honest.value) < _SAME
        test = "cross-validation" if record.procedure.split == "cv" else "the split"
        versus = "about the same" if close else f"not {honest.value:.3f}"
        yield (
            f"Had the markers been chosen on all samples before {test}, as many papers "
            f"do, the {presenter.measure} would have read {leaky.value:.3f}, {versus}. "
            "That optimistic figure is not a result: do not quote it."
        )
    unsteady = sum(marker.selection_frequency < _STEADY for marker in record.panel)
    if unsteady and len(record.folds) > 1:
        yield (
            f"Of the panel's {words.count(len(record.panel), 'marker')}, {unsteady:,} turned up in "
            "fewer than half of the folds. Another cohort would probably give a different list; "
            "the estimate is of the procedure, not of this exact list."
        )
    if record.procedure.split != "study":
        yield "The estimate is for new samples like these. Another laboratory's may do worse."
    if record.images:
        yield (
            "Calipers, text and framing can give the class away, and other views of one patient "
            "stay in one fold only if a column names the patient (--group)."
        )
    yield from presenter.distrust(record)
