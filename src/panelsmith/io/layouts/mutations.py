"""Mutation lists (MAF), as genes by samples: 1 where a mutation alters the protein, else 0."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.assays.mutations import BURDEN
from panelsmith.clinical.cells import Texts
from panelsmith.clinical.columns.names import names_patients
from panelsmith.clinical.columns.roles import CLINICAL_COLUMN
from panelsmith.cohort import Cohort, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import limits
from panelsmith.io.identifiers import sample_table
from panelsmith.io.layouts.known import FileLayout
from panelsmith.io.layouts.long import constant_within
from panelsmith.io.layouts.patterns import first_of
from panelsmith.io.parsing.grid import Grid, gather
from panelsmith.io.samples.keys import find_key, row_names
from panelsmith.io.samples.sheets import Sheet
from panelsmith.io.tables import text_frame

# The nine classes that maftools counts, in the words of MAF, the Sequence Ontology and ANNOVAR.
_ALTERING = re.compile(
    r"(?i)missense|nonsense(?!.mediated)|non.?stop|(?<!non)frame.?shift|in.?frame|non.?frameshift"
    r"|splice.?(site|acceptor|donor(?!.(5th|region)))|^splic(e|ing)$|translation.start"
    r"|start.?(los[st]|codon)|stop.?(gain|los[st]|codon)|non.?syn|protein.altering|truncating"
)
_SILENT = re.compile(
    r"(?i)silent|synonymous|utr|flank|igr|intron|rna|splice|targeted.region|stream|intergenic"
    r"|non.?coding|promoter|regulatory|retained|de.novo.start|unknown"
)
_NO_GENE = ("Unknown", ".")
_SEQUENCED = "#sequenced_samples:"  # cBioPortal's list, which has those without any mutation too


def read_mutations(grid: Grid, layout: FileLayout, described: Collection[str]) -> Cohort:
    """Read a list with a row for each mutation. A sample in it is 0 for its other genes.

    Of the many other columns, those stay that name patients or that options have ``described``.
    """
    header = grid.header
    keys = [first_of(header, names) for names in (layout.sample, layout.feature, [layout.effect])]
    columns = [header.index(name) for name in keys if name]
    about = [
        i
        for i, name in enumerate(header)
        if i not in columns and _describes_samples(name, described)
    ]
    text = np.empty((0, len(columns) + len(about)), object)
    if len(grid.preview):
        text = gather(grid.blocks(columns + about, []), grid.name)[0]
    sample, names = pd.factorize(text[:, 0])
    if (sample < 0).any():
        raise InputError(
            f"{np.count_nonzero(sample < 0):,} mutations of {grid.name} lack a {keys[0]!r}; fill "
            "it in on every row."
        )
    if len(text) and pd.isna(text[:, 1]).all():
        raise InputError(f"The column {keys[1]!r} of {grid.name} names no gene; annotate the list.")
    altering = np.ones(len(text), bool)
    notices = list[Notice]()
    if keys[2]:
        altering, notices = _altering(text[:, 2], grid.name)
    gene, genes = pd.factorize(np.where(altering, text[:, 1], np.array(None)))
    counted = (gene >= 0) & ~np.isin(gene, np.flatnonzero(pd.Index(genes).isin(_NO_GENE)))
    gene = gene[counted]
    genes = pd.Index(genes, dtype=object, name="feature")

    limits.require_memory(4 * len(genes) * len(names), grid.name)
    values = np.zeros((len(genes), len(names)), np.float32)
    values[gene, sample[counted]] = 1
    facts = text_frame(text[:, len(columns) :], [header[i] for i in about], grid.decimal)
    samples = sample_table(list(names), constant_within(facts, sample) if about else None)
    samples[BURDEN] = np.bincount(sample[counted], minlength=len(names)).astype(str).astype(object)
    cohort = Cohort(values, samples, pd.DataFrame(index=genes), "mutations", notices=tuple(notices))
    cohort = cohort.subset(features=~genes.isin(_NO_GENE))
    stated = (title for title in grid.titles if title.startswith(_SEQUENCED))
    return with_unmutated(cohort, [name for title in stated for name in title.split()[1:]])


def with_sheets_samples(cohort: Cohort, sheets: Sequence[Sheet], id: str | None) -> Cohort:
    """``--all-sequenced``: add the samples that only the cohort's sheet has."""
    if not assays.of(cohort).binary:
        return cohort
    for sheet in sheets:
        if key := find_key(cohort, sheet, id):
            spare = sheet.table[key.column].drop(index=list(key.rows))
            return with_unmutated(cohort, spare.dropna().unique())
    if sheets and cohort.samples.index.empty:
        return with_unmutated(cohort, row_names(sheets[0]).dropna().unique())
    return cohort


def with_unmutated(cohort: Cohort, sequenced: Sequence[str]) -> Cohort:
    """Add those of the ``sequenced`` samples that the cohort lacks, as having no mutation."""
    index = cohort.samples.index
    added = pd.Index(sequenced, dtype=object, name=index.name).difference(index, sort=False)
    if added.empty:
        return cohort
    samples = cohort.samples.reindex(index.append(added))
    if BURDEN in samples:
        samples.loc[added, BURDEN] = "0"
    values = np.pad(np.asarray(cohort.values), ((0, 0), (0, len(added))))
    return replace(cohort, values=values, samples=samples.astype(object))


def _describes_samples(name: str, described: Collection[str]) -> bool:
    key = column_key(name)
    return key in described or names_patients(name) or bool(CLINICAL_COLUMN.fullmatch(key))


def _altering(effects: Texts, name: str) -> tuple[Bools, list[Notice]]:
    """Which mutations alter a protein, and a notice of any class that is not known."""
    codes, classes = pd.factorize(effects)
    altering = np.array([*(bool(_ALTERING.search(each)) for each in classes), False])
    unknown = [each for each in classes if not (_ALTERING.search(each) or _SILENT.search(each))]
    message = f"{name} has mutations of the classes {listing(unknown)}, which were not counted."
    return altering[codes], [Notice("unknown-mutation-class", message)] if unknown else []
