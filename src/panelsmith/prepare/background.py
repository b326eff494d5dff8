"""Markers that are silent in a background such as blood: unmethylated there, or fully so."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.io.methylation.pooling import Pooled, unpooled
from panelsmith.io.positions import are_positions
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.silent import HIGH_QUANTILE, Silence
from panelsmith.model.anchors import SEQUENCING_NOISE

ARRAY_NOISE = 0.1
"""The beta that an array's unmethylated probes stay below, since its dyes are never dark."""

_LEAST_NOISE = 0.1  # of the default limit: a few background samples cannot vouch for less
_MANY_UNMEASURED = 0.2  # of the features; two platforms or runs always differ in some


@dataclass(frozen=True, eq=False)
class Background:
    """The samples of ``--background``, and what they say of each feature of the data.

    Attributes
    ----------
    rows
        Each feature's row in ``cohort``; -1 if it has none.
    means
        The mean betas; NaN for a feature that fewer than half of the samples measure.
    noise
        The high quantile of the betas' distance from the nearer of 0 and 1.
    limit
        The most ``noise`` that a marker may have.
    """

    cohort: Cohort
    rows: Ints
    means: Floats
    noise: Floats
    limit: float
    sequenced: bool

    @classmethod
    def of(cls, data: Cohort, background: Cohort, limit: float | None) -> Self:
        """Summarise the background, refusing one in which no feature of the data is silent."""
        _require_comparable(data, background)
        cohort = assays.of(background).on_scale(background)
        x = Matrix.of(cohort.values)
        summaries = np.hstack([_summarise(x.raw(block)) for block in x.blocks()])
        rows = cohort.features.index.get_indexer(data.features.index)
        means, noise = np.where(rows >= 0, summaries[:, rows], np.nan)
        sequenced = _is_sequenced(background)
        found = cls(background, rows, means, noise, limit or _usual_limit(sequenced), sequenced)
        found._require_silent()
        return found

    @cached_property
    def silence(self) -> Silence:
        """Which features are silent, at which end of the betas, and how noisy each is."""
        silent = self.noise <= np.float32(self.limit)
        signs = np.where(self.means < 0.5, 1, -1) * silent
        least = _LEAST_NOISE * _usual_limit(self.sequenced)
        return Silence(signs.astype(np.int8), np.fmax(self.noise, least))

    @property
    def unwanted(self) -> dict[str, Bools]:
        """The features that cannot be markers, by reason."""
        return {
            "not measured in the background": np.isnan(self.means),
            "not silent in the background": self.silence.signs == 0,
        }

    def notices(self) -> Iterator[Notice]:
        """Warn if the background lacks many of the features."""
        unmeasured = np.isnan(self.means)
        if unmeasured.mean() >= _MANY_UNMEASURED:
            message = (
                f"The background does not measure {unmeasured.sum():,} of the {len(unmeasured):,} "
                "features, so those could not be markers. Use a background that measures more."
            )
            yield Notice("background-unmeasured", message)

    def betas(self, features: Ints) -> Floats:
        """Give the betas (features, samples) of some of the data's features."""
        return np.asarray(self._on_scale.values[self.rows[features]], float)

    def reads(self, features: Ints) -> Floats | None:
        """Give the number of reads behind each of those betas, if it is known."""
        cohort = self.cohort
        if (depths := unpooled(cohort).depths) is None:
            return None
        if not isinstance(cohort, Pooled):
            return np.asarray(depths[self.rows[features]], float)
        places = cohort.sites.places
        regions = cohort.features.iloc[self.rows[features]][["chromosome", "position", "end"]]
        sites = (places.rows[places.within(*each)] for each in regions.itertuples(index=False))
        return np.array([depths[own].sum(axis=0) for own in sites], float)

    @cached_property
    def _on_scale(self) -> Cohort:
        return assays.of(self.cohort).on_scale(self.cohort)

    def _require_silent(self) -> None:
        n_measured = np.count_nonzero(~np.isnan(self.means))
        if not n_measured:
            raise InputError(
                "The background measures none of the data's features. Give one of the same "
                "platform or genome build."
            )
        if not self.silence.signs.any():
            raise NotEstimableError(
                f"The background measures {n_measured:,} of the {len(self.means):,} features, and "
                f"none of those is silent: {HIGH_QUANTILE:.0%} of its samples must lie within "
                f"{self.limit:g} of 0, or of 1. The quietest needs --background-limit "
                f"{np.ceil(1000 * np.nanmin(self.noise)) / 1000:g}."
            )


def _require_comparable(data: Cohort, background: Cohort) -> None:
    if not (assays.of(data).fractions and assays.of(background).fractions):
        raise InputError(
            f"--background compares beta values, but the data holds {data.assay} values and "
            f"the background {background.assay} values."
        )
    if len(shared := data.samples.index.intersection(background.samples.index)):
        raise InputError(
            f"{len(shared):,} background samples, such as {shared[0]!r}, are also in the data, "
            "so held-out samples would choose markers. Give a background of other samples."
        )


def _summarise(betas: Floats) -> Floats:
    """Give each feature's mean and noise, as two rows."""
    n_measured = np.count_nonzero(~np.isnan(betas), axis=1)
    enough = 2 * n_measured >= betas.shape[1]
    means = np.nansum(betas, axis=1, dtype=float) / np.where(enough, n_measured, np.nan)
    distances = np.sort(np.where(means[:, None] < 0.5, betas, 1 - betas), axis=1)  # NaN last
    # The rank is rounded up, so that under 20 samples every one of them must be silent.
    rank = np.ceil(HIGH_QUANTILE * n_measured).astype(int).clip(min=1) - 1
    noise = np.take_along_axis(distances, rank[:, None], axis=1)[:, 0]
    return np.array([means, np.where(enough, noise, np.nan)])


def _is_sequenced(background: Cohort) -> bool:
    """Whether the sites have read depths, or are named by their positions."""
    sites = unpooled(background)
    return sites.depths is not None or are_positions(sites.features.index)


def _usual_limit(sequenced: bool) -> float:
    return SEQUENCING_NOISE if sequenced else ARRAY_NOISE
