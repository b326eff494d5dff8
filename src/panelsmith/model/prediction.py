"""Scoring a cohort with a frozen model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, by_key, column_key, find_column
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model.alignment import panel_values
from panelsmith.model.decisions import BinaryDecision
from panelsmith.model.fusion import lacking_types
from panelsmith.model.origin import FIRST, origin_columns, origins_of
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.posterior import credible_bounds
from panelsmith.model.screening import Findings, screen

MIN_COVERAGE = 0.8
NO_CALL = "no call"
_THIN = f"less than {MIN_COVERAGE:.0%} of the panel, by weight, was measured"
_INCOMPLETE = "a covariate is missing, or has a value that training never saw"


@dataclass(frozen=True, eq=False)
class Prediction:
    """The table that ``predict`` writes, raw scores (NaN for no call), the panel, and cautions."""

    table: pd.DataFrame
    scores: Floats
    values: Floats
    notices: list[Notice]


def predict(
    model: PanelModel, cohort: Cohort, encoded: Floats | None = None, *, allow_shift: bool = False
) -> Prediction:
    """Each sample's call, or in ``flag`` why it has none. Images come ``encoded``."""
    values, notices = panel_values(model, cohort) if encoded is None else (encoded, [])
    covariates = covariate_terms(model, cohort.samples)
    ids = cohort.samples.index
    if encoded is None:
        findings = screen(model, values, covariates, allow_shift=allow_shift)
    else:
        empty = [cohort.images[sample].emptiness or "" for sample in ids]
        findings = Findings(empty, [""] * len(ids), [])
    notices += findings.notices
    weight = model.scorer.importance()
    measured = ~np.isnan(values)
    coverage = (1 - weight @ ~measured / (weight.sum() or 1.0)).clip(min=0)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = model.scorer.score(values, np.nan_to_num(covariates))
    lacking = lacking_types(model, cohort)
    reasons = np.where(lacking == "", np.array(findings.reasons, object), lacking)
    for which, why in [
        (coverage < MIN_COVERAGE - 1e-9, _THIN),
        (np.isnan(covariates).any(axis=1), _INCOMPLETE),
        (~np.isfinite(scores).reshape(len(ids), -1).all(axis=1), "the score is not finite"),
    ]:
        reasons[which & (reasons == "")] = why
    uncalled = reasons != ""
    scores[uncalled] = 0.0
    table = model.decision.apply(scores)
    bounds = credible_bounds(model.scorer, model.decision, values, np.nan_to_num(covariates))
    for name, bound in bounds.items():
        table.insert(table.shape[1] - 1, name, bound)
    table = table.astype({table.columns[-1]: object})
    table.loc[uncalled] = np.nan
    table["call"] = table[table.columns[-1]].fillna(NO_CALL)
    table.insert(0, "sample", cohort.samples.index)
    scores[uncalled] = np.nan

    if absent := [model.features[k] for k in np.flatnonzero(~measured.any(axis=1))]:
        message = (
            f"The data lacks {len(absent):,} of the panel's {len(model.features):,} features "
            f"({listing(absent, 3)}); training medians stand in for them."
        )
        notices.append(Notice("partial-coverage", message))
    for why in dict.fromkeys(reasons[uncalled]):
        notices.append(Notice("no-call", f"No call for {listing(ids[reasons == why], 3)}: {why}."))
    flags = np.array(
        [": ".join(filter(None, parts)) for parts in zip(reasons, findings.flags, strict=True)],
        object,
    )
    if len(flagged := ids[(flags != "") & ~uncalled]):
        message = (
            f"{listing(flagged, 3)}: a value lies far outside the range of training. That may be "
            "the disease or a slip; the column 'flag' names it."
        )
        notices.append(Notice("extreme-value", message))
    if model.simulated:
        notices.append(Notice("simulated", "The model was trained on simulated data."))
    table = table.assign(coverage=coverage, flag=np.where(flags == "", np.nan, flags))
    found = Prediction(table, scores, values, notices)
    if model.origin is None:
        return found
    return _with_origin(found, model, predict(model.origin, cohort, allow_shift=allow_shift))


def _with_origin(found: Prediction, model: PanelModel, second: Prediction) -> Prediction:
    """A detected sample whose origin cannot be named keeps its call, and ``flag`` says why."""
    assert isinstance(model.decision, BinaryDecision)
    assert model.origin is not None
    detected = (found.table["call"] == model.decision.positive).to_numpy()
    named = origin_columns(second.table, origins_of(model.origin.decision), detected)
    unnamed = detected & named[FIRST].isna().to_numpy()
    named.loc[unnamed, FIRST] = NO_CALL
    flags = found.table["flag"].astype(object)
    flags = flags.mask(unnamed | (detected & flags.isna()), second.table["flag"])
    table = found.table.drop(columns="flag").join(named).assign(flag=flags)
    notices = [
        Notice(each.code, f"For the origin: {each.message}")
        for each in second.notices
        if each not in found.notices
    ]
    return replace(found, table=table, notices=[*found.notices, *notices])


def covariate_terms(model: PanelModel, samples: pd.DataFrame) -> Floats:
    """Of shape (samples, terms), as the model's scorer takes them."""
    known = by_key(samples)
    if absent := [c.name for c in model.covariates if column_key(c.name) not in known]:
        raise InputError(
            f"The model also needs {listing(absent, 20)} for each sample. Give a sheet that has "
            "them with --samples; --rename can align a column's name."
        )
    columns = [
        c.encode(samples[find_column(samples, c.name, "The model")]) for c in model.covariates
    ]
    return np.hstack([np.empty((len(samples), 0)), *columns])
