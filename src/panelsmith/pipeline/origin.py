"""``classify --origin``: after detection, a second step names the origin of each cancer.

Each test fold's origin model is tuned and fitted on the cancers of that fold's training set, by the
validator and on the folds that detection used, and it sees the features as detection saw them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.cohort import value_key
from panelsmith.describe import markers, surroundings
from panelsmith.describe.findings import Findings
from panelsmith.describe.loci import Loci
from panelsmith.describe.performance import against_null
from panelsmith.describe.posterior import in_full
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.learners.base import Learner
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Transformed, transformed
from panelsmith.model.origin import origin_columns
from panelsmith.outcomes.base import Outcome
from panelsmith.outcomes.classes import origin
from panelsmith.outcomes.classes.outcome import TwoClasses
from panelsmith.parallel import Pool
from panelsmith.pipeline.build import SecondStep
from panelsmith.pipeline.markers import MarkerSource
from panelsmith.pipeline.outputs import panel_table
from panelsmith.pipeline.source import PanelSource
from panelsmith.prepare.batches import Batches
from panelsmith.prepare.outcome import Modelled
from panelsmith.prepare.planning import LEAST_OF_A_CLASS
from panelsmith.report.extras.bench.amplicons import rows_shown
from panelsmith.resampling import intervals, permutation
from panelsmith.resampling.nesting import ALL_ROWS, Nest, Tuned, ship
from panelsmith.resampling.splits import Split
from panelsmith.resampling.task import Problem
from panelsmith.results.bench import Bench
from panelsmith.results.common import Permutation
from panelsmith.results.markers import Marker

CANCER = "cancer"


def pooled_as_cancer(outcome: Outcome) -> Outcome:
    """Make the first step's outcome. Its cases must be of several types, each large enough."""
    assert isinstance(outcome, TwoClasses)
    outcome = replace(outcome, names_origin=True)
    task = outcome.task
    _count_types(outcome.sheet.samples[outcome.name][outcome.y == 1], outcome.name)
    if value_key(task.negative) == CANCER:
        return outcome
    return replace(outcome, task=replace(task, positive=CANCER))


def _count_types(types: pd.Series, label: str) -> list[str]:
    """List the cancer types, and stop if they are too few or too small."""
    counts = types.value_counts().sort_index()
    if len(counts) < 2:
        raise InputError(
            f"--origin needs two or more cancer types, and the cases of {label!r} are all "
            f"{listing(counts.index)}. Give --label the column that holds the types."
        )
    if rare := [f"{name} ({n})" for name, n in counts.items() if n < LEAST_OF_A_CLASS]:
        raise NotEstimableError(
            f"Each origin needs {LEAST_OF_A_CLASS} patients, and there are fewer of "
            f"{listing(rare)}. Pool types with --merge, or leave them out with --where."
        )
    return [str(name) for name in counts.index]


@dataclass(frozen=True, eq=False)
class _OriginStep:
    """The second step, whose rows are the cancers among those of the first.

    Under ``--max-panel`` it is ``confined`` to the first step's markers, so that the limit holds
    for the whole test.
    """

    detection: Validated
    origins: list[str]
    modelled: Modelled
    confined: bool

    @classmethod
    def of(cls, detection: Validated, label: str, confined: bool) -> Self:
        prepared = detection.prepared
        origins = _count_types(prepared.samples[label][prepared.problem.y == 1], label)
        return cls(detection, origins, prepared.modelled[-1], confined)

    @property
    def cancers(self) -> Ints:
        return self.modelled.rows

    @property
    def batches(self) -> Batches:
        return self.detection.prepared.batches.second_step or Batches()

    def problem(self, x: Matrix) -> Problem:
        """The cancers' problem, from an ``x`` of every row that is already transformed."""
        whole = self.detection.problem
        rows = self.cancers
        return replace(
            whole,
            x=x.rows(rows),
            y=self.modelled.y,
            covariates=whole.covariates[rows],
            task=self.modelled.task,
            groups=whole.groups[rows],
            replicates=whole.replicates[rows],
            blocks=whole.blocks[rows],
            studies=None if whole.studies is None else whole.studies[rows],
            outputs=self.modelled.outputs,
            transforms=(),
            within=self.batches.within,
            find_batches=self.batches.finder,
        )

    def features(self, x: Matrix, panel: Ints) -> Matrix:
        return x.only(np.sort(panel)) if self.confined else x

    def split(self, whole: Split, tested: int | None) -> Split:
        """The cancers' part of a split, in which only the fold ``tested`` is tested."""
        test = np.where(whole.test == tested, whole.test, -1)
        split = Split(whole.fold[self.cancers], test[self.cancers])
        for left_out in split.needed(split.tested or [ALL_ROWS]):
            types = self.modelled.strata[split.training(left_out)]
            counts = np.bincount(types, minlength=len(self.origins))
            if counts.min() < 2:
                raise NotEstimableError(
                    f"A training set has too few {self.origins[counts.argmin()]!r} samples to "
                    "learn that origin. Pool types with --merge, or use --split cv."
                )
        return split


@dataclass(frozen=True, eq=False)
class _Fold:
    """One test fold: what its origin model says of each of its rows, and how it ranks cancers."""

    table: pd.DataFrame
    panel: Ints
    n_cancers: int
    merit: float
    null: list[float]


