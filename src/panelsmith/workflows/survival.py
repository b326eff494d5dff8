"""``survival``: a prognostic signature for one endpoint in one set of patients."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from panelsmith.cohort import Names
from panelsmith.errors import InputError, Notice
from panelsmith.learners.base import Learner
from panelsmith.learners.distilled import Distilled
from panelsmith.learners.penalized import Ridge
from panelsmith.learners.screen import TopScreen
from panelsmith.learners.subsets import SubsetCandidates, Subsets
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.parallel import Pool
from panelsmith.results.common import Run
from panelsmith.results.survival import LogRank, Survival
from panelsmith.stats.subsets import RankBy
from panelsmith.validation.estimate import Metrics
from panelsmith.validation.permutation import p_value
from panelsmith.workflows import combinations, feature_tests, markers, models, risk
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.endpoints import Endpoint
from panelsmith.workflows.landscape import survey_landscape
from panelsmith.workflows.options import Options
from panelsmith.workflows.outputs import Output, panel_table
from panelsmith.workflows.panel import PanelRun
from panelsmith.workflows.planning import plan_splits
from panelsmith.workflows.preparation import Prepared

TOP = 200
RIDGE_TOP = 2_000
MAX_PANEL = 12
DEFAULT_MODEL = "distilled"


@dataclass(frozen=True, kw_only=True)
class SurvivalOptions(Options):
    endpoint: Names | None = None
    time: str | None = None
    event: str | None = None
    by: str | None = None
    horizon: float | None = None
    rank_by: RankBy = "c-index"
    max_panel: int | None = MAX_PANEL

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rank_by not in ("c-index", "auc"):
            raise InputError(f"--rank-by must be c-index or auc; got {self.rank_by!r}.")


def survival_learners(options: SurvivalOptions) -> list[Learner]:
    """Ridge thrives on many weak features, so its default screen is wider than the others'."""
    limit, adjusted = options.max_panel or None, bool(options.covariates)
    recipe = models.Recipe(
        TopScreen(options.top or TOP, options.fdr), limit, models.strengths(options.c)
    )
    wide = TopScreen(options.top or RIDGE_TOP, options.fdr)
    known: dict[str, models.Builder] = models.LINEAR | {
        "ridge": lambda name, r: Ridge(name, wide, limit, r.c),
        "distilled": lambda name, r: Distilled(name, wide, limit, adjusted),
        "subsets": lambda name, r: Subsets(
            name, r.screen, limit or MAX_PANEL, options.rank_by, adjusted
        ),
    }
    model = DEFAULT_MODEL if options.model is None else options.model
    if not all(
        isinstance(one, str) for one in (model if isinstance(model, list | tuple) else [model])
    ):
        raise InputError(f"For survival, model must name some of {', '.join(known)}.")
    return models.learners_for(model, recipe, known)


