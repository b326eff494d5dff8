"""Whether an id that two studies share names one patient or two."""

from dataclasses import replace

import pandas as pd

from panelsmith.clinical.columns.names import names_patients
from panelsmith.cohort import STUDY, Cohort, by_key, column_key
from panelsmith.io.identifiers import SAMPLE
from panelsmith.options.design import DesignOptions

_SHARED = "individual"  # a name that says patients, and that sheets seldom have


def with_shared_ids(cohort: Cohort, options: DesignOptions) -> Cohort:
    """Make the columns of patients say what ``--shared-ids`` does.

    Unasked, a patient's id and an accession name one patient in all studies. Other samples' names
    do not, since every study numbers its samples alike.
    """
    samples = cohort.samples
    study = by_key(samples).get(column_key(options.study or STUDY))
    if study is None or samples[study].nunique() < 2:
        return cohort
    studies = samples[study].fillna("")
    if options.shared_ids == "different":
        group = column_key(options.group or "")
        naming = [name for name in samples if names_patients(name) or column_key(name) == group]
        apart = {name: _told_apart(samples[name], studies) for name in naming if name != study}
        return replace(cohort, samples=samples.assign(**apart))
    names = [sample.removesuffix(f"@{own}") for sample, own in studies.items()]
    ids = pd.Series(names, samples.index, object)
    shared = ids.duplicated(keep=False)
    if options.shared_ids is None:
        shared &= ids.map(SAMPLE.match).notna()
    if not shared.any():
        return cohort
    column = f"{_SHARED} id" if _SHARED in samples else _SHARED
    patients = ids.where(shared, samples.index.to_series())
    return replace(cohort, samples=samples.assign(**{column: patients}))


def _told_apart(ids: pd.Series, studies: pd.Series) -> pd.Series:
    """Add @ and its study to each id that several studies have."""
    shared = studies.groupby(ids).transform("nunique") > 1
    return ids.mask(shared, ids.fillna("") + "@" + studies)
