"""Where each marker's values lay in training, and the limits that follow for new samples.

A model of release 0.1.0 holds only each marker's mean and SD, so its limits are wider, and its
covariates are not checked.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from panelsmith.arrays import Bools, Floats, Ints

# A clean sample lies over 2 SDs beyond the range of even 20 others about once in 1,000.
_EXTREME_SDS = 2.0
_MOST_STRETCH = 4.0  # of a skewed marker's largest value, which no further value is let past
_AWAY_FROM_ZERO = 0.25  # the smallest value, as a share of the median
_LONG_TAIL = 8.0  # the upper half of the range over the lower, as only amounts have it
_IMPOSSIBLE_SDS = 1.5  # below the smallest value; nearer, a marker may just straddle zero
# Laboratories differ by up to about two SDs or threefold, and most units by ten or more.
_SHIFT_SDS = 3.0
_SHIFT_FOLD = 5.0
_QUARTILE_ERRORS = 4 * 1.36  # four standard errors of a normal quartile, in SDs at n = 1
# Whatever their distribution, n values all miss a tail of share s with a chance of (1 - s) ** n.
_BAD_LUCK = 0.001

# Where only the mean and SD are known. By Cantelli's inequality at most 4% of any training set
# lay 5 SDs out; the second figure of each pair is for a log-normal with those moments.
_MOMENT_SHIFT = (5.0, 3.5)
_MOMENT_EXTREME = (6.0, 4.0)
_MOMENT_SHRUNK_SDS = 2.5
_MOMENT_SHRUNK_FOLD = 4.0
_NEAR_PERFECT = 0.85  # a correlation with the outcome at which a small class may lie that low


@dataclass(frozen=True)
class Ranges:
    """The spread of the training values, with one entry for each marker.

    An amount is a column of a table that was never negative. It is compared by ratios, so its
    ``least``, ``class_low``, ``class_high`` and ``fewest`` are of the values above zero.

    Attributes
    ----------
    low, quartile, median, high, sd
        Of all training values; ``quartile`` is the lower one.
    log_sd
        Of an amount's logarithm; 0 for other markers.
    least
        The smallest value.
    class_low, class_high
        The lowest first quartile and the highest third quartile of any outcome class. The
        quartiles of any mix of those classes lie between them.
    fewest
        How many values the smallest class had.
    two_valued
        Whether every value was ``low`` or ``high``.
    """

    low: list[float]
    quartile: list[float]
    median: list[float]
    high: list[float]
    sd: list[float]
    log_sd: list[float]
    least: list[float]
    class_low: list[float]
    class_high: list[float]
    fewest: list[int]
    two_valued: list[bool]

    def __post_init__(self) -> None:
        if len({len(getattr(self, each.name)) for each in fields(self)}) > 1:
            raise ValueError("the ranges differ in length")

    def __len__(self) -> int:
        return len(self.low)


def learn_ranges(values: Floats, classes: Ints, *, tabular: bool) -> Ranges:
    """Summarise training ``values`` (markers, samples), given each sample's outcome class."""
    values = values.astype(float)
    low, quartile, median, high = np.nan_to_num(_quantiles(values, [0, 0.25, 0.5, 1]))
    two_valued = ~((values > low[:, None]) & (values < high[:, None])).any(axis=1)
    amount = tabular & (low >= 0) & ~two_valued
    compared = np.where(amount[:, None] & (values == 0), np.nan, values)
    each = [compared[:, classes == k] for k in np.unique(classes)]
    middles = np.array([_quantiles(own, [0.25, 0.75]) for own in each])
    log_sd = np.zeros(len(values))
    log_sd[amount] = _sds(np.log(compared[amount]))
    return Ranges(
        low=low.tolist(),
        quartile=quartile.tolist(),
        median=median.tolist(),
        high=high.tolist(),
        sd=_sds(values).tolist(),
        log_sd=log_sd.tolist(),
        least=np.nan_to_num(np.fmin.reduce(compared, axis=1)).tolist(),
        class_low=np.nan_to_num(np.fmin.reduce(middles[:, 0])).tolist(),
        class_high=np.nan_to_num(np.fmax.reduce(middles[:, 1])).tolist(),
        fewest=np.min([(~np.isnan(own)).sum(axis=1) for own in each], axis=0).tolist(),
        two_valued=two_valued.tolist(),
    )


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    """Give quantiles (shares, markers) by nearest rank; np.nanquantile goes row by row."""
    last = np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0)
    places = np.rint(np.outer(last, shares)).astype(int)
    return np.take_along_axis(np.sort(values, axis=1), places, axis=1).T


def _sds(values: Floats) -> Floats:
    n = np.maximum((~np.isnan(values)).sum(axis=1), 1)
    mean = np.nansum(values, axis=1) / n
    return np.asarray(np.sqrt(np.nansum((values - mean[:, None]) ** 2, axis=1) / n))


@dataclass(frozen=True, eq=False)
class Interval:
    """A lower and an upper bound for each marker."""

    low: Floats
    high: Floats

    def below(self, values: Floats) -> Bools:
        return values < self.low[:, None]

    def above(self, values: Floats) -> Bools:
        return values > self.high[:, None]

    def outside(self, values: Floats) -> Bools:
        return self.below(values) | self.above(values)


