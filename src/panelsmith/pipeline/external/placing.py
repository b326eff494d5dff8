"""New data in the terms of a model whose features are places: on its build, and in its regions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import masks
from panelsmith.io.annotation import Annotation, annotate
from panelsmith.io.methylation.pooling import PlacedSites, pooled
from panelsmith.io.places import Places, members
from panelsmith.io.positions import are_positions, one_build
from panelsmith.model.measurement import Measurement, Region
from panelsmith.options.methylation import AMPLICON

# Even in an island only one base in ten begins a CpG, so another build's sites seldom agree.
_LEAST_AGREEING = 0.5
_MUCH_THE_SAME = 0.8  # of the sites of training and of the new data together


def in_model_regions(
    model: Measurement, cohort: Cohort, annotation: Any, *, whole: bool = False
) -> Cohort:
    """Pool the cohort's sites into the model's regions, if it has any; refuse another build.

    ``whole`` adds the cohort's other runs of sites, by which samples can be told apart.
    """
    by_position = are_positions(cohort.features.index)
    if by_position and model.needs and are_positions(pd.Index(model.needs)):
        one_build({"the model": model.build, "the data": cohort.build})
    regions = list({each.id: each for each in model.needed_regions}.values())
    if not regions or cohort.features.index.isin(model.needs).any():  # one value a region already
        return cohort
    if not assays.of(cohort).methylation:
        raise InputError(
            f"The model takes regions ({listing(model.features, 3)}), and the data holds neither "
            f"those nor methylation, but {assays.of(cohort).noun}. If it was misjudged, give "
            f"--assay {model.assay}."
        )
    sites = _sites(model, regions, cohort, annotation)
    intervals = pd.DataFrame(
        [(each.chromosome, each.start, each.end) for each in regions],
        columns=["chromosome", "start", "end"],
    )
    notices = _compare_sites(model, regions, sites, intervals, by_position=by_position)
    if whole:
        intervals = pd.concat([intervals, _other_runs(sites, intervals)], ignore_index=True)
    return pooled(sites, intervals).noting(notices)


def _sites(
    model: Measurement, regions: list[Region], cohort: Cohort, annotation: Any
) -> PlacedSites:
    """Place the features on the genome, without unreliable probes unless training used them."""
    ids = cohort.features.index
    probes = masks.ProbeIds(ids)
    platform = probes.platform()
    found = annotate(ids, annotation, platform=platform, build=cohort.build)
    if not are_positions(ids) and annotation is None:
        # A probe is the same CpG on any build, so a cached manifest of another is no obstacle.
        usable = found.build is not None and found.build == model.build
        if not (usable and found.table["position"].notna().any()):
            one_build({"the model": model.build, "--build": cohort.build})
            found = _by_probe(model, regions, found)
    one_build({"the model": model.build, "the data": found.build})
    flags = probes.flags(platform) if probes.count else {}
    keep = ~ids.isin([name for each in regions for name in each.left_out])
    trained_on = ids.isin([name for each in regions for name in each.sites])
    for reason, flagged in flags.items():
        if reason != masks.SEX:
            keep &= ~flagged | trained_on
    return PlacedSites(cohort, found, masks.Mask(keep, {}, platform))


def _by_probe(model: Measurement, regions: list[Region], found: Annotation) -> Annotation:
    """Place probes by the positions that the model itself knows."""
    known = {
        name: (each.chromosome, position)
        for each in regions
        for name, position in each.sites.items()
    }
    places = pd.DataFrame.from_dict(known, orient="index", columns=["chromosome", "position"])
    places = places.astype({"position": "Int64"}).reindex(found.table.index)
    if places["position"].isna().all():
        raise InputError(
            "The model takes regions, so it needs the positions of the data's features. Give "
            f"--annotation the array's manifest on {model.build or 'the build of training'}."
        )
    return replace(found, table=found.table.assign(**places), build=model.build, notices=())


def _compare_sites(
    model: Measurement,
    regions: list[Region],
    sites: PlacedSites,
    intervals: pd.DataFrame,
    *,
    by_position: bool,
) -> list[Notice]:
    """Refuse sites of another build, and caution if they are not much those of training."""
    at, region = members(sites.bounds(intervals))
    here = set(zip(region.tolist(), sites.places.positions(at).tolist(), strict=True))
    trained = {(k, position) for k, each in enumerate(regions) for position in each.sites.values()}
    # The reverse strand's C is one base on, where a file keeps the strands apart.
    agreeing = sum(any((k, p + step) in trained for step in (0, -1)) for k, p in here)
    alike = agreeing >= max(_LEAST_AGREEING * min(len(here), len(trained)), 1)
    from_probes = not are_positions(pd.Index(list(regions[0].sites)))
    if model.build and not sites.annotation.build and (not alike or (from_probes and by_position)):
        raise InputError(
            f"The model's regions are on {model.build}, and the data does not say which genome it "
            "is on; say so with --build."
        )
    if not here or not (alike or (model.build and sites.annotation.build)):
        raise InputError(
            f"The data has {agreeing:,} of the {len(trained):,} sites in the model's regions "
            f"({listing(model.features, 3)}). Either it is on another genome build, or it does not "
            "cover them; train again with --build and --features-in NEW_DATA."
        )
    if len(here & trained) >= _MUCH_THE_SAME * len(here | trained):
        return []
    message = (
        f"The regions pool {len(here):,} sites here and {len(trained):,} in training, of which "
        f"{len(here & trained):,} are the same. That can shift their values; with known outcomes, "
        "validate shows by how much, and recalibrate corrects it."
    )
    return [Notice("other-sites", message)]


def _other_runs(sites: PlacedSites, intervals: pd.DataFrame) -> pd.DataFrame:
    """Find the runs of sites that lie outside the model's ``intervals``."""
    places = sites.places
    outside = np.ones(len(places), bool)
    outside[members(sites.bounds(intervals))[0]] = False
    return Places(places.chromosomes, places.keys[outside], places.rows[outside]).runs(AMPLICON)
