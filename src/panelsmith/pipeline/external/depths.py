"""Finding the reads behind a panel's values, and how completely each sample was converted."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.io.methylation.pooling import Pooled
from panelsmith.io.places import members
from panelsmith.model.measurement import TrainingReads
from panelsmith.model.reads import Reads

_SITES_LOOKED_AT = 20_000
_UNMETHYLATED = 0.15  # islands lie below this even after a poor conversion, and other sites above
_LEAST_DEPTH = 10  # for a site to be called unmethylated
_SITES_A_BLOCK = 20  # neighbours, whose reads are pooled
_LEAST_BLOCKS = 5
_LOWEST_BLOCKS = 0.1  # this share has no methylation of its own, nor any from a tumour


def reads_behind(cohort: Cohort, markers: list[str]) -> Reads | None:
    """Count the reads behind these sites or regions; None if the data has no read depths."""
    sites = cohort.sites.cohort if isinstance(cohort, Pooled) else cohort
    if sites.depths is None or not markers:
        return None
    rows, marker = _sites_of(cohort, find_features(cohort.features.index, markers))
    reads = np.where(np.isnan(sites.values[rows]), 0.0, sites.depths[rows])
    counts = np.zeros((len(markers), len(cohort.samples)))
    depths = np.zeros_like(counts)
    np.add.at(counts, marker, reads)
    np.maximum.at(depths, marker, reads)
    depths[counts == 0] = np.nan
    counts[counts == 0] = np.nan
    return Reads(counts, depths, _unconverted(sites, rows))


def training_reads(cohort: Cohort, markers: list[str], samples: pd.Index) -> TrainingReads | None:
    """Sum up the reads of the ``samples`` that a model was fitted to."""
    if (reads := reads_behind(cohort, markers)) is None:
        return None
    return reads.of_samples(cohort.samples.index.get_indexer(samples)).summary()


def _sites_of(cohort: Cohort, features: Ints) -> tuple[Ints, Ints]:
    """The rows of the sites that make up ``features`` (-1 if absent), and which each is of."""
    present = np.flatnonzero(features >= 0)
    if not isinstance(cohort, Pooled):
        return features[present], present
    regions = cohort.features.iloc[features[present]].rename(columns={"position": "start"})
    at, region = members(cohort.sites.bounds(regions.astype({"start": int, "end": int})))
    return cohort.sites.places.rows[at], present[region]


def _unconverted(sites: Cohort, in_panel: Ints) -> Floats:
    """Each sample's methylation at unmethylated sites outside the panel; NaN with too few."""
    assert sites.depths is not None
    spaced = np.arange(0, len(sites.features), len(sites.features) // _SITES_LOOKED_AT + 1)
    rows = np.setdiff1d(spaced, in_panel)
    found = np.full(len(sites.samples), np.nan)
    for sample, (values, depths) in enumerate(
        zip(sites.values[rows].T, sites.depths[rows].T, strict=True)
    ):
        quiet = np.flatnonzero((values < _UNMETHYLATED) & (depths >= _LEAST_DEPTH))
        n_blocks = len(quiet) // _SITES_A_BLOCK
        if n_blocks >= _LEAST_BLOCKS:
            blocks = quiet[: n_blocks * _SITES_A_BLOCK].reshape(n_blocks, -1)
            pooled = np.average(values[blocks], axis=1, weights=depths[blocks].astype(float))
            found[sample] = np.quantile(pooled, _LOWEST_BLOCKS)
    return found
