"""Bringing new samples to a model's scale, by the laboratory that they come from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import STUDY, by_key, column_key, value_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.adaptation import LEAST_SAMPLES, Laboratory
from panelsmith.model.anchors import RECALIBRATE, is_blood_like
from panelsmith.model.flags import Flags
from panelsmith.model.laboratories import OTHER_SCALE, WORTH_ADAPTING, Match, match
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.population import Population

UNTRUSTED = "untrusted-cut-off"
ADAPT = (
    "If they come from another laboratory or platform, 'panelsmith adapt MODEL DATA' learns its "
    f"scale from about 20 samples, without their outcomes. {RECALIBRATE}"
)
_IMPLAUSIBLE = (
    "the markers together are unlike those of any patient in training, as on another "
    "laboratory's scale; see 'panelsmith adapt'"
)
_AMBIGUOUS = "it fits several of the model's laboratories, whose calls differ; give --laboratory"
_AS_LIKELY = 6.0  # a difference in deviance: the other laboratory is a twentieth as likely, or more
_OTHER_VALUES = 1.0  # SDs, by which two laboratories' scales must differ for a choice to matter


@dataclass(frozen=True, eq=False)
class Placement:
    """Each value's ``shift`` and ``scale`` (markers, samples), and each score's ``offset``.

    ``names`` has each sample's laboratory, where the model has several.
    """

    shift: Floats
    scale: Floats
    offset: Floats
    names: np.ndarray | None = None
    notices: list[Notice] = field(default_factory=list)

    def apply(self, values: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Bring the measured values of the samples ``rows`` to the model's scale."""
        return np.asarray(self.shift[:, rows] + self.scale[:, rows] * values)


def by_laboratory(model: PanelModel, samples: pd.DataFrame) -> dict[str, Ints]:
    """Group the rows by the column of studies; without one they are all of one, without a name."""
    columns = by_key(samples)
    column = columns.get(column_key(model.study_column or STUDY), columns.get(STUDY))
    if column is None:
        return {"": np.arange(len(samples))}
    names = samples[column].fillna("").astype(str)
    return dict(names.groupby(names.to_numpy()).indices)


def place(
    model: PanelModel,
    values: Floats,
    samples: pd.DataFrame,
    flags: Flags,
    *,
    named: str | None,
    allow_shift: bool,
) -> Placement:
    """Find the laboratory of each sample, unless it is ``named``, and check that it fits.

    Raises
    ------
    InputError
        If the samples of a study are on no scale that the model knows, unless ``allow_shift``.
    """
    known = _laboratory_named(model, named) if named else model.laboratories
    shift = np.broadcast_to(0.0, values.shape)
    placement = Placement(shift, shift + 1, np.zeros(len(samples)))
    if (population := model.population) is None:
        return placement
    names = np.empty(len(samples), object) if len(model.laboratories) > 1 else None
    placement = Placement(shift.copy(), placement.scale, placement.offset, names)
    measured = values[population.markers]
    refuse = not (allow_shift or model.harmonizer)  # --harmonize is the user's own way across
    for name, study in by_laboratory(model, samples).items():
        too_few = len(study) < LEAST_SAMPLES
        for rows in study[:, None] if too_few else [study]:
            if is_blood_like(model, values[:, rows]):
                continue
            found = match(population, known, measured[:, rows], name)
            _put_on_scale(placement, population, found.laboratory, rows)
            ambiguous = too_few and len(known) > 1 and not model.encoder  # an image gets a score
            if ambiguous and value_key(found.laboratory.name) != value_key(name):
                _check_choice(model, known, found, values, rows, flags)
            if not population.judges:
                continue
            if too_few and not allow_shift:
                distance = population.distances(found.laboratory.apply(measured[:, rows]))
                flags.withhold(rows[distance > population.farthest], _IMPLAUSIBLE)
            placement.notices.extend(_judge_scale(found, name, refuse=refuse))
            placement.notices.extend(cut_off_cautions(found.laboratory))
    placement.notices[:] = dict.fromkeys(placement.notices)
    return placement


def _laboratory_named(model: PanelModel, name: str) -> list[Laboratory]:
    if found := [each for each in model.laboratories if value_key(each.name) == value_key(name)]:
        return found
    known = listing([each.name for each in model.laboratories], 20) or "only that of its training"
    raise InputError(f"--laboratory {name!r} is unknown to the model, which has {known}. {ADAPT}")


def _put_on_scale(placement: Placement, population: Population, to: Laboratory, rows: Ints) -> None:
    cells = np.ix_(np.array(population.markers), rows)
    placement.shift[cells] = np.array(to.shift)[:, None]
    placement.scale[cells] = np.array(to.scale)[:, None]
    placement.offset[rows] = to.offset
    if placement.names is not None:
        placement.names[rows] = to.name


def _check_choice(
    model: PanelModel,
    known: list[Laboratory],
    found: Match,
    values: Floats,
    row: Ints,
    flags: Flags,
) -> None:
    """Withhold a patient's call if another laboratory fits nearly as well, and would change it."""
    population = model.population
    assert population is not None
    no_covariates = np.zeros((1, sum(len(each.terms) for each in model.covariates)))

    def seen_from(laboratory: Laboratory) -> Floats:
        seen = values[:, row]
        seen[population.markers] = laboratory.apply(seen[population.markers])
        return seen

    own = seen_from(found.laboratory)
    for k in np.flatnonzero(found.deviances < found.deviances.min() + _AS_LIKELY):
        other = seen_from(known[k])
        gap = np.nan_to_num((other - own)[population.markers, 0] / population.sds)
        scores = (model.scorer.score(each, no_covariates) for each in (own, other))
        if np.sqrt(np.mean(gap**2)) > _OTHER_VALUES and not model.decision.agree(*scores).all():
            flags.withhold(row, _AMBIGUOUS)


def _judge_scale(found: Match, name: str, *, refuse: bool) -> list[Notice]:
    """Refuse samples on another scale, and warn of those that are somewhat off."""
    if found.misfit < WORTH_ADAPTING:
        return []
    samples = f"The study {name!r}" if name else "The data"
    scale = f"the scale of {found.laboratory.name}"
    if value_key(found.laboratory.name) == value_key(name):
        scale = "the scale that the model holds under that name"
    finding = (
        f"{samples} is not on {scale}: its values are off by {found.misfit:.1f} SDs, which no mix "
        "of patients explains."
    )
    if found.misfit < OTHER_SCALE or not refuse:
        return [Notice("changed-scale", f"{finding} The cut-off may not hold. {ADAPT}")]
    raise InputError(
        f"{finding} Calls would be wrong. {ADAPT} If the values are right as they are, "
        "--allow-shift scores them."
    )


def cut_off_cautions(laboratory: Laboratory) -> list[Notice]:
    """Warn where a laboratory's scale was learned too loosely for the cut-off to hold."""
    if laboratory.trusted:
        return []
    if laboratory.basis == "controls":
        cause = f"{laboratory.n_samples:,} controls are too few to fix its scale. Add controls"
    else:
        cause = (
            "without outcomes, its mix of classes cannot be told well enough from a shift of "
            "scale. Adapt on more samples, or on known controls with --controls"
        )
    message = (
        f"The cut-off cannot be trusted in {laboratory.name}: {cause}, or set the cut-off anew "
        "with recalibrate --keep-weights. The ranking of patients is not affected."
    )
    return [Notice(UNTRUSTED, message)]
