"""How well a signature orders held-out patients by risk."""

from collections.abc import Iterator, Sequence

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table
from panelsmith.report.figures import curves, survival
from panelsmith.report.sections import horizon
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.results.survival import Survival, TimeRoc


def performance(record: Survival) -> Iterator[Block]:
    yield metrics_table(record.metrics, meanings(record, bool(record.procedure.covariates)))
    yield from _risk_groups(record)
    yield from _rocs(record)
    yield from horizon.calibration(record, record.calibration, Basis.HELD_OUT)
    yield from fold_chart(record)
    yield from _hazard_ratios(record)


def meanings(found: horizon.Followed, adjusted: bool) -> dict[str, tuple[str, str]]:
    when = horizon.when(found)
    errors = "Mean squared error of the predicted risks"
    if found.at_horizon:
        errors += f"; one risk for everybody scores {found.at_horizon.null_brier:.3f}"
    pairs = "How often, of two patients, the one with the earlier event has the higher score"
    alone = ("C-index, panel alone", "The same for the markers' part of the score")
    model = "; whole model" * adjusted
    return {
        "c_index_combined": ("C-index, panel and covariates", pairs),
        "c_index_clinical": ("C-index, covariates alone", "The same for a model without markers"),
        "c_index": alone if adjusted else ("C-index (Harrell)", pairs),
        "c_index_uno": ("C-index (Uno)", f"The same, weighted for censoring{model}"),
        "auc": (f"AUC at {when}", f"How well the score tells who has the event by then{model}"),
        "brier": (f"Brier score at {when}", errors),
        "observed_to_expected": ("Observed over expected", f"Risk by {when}; 1 is ideal"),
        "calibration_slope": ("Calibration slope", "1 is ideal; below it, risks are too extreme"),
    }


def _risk_groups(record: Survival) -> Iterator[Block]:
    if not record.risk_groups:
        return
    ratio, p, found = record.log_rank.hazard_ratio, record.log_rank.p, []
    if ratio:
        found.append(horizon.ratio_in_words(record))
    if p is not None and len(record.risk_groups) > 1:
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
            reading += " The covariates alone can part these curves; p asks what the markers add."
    test = words.capital("; ".join(found))
    yield from horizon.curves(record, record.endpoint, reading, test, Basis.HELD_OUT)


def time_roc_chart(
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
    whole = " Of panel and covariates together." * bool(record.procedure.covariates)
    yield from time_roc_chart(record.time_roc, record.time_unit, Basis.HELD_OUT, whole)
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
    together = f" All terms are in one {model}, so each is adjusted for the others."
    yield Chart(
        "forest",
        f"{words.capital(horizon.hazard(record.recording))} ratios",
        "Right of the dashed line means earlier events; a whisker that crosses it is compatible "
        f"with no effect.{fixed}" + together * (len(record.forest) > 1),
        basis,
        survival.forest(record.forest),
    )
    rows = [
        [
            words.short(term.term),
            words.interval(term.hazard_ratio, "#.3g") if term.hazard_ratio else "not estimable",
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