def signature(
    prepared: Prepared,
    endpoint: Endpoint,
    stratum: str | None,
    options: SurvivalOptions,
    run: Run,
    pool: Pool,
    analyses: int,
) -> Output:
    """One of a run's ``analyses``, which share the default permutations' time."""
    plan = plan_splits(prepared, options, {1: f"{endpoint.name} events"})
    atlas = Atlas(prepared.cohort, options.annotation, prepared.data.platform)
    panel = PanelRun(
        prepared,
        plan,
        survival_learners(replace(options, covariates=[c.name for c in prepared.covariates])),
        options,
        pool,
    )
    null = [(rerun.merit, risk.log_ranks(rerun)) for rerun in panel.reruns(analyses)]
    test = panel.permutation_test([merits for merits, _ in null])
    parts, frozen, decision = panel.parts(), panel.frozen, panel.shipped.decision
    assert isinstance(decision, SurvivalDecision)
    parts |= {key: _panel_first(parts[key]) for key in ("metrics", "optimistic")}
    survey = markers.Survey(prepared, frozen.features)
    described = markers.describe_markers(prepared, atlas, survey, frozen, panel.frequencies, [])
    time, event = prepared.problem.y.T
    tables = {
        "panel": panel_table(described, []),
        "predictions": panel.predictions({"time": time, "event": event.astype(int)}),
    }
    search = None
    if isinstance(panel.shipped.candidates, SubsetCandidates):
        search = combinations.describe_search(
            prepared, atlas, panel.shipped.candidates, options.rank_by
        )
        tables["combinations"] = combinations.combinations_table(search)
    formula = markers.formula(prepared, frozen, decision.slope, 0.0)
    curves = _held_out(
        panel, decision, np.concatenate([np.empty(0), *(ranks for _, ranks in null)])
    )
    record = Survival(
        **parts,
        **curves,
        data=replace(prepared.data, n_events=int(event.sum())),
        warnings=[
            *panel.cautions(test),
            *_cautions(curves, parts["metrics"], decision.horizon),
            *markers.marker_notices(described, atlas),
        ],
        run=run,
        permutation=test,
        panel=described,
        covariate_coefficients=markers.covariate_weights(prepared, frozen),
        formula=formula and f"risk = {formula}",
        landscape=survey_landscape(prepared, atlas, survey, frozen.features),
        scan=feature_tests.summarize(
            feature_tests.scan_survival(prepared, pool), atlas, frozen.features
        ),
        endpoint=endpoint.name,
        stratum=stratum,
        time_unit=endpoint.unit,
        horizon=decision.horizon,
        subsets=search,
    )
    return Output(record, tables, panel.model())


def _panel_first(metrics: Metrics) -> Metrics:
    """``c_index`` is the panel's alone, also where the model has covariates."""
    if "c_index_panel" not in metrics:
        return metrics
    renamed = metrics | {
        "c_index": metrics["c_index_panel"],
        "c_index_combined": metrics["c_index"],
    }
    return {name: value for name, value in renamed.items() if name != "c_index_panel"}


def _held_out(panel: PanelRun, decision: SurvivalDecision, null_log_ranks: Any) -> dict[str, Any]:
    """The fields of ``Survival`` that describe held-out risk. A patient counts once in a curve."""
    problem, every = panel.problem, panel.held
    first = every[every["repeat"] == 0]
    y, rows = problem.y[first["row"]], first["row"].to_numpy()
    high, ticks = (first["risk_group"] == "high").to_numpy(), risk.axis_ticks(y, decision.unit)
    statistic = float(risk.log_ranks(panel.observed)[0])
    ratio = risk.cox_terms({"high": high}, y)[0].hazard_ratio
    names = [term for covariate in panel.prepared.covariates for term in covariate.terms]
    alone = panel.validation.predictions(panel.learners, markers_only=True)
    terms = {"panel score (per SD)": risk.panel_score(alone[alone["repeat"] == 0])}
    terms |= dict(zip(names, problem.covariates[rows].T, strict=True))
    all_y, predicted = problem.y[every["row"]], first["survival_probability"].to_numpy()
    status = risk.roc(every, all_y[:, 1], 1 - all_y[:, 1])
    return {
        "ticks": ticks,
        "risk_groups": list(risk.risk_groups(y, high, ticks)),
        "log_rank": LogRank(statistic, p_value(statistic, null_log_ranks), ratio),
        "forest": risk.cox_terms(terms, y),
        "time_roc": list(risk.time_rocs(every, all_y, decision.horizon, decision.unit)),
        "status_roc": status[1] if status else None,
        "calibration": list(risk.calibration(predicted, y, decision.horizon)),
    }


def _cautions(curves: dict[str, Any], metrics: Metrics, horizon: float) -> list[Notice]:
    notices = []
    if "auc" not in metrics:
        message = (
            f"The AUC at time {horizon:g} is not estimable: no fold has both an earlier event and "
            "longer follow-up. Choose another --horizon."
        )
        notices.append(Notice("horizon", message))
    checks = {term.term: term.proportional_hazards_p for term in curves["forest"]}
    if drifting := [name for name, p in checks.items() if p is not None and p < 0.01]:
        message = (
            f"The effect of {', '.join(drifting)} changes with time (proportional-hazards check, "
            "p < 0.01), so its hazard ratio is an average over follow-up."
        )
        notices.append(Notice("non-proportional", message))
    return notices
