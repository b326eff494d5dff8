"""Whether the result could be chance, and how much it depends on the samples drawn."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Chart
from panelsmith.report.figures import estimates
from panelsmith.report.kinds import wording
from panelsmith.report.sections.differences import price_of_smallness
from panelsmith.results.common import PanelAnalysis


def checks(record: PanelAnalysis) -> Iterator[Block]:
    measure, test = verdict.measure(record), record.permutation
    adjusted = bool(record.procedure.covariates)
    if test.null:
        tied = test.n > 1 and len(set(test.null)) == 1
        yield Chart(
            "null-distribution",
            "Against shuffled outcomes",
            f"The whole procedure, selection included, on {words.count(test.n, 'permutation')}. "
            "A real signal puts the line to the right of the bars."
            + " Every shuffle scored alike, as when none leaves a marker." * tied
            + " Covariates move with the outcome, so the bars sit near their own score." * adjusted
            + " Line and bars use the first repeat only." * (record.procedure.repeats > 1),
            Basis.HELD_OUT,
            estimates.null_distribution(test, verdict.merit(record)),
        )
    if len(record.size_curve) > 1:
        yield Chart(
            "panel-size",
            "How few markers are enough",
            "The whole procedure under each limit on the panel's size. Where the curve flattens, "
            "more markers add little; the dashed line is chance. Choosing a size from this curve "
            "makes that point a little optimistic." + " Covariates are in every model." * adjusted,
            Basis.HELD_OUT,
            estimates.size_curve(record.size_curve, words.capital(measure), wording(record).chance),
        )
    yield from price_of_smallness(record)


def fold_chart(record: PanelAnalysis) -> Iterator[Chart]:
    """Nothing for a holdout, whose one fold is the result itself."""
    overall = verdict.whole(record, record.metrics)
    if len(record.folds) > 1 and overall:
        sizes = sorted(fold.panel_size for fold in record.folds)
        span = f"{sizes[0]:,} to " * (sizes[0] < sizes[-1]) + words.count(sizes[-1], "marker")
        model = "model" if record.images else f"panel of {span}"
        if record.procedure.predictors:
            model = "model"
        unit = "study" if record.procedure.split == "study" else "fold"
        unscored = sum(fold.score is None for fold in record.folds)
        yield Chart(
            "folds",
            f"{unit.capitalize()} by {unit}",
            f"Each point is one test {unit}, scored by its own {model}. Wide scatter means "
            "that the estimate depends on which samples were drawn; the dashed line is chance."
            + f" {unscored:,} of them had no pair to compare."
            * (unscored > 0),
            Basis.HELD_OUT,
            estimates.fold_scores(
                record.folds,
                overall,
                words.capital(verdict.measure(record)),
                wording(record).chance,
            ),
        )
