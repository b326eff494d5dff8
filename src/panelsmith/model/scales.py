"""Whether a new cohort holds the kind of values that a model was trained on.

A file is read before the model is asked, and a small one may not show what it is. So the model's
assay stands wherever the values can be of that kind and do not fit the training data better as
what they were read as.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats
from panelsmith.assays import inference
from panelsmith.assays.detection import USUAL_CYCLE
from panelsmith.assays.evidence import Evidence
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import InputError
from panelsmith.model.measurement import Measurement

_CLEARLY_CLOSER = 0.25  # training SDs, by which the other reading must also halve the distance
_SAME_SCALE = 2.0  # training SDs, by which laboratories differ at most
_OTHER_LEVEL = 5.0  # doublings; more or less input shifts a whole PCR run by up to about four
_TYPICAL_CYCLE = 26.0  # of an expressed gene


def usual_value(model: Measurement, cohort: Cohort, samples: pd.Index) -> float | None:
    """The median of the model's markers and reference genes in these samples, as measured."""
    at = find_features(cohort.features.index, [*model.features, *model.reference])
    values = cohort.values[np.unique(at[at >= 0])][:, cohort.samples.index.get_indexer(samples)]
    measured = values[~np.isnan(values)]
    return float(np.median(measured)) if len(measured) else None


def refuse_other_assay(model: Measurement, cohort: Cohort, *, declared: bool) -> None:
    """Refuse data that the user ``declared`` to be of another assay, or that runs the other way.

    Threshold cycles and log expression are both taken as they stand, but fewer cycles mean more
    RNA. Reference genes hide the difference in level, so it is judged before they are applied.
    """
    trained = assays.of(model)
    found = assays.of(cohort)
    if trained.tabular or trained.pictured or found.pictured or not model.exact_assay:
        return
    if declared and not found.tabular:
        if not _interchangeable(model, cohort):
            raise _other_unit(model, found.noun)
        return
    if trained.scale or trained.methylation or (trained.cycles and found.cycles):
        return
    if not (trained.cycles or found.cycles or model.reference):
        return  # the panel's own ranges will show a change
    before = _usual_in_training(model)
    now = usual_value(model, cohort, cohort.samples.index)
    if before is None or now is None:
        if found.cycles:
            raise _other_unit(model, found.noun)
    elif abs(now - before) > _OTHER_LEVEL and (now >= USUAL_CYCLE) != (before >= USUAL_CYCLE):
        raise _other_unit(model, f"values near {now:.0f}, where training's were near {before:.0f}")
    elif found.cycles and before < USUAL_CYCLE:
        raise _other_unit(model, found.noun)


def _interchangeable(model: Measurement, cohort: Cohort) -> bool:
    """Whether the model takes the cohort's assay as it would its own."""
    trained = assays.of(model)
    found = assays.of(cohort)
    if model.order_only:
        return trained.cycles == found.cycles
    return trained is found or (trained.fractions and found.fractions)


def _usual_in_training(model: Measurement) -> float | None:
    """Give the training values' median or, for a model of format 2, the best guess at it."""
    if model.usual_value is not None:
        return model.usual_value
    if model.features and not (model.reference or model.harmonizer):
        return float(np.median(model.profile.means))
    return _TYPICAL_CYCLE if assays.of(model).cycles else None


def _other_unit(model: Measurement, holds: str) -> InputError:
    return InputError(
        f"The model takes {assays.of(model).noun}, but the data holds {holds}. Give it values in "
        "the model's unit (--to converts counts to rpkm or tpm) or, if these were misjudged, "
        f"--assay {model.assay}. recalibrate weighs the same markers anew in another assay."
    )


def settle_assay(
    model: Measurement, cohort: Cohort, panel_of: Callable[[Cohort], Floats]
) -> Cohort:
    """The cohort under the assay that the model reads it as. ``panel_of`` gives its panel."""
    trained = assays.of(model)
    found = assays.of(cohort)
    if trained.pictured or found.pictured:
        return cohort
    if trained.tabular or model.order_only or _interchangeable(model, cohort):
        return inference.settled(cohort)
    own = _measurements(model, cohort)
    if not own.values.size:  # it lacks the panel, which is the truer cause
        return cohort
    if _can_be(model, own):
        if trained.scale is None and found.scale is None:
            return inference.settled(cohort if found.tabular else replace(own, assay=model.assay))
        relabelled = replace(inference.settled(own), assay=model.assay)
        # Two logs of the same numbers differ too little for the training data to choose.
        alike = trained.scale and found.scale and not trained.by_totals
        with np.errstate(all="ignore"):  # one of the two readings is wrong, and may overflow
            if alike or _as_close(model, panel_of(relabelled), panel_of(own)):
                return relabelled
    inference.require_clear(cohort)
    raise _other_unit(model, found.noun)


def as_own_sites(model: Measurement, cohort: Cohort) -> Cohort:
    """Read the sites of a model's regions in its assay, if they only seemed to be of another.

    Percentages and M-values that are named by position pass for expression.
    """
    if model.needed_regions and not assays.of(cohort).methylation and _can_be(model, cohort):
        return replace(inference.settled(cohort), assay=model.assay)
    return cohort


def is_on_training_scale(
    model: Measurement, cohort: Cohort, panel_of: Callable[[Cohort], Floats]
) -> bool:
    """Whether the cohort, read in the model's assay, has the panel about where training had it."""
    if not _can_be(model, cohort):
        return False
    with np.errstate(all="ignore"):  # the reading may be wrong, and overflow
        return _distance(model, panel_of(replace(cohort, assay=model.assay))) < _SAME_SCALE


def _measurements(model: Measurement, cohort: Cohort) -> Cohort:
    """Keep only the model's features of a table, whose other columns have other units."""
    if not assays.of(cohort).tabular:
        return cohort
    at = find_features(cohort.features.index, model.needs)
    at = np.unique(at[at >= 0])
    return replace(cohort, values=cohort.values[at], features=cohort.features.iloc[at])


def _can_be(model: Measurement, cohort: Cohort) -> bool:
    """Whether values that were read as another assay could be of the model's."""
    found = assays.of(cohort)
    if model.library and found.tabular:  # a sample's total would be over a sheet's columns
        return False
    told = found.evident and not inference.in_doubt(cohort)
    if told and (model.exact_assay or not (found.sequenced and assays.of(model).evident)):
        return False
    evidence = Evidence(cohort)
    return bool(np.isnan(evidence.low)) or assays.of(model).resembles(evidence)


def _as_close(model: Measurement, as_trained: Floats, as_found: Floats) -> bool:
    """Whether the panel, read in the model's assay, is not clearly further from training."""
    trained = _distance(model, as_trained)
    found = _distance(model, as_found)
    return not (2 * found < trained and found + _CLEARLY_CLOSER < trained)


def _distance(model: Measurement, panel: Floats) -> float:
    """How far the median marker's mean lies from its mean in training, in training SDs."""
    means = np.array(model.profile.means)
    sds = np.array(model.profile.sds)
    used = (sds > 0) & ~np.isnan(panel).all(axis=1)
    if not used.any():
        return np.inf
    return float(np.median(np.abs(np.nanmean(panel[used], axis=1) - means[used]) / sds[used]))
