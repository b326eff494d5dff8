"""Making studies comparable, in a form that can be frozen with a model.

ComBat is that of Johnson, Li and Rabinovic (2007), with parametric priors and no covariates:
a label in its design would be needed for the very samples that are to be predicted.
"""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats
from panelsmith.cohort import Cohort, by_key, column_key, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.scorers import Stored
from panelsmith.options.features import Harmonization

METHODS: tuple[Harmonization, ...] = get_args(Harmonization)
ADAPTING = ("reference-combat", "per-study")
LEAST_TO_ADAPT = 5  # samples; fewer give no usable mean and SD
_LEAST_FOR_RANKS = 0.9  # of the features; with fewer, the ranks of the others move


class Harmonizer(Stored, frozen=True, tag="harmonizer"):
    """Maps a value of a known batch b to ``mean + sd * (value - centre[b]) / spread[b]``.

    An unknown batch passes unchanged, unless the method adapts to it. For ``minmax``, ``mean``
    and ``sd`` are the middle and half of the training range; ``rank`` needs no numbers.
    """

    method: Harmonization
    batches: list[str]
    mean: np.ndarray
    sd: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    def __post_init__(self) -> None:
        table = (len(self.batches), self.mean.size)
        if not (self.mean.shape == self.sd.shape == table[1:] and self.centre.shape == table):
            raise ValueError("the harmonisation's arrays differ in shape")
        if self.spread.shape != table or (self.spread <= 0).any() or (self.sd <= 0).any():
            raise ValueError("the harmonisation's spreads are not all positive")

    def apply(self, values: Floats, batches: Sequence[str]) -> Floats:
        """Harmonise ``values`` (features, samples), which are NaN where missing."""
        if self.method == "rank":
            return _ranks(values)
        mean = self.mean[:, None]
        sd = self.sd[:, None]
        if self.method == "minmax":
            return np.asarray(np.clip((values - mean) / sd, -1, 1))
        out = values.astype(float)
        names = np.asarray(batches)
        for name in np.unique(names):
            own = out[:, names == name]
            if name in self.batches:
                centre, spread = (t[self.batches.index(name)] for t in (self.centre, self.spread))
            elif self.method in ADAPTING and own.shape[1] >= LEAST_TO_ADAPT:
                moments = _Moments(own)
                centre, spread = _batch(self.method, moments, self.mean, self.sd, moments.varies)
            else:
                continue
            out[:, names == name] = mean + sd * (own - centre[:, None]) / spread[:, None]
        return out

    @property
    def passed_through(self) -> int:
        """How many features are constant in some batch, and so are left as they are."""
        return int((self.centre == self.mean).all(axis=0).sum()) if len(self.batches) > 1 else 0


class Harmonize(Stored, frozen=True, tag="harmonize"):
    """The step that works on all the ``features``, with batches from the column ``batch``."""

    harmonizer: Harmonizer
    features: list[str]
    batch: str | None

    def __post_init__(self) -> None:
        if not len(self.harmonizer.mean) == len(set(self.features)) == len(self.features):
            raise ValueError("the harmonisation does not match the features")

    def inputs(self, wanted: list[str]) -> list[str]:
        if not set(wanted) <= set(self.features):
            raise ValueError("the harmonisation does not match the features")
        return self.features

    def apply(
        self, values: Floats, wanted: list[str], cohort: Cohort
    ) -> tuple[Floats, list[Notice]]:
        column = by_key(cohort.samples).get(column_key(self.batch or ""))
        batches = cohort.samples[column].fillna("") if column else ["new data"] * values.shape[1]
        share = float(np.mean(find_features(cohort.features.index, self.features) >= 0))
        notices = _batch_notices(self.harmonizer, pd.Series(batches), share)
        harmonized = self.harmonizer.apply(values, list(batches))
        return harmonized[pd.Index(self.features).get_indexer(wanted)], notices


def _batch_notices(harmonizer: Harmonizer, batches: pd.Series, share: float) -> list[Notice]:
    """Say how each batch is treated; refuse too few samples, or a ``share`` of too few features."""
    if harmonizer.method == "rank" and share < _LEAST_FOR_RANKS:
        raise InputError(
            f"The model ranks {len(harmonizer.mean):,} features within each sample, and the data "
            f"has only {share:.0%} of them. Train again on the shared ones: --features-in NEW_DATA."
        )
    if not harmonizer.batches:
        return []
    sizes = batches.value_counts().sort_index()
    new = sizes.drop(harmonizer.batches, errors="ignore")
    adapting = harmonizer.method in ADAPTING
    if adapting and (new < LEAST_TO_ADAPT).any():
        raise InputError(
            f"The model adapts to each new batch ({harmonizer.method}), which takes at least "
            f"{LEAST_TO_ADAPT} samples, and {new.idxmin()!r} has {new.min()}. For single patients, "
            "train with --harmonize log or rank."
        )
    treatment = "adapted to from their own samples" if adapting else "left unadjusted"
    return [
        Notice("batches", f"Batches {words}: {listing(names)}.")
        for names, words in [
            (sizes.index.difference(new.index), "taken to be those of training, by their names"),
            (new.index, f"that are new to the model were {treatment}"),
        ]
        if len(names)
    ]


