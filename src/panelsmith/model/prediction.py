"""Scoring a cohort with a frozen model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.clinical import Covariate
from panelsmith.clinical.cells import known
from panelsmith.cohort import Cohort, by_key, column_key, find_column
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.alignment import failed_controls, lacking_types, panel_values
from panelsmith.model.flags import Flags
from panelsmith.model.origin import FIRST, origin_columns
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.placement import Placement, place
from panelsmith.model.plausibility import check_plausibility
from panelsmith.model.posterior import credible_bounds
from panelsmith.model.reads import Reads, check_reads, shallow_samples

MIN_COVERAGE = 0.8
"""The share of the panel, by weight, that a sample must have for a call."""

_MIN_WITHOUT_CALLS = 0.5  # platforms often lack part of a signature; under half, it is another

NO_CALL = "no call"
SIMULATED_MODEL = Notice("simulated", "The model was trained on simulated data.")


def least_coverage(model: PanelModel) -> float:
    """The share of the panel that a sample needs: less for a bare score than for a call."""
    return MIN_COVERAGE if model.decision.makes_calls else _MIN_WITHOUT_CALLS


def is_too_little(coverage: Floats | float, least: float = MIN_COVERAGE) -> Bools:
    """Whether a share of the panel is below the ``least``, by more than rounding."""
    return np.asarray(coverage < least - 1e-9)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The table that ``predict`` writes, raw scores (NaN for no call), the panel, and cautions.

    ``values`` are on the model's scale, and ``measured`` on that of their laboratory.
    """

    table: pd.DataFrame
    scores: Floats
    values: Floats
    measured: Floats
    notices: list[Notice]
    no_call_causes: str  # those of the notices that explain the no-calls, as one text


def predict(
    model: PanelModel,
    cohort: Cohort,
    reads: Mapping[int, Reads] = {},
    *,
    allow_shift: bool = False,
    laboratory: str | None = None,
) -> Prediction:
    """Give each sample its call or, in ``flag``, why it has none.

    ``reads`` has those of the model's data types that were sequenced, by their places among its
    ``measurements``.
    """
    ids = cohort.samples.index
    measured, notices = panel_values(model, cohort)
    covariates = covariate_terms(model, cohort.samples)
    flags = Flags(len(ids))
    for lacking, why in lacking_types(model, cohort):
        flags.withhold(lacking, why)
    for failed, why in failed_controls(model, cohort, allow_shift=allow_shift):
        flags.withhold(failed, why)
    precise = _without_shallow(model, measured, reads)
    placed = place(model, precise, cohort.samples, flags, named=laboratory, allow_shift=allow_shift)
    values = placed.apply(measured)
    notices += placed.notices
    for k, own in reads.items():
        data_type, places = model.measurements[k]
        same_call = partial(_same_call, model, placed, measured, np.nan_to_num(covariates), places)
        check_reads(data_type, own, measured[places], same_call, flags)
    if model.encoder:
        coverage: Floats = np.ones(len(ids))
        for row, sample in enumerate(ids):
            if emptiness := cohort.images[sample].emptiness:
                flags.withhold([row], emptiness)
    else:
        notices += check_plausibility(model, values, covariates, flags, allow_shift=allow_shift)
        notices += _absent_features(model, values)
        coverage = _check_coverage(model, values, flags)
    for covariate in model.covariates:
        _check_covariate(covariate, _column_of(covariate, cohort.samples), flags)

    covariates = np.nan_to_num(covariates)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = (_scores(model, values, covariates).T + placed.offset).T
    finite = np.isfinite(scores).reshape(len(ids), -1).all(axis=1) | flags.withheld
    flags.withhold(np.flatnonzero(~finite), "the score is not finite")
    scores[flags.withheld] = np.nan

    bounds = credible_bounds(model.scorer, model.decision, values, covariates)
    table = _calls(model, scores, bounds, flags.withheld)
    table.insert(0, "sample", ids)
    table = table.assign(coverage=coverage, flag=flags.column(), **_read_columns(reads))
    if placed.names is not None:
        table = table.assign(laboratory=placed.names)
    thin = values[:, is_too_little(coverage, least_coverage(model))]
    causes = [*flags.causes(ids), *_often_missing(model, thin)]
    notices += [*causes, *flags.cautions(ids)]
    if model.simulated:
        notices.append(SIMULATED_MODEL)
    return Prediction(
        table, scores, values, measured, notices, " ".join(each.message for each in causes)
    )


def _scores(model: PanelModel, values: Floats, covariates: Floats) -> Floats:
    if model.measures_scores:
        return values[0] if len(values) == 1 else values.T
    return model.scorer.score(values, covariates)


def _without_shallow(model: PanelModel, measured: Floats, reads: Mapping[int, Reads]) -> Floats:
    """Blank the values of samples with too few reads, whose noise would pass for another scale."""
    precise = measured.copy() if reads else measured
    for k, own in reads.items():
        data_type, places = model.measurements[k]
        precise[np.ix_(places, shallow_samples(data_type, own))] = np.nan
    return precise


def _same_call(
    model: PanelModel,
    placed: Placement,
    values: Floats,
    covariates: Floats,
    places: Ints,
    rows: Ints,
    others: Floats,
) -> Bools:
    """Whether the samples ``rows`` keep their calls if the markers at ``places`` are ``others``."""
    changed = values[:, rows]
    changed[places] = others
    scores = model.scorer.score(placed.apply(values[:, rows], rows), covariates[rows])
    return model.decision.agree(
        scores, model.scorer.score(placed.apply(changed, rows), covariates[rows])
    )


