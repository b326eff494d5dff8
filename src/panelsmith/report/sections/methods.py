"""A methods paragraph, written from what the record says was done."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Block, Text
from panelsmith.report.kinds import wording
from panelsmith.report.sections import (
    confounding,
    fusion,
    horizon,
    images,
    origin,
    posterior,
    regression,
    utility,
)
from panelsmith.report.sections.account import by_reason
from panelsmith.report.sections.recipes import recipe
from panelsmith.report.sections.scales import METHODS, preparation, scale
from panelsmith.resampling.intervals import INFLATION
from panelsmith.results.classification import Classification
from panelsmith.results.common import Analysis, PanelAnalysis, Procedure
from panelsmith.results.multiclass import ClassPanel
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Survival


def of_panel(record: PanelAnalysis) -> Iterator[Block]:
    steps = list(cohort(record))
    if record.images:
        steps += images.recipes(record.images)
    elif record.data.types:
        steps += fusion.methods(record)
    elif not record.procedure.predictors:
        steps += [*preparation(record), *_screen(record.procedure)]
    steps += _models(record)
    match record:
        case Survival():
            steps += _risk(record)
        case Regression():
            steps += regression.methods(record)
        case ClassPanel():
            steps += _classes(record)
        case Classification():
            steps += _calls(record)
    yield from paragraphs(record, steps, [*_splits(record), *_uncertainty(record)])


def of_scan(record: Scan) -> Iterator[Block]:
    scan = record.scan
    if record.endpoint:
        test = (
            f"Each feature was tested against {record.endpoint} in its own model "
            f"({scan.test} test, Efron's ties)"
        )
    else:
        test = (
            f"Each feature was tested against {record.label or record.target} in a linear model "
            f"with empirical Bayes variances ({scan.test} test)"
        )
    asked = record.run.options.get("harmonize")  # a scan is harmonised only when asked
    if unit := scale(record.data, asked if asked in METHODS else None):
        test += f", as {unit}"
    if scan.covariates:
        test += f", adjusted for {words.series(scan.covariates)}"
    if scan.paired_by:
        test += f", within groups defined by {scan.paired_by}"
    control = f"The false discovery rate was held at {100 * scan.fdr:g}% (Benjamini and Hochberg)."
    yield from paragraphs(record, [*cohort(record), f"{test}.", control])


def paragraphs(record: Analysis, *texts: list[str]) -> Iterator[Block]:
    version = record.run.versions.get("panelsmith", "")
    texts[-1].append(f"The analysis used panelsmith {version} with seed {record.run.seed}.")
    yield Text("Written from the options that this run used, for pasting into a paper.", "note")
    yield from (Text(" ".join(sentences), "quote") for sentences in texts)


def cohort(record: Analysis) -> Iterator[str]:
    data = record.data
    assay = assays.of(data).described + f" ({data.platform})" * bool(data.platform)
    features = words.count(data.n_features, "feature")
    measured = "one image each of" if assays.of(data).pictured else f"{assay} of {features} in"
    if data.types:
        measured = f"{fusion.measured(data)} in"
    yield f"We analysed {measured} {words.cohort(data)}."
    if reasons := by_reason(data):
        causes = "; ".join(f"{reason}: {len(samples):,}" for reason, samples in reasons.items())
        yield f"We had left out {words.count(len(data.excluded), 'sample')} ({causes})."
    if data.masked:
        causes = "; ".join(f"{reason}: {n:,}" for reason, n in data.masked.items())
        yield f"We had set aside {words.count(sum(data.masked.values()), 'feature')} ({causes})."


def _screen(procedure: Procedure) -> Iterator[str]:
    flat = f"with an SD below {procedure.min_sd:g}" if procedure.min_sd else "constant"
    yield (
        f"Within each training set, features missing in over {procedure.max_missing:.0%} of "
        f"samples or {flat} were dropped, missing values were filled with the feature's median, "
        "and features were standardised."
    )
    limits = []
    if procedure.min_delta is not None:
        limits.append(f"whose class means differed by at least {procedure.min_delta:g}")
    if procedure.background:
        limits.append("that were quiet in the background samples and moved away from them in cases")
    if limits:
        yield f"Only features {' and '.join(limits)} were eligible."
    if procedure.top < procedure.n_usable:
        statistic = procedure.screen
        if procedure.covariates:
            statistic = "their correlation with the residuals of the covariates-only model"
        whose = f" for {procedure.chosen_model}" * (len(procedure.models) > 1)
        yield f"Features were ranked by {statistic}, and the top {procedure.top:,} kept{whose}."
    if procedure.fdr is not None:
        yield f"They also had to pass a false discovery rate of {100 * procedure.fdr:g}%."


def _models(record: PanelAnalysis) -> Iterator[str]:
    procedure = record.procedure
    if len(procedure.models) > 1:
        yield f"We compared {len(procedure.models)} models on the same folds."
    for name in () if record.images else procedure.models:
        yield recipe(name, record)
    if procedure.covariates:
        yield f"The covariates ({words.series(procedure.covariates)}) were in every model."
    if procedure.knots:
        places = "; ".join(
            f"{name}: {', '.join(f'{knot:g}' for knot in knots)}"
            for name, knots in procedure.knots.items()
        )
        yield (
            "Measured covariates entered as linear splines, with knots at quantiles of all "
            f"samples' values ({places})."
        )
    if procedure.n_settings > 1:
        what = "model and its setting were" if len(procedure.models) > 1 else "setting was"
        merit = verdict.merit(record)
        if isinstance(record, Classification) and record.threshold_rule.startswith("specificity"):
            merit = "the partial ROC AUC at high specificity"
        yield (
            f"The {what} chosen among {procedure.n_settings} candidates by "
            f"{merit} in an inner cross-validation."
        )


def _calls(record: Classification) -> Iterator[str]:
    yield from posterior.methods(record)
    rule, _, value = record.threshold_rule.partition(":")
    cut = {
        "youden": "maximised Youden's index on the same scores",
        "cost": f"weighed one missed case as {value} false alarms",
        "sensitivity": f"was set for a sensitivity of {value} on the same scores",
        "specificity": f"was set for a specificity of {value} on the same scores",
    }.get(rule, f"was fixed at {rule}")
    yield (
        f"Scores were calibrated to probabilities of {record.positive} by Platt scaling of the "
        f"inner held-out scores, and the threshold {cut}."
    )
    if record.confidence:
        yield (
            f"It was the order statistic of those scores that meets this {rule} in new patients "
            f"with a probability of at least {record.confidence:g}."
        )
    yield from origin.methods(record)
    yield from utility.methods(record)


def _classes(record: ClassPanel) -> Iterator[str]:
    yield (
        f"Each of the {len(record.classes)} classes was fitted on its own against the rest, "
        "with one setting for all."
    )
    if limit := record.procedure.max_panel:
        by_ridge = " (lasso, elastic net and ridge by ridge regression)"
        if record.procedure.models == ["auto"]:
            by_ridge = ""
        yield (
            f"The classes then took turns to name their markers until a shared panel held at most "
            f"{limit}, on which every class was refitted{by_ridge}."
        )
    yield (
        "Scores were calibrated to probabilities by a softmax with one slope and an intercept for "
        "each class, fitted to the inner held-out scores, and the likeliest class was called. "
        "Macro metrics are unweighted means over the classes."
    )


def _risk(record: Survival) -> Iterator[str]:
    yield (
        f"The endpoint was {verdict.outcome(record)}, with Efron's method for ties. The risk by "
        f"{horizon.when(record)} came from a baseline hazard fitted to the inner held-out scores."
    )
    yield from horizon.method(record)


def _splits(record: PanelAnalysis) -> Iterator[str]:
    procedure = record.procedure
    if procedure.split == "holdout":
        design = f"on a stratified holdout of {words.count(procedure.n_test or 0, 'sample')}"
    elif procedure.split == "study":
        studies = list(dict.fromkeys(fold.name or "" for fold in record.folds))
        turn = " in turn" * (len(studies) > 1)
        design = f"by leaving out {words.series(studies)}{turn} and training on the rest"
    else:
        design = f"by nested, stratified {procedure.folds}-fold cross-validation"
    design += f", repeated {procedure.repeats} times" * (procedure.repeats > 1)
    steps = "fitting, calibration" if record.images else "imputation, screening, fitting, tuning"
    yield (
        f"Performance was estimated {design}; {steps} and cut-offs "
        "were learned on training samples only."
    )
    if procedure.grouped_by:
        yield f"Samples linked by {words.series(procedure.grouped_by)} were never split."
    if isinstance(record, Regression):
        yield (
            "R² is one less the held-out squared errors over the squares about the mean; tuning "
            f"and permutations compared the {verdict.merit(record)} within folds."
        )
    elif len(record.folds) > 1:
        measure = "Harrell's C" if isinstance(record, Survival) else "the ROC AUC"
        yield f"For {measure}, pairs were compared within folds and the counts pooled."
    if procedure.chosen_on == "these":
        yield (
            "The final panel was fitted to a list of features chosen on these samples; the "
            "estimate is that of the search described here, for a panel of the same size."
        )
    elif procedure.chosen_on == "other":
        yield "The list of features had been fixed without these samples."
    yield from confounding.method(record)
    if record.confounding:
        yield "Tuning and permutations kept to the same batches."


def _uncertainty(record: PanelAnalysis) -> Iterator[str]:
    yield (
        f"The 95% intervals are {wording(record).intervals}, with the variance from a Bayesian "
        f"bootstrap of independent groups of samples, inflated up to {INFLATION:g}-fold for the "
        "variability of training. Their favourable end was extended, since the final model learns "
        "from more samples than any that was tested. Both corrections were sized by simulation, "
        "and for metrics without a threshold they follow how much the folds' models disagreed."
    )
    test, procedure = record.permutation, record.procedure
    if test.n:
        moved = "outcome, together with the covariates," if procedure.covariates else "outcome"
        folds = "folds of the first repeat" if procedure.repeats > 1 else "folds"
        yield (
            f"Significance came from rerunning the whole procedure on "
            f"{words.count(test.n, 'permutation')} of the {moved} within the {folds}."
        )
        if test.ended_early:
            yield (
                f"Of {test.planned:,} planned, no more were run once the result could not become "
                "significant, and p is Besag and Clifford's exact sequential one."
            )
        else:
            yield "We took p = (b + 1) / (n + 1), where b of n did at least as well."
        if isinstance(record, Survival):
            yield "The log-rank statistic of the risk groups was tested likewise."
    size = f"; {words.count(len(record.panel), 'marker')}" * (not record.images)
    if procedure.predictors:
        yield "The final model was fitted to all samples."
        return
    fitted = "is the same procedure applied to all samples"
    if procedure.chosen_on == "these":
        fitted = "was fitted to the list in all samples"
        if unit := scale(record.data, record.final_scale.harmonize):
            fitted += f", and takes {unit}"
    yield (
        f"The final model ({procedure.chosen_model}, {procedure.chosen_setting}{size}) {fitted}."
    )
