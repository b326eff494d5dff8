"""Numbers such as -999 that may stand for a missing value. No label is looked at."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import CELLS_AT_ONCE, Floats, Ints, spans
from panelsmith.assays.columns import COLUMN
from panelsmith.clinical import numbers
from panelsmith.cohort import Cohort, column_key, find_features
from panelsmith.io.missing import CODES, spelled
from panelsmith.model.measurement import Measurement
from panelsmith.prepare.doubts import MOST_NAMED, Doubt, typed

_NEAR = 10  # values on either side of a code, with whose counts its own is compared
_SPIKE = 5  # times their mean count
_LONE_GAP = 5  # ranges of the other values; a skewed count can reach 99 or 999 once
_FEW_COLUMNS = 3  # for so many, the message spells out a flag each

ColumnsByCode = dict[float, list[str]]
"""The columns in which each code stands out."""


def code_doubts(
    cohort: Cohort,
    features: Ints,
    columns: pd.DataFrame,
    settled: Container[str],
    known: Floats | None = None,
) -> Iterator[Doubt]:
    """Ask about the codes that stand out in a cohort's ``features``, or in sample ``columns``.

    ``known`` has a row of ordinary values for each of the features, as training saw them. With it
    a file of one patient can be judged. The user has vouched for the ``settled`` names.
    """
    found: ColumnsByCode = defaultdict(list)
    if COLUMN in cohort.features or known is not None:
        _find_in_table(cohort, features, known, found)
    elif not cohort.images and len(features):
        _find_in_matrix(cohort, features, found)
    for name, cells in columns.items():
        for code in _standing_out(numbers(cells)):
            found[code].append(str(name))
    for code, names in sorted(found.items()):
        if unsettled := tuple(name for name in dict.fromkeys(names) if name not in settled):
            yield _doubt(spelled(code), unsettled)


def new_code_doubts(
    model: Measurement, cohort: Cohort, columns: Iterable[str], settled: Container[str]
) -> Iterator[Doubt]:
    """Ask about the codes in what a frozen model reads of a new cohort, and in ``columns``."""
    at = find_features(cohort.features.index, list(model.needs))
    known = None
    if assays.of(model).tabular and not model.harmonizer:
        means = pd.Series(model.profile.means, model.features, float).reindex(list(model.needs))
        sds = pd.Series(model.profile.sds, model.features, float).reindex(means.index)
        known = np.column_stack([means - sds, means + 2 * sds])[at >= 0]  # most are skewed upwards
    wanted = set(map(column_key, columns))
    present = [name for name in cohort.samples if column_key(name) in wanted]
    return code_doubts(cohort, at[at >= 0], cohort.samples[present], settled, known)


def _doubt(code: str, names: tuple[str, ...]) -> Doubt:
    remedy = f"If it marks a missing value, give --missing {code}"
    if len(names) <= _FEW_COLUMNS:
        alone = " ".join(typed("--missing", [f"{name}={code}"]) for name in names)
        remedy += f" (for all columns) or {alone}"
    remedy += f"; if it was measured, give {typed('--keep', names[:MOST_NAMED])}"
    return Doubt(names, f"{code} stands apart from the other values", remedy)


def _find_in_table(
    cohort: Cohort, features: Ints, known: Floats | None, found: ColumnsByCode
) -> None:
    """Add the codes of a table to ``found``. Each column has a scale of its own."""
    values = cohort.values[features]
    for k in np.flatnonzero(np.isin(values, CODES).any(axis=1)):
        for code in _standing_out(values[k], () if known is None else known[k]):
            found[code].append(cohort.features.index[features[k]])


def _find_in_matrix(cohort: Cohort, features: Ints, found: ColumnsByCode) -> None:
    """Add the codes of a matrix to ``found``: those beyond all of its other values."""
    few = len(features) * len(cohort.samples) <= CELLS_AT_ONCE
    if few and not np.isin(cohort.values[features], CODES).any():  # spares a pass over the disk
        return
    ends = np.empty((2, len(cohort.features)), np.float32)
    for span in spans(cohort.values):
        values = cohort.values[span]
        ends[:, span] = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if not np.isin([np.fmin.reduce(ends[0]), np.fmax.reduce(ends[1])], CODES).any():
        return
    ordinary = []
    for span in spans(cohort.values):
        values = cohort.values[span]
        rest = values[~np.isin(values, CODES) & ~np.isnan(values)]
        if len(rest):
            ordinary += [rest.min(), rest.max()]
    for code in CODES[np.isin(CODES, ends)] if ordinary else ():
        if _beyond(float(code), np.array(ordinary), int((ends == code).sum())):
            holding = features[(ends[:, features] == code).any(axis=0)]
            if len(holding):
                found[float(code)] += list(cohort.features.index[holding])


def _standing_out(values: Floats, known: Iterable[float] = ()) -> Iterator[float]:
    """The codes among a column's values that do not fit the others, or those ``known``."""
    values = values[~np.isnan(values)].astype(np.float32)
    coded = np.isin(values, CODES)
    others = values[~coded]
    if len(others) < 2 * _NEAR:
        others = np.append(others, [value for value in known if not np.isnan(value)])
    if not len(others):
        return
    for code, count in zip(*np.unique(values[coded], return_counts=True), strict=True):
        if _beyond(float(code), others, count) or _spikes(float(code), others, count):
            yield float(code)


def _beyond(code: float, others: Floats, count: int) -> bool:
    """Whether a code that occurs ``count`` times lies well outside the range of the ``others``."""
    low = float(others.min())
    high = float(others.max())
    if code == -1:  # usual among scores, copy numbers and logarithms, but not among ages
        return low > _NEAR
    if code < 0 <= low:
        return True
    gap = max(low - code, code - high)
    if count > 1:
        return gap > (high - low) / 2
    could_be_count = code > 0 and not (others % 1).any()
    return gap > (high - low) * (_LONE_GAP if could_be_count else 1)


def _spikes(code: float, others: Floats, count: int) -> bool:
    """Whether a code within the range is far commoner than the values around it.

    99 is not judged so, since percentages heap there.
    """
    if abs(code) < 100 or count < max(_SPIKE, len(others) / 100):
        return False
    distinct, counts = np.unique(others, return_counts=True)
    at = np.searchsorted(distinct, code)
    return bool(count >= _SPIKE * counts[max(at - _NEAR, 0) : at + _NEAR].mean())
