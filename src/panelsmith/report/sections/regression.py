"""How well a model predicts an amount, on held-out samples or in an independent cohort."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact
from panelsmith.report.figures import regression as figures
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.common import Analysis
from panelsmith.results.external import External
from panelsmith.results.regression import Agreement, Regression

_ERRORS = {"rmse": "RMSE", "mae": "Mean absolute error"}
_IN_UNITS = (*_ERRORS, "bias")


def performance(record: Regression) -> Iterator[Block]:
    yield from judged(record.metrics, record.agreement, record.target, Basis.HELD_OUT)
    yield from fold_chart(record)


def judged(metrics: Metrics, found: Agreement, target: str, basis: Basis) -> Iterator[Block]:
    target = words.short(target)
    forms = dict.fromkeys(_IN_UNITS, words.form_for(metrics["rmse"].value))
    yield metrics_table(metrics, _meanings(target, found), basis, forms)
    yield Chart(
        "observed-predicted",
        "Observed against predicted",
        "One point for each sample. Where the smooth curve follows the dashed diagonal, a "
        "prediction is right on average.",
        basis,
        figures.observed_against_predicted(found, target),
    )
    yield Chart(
        "errors",
        "Errors",
        "A funnel means that some predictions are surer than others; a slope or a bow, that they "
        "are off in part of the range.",
        basis,
        figures.errors(found, target),
    )


def facts(record: Analysis) -> Iterator[Fact]:
    """Nothing for another kind of outcome."""
    if isinstance(record, Regression | External) and record.agreement:
        form = words.form_for(record.metrics["rmse"].value)
        for key, name in _ERRORS.items():
            error = record.metrics[key]
            yield Fact(name, words.number(error.value, form), f"95%: {words.bounds(error, form)}")


def methods(record: Regression) -> Iterator[str]:
    yield (
        f"Scores were calibrated to {record.target} by a least-squares line through the inner "
        f"held-out scores. The {100 * record.agreement.coverage:g}% prediction intervals are "
        "quantiles of that line's errors (cross-conformal), scaled with the prediction where the "
        "errors' size followed it. Folds were balanced in the lower and upper half of the target."
    )


def _meanings(target: str, found: Agreement) -> dict[str, tuple[str, str]]:
    return {
        "r2": ("R²", f"Share of the variance of {target} explained; below 0, the mean does better"),
        "r2_clinical": ("R², covariates alone", "The same for a model without markers"),
        "r2_panel": ("R², panel alone", "The same with the covariates held at their means"),
        "rmse": ("RMSE", f"Root mean squared error, in the unit of {target}"),
        "mae": ("Mean absolute error", "In the same unit; less swayed by a few large errors"),
        "correlation": ("Correlation", "Of observed and predicted; blind to an offset or a scale"),
        "bias": ("Bias", "Mean of predicted less observed; 0 is ideal"),
        "calibration_slope": ("Calibration slope", "1 is ideal; below it, predictions overshoot"),
        "interval_coverage": (
            "Interval coverage",
            f"Share of samples within their {100 * found.coverage:g}% prediction interval",
        ),
    }
