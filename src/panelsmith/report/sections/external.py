"""A frozen model on an independent cohort: the answer, performance, calibration and methods."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import briefs, verdict, words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, Facts, Table, Text
from panelsmith.report.figures import utility
from panelsmith.report.kinds import wording
from panelsmith.report.sections import (
    classes,
    confounding,
    diagnosis,
    horizon,
    methods,
    prognosis,
    regression,
)
from panelsmith.report.sections.answer import beside_headline, cautions, estimate_fact
from panelsmith.report.sections.performance import gaps, metrics_table, subgroup_tables
from panelsmith.report.sections.scales import METHODS, scale
from panelsmith.results.external import Calibration, External, Prognosis

_BASIS = Basis.EXTERNAL
_MOST_PLOTS = 8


def answer(record: External) -> Iterator[Block]:
    measure, score = verdict.external_score(record)
    model = f"frozen {verdict.subject(record)}"
    model += " with its covariates" * bool(record.covariates and record.panel)
    lead = f"In this cohort the {model} reached {verdict.a(measure)} of {score.value:.3f}"
    lead += f"{verdict.within(record)}."
    if record.several_classes:
        lead += verdict.missed_classes(record.several_classes.classes)
    chance = wording(record).chance
    if score.low <= chance:
        lead = (
            f"In this cohort the {model} was not shown to do better than chance: its {measure} "
            f"may lie anywhere from {words.bounds(score, '.2f')}."
        )
    yield Text(lead, "lead")
    shown = {words.capital(measure): score}
    if not record.confounding:
        shown |= beside_headline(record.metrics)
    yield Facts(
        [
            *(estimate_fact(label, estimate) for label, estimate in shown.items()),
            *regression.facts(record),
            *confounding.facts(record),
            *[Fact("Panel measured", words.percent(record.coverage), "by weight")]
            * (not assays.of(record.data).pictured),
            Fact("No call", f"{len(record.no_call):,}", f"of {verdict.n_offered(record):,}"),
        ]
    )
    found = [
        "Nothing was refitted: the weights and cut-offs are those of training. A score of "
        f"{chance:g} is chance and 1 is perfect.",
        *verdict.external_gain(record),
        *briefs.of_errors(record),
        *confounding.comparable(record),
    ]
    if several := record.several_classes:
        found += classes.weak_spots(several.classes, several.confusion)
    yield Text(" ".join([*found, *briefs.of_origin(record), *verdict.replication(record)]))
    yield from cautions(record, list(_distrust(record)))


def _distrust(record: External) -> Iterator[str]:
    if record.model_simulated and not record.data.simulated:
        yield "The model was trained on simulated data."
    if record.no_call:
        yield "The metrics leave out the samples without a call, which may be the hard ones."
    if off := [words.short(fit.name) for fit in record.calibration if _miscalibrated(fit)]:
        ranks = verdict.external_score(record)[1].low > 0.5
        yield (
            f"The probabilities of {words.series(off)} cannot be taken at face value here (see "
            f"Calibration){', though the ranking of patients may hold' * ranks}."
        )
    yield (
        "This counts as a validation only if the model was fixed before this cohort was seen. The "
        "best of several models tried here looks better than it is."
    )


def _miscalibrated(fit: Calibration) -> bool:
    ideals = [(fit.slope, 1), (fit.intercept, 0)]
    return any(found and not found.low <= ideal <= found.high for found, ideal in ideals)


def performance(record: External) -> Iterator[Block]:
    if two := record.two_classes:
        cases, negative = words.short(two.positive), words.short(two.negative)
        yield metrics_table(record.metrics, diagnosis.meanings(cases, negative), _BASIS)
        yield from diagnosis.curve_charts(
            cases, record.metrics, two.confusion, two.roc, two.pr, _BASIS
        )
        rule = f"Calls at the model's own threshold, a probability of {two.threshold:.3g}."
        counts = diagnosis.square(two.confusion)
        yield diagnosis.confusion_chart([two.positive, two.negative], counts, rule, _BASIS)
    if several := record.several_classes:
        yield metrics_table(record.metrics, classes.MEANINGS, _BASIS)
        yield from classes.class_by_class(several.classes, _BASIS)
        names = [one.name for one in several.classes]
        yield diagnosis.confusion_chart(names, several.confusion, classes.RULE, _BASIS)
    if found := record.prognosis:
        meanings = prognosis.meanings(found, bool(record.covariates and record.panel))
        yield metrics_table(record.metrics, meanings, _BASIS)
        yield from _risk_groups(found, record.outcome)
        yield from prognosis.time_roc_chart(found.time_roc, found.time_unit, _BASIS)
    if record.agreement:
        yield from regression.judged(record.metrics, record.agreement, record.outcome, _BASIS)


def by_subgroup(record: External) -> Iterator[Block]:
    cases = "Events" if record.prognosis else None
    if record.two_classes:
        cases = words.short(record.two_classes.positive)
    yield from gaps(record.gaps)
    yield from subgroup_tables(record.subgroups, cases, _BASIS)


def _risk_groups(found: Prognosis, endpoint: str) -> Iterator[Block]:
    test = [horizon.ratio_in_words(found)] if found.log_rank.hazard_ratio else []
    if (p := found.log_rank.p) is not None:
        test.append(f"{horizon.test_name(found.recording)} {words.p_equals(p)}")
    reading = (
        f"{horizon.grouping(found)} The groups were fixed beforehand, so the usual test holds. "
        "Bands are 95% intervals."
    )
    if len(found.risk_groups) == 1:
        reading += " Every patient fell in one group."
    return horizon.curves(found, endpoint, reading, words.capital("; ".join(test)), _BASIS)


def calibration(record: External) -> Iterator[Block]:
    if not record.calibration:
        return
    rows = [
        [
            words.short(fit.name),
            *(
                words.interval(e, ".2f") if e else "not estimable"
                for e in (fit.slope, fit.intercept)
            ),
        ]
        for fit in record.calibration
    ]
    note = "With 95% intervals. A slope below 1 means that predictions are too extreme. "
    if record.prognosis:
        note += "The intercept is the log of observed over expected events by the horizon."
    else:
        note += (
            "An intercept above 0 means that the class is commoner than predicted, as a different "
            "mix of classes will cause. Perfectly separated classes have no finite slope."
        )
    heads = ["Outcome", "Slope (ideal: 1)", "Intercept (ideal: 0)"]
    yield Table("Calibration", heads, rows, note, _BASIS)
    reading = "Points on the dashed diagonal mean that probabilities can be taken at face value."
    for k, fit in enumerate(record.calibration[:_MOST_PLOTS]):
        stem = "calibration" + f"-{k + 1}" * (k > 0)
        if fit.bins:
            title = f"Calibration for {words.short(fit.name)}"
            yield Chart(stem, title, reading, _BASIS, utility.calibration(fit.bins, fit.smooth))
        if record.prognosis:
            yield from horizon.calibration(record.prognosis, fit.bands, _BASIS)


def method(record: External) -> Iterator[Block]:
    beside = f" and {words.series(record.covariates)}" * bool(record.covariates and record.panel)
    steps = [
        *methods.cohort(record),
        f"A frozen {verdict.subject(record)}{beside} was applied "
        f"without refitting and judged against {record.outcome}.",
        *confounding.method(record),
    ]
    if unit := scale(record.data, record.harmonize):
        kind = f", which {METHODS[record.harmonize][1]}" if record.harmonize else ""
        steps.append(f"The model takes {unit}{kind}.")
    if record.coverage < 1:
        steps.append("Training medians stood in for the markers that were not measured.")
    linked = f", linked by {words.series(record.grouped_by)}" * bool(record.grouped_by)
    fit = "logistic regression on the log-odds"
    if not (record.two_classes or record.several_classes):
        fit = f"{wording(record).fit} on the predicted {wording(record).total}"
    steps += [
        f"The 95% intervals are {wording(record).intervals}, with the variance from a Bayesian "
        f"bootstrap of independent groups of samples{linked}.",
        f"Calibration slopes came from {fit}.",
    ]
    if record.gain:
        steps.append("The covariates' own model was also fitted in training, and frozen.")
    if record.prognosis:
        steps += horizon.method(record.prognosis)
    if found := record.rediscovery:
        how = f"by {found.model}" if found.model else "as the features most tied to the outcome"
        steps.append(
            f"A panel was also chosen afresh in this cohort {how}, and its overlap with the "
            f"model's tested against a hypergeometric draw from {found.n_candidates:,} features."
        )
    yield from methods.paragraphs(record, steps)
