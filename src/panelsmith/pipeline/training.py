"""``classify`` and ``regress``: read the outcome, and build a panel for it."""

from dataclasses import replace
from functools import partial

from panelsmith.cohort import Cohort
from panelsmith.options.commands import ClassifyOptions, RegressOptions
from panelsmith.outcomes.classes.outcome import ClassOutcome
from panelsmith.outcomes.registry import kind_named
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.origin import fit_origin, pooled_as_cancer
from panelsmith.pipeline.outputs import Output
from panelsmith.results.common import Run


def classify(cohort: Cohort, options: ClassifyOptions, run: Run, pool: Pool) -> Output:
    """Build a diagnostic panel; with ``--origin``, also one that names the cancer."""
    outcome = ClassOutcome.read(cohort.sheet_only(), options)
    if not options.origin:
        return build_panel(cohort, outcome, options, run, pool)
    options = replace(options, stratify=options.stratify or outcome.name)
    second_step = partial(fit_origin, pool=pool)
    outcome = pooled_as_cancer(outcome)
    return build_panel(cohort, outcome, options, run, pool, second_step=second_step)


def regress(cohort: Cohort, options: RegressOptions, run: Run, pool: Pool) -> Output:
    """Build a panel that predicts an amount."""
    outcome = kind_named(options).read(cohort.sheet_only(), options)
    return build_panel(cohort, outcome, options, run, pool)
