"""``regress``: a panel that predicts an amount."""

from panelsmith.cohort import Cohort
from panelsmith.options.commands import RegressOptions
from panelsmith.outcomes.amounts.outcome import AmountOutcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import build_panel
from panelsmith.pipeline.outputs import Output
from panelsmith.results.common import Run


def regress(cohort: Cohort, options: RegressOptions, run: Run, pool: Pool) -> Output:
    outcome = AmountOutcome.read(cohort.sheet_only(), options)
    return build_panel(cohort, outcome, options, run, pool)
