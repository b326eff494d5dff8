"""Learning a new laboratory's scale for a saved model: ``adapt``, and the same within others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import InputError
from panelsmith.io.matching.features import with_known_rows
from panelsmith.model.adaptation import LEAST_SAMPLES, Laboratory, learn_laboratory
from panelsmith.model.alignment import as_trained, own_control, panel_values, scaled_rows
from panelsmith.model.anchors import is_blood_like
from panelsmith.model.laboratories import WORTH_ADAPTING, match
from panelsmith.model.leveling import Bounds, Level
from panelsmith.model.measurement import Library, Measurement, step_inputs
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.placement import by_laboratory
from panelsmith.model.plausibility import is_off_scale
from panelsmith.model.population import Population
from panelsmith.model.prediction import Prediction
from panelsmith.model.scales import refuse_other_assay, usual_value
from panelsmith.options.commands import AdaptOptions
from panelsmith.options.declaration import Options
from panelsmith.options.new_data import NewData
from panelsmith.parallel import Pool
from panelsmith.pipeline import signatures
from panelsmith.pipeline.outputs import Output
from panelsmith.pipeline.scoring import TypeFlags, aligned, replace_in_types, score
from panelsmith.results.adaptation import Adaptation, AdaptedScale
from panelsmith.results.common import Run
from panelsmith.results.data import Data

NEW = "the new laboratory"


@dataclass(frozen=True, eq=False)
class Adapted:
    """A cohort in a model's terms, the model that suits it, and that model as it was."""

    model: PanelModel
    cohort: Cohort
    untouched: PanelModel

    @property
    def learned(self) -> list[Laboratory]:
        """The laboratories whose scale was learned from this cohort."""
        return [each for each in self.model.laboratories if each not in self.untouched.laboratories]

    def scales(self) -> list[AdaptedScale]:
        """Record each scale that was learned without outcomes, now or before."""
        classes = self.model.decision.class_names()
        return [
            AdaptedScale(
                name=each.name,
                n_samples=each.n_samples,
                basis=each.basis,
                mix=dict(zip(classes, each.mix, strict=True))
                if len(classes) == len(each.mix)
                else {},
                error=each.error,
                trusted=each.trusted,
                from_these=each in self.learned,
            )
            for each in self.model.laboratories
            if each.adapted
        ]


def adapt(model: PanelModel, as_read: Cohort, options: AdaptOptions, run: Run, _: Pool) -> Output:
    """Learn the scale of each study in the data; return the model for them, and its record."""
    if not (model.features or model.encoder):
        raise InputError("The model has no markers whose scale could be learned.")
    if counts_pairs(model.scorer):
        raise InputError(
            "A model of pairs needs no adapting, since it compares markers within each sample. "
            "Score the new laboratory's samples with predict."
        )
    if model.is_signature:
        return _adapt_signature(model, as_read, options, run)
    model = _in_assay_of(model, as_read, options)
    cohort = aligned(model, as_read, options)
    studies = by_laboratory(model, cohort.samples)
    if options.laboratory:
        studies = {options.laboratory: np.arange(len(cohort.samples))}
    studies = _without_empty_images(cohort, studies)
    if few := [name or "The data" for name, rows in studies.items() if len(rows) < LEAST_SAMPLES]:
        what = "images that the model can score" if model.encoder else "samples"
        raise InputError(
            f"{few[0]} has under {LEAST_SAMPLES} {what}, and a scale cannot be learned from so "
            "few. Give about 20; with --laboratory NAME, all count as one laboratory."
        )
    model = replace_in_types(model, cohort, with_known_rows)
    adapted = Adapted(
        _learned(model, cohort, studies, {}, controls=options.controls), cohort, model
    )
    found = score(adapted.model, cohort, options.part(AdaptOptions))
    record = Adaptation(
        data=_account(adapted, found),
        warnings=list(dict.fromkeys([*cohort.notices, *found.notices])),
        run=run,
        n_markers=len(_population(adapted.model).markers),
        scales=adapted.scales(),
        shifts=_shifts(adapted.model, found, studies),
    )
    tables = {"scale": _scale_table(adapted.model), "predictions": found.table}
    return Output(record, tables, adapted.model)


def _adapt_signature(model: PanelModel, as_read: Cohort, options: AdaptOptions, run: Run) -> Output:
    """Give a signature this laboratory's means and SDs, with which it scores one patient."""
    if options.controls:
        raise InputError("A signature is standardised on patients as they come; omit --controls.")
    if len(by_laboratory(model, as_read.samples)) > 1 and not options.laboratory:
        raise InputError(
            "A signature keeps one laboratory's scale, and the data holds several studies. Give "
            "one of them or, with --laboratory NAME, count them all as one."
        )
    model, notices = signatures.for_cohort(model, as_read, options, anew=True)
    cohort = aligned(model, as_read, options)
    found = score(model, cohort, options)
    scale = AdaptedScale(
        name=options.laboratory or NEW,
        n_samples=len(cohort.samples),
        basis="assumed",
        mix={},
        error=None,
        trusted=True,
        from_these=True,
    )
    record = Adaptation(
        data=_account(Adapted(model, cohort, model), found),
        warnings=list(dict.fromkeys([*cohort.notices, *notices, *found.notices])),
        run=run,
        n_markers=len(model.features),
        scales=[scale],
    )
    tables = {"signature": signatures.table_of(model), "predictions": found.table}
    return Output(record, tables, model)


