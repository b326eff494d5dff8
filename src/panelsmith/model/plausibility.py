"""Holding new values against those of training, before any call is made on them."""

from dataclasses import dataclass

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools, Floats
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.anchors import other_specimen, rest_at_zero
from panelsmith.model.flags import Flags
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.placement import ADAPT
from panelsmith.model.ranges import PlausibleLimits

_FAR_OFF = "most of the panel lies far outside the range of training"
_NEGATIVE = "a value is negative, which that marker cannot be"
_EXTREME = Notice(
    "extreme-value",
    "a value lies far outside the range of training. That may be the disease or a slip; the "
    "column 'flag' names it.",
)

# A scale has changed if a quarter of the file lies outside a marker's usual limits, and some of
# it outside all that training saw. Up to four patients may be extreme through their disease.
_SHIFTED_SHARE = 0.25
_LEAST_SHIFTED = 5
_UNSEEN_SHARE = 0.05
_LEAST_UNSEEN = 3
# Between laboratories a few features of a matrix always move. That stops the run only if they
# move the panel by this many SDs, as a mean over its markers by weight. Between two public
# studies of plasma RNA that figure reaches 0.9.
_MATERIAL_SDS = 1.5
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class _Checked:
    """Named values (markers, samples) with their limits; ``weight`` is each one's share."""

    names: list[str]
    values: Floats
    limits: PlausibleLimits
    weight: Floats
    own_units: bool
    at_zero: bool = False  # most samples have none of them, and any amount may be the disease


def check_plausibility(
    model: PanelModel, values: Floats, covariates: Floats, flags: Flags, *, allow_shift: bool
) -> list[Notice]:
    """Check the panel's ``values`` (features, samples) and the ``covariates`` (samples, terms).

    What is odd in single samples goes into ``flags``; the notices are about the whole file.

    Raises
    ------
    InputError
        If the scale of a marker has changed across the file, unless ``allow_shift``.
    """
    markers = _markers(model, values)
    if not (parts := [*markers, *_covariates(model, covariates)]):
        return []
    notices = _changed_scales(parts, allow_shift=allow_shift)
    _flag_samples(parts, sum(len(each.names) for each in markers), flags, allow_shift=allow_shift)
    for measured, places in model.measurements:
        notices += other_specimen(measured, values[places])
    return notices


def is_off_scale(model: PanelModel, values: Floats) -> bool:
    """Tell whether the markers that share a unit lie so far off that a file would be refused."""
    return any(_changes(part)[1] for part in _markers(model, values) if not part.own_units)


def _markers(model: PanelModel, values: Floats) -> list[_Checked]:
    """List each data type's markers, with their limits."""
    weight = model.weight_shares
    return [
        _Checked(
            [model.features[k] for k in places],
            values[places],
            _plausible_limits(measured, values.shape[1]),
            weight[places],
            assays.of(measured).tabular,
            measured.anchored or rest_at_zero(measured, values[places]),
        )
        for measured, places in model.measurements
        if not measured.order_only
    ]


def _flag_samples(
    parts: list[_Checked], n_markers: int, flags: Flags, *, allow_shift: bool
) -> None:
    """Withhold the call for an impossible value, or if most of the panel is extreme."""
    names = [name for part in parts for name in part.names]
    every = np.vstack([part.values for part in parts])
    typical = np.concatenate([part.limits.typical for part in parts])
    impossible = every < np.concatenate([part.limits.floor for part in parts])[:, None]
    extreme = np.vstack([part.limits.plausible.outside(part.values) for part in parts])
    extreme[np.concatenate([np.full(len(part.names), part.at_zero) for part in parts])] = False
    n_extreme = extreme[:n_markers].sum(axis=0)
    far_off = (n_extreme > 1) & (2 * n_extreme > (~np.isnan(every[:n_markers])).sum(axis=0))

    def described(which: Bools, sample: int) -> str:
        found = np.flatnonzero(which[:, sample])
        texts = [
            f"{names[k]} is {every[k, sample]:.4g} (typically {typical[k]:.3g})"
            for k in found[:_MOST_NAMED]
        ]
        if len(found) > _MOST_NAMED:
            texts.append(f"and {len(found) - _MOST_NAMED:,} more")
        return ", ".join(texts)

    for sample in np.flatnonzero((extreme | impossible).any(axis=0)).tolist():
        if impossible[:, sample].any():
            flags.withhold([sample], _NEGATIVE, described(impossible, sample))
        elif far_off[sample] and not allow_shift:
            flags.withhold([sample], _FAR_OFF, described(extreme, sample))
        else:
            flags.note(sample, f"extreme: {described(extreme, sample)}", _EXTREME)


