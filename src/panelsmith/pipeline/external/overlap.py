"""Which samples of a new cohort a model has already seen."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.special import bdtrc, pdtrc

from panelsmith.arrays import Bools, Floats
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.tcga import patient_of
from panelsmith.learners.matrix import Matrix
from panelsmith.model.fingerprints import BY_CHANCE, fingerprints, hashed, readings_of
from panelsmith.model.panel_model import PanelModel

TRAINED_ON = "the model was trained on this patient"
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_SHORT_NUMBER = re.compile(r"\d{1,4}")
# A number that any clinic could have given out, unlike an accession or a study's own code.
_LOCAL_NUMBER = re.compile(
    r"(?i)([a-z]|id|no|pt|pid|pat|mrn|patient|sample|subject|case|control)?[-_ #.]?\d[-\d]*"
)
_BEYOND_CHANCE = 0.001
_NEARLY_ALL = 0.8  # training samples that had another's values have no fingerprint
_SAME_MEAN = 1e-3  # in SDs; independent cohorts differ by about 1 / sqrt(n)


def seen_in_training(
    model: PanelModel, as_read: Cohort, cohort: Cohort, values: Floats, shared_ids: str | None
) -> tuple[Bools, list[Notice]]:
    """Find the samples of ``cohort`` whose values, id or TCGA patient the model knows.

    ``cohort`` is ``as_read`` in the model's terms, and ``values`` is its panel.
    An id counts if the user says that the patients are the ``same``, if it is distinctive, or if
    the samples also have the values of training. Any two files share row numbers, so those do not.

    Raises
    ------
    InputError
        If ids are numbers that two cohorts could share by chance, and nothing else tells.
    """
    known = set(model.trained_on)
    ids = _own_ids(cohort)
    patient, named = np.array(
        [
            [bool(known.intersection(hashed(names))) for names in each]
            for each in (
                ([patient_of(sample) or ""] for sample in ids),
                zip(ids, cohort.samples.index, strict=True),
            )
        ]
    )
    if cohort.images:  # the very file, whatever it is called now
        checksums = hashed(cohort.images[sample].sha256 for sample in cohort.samples.index)
        patient |= np.isin(checksums, model.trained_on)
    by_values = _with_training_values(model, as_read, cohort)
    patient |= by_values
    if not (named & ~patient).any():
        return patient, []
    if shared_ids == "same":
        return patient | named, []
    if shared_ids is None:
        mostly_known = by_values[named].mean() >= _NEARLY_ALL
        if mostly_known or _are_same(model, cohort, values, named):
            return patient | named, []
    kept = cohort.samples.index[named & ~patient]
    why = "as --shared-ids says" if shared_ids else "since the ids look like row numbers"
    message = (
        f"{len(kept):,} samples ({listing(kept, 3)}) have the ids of training samples, and were "
        f"taken to be other patients, {why}. If they are the same, this result is too good: give "
        "--shared-ids same."
    )
    return patient, [Notice("shared-ids", message)]


def _with_training_values(model: PanelModel, as_read: Cohort, cohort: Cohort) -> Bools:
    """The samples that have a training sample's values, if chance cannot explain so many."""
    ids = cohort.samples.index
    found = np.zeros(len(ids), bool)
    by_chance = 0.0
    every = [*as_read.types.values(), *cohort.types.values()]
    for data in {id(each.values): each for each in every}.values():  # mostly they are the same
        for hashes in model.value_hashes:
            matched, expected = hashes.match(data)
            found |= ids.isin(data.samples.index[matched])
            by_chance += expected
    if found.any() and pdtrc(found.sum() - 1, by_chance) < _BEYOND_CHANCE:
        return found
    return np.zeros(len(ids), bool)


def _own_ids(cohort: Cohort) -> list[str]:
    return [sample.rpartition("@")[0] or sample for sample in cohort.samples.index]  # id@study


def _are_same(model: PanelModel, cohort: Cohort, values: Floats, named: Bools) -> bool:
    """Whether the samples that are ``named`` like those of training are those patients."""
    if _reproduce_training(model, values[:, named]):
        return True
    shared = cohort.samples.index[named]
    prints = fingerprints(shared, readings_of(values[:, named]))
    n_matching = len(set(prints).intersection(model.trained_on))
    some_are = bdtrc(n_matching - 1, len(shared), BY_CHANCE) < _BEYOND_CHANCE
    if some_are and n_matching >= _NEARLY_ALL * len(shared):
        return True
    ids = _own_ids(cohort)
    if _are_row_numbers([*ids, *(exclusion.sample for exclusion in cohort.excluded)]):
        if not some_are:
            return False
    elif not all(map(_LOCAL_NUMBER.fullmatch, compress(ids, named))):
        return True
    doubt = "two cohorts can share such numbers by chance"
    if some_are:
        doubt = f"only {n_matching:,} of them also have their values"
    raise InputError(
        f"{len(shared):,} of {len(ids):,} samples ({listing(shared, 3)}) have the ids of training "
        f"samples, but {doubt}. Give --shared-ids different if they are other patients, or "
        "--shared-ids same to leave them out."
    )


def _are_row_numbers(ids: Sequence[str]) -> bool:
    """Whether ids are short numbers, or count from 0 or 1 as sample1 to sample90 do."""
    if all(map(_SHORT_NUMBER.fullmatch, ids)):
        return True
    parts = [found.groups() for found in map(_NUMBERED.fullmatch, ids) if found]
    if len(parts) < len(ids) or len({stem for stem, _ in parts}) > 1:
        return False
    numbers = {int(number) for _, number in parts}
    return min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)


def _reproduce_training(model: PanelModel, values: Floats) -> bool:
    """Whether these samples have the training means, as only the training set itself would."""
    if model.encoder:
        return False  # it keeps no means, and knows its images by their checksums
    if model.harmonizer and model.harmonizer.method == "per-study":
        return False  # it gives every cohort the training means
    x = Matrix.of(values)
    _, means, sds = x.standardized(x.features)
    gap = np.abs(means - model.profile.means)[sds > 0]
    return bool(len(gap) and (gap <= _SAME_MEAN * sds[sds > 0] + 1e-6).all())
