"""``--cells``: each sample's cell fractions, estimated from a reference and added to the sheet."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.cells import numbers
from panelsmith.cohort import Cohort, by_key, column_key, find_features
from panelsmith.cohort.cells import CellReference
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import masks
from panelsmith.io.annotation import annotate
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.matrix import read_matrix
from panelsmith.io.methylation.pooling import PlacedSites, interval_ids, pooled
from panelsmith.io.positions import (
    LEAST_SHARED,
    are_positions,
    build_in,
    interval_end,
    one_build,
)
from panelsmith.stats import deconvolution

MOST_TYPES = 100
_MOST_SITES = 3_000  # published references have under 2,500; a model stores those that were used
_ROUGH = 0.05  # a standard error of the fractions, above which the user is told
# Root mean square of the betas about the fit, over all samples. Simulated blood leaves 0.03 to
# 0.05, and real liver against a reference of blood over 0.2.
_POOR_FIT = 0.15
_DIGITS = 4
_OF_SHEET = "_sheet"  # ends the name of a sheet's own column that is called as a cell type


def read_reference(table: Any) -> CellReference:
    """Read a table of betas or percentages, with sites in rows and cell types in columns."""
    name = "The cell reference"
    if isinstance(table, str | os.PathLike):
        table = Path(table).expanduser()
        name = table.name
    found = read_matrix(table, Hints(orientation="features"))
    if _are_sites(found.samples.index):
        found = read_matrix(table, Hints(orientation="samples"))
    betas = np.asarray(found.values, float)
    complete = ~np.isnan(betas).any(axis=1)
    if not (2 <= betas.shape[1] <= MOST_TYPES and complete.any()):
        raise InputError(
            f"{name} has {betas.shape[1]:,} cell types, and {complete.sum():,} sites with a value "
            f"in all. --cells takes a row for each site, and 2 to {MOST_TYPES} columns of types."
        )
    betas = betas[complete]
    if betas.min() < 0 or betas.max() > 100:
        raise InputError(
            f"{name} holds values from {betas.min():.3g} to {betas.max():.3g}; --cells takes the "
            "cell types' methylation as betas or percentages, and no other columns of numbers."
        )
    if betas.max() > 1:
        betas /= 100
    sites = found.features.index[complete]
    return CellReference(list(found.samples.index), list(sites), betas.tolist(), build_in(name))


def with_fractions(
    cohort: Cohort, reference: CellReference, annotation: Any, *, of_model: bool = False
) -> Cohort:
    """Add a column for each cell type, from the data type that measures the reference best.

    A reference ``of_model`` may go unused where the sheet has its columns: PCR has no such sites.
    """
    measured = [each for each in cohort.types.values() if assays.of(each).methylation]
    matches = [_matched(each, reference, annotation) for each in measured]
    used, betas = max(matches, key=lambda each: len(each[1]), default=(reference, pd.DataFrame()))
    profiles = np.array(used.betas)[: len(betas)]
    error = deconvolution.standard_error(profiles)
    if error > deconvolution.LARGEST_ERROR:
        if of_model and set(map(column_key, reference.types)) & set(by_key(cohort.samples)):
            return cohort
        raise _too_few(cohort, reference, len(betas), of_model=of_model)
    values = betas.reindex(columns=cohort.samples.index).to_numpy(float)
    fractions = deconvolution.cell_fractions(profiles, values)
    table = pd.DataFrame(fractions.round(_DIGITS), cohort.samples.index, reference.types)
    samples, renamed = _with_columns(cohort.samples, table)
    notices = [*_cautions(table, values - profiles @ fractions.T, error), *renamed]
    return replace(cohort, samples=samples, cell_reference=used).noting(notices)


def fractions_of(cohort: Cohort) -> pd.DataFrame:
    """The estimated fractions as numbers, by sample; no column if none were estimated."""
    types = cohort.cell_reference.types if cohort.cell_reference else []
    columns = {name: numbers(cohort.samples[name]) for name in types if name in cohort.samples}
    return pd.DataFrame(columns, cohort.samples.index)


def _are_sites(ids: pd.Index) -> bool:
    return are_positions(ids) or 2 * masks.ProbeIds(ids).count > len(ids)


def _matched(
    data: Cohort, reference: CellReference, annotation: Any
) -> tuple[CellReference, pd.DataFrame]:
    """Find the reference's sites in the data. Return that part of it, and the betas there."""
    sites = pd.Index(reference.sites, dtype=object)
    build = reference.build
    if are_positions(sites) and are_positions(data.features.index):
        build = one_build({"the data": data.build, "the cell reference": build})
    at = find_features(data.features.index, reference.sites)
    values = data.values
    by_place = are_positions(sites) or are_positions(data.features.index)
    if by_place and 2 * np.count_nonzero(at >= 0) <= len(at):
        sites, at, values, build = _by_place(data, sites, build, annotation)
    rows = np.flatnonzero(at >= 0)
    profiles = np.array(reference.betas)
    if not len(rows):
        return reference, pd.DataFrame()
    rows = rows[deconvolution.telling_sites(profiles[rows], _MOST_SITES)]
    betas = assays.of(data).scaled(values[at[rows]], data)
    if not assays.of(data).fractions:  # M-values
        betas = expit(betas * np.log(2))
    used = CellReference(
        reference.types, list(sites[rows]), profiles[rows].round(6).tolist(), build
    )
    return used, pd.DataFrame(betas, columns=data.samples.index)


