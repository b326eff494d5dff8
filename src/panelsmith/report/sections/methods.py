"""A methods paragraph, written from what the record says was done."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Block, Text
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import cohorts, images, plasma
from panelsmith.report.sections.account import by_reason
from panelsmith.report.sections.scales import (
    METHODS,
    assay_name,
    preparation,
    preparation_by_type,
    scale,
)
from panelsmith.resampling.intervals import INFLATION
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.scan import RegionSummary, Scan


def of_panel(record: PanelAnalysis) -> Iterator[Block]:
    """Write a panel's methods: how it was built, then how it was judged."""
    steps = list(cohort(record))
    if record.images:
        steps += images.methods(record.images)
    elif record.data.types:
        steps += preparation_by_type(record)
    elif not record.procedure.predictors:
        steps += [*preparation(record), *_screen(record)]
    steps += _models(record)
    steps += presenter_of(record).methods(record)
    yield from paragraphs(record, steps, [*_splits(record), *_uncertainty(record)])


def of_scan(record: Scan) -> Iterator[Block]:
    """Write a scan's methods."""
    scan = record.scan
    presenter = presenter_of(record)
    test = f"Each feature was tested against {presenter.name} {presenter.scan_method(scan.test)}"
    asked = record.run.options.get("harmonize")  # a scan is harmonised only when asked
    if unit := scale(record.data, asked if asked in METHODS else None):
        test += f", as {unit}"
    if scan.covariates:
        test += f", adjusted for {words.series(scan.covariates)}"
    if scan.paired_by:
        test += f", within groups defined by {scan.paired_by}"
    control = f"The false discovery rate was held at {100 * scan.fdr:g}% (Benjamini and Hochberg)."
    steps = [*cohort(record), f"{test}.", control]
    if record.regions:
        steps.append(_region_search(record.regions))
    yield from paragraphs(record, steps)


def _region_search(regions: RegionSummary) -> str:
    """Say how differentially methylated regions were found and tested."""
    evidence = "partial correlation with the outcome"
    if regions.weighted:
        evidence += ", weighted by read depth"
    if regions.stabilised:
        evidence += ", as M-values"
    return (
        f"Regions were sought among sites at most {regions.max_gap:,} bases apart. Each site was "
        f"scored by its {evidence}, less the value that is significant at {regions.site_p:g}, and "
        "regions were the stretches of two sites or more, in one direction, with the highest sum "
        "(cluster mass). The family-wise p compares that sum with the highest of each of "
        f"{regions.permutations:,} permutations of the outcome, within any pairs, studies and "
        "batches."
    )


def paragraphs(record: Analysis, *texts: list[str]) -> Iterator[Block]:
    """Join each list of sentences into a paragraph, and end with the version and the seed."""
    version = record.run.versions.get("panelsmith", "")
    texts[-1].append(f"The analysis used panelsmith {version} with seed {record.run.seed}.")
    yield Text("Written from the options that this run used, for pasting into a paper.", "note")
    yield from (Text(" ".join(sentences), "quote") for sentences in texts)


def cohort(record: Analysis) -> Iterator[str]:
    """Say what was analysed, and what was left out."""
    data = record.data
    assay = assays.of(data)
    if data.types:
        each = (
            f"{one.name} ({assay_name(one)}, {words.count(one.n_features, 'feature')})"
            for one in data.types
        )
        measured = f"{words.series(each)} in"
    elif assay.pictured:
        measured = "one image each of"
    else:
        platform = f" ({data.platform})" if data.platform else ""
        measured = f"{assay.described}{platform} of {words.count(data.n_features, 'feature')} in"
    yield f"We analysed {measured} {words.cohort(data)}."
    if reasons := by_reason(data):
        causes = "; ".join(f"{reason}: {len(samples):,}" for reason, samples in reasons.items())
        yield f"We had left out {words.count(len(data.excluded), 'sample')} ({causes})."
    if data.masked:
        causes = "; ".join(f"{reason}: {n:,}" for reason, n in data.masked.items())
        yield f"We had set aside {words.count(sum(data.masked.values()), 'feature')} ({causes})."


