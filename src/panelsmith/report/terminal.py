"""The lines that end a run in the terminal."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import briefs, verdict, words
from panelsmith.report.sections import confounding, regions
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview

_MOST_NAMES = 12


def summary(record: Analysis) -> list[str]:
    """The result with its interval, the panel and the warnings, as plain text."""
    lines = [f"{verdict.title(record)}; {words.cohort(record.data)}"]
    match record:
        case PanelAnalysis():
            lines += _panel(record)
        case External():
            lines += _external(record)
        case Scan():
            lines += _scan(record)
        case Overview():
            lines += _overview(record)
    lines += briefs.of_origin(record)
    lines += briefs.of_errors(record)
    lines += words.left_out(record.data)
    lines += [f"Warning: {notice.message}" for notice in record.warnings]
    return [words.printable(line) for line in lines]


def _panel(record: PanelAnalysis) -> Iterator[str]:
    test, adjusted = record.permutation, bool(record.procedure.covariates)
    within = verdict.within(record)
    for name, score in verdict.headline(record, record.metrics).items():
        yield f"Held-out {verdict.measure(record)}{f', {name}' * adjusted}: {score}{within}"
    yield from confounding.comparable(record)
    yield from _calls(record)
    if record.procedure.chosen_on == "these":
        own = verdict.whole(record, record.optimistic)
        yield f"Optimistic {verdict.measure(record)} of the list itself, not a result: {own}"
    if isinstance(record, ClassPanel):
        accuracy, top_two = (record.metrics[key] for key in ("accuracy", "top_two_accuracy"))
        yield f"Accuracy: {accuracy}; top-two accuracy: {top_two.value:.3f}"
        aucs = [(one.name, one.metrics["auc"]) for one in record.classes if "auc" in one.metrics]
        each = (f"{words.short(name, 30)} {auc.value:.3f}" for name, auc in aucs)
        yield f"AUC by class: {words.series(each, _MOST_NAMES)}"
        if missed := verdict.missed_classes(record.classes):
            yield missed.strip()
    if record.procedure.split == "study" and len(record.folds) > 1:
        scores = [fold for fold in record.folds if fold.repeat == 1]
        each = (f"{words.short(f.name or '', 30)} {words.number(f.score)}" for f in scores)
        yield f"By study left out: {words.series(each, _MOST_NAMES)}"
    yield from briefs.of_each_type(record)
    if test.p is None:
        yield "Permutation test: not run"
    else:
        question = ", for what the markers add to the covariates" * adjusted
        runs = words.count(test.n, "permutation")
        yield f"Permutation {words.p_equals(test.p)} ({runs}{question})"
    if record.procedure.predictors:
        yield f"{words.capital(verdict.subject(record))}, without markers"
        return
    if record.images:
        yield f"Model: {record.procedure.chosen_model}, {record.procedure.chosen_setting}"
        return
    names = words.series((words.short(words.named(m)) for m in record.panel), _MOST_NAMES)
    yield f"Panel of {len(record.panel):,}: {names}" if record.panel else "Panel: none"


def _external(record: External) -> Iterator[str]:
    measure, score = verdict.external_score(record)
    yield f"{words.capital(measure)} of the frozen model: {score}{verdict.within(record)}"
    yield from verdict.external_gain(record)
    yield from confounding.comparable(record)
    yield from _calls(record)
    if record.several_classes:
        yield f"Accuracy: {record.metrics['accuracy']}"
    if not (assays.of(record.data).pictured or verdict.predictors(record)):
        yield (
            f"Panel measured: {words.percent(record.coverage)} by weight; no call for "
            f"{len(record.no_call):,} of {verdict.n_offered(record):,}"
        )
    yield from verdict.replication(record)


def _calls(record: PanelAnalysis | External) -> Iterator[str]:
    """As the page's opening gives them: where batches go with the outcome, balanced in each."""
    averaged = ", averaged over classes" if len(record.data.classes or ()) > 2 else ""
    for key in ("sensitivity", "specificity"):
        name = f"{key.capitalize()}{averaged}"
        if record.confounding and key in record.confounding.balanced:
            yield f"{name}, batches balanced: {record.confounding.balanced[key]:.3f}"
        elif key in record.metrics and not record.confounding:
            yield f"{name}: {record.metrics[key]}"


def _scan(record: Scan) -> Iterator[str]:
    yield verdict.discoveries(record)
    if record.regions:
        yield regions.discoveries(record.regions)
    if hits := record.scan.hits[:5]:
        yield f"Smallest p: {words.series(words.short(words.named(hit)) for hit in hits)}"


def _overview(record: Overview) -> Iterator[str]:
    for entry in record.analyses:
        if entry.folder is None:
            yield f"{verdict.outcome(entry)}: not estimable. {entry.reason}"
            continue
        parts = [f"held-out C-index of the panel {entry.metrics['c_index']}"]
        if clinical := entry.metrics.get("c_index_clinical"):
            parts.append(f"covariates alone {clinical.value:.3f}")
        if combined := entry.metrics.get("c_index_combined"):
            parts.append(f"both {combined.value:.3f}")
        if entry.p is not None:
            parts.append(f"permutation {words.p_equals(entry.p)}")
        parts += [words.count(len(entry.features), "marker"), words.cohort(entry.data)]
        yield f"{verdict.outcome(entry)}: {', '.join(parts)}"
