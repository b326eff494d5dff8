"""``classify``, ``survival`` and ``scan``."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from panelsmith import atomic
from panelsmith.api.data import READING, load
from panelsmith.api.provenance import HOW, describe_run
from panelsmith.api.result import Result
from panelsmith.cohort import Cohort, Names
from panelsmith.errors import InputError
from panelsmith.execution import budget
from panelsmith.execution.checkpoints import resumable
from panelsmith.execution.cluster import connected
from panelsmith.io import limits
from panelsmith.io.archives.addresses import cache_folder
from panelsmith.parallel import Pool, worker_count, workers
from panelsmith.results.common import Run
from panelsmith.workflows.options import Scope
from panelsmith.workflows.outputs import Output

O = TypeVar("O", bound=Scope)  # noqa: E741
_USUAL_TOP = 2_000


def classify(
    data: Any,
    *,
    label: str,
    positive: Names | None = None,
    negative: Names | None = None,
    **options: Any,
) -> Result:
    """Build a diagnostic panel, and estimate how it will do on new patients.

    Parameters
    ----------
    data
        Anything that ``read`` takes.
    label, positive, negative
        The sample column to predict, and its values for cases and for controls.
    **options
        Every flag of ``panelsmith classify``, with underscores: ``samples``, ``max_panel``,
        ``permutations``, ``out`` and so on. ``model`` may also be a scikit-learn classifier.
    """
    from panelsmith.workflows.classify import ClassifyOptions, classify

    outcome = {"label": label, "positive": positive, "negative": negative}
    return analyse(classify, ClassifyOptions, data, outcome | options)


def survival(data: Any, *, endpoint: Names | None = None, **options: Any) -> Result:
    """Build a prognostic signature, and estimate how it will do on new patients.

    Give ``endpoint``, or the columns ``time`` and ``event``; ``options`` are the flags of
    ``panelsmith survival``. With ``by`` or several endpoints the result is an overview, and its
    ``parts`` hold the analyses.
    """
    from panelsmith.workflows.strata import survival
    from panelsmith.workflows.survival import SurvivalOptions

    return analyse(survival, SurvivalOptions, data, {"endpoint": endpoint} | options)


def scan(
    data: Any, *, label: str | None = None, endpoint: str | None = None, **options: Any
) -> Result:
    """Test each feature against ``label`` (moderated t or F) or ``endpoint`` (Cox), with FDR.

    ``options`` are the flags of ``panelsmith scan``. The result's ``table`` is ``scan.tsv``.
    """
    from panelsmith.workflows.scan import ScanOptions, scan

    return analyse(scan, ScanOptions, data, {"label": label, "endpoint": endpoint} | options)


def analyse(
    workflow: Callable[[Cohort, O, Run, Pool], Output],
    kind: type[O],
    data: Any,
    given: dict[str, Any],
    model: Any = None,
) -> Result:
    """Check the options and the output folder before reading anything, then run and save."""
    given = {name: value for name, value in given.items() if value is not None}
    out, force = given.pop("out", None), given.pop("force", False)
    options = kind(**{name: value for name, value in given.items() if name not in READING})
    if out is not None:
        atomic.check_folder(Path(out).expanduser(), force=force)
    memory = limits.parse_memory(given.get("memory"))
    with ExitStack() as stack:
        cluster = stack.enter_context(connected(options.scheduler)) if options.scheduler else None
        cohort = load(data, given)
        if cohort.images and not options.takes_images:
            raise InputError(f"{workflow.__name__} does not take images; classify does.")
        if cohort.images:  # their features are made later
            stack.enter_context(limits.budget(memory))
        run = describe_run(workflow.__name__, data, given, options, cohort, model)
        top = getattr(options, "top", None) or _USUAL_TOP
        share = budget.divide(memory, cohort, top, worker_count(options.jobs))
        threads = stack.enter_context(workers(share.jobs))
        executor: Executor = cluster or threads
        if all(
            map(_is_plain, [data, model or "", *given.values()])
        ):  # so the checksums tell the inputs
            executor = stack.enter_context(resumable(executor, cache_folder() / "runs", _key(run)))
        pool = Pool(executor, cluster.slots if cluster else share.jobs, share.unit_memory)
        result = Result(workflow(cohort, options, run, pool))
        if out is not None:
            result.save(out, force=force)
    return result


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | int | float | os.PathLike)


def _key(run: Run) -> bytes:
    options = {name: value for name, value in run.options.items() if name not in HOW}
    return msgspec.json.encode([run.command, options, run.versions, run.inputs])