def _read_columns(reads: Mapping[int, Reads]) -> dict[str, Floats]:
    """The columns ``depth`` and, where it can be judged, ``conversion``: the worst of any type."""
    if not reads:
        return {}
    columns = {"depth": np.min([each.depth for each in reads.values()], axis=0)}
    unconverted = np.fmax.reduce([each.unconverted for each in reads.values()])
    if not np.isnan(unconverted).all():
        columns["conversion"] = 1 - unconverted
    return columns


def _calls(
    model: PanelModel, scores: Floats, bounds: dict[str, Floats], withheld: Bools
) -> pd.DataFrame:
    """The decision's columns, any credible ``bounds``, and ``call``; blank where ``withheld``."""
    table = model.decision.apply(np.nan_to_num(scores))
    call = table.columns[-1]
    for name, bound in bounds.items():
        table.insert(table.shape[1] - 1, name, bound)
    table = table.astype({call: object})
    table.loc[withheld] = np.nan
    return table.assign(call=table[call].fillna(NO_CALL))


def _check_coverage(model: PanelModel, values: Floats, flags: Flags) -> Floats:
    """Give each sample's share of the panel by weight, and withhold calls where it is too small.

    The flag names the columns of a table that the sample lacks.
    """
    weight = model.scorer.importance()
    missing = np.isnan(values)
    lost = weight @ missing / (weight.sum() or 1.0)
    if counts_pairs(model.scorer):  # a gap takes the partner's half of each pair with it
        lost *= 2
    coverage = (1 - lost).clip(min=0)
    least = least_coverage(model)
    why = f"less than {least:.0%} of the panel, by weight, was measured"
    columns = [
        k for measured, places in model.measurements if assays.of(measured).tabular for k in places
    ]
    for row in np.flatnonzero(is_too_little(coverage, least)).tolist():
        empty = [model.features[k] for k in columns if missing[k, row]]
        flags.withhold([row], why, f"it lacks {listing(empty, 3)}" if empty else "")
    return np.asarray(coverage)


def _check_covariate(covariate: Covariate, cells: pd.Series, flags: Flags) -> None:
    """Withhold the calls of samples whose cell is empty, or is nothing that the model can use."""
    unusable = np.isnan(covariate.encode(cells)).any(axis=1)
    filled = np.asarray(known(cells))
    flags.withhold(np.flatnonzero(unusable & ~filled), f"the covariate {cells.name!r} is missing")
    seen = listing(covariate.levels) or ("numbers" if covariate.kind == "number" else "stages")
    why = f"the covariate {cells.name!r} has a value unlike those of training, which were {seen}"
    for row in np.flatnonzero(unusable & filled).tolist():
        flags.withhold([row], why, f"it is {listing([cells.iloc[row]])}")


def _absent_features(model: PanelModel, values: Floats) -> Iterator[Notice]:
    lacking = np.flatnonzero(np.isnan(values).all(axis=1))
    if absent := [model.features[k] for k in lacking]:
        stand_in = "their means" if model.is_signature else "training medians"
        message = (
            f"The data lacks {len(absent):,} of the panel's {len(model.features):,} features "
            f"({listing(absent, 3)}), with {model.weight_shares[lacking].sum():.0%} of its weight; "
            f"{stand_in} stand in for them."
        )
        yield Notice("partial-coverage", message, items=tuple(absent))


def _often_missing(model: PanelModel, thin: Floats) -> Iterator[Notice]:
    """Name the markers whose gaps weigh most in the ``thin`` samples, which lack too much."""
    if model.features and thin.size:
        lost = model.weight_shares * np.isnan(thin).sum(axis=1)
        names = [model.features[k] for k in np.argsort(-lost, stable=True) if lost[k]]
        yield Notice("no-call", f"The markers whose gaps cost most calls are {listing(names, 3)}.")


def with_origin(found: Prediction, model: PanelModel, second: Prediction) -> Prediction:
    """Add the origins that the ``second`` step names for the samples that were detected.

    A detected sample whose origin cannot be named keeps its call, and ``flag`` says why.
    """
    assert model.origin is not None
    detected = (found.table["call"] == model.decision.class_names()[1]).to_numpy()
    named = origin_columns(second.table, model.origin.decision.class_names(), detected)
    unnamed = detected & named[FIRST].isna().to_numpy()
    named.loc[unnamed, FIRST] = NO_CALL
    flags = found.table["flag"].astype(object)
    flags = flags.mask(unnamed | (detected & flags.isna()), second.table["flag"])
    table = found.table.assign(flag=flags)
    at = list(table.columns).index("flag")
    table = pd.concat([table.iloc[:, :at], named, table.iloc[:, at:]], axis=1)
    notices = [
        replace(each, message=f"For the origin: {each.message}")
        for each in second.notices
        if each not in found.notices
    ]
    return replace(found, table=table, notices=[*found.notices, *notices])


def covariate_terms(model: PanelModel, samples: pd.DataFrame) -> Floats:
    """Encode the model's covariates (samples, terms); NaN where a cell cannot be used."""
    columns = by_key(samples)
    if absent := [c.name for c in model.covariates if column_key(c.name) not in columns]:
        raise InputError(
            f"The model also needs {listing(absent, 20)} for each sample. Give a sheet that has "
            "them with --samples; --rename can align a column's name."
        )
    terms = [each.encode(_column_of(each, samples)) for each in model.covariates]
    return np.hstack([np.empty((len(samples), 0)), *terms])


def _column_of(covariate: Covariate, samples: pd.DataFrame) -> pd.Series:
    return samples[find_column(samples, covariate.name, "The model")]