def fit_origin(
    source: PanelSource, detection: Validated, final: FinalFit, pool: Pool
) -> SecondStep:
    """Validate and fit the model that names the origin of each detected cancer."""
    options = source.options
    label = source.outcome.name
    prepared = detection.prepared
    step = _OriginStep.of(detection, label, confined=bool(options.max_panel))
    problem = step.problem(step.features(prepared.x, final.frozen.features))
    learners = source.learners(step.problem(prepared.x))
    folds = list(_validate_folds(step, learners, options.permutations, pool))
    shipped = in_full(
        ship(problem, step.split(detection.plan.splits[0], None), learners, pool), pool
    )

    held = detection.held.sort_values(["repeat", "row"], ignore_index=True)
    said = pd.concat([fold.table for fold in folds]).sort_values(["repeat", "row"])
    detected = (held["call"] == source.outcome.classes[1]).to_numpy()
    named = origin_columns(said.reset_index(drop=True), step.origins, detected)
    types = prepared.samples[label].where(detection.problem.y == 1)
    named.insert(0, origin.OBSERVED, types.to_numpy()[held["row"]])
    found = origin.summarise(
        detection.problem,
        held.join(named),
        prepared.samples,
        step.origins,
        intervals.estimates,
        step.batches,
    )
    panel = _describe_panel(step, shipped, folds, source.loci)
    bench, of_bench = _bench(source, final, panel, types, step.origins)
    test = _pooled_permutation(folds[: len(detection.plan.splits[0].tested)])
    findings = Findings(
        {"origin": replace(found, panel=panel, bench=bench, permutation=test)},
        origin.headline_metrics(found),
        [*_cautions(test), *of_bench],
        {"origin_panel": panel_table(panel, step.origins)},
    )

    second = source.freeze(replace(final, tuned=shipped))
    if second.population:  # a cohort of one type of cancer would seem to be on another scale
        second = replace(second, population=replace(second.population, judges=False))
    effects = markers.associations(problem, problem.x, shipped.freeze().features)
    profile = replace(second.profile, effects=np.round(effects, 6).tolist())
    return SecondStep(
        replace(second, profile=profile, trained_on=[], value_hashes=[]), findings, named
    )


def _validate_folds(
    step: _OriginStep, learners: list[Learner], count: int | None, pool: Pool
) -> Iterator[_Fold]:
    """Fit and score each test fold of each repeat; permute those of the first repeat too."""
    whole = step.detection.problem
    for repeat, outer in enumerate(step.detection.plan.splits):
        for (fold,) in outer.tested:
            rows = outer.rows((fold,), fold)
            seen = transformed(whole.transforms, whole.x, outer.training((fold,)), [rows]).x
            x = step.features(seen, step.detection.fold_panels[repeat, fold])
            problem = step.problem(x)
            split = step.split(outer, fold)
            training = (fold,) if split.tested else ALL_ROWS  # a study may have only controls
            nest = Nest(problem, split, learners, [training], pool)
            tuned = nest.tuned(training, learners)
            scores = tuned.candidates.scores(x.rows(rows), whole.covariates[rows])[tuned.setting]
            table = tuned.decision.apply(scores).assign(repeat=repeat, row=rows)
            merit = 0.5
            null: list[float] = []
            if split.tested and repeat == 0:
                if count is None:
                    count = permutation.default_count(problem, split, learners, len(outer.tested))
                merit = float(permutation.Reruns.of(nest, learners).merit[0])
                for reruns in permutation.permute(problem, split, learners, count, pool):
                    null += reruns.merit.tolist()
            n_cancers = int(np.count_nonzero(split.test >= 0))
            yield _Fold(table, tuned.freeze().features, n_cancers, merit, null)


def _pooled_permutation(folds: list[_Fold]) -> Permutation:
    """Pool the folds' tests. Types are shuffled among cancers only, so detection stays."""
    folds = [fold for fold in folds if fold.n_cancers]
    sizes = [fold.n_cancers for fold in folds]
    observed = float(np.average([fold.merit for fold in folds], weights=sizes))
    null = np.dot(sizes, [fold.null for fold in folds]) / sum(sizes)
    return against_null(observed, null)


def _describe_panel(
    step: _OriginStep, shipped: Tuned, folds: list[_Fold], loci: Loci | None
) -> list[Marker]:
    if loci is None:
        return []
    prepared = step.detection.prepared
    problem = step.problem(prepared.x)
    cancers = replace(
        prepared,
        samples=prepared.samples.iloc[step.cancers],
        problem=problem,
        transformed=Transformed(problem.x, []),
    )
    frozen = shipped.freeze()
    chosen = pd.Series(np.concatenate([fold.panel for fold in folds])).value_counts() / len(folds)
    panel = markers.describe_markers(
        cancers,
        loci,
        markers.Correlations(cancers, frozen.features),
        frozen,
        dict(zip(chosen.index, chosen, strict=True)),
        step.origins,
    )
    near = surroundings.around(panel, cancers, loci)
    return surroundings.with_neighbours(panel, near, cancers, step.origins)


def _bench(
    source: PanelSource, final: FinalFit, panel: list[Marker], types: pd.Series, origins: list[str]
) -> tuple[Bench | None, list[Notice]]:
    """Give the loci of the markers that detection lacks, with the samples by their ``types``."""
    detecting = set(final.prepared.ids[final.frozen.features])
    further = [marker for marker in panel if marker.feature not in detecting]
    if not (further and isinstance(source, MarkerSource)):
        return None, []
    bench, notices = source.bench_of(further)
    if bench is None:
        return None, notices
    labels = 1 + pd.Index(origins).get_indexer(types.iloc[rows_shown(len(types))])
    return replace(bench, classes=[bench.classes[0], *origins], labels=labels.tolist()), notices


def _cautions(test: Permutation) -> Iterator[Notice]:
    if test.p is not None and test.n >= permutation.LEAST_PERMUTATIONS and test.p > 0.05:
        message = "The origin was not shown to be named better than by chance; do not rely on it."
        yield Notice("no-origin-signal", message)
