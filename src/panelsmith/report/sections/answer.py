"""The opening: how well, how sure, which markers, what to distrust."""

from collections.abc import Iterator, Sequence

from panelsmith.report import briefs, verdict, words
from panelsmith.report.blocks import Block, Cautions, Fact, Facts, Text
from panelsmith.report.kinds import wording
from panelsmith.report.sections import confounding, regression
from panelsmith.report.sections.classes import MEANINGS, weak_spots
from panelsmith.report.sections.scales import adapts
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.survival import Survival

_MOST_NAMES = 12
_STEADY = 0.5  # of the folds


def of_panel(record: PanelAnalysis) -> Iterator[Block]:
    yield Text(verdict.conclusion(record), "lead")
    yield Facts(list(_facts(record)))
    yield Text(" ".join(_how_well(record)))
    yield Text(" ".join(_how_sure(record)))
    if record.panel:
        names = (words.short(words.named(marker)) for marker in record.panel)
        order = ", heaviest first," * verdict.by_weight(record)
        opening = "The marker is" if len(record.panel) == 1 else f"The markers{order} are"
        yield Text(f"{opening} {words.series(names, _MOST_NAMES)}.")
    yield from cautions(record, list(_distrust(record)))


def cautions(record: Analysis, own: Sequence[str]) -> Iterator[Block]:
    """Who was left out, the run's warnings, and the report's ``own``."""
    yield from map(Text, words.left_out(record.data))
    warned = [notice.message for notice in record.warnings if notice.code != "simulated"]
    if items := [*warned, *own]:
        yield Cautions("What to distrust", items)


def beside_headline(metrics: Metrics) -> Metrics:
    """The two further metrics that a reader of a classifier asks for, by name."""
    if "top_two_accuracy" in metrics:
        return {MEANINGS[key][0]: metrics[key] for key in ("accuracy", "top_two_accuracy")}
    keys = ("sensitivity", "specificity")
    return {key.capitalize(): metrics[key] for key in keys if key in metrics}


def estimate_fact(label: str, score: Estimate) -> Fact:
    return Fact(label, words.number(score.value), f"95%: {words.bounds(score)}")


def _facts(record: PanelAnalysis) -> Iterator[Fact]:
    measure, adjusted = verdict.measure(record), bool(record.procedure.covariates)
    shown = {
        f"{measure}, {name}" if adjusted else f"Held-out {measure}": score
        for name, score in verdict.headline(record, record.metrics).items()
    }
    if not adjusted and not record.confounding:
        shown |= beside_headline(record.metrics)
    yield from (estimate_fact(words.capital(label), score) for label, score in shown.items())
    yield from regression.facts(record)
    yield from confounding.facts(record)
    test = record.permutation
    runs = words.count(test.n, "permutation") if test.n else "not run"
    yield Fact("Permutation p", words.p_value(test.p), runs)
    if not (record.images or record.procedure.predictors):
        yield Fact("Markers", f"{len(record.panel):,}", f"of {record.procedure.n_usable:,} usable")


def _how_well(record: PanelAnalysis) -> Iterator[str]:
    measure, scores = verdict.measure(record), verdict.headline(record, record.metrics)
    subject = "panel and covariates together" if record.procedure.covariates else "the procedure"
    learning = "choosing or fitting the markers"
    if record.images or record.procedure.predictors:
        learning = "training"
    yield (
        f"On samples that took no part in {learning}, {subject} reached "
        f"{verdict.a(measure)} of {verdict.whole(record, record.metrics)}; "
        f"{wording(record).chance:g} is chance and 1 is perfect."
    )
    yield from confounding.comparable(record)
    if record.gain and "covariates alone" in scores:
        covariates = words.series(map(words.short, record.procedure.covariates))
        yield (
            f"The covariates alone ({covariates}) reached {scores['covariates alone'].value:.3f}, "
            f"so the markers changed it by {words.interval(record.gain, '+.3f')}."
        )
    calls = {"sensitivity", "specificity"} <= {*record.metrics} and not record.confounding
    if isinstance(record, Classification) and calls:
        found, cleared = (record.metrics[key].value for key in ("sensitivity", "specificity"))
        yield (
            f"At its threshold it called {words.percent(found)} of {words.short(record.positive)} "
            f"and {words.percent(cleared)} of {words.short(record.negative)} samples correctly."
        )
    yield from briefs.of_origin(record)
    yield from briefs.of_types(record)
    yield from briefs.of_errors(record)
    if isinstance(record, ClassPanel):
        yield from weak_spots(record.classes, record.confusion)
    if record.procedure.split == "study":
        seen = "no outcome of its study, but was adapted to that study's values"
        seen = seen if adapts(record.procedure.harmonize) else "nothing of its study"
        yield f"Each test sample was scored by a model that had seen {seen}."
    # The groups' contrast is partly that of any covariates or batches, and would flatter.
    ratio = record.log_rank.hazard_ratio if isinstance(record, Survival) else None
    if (
        ratio
        and not (record.procedure.covariates or record.confounding)
        and verdict.supported(record)
    ):
        yield f"The high-risk group had {ratio.value:.2f} times the hazard of the low-risk group."


def _how_sure(record: PanelAnalysis) -> Iterator[str]:
    test, score = record.permutation, verdict.whole(record, record.metrics)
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
        if test.n < verdict.LEAST_PERMUTATIONS:
            yield "With so few permutations p cannot reach 0.05."
        elif test.p * (test.n + 1) < 1.5:
            yield "None did as well as the real outcome: p is the smallest that this many allow."
    if verdict.supported(record) and record.gain and record.gain.low <= 0:
        yield "Still, the interval of the gain includes zero, so the gain may be negligible."
    elif verdict.supported(record) and score and score.low <= wording(record).chance:
        yield "Still, the interval reaches down to chance, so the signal may be very weak."


def _distrust(record: PanelAnalysis) -> Iterator[str]:
    leaky, honest = (verdict.whole(record, of) for of in (record.optimistic, record.metrics))
    if leaky and honest and record.procedure.chosen_on == "these":
        yield (
            f"The list's own {verdict.measure(record)} on these samples is {leaky.value:.3f}. That "
            "figure is optimistic, since they helped to choose the list: do not quote it."
        )
    elif record.procedure.chosen_on == "other":
        yield "The estimate holds only if these samples had no part in choosing the list."
    elif leaky and honest:
        close = abs(leaky.value - honest.value) < 0.005
        test = "cross-validation" if record.procedure.split == "cv" else "the split"
        versus = "about the same" if close else f"not {honest.value:.3f}"
        yield (
            f"Had the markers been chosen on all samples before {test}, as many papers "
            f"do, the {verdict.measure(record)} would have read {leaky.value:.3f}, {versus}. "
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
    elif isinstance(record, Classification):
        yield (
            "If these classes are known cancers and controls, telling them apart does not show "
            "early detection: that takes samples from people not yet diagnosed."
        )
