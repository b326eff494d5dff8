"""From a reader's arrays to a Cohort whose promises hold: unique ids, finite values, an assay."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, spans
from panelsmith.assays import inference, marks
from panelsmith.assays.detection import with_limits
from panelsmith.assays.evidence import Evidence
from panelsmith.clinical import cells
from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import FEATURE, PROBE, are_taxa, distinct, mostly
from panelsmith.io.masks import REPLICATES_AVERAGED
from panelsmith.io.matrices.wells import as_results
from panelsmith.io.missing import advice, blank_values

_PROBE = re.compile(f"{PROBE}$")
_COUNTER_SUMMARY = r"^(__\w+|N_(unmapped|multimapping|noFeature|ambiguous))$"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = rf"^(\d\d?-{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d)$"
# EPICv2's design suffix, or Ensembl's version.
_SUFFIX = r"^(cg\d+|ch\.\w+\.\d+[FR]?|rs\d+)_[TB][CO]\d+$|^(ENS[A-Z]*[GT]\d+)\.\d+(_PAR_Y)?$"


def assemble(
    values: Floats,
    samples: pd.DataFrame,
    ids: Sequence[str | None] | cells.Texts,
    name: str,
    assay: Assay | None,
    features: pd.DataFrame | None = None,
    description: str = "",
    absent: Bools | None = None,
) -> Cohort:
    """Make a cohort of ``values`` (features, samples; C-ordered), which may change in place.

    ``absent`` marks the cells for which a table in long form has no row.
    """
    if not values.size:
        raise InputError(
            f"{name} holds no measurements; if it is a sample sheet, use --samples. "
            "A table of categories alone needs --assay table."
        )
    of_wells = assay is not None and assays.named(assay).pcr and marks.is_collecting()
    notices = _mask_infinite(values, name)
    names = _canonical(ids)
    index = pd.Index(names.to_numpy(zero_copy_only=False), name="feature", dtype=object)
    unnamed = index.isna()
    if unnamed.any():
        message = f"{unnamed.sum():,} rows of {name} have no identifier, and were left out."
        notices.append(Notice("unnamed-features", message))
    keep = ~unnamed & ~cells.matching(names, _COUNTER_SUMMARY)
    if repeats := len(pc.unique(names)) < len(names):
        replicates = index.duplicated(keep=False) & cells.matching(names, f"^{PROBE}$")
        notices += _average(values, index, np.flatnonzero(replicates))
        keep &= ~(replicates & index.duplicated())
        if not of_wells and len(repeated := index[keep][index[keep].duplicated()].unique()):
            message = f"{name} repeats {listing(repeated)}; the repeats are numbered #2, #3, ..."
            notices.append(Notice("repeated-features", message))
    if len(dates := index[cells.matching(names, _DATE)]):
        message = f"A spreadsheet turned gene symbols of {name} into dates: {listing(dates)}."
        notices.append(Notice("dates-as-features", message))
    if not keep.any():
        raise InputError(f"No row of {name} has an identifier; put them in the first column.")
    if not keep.all():
        values = values.compress(keep, axis=0)
        index = index[keep]
    if repeats:
        index = pd.Index(distinct(index), name="feature", dtype=object)
    features = pd.DataFrame(index=index) if features is None else features.loc[keep].set_axis(index)
    cohort = Cohort(values, samples, features, "table", (), tuple(notices))
    if assay and of_wells:
        cohort = as_results(cohort, assay, name, absent)
    cycles = assay is not None and assays.named(assay).cycles
    return with_assay(with_limits(cohort, cycles=cycles), assay, name, description)


def _canonical(ids: Sequence[str | None] | cells.Texts) -> pa.Array:
    """The ids without a design suffix or a version, and probes in lower case."""
    names = cells.replaced(cells.strings(ids), _SUFFIX, r"\1\2\3")
    return pc.ascii_lower(names) if cells.matching(names, r"^C[Gg]\d{6,}$").all() else names


def _mask_infinite(values: Floats, name: str) -> list[Notice]:
    count = 0
    for span in spans(values):
        if (infinite := np.isinf(part := values[span])).any():
            values[span] = np.where(infinite, np.nan, part)
            count += int(infinite.sum())
    message = f"{count:,} infinite values in {name} are treated as missing."
    return [Notice("infinite-values", message)] if count else []


def _average(values: Floats, index: pd.Index, rows: np.ndarray) -> list[Notice]:
    """Write the mean of each probe's replicates over them all."""
    if not len(rows):
        return []
    probes = pd.factorize(index[rows])[0]
    for batch in np.unique(batches := probes * values.shape[1] // 1_000_000):
        some = batches == batch
        groups = pd.DataFrame(values[rows[some]], dtype=float).groupby(probes[some])
        values[rows[some]] = groups.transform("mean").to_numpy()
    message = f"{probes.max() + 1:,} probes have replicates, as on EPICv2; these were averaged."
    return [Notice(REPLICATES_AVERAGED, message)]


def with_assay(cohort: Cohort, declared: Assay | None, name: str, description: str = "") -> Cohort:
    """Check the declared assay against the values, or infer one from them."""
    ids = cohort.features.index.to_numpy()
    probes = not declared and mostly(_PROBE, ids)
    genes = not (declared or probes) and mostly(FEATURE, ids)
    taxa = not (declared or probes or genes) and are_taxa(ids)
    evidence = Evidence(blank_values(cohort), name, description, probes, genes, taxa)
    return inference.with_assay(evidence, declared, advice(evidence.low, evidence.high))
