"""A panel that is made of measured features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests, markers, performance, surroundings
from panelsmith.describe.bench import check_places, describe_bench
from panelsmith.describe.composition import with_composition
from panelsmith.describe.landscape import describe_landscape
from panelsmith.describe.loci import Loci, loci_of
from panelsmith.describe.sex import flag_sex_linked
from panelsmith.describe.validated import Validated
from panelsmith.errors import Notice
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.model.fingerprints import READINGS, fingerprints, readings_of
from panelsmith.model.measurement import Measurement, Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.ranges import learn_ranges
from panelsmith.model.steps import stages
from panelsmith.options.commands import PanelOptions
from panelsmith.options.features import Contrast
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline import regions
from panelsmith.pipeline.outputs import panel_table
from panelsmith.pipeline.source import Described, training_ids
from panelsmith.prepare.background import allowed_signs, background_means
from panelsmith.prepare.features import category_levels
from panelsmith.prepare.stages import Prepared
from panelsmith.results.bench import Bench
from panelsmith.results.markers import Marker


@dataclass(frozen=True, eq=False)
class Placed:
    """Markers with what lies around them."""

    panel: list[Marker]
    bench: Bench | None
    notices: list[Notice]


@dataclass(eq=False)
class Markers:
    """``background`` is each feature's mean in ``--background``."""

    options: PanelOptions
    background: Floats | None
    max_panel: int | None = None
    loci: Loci | None = None
    no_signal = "The markers were not shown to do better than {than}; do not rely on them."

    @classmethod
    def of(cls, cohort: Cohort, outcome: Outcome, options: PanelOptions) -> Self:
        if not any(each.images for each in cohort.types.values()):
            options.refuse("images", "is for images, and the data is not a folder of them.")
        registry.check_model(outcome.task.family, options)
        other = options.part(Contrast).background
        background = None if other is None else background_means(cohort, other)
        return cls(options, background)

    @property
    def unwanted(self) -> dict[str, Bools]:
        signs = self._signs()
        return {} if signs is None else {"not quiet in the background": signs == 0}

    def learners(self, prepared: Prepared) -> tuple[Prepared, list[Learner]]:
        # Read now, so that a faulty --annotation is refused before the fits.
        self.loci = loci_of(prepared.cohort, self.options.annotation, prepared.data.platform)
        self._check_places(self.loci)
        family = prepared.problem.task.family
        self.max_panel = registry.largest_panel(family, self.options, prepared.problem.outputs)
        return regions.accounted(prepared), registry.build_learners(
            family,
            self.options,
            prepared.ids,
            outputs=prepared.problem.outputs,
            adjusted=bool(prepared.covariates),
            signs=self._signs(),
            n_samples=len(prepared.problem.y),
        )

    def describe(self, validated: Validated, outcome: Outcome, pool: Pool) -> Described:
        assert self.loci is not None
        prepared = validated.prepared
        frozen = validated.frozen
        correlations = markers.Correlations(prepared, frozen.features)
        panel = markers.describe_markers(
            prepared,
            self.loci,
            correlations,
            frozen,
            validated.frequencies,
            outcome.classes,
            self.background,
        )
        notices = markers.marker_notices(panel, self.loci)
        panel = with_composition(panel, prepared, frozen.features, outcome.columns)
        placed = self._placed(panel, prepared, self.loci, outcome)
        panel = placed.panel
        return Described(
            panel=panel,
            frequencies=validated.frequencies,
            covariate_coefficients=markers.covariate_weights(prepared, frozen),
            optimistic=performance.optimistic(validated),
            landscape=describe_landscape(prepared, self.loci, correlations, frozen.features),
            scan=feature_tests.summarize(outcome.scan(prepared, pool), self.loci, frozen.features),
            loci=self.loci,
            bench=placed.bench,
            notices=[*notices, *placed.notices],
            tables={"panel": panel_table(panel, list(prepared.data.classes or ()))},
        )

    def freeze(self, validated: Validated) -> PanelModel:
        prepared = validated.prepared
        panel = validated.frozen.features
        return PanelModel(
            **vars(self._measurement(prepared, panel)),
            simulated=prepared.data.simulated,
            covariates=prepared.covariates,
            learner=validated.shipped.learner.name,
            scorer=validated.frozen.scorer,
            decision=validated.shipped.decision,
            trained_on=sorted(training_ids(prepared) | _training_rows(prepared, panel)),
        )

    def _check_places(self, loci: Loci) -> None:
        check_places(loci, self.options)

    def _placed(
        self, panel: list[Marker], prepared: Prepared, loci: Loci, outcome: Outcome
    ) -> Placed:
        near = surroundings.around(panel, prepared, loci)
        panel = surroundings.with_neighbours(panel, near, prepared, outcome.classes)
        bench, of_bench = describe_bench(panel, near, prepared, self.options)
        panel, sex_linked = flag_sex_linked(
            panel, prepared.cohort, prepared.samples, outcome, prepared.problem
        )
        return Placed(panel, bench, [*of_bench, *sex_linked])

    def _measurement(self, prepared: Prepared, panel: Ints) -> Measurement:
        return measurement(prepared, panel, self.loci.build if self.loci else None)

    def _signs(self) -> Ints | None:
        return None if self.background is None else allowed_signs(self.background)


def measurement(prepared: Prepared, panel: Ints, build: str | None) -> Measurement:
    """What a model must know of one data type, whose features ``panel`` are its markers."""
    features = list(prepared.ids[panel])
    transforms = prepared.transformed.freeze(prepared.ids, panel)
    return Measurement(
        assay=prepared.data.assay,
        platform=prepared.data.platform,
        features=features,
        profile=profile(prepared, panel),
        library=prepared.library,
        transforms=transforms,
        levels=category_levels(prepared.cohort, prepared.samples, panel),
        build=build,
        regions=regions.frozen_regions(prepared.cohort, stages(transforms, features)[0]),
    )


def _training_rows(prepared: Prepared, panel: Ints) -> set[str]:
    """Hashes of each sample's id with its values, where no other sample has those values."""
    readings = pd.Series(readings_of(prepared.x.raw(panel[:READINGS])), prepared.samples.index)
    distinct = readings.drop_duplicates(keep=False)
    return set(fingerprints(distinct.index, distinct))


def profile(prepared: Prepared, panel: Ints) -> Profile:
    _, means, sds = prepared.x.standardized(panel)
    effects = markers.associations(prepared.problem, prepared.x, panel)
    classes = prepared.problem.task.strata(prepared.problem.y)
    as_measured = assays.of(prepared.data).tabular and not prepared.harmonizer
    numeric = [each for each in prepared.covariates if each.kind == "number"]
    numbers = np.array([each.encode(prepared.samples[each.name])[:, 0] for each in numeric])
    return Profile(
        means=np.round(means, 6).tolist(),
        sds=np.round(sds, 6).tolist(),
        effects=np.round(effects, 6).tolist(),
        ranges=learn_ranges(prepared.x.raw(panel), classes, tabular=as_measured),
        covariate_ranges=learn_ranges(numbers, classes, tabular=True) if numeric else None,
    )
