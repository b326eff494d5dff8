"""``classify``: a diagnostic panel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.cohort import Cohort, Names
from panelsmith.errors import InputError
from panelsmith.learners.screen import TopScreen
from panelsmith.model.decisions import BinaryDecision
from panelsmith.parallel import workers
from panelsmith.results.classification import Classification, Confusion
from panelsmith.results.common import Curve, Run
from panelsmith.validation import ranking
from panelsmith.validation.binary import Binary
from panelsmith.validation.thresholds import Threshold
from panelsmith.workflows import markers, models, scans
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.background import allowed_signs, background_means
from panelsmith.workflows.labels import Labels, with_labels
from panelsmith.workflows.landscape import survey_landscape
from panelsmith.workflows.options import Options
from panelsmith.workflows.outputs import Output, panel_table
from panelsmith.workflows.panel import PanelRun
from panelsmith.workflows.planning import plan_splits
from panelsmith.workflows.preparation import Outcome, prepare

TOP = 2_000


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(Options):
    label: str
    positive: Names | None = None
    negative: Names | None = None
    min_delta: float | None = None
    background: Any = None
    threshold: str | float = "youden"

    def __post_init__(self) -> None:
        super().__post_init__()
        Threshold.parse(self.threshold)
        if self.min_delta is not None and not 0 <= self.min_delta < np.inf:
            raise InputError(f"--min-delta must be 0 or more; got {self.min_delta!r}.")


def class_outcome(
    sheet: Cohort,
    label: str,
    positive: Names | None,
    negative: Names | None,
    threshold: str | float = "youden",
) -> tuple[Outcome, Labels]:
    sheet, labels = with_labels(sheet, label, positive, negative)
    if len(labels.classes) > 2:
        raise InputError("Name the two classes to compare with --positive and --negative.")
    task = Binary(labels.classes[1], labels.classes[0], Threshold.parse(threshold))
    return Outcome(sheet, labels.codes.to_numpy(float), task, [labels.column]), labels


def classify(cohort: Cohort, options: ClassifyOptions, run: Run) -> Output:
    outcome, labels = class_outcome(
        cohort.sheet_only(), options.label, options.positive, options.negative, options.threshold
    )
    negative, positive = labels.classes
    background = signs = None
    if options.background is not None:
        background = background_means(cohort, options.background)
        signs = allowed_signs(background)
    screen = TopScreen(options.top or TOP, options.fdr, options.min_delta, signs)
    recipe = models.Recipe(screen, options.max_panel or None, models.strengths(options.c))
    model = "lasso" if options.model is None else options.model
    learners = models.learners_for(model, recipe, models.LINEAR)

    with workers(options.jobs) as pool:
        unwanted = {} if signs is None else {"not quiet in the background": signs == 0}
        prepared = prepare(cohort, outcome, options, unwanted)
        scarce = {k: f"{name!r} samples" for k, name in enumerate(labels.classes)}
        plan = plan_splits(prepared, options, scarce)
        atlas = Atlas(cohort, options.annotation, prepared.data.platform)
        panel = PanelRun(prepared, plan, learners, options, pool)
        test = panel.permutation_test([rerun.merit for rerun in panel.reruns()])
        parts, frozen = panel.parts(), panel.frozen
        survey = markers.Survey(prepared, frozen.features)
        scan = scans.summarize(scans.scan_classes(prepared, pool), atlas, frozen.features)
        landscape = survey_landscape(prepared, atlas, survey, frozen.features, labels.classes)

    described = markers.describe_markers(
        prepared, atlas, survey, frozen, panel.frequencies, labels.classes, background
    )
    decision = panel.shipped.decision
    assert isinstance(decision, BinaryDecision)
    formula = markers.formula(prepared, frozen, decision.slope, decision.intercept)
    y = prepared.problem.y[panel.held["row"]]
    record = Classification(
        **parts,
        **held_out_curves(panel.held, y, positive),
        data=replace(prepared.data, classes=labels.counts(prepared.samples.index)),
        warnings=panel.cautions(test) + markers.marker_notices(described, atlas),
        run=run,
        permutation=test,
        panel=described,
        covariate_coefficients=markers.covariate_weights(prepared, frozen),
        formula=formula and f"log-odds of {positive} = {formula}",
        landscape=landscape,
        scan=scan,
        label=labels.column,
        positive=positive,
        negative=negative,
        threshold_rule=str(Threshold.parse(options.threshold)),
        threshold=decision.threshold,
    )
    tables = {
        "panel": panel_table(described, labels.classes[::-1]),
        "predictions": panel.predictions({"observed": np.array(labels.classes)[prepared.strata]}),
    }
    return Output(record, tables, panel.model())


def held_out_curves(held: pd.DataFrame, y: Any, positive: str) -> dict[str, Any]:
    """The ``confusion``, ``roc`` and ``pr`` of held-out predictions, given their outcomes."""
    call, repeats = (held["call"] == positive).to_numpy(), held["repeat"].nunique()
    counts = [np.sum((y == case) & (call == said)) / repeats for case in (1, 0) for said in (1, 0)]
    curves = ranking.mean_curves(ranking.fold_rows(held), held["score"].to_numpy(), y, 1 - y)
    assert curves is not None
    return {
        "confusion": Confusion(*map(float, counts)),
        "roc": Curve.roc(curves[0]),
        "pr": Curve.even(curves[1]),
    }
