"""What reviewers ask for, added to the record of any outcome."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.cohort import Cohort, as_list, find_column
from panelsmith.describe.confounding import describe_confounding, pooled_notices
from panelsmith.describe.findings import Findings
from panelsmith.describe.fusion import types_compared
from panelsmith.describe.gaps import find_gaps, gap_notices, sexes_and_sites
from panelsmith.describe.learning import learning_curve
from panelsmith.describe.participants import describe_participants
from panelsmith.describe.rivals import columns_alone, rival_notices
from panelsmith.describe.studies import describe_studies
from panelsmith.describe.subgroups import subgroups
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.prepare.association import crossed
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.review import Gap, SampleSize

Scored = TypeVar("Scored", PanelAnalysis, External)

_LEAST_TO_VALIDATE = 100  # of each outcome: the usual floor, whatever the model


def review_panel(
    validated: Validated, final: FinalFit, outcome: Outcome, no_signal: bool, pool: Pool
) -> Findings:
    prepared = validated.prepared
    problem = validated.problem
    samples = prepared.samples
    held = validated.held
    headline = validated.metrics[problem.task.headline].value
    asked = [find_column(samples, c, "--subgroup") for c in as_list(validated.options.subgroup)]
    if validated.plan.kind == "study" and prepared.study not in asked:
        asked.append(str(prepared.study))
    groups = list(subgroups(problem, held, samples, asked, intervals.estimates, prepared.study))
    names = sexes_and_sites(samples, outcome)
    unasked = [name for name in names if name not in asked]
    groups += subgroups(problem, held, samples, unasked, intervals.estimates)
    gaps = list(find_gaps(problem, held, samples, names))
    confounding = describe_confounding(prepared.batches, problem, held, intervals.estimates)
    covariates = [each.name for each in prepared.covariates]
    alone = columns_alone(prepared.cohort, samples, outcome, problem, covariates)
    used = [*covariates, *dict.fromkeys(group.column for group in groups)]
    panel = final.frozen.features
    markers = prepared.x.raw(panel) if final.loci and len(panel) else None
    observed = outcome.observed_columns(problem.y)
    participants = describe_participants(
        prepared.cohort, samples, outcome, problem, observed, used, markers
    )
    parameters = len(panel) + problem.covariates.shape[1]
    size = None
    if parameters and not assays.of(prepared.data).pictured:
        needed = outcome.size_to_develop(problem.y, parameters, None if no_signal else headline)
        size = _sample_size(problem, needed, parameters, assumed=no_signal)
    fields = {
        "subgroups": groups,
        "gaps": gaps,
        "confounding": confounding,
        "columns_alone": alone,
        "participants": participants,
        "sample_size": size,
        "learning_curve": learning_curve(validated, headline, pool),
        "studies": describe_studies(prepared, validated.options.umap),
    }
    notices = [
        *pooled_notices(confounding),
        *rival_notices(alone, headline, [*covariates, *prepared.batches.columns], outcome.chance),
        *gap_notices(gaps),
    ]
    return Findings(fields, notices=notices) + types_compared(validated, final)


def review_validation(
    record: External,
    cohort: Cohort,
    samples: pd.DataFrame,
    outcome: Outcome,
    problem: Problem,
    held: pd.DataFrame,
    headline: float,
) -> External:
    """``problem.x`` holds the model's markers."""
    record = _with_gaps(record, problem, held, samples, outcome, intervals.of_frozen)
    used = [name for name in [*record.covariates, *_subgroup_columns(record)] if name in samples]
    markers = problem.x.raw(problem.x.features) if record.panel else None
    observed = outcome.observed_columns(problem.y)
    participants = describe_participants(cohort, samples, outcome, problem, observed, used, markers)
    strata = problem.task.strata(problem.y)
    shares = [float(np.mean(strata == k)) for k in outcome.scarce if k in strata]
    needed = outcome.size_to_validate(problem.y, headline)
    if shares:
        needed = {"each_outcome": _LEAST_TO_VALIDATE / min(shares)} | needed
    return replace(record, participants=participants, sample_size=_sample_size(problem, needed))


def _with_gaps(
    record: Scored,
    problem: Problem,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    outcome: Outcome,
    estimates: Callable[[Problem, pd.DataFrame], Metrics],
) -> Scored:
    """Sex and site get their subgroups, whether or not they were asked for."""
    names = sexes_and_sites(samples, outcome)
    unasked: list[str] = [name for name in names if name not in _subgroup_columns(record)]
    gaps: list[Gap] = list(find_gaps(problem, held, samples, names))
    return replace(
        record,
        subgroups=[*record.subgroups, *subgroups(problem, held, samples, unasked, estimates)],
        gaps=gaps,
        warnings=[*record.warnings, *gap_notices(gaps)],
    )


def _subgroup_columns(record: PanelAnalysis | External) -> list[str]:
    return list(dict.fromkeys(group.column for group in record.subgroups))


def _sample_size(
    problem: Problem,
    needed: Mapping[str, float],
    parameters: int | None = None,
    *,
    assumed: bool = False,
) -> SampleSize | None:
    """A patient counts once for each outcome, so a tumour and its normal are two."""
    if not needed:
        return None
    return SampleSize(
        n_patients=int(crossed(problem.groups, problem.task.strata(problem.y)).max()) + 1,
        needed={criterion: math.ceil(size) for criterion, size in needed.items()},
        parameters=parameters,
        assumed=assumed,
    )
