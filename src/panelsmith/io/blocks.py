"""``--with``: further data types, joined to a cohort's samples by their ids."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.assays.mutations import ALL_SEQUENCED, BURDEN
from panelsmith.clinical.columns.names import names_identifiers
from panelsmith.cohort import LIBRARY_SIZE, STUDY, Cohort, Names, as_list, by_key, column_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.identifiers import UNNAMED_ROW
from panelsmith.io.layouts.mutations import with_unmutated
from panelsmith.io.samples.keys import find_key
from panelsmith.io.samples.matching import Matches, match
from panelsmith.io.samples.sheets import FILE_NAME, Sheet
from panelsmith.io.tcga import PRIMARY, prefixes_of, sample_type_of
from panelsmith.options.fusion import SEPARATOR

_OF_ONE_TYPE = (LIBRARY_SIZE, STUDY, FILE_NAME)  # sample columns that no other type shares


def assays_by_type(assay: Names | None, names: Collection[str]) -> dict[str | None, str]:
    """Sort ``--assay`` by data type.

    ``--assay`` is ``KIND`` for DATA, here under None, or ``NAME=KIND`` for a further type.
    """
    found: dict[str | None, str] = {}
    for rule in as_list(assay):
        name, _, kind = (part.strip() for part in rule.rpartition("="))
        if name and name not in names:
            raise InputError(f"--assay {rule!r} names no data type of --with; give one of those.")
        if found.setdefault(name or None, kind) != kind:
            raise InputError(f"--assay was given twice for {name or 'DATA'}; give one kind.")
    return found


def expected_of(name: str, needs: Sequence[str], names: Collection[str]) -> list[str]:
    """Pick one type's features among a model's, as its file spells them."""
    start = name + SEPARATOR
    if own := [feature.removeprefix(start) for feature in needs if feature.startswith(start)]:
        return own
    others = tuple(other + SEPARATOR for other in names)
    return [feature for feature in needs if not feature.startswith(others)]


def as_sheet(cohort: Cohort, name: str = "") -> Sheet:
    """The samples' ids, and then their columns."""
    table = cohort.samples.reset_index(drop=True)
    table.insert(0, "sample" if "sample" not in table else "sample id ", cohort.samples.index)
    return Sheet(name, table.astype(object).where(table.notna(), None))


def with_block(cohort: Cohort, name: str, block: Cohort, id: str | None = None) -> Cohort:
    """Add a data type to a cohort. Sample columns that only the type has join its sheet."""
    if name in cohort.types:
        raise InputError(f"Two data types are called {name!r}; give --with another NAME.")
    if block.fused:
        raise InputError(f"{name!r} holds several data types itself; give each to --with.")
    for each, what in [(cohort, "DATA"), (block, repr(name))]:
        if all(map(UNNAMED_ROW.fullmatch, each.samples.index)):
            raise InputError(
                f"Data types are joined by their samples' ids, never by position, and {what} has "
                "none. Add a column of ids."
            )
    rows = _rows(cohort, name, block, id)
    first = {sample: found[0] for sample, found in rows.items() if found}
    if not any(sample in first for sample in cohort.samples.index):
        raise InputError(
            f"--with {name} shares no patient with DATA. DATA has "
            f"{listing(cohort.samples.index, 3)}, and {name!r} has "
            f"{listing(block.samples.index, 3)}. Give each sample one id in all files, or give "
            "--samples a sheet with both ids. Other patients are another study: give them as DATA."
        )
    ids = block.samples.index
    used = set(first.values())
    spare = ids[sorted({row for found in rows.values() for row in found} - used)]
    alone = {
        sample: row for row, sample in enumerate(ids) if row not in used and sample not in spare
    }
    if len(spare):
        message = f"Some samples were measured more than once; not used: {listing(spare)}."
        block = block.noting([Notice("repeated-sample", message)])
    taken = first | {sample: row for sample, row in alone.items() if sample not in first}
    block = replace(_renamed(block, taken), name=name)
    return replace(
        cohort,
        samples=cohort.samples.join(_shared_columns(block, cohort)),
        sources=tuple(dict.fromkeys((*cohort.sources, *block.sources))),
        blocks={**cohort.blocks, name: block},
    )


