"""Telling from what a column holds that it names subjects who gave several samples."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtr

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import cells
from panelsmith.clinical.columns.batches import is_technical
from panelsmith.clinical.columns.names import names_identifiers, words_of
from panelsmith.cohort import value_key
from panelsmith.io.identifiers import SAMPLE

_PLACEHOLDER = re.compile(
    r"-+|\.|none|missing|unk(nown)?|not \w+|n\.?d\.?|nl|anonym\w*|pool(ed)?|blank|tbd|x{2,}"
    r"|(healthy|normal|control|ctrl|donor)s?( (donor|control)s?)?"
)
_FILLER_NUMBER = re.compile(r"0+|-\d+|9{3,}")
_CROWD = 100  # rows; no patient has so many where the others have a few
_FAR_MORE = 20  # times the rows of a patient who has many

# Samples that share one of these are alike too, but are different patients.
_NO_SUBJECT = re.compile(
    r"\b(array|chip|pool|well|position|box|rack|site|cohort|date|days?|months?|years?|time|age"
    r"|stage|grade|tnm|icd|morphology|histology|type|subtype|cluster|score|dose)\b"
)
_CATEGORY = re.compile(
    r"\b(organ|tissue|diagnosis|disease|cancer|tumou?r|drug|treatment|therapy|condition|group"
    r"|country|region|city|race|ethnicity|mutation|genotype)\b"
)
_DATE = (
    r"^\d{1,4}([-/.]\d\d?[-/.]|[- ]?[A-Za-z]{3}[- ]?)\d\d(\d\d)?([ T].*)?$"
    r"|^(19|20)\d\d[01]\d[0-3]\d$"
)
_VISIT_SUFFIX = r"^(.*\d.*?)[-_. ]([A-Za-z]*\d{0,2}[A-Za-z]?)$"

_LEAST_SUBJECTS = 12  # a column of fewer values is a category
_LEAST_BY_DESIGN = 8  # unless, as in an animal study, each has as many rows and one outcome
_LEAST_REPEATED = 5  # subjects with several rows, for a test of their likeness
_MOST_USUAL_ROWS = 25  # the median subject's; more is a site or a batch
_MOST_VISITS = 6  # likewise, where the values are words or parts of the samples' names
_UNEVEN = 4  # times the median; diagnoses and other categories have a few far commoner values
_LEAST_SHARE = 0.1  # of the variation, which is then the subject's own
_BY_CHANCE = 1e-5  # for one column, so that a sheet of a hundred rarely gives a false one
_TOP_ROWS = 20  # enough to see that a column holds fractions or words
_EDGE = 25  # columns; plain numbers deeper inside a wide table are its measurements
_MOST_FEATURES = 500  # this and the next bound the time of the test
_MOST_GROUPS = 2_000
_CLIP = 4  # SDs, so that one wild value does not decide


def placeholders(column: pd.Series) -> list[str]:
    """The values of a column of patients that several rows share because they name no one."""
    counts = column.value_counts()
    if len(counts) < _LEAST_SUBJECTS:
        return []
    many = counts.iloc[len(counts) // 10]
    serial = cells.matching(cells.strings(counts.index), r"\d").mean() > 0.9
    found = []
    for value, count in counts[counts > 1].items():
        key = value_key(value)
        unlike = serial and (not re.search(r"\d", key) or _FILLER_NUMBER.fullmatch(key))
        worded = _PLACEHOLDER.fullmatch(key) and (serial or len(key) != 2)  # else, initials
        if worded or (unlike and count > 2 * many) or count >= max(_CROWD, _FAR_MORE * many):
            found.append(str(value))
    return found


def subject_columns(
    samples: pd.DataFrame, profile: Floats, y: Floats
) -> Iterator[tuple[str, pd.Series]]:
    """The columns whose values recur as subjects do, in rows that are alike beyond chance.

    ``profile`` has each sample's measurements, and ``y`` its outcome.
    """
    outcomes = np.unique(y, axis=0, return_inverse=True)[1].ravel()
    for name in _candidates(samples):
        column = samples[name]
        # `study_id` is a patient's as often as a study's.
        if not _recurs(column) or (is_technical(column) and "study" not in words_of(name)):
            continue
        column = column.mask(column.isin(placeholders(column)))
        texts = cells.strings(column.dropna().unique())
        if cells.fractional(texts).any() or cells.matching(texts, _DATE).mean() > 0.5:
            continue
        numeric = not cells.parse_numbers(texts)[1].any()
        serial = cells.matching(texts, r"\d").mean() > 0.9
        codes = _sorted_codes(column, numeric=numeric)
        usual = _recurs_evenly(column, _MOST_USUAL_ROWS if serial else _MOST_VISITS)
        if not (usual or (serial and _by_design(codes, outcomes))):
            continue
        # A plain number may be a measurement that the outcome follows, such as another time.
        is_code = names_identifiers(name) or (serial and not numeric)
        if _rows_alike(codes, profile) or (is_code and _share_outcomes(codes, outcomes)):
            yield name, column


def subjects_in_ids(ids: pd.Index, profile: Floats) -> pd.Series | None:
    """Find subjects in the ids, such as ``P07`` of ``P07_visit2``, if their samples are alike."""
    if len(ids) < _LEAST_SUBJECTS or SAMPLE.match(ids[0]):
        return None
    parts = ids.to_series().str.extract(_VISIT_SUFFIX)
    stems = parts[0]
    if (
        parts[1].nunique() > _MOST_VISITS
        or not _recurs(stems)
        or not _recurs_evenly(stems, _MOST_VISITS)
    ):
        return None
    return stems if _rows_alike(_sorted_codes(stems, numeric=False), profile) else None


def _candidates(samples: pd.DataFrame) -> Iterator[str]:
    """The columns that neither their name nor their first cells show to be something else."""
    top = samples.iloc[:_TOP_ROWS].to_numpy(object).T
    texts = cells.strings(top.ravel())
    fractional = cells.fractional(texts).reshape(top.shape)
    worded = cells.matching(texts, r"[^\d.-]").reshape(top.shape)
    for place, name in enumerate(samples.columns):
        if fractional[place].any() or _NO_SUBJECT.search(words_of(name)):
            continue
        if _CATEGORY.search(words_of(name)) and not names_identifiers(name):
            continue
        at_edge = min(place, len(top) - 1 - place) < _EDGE
        if at_edge or worded[place].any() or names_identifiers(name):
            yield name


def _recurs(column: pd.Series) -> bool:
    """Whether there are enough values, and enough repeated ones, for them to be subjects."""
    counts = np.bincount(pd.factorize(column)[0] + 1)[1:]
    return len(counts) >= _LEAST_BY_DESIGN and (counts > 1).sum() >= _LEAST_REPEATED


def _recurs_evenly(column: pd.Series, most: int) -> bool:
    """Whether values recur about equally often, and the usual one at ``most`` so many times."""
    counts = column.value_counts().to_numpy()
    repeated = counts[counts > 1]
    if len(repeated) < _LEAST_REPEATED or len(counts) < _LEAST_SUBJECTS:
        return False
    usual = np.median(repeated)
    held_by_common = repeated[repeated > _UNEVEN * usual].sum()
    return bool(usual <= most and 4 * held_by_common <= counts.sum())


def _by_design(codes: Ints, outcomes: Ints) -> bool:
    """Whether every value has about as many rows, and one outcome."""
    sizes = np.bincount(codes[codes >= 0])
    if len(sizes) < _LEAST_BY_DESIGN:
        return False
    return bool(sizes.max() <= 2 * sizes.min() and len(_pairs(codes, outcomes)) == len(sizes))


def _pairs(codes: Ints, outcomes: Ints) -> Ints:
    """The distinct pairs of a value and an outcome."""
    return np.unique(np.column_stack([codes, outcomes])[codes >= 0], axis=0)


def _sorted_codes(column: pd.Series, *, numeric: bool) -> Ints:
    """Each row's place among the sorted values; -1 without one."""
    keys = cells.parse_numbers(cells.strings(column), kind="float64")[0] if numeric else column
    return np.asarray(pd.factorize(keys, sort=True)[0])


