"""``demo``: a tour that needs no data and no network."""

from dataclasses import replace
from pathlib import Path

from panelsmith import atomic, simulate
from panelsmith.api.analyses import classify
from panelsmith.api.result import ClassifyResult, Result
from panelsmith.options.types import Location
from panelsmith.pipeline.outputs import Output


def demo(
    out: Location | None = None, *, force: bool = False, jobs: int | None = None
) -> ClassifyResult:
    """Find ten planted markers among 20,000 probes of a simulated cohort of 120.

    The result's part ``wisconsin`` is a real cohort: the Wisconsin diagnostic breast cytology data
    of Wolberg, Street and Mangasarian, as scikit-learn ships it.
    """
    from sklearn.datasets import load_breast_cancer

    if out is not None:
        atomic.check_folder(Path(out).expanduser(), force=force)
    cohort = simulate.methylation(120, 20_000, effect=1.2, prevalence=2 / 3, missing=0.001)
    simulated = classify(cohort, label="status", permutations=200, jobs=jobs)
    cytology = load_breast_cancer(as_frame=True)
    table = cytology.data.assign(diagnosis=cytology.target_names[cytology.target])
    table = table.set_axis([f"case{row + 1:03d}" for row in table.index]).rename_axis("sample")
    real = classify(
        table, label="diagnosis", max_panel=5, threshold="cost:10", permutations=200, jobs=jobs
    )
    result = ClassifyResult(replace(_of_demo(simulated), parts={"wisconsin": _of_demo(real)}))
    if out is not None:
        result.save(out, force=force)
    return result


def _of_demo(result: Result) -> Output:
    run = replace(result.record.run, command="panelsmith demo")
    return replace(result.output, record=replace(result.record, run=run))
