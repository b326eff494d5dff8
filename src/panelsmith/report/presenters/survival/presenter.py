"""Survival: how well a signature orders patients by risk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from panelsmith.clinical.columns.follow_up import endpoint_in_words
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table, metrics_table
from panelsmith.report.figures import curves
from panelsmith.report.guidelines import REMARK
from panelsmith.report.presenters.base import Presenter, Sections
from panelsmith.report.presenters.calibration import RISK_SLOPE, slopes_table
from panelsmith.report.presenters.survival import figures, horizon, subset_search
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.cohorts import CohortResult
from panelsmith.results.common import Analysis
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.results.scan import Scan
from panelsmith.results.survival import AtHorizon, Prognosis, Survival, TimeRoc

_INTERCEPT = "The intercept is the log of observed over expected events by the horizon."


@dataclass(frozen=True)
class SurvivalPresenter(Presenter[Survival]):
    """The presenter of an endpoint, in one ``stratum`` of ``--by`` if there are strata."""

    stratum: str | None = None

    product = "Prognostic signature"
    measure = ranking = "C-index"
    effect_name = "hazard ratio"
    main_figures = ("kaplan-meier",)
    weak_below = 0.6  # stage alone usually does better
    key = "c_index"
    subgroup_metrics: ClassVar = {"c_index": "C-index"}
    guideline = REMARK
    higher = "patients at higher risk"
    correlate = "the hazard"
    raised = total = "risk"
    cases = "Events"

    @classmethod
    def of(cls, record: Analysis) -> Self | None:
        match record:
            case Survival():
                return cls(record.endpoint, record.stratum)
            case External() if record.prognosis or record.data.n_events is not None:
                return cls(record.outcome)
            case Scan(endpoint=str(endpoint)):
                return cls(endpoint)
        return None

    def whole(self, metrics: Metrics) -> Estimate | None:
        return metrics.get("c_index_combined") or metrics.get("c_index")

    def panel_alone(self, metrics: Metrics) -> Estimate | None:
        return metrics.get("c_index")

    @property
    def topic(self) -> str:
        return " in ".join(words.short(name) for name in (self.name, self.stratum) if name)

    def task(self, record: Analysis) -> str:
        task = f"predict {endpoint_in_words(self.name)}"
        if self.stratum:
            by = words.brief(str(record.run.options["by"]))
            return f"{task} where {by} is {words.brief(self.stratum)}"
        return task

    def association(self, record: Analysis) -> str:
        return f"go with {endpoint_in_words(self.name)}"

    def probability_head(self, record: Survival, column: str) -> str:
        return horizon.probability_head(column, horizon.when(record))

    def claim(self, record: Survival) -> str:
        return "ranks patients by risk"

    def call(self, record: Survival) -> str:
        return "Risk is a log hazard ratio against the median patient here; above 0 is high risk."

    def effect(self, effect: str, data: Data) -> str:
        return f"{effect} for one unit of the feature"

    def sentences(self, record: Survival | External) -> Iterator[str]:
        found = record.prognosis if isinstance(record, External) else record
        if found and not record.confounding:  # or the groups' contrast is partly the batches'
            yield from horizon.risks_in_words(found)

    def performance(self, record: Survival) -> Sections:
        meanings = _meanings(
            horizon.when(record), record.at_horizon, bool(record.procedure.covariates)
        )
        return {
            "Performance": [
                metrics_table(record.metrics, meanings, Basis.HELD_OUT),
                *_risk_groups(record),
                *_rocs(record),
                *horizon.calibration(record, record.calibration, Basis.HELD_OUT),
                *_hazard_ratios(record),
            ],
            "Clinical decisions": horizon.decisions(record, Basis.HELD_OUT),
        }

    def model_sections(self, record: Survival) -> Sections:
        return {"The subset search": subset_search.section(record)}

    def validation(self, record: External) -> Sections:
        found = record.prognosis
        assert found
        meanings = _meanings(
            horizon.when(found), found.at_horizon, bool(record.covariates and record.panel)
        )
        return {
            "Performance": [
                metrics_table(record.metrics, meanings, Basis.EXTERNAL),
                *_frozen_risk_groups(found, record.outcome),
                *_time_roc(found.time_roc, found.time_unit, Basis.EXTERNAL),
            ],
            "Calibration": [
                *slopes_table(record.calibration, _INTERCEPT),
                *horizon.calibration(found, record.calibration[0].bands, Basis.EXTERNAL),
            ],
            "Clinical decisions": horizon.decisions(found, Basis.EXTERNAL),
        }

    def meanings(self, record: External) -> dict[str, tuple[str, str]]:
        first = next(each for each in record.cohorts if each.score)
        when = words.duration(first.horizon or 0.0, first.time_unit)
        return _meanings(when, None, bool(record.covariates and record.panel))

    def cohort_chart(self, cohort: CohortResult, basis: Basis) -> Chart:
        test = ""
        if cohort.hazard_ratio:
            ends = ", highest against lowest," if len(cohort.risk_groups) > 2 else ""
            test = f"Hazard ratio{ends} {words.interval(cohort.hazard_ratio, '.2f')}"
        reading = "The risk groups were formed without these outcomes. Bands are 95% intervals."
        if any(group.competing for group in cohort.risk_groups):
            reading += (
                " The curves are cumulative incidences, the thin ones of the competing event."
            )
        axes = figures.kaplan_meier(cohort.risk_groups, cohort.ticks, cohort.time_unit, test)
        title = f"{words.capital(endpoint_in_words(self.name))} by risk group"
        return Chart("kaplan-meier", title, reading, basis, axes)

    def in_cohort(self, record: External) -> Iterator[Block]:
        assert record.prognosis
        yield from slopes_table(record.calibration, _INTERCEPT)
        yield from horizon.calibration(
            record.prognosis, record.calibration[0].bands, Basis.EXTERNAL
        )

    def methods(self, record: Survival) -> Iterator[str]:
        yield (
            f"The endpoint was {self.topic}, with Efron's method for ties. The risk by "
            f"{horizon.when(record)} came from a baseline hazard fitted to the inner held-out "
            "scores."
        )
        yield from horizon.methods(record)

    def headline_method(self, record: Survival) -> Iterator[str]:
        if len(record.folds) > 1:
            yield "For Harrell's C, pairs were compared within folds and the counts pooled."

    def permutation_method(self) -> Iterator[str]:
        yield "The log-rank statistic of the risk groups was tested likewise."

    def validation_methods(self, record: External) -> Iterator[str]:
        assert record.prognosis
        yield "Calibration slopes came from Cox regression on the predicted risk."
        yield from horizon.methods(record.prognosis)

    def scan_method(self, test: str) -> str:
        return f"in its own model ({test} test, Efron's ties)"


def _meanings(when: str, seen: AtHorizon | None, adjusted: bool) -> dict[str, tuple[str, str]]:
    """Give each metric's name and meaning, in the order of the table."""
    errors = "Mean squared error of the predicted risks"
    if seen:
        errors += f"; one risk for everybody scores {seen.null_brier:.3f}"
    pairs = "How often, of two patients, the one with the earlier event has the higher score"
    alone = ("C-index, panel alone", "The same for the markers' part of the score")
    model = "; whole model" if adjusted else ""
    return {
        "c_index_combined": ("C-index, panel and covariates", pairs),
        "c_index_clinical": ("C-index, covariates alone", "The same for a model without markers"),
        "c_index": alone if adjusted else ("C-index (Harrell)", pairs),
        "c_index_uno": ("C-index (Uno)", f"The same, weighted for censoring{model}"),
        "auc": (f"AUC at {when}", f"How well the score tells who has the event by then{model}"),
        "brier": (f"Brier score at {when}", errors),
        "observed_to_expected": ("Observed over expected", f"Risk by {when}; 1 is ideal"),
        "calibration_slope": RISK_SLOPE,
    }


