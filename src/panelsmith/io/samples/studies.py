"""Several studies as one cohort, on the features that they share.

Each sheet is joined to the studies whose samples it names. A sample name that two studies share
gets ``@`` and the study's name. Where the join drops genes from counts, the column ``library_size``
keeps each sample's own total.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Ints, spans
from panelsmith.assays.detection import with_limits_of
from panelsmith.assays.joining import in_one_assay
from panelsmith.assays.unlisted import on_all_features
from panelsmith.cohort import STUDY, Calling, Cohort, by_key, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.disk import RowStack
from panelsmith.io.genes.units import SHARED_FEATURES, with_library_sizes
from panelsmith.io.positions import are_positions, hardly_overlap, one_build


def pool(cohorts: Sequence[Cohort], names: Sequence[str], column: str = STUDY) -> Cohort:
    """Put cohorts side by side, with each one's name in the sample column ``column``."""
    cohorts = in_one_assay(cohorts, names)
    build = None
    if are_positions(cohorts[0].features.index):
        build = one_build({name: each.build for name, each in zip(names, cohorts, strict=True)})
    shared = _shared_features(cohorts, names)
    if assays.of(cohorts[0]).omits_zeros:
        cohorts = on_all_features(cohorts)
        shared = cohorts[0].features.index
    uneven = any(len(cohort.features) > len(shared) for cohort in cohorts)
    if uneven and assays.of(cohorts[0]).by_totals:
        cohorts = [with_library_sizes(cohort) for cohort in cohorts]
    samples, notices = _samples(cohorts, names, column)
    rows = [cohort.features.index.get_indexer(shared) for cohort in cohorts]
    stack = RowStack("Joining the studies")
    for span in spans(np.broadcast_to(0.0, (len(shared), len(samples)))):
        parts = [cohort.values[at[span]] for cohort, at in zip(cohorts, rows, strict=True)]
        stack.add(np.hstack(parts), len(shared))
    if uneven:
        sizes = ", ".join(
            f"{n} has {len(c.features):,}" for n, c in zip(names, cohorts, strict=True)
        )
        notices.append(Notice(SHARED_FEATURES, f"{len(shared):,} features are shared: {sizes}."))
    files = [cohort.images.get(sample) for cohort in cohorts for sample in cohort.samples.index]
    pooled = Cohort(
        stack.values(),
        samples,
        cohorts[0].features.loc[shared],
        cohorts[0].assay,
        tuple(exclusion for cohort in cohorts for exclusion in cohort.excluded),
        tuple(dict.fromkeys([*(n for cohort in cohorts for n in cohort.notices), *notices])),
        tuple(dict.fromkeys(source for cohort in cohorts for source in cohort.sources)),
        {sample: file for sample, file in zip(samples.index, files, strict=True) if file},
        _depths(cohorts, rows),
        build,
        calling=_shared_calling(cohorts),
        joins=tuple(join for cohort in cohorts for join in cohort.joins),
        own_terms={name: own for cohort in cohorts for name, own in cohort.own_terms.items()},
    )
    return with_limits_of(pooled, [cohort.features for cohort in cohorts])


def _shared_features(cohorts: Sequence[Cohort], names: Sequence[str]) -> pd.Index:
    """The features that every study has. None, or as few as two builds share, is refused."""
    shared = cohorts[0].features.index
    for name, cohort in zip(names[1:], cohorts[1:], strict=True):
        if not (found := shared.isin(cohort.features.index)).any():
            raise InputError(
                f"{name} shares no feature with the studies before it: it has "
                f"{listing(cohort.features.index, 3)}, they have {listing(shared, 3)}. "
                "To match them by gene, name the column of symbols with --gene-column, or give "
                "--annotation or --lengths a table of these ids and their genes."
            )
        unsure = are_positions(shared) and not (cohort.build and cohorts[0].build)
        if unsure and hardly_overlap(found.sum(), len(shared), len(cohort.features)):
            raise InputError(
                f"{name} shares only {found.sum():,} positions with the studies before it, as when "
                "genome builds are mixed. Bring all to one build, and say which with --build."
            )
        shared = shared[found]
    return shared


def _shared_calling(cohorts: Sequence[Cohort]) -> Calling:
    """What holds of the reading of every study."""
    every = [cohort.calling for cohort in cohorts]
    modifications = {each.modification for each in every}
    return Calling(
        modification=modifications.pop() if len(modifications) == 1 else None,
        min_depth=min(each.min_depth for each in every),
        by_default=any(each.by_default for each in every),
    )


def _depths(cohorts: Sequence[Cohort], rows: Sequence[Ints]) -> Ints | None:
    """The read depths at the shared features, if every study has them."""
    known = [c.depths[at] for c, at in zip(cohorts, rows, strict=True) if c.depths is not None]
    return np.hstack(known) if len(known) == len(cohorts) else None


def _samples(
    cohorts: Sequence[Cohort], names: Sequence[str], column: str
) -> tuple[pd.DataFrame, list[Notice]]:
    """All the studies' sample tables as one; a name that two share gets its study's."""
    counts = Counter(sample for cohort in cohorts for sample in cohort.samples.index)
    spelling = {column_key(column): column}
    tables = []
    for name, cohort in zip(names, cohorts, strict=True):
        own = by_key(cohort.samples)
        table = cohort.samples.rename(
            columns={c: spelling.setdefault(k, c) for k, c in own.items()}
        )
        table = table.loc[:, ~table.columns.duplicated()].assign(**{column: name})
        # The name goes last, so that a TCGA barcode still tells its patient.
        table.index = [f"{s}@{name}" if counts[s] > 1 else s for s in table.index]
        tables.append(table.astype(object))
    samples = pd.concat(tables).astype(object).rename_axis("sample")
    repeated = [sample for sample, count in counts.items() if count > 1]
    message = f"Several studies have samples named {listing(repeated)}; each got @ and its study."
    return samples, [Notice("repeated-samples", message)] if repeated else []
