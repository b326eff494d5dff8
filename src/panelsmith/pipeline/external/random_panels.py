"""``--random``: the panel beside random panels of its size.

A random panel is weighed by ridge regression of the null model's residuals on its standardised
features, which is one Newton step of the outcome's own regression. All panels are fitted together,
from sums of products that the training sets share.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import log_expit

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.describe import pooling
from panelsmith.describe.findings import Findings
from panelsmith.describe.markers import contrasts
from panelsmith.errors import InputError, Notice
from panelsmith.learners.matrix import Matrix
from panelsmith.model.measurement import Measurement
from panelsmith.outcomes.comparing import Patients
from panelsmith.pipeline.external.judged import Judged
from panelsmith.prepare.association import level_means
from panelsmith.prepare.features import source_columns
from panelsmith.resampling.task import Problem, merit
from panelsmith.results.common import SIGNIFICANT
from panelsmith.results.comparators import RandomSignatures

DEFAULT_COUNT = 1_000
_FEATURES_A_MARKER = 5  # with fewer, the panels are too much alike to be drawn unasked
_MOST_CANDIDATES = 5_000  # a random sample of a wider array stands for all of it
_MOST_OF_A_STRATUM = 1_000  # patients; they leave a figure's standard error near 0.01
# For each marker. Under a ridge of 4, noisy weights cost random panels 0.01 to 0.02 of C where
# genes share a signal, which flatters the panel; from 40 to 400 they gain, on real cohorts too.
_PENALTY = 100.0
_MOST_JOINT = 50  # markers; in a larger panel the ridge is so heavy that each is weighed alone
_CELLS_AT_ONCE = 2_000_000  # values of the panels in hand: 8 MB
_TIE = 1e-9
_STREAM = 6  # keeps these random numbers apart from the others of the run's seed


@dataclass(frozen=True, eq=False)
class _Sample:
    """The patients of one cohort on whom panels are compared, and the model's ``scores``."""

    judged: Judged
    rows: Ints
    patients: Patients
    problem: Problem
    scores: Floats

    @classmethod
    def of(cls, judged: Judged, random: np.random.Generator) -> Self:
        problem = judged.performance.problem
        strata = problem.task.strata(problem.y)
        each = (random.permutation(np.flatnonzero(strata == k)) for k in np.unique(strata))
        rows = np.sort(np.concatenate([own[:_MOST_OF_A_STRATUM] for own in each]))
        patients = judged.patients.among(rows)
        plain = Problem.plain(problem.x.rows(rows), patients.y, problem.task, problem.seed)
        plain = replace(plain, outputs=problem.outputs, within=patients.batches)
        scores = judged.panel_scores[rows]
        if problem.outputs > 1:  # a tally takes the logs of the classes' probabilities
            scores = log_expit(scores)
        return cls(judged, rows, patients, plain, scores)

    def residuals(self, rows: Ints) -> Floats:
        """Give the null model's residuals (rows, outputs), of variance 1, from these rows alone."""
        y = self.problem.y[rows]
        own = Problem.plain(self.problem.x.rows(rows), y, self.problem.task, self.problem.seed)
        found = np.nan_to_num(contrasts(replace(own, outputs=self.problem.outputs))).T * len(rows)
        return (found - level_means(found, self.patients.batches[rows])).astype(np.float32)

    def tally(self, rows: Ints, scores: Floats) -> Floats:
        """Count the pairs among these rows, for scores of shape (panels, rows, outputs)."""
        scores = scores[..., 0] if self.problem.outputs == 1 else scores
        return np.asarray(self.problem.tally(rows, self.problem.y[None, rows], scores[None])[0])

    def figure(self, tally: Floats) -> Floats:
        """Turn a tally of pairs into the figure that panels are ranked by."""
        return self.patients.outcome.ranking_of(merit(tally))


