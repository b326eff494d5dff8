"""The record of a survival signature: in its own cohort, held out, and in another."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.describe import markers
from panelsmith.describe.validated import Validated
from panelsmith.errors import Notice
from panelsmith.learners.subsets import SubsetCandidates
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.options.model import SubsetRanking
from panelsmith.outcomes.base import Findings, Reported
from panelsmith.outcomes.survival import combinations, risk
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.permutation import p_value
from panelsmith.results.external import Prognosis
from panelsmith.results.survival import CoxTerm, LogRank, SubsetSearch, Survival
from panelsmith.stats.survival import log_rank

_DRIFT_P = 0.01  # several terms are checked, so 0.05 would cry wolf


def report(findings: Findings, endpoint: str, stratum: str | None) -> Reported:
    """Curves use the first repeat, so that a patient counts once in each."""
    validated = findings.validated
    decision = validated.shipped.decision
    assert isinstance(decision, SurvivalDecision)
    held = validated.held
    first = held[held["repeat"] == 0]
    y = validated.problem.y[first["row"]]
    every_y = validated.problem.y[held["row"]]
    high = _high_risk(first)
    ticks = risk.axis_ticks(y, decision.unit)
    statistic = float(risk.log_ranks(validated.observed)[0])
    status = risk.roc(held, every_y[:, 1], 1 - every_y[:, 1])
    predicted = first["survival_probability"].to_numpy()
    formula = markers.formula(validated.prepared, validated.frozen, decision.slope, 0.0)
    record = Survival(
        **vars(replace(findings.common, formula=formula and f"risk = {formula}")),
        endpoint=endpoint,
        stratum=stratum,
        time_unit=decision.unit,
        horizon=decision.horizon,
        ticks=ticks,
        risk_groups=list(risk.risk_groups(y, high, ticks)),
        log_rank=LogRank(statistic, p_value(statistic, findings.null), _hazard_ratio(high, y)),
        forest=_forest(validated, first),
        time_roc=list(risk.time_rocs(held, every_y, decision.horizon, decision.unit)),
        status_roc=status[1] if status else None,
        calibration=list(risk.calibration(predicted, y, decision.horizon)),
        subsets=_search(findings),
        scan=findings.scan,
    )
    record = replace(record, warnings=[*record.warnings, *_cautions(record)])
    if record.subsets is None:
        return Reported(record)
    return Reported(record, {"combinations": combinations.combinations_table(record.subsets)})


def prognosis(decision: SurvivalDecision, y: Floats, held: pd.DataFrame) -> Prognosis:
    """Of a frozen model in a new cohort."""
    high = _high_risk(held)
    ticks = risk.axis_ticks(y, decision.unit)
    test = log_rank(y[:, 0], y[:, 1] > 0, high)
    return Prognosis(
        time_unit=decision.unit,
        horizon=decision.horizon,
        ticks=ticks,
        risk_groups=list(risk.risk_groups(y, high, ticks)),
        log_rank=LogRank(test.statistic, test.p if test.df else None, _hazard_ratio(high, y)),
        time_roc=list(risk.time_rocs(held, y, decision.horizon, decision.unit)),
    )


def _high_risk(held: pd.DataFrame) -> Bools:
    return (held["risk_group"] == "high").to_numpy()


def _hazard_ratio(high: Bools, y: Floats) -> Estimate | None:
    return risk.cox_terms({"high": 1.0 * high}, y)[0].hazard_ratio


def _forest(validated: Validated, first: pd.DataFrame) -> list[CoxTerm]:
    """The held-out panel score in one model with the covariates, each as a straight line."""
    rows = first["row"].to_numpy()
    prepared = validated.prepared
    alone = validated.validation.predictions(validated.learners, markers_only=True)
    terms = {"panel score (per SD)": risk.panel_score(alone[alone["repeat"] == 0])}
    if prepared.clinical:
        terms = {}
    for covariate in (replace(each, knots=()) for each in prepared.covariates):
        values = covariate.encode(prepared.samples[covariate.name])[rows]
        terms |= dict(zip(covariate.terms, values.T, strict=True))
    return risk.cox_terms(terms, validated.problem.y[rows])


def _search(findings: Findings) -> SubsetSearch | None:
    candidates = findings.validated.shipped.candidates
    if not isinstance(candidates, SubsetCandidates) or findings.loci is None:
        return None
    rank_by = findings.options.part(SubsetRanking).rank_by or "c-index"
    prepared = findings.validated.prepared
    return combinations.describe_search(prepared, findings.loci, candidates, rank_by)


def _cautions(record: Survival) -> Iterator[Notice]:
    if "auc" not in record.metrics:
        message = (
            f"The AUC at time {record.horizon:g} is not estimable: no fold has both an earlier "
            "event and longer follow-up. Choose another --horizon."
        )
        yield Notice("horizon", message)
    checks = {term.term: term.proportional_hazards_p for term in record.forest}
    if drifting := [name for name, p in checks.items() if p is not None and p < _DRIFT_P]:
        message = (
            f"The effect of {', '.join(drifting)} changes with time (proportional-hazards check, "
            f"p < {_DRIFT_P}), so its hazard ratio is an average over follow-up."
        )
        yield Notice("non-proportional", message)