def _rows_alike(codes: Ints, profile: Floats) -> bool:
    """Whether rows of one value are closer to each other than to rows of the next value.

    The comparison is with the next value, since patients of one age are alike too, but hardly more
    than patients a year apart.
    """
    rows = np.flatnonzero((codes >= 0) & (codes < _MOST_GROUPS))
    rows = rows[np.argsort(codes[rows], stable=True)]
    values = profile[rows, :_MOST_FEATURES]
    sizes = np.bincount(codes[rows])
    starts = np.cumsum(sizes) - sizes
    # In a table, the column's own levels are among the features, and prove nothing.
    fixed = (values == np.repeat(values[starts], sizes, axis=0)).all(axis=0)
    indicator = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
    values = values.compress(~(fixed & indicator), axis=1)
    limit = _CLIP * values.std(axis=0)
    values = values.clip(-limit, limit).astype(float)
    means = np.add.reduceat(values, starts) / sizes[:, None]
    spread = np.add.reduceat((values**2).sum(axis=1), starts) / sizes - (means**2).sum(axis=1)
    # Mean squared distances, between the rows of neighbouring values and among those of one.
    to_next = (np.diff(means, axis=0) ** 2).sum(axis=1) + spread[1:] + spread[:-1]
    between = (np.append(to_next, to_next[-1]) + np.insert(to_next, 0, to_next[0])) / 2
    repeated = sizes > 1
    within = 2 * spread[repeated] * sizes[repeated] / (sizes[repeated] - 1)
    gaps = between[repeated] - within
    if len(gaps) < _LEAST_REPEATED or gaps.mean() <= _LEAST_SHARE * 2 * values.var(axis=0).sum():
        return False
    error = max(gaps.std(ddof=1) / np.sqrt(len(gaps)), 1e-12)
    return bool(stdtr(len(gaps) - 1, -gaps.mean() / error) < _BY_CHANCE)


def _share_outcomes(codes: Ints, outcomes: Ints) -> bool:
    """Whether each value has a few rows of one outcome, more often than chance would give."""
    named = codes >= 0
    sizes = np.bincount(codes[named])
    pairs = _pairs(codes, outcomes)
    if len(pairs) > len(sizes) or np.median(sizes) > _MOST_VISITS:
        return False
    shares = np.bincount(outcomes[named]) / named.sum()
    by_chance = shares[pairs[:, 1]] ** (sizes - 1)
    return bool(np.log(by_chance).sum() < np.log(_BY_CHANCE))
