"""Tables from a PCR: telling one, its ways of writing no amplification, and its replicate wells."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats
from panelsmith.assays import marks
from panelsmith.assays.detection import look_like_cycles
from panelsmith.assays.evidence import names_assay
from panelsmith.assays.marks import Mark, Side
from panelsmith.assays.pcr import CONTROL_GENE, MANY_NEGATIVES
from panelsmith.cohort import PATIENT, Assay, Cohort, column_key
from panelsmith.errors import Notice
from panelsmith.io.identifiers import FEATURE
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.missing import blank_values

OF_A_WELL = re.compile(r"(?i)(tech(nical)?[ _.]?)?(rep(licate)?|well)([ _.]?(no|nr|id|position))?")
"""The names of columns that tell a sample's replicate wells apart."""

_REPLICATE = re.compile(r"(?i)(#\d+|[ _.-]+rep(licate)?[ _.-]?\d+)$")
_CODES = (-1, 0, 99, 999)  # that instruments and people write for no amplification
_RUN_LENGTHS = (40, 45, 50)  # others write the number of cycles that were run
_MOST_TARGETS = 100  # with more, only a name or a word tells cycles from other logs
_LATE_CYCLE = 30  # as a median; log2 ion counts, which also have gaps, lie lower
_LEAST_CONTROL_COPIES = 100  # which no percentage or logarithm passes
_LAST_SURE_CYCLE = 33  # 30 copies or more, which no well misses by chance
_ENOUGH_TO_TELL = 10  # wells
_STRAY_SHARE = 0.2


def pcr_assay(values: Floats, ids: Sequence[str | None], name: str, hints: Hints) -> Assay | None:
    """Tell whether the first ``values`` (targets, samples) of a table are cycles or copies."""
    numbers = values[np.isfinite(values)]
    control = np.array([is_control(each or "", hints) for each in ids], bool)
    placed = all(FEATURE.match(each or "") for each in np.array(ids, object)[~control])
    if not len(numbers):
        return hints.pcr if values.size else None
    if _may_be_cycles(numbers, expected=hints.pcr == "ct"):
        told = hints.pcr == "ct" or names_assay(name, assays.named("ct").words)
        return "ct" if told or _show_cycles(values, control, placed=placed) else None
    if numbers.min() < 0 or (numbers.min() > 0 and numbers.max() < 1):
        return None
    if hints.pcr == "copies" or names_assay(name, assays.named("copies").words):
        return "copies"
    return "copies" if _show_copies(values, control, ids) else None


def is_control(name: str, hints: Hints) -> bool:
    """Whether a target is a reference gene, by its name or by ``--reference``."""
    named = column_key(name) in map(column_key, hints.reference)
    return named or bool(CONTROL_GENE.fullmatch(name))


def _may_be_cycles(numbers: Floats, *, expected: bool) -> bool:
    """Whether the numbers are cycles and codes. Zeros among whole numbers are rather copies."""
    coded = np.isin(numbers, _CODES)
    cycles = numbers[~coded]
    if coded.any() and not (cycles % 1).any():
        return expected and bool(coded.all())
    return look_like_cycles(cycles, whole_too=expected)


def _show_cycles(values: Floats, control: Bools, *, placed: bool) -> bool:
    """Whether values in the range of cycles behave as cycles do, and not as other logs."""
    if marks.sides_in(values) & {Side.UNAMPLIFIED, Side.UNDETECTED}:
        return True
    if len(values) > _MOST_TARGETS:
        return False
    negative = np.isnan(values) | np.isin(values, (*_CODES, *_RUN_LENGTHS))
    of_markers = values[~control][~negative[~control]]
    of_control = values[control][~negative[control]]
    if len(of_control):  # it is plentiful, and so comes early
        return not len(of_markers) or bool(np.median(of_control) < np.median(of_markers))
    late = placed or (len(of_markers) > 0 and np.median(of_markers) >= _LATE_CYCLE)
    return bool(late and negative.mean() >= MANY_NEGATIVES)


def _show_copies(values: Floats, control: Bools, ids: Sequence[str | None]) -> bool:
    """Whether a few markers are often 0, beside a plentiful control or as counts of regions."""
    of_markers = values[~control]
    if not 0 < len(of_markers) <= _MOST_TARGETS or np.mean(of_markers == 0) < MANY_NEGATIVES:
        return False
    if control.any():
        return bool(np.mean(values[control] > _LEAST_CONTROL_COPIES) > 0.5)
    regions = all(re.fullmatch(r"chr\w+:\d+-\d+", each or "") for each in ids)
    counted = not (np.nan_to_num(values) % 1).any() and np.nanmax(values) > 1
    return bool(regions and counted)