@dataclass(frozen=True, eq=False)
class _Draw:
    """Random ``panels`` (panels, markers), as rows of each cohort's standardised ``values``."""

    panels: Ints
    values: list[Floats]

    def chunks(self) -> Iterator[list[Floats]]:
        """Yield a few panels' values at a time: (panels, markers, patients) for each cohort."""
        cells = self.panels.shape[1] * sum(each.shape[1] for each in self.values)
        step = max(_CELLS_AT_ONCE // cells, 1)
        for start in range(0, len(self.panels), step):
            yield [each[self.panels[start : start + step]] for each in self.values]


def beside_random_panels(
    cohorts: Sequence[Judged], weights: Sequence[float], asked: int | None, seed: int
) -> Findings:
    """Find the share of random panels that do as well. ``weights`` are the cohorts' in the mean."""
    count = DEFAULT_COUNT if asked is None else asked
    size = len(cohorts[0].scored.model.features)
    if not (count and (size or asked)):
        return Findings()
    random = np.random.default_rng([seed, _STREAM])
    samples = [_Sample.of(each, random) for each in cohorts]
    shared = _draw(samples, count, random, unasked=asked is None) if len(samples) > 1 else None
    if shared:
        figures = _learned_elsewhere(samples, shared)
    else:
        draws = [_draw([each], count, random, unasked=asked is None) for each in samples]
        if not all(draws):
            if asked:
                raise InputError(
                    f"--random needs more usable features than the panel's {size:,} markers, "
                    "beside those. Give the whole matrix, or leave --random out."
                )
            return Findings()
        pairs = zip(samples, filter(None, draws), strict=True)
        figures = np.array([_cross_validated(*pair) for pair in pairs])
    own = [
        each.figure(each.tally(np.arange(len(each.rows)), each.scores[None])) for each in samples
    ]
    scale = pooling.scale_of(samples[0].patients.outcome.ranked_by)
    observed, *scores = _mean(np.hstack([own, figures]), weights, scale)
    found = RandomSignatures(
        n=count,
        size=size,
        p=float(np.mean(np.array(scores) >= observed - _TIE)),
        learned="other cohorts" if shared else "cross-validation",
        observed=float(observed),
        median=float(np.median(scores)),
        scores=np.round(scores, 5).tolist(),
    )
    return Findings({"random_signatures": found}, notices=list(_not_special(found)))


def _mean(figures: Floats, weights: Sequence[float], scale: pooling.PoolingScale) -> Floats:
    """Average figures (cohorts, panels) as the meta-analysis does, a perfect one kept finite."""
    if len(figures) == 1:
        return np.asarray(figures[0])
    nearly = np.clip(figures, *scale.back(np.array([-6.0, 6.0])))
    return scale.back(np.average(scale.forward(nearly), axis=0, weights=weights))


def _not_special(found: RandomSignatures) -> Iterator[Notice]:
    if found.p > SIGNIFICANT:
        message = (
            f"The panel is not special: {found.p:.0%} of {found.n:,} random panels of its size do "
            "as well. Its figure is no evidence that these particular markers matter."
        )
        yield Notice("not-special", message)


def _draw(
    samples: list[_Sample], count: int, random: np.random.Generator, *, unasked: bool
) -> _Draw | None:
    """Draw panels with the model's number of markers of each data type; None if too few exist."""
    panels = []
    blocks: list[list[Floats]] = []
    by_cohort = [each.judged.scored.model.with_data(each.judged.scored.cohort) for each in samples]
    if len(set(map(len, by_cohort))) > 1:  # a cohort lacks one of the data types
        return None
    for measurements in zip(*by_cohort, strict=True):
        size = len(measurements[0][0].features)
        pairs = list(zip(samples, measurements, strict=True))
        offered = (_offered(sample, *measurement) for sample, measurement in pairs)
        ids = reduce(lambda first, second: first.intersection(second, sort=False), offered)
        if len(ids) < (_FEATURES_A_MARKER - 1 if unasked else 1) * size:
            return None
        n_candidates = min(len(ids), max(_MOST_CANDIDATES, _FEATURES_A_MARKER * size))
        in_order = ids.astype("string[pyarrow]").argsort()  # so that a file's order changes nothing
        ids = ids[in_order[random.choice(len(ids), n_candidates, replace=False)]]
        values = [_standardised(sample, data, ids) for sample, (_, data) in pairs]
        usable = np.flatnonzero(np.all([each.any(axis=1) for each in values], axis=0))
        if len(usable) <= size:
            return None
        chosen = [random.choice(usable, size, replace=False) for _ in range(count)]
        panels.append(np.array(chosen) + sum(len(block[0]) for block in blocks))
        blocks.append(values)
    if not panels:
        return None
    return _Draw(np.hstack(panels), [np.vstack(each) for each in zip(*blocks, strict=True)])


def _offered(sample: _Sample, measured: Measurement, data: Cohort) -> pd.Index:
    """List the features that a random panel may hold: no marker, and no column of the design."""
    offered = np.ones(len(data.features), bool)
    at = find_features(data.features.index, measured.features)
    offered[at[at >= 0]] = False
    if assays.of(data).tabular:
        offered &= ~source_columns(data).isin(sample.judged.reserved_columns)
    return data.features.index[offered]


def _standardised(sample: _Sample, data: Cohort, ids: pd.Index) -> Floats:
    """Standardise the features ``ids`` on their assay's scale. One that is unusable becomes 0."""
    assay = assays.of(data)
    at = data.features.index.get_indexer(ids)
    columns = data.samples.index.get_indexer(sample.judged.scored.samples.index[sample.rows])
    values = np.empty((len(ids), len(columns)), np.float32)
    step = max(_CELLS_AT_ONCE // len(data.samples), 1)
    for part in np.array_split(np.argsort(at), len(at) // step + 1):  # in order, for a file on disk
        values[part] = assay.scaled(data.values[at[part]], data)[:, columns]
    x = Matrix.of(values, min_sd=assay.min_sd)
    z, means, _ = x.standardized(x.features)
    if assay.min_mean is not None:
        z[means <= assay.min_mean] = 0
    return z


def _learned_elsewhere(samples: list[_Sample], draw: _Draw) -> Floats:
    """Give each panel's figure (cohorts, panels), with weights from all the other cohorts."""
    everyone = [np.arange(len(each.rows)) for each in samples]
    residuals = [each.residuals(rows) for each, rows in zip(samples, everyone, strict=True)]
    scores: list[list[Floats]] = [[] for _ in samples]
    for values in draw.chunks():
        products = np.array([_products(z) for z in values])
        slopes = np.array([z @ own for z, own in zip(values, residuals, strict=True)])
        weights = _ridge(products.sum(axis=0) - products, slopes.sum(axis=0) - slopes)
        for own, z, weight in zip(scores, values, weights, strict=True):
            own.append(z.mT @ weight)
    each = zip(samples, everyone, scores, strict=True)
    return np.array([one.figure(one.tally(rows, np.concatenate(own))) for one, rows, own in each])


def _cross_validated(sample: _Sample, draw: _Draw) -> Floats:
    """Give each panel's figure in one cohort, with weights from the other folds."""
    folds = [fold == k for fold in sample.patients.folds for k in np.unique(fold)]
    residuals = np.zeros((len(folds), len(sample.rows), sample.problem.outputs), np.float32)
    for known, tested in zip(residuals, folds, strict=True):
        known[~tested] = sample.residuals(np.flatnonzero(~tested))
    scores: list[list[Floats]] = [[] for _ in folds]
    for [z] in draw.chunks():
        products = _products(z)
        for own, tested, known in zip(scores, folds, residuals, strict=True):
            part = z[:, :, tested]
            own.append(part.mT @ _ridge(products - _products(part), z @ known))
    each = zip(folds, scores, strict=True)
    tallies = [sample.tally(np.flatnonzero(tested), np.concatenate(own)) for tested, own in each]
    return sample.figure(np.sum(tallies, axis=0))


def _products(z: Floats) -> Floats:
    """Sum the products of each panel's markers; of a large panel, only the squares."""
    if z.shape[1] > _MOST_JOINT:
        return np.asarray(np.square(z).sum(axis=2, keepdims=True))
    return np.asarray(z @ z.mT)


def _ridge(products: Floats, slopes: Floats) -> Floats:
    """Solve for the weights (..., markers, outputs)."""
    size = slopes.shape[-2]
    if size > _MOST_JOINT:
        return np.asarray(slopes / (products + _PENALTY * size))
    return np.linalg.solve(products + _PENALTY * size * np.eye(size, dtype=np.float32), slopes)
