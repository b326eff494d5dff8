"""Scoring the new cohort, which nothing is tuned on, and assembling the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort, as_list, find_column
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.io import masks
from panelsmith.learners.matrix import Matrix
from panelsmith.model import units
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import MIN_COVERAGE, NO_CALL, Prediction
from panelsmith.parallel import Pool
from panelsmith.results.common import Run
from panelsmith.results.data import Data
from panelsmith.results.external import External
from panelsmith.validation import audits, intervals
from panelsmith.validation.duplicates import duplicate_pairs, profiles
from panelsmith.validation.estimate import Metrics
from panelsmith.validation.splits import MIN_CASES
from panelsmith.validation.task import Problem
from panelsmith.validation.twins import twin_pairs
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.external import transfer
from panelsmith.workflows.external.outcomes import ValidateOptions, class_names, outcome_for
from panelsmith.workflows.external.overlap import TRAINED_ON, seen_in_training
from panelsmith.workflows.external.performance import by_kind
from panelsmith.workflows.features import whole_matrix
from panelsmith.workflows.grouping import group_samples
from panelsmith.workflows.outcomes import Outcome
from panelsmith.workflows.outputs import Output
from panelsmith.workflows.scoring import score
from panelsmith.workflows.subgroups import subgroups


def validate(
    model: PanelModel, cohort: Cohort, options: ValidateOptions, run: Run, pool: Pool
) -> Output:
    if model.encoder and options.rediscover:
        raise InputError("--rediscover looks for markers, and a model of images has none.")
    outcome, name = outcome_for(model.decision, cohort.sheet_only(), options)
    scored, ids = score(model, cohort, options.backbone, options.jobs), cohort.samples.index
    coverage = _coverage(model, scored)
    seen, shared = seen_in_training(model, cohort, scored.values, options.shared_ids)
    new = _without(outcome, ids[seen], TRAINED_ON)
    called = _without(new, ids[np.isnan(scored.scores).reshape(len(ids), -1).any(axis=1)], NO_CALL)
    samples = called.sheet.samples.sort_index()
    if samples.empty:
        raise _nothing_to_compare(called.sheet, scored)

    rows, y = ids.get_indexer(samples.index), _outcomes(called, samples.index)
    whole = whole_matrix(units.on_log_scale(cohort), options).rows(rows)
    if model.encoder:
        duplicates = twin_pairs(whole)
    else:
        duplicates = duplicate_pairs(profiles(whole, scaled=cohort.assay == "table"))
    grouping = group_samples(samples, options.group, duplicates)
    problem = Problem.plain(Matrix.of(scored.values[:, rows]), y, outcome.task, options.seed)
    problem = replace(problem, groups=grouping.groups)
    held = _held(model, scored.scores[rows])
    metrics, strata = intervals.of_frozen(problem, held), outcome.task.strata(y)
    if outcome.task.headline not in metrics:
        raise _nothing_to_compare(called.sheet, scored)

    platform, classes = masks.platform_of(cohort.features.index), class_names(model.decision)
    atlas = Atlas(cohort, options.annotation, platform)
    panel = [] if model.encoder else list(transfer.compare(model, problem, atlas))
    again = None
    if options.rediscover and panel:
        from panelsmith.workflows.external.rediscovery import rediscover  # loads every learner

        again, panel = rediscover(model, panel, cohort, new, options, pool)
    counts = list(zip(classes, np.bincount(strata, minlength=len(classes)).tolist(), strict=False))
    technical = [find_column(samples, c, "--batch") for c in (options.batch, options.study) if c]
    n_seen = len(outcome.y) - len(new.y)
    no_call = sorted(new.sheet.samples.index.difference(samples.index))
    record = External(
        **by_kind(model, problem, held, name),
        data=Data(
            assay=cohort.assay,
            n_samples=len(y),
            n_features=len(cohort.features),
            n_groups=int(grouping.groups.max()) + 1,
            missing_fraction=float(np.isnan(scored.values[:, rows]).mean()) if panel else 0.0,
            platform=platform,
            simulated=cohort.simulated,
            classes=dict(counts[::-1] if len(counts) == 2 else counts) or None,
            n_events=None if classes else int(strata.sum()),
            excluded=list(called.sheet.excluded),
        ),
        warnings=[
            *called.sheet.notices,
            *scored.notices,
            *shared,
            *_cautions(problem, classes, metrics, n_seen),
            *transfer.cautions(panel),
            *audits.confounding(
                samples.drop(columns=list(outcome.columns)), strata, technical, repr(name)
            ),
        ],
        run=run,
        outcome=name,
        metrics=_with_panel_alone(model, problem, samples, metrics),
        covariates=[covariate.name for covariate in model.covariates],
        harmonize=model.harmonizer.method if model.harmonizer else None,
        model_simulated=model.simulated,
        grouped_by=grouping.reasons,
        n_trained_on=n_seen,
        no_call=no_call,
        coverage=coverage,
        panel=panel,
        subgroups=list(
            subgroups(problem, held, samples, as_list(options.subgroup), intervals.of_frozen)
        ),
        rediscovery=again,
    )
    predictions = _predictions(scored, new, classes, samples.index, grouping.groups)
    tables = {} if model.encoder else {"panel": transfer.table(panel)}
    return Output(record, {"predictions": predictions} | tables)


def _coverage(model: PanelModel, scored: Prediction) -> float:
    if not (model.features or model.covariates or model.encoder):
        raise InputError("The model holds no marker, so there is nothing to validate.")
    measured, weight = ~np.isnan(scored.values).all(axis=1), transfer.weights(model)
    share = float(1 - weight[~measured].sum())
    if share < MIN_COVERAGE - 1e-9:
        raise InputError(
            f"The data has {measured.sum():,} of the model's {len(weight):,} features, "
            f"{share:.0%} of the panel by weight, and a call needs {MIN_COVERAGE:.0%}. Train again "
            "on the shared features, by adding --features-in NEW_DATA to the command that made "
            "the model, and validate that model."
        )
    return share


def _without(outcome: Outcome, unwanted: pd.Index, reason: str) -> Outcome:
    drop = outcome.sheet.samples.index.isin(unwanted)
    return replace(outcome, sheet=outcome.sheet.without(drop, reason), y=outcome.y[~drop])


def _outcomes(outcome: Outcome, ids: pd.Index) -> Floats:
    return np.asarray(outcome.y[outcome.sheet.samples.index.get_indexer(ids)])


def _nothing_to_compare(sheet: Cohort, scored: Prediction) -> NotEstimableError:
    reasons = pd.Series([each.reason for each in sheet.excluded], dtype=object).value_counts()
    parts = [f"{len(sheet.samples):,} samples remain, with no two outcomes to compare."]
    parts += [f"{n:,} left out: {reason}." for reason, n in reasons.items()]
    parts += [notice.message for notice in scored.notices if notice.code == "no-call"]
    if TRAINED_ON in reasons:
        parts.append("If other patients merely bear the same ids, give --shared-ids different.")
    return NotEstimableError(" ".join(parts))


def _held(model: PanelModel, scores: Floats) -> pd.DataFrame:
    """The table that the tasks measure: to them, one fold of one repeat."""
    table = model.decision.apply(scores).assign(row=np.arange(len(scores)), repeat=0, fold=0)
    return table.assign(score=scores) if scores.ndim == 1 else table


def _with_panel_alone(
    model: PanelModel, problem: Problem, samples: pd.DataFrame, metrics: Metrics
) -> Metrics:
    """With covariates, also the headline when those are held at their means."""
    if not model.covariates:
        return metrics
    terms = [c.encode(samples[find_column(samples, c.name, "The model")]) for c in model.covariates]
    usual, key = np.tile(np.hstack(terms).mean(axis=0), (len(samples), 1)), problem.task.headline
    scores = model.scorer.score(problem.x.raw(problem.x.features), usual)
    alone = intervals.of_frozen(problem, _held(model, scores))[key]
    if isinstance(model.decision, SurvivalDecision):
        return metrics | {key: alone, f"{key}_combined": metrics[key]}
    return metrics | {f"{key}_panel": alone}


def _cautions(
    problem: Problem, classes: list[str], metrics: Metrics, n_seen: int
) -> Iterator[Notice]:
    if n_seen:
        message = (
            f"{n_seen:,} samples were left out, since the model was trained on their patients."
        )
        yield Notice("trained-on", message)
    if metrics[problem.task.headline].low <= 0.5:
        message = "In this cohort the model was not shown to do better than chance."
        yield Notice("no-signal", message)
    strata = problem.task.strata(problem.y)
    scarce = {k: f"{name!r} patients" for k, name in enumerate(classes)} or {1: "events"}
    cases = {k: len(np.unique(problem.groups[strata == k])) for k in scarce}
    if few := [f"{n} {scarce[k]}" for k, n in cases.items() if 0 < n < MIN_CASES]:
        message = f"There are only {' and '.join(few)}: read the intervals, not the estimates."
        yield Notice("few-cases", message)
    if absent := [name for k, name in enumerate(classes) if not cases[k]]:
        message = f"No sample is {listing(absent)}; macro metrics are over the other classes."
        yield Notice("absent-class", message)
    if "auc" not in metrics:
        message = (
            "The AUC at the horizon is not estimable: that takes an earlier event and longer "
            "follow-up. Choose another --horizon."
        )
        yield Notice("horizon", message)


def _predictions(
    scored: Prediction, outcome: Outcome, classes: list[str], called: pd.Index, groups: Ints
) -> pd.DataFrame:
    """Every new patient with an outcome, also those without a call."""
    ids = outcome.sheet.samples.index.sort_values()
    y, first = _outcomes(outcome, ids), called[np.unique(groups, return_index=True)[1]]
    observed = {"time": y[:, 0], "event": y[:, 1].astype(int)} if not classes else {}
    observed = observed or {"observed": np.array(classes)[y.astype(int)]}
    front = pd.DataFrame({"group": pd.Series(first[groups], called), **observed}, index=ids)
    return front.join(scored.table.set_index("sample")).rename_axis("sample").reset_index()
