"""The lines that end a run in the terminal."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import titles, verdict, words
from panelsmith.report.presenters.classes import decisions
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import adaptation, cohorts, comparators, dilution, plasma
from panelsmith.results.adaptation import Adaptation
from panelsmith.results.classification import markers_to_measure
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.dilution import DilutionSeries
from panelsmith.results.external import External
from panelsmith.results.gravity import warning_lines
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview


def summary(record: Analysis) -> list[str]:
    """Give the result with its interval, the panel and the warnings, as plain text."""
    lines = [f"{titles.question(record)} {words.cohort(record.data)}"]
    match record:
        case PanelAnalysis():
            lines += _panel_lines(record)
        case External():
            lines += _validation_lines(record)
        case DilutionSeries():
            lines += [dilution.hit_counts(record.dilution), *dilution.sentences(record.dilution)]
        case Adaptation():
            lines += [adaptation.conclusion(record), *adaptation.lines(record.scales)]
        case Scan():
            lines += _scan_lines(record)
        case Overview():
            lines += _overview_lines(record)
    lines += words.left_out(record.data)
    lines += warning_lines(record.warnings)
    return [words.printable(line) for line in lines]


def _panel_lines(record: PanelAnalysis) -> Iterator[str]:
    presenter = presenter_of(record)
    adjusted = bool(record.procedure.covariates)
    for name, score in presenter.headlines(record).items():
        measure = f"{presenter.measure}, {name}" if adjusted else presenter.measure
        yield f"Held-out {measure}: {score}{verdict.within(record)}"
    yield from verdict.comparable(record)
    yield from presenter.lines(record)
    yield from verdict.by_case(record)
    if record.procedure.chosen_on == "these":
        own = presenter.whole(record.optimistic)
        yield f"Optimistic {presenter.measure} of the list itself, not a result: {own}"
    yield from cohorts.lines(record)
    if record.procedure.split == "study" and len(record.folds) > 1 and not record.cohorts:
        folds = [fold for fold in record.folds if fold.repeat == 1]
        each = (f"{words.short(f.name or '', 30)} {words.number(f.score)}" for f in folds)
        yield f"By study left out: {words.series(each, words.MOST_NAMES)}"
    yield from verdict.in_new_laboratory(record)
    for each_type in record.fusion:
        yield (
            f"{words.short(each_type.name, 30)} alone: {each_type.alone.value:.3f}; adds "
            f"{words.interval(each_type.added, '+.3f')} to the rest; "
            f"{words.count(each_type.n_markers, 'marker')}"
        )
    test = record.permutation
    if test.p is None:
        yield "Permutation test: not run"
    else:
        question = ", for what the markers add to the covariates" if adjusted else ""
        runs = words.count(test.n, "permutation")
        yield f"Permutation {words.p_equals(test.p)} ({runs}{question})"
    if record.procedure.predictors:
        yield f"{words.capital(verdict.subject(record))}, without markers"
    elif record.images:
        yield f"Model: {record.procedure.chosen_model}, {record.procedure.chosen_setting}"
    elif record.panel:
        every = markers_to_measure(record)
        yield f"Panel of {len(every):,}: {words.names(every)}"
        yield from verdict.for_origin(record)
        yield from verdict.doubt(record.panel)
        yield from plasma.sentences(record)
    else:
        yield "Panel: none"


def _validation_lines(record: External) -> Iterator[str]:
    presenter = presenter_of(record)
    score = f"{verdict.headline(record)}{verdict.within(record)}"
    if record.failed_calls:
        score += f", but {record.failed_calls}"
    if record.untouched:
        yield "The data is on another scale, so the model was adapted to it, without outcomes."
    measure = words.capital(verdict.measure(record))
    yield f"{measure} of the {verdict.state(record)} model: {score}"
    if record.untouched:
        untouched = presenter.whole(record.untouched)
        yield f"{measure} of the untouched model: {untouched}"
    yield from cohorts.lines(record)
    yield from comparators.sentences(record)
    yield from comparators.verdicts(record)
    yield from adaptation.lines(record.adapted)
    yield from verdict.external_gain(record)
    yield from verdict.comparable(record)
    yield from presenter.lines(record)
    yield from verdict.by_case(record)
    if not (assays.of(record.data).pictured or verdict.predictors(record)):
        yield (
            f"Panel measured: {words.percent(record.coverage)} by weight; no call for "
            f"{len(record.no_call):,} of {verdict.n_offered(record):,}"
        )
    if record.prevalence:
        yield from decisions.in_screening(record.screening, record.prevalence)
    yield from verdict.agreement(record)
    yield from verdict.rediscovered(record)
    yield from dilution.sentences(record.dilution)


def _scan_lines(record: Scan) -> Iterator[str]:
    yield verdict.discoveries(record)
    if record.regions:
        yield verdict.region_discoveries(record.regions)
    if hits := record.scan.hits[:5]:
        yield f"Smallest p: {words.names(hits)}"


def _overview_lines(record: Overview) -> Iterator[str]:
    for entry in record.analyses:
        if entry.folder is None:
            yield f"{verdict.analysis_name(entry)}: not estimable. {entry.reason}"
            continue
        parts = [f"held-out C-index of the panel {entry.metrics['c_index']}"]
        if clinical := entry.metrics.get("c_index_clinical"):
            parts.append(f"covariates alone {clinical.value:.3f}")
        if combined := entry.metrics.get("c_index_combined"):
            parts.append(f"both {combined.value:.3f}")
        if entry.p is not None:
            parts.append(f"permutation {words.p_equals(entry.p)}")
        parts += [words.count(len(entry.features), "marker"), words.cohort(entry.data)]
        yield f"{verdict.analysis_name(entry)}: {', '.join(parts)}"
