"""What each marker of a run asks of an assay: a place in the genome, and a state to amplify."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.cohort.blocks import ALONE, prefixes
from panelsmith.errors import InputError
from panelsmith.io.annotation import annotate
from panelsmith.io.positions import interval_end, one_build
from panelsmith.model.panel_model import PanelModel
from panelsmith.results.bench import Locus
from panelsmith.results.classification import benches_of, markers_to_measure
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.markers import Located, Marker

MOST_MARKERS = 500  # the search for dimers grows with the square of their number
# A neighbour that moves by less than this share of the marker's change lies outside the stretch
# that differs. It is low because the marker's own noise flattens every slope.
_LEAST_SLOPE = 1 / 3
_GAINS = ("hypermethylated", "higher")  # the second in a panel of several data types
_LEAST_SAMPLES = 10  # for a slope


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """A marker, or a substitute for one. Positions count from 1, and both ends count.

    Attributes
    ----------
    methylated
        The state to amplify: True for a marker that gains methylation.
    sites
        The measured sites that make the marker; empty for a region whose sites were not stored.
    neighbours, discordant
        The measured sites near the marker, and those of them that do not follow it.
    obstacle
        Why no genome could give it an assay, if that is so.
    """

    name: str
    methylated: bool
    chromosome: str | None = None
    start: int = 0
    end: int = 0
    build: str | None = None
    sites: list[int] = field(default_factory=list)
    neighbours: list[int] = field(default_factory=list)
    discordant: list[int] = field(default_factory=list)
    substitutes: "list[Target]" = field(default_factory=list)
    obstacle: str | None = None


def targets_of(record: PanelAnalysis, model: PanelModel | None, annotation: Any) -> list[Target]:
    """List the markers of detection and then those of origin, each once.

    ``annotation`` places the probes of a run that was made without one.
    """
    markers = markers_to_measure(record)
    measured = model or record.data  # after --keep-weights, only the model knows the assay
    types = {each.name: each.assay for each in measured.types} or {ALONE: measured.assay}
    _check_panel(markers, [assays.named(assay) for assay in types.values()])
    if model and model.origin and set(model.origin.features) - {each.feature for each in markers}:
        raise InputError(
            "The run does not describe its markers of origin; give the run of classify."
        )
    starts = prefixes(types)
    build = model.build if model else None
    data_types = model.data_types if model else {}
    modifications = {name: each.modification for name, each in data_types.items()}
    regions = {region.id: region for region in model.needed_regions} if model else {}
    loci = {locus.feature: locus for bench in benches_of(record) for locus in bench.loci}

    def type_of(feature: str) -> str:
        fitting = (name for name in starts if feature.startswith(starts[name]))
        return max(fitting, key=lambda name: len(starts[name]))

    def obstacle_of(data_type: str) -> str | None:
        if not assays.named(types[data_type]).methylation:
            return "It is not a marker of methylation."
        if modifications.get(data_type) == "5hmC":
            return "It is a marker of 5hmC, which bisulfite does not tell from 5mC."
        return None

    features = [marker.feature for marker in markers]
    features += [other.feature for marker in markers for other in marker.substitutes]
    annotated = _annotated(
        {feature: feature.removeprefix(starts[type_of(feature)]) for feature in features},
        annotation,
        build,
    )

    def target(place: Located, methylated: bool) -> Target:
        found = Target(name=place.feature, methylated=methylated)
        if obstacle := obstacle_of(type_of(place.feature)):
            return replace(found, obstacle=obstacle)
        if not (place.chromosome and place.position):
            place = annotated.get(place.feature, place)
        if not (place.chromosome and place.position):
            return replace(found, obstacle="It has no position; give --annotation.")
        start, end = place.interval
        sites = [] if place.end else [start]
        if place.feature in regions:
            sites = sorted(regions[place.feature].sites.values())
        found = replace(
            found,
            chromosome=place.chromosome,
            start=start,
            end=end,
            build=place.build or build,
            sites=sites,
        )
        return _with_neighbours(found, loci[place.feature]) if place.feature in loci else found

    targets = []
    for marker in markers:
        gains = marker.direction in _GAINS
        others = (target(place, gains) for place in _substitutes(marker))
        usable = [other for other in others if not other.obstacle]
        targets.append(replace(target(marker, gains), substitutes=usable))
    if all(each.obstacle for each in targets):
        raise InputError(
            f"No marker of the run can have primers. Take {targets[0].name!r}: "
            f"{targets[0].obstacle}"
        )
    return targets


def build_of(targets: list[Target]) -> str | None:
    """The genome that the markers' positions refer to, if it is known."""
    return one_build({f"the marker {each.name}": each.build for each in targets})


def _check_panel(markers: list[Marker], measured: list[assays.AssayType]) -> None:
    if not any(assay.methylation for assay in measured):
        raise InputError(
            f"primers designs methylation-specific PCR, and the run is of {measured[0].noun}. "
            "Give the run that chose the markers on methylation arrays or sequencing."
        )
    if not markers:
        raise InputError("The run found no markers, so there is nothing to design primers for.")
    if len(markers) > MOST_MARKERS:
        raise InputError(
            f"The run has {len(markers):,} markers, and the limit of primers is {MOST_MARKERS}. "
            "Build a smaller panel with --max-panel."
        )


def _annotated(ids: dict[str, str], annotation: Any, build: str | None) -> dict[str, Located]:
    """Place the features that the annotation lists; ``ids`` gives each one's id in that file."""
    found = annotate(ids.values(), annotation, build=build if annotation else None)
    places = found.table[["chromosome", "position"]].set_axis(list(ids)).dropna()
    return {
        feature: Located(
            feature=feature,
            chromosome=chromosome,
            position=int(position),
            end=interval_end(feature, position),
            build=found.build,
        )
        for feature, chromosome, position in places.itertuples()
    }


def _substitutes(marker: Marker) -> list[Located]:
    """Place a marker's substitutes. They rise and fall with it, so they share its state."""
    return [
        Located(
            feature=other.feature,
            chromosome=other.chromosome,
            position=other.position,
            end=interval_end(other.feature, other.position),
            build=marker.build,
        )
        for other in marker.substitutes
    ]


def _with_neighbours(target: Target, locus: Locus) -> Target:
    """Add the measured sites around a marker, by the slope of each on the marker's own value."""
    values = pd.DataFrame(np.array(locus.values, float).T, columns=range(len(locus.positions)))
    positions = np.array(locus.positions, int)
    inside = (positions >= target.start - 1) & (positions <= target.end)
    own = values.loc[:, inside].mean(axis=1)
    if not own.var() > 0:
        return replace(target, neighbours=positions[~inside].tolist())
    slopes = np.array([values[k].cov(own, _LEAST_SAMPLES) for k in values]) / own.var()
    return replace(
        target,
        neighbours=positions[~inside].tolist(),
        discordant=positions[slopes < _LEAST_SLOPE].tolist(),
    )
