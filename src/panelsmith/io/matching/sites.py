"""Matching CpGs by position: an array's probes with sequenced sites, or sites spelled otherwise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.annotation import Annotation, annotate
from panelsmith.io.masks import ProbeIds
from panelsmith.io.matching.rows import Wanted, regrouped
from panelsmith.io.places import Places, members
from panelsmith.io.positions import are_sites, one_build

SITE = "site"
"""The feature column with the position at which a probe's value was sequenced."""

_LEAST_AGREEING = 3  # positions; another build's sites agree one time in 25, so fewer prove nothing
_FAR_OFF = 10_007  # bases; so far from a CpG, another lies only by chance
_TIMES_CHANCE = 3  # the agreement that shows one build, in multiples of that by chance
_LEAST_GAIN = 0.25  # of the sites; counting from 0 gains half or all, and CGCG a tenth at most


def kind_of_sites(ids: pd.Index) -> str | None:
    """Whether features are an array's ``probes``, sequenced ``sites``, or neither."""
    some = ids[:: len(ids) // 500 + 1]
    if 2 * ProbeIds(some).count > len(some):
        return "probes"
    return "sites" if are_sites(some) else None


def as_wanted(
    cohort: Cohort, name: str, wanted: Wanted, annotation: Any, *, keep_rest: bool = True
) -> Cohort:
    """Give the study ``name`` the wanted CpGs that it has at the same positions."""
    ids = cohort.features.index
    needed = wanted.index[: wanted.n_needed]
    kinds = (kind_of_sites(needed), kind_of_sites(ids))
    if None in kinds or "sites" not in kinds or (ids.get_indexer(needed) >= 0).any():
        return cohort
    if "probes" in kinds and cohort.calling.modification == "5hmC":
        raise InputError(f"{name} was read as 5hmC, which an array's probes do not measure.")
    ours = _of_wanted(wanted, annotation, cohort.build)
    theirs = _placed(ids, annotation, wanted.build, name)
    build = one_build({wanted.owner: ours.build, name: cohort.build or theirs.build})
    places = Places.of(theirs.table)
    # A probe measures a CpG, whose C on the reverse strand lies one base on.
    window = (-int(kinds[1] == "probes"), int(kinds[0] == "probes"))

    def found(shift: int) -> Ints:
        at = ours.table["position"].to_numpy(np.int64, na_value=-_FAR_OFF) + shift
        chromosomes = ours.table["chromosome"].to_numpy(object)
        return places.bounds(chromosomes, at + window[0], at + window[1]).T

    chance = _hold_sites(found(_FAR_OFF)).sum()
    convincing = max(_LEAST_AGREEING, _TIMES_CHANCE * chance)
    from_zero = [-1] * (kinds[1] == "sites") + [1] * (kinds[0] == "sites")
    n_sites = {shift: int(np.diff(found(shift)).sum()) for shift in (0, *from_zero)}
    shift = max(n_sites, key=n_sites.__getitem__)
    if n_sites[shift] - n_sites[0] < max(convincing, _LEAST_GAIN * n_sites[shift]):
        shift = 0
    bounds = found(shift)
    n_found = int(_hold_sites(bounds).sum())
    stated = bool(ours.build and (cohort.build or theirs.build))
    if not n_found or not (stated or n_found >= convincing):
        raise _too_few_sites_error(name, wanted, n_found, build, stated=stated)

    at, owner = members(bounds)
    pairs = pd.DataFrame({"wanted": owner, "row": places.rows[at]})
    matched = regrouped(cohort, wanted.index, pairs, _by_depth, keep_rest=keep_rest)
    if keep_rest and kinds[0] == "probes":
        sites = _site_names(ours.table).reindex(matched.features.index)
        matched = replace(matched, features=matched.features.assign(**{SITE: sites}))
    account = _account(name, wanted, bounds, build if stated else None, shift)
    return replace(matched, build=build).noting([account])


def sites_of_probes(table: pd.DataFrame, features: Sequence[str]) -> dict[str, str]:
    """Say where the ``features`` lie by a table of annotation, if they are an array's probes."""
    ids = pd.Index(features, dtype=object)
    return _site_names(table.reindex(ids)).to_dict() if kind_of_sites(ids) == "probes" else {}


def _site_names(table: pd.DataFrame) -> pd.Series:
    """Name the rows that have a ``chromosome`` and a ``position`` as in ``chr1:10255``."""
    placed = table.reindex(columns=["chromosome", "position"]).dropna()
    names = [f"{chromosome}:{position}" for chromosome, position in placed.to_numpy(object)]
    return pd.Series(names, placed.index, object)


def _hold_sites(bounds: Ints) -> Bools:
    return np.asarray(bounds[:, 1] > bounds[:, 0])


def _of_wanted(wanted: Wanted, annotation: Any, build: str | None) -> Annotation:
    """Place the wanted features: as the model did, unless a manifest is on the data's ``build``."""
    if kind_of_sites(wanted.index) == "sites":
        return annotate(wanted.index, build=wanted.build)
    if not wanted.sites:
        return _placed(wanted.index, annotation, None, wanted.owner)
    if annotation is not None and build and build != wanted.build:
        return _placed(wanted.index, annotation, None, wanted.owner)
    stored = annotate(pd.Index(wanted.sites.values(), dtype=object)).table
    return Annotation(stored.set_axis(list(wanted.sites)).reindex(wanted.index), wanted.build)


def _placed(ids: pd.Index, annotation: Any, build: str | None, owner: str) -> Annotation:
    """Place sites by their ids, and probes by a manifest; refuse probes that none knows."""
    if kind_of_sites(ids) == "sites":
        return annotate(ids)
    found = annotate(ids, annotation)
    if found.table["position"].isna().all():
        raise InputError(
            f"Probes can be matched with sequenced sites by position, but those of {owner} "
            f"({listing(ids, 2)}) have none. Give --annotation the array's manifest, on "
            f"{build or 'the genome build of the sequencing'}."
        )
    return found


def _by_depth(cohort: Cohort, rows: Ints, starts: Ints) -> Floats:
    """Pool the strands of each CpG: by their reads, or else by their mean."""
    values = cohort.values[rows]
    weights = ~np.isnan(values) * (1.0 if cohort.depths is None else cohort.depths[rows])
    weighted = np.nan_to_num(values).astype(float) * weights
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.add.reduceat(weighted, starts) / np.add.reduceat(weights * 1.0, starts)
        )


