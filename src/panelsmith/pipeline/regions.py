"""``--regions``: markers that are runs of neighbouring CpGs, or the intervals of a BED file.

Sites are pooled before the folds, since nothing is learned by it: the intervals follow from
positions alone, and each sample's value from its own sites. The folds choose among the regions.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays, io
from panelsmith.cohort import Cohort, as_list, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import masks
from panelsmith.io.annotation import annotate
from panelsmith.io.bed import read_bed
from panelsmith.io.methylation.pooling import PlacedSites, Pooled, interval_ids, pooled
from panelsmith.io.places import Places
from panelsmith.io.positions import one_build
from panelsmith.model.measurement import Region
from panelsmith.options.commands import PanelOptions
from panelsmith.options.declaration import as_items
from panelsmith.options.features import Contrast
from panelsmith.options.methylation import AMPLICON
from panelsmith.prepare.stages import Prepared
from panelsmith.results.data import Pooling

_PICKED = 100  # so few intervals were probably picked for their signal, and not as a design


def in_regions(cohort: Cohort, options: PanelOptions) -> tuple[Pooled, PanelOptions]:
    """Pool the cohort into regions, and the other cohorts of the options into the same ones."""
    sites = sites_of(cohort, options.annotation, keep_masked=options.keep_masked)
    unwanted = as_list(options.exclude)
    at = find_features(cohort.features.index, unwanted)
    sites = without_sites(sites, at[at >= 0], "named in --exclude")
    if isinstance(options.regions, str | os.PathLike):
        found = _in_bed(sites, Path(options.regions).expanduser())
    else:
        found = _in_runs(sites, options.amplicon or AMPLICON)
    others: dict[str, Any] = {}
    if (background := options.part(Contrast).background) is not None:
        others["background"] = _alike(found, background, options, "--background")
    if shared := as_items(options.features_in):
        others["features_in"] = [_alike(found, each, options, "--features-in") for each in shared]
    regions = [name for name, row in zip(unwanted, at, strict=True) if row < 0]
    return found, replace(options, exclude=regions or None, **others)


def sites_of(cohort: Cohort, annotation: Any, *, keep_masked: bool) -> PlacedSites:
    """Annotate and mask the cohort's sites, refusing data that has no methylation or no places."""
    assay = assays.of(cohort)
    if not assay.methylation:
        raise InputError(
            f"--regions pools methylation, and the data holds {assay.noun}. If they were "
            "misjudged, give --assay beta, percent or m-value."
        )
    mask = masks.mask(cohort)
    if keep_masked:
        mask = masks.Mask(np.ones(len(cohort.features), bool), {}, mask.platform)
    found = annotate(cohort.features.index, annotation, platform=mask.platform, build=cohort.build)
    sites = PlacedSites(cohort, found, mask)
    if not len(sites.places):
        raise InputError(
            "--regions needs each feature's chromosome and position. Give --annotation a manifest "
            "or a table with chr and position, or name the features as in chr1:10255."
        )
    return sites


def without_sites(sites: PlacedSites, rows: np.ndarray, reason: str) -> PlacedSites:
    """Mask further sites, counting them under ``reason``."""
    if not len(rows):
        return sites
    keep = sites.mask.keep.copy()
    keep[rows] = False
    counts = sites.mask.counts | {reason: int(sites.mask.keep[rows].sum())}
    return replace(sites, mask=replace(sites.mask, keep=keep, counts=counts))


def _in_runs(sites: PlacedSites, amplicon: int) -> Pooled:
    """Pool the runs of neighbouring sites that fit an amplicon."""
    runs = sites.places.runs(amplicon)
    if runs.empty:
        raise InputError(
            f"No two of the {len(sites.places):,} sites fit in {amplicon:,} bases, so there are no "
            "regions. Give data with all of its sites, a wider --amplicon, or --regions a BED file."
        )
    return pooled(sites, runs, amplicon).noting(sites.mask.notices)


def _in_bed(sites: PlacedSites, path: Path) -> Pooled:
    """Pool the sites within each interval of a BED file."""
    bed = read_bed(path)
    build = one_build({"the data": sites.annotation.build, path.name: bed.build})
    if bed.build and not sites.annotation.build:
        raise InputError(
            f"{path.name} is on {build}, and the data does not say which genome it is on; "
            "say so with --build."
        )
    found = pooled(sites, bed.intervals.sort_values(["chromosome", "start", "end"]))
    if not len(found.features):
        raise InputError(
            f"No site of the data lies in an interval of {path.name}. Check that both are on one "
            "genome build."
        )
    notices = list(sites.mask.notices)
    if len(empty := interval_ids(bed.intervals).difference(found.features.index)):
        message = (
            f"{len(empty):,} of the {len(bed.intervals):,} intervals of {path.name} hold no usable "
            f"site ({listing(empty, 3)})."
        )
        notices.append(Notice("empty-regions", message))
    if len(bed.intervals) <= _PICKED:
        message = (
            f"The estimate holds only if the intervals of {path.name} were chosen without these "
            "samples. If they came from a scan or a panel of this cohort, it is too good."
        )
        notices.append(Notice("given-regions", message))
    return found.noting(notices)


def _alike(regions: Pooled, data: Any, options: PanelOptions, flag: str) -> Pooled:
    """Pool the cohort of the option ``flag`` into the same intervals."""
    other = io.load(data)
    one_build({"the data": regions.build, flag: other.build})
    other = replace(other, build=regions.build)
    sites = sites_of(other, options.annotation, keep_masked=options.keep_masked)
    return pooled(sites, intervals_of(regions))


def intervals_of(cohort: Pooled) -> pd.DataFrame:
    table = cohort.features[["chromosome", "position", "end"]].rename(columns={"position": "start"})
    return table.astype({"start": np.int64, "end": np.int64})


def accounted(prepared: Prepared) -> Prepared:
    """Add the sites' counts and cautions to the analysis, if its features are regions."""
    cohort = prepared.cohort
    if not isinstance(cohort, Pooled):
        return prepared
    mask = cohort.sites.mask
    by_depth = cohort.sites.cohort.depths is not None
    data = replace(
        prepared.data,
        platform=mask.platform,
        masked={f"{reason} (sites)": n for reason, n in mask.counts.items()} | prepared.data.masked,
        pooling=Pooling(int(cohort.features["n_sites"].sum()), cohort.amplicon, by_depth),
    )
    notices = list(dict.fromkeys([*cohort.notices, *prepared.notices]))
    return replace(prepared, data=data, notices=notices)


def frozen_regions(cohort: Cohort, features: list[str]) -> list[Region]:
    """Give what a model must know of the ``features`` that it needs, if those are regions."""
    if not isinstance(cohort, Pooled):
        return []
    sites = cohort.sites
    ids = sites.cohort.features.index
    intervals = intervals_of(cohort).loc[features]
    unused = Places.of(sites.annotation.table, ~sites.mask.keep)
    regions = []
    for chromosome, start, end in intervals.itertuples(index=False):
        inside = sites.places.within(chromosome, start, end)
        names = ids[sites.places.rows[inside]]
        pooled_sites = dict(zip(names, sites.places.positions(inside).tolist(), strict=True))
        left_out = ids[unused.rows[unused.within(chromosome, start, end)]]
        regions.append(Region(chromosome, int(start), int(end), pooled_sites, list(left_out)))
    return regions
