"""How well a signature orders held-out patients by risk."""

from collections.abc import Iterator, Sequence

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Table
from panelsmith.report.figures import curves, survival
from panelsmith.report.sections.performance import metrics_table
from panelsmith.report.sections.trust import fold_chart
from panelsmith.results.survival import Survival, TimeRoc


def performance(record: Survival) -> Iterator[Block]:
    when = words.duration(record.horizon, record.time_unit)
    yield metrics_table(record.metrics, meanings(when, bool(record.procedure.covariates)))
    yield from _risk_groups(record)
    yield from _rocs(record)
    if record.calibration:
        yield Chart(
            "calibration",
            f"Calibration at {when}",
            "Patients in bands of predicted risk. Points on the dashed diagonal mean that the "
            "predicted probabilities can be taken at face value.",
            Basis.HELD_OUT,
            survival.calibration(record.calibration, when),
        )
    yield from fold_chart(record)
    yield from _hazard_ratios(record)


def meanings(when: str, adjusted: bool) -> dict[str, tuple[str, str]]:
    pairs = "How often, of two patients, the one with the earlier event has the higher score"
    alone = ("C-index, panel alone", "The same for the markers' part of the score")
    model = "; whole model" * adjusted
    return {
        "c_index_combined": ("C-index, panel and covariates", pairs),
        "c_index_clinical": ("C-index, covariates alone", "The same for a model without markers"),
        "c_index": alone if adjusted else ("C-index (Harrell)", pairs),
        "c_index_uno": ("C-index (Uno)", f"The same, weighted for censoring{model}"),
        "auc": (f"AUC at {when}", f"How well the score tells who has the event by then{model}"),
    }


def _risk_groups(record: Survival) -> Iterator[Chart]:
    if not record.risk_groups:
        return
    ratio, p, found = record.log_rank.hazard_ratio, record.log_rank.p, []
    if ratio:
        found.append(f"Hazard ratio {words.interval(ratio, '.2f')}")
    if p is not None and len(record.risk_groups) > 1:
        found.append(f"permutation log-rank {words.p_equals(p)}")
    score = "risk from panel and covariates" if record.procedure.covariates else "risk"
    reading = (
        f"Each patient's {score} comes from a model that never saw them, and is high if above "
        "that model's training median. Bands are 95% intervals. "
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
    yield Chart(
        "kaplan-meier",
        f"{words.short(record.endpoint)} by risk group",
        reading,
        Basis.HELD_OUT,
        survival.kaplan_meier(record.risk_groups, record.ticks, record.time_unit, test),
    )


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
    title = "Cox model of the held-out score"
    basis = Basis.HELD_OUT
    fixed = (
        " The panel's interval and p take its held-out scores as fixed, so they are descriptive."
    )
    if record.procedure.predictors:
        title = "Cox model of the covariates"
        basis = Basis.DESCRIPTIVE
        fixed = ""
    together = " All terms are in one Cox model, so each is adjusted for the others."
    yield Chart(
        "forest",
        "Hazard ratios",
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