def with_negatives_marked(values: Floats, assay: Assay) -> Floats:
    """Give every code or word for no amplification one form: a mark in cycles, or 0 copies."""
    if not assays.named(assay).cycles:
        return np.where(marks.numbers_in(values) > 0, np.float32(0), values)
    numbers = values[np.isfinite(values)]
    cycles = numbers[~np.isin(numbers, _CODES)]
    if len(cycles) and not look_like_cycles(cycles, whole_too=True):  # such as delta Ct
        return values
    marked = np.where(np.isin(values, _CODES), marks.cell(Mark(Side.UNAMPLIFIED)), values)
    for length in _RUN_LENGTHS:
        later = cycles[(cycles > length) & ~np.isin(cycles, _RUN_LENGTHS)]
        repeated = np.count_nonzero(cycles == length) > 1
        if not len(later) and (repeated or not marks.sides_in(values)):
            marked[values == length] = marks.cell(Mark(Side.ABOVE, length))
    return marked


def mean_of_wells(values: Floats, wells_of: np.ndarray) -> Floats:
    """Combine the rows that share a number in ``wells_of``: their numbers' mean, or else a mark."""
    means = pd.DataFrame(values, dtype=float).groupby(wells_of).mean().to_numpy(np.float32)
    marked = np.full(means.shape, np.nan, np.float32)
    rows, columns = np.nonzero(marks.numbers_in(values))
    marked[wells_of[rows], columns] = values[rows, columns]
    return np.ascontiguousarray(np.where(np.isnan(means), marked, means))


def as_results(cohort: Cohort, assay: Assay, name: str, absent: Bools | None = None) -> Cohort:
    """Make a PCR's wells one result for each sample and target. ``absent`` cells were not run."""
    gaps = np.isnan(cohort.values) & (marks.numbers_in(cohort.values) == 0)
    if absent is not None:
        gaps &= ~absent
    values = blank_values(cohort).values
    if absent is None:  # a long table's wells were marked before they were combined
        values = with_negatives_marked(values, assay)
    notices = []
    if assays.named(assay).cycles and (negative := _negative_gaps(values, gaps)).any():
        values = np.where(negative, marks.cell(Mark(Side.UNAMPLIFIED)), values)
        message = (
            f"{negative.sum():,} cells of {name} have no Ct, and count as no amplification. If "
            "some wells were not run, write the others as Undetermined."
        )
        notices.append(Notice("no-amplification", message))
    return _wells_combined(replace(cohort, values=values), assay, name).noting(notices)


def _negative_gaps(values: Floats, gaps: Bools) -> Bools:
    """Tell which empty cells are wells that never amplified, and which were not measured.

    The latter are a few beside many that say so in words, or a few of a plentiful target.
    """
    numbers = values[np.isfinite(values)]
    if len(numbers) and not look_like_cycles(numbers, whole_too=True):
        return np.zeros_like(gaps)
    n_worded = np.count_nonzero(marks.numbers_in(values))
    if n_worded and gaps.sum() < max(_STRAY_SHARE * n_worded, _ENOUGH_TO_TELL):
        return np.zeros_like(gaps)
    n_amplified = np.isfinite(values).sum(axis=1)
    usually = (n_amplified >= _ENOUGH_TO_TELL) & (gaps.mean(axis=1) < _STRAY_SHARE)
    plentiful = usually & (np.fmax.reduce(values, axis=1) < _LAST_SURE_CYCLE)
    return np.asarray(gaps & ~plentiful[:, None])


def _wells_combined(cohort: Cohort, assay: Assay, name: str) -> Cohort:
    """Combine the targets, and the samples, whose names repeat or end in a replicate's number."""
    values = cohort.values
    features = cohort.features
    samples = cohort.samples
    target_of, targets = _without_replicate_numbers(features.index)
    if len(targets) < len(features):
        values = mean_of_wells(values, target_of)
        features = features.groupby(target_of).first().set_axis(targets)
    sample_of, names = _without_replicate_numbers(samples.index)
    if len(names) < len(samples) and (merged := _one_row_each(samples, sample_of)) is not None:
        values = np.ascontiguousarray(mean_of_wells(values.T, sample_of).T)
        samples = merged.set_axis(names)
        if PATIENT in samples and samples[PATIENT].tolist() == names.tolist():
            samples = samples.drop(columns=PATIENT)
    if values.shape == cohort.values.shape:
        return cohort
    rule = assays.pcr_of(replace(cohort, assay=assay)).wells
    message = f"{name} has replicate wells; a target's value is {rule}."
    cohort = replace(cohort, values=values, features=features, samples=samples)
    return cohort.noting([Notice("replicate-wells", message)])


def _one_row_each(samples: pd.DataFrame, sample_of: np.ndarray) -> pd.DataFrame | None:
    """Merge the wells' descriptions; None if they differ, as those of a patient's visits do."""
    described = samples.drop(columns=list(filter(OF_A_WELL.fullmatch, samples)))
    described = described.map(lambda cell: _REPLICATE.sub("", cell), na_action="ignore")
    grouped = described.groupby(sample_of)
    return grouped.first().astype(object) if (grouped.nunique() <= 1).all(axis=None) else None


def _without_replicate_numbers(names: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Number the names that are alike but for a replicate's number, and give those names."""
    codes, distinct = pd.factorize(names.str.replace(_REPLICATE, "", regex=True))
    return codes, pd.Index(distinct, name=names.name, dtype=object)