def _risk_groups(record: Survival) -> Iterator[Block]:
    """Show the risk groups that the held-out patients fell in."""
    if not record.risk_groups:
        return
    found = [horizon.ratio_in_words(record)] if record.log_rank.hazard_ratio else []
    if (p := record.log_rank.p) is not None and len(record.risk_groups) > 1:
        found.append(f"permutation {horizon.test_name(record.recording)} {words.p_equals(p)}")
    score = "risk from panel and covariates" if record.procedure.covariates else "risk"
    reading = (
        f"Each patient's {score} and group come from a model that never saw them. "
        f"{horizon.grouping(record)} Bands are 95% intervals. "
    )
    if len(record.risk_groups) == 1:
        reading += "Every patient fell in one group, so there is nothing to compare."
    else:
        reading += (
            "The usual log-rank p is too small for cross-validated groups, so only a permuted "
            "one is given, and the hazard ratio's interval is descriptive."
        )
        if record.procedure.covariates:
            reading += (
                " The covariates alone can separate the curves; p tests what the markers add."
            )
    test = words.capital("; ".join(found))
    yield from horizon.curves(record, record.endpoint, reading, test, Basis.HELD_OUT)


def _frozen_risk_groups(found: Prognosis, endpoint: str) -> Iterator[Block]:
    """Show the risk groups that a frozen model forms in a new cohort."""
    test = [horizon.ratio_in_words(found)] if found.log_rank.hazard_ratio else []
    if (p := found.log_rank.p) is not None:
        test.append(f"{horizon.test_name(found.recording)} {words.p_equals(p)}")
    reading = (
        f"{horizon.grouping(found)} The groups were fixed beforehand, so the usual test holds. "
        "Bands are 95% intervals."
    )
    if len(found.risk_groups) == 1:
        reading += " Every patient fell in one group."
    return horizon.curves(found, endpoint, reading, words.capital("; ".join(test)), Basis.EXTERNAL)


