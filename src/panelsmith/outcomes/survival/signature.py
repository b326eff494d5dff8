"""The record of a survival signature: in its own cohort, held out, and in another."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.describe import markers
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.kernels.risk_sets import COMPETING
from panelsmith.learners.subsets import SubsetCandidates
from panelsmith.model.decisions import SurvivalDecision, risk_by_horizon
from panelsmith.options.model import SubsetRanking
from panelsmith.outcomes.base import Scored
from panelsmith.outcomes.survival import calibration, combinations, risk, usefulness
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.results.external import External
from panelsmith.results.survival import CoxTerm, LogRank, Prognosis, Recording
from panelsmith.stats.survival import as_recorded, had_event

_DRIFT_P = 0.01  # several terms are checked, so 0.05 would cry wolf


def evaluate(
    validated: Validated, decision: SurvivalDecision, log_rank_p: float | None
) -> Findings:
    """Compute the held-out curves, from the first repeat, so that a patient counts once in each."""
    held = validated.held
    first = held[held["repeat"] == 0]
    y = validated.problem.y[first["row"]]
    every_y = validated.problem.y[held["row"]]
    groups = validated.problem.groups[first["row"]]
    useful = usefulness.assess(y, first, groups, decision.horizon, _clinical(validated))
    metrics = calibration.metrics(y, first, groups, useful)
    ticks = risk.axis_ticks(y, decision.unit)
    statistic = float(risk.log_ranks(validated.observed)[0])
    status = risk.roc(held, 1.0 * had_event(every_y), 1.0 * ~had_event(every_y))
    ratio = _hazard_ratio(_group_of(first, decision), y)
    forest = _forest(validated, first)
    fields = {
        "time_unit": decision.unit,
        "horizon": decision.horizon,
        "ticks": ticks,
        "risk_groups": list(
            risk.risk_groups(y, first, decision.group_names, decision.horizon, ticks)
        ),
        "log_rank": LogRank(statistic, log_rank_p, ratio),
        "forest": forest,
        "time_roc": list(risk.time_rocs(held, every_y, decision.horizon, decision.unit)),
        "status_roc": status[1] if status else None,
        "calibration": list(risk.calibration(risk_by_horizon(first), y, decision.horizon)),
        "at_horizon": useful,
        "recording": _recording(validated.problem.y, decision, decision.competing),
    }
    return Findings(fields, metrics, list(_cautions(validated.metrics, forest, decision.horizon)))


def describe_model(final: FinalFit) -> Findings:
    """Give the shipped model's formula and, if a subset search found it, that search."""
    decision = final.tuned.decision
    assert isinstance(decision, SurvivalDecision)
    formula = markers.formula("risk", final, decision.slope, 0.0)
    candidates = final.tuned.candidates
    if not isinstance(candidates, SubsetCandidates) or final.loci is None:
        return Findings({"formula": formula, "subsets": None})
    rank_by = final.options.part(SubsetRanking).rank_by or "c-index"
    search = combinations.describe_search(final.prepared, final.loci, candidates, rank_by)
    tables = {"combinations": combinations.combinations_table(search)}
    return Findings({"formula": formula, "subsets": search}, tables=tables)


def report_frozen(record: External, scored: Scored, competing: str | None) -> External:
    """Add a frozen model's curves in a new cohort, which has its own name for ``competing``."""
    decision = scored.decision
    assert isinstance(decision, SurvivalDecision)
    problem = scored.problem
    held = scored.held
    y = problem.y
    group = _group_of(held, decision)
    ticks = risk.axis_ticks(y, decision.unit)
    test = risk.compare_groups(y, group)
    useful = usefulness.assess(y, held, problem.groups, decision.horizon, scored.clinical)
    measured = calibration.metrics(y, held, problem.groups, useful)
    prognosis = Prognosis(
        time_unit=decision.unit,
        horizon=decision.horizon,
        ticks=ticks,
        risk_groups=list(risk.risk_groups(y, held, decision.group_names, decision.horizon, ticks)),
        log_rank=LogRank(test.statistic, test.p if test.df else None, _hazard_ratio(group, y)),
        time_roc=list(risk.time_rocs(held, y, decision.horizon, decision.unit)),
        at_horizon=useful,
        recording=_recording(y, decision, competing),
    )
    fit = calibration.of_frozen(record.outcome, y, held, decision, measured)
    return replace(
        record, metrics=record.metrics | measured, prognosis=prognosis, calibration=[fit]
    )


def of_cohort(y: Floats, held: pd.DataFrame, horizon: float, unit: str | None) -> dict[str, Any]:
    """Give the risk groups of one cohort, all of whose patients one model scored."""
    names = list(held.groupby("risk_group")["score"].min().sort_values().index)
    ticks = risk.axis_ticks(y, unit)
    return {
        "n_cases": int(had_event(y).sum()),
        "risk_groups": list(risk.risk_groups(y, held, names, horizon, ticks)),
        "ticks": ticks,
        "time_unit": unit,
        "horizon": horizon,
        "hazard_ratio": _hazard_ratio(pd.Index(names).get_indexer(held["risk_group"]), y),
    }


def _clinical(validated: Validated) -> pd.DataFrame | None:
    """The first repeat's predictions by the covariates alone, if markers stand beside them."""
    alone = validated.held_clinical
    return None if alone is None else alone[alone["repeat"] == 0]


def _recording(y: Floats, decision: SurvivalDecision, competing: str | None) -> Recording:
    _, status, entry = as_recorded(y)
    return Recording(
        competing=competing,
        n_competing=int(np.sum(status == COMPETING)),
        n_late=0 if entry is None else int(np.sum(entry > 0)),
        cause_specific=entry is not None and COMPETING in status,
        cut_offs=(1 - decision.survival(np.array(decision.cuts), decision.horizon)).tolist(),
    )


def _group_of(held: pd.DataFrame, decision: SurvivalDecision) -> Ints:
    return np.asarray(pd.Index(decision.group_names).get_indexer(held["risk_group"]))


def _hazard_ratio(group: Ints, y: Floats) -> Estimate | None:
    """The highest group against the lowest, in a model of all of them."""
    higher = {str(k): 1.0 * (group == k) for k in np.unique(group)[1:]}
    return risk.cox_terms(higher, y)[-1].hazard_ratio if higher else None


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


def _cautions(metrics: Metrics, forest: list[CoxTerm], horizon: float) -> Iterator[Notice]:
    if "auc" not in metrics:
        message = (
            f"The AUC at time {horizon:g} is not estimable: no fold has both an earlier "
            "event and longer follow-up. Choose another --horizon."
        )
        yield Notice("horizon", message)
    checks = {term.term: term.proportional_hazards_p for term in forest}
    if drifting := [name for name, p in checks.items() if p is not None and p < _DRIFT_P]:
        message = (
            f"The effect of {', '.join(drifting)} changes with time (proportional-hazards check, "
            f"p < {_DRIFT_P}), so its hazard ratio is an average over follow-up."
        )
        yield Notice("non-proportional", message)
