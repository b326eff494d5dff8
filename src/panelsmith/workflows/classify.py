"""``classify``: a diagnostic panel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from panelsmith.cohort import Cohort, Names
from panelsmith.errors import InputError
from panelsmith.learners import bayes
from panelsmith.learners.base import Learner
from panelsmith.learners.priors import parse_priors
from panelsmith.learners.screen import TopScreen
from panelsmith.model.decisions import BinaryDecision
from panelsmith.parallel import Pool
from panelsmith.results.classification import Classification
from panelsmith.results.common import Run
from panelsmith.results.multiclass import ClassPanel
from panelsmith.validation import intervals
from panelsmith.validation.binary import Binary
from panelsmith.validation.thresholds import Threshold, parse_prevalence
from panelsmith.workflows import feature_tests, markers, models, posterior, utility
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.background import allowed_signs, background_means
from panelsmith.workflows.classes import class_results, confusion, two_class_curves
from panelsmith.workflows.images import ImageOptions, ImageRun
from panelsmith.workflows.landscape import survey_landscape
from panelsmith.workflows.options import flag
from panelsmith.workflows.outcomes import Outcome, class_outcome
from panelsmith.workflows.outputs import Output, panel_table
from panelsmith.workflows.panel import PanelRun
from panelsmith.workflows.planning import plan_splits
from panelsmith.workflows.preparation import prepare

TOP = 2_000
_TWO_CLASS_OPTIONS = ("threshold", "prevalence", "comparator", "prior")


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(ImageOptions):
    label: str
    positive: Names | None = None
    negative: Names | None = None
    min_delta: float | None = None
    background: Any = None
    threshold: str | float | None = None
    prior: Names | None = None
    prevalence: float | None = None
    comparator: Names | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        Threshold.parse("youden" if self.threshold is None else self.threshold)
        parse_priors(self.prior)
        utility.parse_comparators(self.comparator, parse_prevalence(self.prevalence))
        if self.min_delta is not None and not 0 <= self.min_delta < np.inf:
            raise InputError(f"--min-delta must be 0 or more; got {self.min_delta!r}.")


def classify(cohort: Cohort, options: ClassifyOptions, run: Run, pool: Pool) -> Output:
    outcome, labels = class_outcome(
        cohort.sheet_only(),
        options.label,
        options.positive,
        options.negative,
        options.threshold,
        options.prevalence,
    )
    classes, several = labels.classes, outcome.outputs > 1
    if several and (asked := [flag(name) for name in _TWO_CLASS_OPTIONS if getattr(options, name)]):
        raise InputError(f"{asked[0]} needs two classes; name them with --positive and --negative.")
    build = _on_images if cohort.images else _on_markers
    panel, common = build(cohort, outcome, classes, options, pool)
    prepared = panel.prepared
    data = replace(prepared.data, classes=labels.counts(prepared.samples.index))
    common |= {"data": data, "run": run, "label": labels.column}
    sampled = posterior.describe(prepared, panel.validation, panel.shipped, panel.n_usable)
    record = (
        _of_several(panel, common) if several else _of_two(panel, common, classes, sampled, options)
    )
    tables = sampled.tables | {
        "panel": panel_table(record.panel, classes if several else classes[::-1]),
        "predictions": panel.predictions({"observed": np.array(classes)[prepared.strata]}),
    }
    if record.images:
        del tables["panel"]
    return Output(record, tables, panel.model())


def _on_markers(
    cohort: Cohort, outcome: Outcome, classes: list[str], options: ClassifyOptions, pool: Pool
) -> tuple[PanelRun, dict[str, Any]]:
    options.refuse_image_options()
    background = signs = None
    if options.background is not None:
        background = background_means(cohort, options.background)
        signs = allowed_signs(background)
    screen = TopScreen(options.top or TOP, options.fdr, options.min_delta, signs)
    limit, strengths = options.max_panel or None, models.strengths(options.c)
    recipe = models.Recipe(screen, limit, strengths, outcome.outputs)
    few = replace(recipe, screen=replace(screen, top=options.top or bayes.TOP)).narrow
    priors: list[Learner] = [*bayes.with_priors(options.prior, cohort.features.index, few)]
    model = "lasso" if options.model is None else options.model
    learners = models.learners_for(model, recipe, models.CLASSIFIERS | {"bayes": lambda *_: priors})
    if options.prior and priors[0] not in learners:
        raise InputError("--prior needs --model bayes.")

    unwanted = {} if signs is None else {"not quiet in the background": signs == 0}
    prepared = prepare(cohort, outcome, options, unwanted)
    plan = plan_splits(prepared, options, _scarce(classes))
    atlas = Atlas(cohort, options.annotation, prepared.data.platform)
    panel = PanelRun(prepared, plan, learners, options, pool)
    test, frozen = panel.permutation_test([rerun.merit for rerun in panel.reruns()]), panel.frozen
    survey = markers.Survey(prepared, frozen.features)
    described = markers.describe_markers(
        prepared, atlas, survey, frozen, panel.frequencies, classes, background
    )
    return panel, panel.parts() | {
        "warnings": panel.cautions(test) + markers.marker_notices(described, atlas),
        "permutation": test,
        "panel": described,
        "covariate_coefficients": markers.covariate_weights(prepared, frozen),
        "landscape": survey_landscape(prepared, atlas, survey, frozen.features),
        "scan": feature_tests.summarize(
            feature_tests.scan_classes(prepared, pool), atlas, frozen.features
        ),
    }


def _on_images(
    cohort: Cohort, outcome: Outcome, classes: list[str], options: ClassifyOptions, pool: Pool
) -> tuple[PanelRun, dict[str, Any]]:
    chosen = options.for_images()
    prepared = prepare(cohort, outcome, chosen)
    panel = ImageRun(prepared, plan_splits(prepared, chosen, _scarce(classes)), chosen, pool)
    test = panel.permutation_test([rerun.merit for rerun in panel.reruns()])
    return panel, panel.parts() | {
        "warnings": panel.cautions(test),
        "permutation": test,
        "panel": [],
        "covariate_coefficients": {},
        "landscape": None,
        "scan": None,
        "images": panel.findings(classes),
    }


def _scarce(classes: list[str]) -> dict[int, str]:
    return {k: f"{name!r} samples" for k, name in enumerate(classes)}


def _of_two(
    panel: PanelRun,
    common: dict[str, Any],
    classes: list[str],
    sampled: posterior.Described,
    options: ClassifyOptions,
) -> Classification:
    task, decision = panel.problem.task, panel.shipped.decision
    assert isinstance(task, Binary)
    assert isinstance(decision, BinaryDecision)
    formula = markers.formula(panel.prepared, panel.frozen, decision.slope, decision.intercept)
    use, cautions = utility.assess(
        panel.problem, panel.held, panel.metrics, decision, options.comparator
    )
    common["warnings"] += sampled.notices + cautions
    return Classification(
        **common,
        posterior=sampled.posterior,
        utility=use,
        **two_class_curves(panel.held, panel.problem.y[panel.held["row"]], classes),
        formula=formula and f"log-odds of {task.positive} = {formula}",
        positive=task.positive,
        negative=task.negative,
        threshold_rule=str(task.threshold),
        threshold=decision.threshold,
    )


def _of_several(panel: PanelRun, common: dict[str, Any]) -> ClassPanel:
    problem, held = panel.problem, panel.held
    return ClassPanel(
        **common,
        formula=None,
        classes=class_results(problem, held, intervals.estimates),
        confusion=confusion(held, problem.y[held["row"]], problem.task.strata_names),
    )
