"""A cohort in memory, and the names by which users address its parts."""

from panelsmith.cohort.cohort import (
    LIBRARY_SIZE,
    MAIN,
    PATIENT,
    STUDY,
    Cohort,
)
from panelsmith.cohort.names import (
    as_list,
    by_key,
    column_key,
    find_column,
    find_features,
    text_key,
    value_key,
)
from panelsmith.cohort.record import ASSAYS, Assay, Calling, Exclusion, Source
from panelsmith.options.types import Names

__all__ = [
    "ASSAYS",
    "LIBRARY_SIZE",
    "MAIN",
    "PATIENT",
    "STUDY",
    "Assay",
    "Calling",
    "Cohort",
    "Exclusion",
    "Names",
    "Source",
    "as_list",
    "by_key",
    "column_key",
    "find_column",
    "find_features",
    "text_key",
    "value_key",
]