@dataclass(frozen=True, eq=False)
class PlausibleLimits:
    """What new values are held against.

    Attributes
    ----------
    seen
        The training range.
    unseen_share
        The largest share of a class that lies beyond one end of that range by chance.
    plausible
        One value outside it is extreme.
    usual
        The middle half of a file on the training scale lies inside it.
    floor
        No measurement is below it.
    has_zeros
        Amounts that may be zero, which is zero in every unit and so tells nothing of the scale.
    """

    typical: Floats
    sd: Floats
    seen: Interval
    unseen_share: Floats
    plausible: Interval
    usual: Interval
    floor: Floats
    has_zeros: Bools

    @classmethod
    def of_ranges(cls, ranges: Ranges, n_new: int, *, tabular: bool) -> Self:
        """Derive the limits for a file of ``n_new`` samples."""
        low = np.array(ranges.low)
        high = np.array(ranges.high)
        log_sd = np.array(ranges.log_sd)
        return cls(
            typical=np.array(ranges.median),
            sd=np.array(ranges.sd),
            seen=Interval(np.array(ranges.least), high),
            unseen_share=1 - _BAD_LUCK ** (1 / np.maximum(ranges.fewest, 1)),
            plausible=_plausible(ranges),
            usual=_usual(ranges, n_new),
            floor=np.where(tabular & (low >= 0), _floor(ranges), -np.inf),
            has_zeros=(log_sd > 0) & (low == 0),
        )

    @classmethod
    def of_moments(cls, mean: Floats, sd: Floats, effect: Floats, *, tabular: bool) -> Self:
        """Derive limits for a model of format 1, which are wider for want of the ranges."""
        sd = np.where(sd > 0, sd, np.inf)
        usual = _around(mean, sd, *_MOMENT_SHIFT, tabular=tabular)
        # Dividing a marker by ten brings it near zero, which may be only a few SDs away.
        shrunk = np.minimum(mean - _MOMENT_SHRUNK_SDS * sd, mean / _MOMENT_SHRUNK_FOLD)
        positive = tabular & (shrunk > 0) & (effect < _NEAR_PERFECT)
        usual = Interval(np.where(positive, np.maximum(usual.low, shrunk), usual.low), usual.high)
        return cls(
            typical=mean,
            sd=sd,
            seen=usual,
            unseen_share=np.zeros(len(mean)),
            plausible=_around(mean, sd, *_MOMENT_EXTREME, tabular=tabular),
            usual=usual,
            floor=np.where(positive, np.minimum(mean - _MOMENT_SHIFT[0] * sd, 0), -np.inf),
            has_zeros=np.zeros(len(mean), bool),
        )


def _plausible(ranges: Ranges) -> Interval:
    """The range and a margin, which for an amount is also taken on the log scale."""
    low = np.array(ranges.low)
    high = np.array(ranges.high)
    margin = _EXTREME_SDS * np.array(ranges.sd)
    fold = np.exp(np.minimum(_EXTREME_SDS * np.array(ranges.log_sd), np.log(_MOST_STRETCH)))
    never_small = (fold > 1) & (low > _AWAY_FROM_ZERO * np.array(ranges.median))
    return Interval(
        np.where(never_small, np.maximum(low - margin, low / fold), low - margin),
        np.maximum(high + margin, high * fold),
    )


def _usual(ranges: Ranges, n_new: int) -> Interval:
    """The classes' quartiles, and a margin that is both large and beyond chance."""
    low = np.array(ranges.class_low)
    high = np.array(ranges.class_high)
    log_sd = np.array(ranges.log_sd)
    chance = _QUARTILE_ERRORS * np.sqrt(1 / np.maximum(ranges.fewest, 1) + 1 / n_new)
    margin = np.array(ranges.sd) * np.maximum(_SHIFT_SDS, chance)
    margin[np.array(ranges.two_valued, bool)] = 0  # any third value is another coding
    large = np.minimum(_SHIFT_SDS * log_sd, np.log(_SHIFT_FOLD))
    fold = np.exp(np.maximum(large, chance * log_sd))
    return Interval(
        np.where(log_sd > 0, low / fold, low - margin),
        np.where(log_sd > 0, high * fold, high + margin),
    )


def _floor(ranges: Ranges) -> Floats:
    """Give the least possible value of markers that were never negative; often it is zero."""
    low = np.array(ranges.low)
    median = np.array(ranges.median)
    piled = np.array(ranges.quartile) == 0
    skewed = np.array(ranges.high) - median > _LONG_TAIL * (median - low)
    doubtful = np.minimum(low - _IMPOSSIBLE_SDS * np.array(ranges.sd), 0)
    return np.where(piled | skewed, 0.0, doubtful)


def _around(mean: Floats, sd: Floats, sds: float, log_sds: float, *, tabular: bool) -> Interval:
    """Span so many SDs around the mean, and a log-normal's upper tail for an amount."""
    high = mean + sds * sd
    skewable = tabular & (mean > 0) & np.isfinite(sd)
    sigma = np.sqrt(np.log1p((sd[skewable] / mean[skewable]) ** 2))
    tail = mean[skewable] * np.exp(log_sds * sigma - sigma**2 / 2)
    high[skewable] = np.maximum(high[skewable], tail)
    return Interval(mean - sds * sd, high)