def within_batches(record: PanelAnalysis | External) -> Iterator[str]:
    """Say that samples were compared only within batches, if they were."""
    if found := record.confounding:
        patients = words.count(found.n_comparable, "comparable patient")
        yield (
            "Since the outcome was confounded with a technical variable, pairs of samples were "
            f"ranked only{verdict.within(record)} ({patients})."
        )


def _screen(record: PanelAnalysis) -> Iterator[str]:
    """Say how features were cleaned and screened in each training set."""
    procedure = record.procedure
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
        quiet = "quiet in the background samples"  # older formats held their mean to 0.2
        held = plasma.silent(record.background) if record.background else quiet
        limits.append(f"that were {held} and moved away from them in cases")
    if limits:
        yield f"Only features {' and '.join(limits)} were eligible."
    if procedure.top < procedure.n_usable:
        statistic = procedure.screen
        if procedure.covariates:
            statistic = "their correlation with the residuals of the covariates-only model"
        whose = f" for {procedure.chosen_model}" if len(procedure.models) > 1 else ""
        yield f"Features were ranked by {statistic}, and the top {procedure.top:,} kept{whose}."
    if procedure.fdr is not None:
        yield f"They also had to pass a false discovery rate of {100 * procedure.fdr:g}%."


def _models(record: PanelAnalysis) -> Iterator[str]:
    """Say which models were fitted, and how one was chosen."""
    procedure = record.procedure
    if len(procedure.models) > 1:
        yield f"We compared {len(procedure.models)} models on the same folds."
    if not procedure.methods:  # older formats do not hold them, and the models have changed since
        yield f"We fitted {words.series(procedure.models)}, as defined in the version named below."
    elif not record.images:
        yield from procedure.methods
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
        yield (
            f"The {what} chosen among {procedure.n_settings} candidates by "
            f"{presenter_of(record).tuned_by(record)} in an inner cross-validation."
        )


def _splits(record: PanelAnalysis) -> Iterator[str]:
    """Say how samples were held out."""
    procedure = record.procedure
    if procedure.split == "holdout":
        design = f"on a stratified holdout of {words.count(procedure.n_test or 0, 'sample')}"
    elif procedure.split == "study":
        studies = list(dict.fromkeys(fold.name or "" for fold in record.folds))
        turn = " in turn" if len(studies) > 1 else ""
        if procedure.studies_in_sets:
            turn = f" in {procedure.folds} sets, one set at a time,"
        design = f"by leaving out {words.series(studies)}{turn} and training on the rest"
    else:
        design = f"by nested, stratified {procedure.folds}-fold cross-validation"
    if procedure.repeats > 1:
        design += f", repeated {procedure.repeats} times"
    steps = "fitting, calibration" if record.images else "imputation, screening, fitting, tuning"
    yield (
        f"Performance was estimated {design}; {steps} and cut-offs "
        "were learned on training samples only."
    )
    if procedure.grouped_by:
        yield f"Samples linked by {words.series(procedure.grouped_by)} were never split."
    yield from (
        cohorts.methods(record)
        if record.meta_analysis
        else presenter_of(record).headline_method(record)
    )
    if procedure.chosen_on == "these":
        yield (
            "The final panel was fitted to a list of features chosen on these samples; the "
            "estimate is that of the search described here, for a panel of the same size."
        )
    elif procedure.chosen_on == "other":
        yield "The list of features had been fixed without these samples."
    yield from within_batches(record)
    if record.confounding:
        yield "Tuning and permutations kept to the same batches."


def _uncertainty(record: PanelAnalysis) -> Iterator[str]:
    """Say where the intervals, the p and the final model came from."""
    presenter = presenter_of(record)
    yield (
        f"The 95% intervals are {presenter.intervals}, with the variance from a Bayesian "
        f"bootstrap of independent groups of samples, inflated up to {INFLATION:g}-fold for the "
        "variability of training. The end of each interval that favours the model was extended, "
        "since the final model learns from more samples than any that was tested. Both "
        "corrections were sized by simulation, and for metrics without a threshold they follow "
        "how much the folds' models disagreed."
    )
    test = record.permutation
    procedure = record.procedure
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
        yield from presenter.permutation_method()
    size = "" if record.images else f"; {words.count(len(record.panel), 'marker')}"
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
