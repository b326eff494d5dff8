"""Features that would score well and mean nothing: identifiers, and the outcome in other forms."""

import re

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort, column_key
from panelsmith.errors import Notice, listing
from panelsmith.learners.matrix import Matrix
from panelsmith.prepare.features import FeatureFilter, source_columns

_ID_ENDINGS = ("id", "index", "rownumber", "barcode", "accession")
_ENDPOINT = r"(os|dss|dfi|dfs|pfi|pfs|rfs|efs|dmfs)(status|event|ind|time|days|months|years)"
_FOLLOW_UP = re.compile(
    rf"{_ENDPOINT}+(cr|\d)?|os|dss|dfi|dfs|pfi|pfs|rfs|efs|dmfs|(dss|dfi|pfi)(cr|\d)"
    r"|.*(vitalstatus|followup|lastcontact|death|deceased|tumou?rstatus|cancerstatus|newtumou?r"
    r"|treatmentoutcome|survival).*|dead|died|censor(ed)?|recur(red|rence)?|relapsed?|progression"
    r"|[a-z]?time|(rfs|fu|surv)time"
)
_SAME_TIME = 0.25


def exclude_leaks(
    offer: FeatureFilter,
    cohort: Cohort,
    x: Matrix,
    coded: Ints,
    time: Floats | None,
    strata: Ints,
    named: bool,
) -> None:
    """``coded`` features hold whole numbers. Follow-up columns that were ``named`` may stay."""
    ids, table = cohort.features.index, assays.of(cohort).tabular
    copies, identifiers, later = np.zeros((3, len(ids)), bool)
    for feature, values in zip(coded, x.raw(coded), strict=True):
        copies[feature] = _recodes(values, strata)
        identifiers[feature] = table and _identifies(ids[feature], values)
    if table:
        columns = source_columns(cohort)
        for column in set(columns[columns != ids]):  # a category, whose levels may tell together
            levels = np.flatnonzero(columns == column)
            copies[levels] = _recodes(np.arange(len(levels)) @ x.raw(levels), strata)
        if not named:
            later = np.array([is_follow_up(name) for name in columns])
        if time is not None:
            later |= _repeats_time(x, time)
    for found, code, what in [
        (copies, "label-copy", "a copy of the outcome"),
        (identifiers, "identifier", "an identifier"),
        (later, "follow-up", "known only after follow-up"),
    ]:
        if (found & offer.keep).any():
            names = listing(source_columns(cohort)[found & offer.keep].unique(), 20)
            offer.notices.append(Notice(code, f"Left out as {what}: {names}."))
            offer.withdraw(found, what)


def is_follow_up(name: str) -> bool:
    """Whether a column's name says that it is known only after follow-up."""
    return bool(_FOLLOW_UP.fullmatch(column_key(name)))


def _recodes(values: Floats, strata: Ints) -> bool:
    """Whether each of a few codes goes with one stratum only."""
    present = ~np.isnan(values)
    levels = len(np.unique(values[present]))
    pairs = len(np.unique(np.column_stack([values, strata])[present], axis=0))
    few = levels <= max(min(12, present.sum() / 10), len(np.unique(strata)))
    return bool(
        few and levels == pairs and len(np.unique(strata[present])) > 1 and present.mean() > 0.5
    )


def _identifies(name: str, values: Floats) -> bool:
    """Whether a column of whole numbers counts the rows, or is named like an identifier."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < max(0.8 * len(values), 10):
        return False
    counts_rows = len(distinct) == len(values) and np.ptp(distinct) == len(values) - 1
    return column_key(name).endswith(_ID_ENDINGS) or bool(counts_rows)


def _repeats_time(x: Matrix, time: Floats) -> Bools:
    """Another endpoint's time is this one's, in some unit, where both end at the last visit."""
    found, run = np.zeros(len(x.rank), bool), max(int(_SAME_TIME * len(time)), 10)
    if len(np.unique(time)) < 20:  # so coarse that equal ratios arise by chance
        return found
    for features in x.blocks():
        values = x.raw(features)
        ratios = np.sort(np.log(np.where(values > 0, values, np.nan) / time))
        found[features] = (ratios[:, run:] - ratios[:, :-run] < 2e-3).any(axis=1)
    return found
