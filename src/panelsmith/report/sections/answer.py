"""The opening: how well, how sure, which markers, what to distrust."""

from collections.abc import Iterator

from panelsmith.errors import Notice
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Cell, Fact, NameList, estimate_fact
from panelsmith.report.extras.registry import EXTRAS
from panelsmith.report.first_page import Answer
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import cohorts, plasma
from panelsmith.report.sections.scales import adapts
from panelsmith.results.classification import markers_to_measure
from panelsmith.results.common import LEAST_PERMUTATIONS, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.markers import Marker

_STEADY = 0.5  # a marker that fewer of the folds chose is called unsteady
_SAME = 0.005  # headlines that differ by less are called about the same
_NEAR_CHANCE = 0.05  # an interval that ends this close to chance leaves room for a useless model
_MOST_COVARIATES = 4  # named in a sentence
_UP = "\N{UPWARDS ARROW}"
_DOWN = "\N{DOWNWARDS ARROW}"


def of_panel(record: PanelAnalysis) -> Answer:
    """Open a panel's report."""
    return Answer(
        conclusion=verdict.conclusion(record),
        standing=_standing(record),
        facts=list(_facts(record)),
        summary=list(_how_well(record)),
        details=[*_how_sure(record), *_optimistic(record), *verdict.for_origin(record)],
        figures=presenter_of(record).main_figures,
        panel=_panel(record),
        cautions=list(_distrust(record)),
    )


def weaknesses(record: PanelAnalysis | External) -> Iterator[Notice]:
    """Warn of a model that did better than chance, and yet may be worth little."""
    presenter = presenter_of(record)
    score = verdict.headline(record)
    if score.value < presenter.weak_below:
        message = (
            f"{words.capital(words.with_article(presenter.measure))} under "
            f"{presenter.weak_below:g} is too weak to go by for one patient."
        )
        yield Notice("weak-signal", message)
    elif score.low < presenter.chance + _NEAR_CHANCE:
        worst = "very weak" if score.low > presenter.chance else "no better than chance"
        message = f"The interval reaches down to {score.low:.2f}, so the signal may be {worst}."
        yield Notice("weak-signal", message)
    yield from presenter.poor_calls(record)
    if record.gain and record.gain.low <= 0:
        message = (
            "The interval of what the markers add to the covariates includes zero, so the gain "
            "may be negligible."
        )
        yield Notice("no-gain", message)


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


def _standing(record: PanelAnalysis) -> str:
    """Say how far a result without a grave warning has been tested."""
    if record.procedure.split == "study":
        return "It worked in studies that took no part in its training."
    return "Promising, but this model has not been tested in another cohort."


def _panel(record: PanelAnalysis) -> NameList | None:
    """List the markers with their directions, and say how many of them may be false."""
    procedure = record.procedure
    if record.images:
        note = "It reads the image itself, so there is no list to measure."
        return NameList("The model", [Cell(procedure.chosen_model, procedure.chosen_setting)], note)
    if procedure.predictors:
        return NameList("The predictors", [Cell(name) for name in procedure.predictors])
    if not record.panel:
        return None
    presenter = presenter_of(record)
    items = [_marker_cell(marker) for marker in record.panel]
    further = markers_to_measure(record)[len(items) :]
    where = "the class named" if presenter.score_per_class else presenter.higher
    notes = [f"{_UP} higher and {_DOWN} lower in {where}.", *verdict.doubt(record.panel)]
    title = f"The {words.count(len(items), 'marker')}" if items[1:] else "The marker"
    if further:
        title += f" that detect, and {len(further):,} for the origin"
        items += [Cell(words.named(each), "origin") for each in further]
    elif items[1:] and verdict.by_weight(record):
        title += ", from the largest weight down"
    return NameList(title, items, " ".join(notes))


def _marker_cell(marker: Marker) -> Cell:
    arrow = _UP if marker.direction in ("higher", "hypermethylated") else _DOWN
    return Cell(f"{arrow} {words.named(marker)}", "".join(map(words.brief, marker.classes[:1])))


def _how_well(record: PanelAnalysis) -> Iterator[str]:
    """Say what the procedure reached on held-out samples."""
    presenter = presenter_of(record)
    if record.procedure.split == "study":
        seen = "nothing of its study"
        if record.procedure.adapted or adapts(record.procedure.harmonize):
            seen = "no outcome of its study, but was adapted to that study's values"
        yield f"Each sample was scored by a model that had seen {seen}."
    else:
        yield "Each sample was scored by a model that had not seen it."
    yield from cohorts.sentences(record)
    yield presenter.yardstick
    yield from verdict.comparable(record)
    if record.gain and (alone := presenter.headlines(record).get("covariates alone")):
        covariates = words.series(map(words.brief, record.procedure.covariates), _MOST_COVARIATES)
        yield (
            f"The covariates alone ({covariates}) reached {alone.value:.3f}, "
            f"so the markers changed it by {words.interval(record.gain, '+.3f')}."
        )
    yield from presenter.sentences(record)
    yield from plasma.sentences(record)
    yield from verdict.in_new_laboratory(record)
    for extra in EXTRAS:
        if extra.answer:
            yield from extra.answer(record)


def _how_sure(record: PanelAnalysis) -> Iterator[str]:
    """Say whether that could be chance."""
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


def _optimistic(record: PanelAnalysis) -> Iterator[str]:
    """Give the figure that choosing the markers on all samples would have led to."""
    presenter = presenter_of(record)
    leaky = presenter.whole(record.optimistic)
    honest = verdict.headline(record)
    if leaky and record.procedure.chosen_on == "these":
        yield (
            f"The list's own {presenter.measure} on these samples is {leaky.value:.3f}. That "
            "figure is optimistic, since they helped to choose the list: do not quote it."
        )
    elif leaky and record.procedure.chosen_on is None:
        close = abs(leaky.value - honest.value) < _SAME
        test = "cross-validation" if record.procedure.split == "cv" else "the split"
        versus = "about the same" if close else f"not {honest.value:.3f}"
        yield (
            f"Had the markers been chosen on all samples before {test}, as many papers "
            f"do, the {presenter.measure} would have read {leaky.value:.3f}, {versus}. "
            "That optimistic figure is not a result: do not quote it."
        )


def _distrust(record: PanelAnalysis) -> Iterator[Notice]:
    """Give the cautions that the report adds to the warnings of the run."""
    presenter = presenter_of(record)
    unsteady = sum(marker.selection_frequency < _STEADY for marker in record.panel)
    if unsteady and len(record.folds) > 1:
        message = (
            f"Of the panel's {words.count(len(record.panel), 'marker')}, {unsteady:,} turned up in "
            "fewer than half of the folds. Another cohort would probably give a different list; "
            "the estimate is of the procedure, not of this exact list."
        )
        yield Notice("unsteady-panel", message)
    if not presenter.supported(record):  # the rest only limits a result
        return
    yield from weaknesses(record)
    if record.procedure.chosen_on == "other":
        message = "The estimate holds only if these samples had no part in choosing the list."
        yield Notice("given-list", message)
    if record.procedure.split != "study":
        message = "The estimate is for new samples like these. Another laboratory's may do worse."
        yield Notice("one-cohort", message)
    if record.images:
        message = (
            "An image's framing can give the class away, and other views of one patient "
            "stay in one fold only if a column names the patient (--group)."
        )
        yield Notice("image-shortcuts", message)
    yield from presenter.distrust(record)