def _by_place(
    data: Cohort, sites: pd.Index, build: str | None, annotation: Any
) -> tuple[pd.Index, Ints, Floats, str | None]:
    """Pool the data within the reference's sites, as intervals of the genome.

    Returns each site's name as an interval, its row in the pooled values or -1, those values, and
    the build. The names let a model score sequencing without the annotation.
    """
    of_data = annotate(data.features.index, annotation, build=data.build)
    of_sites = annotate(sites, None if are_positions(sites) else annotation, build=build)
    build = one_build({"the data": of_data.build, "the cell reference": of_sites.build})
    places = of_sites.table[["chromosome", "position"]].dropna()
    starts = places["position"].to_numpy(np.int64)
    ends = [interval_end(*each) or each[1] + 1 for each in zip(places.index, starts, strict=True)]
    intervals = places[["chromosome"]].assign(start=starts, end=np.array(ends, np.int64))
    every = masks.Mask(np.ones(len(data.features), bool), {}, None)
    if intervals.empty or of_data.table["position"].isna().all():
        return sites, np.full(len(sites), -1), data.values, build
    found = pooled(PlacedSites(data, of_data, every), intervals.drop_duplicates())
    names = pd.Index(pd.Series(interval_ids(intervals), intervals.index).reindex(sites))
    at = found.features.index.get_indexer(names)
    agreed = of_data.build and of_sites.build
    if not agreed and np.mean(at >= 0) < LEAST_SHARED:  # as few as another build would give
        at[:] = -1
    return names, at, found.values, build


def _too_few(
    cohort: Cohort, reference: CellReference, n_shared: int, *, of_model: bool
) -> InputError:
    if deconvolution.standard_error(np.array(reference.betas)) > deconvolution.LARGEST_ERROR:
        return InputError(
            f"The cell reference cannot tell its types apart ({listing(reference.types)}). Give it "
            "one column for each type, with the mean of any replicates, and more sites."
        )
    found = (
        f"the data has {n_shared:,} of the reference's {len(reference.sites):,} sites "
        f"({listing(reference.sites, 2)}), too few to tell the cell types apart"
    )
    if not any(assays.of(each).methylation for each in cohort.types.values()):
        found = f"they are estimated from methylation, and the data holds {assays.of(cohort).noun}"
    fix = (
        "Give data with all its sites. To match probes with positions, give --annotation and "
        "--build."
    )
    if of_model:
        return InputError(
            f"The model takes cell fractions, but {found}. {fix} Or give the fractions as columns "
            f"of the sheet: {listing(reference.types, 20)}."
        )
    return InputError(f"--cells gives no fractions: {found}. {fix}")


def _with_columns(samples: pd.DataFrame, table: pd.DataFrame) -> tuple[pd.DataFrame, list[Notice]]:
    """Add the fractions as text. A different column of the same name stays, under another."""
    text = table.map(lambda value: f"{value:.{_DIGITS}f}", na_action="ignore").astype(object)
    own = by_key(samples)
    renamed = {}
    for name in table:
        if (column := own.get(column_key(name))) is None:
            continue
        if np.allclose(numbers(samples[column]), table[name], atol=10**-_DIGITS, equal_nan=True):
            samples = samples.drop(columns=column)
        else:
            renamed[column] = column + _OF_SHEET
    stale = samples.columns.intersection(list(renamed.values()))
    samples = samples.drop(columns=stale).rename(columns=renamed).join(text)
    if not renamed:
        return samples, []
    message = (
        f"The estimated cell fractions take the names {listing(renamed)}, so the sheet's own "
        f"columns are now {listing(renamed.values())}."
    )
    return samples, [Notice("renamed-columns", message)]


def _cautions(table: pd.DataFrame, residuals: Floats, error: float) -> Iterator[Notice]:
    lacking = table.index[table.isna().any(axis=1)]
    if len(lacking):
        message = (
            f"{len(lacking):,} samples ({listing(lacking, 3)}) have too few of the cell "
            "reference's sites, so their fractions are missing."
        )
        yield Notice("no-cell-fractions", message)
    if error > _ROUGH:
        message = (
            f"The cell fractions rest on only {len(residuals):,} sites of the reference, and may "
            f"be off by {error:.2f} or more."
        )
        yield Notice("rough-cell-fractions", message)
    known = residuals[~np.isnan(residuals)]
    if len(known) and (misfit := np.sqrt(np.mean(known**2))) > _POOR_FIT:
        message = (
            f"No mixture of the reference's cell types fits these samples: their betas stay "
            f"{misfit:.2f} off. It may be of another tissue, so do not rely on the fractions."
        )
        yield Notice("poor-cell-fit", message)
