"""What every analysis does around its pipeline: read, budget, run and save."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from panelsmith import atomic, io
from panelsmith.api.inputs import input_paths, with_listed_features
from panelsmith.api.models import checksum_of, stored_at
from panelsmith.api.provenance import describe_run
from panelsmith.api.result import Result, result_of
from panelsmith.api.study_file import StudyFile
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.execution import budget
from panelsmith.execution.checkpoints import resumable
from panelsmith.execution.cluster import Cluster, connected
from panelsmith.io import limits
from panelsmith.io.archives.addresses import cache_folder
from panelsmith.io.features_in import on_shared_genes
from panelsmith.kernels.ahead import compiling_ahead
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import ReportOptions
from panelsmith.options.images import BackboneOptions
from panelsmith.options.model import Modelling
from panelsmith.options.types import Data
from panelsmith.parallel import Pool, worker_count, workers
from panelsmith.pipeline.outputs import Output, with_cells
from panelsmith.results.common import Run

Given = TypeVar("Given", bound=ReportOptions)
Kind = TypeVar("Kind", bound=Result)
_USUAL_TOP = 2_000  # the widest default screen, which sizes a thread's memory


def analyse(
    kind: type[Kind],
    pipeline: Callable[[Any, Given, Run, Pool], Output],
    data: Data,
    options: Given,
    model: Any = None,
    frozen: PanelModel | None = None,
    *,
    command: str | None = None,
    apart_for: Sequence[PanelModel] = (),
) -> Kind:
    """Read the data, run a pipeline on it and save the result. The output is checked first.

    ``model`` is a saved one as the caller named it, and ``frozen`` is that model itself.
    ``command`` is by default that of the ``kind`` of result. With the models that they are kept
    ``apart_for``, the pipeline gets the cohorts by name, in place of one that pools them.
    """
    command = command or kind.command
    if options.out is not None:
        target = Path(options.out).expanduser()
        atomic.check_folder(target, force=options.force)
        atomic.check_not_input(target, input_paths(options, data, model, stored_at(model)))
    study = StudyFile.of_call(command, data, options, model)
    memory = limits.parse_memory(options.memory)
    as_given = options
    options = with_listed_features(options)
    with ExitStack() as stack:
        if options.memory is None:  # a helper takes memory of its own
            stack.enter_context(compiling_ahead(command, worker_count(options.jobs) - 1))
        cluster = stack.enter_context(connected(options.scheduler)) if options.scheduler else None
        apart = io.load_each(data, options, apart_for) if apart_for else {}
        cohort = _largest(apart) if apart else io.load(data, options, [frozen] if frozen else [])
        if cohort.images and not isinstance(options, BackboneOptions):
            raise InputError(f"{command} does not take images; classify does.")
        if any(each.images for each in cohort.types.values()):  # their features are made later
            stack.enter_context(limits.budget(memory))
        run = describe_run(command, data, as_given, cohort, model)
        # Only where every input is a file do the checksums tell that a run is the same one.
        key = _run_key(run, options) if _is_plain([data, model, *vars(options).values()]) else None
        if frozen is None:
            cohort, options = on_shared_genes(cohort, options)
        pool = stack.enter_context(_work_pool(cohort, options, memory, cluster, key))
        output = pipeline(apart or cohort, options, run, pool)
        output = with_cells(output, list(apart.values()) or [cohort])
        if model is not None and output.model is None:
            output = output.of_model(checksum_of(model))
        result = cast(Kind, result_of(output))
        result._study = study
        if options.out is not None:
            result.save(options.out, force=options.force)
    return result


def _largest(cohorts: Mapping[str, Cohort]) -> Cohort:
    """Give the cohort that takes the most memory, with the sources of all."""
    largest = max(cohorts.values(), key=lambda each: len(each.features) * len(each.samples))
    sources = dict.fromkeys(source for each in cohorts.values() for source in each.sources)
    return replace(largest, sources=tuple(sources))


@contextmanager
def _work_pool(
    cohort: Cohort,
    options: ReportOptions,
    memory: int,
    cluster: Cluster | None,
    key: bytes | None,
) -> Iterator[Pool]:
    """Start the threads that fit in ``memory``. With a ``key``, finished work can be resumed."""
    top = options.part(Modelling).top or _USUAL_TOP
    share = budget.divide(memory, cohort, top, worker_count(options.jobs))
    with ExitStack() as stack:
        threads = stack.enter_context(workers(share.jobs))
        executor: Executor = cluster or threads
        if key is not None:
            executor = stack.enter_context(resumable(executor, cache_folder() / "runs", key))
        yield Pool(executor, cluster.slots if cluster else share.jobs, share.unit_memory)


def _is_plain(value: Any) -> bool:
    """Whether a value holds only text, numbers and paths, and no data in memory."""
    if isinstance(value, Mapping):
        return _is_plain(list(value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | os.PathLike)


def _run_key(run: Run, options: ReportOptions) -> bytes:
    """Encode all that the results of a run depend on."""
    deciding = [each.name for each in options.declared() if each.option.changes_result]
    values = [run.options[name] for name in deciding]
    cohorts = run.options.get("cohorts")
    return msgspec.json.encode([run.command, values, cohorts, run.versions, run.inputs])