def adapted_if_needed(
    model: PanelModel, as_read: Cohort, options: Options, outcome: tuple[str, ...] = ()
) -> Adapted:
    """Align a cohort, and adapt the model to each of its studies that is on another scale.

    No outcome is read: ``outcome`` only names columns, as in ``aligned``.
    """
    if model.is_signature:
        model, notices = signatures.for_cohort(model, as_read, options)
        return Adapted(model, aligned(model, as_read, options, outcome).noting(notices), model)
    asked = options.part(NewData)
    if asked.allow_shift or asked.laboratory or counts_pairs(model.scorer):
        return Adapted(model, aligned(model, as_read, options, outcome), model)
    converted = _in_assay_of(model, as_read, options)
    cohort = aligned(converted, as_read, options, outcome)
    adaptable = any(each.adaptable for each, _ in model.measurements)
    if not (adaptable or model.laboratories or (model.encoder and model.population)):
        return Adapted(model, cohort, model)
    values = panel_values(converted, cohort)[0]
    population = _population(model)
    new = {}
    known = {}
    for name, rows in _without_empty_images(cohort, by_laboratory(model, cohort.samples)).items():
        own = values[:, rows]
        if is_blood_like(model, own):
            continue
        found = match(population, model.laboratories, own[population.markers], name)
        own[population.markers] = found.laboratory.apply(own[population.markers])
        off = population.judges and found.misfit >= WORTH_ADAPTING
        if len(rows) >= LEAST_SAMPLES and (
            off or converted is not model or (adaptable and is_off_scale(model, own))
        ):
            new[name] = rows
        else:
            known[name] = found.laboratory
    if not new and converted is not model:
        aligned(model, as_read, options, outcome)  # too few to adapt, so the assay is refused
    return Adapted(_learned(converted, cohort, new, known) if new else model, cohort, converted)


def _without_empty_images(cohort: Cohort, studies: dict[str, Ints]) -> dict[str, Ints]:
    """Take out of each study's rows the images that are blank, or lack the outline they need."""
    if not cohort.images:
        return studies
    shown = np.array([not cohort.images[sample].emptiness for sample in cohort.samples.index])
    return {name: rows[shown[rows]] for name, rows in studies.items()}


def _in_assay_of(model: PanelModel, cohort: Cohort, options: Options) -> PanelModel:
    """Let the model read another kind of amount, such as TPM for an array's intensities.

    Both end on a log scale, so that the rest is a matter of the laboratory's scale.
    """
    found = assays.of(cohort)
    if model.fused or model.harmonizer or not (assays.of(model).amounts and found.amounts):
        return model
    try:
        declared = TypeFlags.of(cohort.name, cohort, options).assay
        refuse_other_assay(model, cohort, declared=declared)
        as_trained(model, cohort)
    except InputError:
        sizes = found.library_sizes(cohort)
        library = None if sizes is None else Library(len(cohort.features), float(np.median(sizes)))
        changed: dict[str, Any] = {"assay": cohort.assay, "library": library, "exact_assay": True}
        changed["usual_value"] = usual_value(model, cohort, cohort.samples.index)
        origin = model.origin and replace(model.origin, **changed)
        return replace(model, origin=origin, **changed)
    return model


def _learned(
    model: PanelModel,
    cohort: Cohort,
    new: dict[str, Ints],
    known: dict[str, Laboratory],
    *,
    controls: bool = False,
) -> PanelModel:
    """Return the model with the ``new`` studies' scales, beside those of the ``known`` ones."""
    population = _population(model)
    mix = None
    if controls:
        if not (population.of_outcome and len(population.shares) == 2):
            raise InputError(
                "--controls needs a model of two classes, trained by this release or a later one."
            )
        mix = np.array([1.0, 0.0])
    model = replace_in_types(model, cohort, _with_own_limits) if not known else model
    values = panel_values(model, cohort)[0][population.markers]
    learned = {}
    for name, rows in new.items():
        like = match(population, model.laboratories, values[:, rows]).laboratory
        learned[name] = learn_laboratory(
            population, values[:, rows], name or NEW, like=like, mix=mix
        )
    origin = model.origin and _origin_learned(model.origin, cohort, new, learned, known)
    return replace(_holding(model, population, values, new, learned, known), origin=origin)