def with_unlisted_samples(cohort: Cohort, name: str, *, sequenced: bool) -> Cohort:
    """The samples that a mutation list lacks: unmutated if all were ``sequenced``, else noted."""
    block = cohort.blocks[name]
    absent = cohort.samples.index.difference(block.samples.index, sort=False)
    if absent.empty:
        return cohort
    if not sequenced:
        message = f"{len(absent):,} samples are not in {name!r}: {listing(absent)}. {ALL_SEQUENCED}"
        return cohort.noting([Notice("unlisted-samples", message)])
    block = with_unmutated(block, list(absent))
    samples = cohort.samples
    if BURDEN in samples:
        samples = samples.fillna({BURDEN: block.samples[BURDEN]})
    return replace(cohort, samples=samples, blocks={**cohort.blocks, name: block})


def _rows(cohort: Cohort, name: str, block: Cohort, id: str | None) -> dict[str, list[int]]:
    """Each sample's rows in the block, the best first.

    Samples that were left out, or that only earlier blocks have, are recognised too.
    """
    ids = block.samples.index
    own = list(cohort.samples.index)
    key = find_key(cohort, as_sheet(block, repr(name)), id)
    found = key.matches if key else _through_sheet(cohort, block)
    others = [each.sample for each in cohort.excluded]
    others += [sample for each in cohort.blocks.values() for sample in each.samples.index]
    others = sorted(set(others).difference(own))
    found += match(list(others), ids)

    by_sample = defaultdict(list)
    for row, sample in enumerate(ids):
        by_sample[_tcga_sample(sample)].append(row)
    rows = {}
    for sample, its in zip([*own, *others], found, strict=True):
        if barcode := _tcga_sample(sample):  # another vial of the same tumour will do
            its = its or by_sample[barcode]
        elif prefixes_of(sample):  # a patient's barcode stands for the primary tumour
            its = [row for row in its if sample_type_of(ids[row]) in (None, *PRIMARY)]
        rows[sample] = sorted(its, key=lambda row: (ids[row] != sample, ids[row]))
    return rows


def _through_sheet(cohort: Cohort, block: Cohort) -> Matches:
    """Match a type's own sample ids to the cohort's, through a column of the sheet."""
    naming = [name for name, cells in cohort.samples.items() if _could_name(name, cells)]
    sheet = as_sheet(replace(cohort, samples=cohort.samples[naming]), "the sample sheet")
    rows: Matches = [[] for _ in cohort.samples.index]
    key = find_key(block, sheet, None)
    for row, samples in enumerate(key.matches if key else []):
        for sample in samples:
            rows[sample].append(row)
    return rows


def _could_name(column: str, cells: pd.Series) -> bool:
    """Numbers such as ages may equal some ids by chance."""
    return names_identifiers(column) or not pd.to_numeric(cells, errors="coerce").notna().any()


def _tcga_sample(id: str) -> str | None:
    """The first 15 characters of a barcode."""
    return None if sample_type_of(id) is None else prefixes_of(id)[-2]


def _renamed(block: Cohort, rows: dict[str, int]) -> Cohort:
    """The block's ``rows`` under new ids. A row about a patient may serve several samples."""
    rows = dict(sorted(rows.items(), key=lambda pair: pair[1]))
    at = np.array(list(rows.values()))
    old = block.samples.index[at]
    if old.is_unique:
        block = block if len(at) == len(block.samples) else block.subset(at)
    else:
        depths = None if block.depths is None else block.depths.take(at, axis=1)
        values = np.asarray(block.values).take(at, axis=1)
        block = replace(block, values=values, depths=depths, samples=block.samples.iloc[at])
    ids = pd.Index(list(rows), dtype=object, name=block.samples.index.name)
    pairs = zip(ids, old, strict=True)
    images = {new: block.images[own] for new, own in pairs if own in block.images}
    return replace(block, samples=block.samples.set_axis(ids), images=images)


def _shared_columns(block: Cohort, cohort: Cohort) -> pd.DataFrame:
    known = by_key([*cohort.samples, *_OF_ONE_TYPE])
    return block.samples[[name for name in block.samples if column_key(name) not in known]]
