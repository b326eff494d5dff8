"""What a matrix shows of its own kind. Each figure is worked out only if it is asked for."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from panelsmith.arrays import Floats, spans
from panelsmith.cohort import Cohort

_CELLS_LOOKED_AT = 200_000  # enough for any share or quantile here to two digits
_HEADERS_LOOKED_AT = 20
_LEAST_FOR_A_TREND = 8  # features
_ROUNDING = 0.02  # of a million, which rounded values or a few dropped genes may lose


@dataclass(frozen=True, eq=False)
class Evidence:
    """A matrix with what is known of its file, from which its assay is told.

    ``name`` is the file's, and ``description`` is its own account of how it was processed.

    ``probes`` and ``genes`` say that the features have the ids of a methylation array, or those
    that sequencing gives: Ensembl's, or coordinates. ``taxa`` says that they are microbes.
    """

    cohort: Cohort
    name: str = "The data"
    description: str = ""
    probes: bool = False
    genes: bool = False
    taxa: bool = False

    @cached_property
    def _range(self) -> tuple[float, float]:
        low = high = np.nan
        for span in spans(self.cohort.values):
            part = self.cohort.values[span]
            low = np.fmin.reduce(part, axis=None, initial=low)
            high = np.fmax.reduce(part, axis=None, initial=high)
        return float(low), float(high)

    @property
    def low(self) -> float:
        return self._range[0]

    @property
    def high(self) -> float:
        return self._range[1]

    @property
    def stated_range(self) -> str:
        return f"{self.name} has values from {self.low:.4g} to {self.high:.4g}"

    @cached_property
    def whole(self) -> bool:
        parts = (self.cohort.values[span] for span in spans(self.cohort.values))
        return all(np.array_equal(part, np.floor(part), equal_nan=True) for part in parts)

    @cached_property
    def totals(self) -> Floats:
        """Each sample's sum."""
        values = self.cohort.values
        return np.sum([np.nansum(values[span], axis=0, dtype=float) for span in spans(values)], 0)

    @property
    def sums_to_a_million(self) -> bool:
        return bool((np.abs(self.totals / 1e6 - 1) < _ROUNDING).all())

    @cached_property
    def rows(self) -> Floats:
        """Evenly spaced features that have values."""
        values = self.cohort.values
        step = min(values.size // _CELLS_LOOKED_AT + 1, len(values) // 100 + 1)
        rows = values[::step].astype(float)
        return rows[~np.isnan(rows).all(axis=1)]

    @cached_property
    def cells(self) -> Floats:
        """The values of those ``rows``, without the missing ones."""
        some = self.rows[~np.isnan(self.rows)]
        return some if len(some) else np.array(self._range)

    @cached_property
    def positive(self) -> Floats:
        some = self.cells[self.cells > 0]
        return some if len(some) else np.array([self.high])

    @property
    def whole_share(self) -> float:
        """The share of the positive values that are whole numbers."""
        return float(np.mean(self.positive % 1 == 0))

    @property
    def share_below_one(self) -> float:
        """The share of the positive values that are below 1."""
        return float(np.mean(self.positive < 1))

    @property
    def zero_share(self) -> float:
        return float(np.mean(self.cells == 0))

    @cached_property
    def skew(self) -> float:
        """The skewness of the values other than 0, which logging leaves in a heap of their own."""
        cells = self.positive if self.low >= 0 else self.cells
        deviations = cells - cells.mean()
        return float(np.mean(deviations**3) / (np.mean(deviations**2) ** 1.5 or 1.0))

    @cached_property
    def spread_trend(self) -> float | None:
        """The slope of log SD on log mean in the upper half of the features.

        Unlogged amounts vary in proportion to their size, which gives 0.5 (Poisson) to 1; taking
        logs flattens that to about 0. None where too few features or samples tell.
        """
        means = np.nanmean(self.rows, axis=1)
        sds = np.nanstd(self.rows, axis=1)
        used = (sds > 0) & (means > 0)
        if used.sum() < 2 * _LEAST_FOR_A_TREND:
            return None
        used &= means >= np.median(means[used])
        sizes = np.log(means[used])
        sizes -= sizes.mean()
        if sizes.std() < 0.1:  # all of a size, within a tenth
            return None
        return float(sizes @ np.log(sds[used]) / (sizes @ sizes))

    @cached_property
    def _texts(self) -> list[str]:
        headers = self.cohort.samples.index[:_HEADERS_LOOKED_AT]
        shared = set.intersection(
            *(set(_split_into_words(str(header)).split()) for header in headers)
        )
        # A word that all the columns share describes them; that of one sample is its name.
        described = " ".join(sorted(shared)) if len(headers) > 1 else ""
        return [self.name, described, self.description]

    def says(self, words: str) -> bool:
        """Whether the file's name, headers or description has a word that matches ``words``."""
        return any(names_assay(text, words) for text in self._texts)


def names_assay(text: str, words: str) -> bool:
    """Whether a name or a description has a word that matches an assay's ``words``."""
    return bool(re.search(rf"\b(?:{words})\b", _split_into_words(text)))


def _split_into_words(text: str) -> str:
    apart = re.sub(r"([a-z\d])([A-Z])", r"\1 \2", text)
    return re.sub(r"[\W_]+", " ", apart).lower()
