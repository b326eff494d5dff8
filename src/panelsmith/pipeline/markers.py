"""A panel that is made of measured features."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith import assays, io
from panelsmith.arrays import Ints
from panelsmith.cohort import Cohort
from panelsmith.describe import feature_tests, markers, plasma, surroundings
from panelsmith.describe.composition import with_composition
from panelsmith.describe.evidence import with_evidence
from panelsmith.describe.findings import Findings
from panelsmith.describe.loci import Loci, loci_of
from panelsmith.describe.pcr_rule import pcr_findings
from panelsmith.describe.sex import flag_sex_linked
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import Notice
from panelsmith.io.matching.genes import genes_of
from panelsmith.io.matching.sites import sites_of_probes
from panelsmith.learners import registry
from panelsmith.learners.base import Learner
from panelsmith.learners.silent import for_plasma
from panelsmith.model.anchors import rest_at_zero
from panelsmith.model.fingerprints import READINGS, fingerprints, readings_of
from panelsmith.model.measurement import Measurement, Profile, step_inputs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.ranges import learn_ranges
from panelsmith.model.scales import usual_value
from panelsmith.model.value_hashes import ValueHashes
from panelsmith.options.commands import PanelOptions
from panelsmith.options.features import Contrast
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline import regions
from panelsmith.pipeline.clinical import ClinicalSource
from panelsmith.pipeline.external.depths import training_reads
from panelsmith.pipeline.laboratories import needs_order_only, with_laboratories
from panelsmith.pipeline.outputs import panel_table
from panelsmith.pipeline.source import PanelSource, prepare_and_plan, training_ids
from panelsmith.prepare.background import Background
from panelsmith.prepare.features import category_levels
from panelsmith.prepare.stages import Prepared
from panelsmith.report.extras.bench.amplicons import check_places, describe_bench
from panelsmith.report.extras.landscape.compute import describe_landscape
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Problem
from panelsmith.results.bench import Bench
from panelsmith.results.markers import Marker

_MOST_FREQUENCIES = 50  # features whose selection frequency the record keeps
_LOOKED_AT_FOR_HASHES = 500  # features, of which the most variable are hashed


@dataclass(frozen=True, eq=False)
class LocatedPanel:
    """Markers with what lies around them."""

    panel: list[Marker]
    bench: Bench | None
    notices: list[Notice]


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkerSource(PanelSource):
    """The source of a panel of markers."""

    loci: Loci
    background: Background | None
    no_signal = "The markers were not shown to do better than {than}; do not rely on them."

    @classmethod
    def prepare(cls, cohort: Cohort, outcome: Outcome, options: PanelOptions) -> PanelSource:
        """Prepare the features and read their annotation, refusing faults before any fit."""
        if not any(each.images for each in cohort.types.values()):
            options.refuse("images", "is for images, and the data is not a folder of them.")
        registry.check_model(outcome.task.family, options)
        background = None
        contrast = options.part(Contrast)
        if contrast.background is not None:
            other = io.read(contrast.background)
            background = Background.of(cohort, other, contrast.background_limit)
        unwanted = background.unwanted if background else {}
        prepared, plan = prepare_and_plan(cohort, outcome, options, unwanted)
        if prepared.clinical:
            return ClinicalSource(outcome, options, prepared, plan)
        loci = loci_of(prepared.cohort, options.annotation, prepared.data.platform)
        check_places(cls._loci_for_bench(loci), options)
        prepared = regions.accounted(prepared)
        return cls(outcome, options, prepared, plan, loci=loci, background=background)

    @property
    def max_panel(self) -> int | None:
        problem = self.prepared.problem
        return registry.largest_panel(problem.task.family, self.options, problem.outputs)

    def learners(self, problem: Problem) -> list[Learner]:
        # Origins are told from each other, so their markers have no direction against a background.
        detects = problem.task is self.prepared.problem.task
        silence = self.background.silence if self.background and detects else None
        learners = registry.build_learners(
            problem.task.family,
            self.options,
            self.prepared.ids,
            outputs=problem.outputs,
            adjusted=bool(self.prepared.covariates),
            signs=silence.signs if silence else None,
            n_samples=len(problem.y),
        )
        as_measured = not (self.prepared.harmonizer or self.prepared.fused)
        if silence and as_measured and not self.options.chosen_on:
            return [for_plasma(learner, silence) for learner in learners]
        return learners

    def optimistic(self, validated: Validated) -> Metrics:
        leaky = validated.validation.leaky(validated.learners, self.prepared.x)
        return validated.metrics_of(leaky, leaky.learners)

    def evaluate(self, validated: Validated, final: FinalFit, pool: Pool) -> Findings:
        tests = self.outcome.scan(self.prepared, pool)
        frequent = list(validated.frequencies.items())[:_MOST_FREQUENCIES]
        fields = {
            "scan": feature_tests.summarize(tests, self.loci, final.frozen.features),
            "selection_frequency": {self.prepared.ids[j]: share for j, share in frequent},
        }
        found = Findings(fields)
        if self.background and self.prepared.problem.outputs == 1:
            input_ng = self.options.part(Contrast).input_ng
            found += plasma.projection(self.background, validated, final, input_ng)
        return found

    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        prepared = self.prepared
        frozen = final.frozen
        correlations = markers.Correlations(prepared, frozen.features)
        panel = markers.describe_markers(
            prepared,
            self.loci,
            correlations,
            frozen,
            frequencies,
            self.outcome.classes,
            self.background.means if self.background else None,
        )
        panel = with_evidence(panel, final)
        notices = markers.marker_notices(panel, self.loci)
        panel = with_composition(panel, prepared, frozen.features, self.outcome.columns)
        placed = self._placed(panel, prepared, self.loci)
        fields = {
            "panel": placed.panel,
            "covariate_coefficients": markers.covariate_weights(prepared, frozen),
            "landscape": describe_landscape(prepared, self.loci, correlations, frozen.features),
            "bench": placed.bench,
        }
        table = panel_table(placed.panel, list(prepared.data.classes or ()))
        return Findings(fields, notices=[*notices, *placed.notices], tables={"panel": table})

    def bench_of(self, others: list[Marker]) -> tuple[Bench | None, list[Notice]]:
        """Give the loci of markers of another step, as the samples of this one have them."""
        classless = [replace(marker, classes=[]) for marker in others]
        placed = self._placed(classless, self.prepared, self.loci)
        return placed.bench, placed.notices

    def freeze(self, final: FinalFit) -> PanelModel:
        prepared = self.prepared
        panel = final.frozen.features
        model = PanelModel(
            **vars(self._measurement(panel)),
            simulated=prepared.data.simulated,
            covariates=prepared.covariates,
            learner=final.tuned.learner.name,
            scorer=final.frozen.scorer,
            decision=final.tuned.decision,
            trained_on=sorted(training_ids(prepared) | _training_rows(prepared, panel)),
            value_hashes=self._value_hashes(panel),
        )
        model = replace(model, order_only=needs_order_only(model, model))
        return with_laboratories(model, prepared, final.frozen)

    def describe_saved(self, model: PanelModel, final: FinalFit) -> Findings:
        found = pcr_findings(model)
        if self.background:
            found += plasma.background_calls(self.background, model, final)
        return found

    @staticmethod
    def _loci_for_bench(loci: Loci) -> Loci:
        """Pick the annotation that ``--amplicon`` and ``--genome`` apply to."""
        return loci

    def _placed(self, panel: list[Marker], prepared: Prepared, loci: Loci) -> LocatedPanel:
        """Add what lies around each marker on its genome, and flag those on X or Y."""
        background = self.background.cohort if self.background else None
        near = surroundings.around(panel, prepared, loci, background)
        panel = surroundings.with_neighbours(panel, near, prepared, self.outcome.classes)
        bench, of_bench = describe_bench(panel, near, prepared, self.options)
        panel, sex_linked = flag_sex_linked(
            panel, prepared.cohort, prepared.samples, self.outcome, prepared.problem
        )
        return LocatedPanel(panel, bench, [*of_bench, *sex_linked])

    def _measurement(self, panel: Ints) -> Measurement:
        return measurement(self.prepared, panel, self.loci)

    def _value_hashes(self, panel: Ints) -> list[ValueHashes]:
        by_type = self.prepared.by_type(panel)
        return [each for _, part, own in by_type for each in value_hashes(part, own)]


def measurement(prepared: Prepared, panel: Ints, loci: Loci) -> Measurement:
    """Gather what a model must know of one data type, whose features ``panel`` are its markers."""
    features = list(prepared.ids[panel])
    transforms = prepared.transformed.freeze(prepared.ids, panel)
    needs = step_inputs(transforms, features)[0]
    cohort = prepared.cohort
    found = Measurement(
        assay=prepared.data.assay,
        platform=prepared.data.platform,
        features=features,
        profile=profile(prepared, panel),
        library=prepared.library,
        transforms=transforms,
        levels=category_levels(cohort, prepared.samples, panel),
        build=loci.build,
        regions=regions.frozen_regions(cohort, needs),
        genes=genes_of(cohort, needs),
        sites=sites_of_probes(loci.table, needs),
        calling=cohort.calling,
        reads=training_reads(cohort, features, prepared.samples.index),
        control=prepared.control,
    )
    return replace(
        found,
        usual_value=usual_value(found, cohort, prepared.samples.index),
        anchored=prepared.anchored or rest_at_zero(found, prepared.x.raw(panel)),
    )


def value_hashes(prepared: Prepared, panel: Ints) -> list[ValueHashes]:
    """Hash one data type's samples on the panel, for a file of that alone, and on other features.

    The others serve where the panel is too small, or was rounded too coarsely, to tell.
    """
    cohort = prepared.cohort
    if assays.of(cohort).pictured:
        return []
    x = prepared.problem.x
    offered = x.in_id_order(x.features)
    some = np.ascontiguousarray(offered[:: len(offered) // _LOOKED_AT_FOR_HASHES + 1])
    widest = some[np.argsort(-x.standardized(some)[2], stable=True)]
    samples = prepared.samples.index
    return [
        *ValueHashes.learn(cohort, samples, list(prepared.ids[panel])),
        *ValueHashes.learn(cohort, samples, list(prepared.ids[widest])),
    ]


def _training_rows(prepared: Prepared, panel: Ints) -> set[str]:
    """Hash each sample's id with its values, where no other sample has those values."""
    shift, scale = prepared.x.scaling(panel[:READINGS])
    measured = (prepared.x.raw(panel[:READINGS]) - shift) / scale
    readings = pd.Series(readings_of(measured), prepared.samples.index)
    distinct = readings.drop_duplicates(keep=False)
    return set(fingerprints(distinct.index, distinct))


def profile(prepared: Prepared, panel: Ints) -> Profile:
    """Record the markers' means, effects and ranges in training, to check new data against."""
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