def learn_harmonizer(method: Harmonization, values: Floats, batches: Sequence[str]) -> Harmonizer:
    """Fit a method to training samples. ``reference-combat`` refers to the largest batch."""
    values = values.astype(float)
    if method in ("rank", "minmax"):
        low, high = (np.nan_to_num(edge.reduce(values, axis=1)) for edge in (np.fmin, np.fmax))
        half = np.where(high > low, (high - low) / 2, 1.0)
        nothing = np.empty((0, len(values)))
        return Harmonizer(method, [], (low + high) / 2, half, nothing, nothing)
    names, batch = np.unique(batches, return_inverse=True)
    each = [_Moments(values[:, batch == b]) for b in range(len(names))]
    reference = int(np.bincount(batch).argmax()) if method == "reference-combat" else None
    basis = each if reference is None else [each[reference]]
    count = np.maximum(sum(one.n for one in basis), 1)
    mean = sum(one.n * one.mean for one in basis) / count
    sd = np.sqrt(sum(one.squares for one in basis) / count)
    adjusted = (sd > 0) & np.all([one.varies | (one.n.max() == 1) for one in each], axis=0)
    sd = np.where(sd > 0, sd, 1.0)
    unchanged = [
        b == reference or (method == "combat" and len(each) == 1) for b in range(len(each))
    ]
    rows = [
        (mean, sd) if stays else _batch(method, one, mean, sd, adjusted)
        for one, stays in zip(each, unchanged, strict=True)
    ]
    centre, spread = np.stack(rows, axis=1)
    return Harmonizer(method, names.tolist(), mean, sd, centre, spread)


class _Moments:
    """Each feature's count, mean and sum of squared deviations in one batch."""

    def __init__(self, values: Floats) -> None:
        self.n = np.count_nonzero(~np.isnan(values), axis=1)
        self.mean = np.nansum(values, axis=1) / np.maximum(self.n, 1)
        self.squares = np.nansum((values - self.mean[:, None]) ** 2, axis=1)
        self.varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)


def _batch(
    method: Harmonization, own: _Moments, mean: Floats, sd: Floats, adjusted: Bools
) -> tuple[Floats, Floats]:
    """One batch's centre and spread; features that are not ``adjusted`` get the common ones."""
    centre = mean.copy()
    spread = sd.copy()
    at = adjusted & (own.n > 0)
    n = own.n[at]
    shift = (own.mean - mean)[at] / sd[at]
    squares = own.squares[at] / sd[at] ** 2
    if method == "per-study":
        variance = np.where(n > 1, squares / n, 1.0)
        shift = np.where(n > 1, shift, 0.0)
    else:
        shift, variance = _empirical_bayes(n, shift, squares)
    centre[at] += shift * sd[at]
    spread[at] *= np.sqrt(variance)
    return centre, spread


def _empirical_bayes(n: Floats, shift: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Shrink standardised batch means and variances towards those of the other features."""
    if len(shift) < 2:
        return shift, np.where(n > 1, squares / np.maximum(n - 1, 1), 1.0)
    prior_mean = shift.mean()
    prior_variance = shift.var(ddof=1)
    if n.max() == 1:  # one sample has no variance, so only its level is adjusted
        return (prior_variance * shift + prior_mean) / (prior_variance + 1), np.ones(len(shift))
    variance = squares / (n - 1)
    mean = variance.mean()
    spread = max(variance.var(ddof=1), 1e-12)
    shape = 2 + mean**2 / spread  # of the variances' inverse-gamma prior, by its moments
    scale = mean + mean**3 / spread
    for _ in range(200):
        level = (prior_variance * n * shift + variance * prior_mean) / (
            prior_variance * n + variance
        )
        before = variance
        variance = (scale + (squares + n * (shift - level) ** 2) / 2) / (n / 2 + shape - 1)
        if np.abs(variance / before - 1).max() < 1e-9:
            break
    return level, variance


def _ranks(values: Floats) -> Floats:
    """Rank the values within each sample, from 0 to 1; ties share their mid-rank.

    On a transcriptome, ``scipy.stats.rankdata`` takes three times as long, in every fold.
    """
    samples = np.ascontiguousarray(values.T)
    out = np.full(samples.shape, np.nan)
    for sample, ranks in zip(samples, out, strict=True):
        present = np.flatnonzero(~np.isnan(sample))
        _, place, ties = np.unique(sample[present], return_inverse=True, return_counts=True)
        ranks[present] = (np.cumsum(ties) - ties / 2)[place] / max(len(present), 1)
    return out.T