def _time_roc(
    found: Sequence[TimeRoc], unit: str | None, basis: Basis, note: str = ""
) -> Iterator[Chart]:
    if found:
        lines = {f"By {words.duration(at.time, unit)}, AUC {at.auc:.2f}": at.curve for at in found}
        yield Chart(
            "time-roc",
            "Time-dependent ROC",
            "Patients with the event by each time against those known to be free of it then, "
            f"weighted for censoring. The dashed diagonal is chance.{note}",
            basis,
            curves.roc(lines),
        )


def _rocs(record: Survival) -> Iterator[Chart]:
    whole = " Of panel and covariates together." if record.procedure.covariates else ""
    yield from _time_roc(record.time_roc, record.time_unit, Basis.HELD_OUT, whole)
    if record.status_roc:
        yield Chart(
            "roc",
            "ROC for event status",
            "Patients with an event at any time against the censored, averaged over folds. It "
            f"ignores how long each was followed, so prefer the time-dependent curves.{whole}",
            Basis.HELD_OUT,
            curves.roc({"Event at any time": record.status_roc}),
        )


def _hazard_ratios(record: Survival) -> Iterator[Block]:
    """Show the held-out score and the covariates in one model, as a forest plot and a table."""
    if not record.forest:
        return
    fine_gray = record.recording.n_competing and not record.recording.cause_specific
    model = "Fine-Gray model" if fine_gray else "Cox model"
    title = f"{model} of the held-out score"
    basis = Basis.HELD_OUT
    fixed = (
        " The panel's interval and p take its held-out scores as fixed, so they are descriptive."
    )
    if record.procedure.predictors:
        title = f"{model} of the covariates"
        basis = Basis.DESCRIPTIVE
        fixed = ""
    reading = (
        "Right of the dashed line means earlier events; a whisker that crosses it is compatible "
        f"with no effect.{fixed}"
    )
    if len(record.forest) > 1:
        reading += f" All terms are in one {model}, so each is adjusted for the others."
    ratios = f"{words.capital(horizon.hazard(record.recording))} ratios"
    yield Chart("forest", ratios, reading, basis, figures.forest(record.forest))
    rows = [
        [
            words.short(term.term),
            words.interval(term.hazard_ratio, "#.3g", "not estimable"),
            words.p_value(term.p),
            words.p_value(term.proportional_hazards_p),
        ]
        for term in record.forest
    ]
    heads = ["Term", "Hazard ratio (95% interval)", "Wald p", "Proportional hazards p"]
    note = "A small p in the last column means that the term's effect changes over follow-up."
    if len(record.forest) > 1:
        note += (
            " A covariate's ratio is for one of its own units, or one stage; that of column=value "
            "is against the column's commonest value."
        )
    if record.procedure.knots:
        note += " Here each covariate is a straight line, though the model lets some bend."
    yield Table(title, heads, rows, note, basis)
