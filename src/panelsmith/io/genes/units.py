"""Studies of genes brought to one unit, with their symbols."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, spans
from panelsmith.assays.counts import as_tpm
from panelsmith.assays.evidence import Evidence
from panelsmith.assays.inference import require_clear
from panelsmith.assays.joining import like_the_others
from panelsmith.assays.registry import assay_named
from panelsmith.clinical import numbers
from panelsmith.cohort import LIBRARY_SIZE, Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.disk import RowStack
from panelsmith.io.genes.catalogue import SYMBOL, GeneTable, catalogue, completed

SHARED_FEATURES = "shared-features"
"""The code of the notice that a join has dropped features."""
NO_READS = "no reads, and so no RPKM"


def in_one_unit(
    cohorts: list[Cohort],
    names: Sequence[str],
    table: GeneTable | None,
    to: str | None,
    *,
    for_model: bool,
) -> list[Cohort]:
    """Add the symbols of the ``--lengths`` table, and bring sequencing to one unit."""
    if not for_model:  # else that says what the values are
        for cohort in cohorts:
            require_clear(cohort)
    cohorts = like_the_others(cohorts, to)
    kinds = [assays.of(cohort) for cohort in cohorts]
    sequenced = all(kind.sequenced for kind in kinds)
    of_genes = not any(kind.methylation or kind.pictured for kind in kinds)
    if not (sequenced or table or to):
        return cohorts
    if not sequenced and (to or not of_genes):
        name, other = next((n, k) for n, k in zip(names, kinds, strict=True) if not k.sequenced)
        raise InputError(
            f"{f'--to {to}' if to else '--lengths'} is for counts of genes, and {name} holds "
            f"{other.noun}. If they are counts, give --assay counts."
        )
    unit = _common_unit(cohorts, names, to) if sequenced else None
    pairs = zip(cohorts, names, strict=True)
    return [_in_unit(cohort, name, table, unit, asked=bool(to)) for cohort, name in pairs]


def _in_unit(
    cohort: Cohort, name: str, table: GeneTable | None, unit: str | None, *, asked: bool
) -> Cohort:
    """One study with its symbols, and in the common ``unit``."""
    convert = cohort.assay == "counts" and unit is not None
    own = catalogue(cohort.features.index, cohort.features, name, lengths=convert)
    genes = completed(own, table.genes if table else None)
    cohort = _with_symbols(cohort, genes, table)
    if convert:
        origin = "its own columns or row ids"
        if table and not genes["length"].equals(own["length"]):
            origin = table.name
        cohort = _rpkm(cohort, genes["length"].to_numpy(float), name, origin, table, asked=asked)
    if unit == "tpm" and cohort.assay == "rpkm":
        message = f"{name} became TPM: each sample's RPKM were scaled to sum to a million."
        cohort = as_tpm(cohort).noting([Notice("converted", message)])
    return cohort


def unit_named(to: str | None) -> str | None:
    """The unit that a user typed, in any case."""
    if to is not None and column_key(to) not in ("rpkm", "fpkm", "tpm"):
        raise InputError(f"--to {to!r} is unknown; counts can be converted to rpkm or tpm.")
    return assay_named(to)


def _common_unit(cohorts: list[Cohort], names: Sequence[str], to: str | None) -> str | None:
    """The unit that all studies can reach: counts can become RPKM, and RPKM can become TPM."""
    units: list[str] = [cohort.assay for cohort in cohorts]
    if to == "rpkm" and "tpm" in units:
        raise InputError(
            f"{names[units.index('tpm')]} holds TPM, which cannot become RPKM; give --to tpm."
        )
    if to or len(set(units)) == 1:
        return to
    return "tpm" if "tpm" in units else "rpkm"


def with_library_sizes(cohort: Cohort) -> Cohort:
    """Keep each sample's total count, ahead of a step that drops genes."""
    totals = Evidence(cohort).totals
    # Only a join that dropped genes has recorded the total; a sheet's column may mean all reads.
    if LIBRARY_SIZE in cohort.samples and any(n.code == SHARED_FEATURES for n in cohort.notices):
        totals = np.fmax(totals, numbers(cohort.samples[LIBRARY_SIZE]))
    cells = [f"{total:.15g}" for total in totals]
    return replace(cohort, samples=with_text_column(cohort.samples, LIBRARY_SIZE, cells))


def _rpkm(
    cohort: Cohort, lengths: Floats, name: str, origin: str, table: GeneTable | None, *, asked: bool
) -> Cohort:
    """Convert to count / (length in kb) x 10^6 / (the sample's total over all genes)."""
    ids = cohort.features.index
    measured = ~np.isnan(lengths)
    if not measured.any():
        why = "RPKM" if asked else "The studies differ in unit, and joining them as RPKM"
        lack = (
            "it gives none. Give --lengths a table of genes and lengths, or ensembl:grch38 "
            "(exonic, for RNA) or ensembl:grch37:gene-body (for 5hmC)."
        )
        if table:
            lack = (
                f"{table.name} gives none: it has {listing(table.genes['id'], 3)}. Give --lengths "
                "a table with this kind of identifier and a column named length."
            )
        raise InputError(
            f"{why} needs the lengths of {name}'s genes ({listing(ids, 3)}), and {lack}"
        )
    cohort = with_library_sizes(cohort)
    cohort = cohort.without(cohort.samples[LIBRARY_SIZE] == "0", NO_READS)
    totals = numbers(cohort.samples[LIBRARY_SIZE])
    stack = RowStack(name)
    for span in spans(cohort.values):
        rpkm = cohort.values[span] * (1e9 / lengths[span])[:, None] / totals
        stack.add(rpkm[measured[span]], int(measured.sum()))
    notices = [Notice("converted", f"The counts of {name} became RPKM, by lengths from {origin}.")]
    if not measured.all():
        message = (
            f"{(~measured).sum():,} of the {len(ids):,} genes of {name} have no length, or "
            f"several, in {origin} and were left out ({listing(ids[~measured], 3)}); their reads "
            "still count towards each sample's total."
        )
        notices.append(Notice("no-length", message))
    features = cohort.features[measured]
    return replace(cohort, values=stack.values(), features=features, assay="rpkm").noting(notices)


def _with_symbols(cohort: Cohort, genes: pd.DataFrame, table: GeneTable | None) -> Cohort:
    if table:
        cohort = replace(cohort, sources=tuple(dict.fromkeys((*cohort.sources, *table.sources))))
    symbols = genes["symbol"]
    # Unless a table confirms it, a row name may be anything.
    if not (symbols.notna() & (bool(table) | (symbols != genes["id"]))).any():
        return cohort
    column = symbols.to_numpy(object, na_value=None)
    return replace(cohort, features=with_text_column(cohort.features, SYMBOL, column))


def with_text_column(frame: pd.DataFrame, name: str, cells: Iterable[str | None]) -> pd.DataFrame:
    """Set a column of text, in place of any other spelling of its name."""
    spellings = [other for other in frame if column_key(other) == column_key(name)]
    return frame.drop(columns=spellings).assign(**{name: pd.Series(cells, frame.index, object)})
