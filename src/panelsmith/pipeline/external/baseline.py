"""A frozen model against its covariates in a new cohort."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from panelsmith.errors import Notice
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import covariate_terms
from panelsmith.pipeline.external.scored_cohort import as_held_out
from panelsmith.resampling import intervals
from panelsmith.resampling.estimate import Estimate, Metrics
from panelsmith.resampling.task import Problem


@dataclass(frozen=True, eq=False)
class CovariateComparison:
    """The headline of the panel and of the covariates alone. ``held`` is the latter's."""

    metrics: Metrics = field(default_factory=dict)
    gain: Estimate | None = None
    held: pd.DataFrame | None = None
    notices: list[Notice] = field(default_factory=list)


def against_covariates(
    model: PanelModel, problem: Problem, samples: pd.DataFrame, held: pd.DataFrame
) -> CovariateComparison:
    """Measure the panel alone, the covariates alone, and what the panel adds to them.

    ``problem.x`` holds the model's markers, and ``held`` its predictions.
    """
    if not (model.covariates and model.features):
        return CovariateComparison()
    key = problem.task.headline
    terms = covariate_terms(model, samples)
    of_panel = of_markers_alone(model, problem, samples)
    metrics = {f"{key}_panel": intervals.of_frozen(problem, of_panel)[key]}
    if model.clinical is None:
        message = (
            "This model was saved without the model of its covariates alone, so what the markers "
            "add here is unknown. Train it again to get that."
        )
        return CovariateComparison(metrics, notices=[Notice("no-clinical-model", message)])
    alone = as_held_out(
        model.clinical, problem, model.clinical.scorer.score(np.empty((0, len(terms))), terms)
    )
    metrics[f"{key}_clinical"] = intervals.of_frozen(problem, alone)[key]
    first, second = (intervals.measure(problem, each)[key] for each in (held, alone))
    return CovariateComparison(metrics, intervals.difference(first, second, inflation=1.0), alone)


def of_markers_alone(model: PanelModel, problem: Problem, samples: pd.DataFrame) -> pd.DataFrame:
    """Predict from the markers, with every sample's covariates held at their means."""
    usual = np.tile(covariate_terms(model, samples).mean(axis=0), (len(samples), 1))
    values = problem.x.raw(problem.x.features)
    return as_held_out(model, problem, model.scorer.score(values, usual))