def _plausible_limits(measured: Measurement, n_samples: int) -> PlausibleLimits:
    profile = measured.profile
    as_measured = assays.of(measured).tabular and not measured.harmonizer
    if profile.ranges is not None:
        return PlausibleLimits.of_ranges(profile.ranges, n_samples, tabular=as_measured)
    effect = np.abs(profile.effects).max(axis=0)
    moments = np.array(profile.means), np.array(profile.sds)
    return PlausibleLimits.of_moments(*moments, effect, tabular=as_measured)


def _covariates(model: PanelModel, covariates: Floats) -> list[_Checked]:
    """List the covariates that are numbers, with their limits; format 1 has none."""
    if not (ranges := model.profile.covariate_ranges):
        return []
    terms = [term for covariate in model.covariates for term in covariate.terms]
    numeric = [terms.index(each.name) for each in model.covariates if each.kind == "number"]
    limits = PlausibleLimits.of_ranges(ranges, len(covariates), tabular=True)
    weight = np.full(len(numeric), 1 / len(numeric))
    return [_Checked([terms[k] for k in numeric], covariates.T[numeric], limits, weight, True)]


def _changed_scales(parts: list[_Checked], *, allow_shift: bool) -> list[Notice]:
    """Name the markers whose scale has changed across the file; refuse it if that matters."""
    changes = list(map(_changes, parts))
    if not (found := [text for texts, _ in changes for text in texts]):
        return []
    more = f"; and {len(found) - _MOST_NAMED:,} more" if found[_MOST_NAMED:] else ""
    finding = f"The data is not on the scale of training: {'; '.join(found[:_MOST_NAMED])}{more}."
    if any(material for _, material in changes) and not allow_shift:
        raise InputError(
            f"{finding} Calls would be wrong. Give the values in the unit and scale that the model "
            f"was trained on. {ADAPT} If they are right as they are, --allow-shift scores them."
        )
    return [Notice("changed-scale", finding, tuple(found))]


def _changes(part: _Checked) -> tuple[list[str], bool]:
    """Describe each marker whose scale has changed, and tell whether together they matter."""
    if part.at_zero:
        return [], False
    changed = np.flatnonzero(_has_changed(part.values, part.limits) & (part.weight > 0))
    found = []
    moved = 0.0
    for k in changed[np.argsort(-part.weight[changed], kind="stable")]:
        low, median, high = np.nanquantile(part.values[k], [0.1, 0.5, 0.9])
        typical = part.limits.typical[k]
        moved += part.weight[k] * abs(median - typical) / (part.limits.sd[k] or np.inf)
        found.append(
            f"{listing([part.names[k]])} is mostly {low:.3g} to {high:.3g} here, and was "
            f"typically {typical:.3g}"
        )
    return found, bool(found) and (part.own_units or moved >= _MATERIAL_SDS)


def _has_changed(values: Floats, limits: PlausibleLimits) -> Bools:
    """For each marker, whether much of the file lies beyond one end of its usual values."""
    values = np.where(limits.has_zeros[:, None] & (values == 0), np.nan, values)
    n = (~np.isnan(values)).sum(axis=1)
    enough_shifted = np.maximum(_SHIFTED_SHARE * n, np.minimum(n, _LEAST_SHIFTED))
    unseen_share = np.maximum(limits.unseen_share, _UNSEEN_SHARE)
    enough_unseen = np.maximum(unseen_share * n, _LEAST_UNSEEN)
    changed = np.zeros(len(values), bool)
    for shifted, unseen in [
        (limits.usual.below(values), limits.seen.below(values)),
        (limits.usual.above(values), limits.seen.above(values)),
    ]:
        changed |= (shifted.sum(axis=1) >= enough_shifted) & (unseen.sum(axis=1) >= enough_unseen)
    return changed