def _origin_learned(
    origin: PanelModel,
    cohort: Cohort,
    new: dict[str, Ints],
    first_step: dict[str, Laboratory],
    known: dict[str, Laboratory],
) -> PanelModel:
    """Learn the scale of the origin's markers, at the mix of classes that the first step found."""
    if origin.population is None:
        return origin
    population = origin.population
    values = panel_values(origin, cohort)[0][population.markers]
    learned = {}
    for name, rows in new.items():
        first = first_step[name]
        own = learn_laboratory(population, values[:, rows], first.name, mix=np.array(first.mix))
        learned[name] = replace(own, basis=first.basis, error=None, off_chance=None)
    kept = {
        name: match(population, origin.laboratories, values[:, :0], each.name).laboratory
        for name, each in known.items()
    }
    return _holding(origin, population, values, new, learned, kept)


def _holding(
    model: PanelModel,
    population: Population,
    values: Floats,
    new: dict[str, Ints],
    learned: dict[str, Laboratory],
    known: dict[str, Laboratory],
) -> PanelModel:
    """Give the model these laboratories. What is usual in the new ones becomes plausible too."""
    seen = np.hstack([learned[name].apply(values[:, rows]) for name, rows in new.items()])
    kept = [replace(each, name=name or each.name) for name, each in known.items()]
    return replace(
        model,
        population=population.allowing(seen),
        laboratories=[*kept, *learned.values()],
        decision=model.decision.in_unknown_mix(population.shares),
    )


def _with_own_limits(measured: Measurement, cohort: Cohort) -> dict[str, Any]:
    """Replace training's detection limits, which are on its scale, by those of this cohort."""
    later = [step for step in measured.transforms if not isinstance(step, Level)]
    assay = assays.of(cohort)
    if assay.pcr:
        return {"control": own_control(measured, cohort)}
    if len(later) == len(measured.transforms) or assay.tabular:
        return {}
    needed = step_inputs(measured.transforms, measured.features)[0]
    at = find_features(cohort.features.index, needed)
    censoring = assay.censoring(cohort, at.clip(min=0))
    bounds = Bounds.learn(scaled_rows(measured, cohort, at), censoring, assay.past_limit)
    return {"transforms": [Level.of(needed, bounds), *later]}


def _population(model: PanelModel) -> Population:
    """Return the model's population; for formats 1 and 2, one from its markers' means and SDs."""
    if model.population:
        return model.population
    if model.encoder:
        raise InputError(
            "This model of images is from an earlier release, which kept nothing to hold a new "
            "scanner against. Train it again; predict scores with it as it is."
        )
    shared = [places for each, places in model.measurements if each.adaptable]
    if not shared or not len(markers := np.concatenate(shared)):
        raise InputError(
            "None of the model's markers has a scale to learn: they are read against zero, as in "
            "a blood test, or are categories or calls, or the columns of a table in a model of an "
            "earlier release. Use recalibrate."
        )
    profile = model.profile
    return Population.of_moments(
        markers, np.take(profile.means, markers), np.take(profile.sds, markers)
    )


def _shifts(model: PanelModel, found: Prediction, studies: dict[str, Ints]) -> dict[str, float]:
    """Give how far adapting moved each marker, in SDs, in the study where that was farthest."""
    population = _population(model)
    moved = pd.DataFrame((found.measured - found.values)[population.markers].T / population.sds)
    means = np.nan_to_num([moved.iloc[rows].mean() for rows in studies.values()])
    farthest = np.take_along_axis(means, np.abs(means).argmax(axis=0)[None], axis=0)[0]
    order = np.argsort(-np.abs(farthest), stable=True)
    names = _value_names(model)
    return {names[population.markers[k]]: float(farthest[k]) for k in order}


def _scale_table(model: PanelModel) -> pd.DataFrame:
    """Tabulate ``scale.tsv``: what each laboratory's values are multiplied by, and then get."""
    steps = [each for each in (model, model.origin) if each and each.population]
    tables = [
        pd.DataFrame(
            {
                "laboratory": laboratory.name,
                "feature": np.take(_value_names(step), _population(step).markers),
                "scale": laboratory.scale,
                "shift": laboratory.shift,
            }
        )
        for step in steps
        for laboratory in step.laboratories
    ]
    return pd.concat(tables).drop_duplicates(["laboratory", "feature"], ignore_index=True)


def _value_names(model: PanelModel) -> list[str]:
    """Name the markers, or number the values that a model measures in an image."""
    stem = "score" if model.measures_scores else "feature"
    return model.features or [f"{stem} {k + 1}" for k in range(len(_population(model).markers))]


def _account(adapted: Adapted, found: Prediction) -> Data:
    """Count the samples and features that the scale was learned from."""
    cohort = adapted.cohort
    return Data(
        assay=adapted.model.assay,
        n_samples=len(cohort.samples),
        n_features=sum(len(each.features) for each in cohort.types.values()),
        n_groups=len(cohort.samples),
        missing_fraction=float(np.isnan(found.values).mean()),
        simulated=cohort.simulated,
        excluded=list(cohort.excluded),
    )
