"""``demo``: a tour that needs no data and no network."""

from pathlib import Path

from panelsmith import simulate
from panelsmith.api.analyses import classify
from panelsmith.api.result import Result


def demo(out: str | Path | None = None, *, force: bool = False, jobs: int | None = None) -> Result:
    """Find ten planted markers among 20,000 probes of a simulated cohort of 120."""
    cohort = simulate.methylation(120, 20_000, effect=1.2, prevalence=2 / 3, missing=0.001)
    return classify(cohort, label="status", positive="Tumor", out=out, force=force, jobs=jobs)
