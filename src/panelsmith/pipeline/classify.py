"""``classify``: a diagnostic panel."""

from panelsmith.cohort import Cohort
from panelsmith.options.commands import ClassifyOptions
from panelsmith.outcomes.classes.outcome import ClassOutcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.outputs import Output
from panelsmith.results.common import Run


def classify(cohort: Cohort, options: ClassifyOptions, run: Run, pool: Pool) -> Output:
    outcome = ClassOutcome.read(cohort.sheet_only(), options)
    return build_panel(cohort, outcome, options, run, pool)
