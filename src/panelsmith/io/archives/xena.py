"""TCGA projects from UCSC Xena: betas, clinical columns, curated endpoints and subtypes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.archives import gdc
from panelsmith.io.archives.addresses import Remote
from panelsmith.io.archives.cohorts import kept
from panelsmith.io.archives.downloads import download, manifest_if_possible
from panelsmith.io.archives.transfer import NotFoundError
from panelsmith.io.matrices.matrix import read_matrix
from panelsmith.io.samples.join import join_sheets
from panelsmith.io.samples.sheets import read_sheet
from panelsmith.io.tcga import patient_of, prefixes_of, sample_type_of

_SUBTYPES = Remote("PANCAN", "TCGASubtype.20170308.tsv.gz", "TCGA")
_PAM50 = "PAM50Call_RNAseq"
_TOO_FEW = 30  # samples: two classes of 15, the least that gives an estimate


@dataclass(frozen=True)
class Project:
    """A TCGA project by its ``code`` (BRCA), on the ``array`` 450 or 27, ``chosen`` or not."""

    code: str
    array: str
    chosen: bool = True

    @property
    def name(self) -> str:
        return f"TCGA-{self.code}"

    def fetch(self) -> list[Path]:
        """The project's files, and as many of the optional ones as can be had."""
        paths = self._files()
        optional: list[Callable[[], Path]] = [
            lambda: download(_SUBTYPES),
            lambda: gdc.fetch_preservation(self.name),
        ]
        for get in optional:
            with suppress(InputError):
                paths.append(get())
        return paths + manifest_if_possible(f"{self.array}K")

    def load(self, assay: Assay | None) -> Cohort:
        """Read the betas and join the sheets. An optional table that failed is tried again."""
        *sheets, matrix = self._files()
        notices = self._better_array(sheets[0])

        def parse() -> Cohort:
            manifest_if_possible(f"{self.array}K")
            return read_matrix(matrix, assay=assay)

        cohort = kept(matrix, assay, parse)
        for path in sheets:
            cohort = _joined(cohort, path)
        return self._with_preservation(_with_subtypes(cohort)).noting(notices)

    def _better_array(self, clinical: Path) -> list[Notice]:
        """Say if more samples were run on 27K, as in the earliest projects."""
        if self.chosen:
            return []
        table = read_sheet(clinical).table
        newer, older = (table.filter(regex=f"hMethyl{n}$").count().sum() for n in (450, 27))
        if older <= newer:
            return []
        counts = f"{self.name} has {newer:,} samples on the 450K array, but {older:,} on 27K"
        if newer < _TOO_FEW:
            raise InputError(f"{counts}. Choose {self.name}:27K or {self.name}:450K.")
        return [Notice("other-array", f"{counts}; {self.name}:27K gives those.")]

    def _files(self) -> list[Path]:
        """Download the small files first, so that a wrong name fails before gigabytes come."""
        folder = f"TCGA.{self.code}.sampleMap"
        paths = [
            f"{folder}/{self.code}_clinicalMatrix",
            f"survival/{self.code}_survival.txt",
            f"{folder}/HumanMethylation{self.array}.gz",
        ]
        try:
            return [download(Remote("XENA", path, self.name)) for path in paths]
        except NotFoundError as error:
            raise NotFoundError(
                f"{error} Xena lacks this file of {self.name}; check the project's code, "
                "as in TCGA-BRCA or TCGA-LUAD, and its array (:450K or :27K)."
            ) from error

    def _with_preservation(self, cohort: Cohort) -> Cohort:
        """Add how each sample was preserved, from GDC, and name those that are in doubt."""
        try:
            cohort = _joined(cohort, gdc.fetch_preservation(self.name))
        except InputError as error:
            message = f"FFPE samples may remain, because GDC's records could not be had. {error}"
            return cohort.noting([Notice("ffpe-unknown", message)])
        doubtful = cohort.samples.index[cohort.samples["preservation_method"] == gdc.PARTLY_FFPE]
        message = (
            f"{listing(doubtful)} had both an FFPE and another vial on the array, and Xena does "
            f"not say which it used. Drop them: --where 'preservation_method!={gdc.PARTLY_FFPE}'."
        )
        return cohort.noting([Notice("ffpe-unknown", message)] if len(doubtful) else [])


def _joined(cohort: Cohort, path: Path) -> Cohort:
    """Join a sheet without its spare rows, which are of the project's other assays."""
    sheet = read_sheet(path)
    rows = sheet.table[sheet.table.iloc[:, 0].isin(cohort.samples.index)]
    return join_sheets(cohort, [replace(sheet, table=rows) if len(rows) else sheet])


def _with_subtypes(cohort: Cohort) -> Cohort:
    """Add the Pan-Cancer Atlas's subtype, whose ids are patients, samples or aliquots."""
    samples = cohort.samples
    try:
        sheet = read_sheet(download(_SUBTYPES))
    except InputError as error:
        outcome = f"`subtype` is {_PAM50}" if _PAM50 in samples else "there is no `subtype`"
        message = f"The table of subtypes could not be had, so {outcome}. {error}"
        cohort = cohort.noting([Notice("no-subtypes", message)])
        if _PAM50 not in samples:
            return cohort
        calls = samples[_PAM50].to_dict()
    else:
        cohort = replace(cohort, sources=(*cohort.sources, *sheet.sources))
        pairs = zip(sheet.table.iloc[:, 0], sheet.table.get("Subtype_Selected", ()), strict=False)
        calls = {
            prefixes[-2:][0]: call
            for barcode, text in pairs
            if (prefixes := prefixes_of(barcode or ""))
            and (call := (text or "").partition(".")[2]) not in ("", "NA", "-")
        }
    # A normal sample has no subtype, though it shares its patient's and may be called Normal-like.
    subtypes = [
        calls.get(s, calls.get(patient_of(s))) if (sample_type_of(s) or 0) < 10 else None
        for s in samples.index
    ]
    column = pd.Series(subtypes, samples.index, dtype=object)
    return replace(cohort, samples=samples.assign(subtype=column))
