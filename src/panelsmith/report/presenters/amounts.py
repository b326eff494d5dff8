"""An amount: how near the predictions come to what was observed."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Fact, estimate_fact, metrics_table
from panelsmith.report.figures import canvas, curves
from panelsmith.report.figures.canvas import AMBER, BLUE, Axes, Key
from panelsmith.report.presenters.base import Presenter, Sections
from panelsmith.resampling.estimate import Metrics
from panelsmith.results.cohorts import CohortResult
from panelsmith.results.common import Analysis
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.regression import Agreement, Regression
from panelsmith.results.scan import Scan

_ERRORS = {"rmse": "RMSE", "mae": "Mean absolute error"}
_MARGIN = 0.04  # around a figure's points, as a share of their range
_FRAME = {"height": 180, "left": 48, "right": 24, "reach": 40}


class AmountPresenter(Presenter[Regression]):
    """The presenter of a measured amount."""

    product = "Predictive panel"
    measure = "R²"
    main_figures = ("observed-predicted",)
    weak_below = 0.25  # errors are then nearly nine tenths of those of guessing the mean
    merit = "signed squared correlation"
    key = "r2"
    ranking = "correlation"
    effect_name = "difference"
    subgroup_metrics: ClassVar = {"r2": "R²", "rmse": "RMSE"}
    chance = 0.0
    intervals = "normal on the log scale of the error, or of the unexplained share of variance"

    @classmethod
    def of(cls, record: Analysis) -> Self | None:
        match record:
            case Regression(target=target) | Scan(target=str(target)):
                return cls(target)
            case External() if "r2" in record.metrics:
                return cls(record.outcome)
        return None

    @property
    def higher(self) -> str:
        return f"samples with a higher {self.topic}"

    @property
    def correlate(self) -> str:
        return self.topic

    def claim(self, record: Regression) -> str:
        return f"predicts {self.topic}"

    def call(self, record: Regression) -> str:
        text = f"predict gives each sample's {self.topic} with its interval."
        limits = {"below": record.floor, "above": record.ceiling}
        if cut := [f"{side} {limit:g}" for side, limit in limits.items() if limit is not None]:
            text += f" No prediction goes {' or '.join(cut)}."
        return text

    def effect(self, effect: str, data: Data) -> str:
        return f"{effect} for one unit of {self.topic}"

    def forms(self, metrics: Sequence[Metrics]) -> dict[str, str]:
        largest = max((each["rmse"].value for each in metrics if "rmse" in each), default=1)
        return dict.fromkeys([*_ERRORS, "bias"], words.form_for(largest))

    def facts(self, record: Regression | External) -> Iterator[Fact]:
        forms = self.forms([record.metrics])
        for key, name in _ERRORS.items():
            yield estimate_fact(name, record.metrics[key], forms[key])

    def sentences(self, record: Regression | External) -> Iterator[str]:
        if not (found := record.agreement):
            return
        form = self.forms([record.metrics])["rmse"]
        covered = words.percent(record.metrics["interval_coverage"].value)
        yield (
            f"The {100 * found.coverage:g}% prediction intervals covered {covered} of the samples, "
            f"at a median width of {words.number(found.width, form)}."
        )

    def lines(self, record: Regression | External) -> Iterator[str]:
        form = self.forms([record.metrics])["rmse"]
        rmse, mae = (words.interval(record.metrics[key], form) for key in _ERRORS)
        yield f"The RMSE was {rmse} and the mean absolute error {mae}."
        yield from self.sentences(record)

    def performance(self, record: Regression) -> Sections:
        return {"Performance": self._agreement(record, Basis.HELD_OUT)}

    def validation(self, record: External) -> Sections:
        return {"Performance": self._agreement(record, Basis.EXTERNAL)}

    def meanings(self, record: External) -> dict[str, tuple[str, str]]:
        found = next((each.agreement for each in record.by_cohort.values()), None)
        return _meanings(self.topic, found)

    def cohort_chart(self, cohort: CohortResult, basis: Basis) -> Chart:
        [points] = cohort.curves.values()
        key = Key(f"{words.capital(self.measure)} {words.interval(cohort.score)}", BLUE, "o")
        ax = canvas.blank("The model's score", f"Observed {self.topic}", [key], **_FRAME)
        canvas.dots(ax, np.array(points.x), np.array(points.y), key, alpha=0.7)
        reading = "One point for each sample."
        return Chart("observed-predicted", "Observed against predicted", reading, basis, ax)

    def methods(self, record: Regression) -> Iterator[str]:
        yield (
            f"Scores were calibrated to {record.target} by a least-squares line through the inner "
            f"held-out scores. The {100 * record.agreement.coverage:g}% prediction intervals are "
            "quantiles of that line's errors (cross-conformal), allowing for how they changed "
            "with the prediction. Folds were balanced in the lower and upper half of the target."
        )

    def headline_method(self, record: Regression) -> Iterator[str]:
        yield (
            "R² is 1 minus the ratio of the held-out squared errors to the total sum of squares; "
            f"tuning and permutations compared the {self.merit} within folds."
        )

    def validation_methods(self, record: External) -> Iterator[str]:
        yield f"Calibration slopes came from linear regression on the predicted {self.topic}."

    def _agreement(self, record: Regression | External, basis: Basis) -> Iterator[Block]:
        """Show the metrics, observed against predicted amounts, and the errors."""
        found = record.agreement
        assert found
        meanings = _meanings(self.topic, found)
        yield metrics_table(record.metrics, meanings, basis, self.forms([record.metrics]))
        yield Chart(
            "observed-predicted",
            "Observed against predicted",
            "One point for each sample. Where the smooth curve follows the dashed diagonal, a "
            "prediction is right on average.",
            basis,
            _observed_against_predicted(found, self.topic),
        )
        yield Chart(
            "errors",
            "Errors",
            "Points that fan out mean that some predictions are more precise than others. A slope "
            "or a bend means that predictions are too high or too low in part of the range.",
            basis,
            _draw_errors(found, self.topic),
        )


class CorrelationPresenter(AmountPresenter):
    """The presenter of a signature's score, which is not in the unit of the amount."""

    measure = key = "correlation"
    weak_below = AmountPresenter.weak_below**0.5
    subgroup_metrics: ClassVar = {"correlation": "Correlation"}
    intervals = "normal on Fisher's scale"

    @classmethod
    def of(cls, record: Analysis) -> Self | None:
        return cls(record.outcome) if isinstance(record, External) else None

    def facts(self, record: Regression | External) -> Iterator[Fact]:
        yield from ()

    def lines(self, record: Regression | External) -> Iterator[str]:
        yield from ()


