"""Recognising a training sample by its values alone, without the model file giving them away.

Each value is rounded to a grid, and a sample's grid cells are hashed together. The hash is cut
short, so that a hundred other plausible samples share it: trying all values finds mostly decoys.
A sample whose values are too common for that, as in a table of a few categories, gets no hash.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort, find_features

_CHANCE_BITS = 22  # another patient matches some training hash once in 2 ** 22 tries
_DECOY_BITS = 7  # for each training sample, 2 ** 7 equally plausible ones have a training hash
_FEATURES_TRIED = (16, 64)  # enough for measurements, and for a table of 0s and 1s
_CELLS_A_SPREAD = 2 ** np.arange(3, 21)  # coarse grids first, since those survive rounding
_NEARLY_ALL = 0.97  # of the samples; a grid that serves so many is fine enough
_MOST_TRIES = 4_096  # cells for one rounded sample
_ALL_TRIES = 5_000_000  # cells for a cohort, which takes under a second
_FLOAT32_DIGITS = 7
_ENOUGH_FOR_CORRELATIONS = 2_000  # samples


@dataclass(frozen=True)
class ValueHashes:
    """The training samples' hashes, of so many ``bits``, on a grid of ``widths``."""

    features: list[str]
    widths: list[float]
    bits: int
    hashes: list[int]

    def __post_init__(self) -> None:
        grid = len(self.features) == len(self.widths) and min(self.widths, default=0) > 0
        if not (grid and 0 < self.bits < 64 and all(0 <= h < 2**self.bits for h in self.hashes)):
            raise ValueError("the training samples' hashes are malformed")

    @classmethod
    def learn(cls, cohort: Cohort, samples: pd.Index, features: Sequence[str]) -> list[Self]:
        """Hash the ``samples`` that the first ``features`` set apart, on one or two grids."""
        at = find_features(cohort.features.index, features)
        at = at[at >= 0][: len(samples) // 2]  # the correlations of more could not be judged
        rows = cohort.samples.index.get_indexer(samples)
        bits = len(samples).bit_length() + _CHANCE_BITS
        found: list[Self] = []
        for count in _FEATURES_TRIED:
            measured = cohort.values[at[:count]][:, rows].astype(float)
            varies = np.fmax.reduce(measured, axis=1) > np.fmin.reduce(measured, axis=1)
            names = list(cohort.features.index[at[:count][varies]])
            values = _comparable(measured[varies], cohort)
            units = _comparable(_rounding_units(measured[varies]), cohort)
            found = [
                cls._of(names, values[:, served], widths, bits)
                for widths, served in _grids(values, units, bits + _DECOY_BITS)
                if served.any()
            ]
            n_hashed = sum(len(each.hashes) for each in found)
            if n_hashed >= _NEARLY_ALL * len(samples) or count >= len(at):
                break
        return found

    @classmethod
    def _of(cls, features: list[str], values: Floats, widths: Floats, bits: int) -> Self:
        hashes: Ints = np.zeros(values.shape[1], np.uint64)
        for row, width in zip(values, widths, strict=False):
            hashes = _mix(hashes, _cells(row, width))
        ordered = np.sort(_leading_bits(hashes, bits))  # so that no hash can be tied to a sample
        return cls(features[: len(widths)], widths.tolist(), bits, ordered.tolist())

    def match(self, cohort: Cohort) -> tuple[Bools, float]:
        """Find the samples that have a training hash, and how many would by chance.

        A value stands for all that round to it, so every cell in that range is tried.
        """
        n_samples = len(cohort.samples)
        matched = np.zeros(n_samples, bool)
        at = find_features(cohort.features.index, self.features)
        if (at < 0).any():
            return matched, 0.0
        measured = cohort.values[at].astype(float)
        reach = 0.499 * _rounding_units(measured)
        widths = np.array(self.widths)[:, None]
        first = _cells(_comparable(measured - reach, cohort), widths)
        n_cells = _cells(_comparable(measured + reach, cohort), widths) - first + 1
        feasible = np.log(n_cells).sum(axis=0) <= np.log(min(_MOST_TRIES, _ALL_TRIES / n_samples))

        sample = np.flatnonzero(feasible)
        hashes: Ints = np.zeros(len(sample), np.uint64)
        for starts, counts in zip(first, n_cells, strict=True):
            repeats = counts[sample]
            offsets = np.arange(repeats.sum()) - (np.cumsum(repeats) - repeats).repeat(repeats)
            sample = sample.repeat(repeats)
            hashes = _mix(hashes.repeat(repeats), starts[sample] + offsets)
        known = np.isin(_leading_bits(hashes, self.bits), np.array(self.hashes, np.uint64))
        matched[sample[known]] = True
        return matched, len(sample) * len(self.hashes) / 2**self.bits


def _comparable(values: Floats, cohort: Cohort) -> Floats:
    """Values as measured, except that percentages become the shares that other files hold."""
    assay = assays.of(cohort)
    return assay.scaled(values, cohort) if assay.fractions else values


def _rounding_units(values: Floats) -> Floats:
    """The unit of each value's last digit, whether its feature was cut to decimals or to digits."""
    nonzero = np.isfinite(values) & (values != 0)
    size = np.where(nonzero, np.abs(values), 1.0)
    exponent = np.floor(np.log10(size * (1 + 1e-7)))
    leading = 10.0**exponent
    digits = np.full(values.shape, _FLOAT32_DIGITS, np.int8)
    for own, mantissas in zip(digits, size / leading, strict=True):
        for count in range(_FLOAT32_DIGITS - 1, 0, -1):
            scaled = mantissas * 10 ** (count - 1)
            np.putmask(own, np.abs(scaled - np.rint(scaled)) <= 1e-7 * scaled, count)
    most_decimals = (digits - 1 - exponent).max(axis=1, keepdims=True, where=nonzero, initial=0)
    most_digits = digits.max(axis=1, keepdims=True)
    by_digits = np.where(nonzero, leading * 10.0 ** (1 - most_digits), 0.0)
    return np.asarray(np.maximum(10.0**-most_decimals, by_digits))


def _grids(values: Floats, units: Floats, needed: int) -> Iterator[tuple[Floats, Bools]]:
    """Find the coarsest grid, on the fewest features, in which samples carry the ``needed`` bits.

    Yields the cells' widths for the first features, and the samples that carry so many: once for
    nearly all samples, and once more for the rest.
    """
    if not len(values):
        return
    ties, density = np.stack([_commonness(*each) for each in zip(values, units, strict=True)], 1)
    shared = _bits_shared(values)[:, None]
    low, high = np.nanquantile(values, [0.25, 0.75], axis=1)
    spread = np.where(high > low, high - low, np.nanstd(values, axis=1))
    finest = units.min(axis=1)
    waiting = np.ones(values.shape[1], bool)
    for n_cells in _CELLS_A_SPREAD:
        # An odd number of units puts no value of training on the edge of a cell.
        widths = finest * (2 * np.floor(spread / n_cells / finest / 2) + 1)
        share = np.clip(density * np.maximum(widths[:, None], units), ties, 1)
        enough = np.maximum(-np.log2(share) - shared, 0).cumsum(axis=0) >= needed
        served = enough[:, waiting].mean(axis=1) >= (_NEARLY_ALL if waiting.all() else 1)
        if served.any():
            last = int(served.argmax())
            yield widths[: last + 1], enough[last] & waiting
            waiting = waiting & ~enough[last]
        if not waiting.any() or (widths == finest).all():
            break
    yield widths, enough[-1] & waiting


def _commonness(values: Floats, units: Floats) -> Floats:
    """For each value of a feature: the share of patients with just that, and the density there."""
    present = ~np.isnan(values)
    distinct, level, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    ordered = distinct.repeat(counts)
    n = len(ordered)
    # Good and Turing: how often a value that was seen once would come again.
    once = 2 * np.sum(counts == 2) / max(np.sum(counts == 1), 1)
    neighbours = int(np.sqrt(n))
    place = (np.cumsum(counts) - counts)[level]
    below = np.maximum(place - neighbours, 0)
    above = np.minimum(place + neighbours, n - 1)
    found = np.ones((2, len(values)))  # a gap tells nothing
    found[0, present] = np.where(counts[level] > 1, counts[level], min(once, 1)) / n
    found[1, present] = (above - below) / n / (ordered[above] - ordered[below] + units[present])
    return found


def _bits_shared(values: Floats) -> Floats:
    """The bits of each feature that those before it give away, by their rank correlations."""
    ranks = pd.DataFrame(values.T[:: values.shape[1] // _ENOUGH_FOR_CORRELATIONS + 1]).rank()
    z = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()
    n, k = z.shape
    unexplained = np.diag(np.linalg.qr(z, mode="r")) ** 2 / (n - np.arange(k))
    return np.asarray(-0.5 * np.log2(np.clip(unexplained, 1e-20, 1)))


def _cells(values: Floats, widths: Floats) -> Ints:
    """The number of each value's cell. Gaps share one far-off cell."""
    far = 2.0**60
    return np.nan_to_num(np.clip(np.rint(values / widths), -far, far), nan=far).astype(np.int64)


def _mix(hashes: Ints, cells: Ints) -> Ints:
    """Take one more cell into each hash, by the SplitMix64 step. Stored models depend on it."""
    mixed = (hashes ^ cells.view(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


def _leading_bits(hashes: Ints, bits: int) -> Ints:
    return np.asarray(hashes >> np.uint64(64 - bits))