def _too_few_sites_error(
    name: str, wanted: Wanted, n_found: int, build: str | None, *, stated: bool
) -> InputError:
    found = f"{name} has {n_found:,} of the {len(wanted.ids):,} CpGs of {wanted.owner} by position"
    if stated:
        return InputError(
            f"{found}, though both are said to be on {build}. Check that, and that positions "
            "count from 1. If it does not cover them, train again with --features-in NEW_DATA."
        )
    return InputError(
        f"{found}, too few to show that both are on {build or 'one genome build'}. Say which build "
        "the data is on with --build and, if it is another, give --annotation a manifest on that."
    )


def _account(name: str, wanted: Wanted, bounds: Ints, build: str | None, shift: int) -> Notice:
    """Say how many of the wanted CpGs were found, and how."""
    sizes = np.diff(bounds)[: wanted.n_needed, 0]
    message = (
        f"{name} has {np.count_nonzero(sizes):,} of the {wanted.n_needed:,} CpGs of "
        f"{wanted.owner}, by position{f' on {build}' if build else ''}."
    )
    if not build:
        message += " The genome builds were not both stated, but so many agree only on one."
    if shift:
        message += " One side counts positions from 0, which was allowed for."
    if n_both := np.count_nonzero(sizes > 1):
        message += f" The two strands of {n_both:,} were pooled."
    return Notice("matched-sites", message)