def _meanings(target: str, found: Agreement | None) -> dict[str, tuple[str, str]]:
    """Give each metric's name and meaning, in the order of the table."""
    level = f"{100 * found.coverage:g}% " if found else ""
    return {
        "r2": ("R²", f"Share of the variance of {target} explained; below 0, the mean does better"),
        "r2_clinical": ("R², covariates alone", "The same for a model without markers"),
        "r2_panel": ("R², panel alone", "The same with the covariates held at their means"),
        "rmse": ("RMSE", f"Root mean squared error, in the unit of {target}"),
        "mae": ("Mean absolute error", "In the same unit; less swayed by a few large errors"),
        "correlation": ("Correlation", "Of observed and predicted; blind to an offset or a scale"),
        "bias": ("Bias", "Mean of predicted minus observed; 0 is ideal"),
        "calibration_slope": ("Calibration slope", "1 is ideal; below it, predictions overshoot"),
        "interval_coverage": (
            "Interval coverage",
            f"Share of samples within their {level}prediction interval",
        ),
    }


def _observed_against_predicted(found: Agreement, target: str) -> Axes:
    smooth = [curves.SMOOTH] if found.smooth else []
    keys = [*_keys(found), *smooth]
    ax = canvas.blank(f"Predicted {target}", f"Observed {target}", keys, **_FRAME)
    both = [*found.observed, *found.predicted]
    margin = _MARGIN * np.ptp(both)
    ends = min(both) - margin, max(both) + margin
    canvas.diagonal(ax, *ends)
    _samples(ax, found, np.array(found.observed))
    if found.smooth:
        curves.band(ax, found.smooth)
    ax.set(xlim=ends, ylim=ends)
    return ax


def _draw_errors(found: Agreement, target: str) -> Axes:
    ax = canvas.blank(f"Predicted {target}", "Observed minus predicted", _keys(found), **_FRAME)
    canvas.guide(ax, y=0)
    _samples(ax, found, np.subtract(found.observed, found.predicted))
    return ax


def _keys(found: Agreement) -> list[Key]:
    inside = Key(f"Within its {100 * found.coverage:g}% interval", BLUE, "o")
    return [inside, Key("Outside", AMBER, "^")]


def _samples(ax: Axes, found: Agreement, heights: Floats) -> None:
    """Draw each sample at its prediction, marked by whether its interval covered it."""
    covered = np.array(found.covered)
    for key, which in zip(_keys(found), (covered, ~covered), strict=True):
        canvas.dots(ax, np.array(found.predicted)[which], heights[which], key, alpha=0.7)
