"""The result beside others on the same folds: each fold, other models, chance, and other sizes."""

from collections.abc import Iterator

from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Chart, Table
from panelsmith.report.figures import estimates
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.estimate import Estimate
from panelsmith.results.common import PanelAnalysis, WithoutLimit

_INTERVAL = "95% interval"


def by_fold(record: PanelAnalysis) -> Iterator[Chart]:
    """Draw each test fold's score. A holdout has one fold, which is the result itself."""
    if len(record.folds) < 2:
        return
    presenter = presenter_of(record)
    sizes = sorted(fold.panel_size for fold in record.folds)
    if record.images or record.procedure.predictors:
        model = "model"
    elif sizes[0] < sizes[-1]:
        model = f"panel of {sizes[0]:,} to {words.count(sizes[-1], 'marker')}"
    else:
        model = f"panel of {words.count(sizes[-1], 'marker')}"
    unit = "study" if record.procedure.split == "study" else "fold"
    reading = (
        f"Each point is one test {unit}, scored by its own {model}. Wide scatter means "
        "that the estimate depends on which samples were drawn; the dashed line is chance."
    )
    if unscored := sum(fold.score is None for fold in record.folds):
        reading += f" {unscored:,} of them had no two outcomes to compare, and are not shown."
    measure = words.capital(presenter.measure)
    axes = estimates.fold_scores(record.folds, verdict.headline(record), measure, presenter.chance)
    yield Chart("folds", f"{unit.capitalize()} by {unit}", reading, Basis.HELD_OUT, axes)


def between_models(record: PanelAnalysis) -> Iterator[Block]:
    """Set the panel beside its covariates, and each of several models beside the others."""
    presenter = presenter_of(record)
    heads = ["Model", words.capital(presenter.measure), _INTERVAL]
    if record.procedure.covariates:
        scores = presenter.headlines(record)
        rows = [_row(name.capitalize(), score) for name, score in scores.items()]
        if record.gain:
            rows.append(_row("Gain from the markers", record.gain, "+.3f"))
        note = (
            f"The covariates are {words.series(map(words.short, record.procedure.covariates))}. "
            "The panel alone is the markers' part of the joint score. The gain is a paired "
            "difference from the covariates alone, on the same folds."
        )
        yield Table("The panel beside the covariates", heads, rows, note, Basis.HELD_OUT)
    if record.comparison:
        rows = [
            [*_row(name, score), f"{sum(fold.model == name for fold in record.folds)}"]
            for name, score in record.comparison.items()
        ]
        note = (
            "Picking the best row would be optimistic, so the result above repeats the choice "
            f"inside each fold. On all samples it chose {record.procedure.chosen_model}."
        )
        heads = [*heads, f"Folds that chose it, of {len(record.folds)}"]
        yield Table("Each model on the same folds", heads, rows, note, Basis.HELD_OUT)
    if record.paired_differences:
        rows = [
            _row(f"{pair.model} minus {pair.against}", pair.difference, "+.3f")
            for pair in record.paired_differences
        ]
        heads = ["Models", f"Difference in {presenter.measure}", _INTERVAL]
        note = "Where an interval includes 0, these samples do not tell the two models apart."
        yield Table("Paired differences", heads, rows, note, Basis.HELD_OUT)


def chance_and_size(record: PanelAnalysis) -> Iterator[Block]:
    """Set the result beside shuffled outcomes, and beside smaller and larger panels."""
    presenter = presenter_of(record)
    test = record.permutation
    if test.null:
        reading = (
            f"The whole procedure, selection included, on {words.count(test.n, 'permutation')}. "
            "A real signal puts the line to the right of the bars."
        )
        if test.n > 1 and len(set(test.null)) == 1:
            reading += " Every shuffle scored alike, as when none leaves a marker."
        if record.procedure.covariates:
            reading += (
                " The covariates are shuffled with the outcome, so the bars sit near their score."
            )
        if record.procedure.repeats > 1:
            reading += " Line and bars use the first repeat only."
        axes = estimates.null_distribution(test, presenter.merit)
        yield Chart("null-distribution", "Against shuffled outcomes", reading, Basis.HELD_OUT, axes)
    measure = words.capital(presenter.measure)
    if len(record.size_curve) > 1:
        reading = (
            "The whole procedure under each limit on the panel's size. Where the curve flattens, "
            "more markers add little; the dashed line is chance. Choosing a size from this curve "
            "makes that point a little optimistic."
        )
        if record.procedure.covariates:
            reading += " Covariates are in every model."
        axes = estimates.size_curve(record.size_curve, measure, presenter.chance)
        yield Chart("panel-size", "How few markers are enough", reading, Basis.HELD_OUT, axes)
    if record.without_limit:
        yield _without_limit(record, record.without_limit, measure)


def _without_limit(record: PanelAnalysis, unlimited: WithoutLimit, measure: str) -> Table:
    """Set the panel beside the model that may use any number of features."""
    limited = f"This panel: {words.count(len(record.panel), 'marker')}"
    if record.procedure.chosen_on == "these":
        limited = f"The search: up to {words.count(record.procedure.max_panel or 0, 'marker')}"
    rows = [
        _row(limited, verdict.headline(record)),
        _row(f"No limit: {words.count(unlimited.n_features, 'feature')}", unlimited.score),
        _row("Gain from the model without a limit", unlimited.difference, "+.3f"),
    ]
    finding = "These samples do not show that it would do better."
    if unlimited.difference.low > 0:
        finding = "It does better here; --model auto --max-panel 0 builds it."
    note = (
        "Without a limit, each training set chooses among a long panel, ridge on all screened "
        f"features and their average. The gain is a paired difference on the same folds. {finding}"
    )
    heads = ["Model", measure, _INTERVAL]
    return Table("What the limit on markers costs", heads, rows, note, Basis.HELD_OUT)


def _row(name: str, score: Estimate, form: str = ".3f") -> list[str]:
    return [name, words.number(score.value, form), words.bounds(score, form)]
