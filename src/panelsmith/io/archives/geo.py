"""GEO series: one matrix for each platform, or a supplementary table where those are empty."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import pandas as pd

from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.archives import transfer
from panelsmith.io.archives.addresses import Remote
from panelsmith.io.archives.cache import entry
from panelsmith.io.archives.cohorts import kept
from panelsmith.io.archives.downloads import download, manifest_if_possible
from panelsmith.io.matrices.hints import Hints
from panelsmith.io.matrices.matrix import PLATFORM, read_matrix
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.formats import open_grid
from panelsmith.io.parsing.series import series_samples
from panelsmith.io.samples.join import join_sheets
from panelsmith.io.samples.sheets import Sheet, read_sheet
from panelsmith.io.samples.studies import pool

_MATRIX = "_series_matrix.txt.gz"
_ARRAYS = {
    "GPL13534": "450K",
    "GPL16304": "450K",
    "GPL21145": "EPIC",
    "GPL23976": "EPIC",
    "GPL33022": "EPICv2",
}
_TABLE = re.compile(r"(?i)\.(txt|tsv|csv|xlsx)(\.gz)?$")
_NOT_MEASUREMENTS = re.compile(
    r"(?i)annot(?!ated)|meta_?data|readme|sheet|clinical|pheno|description"
)
_ANNOTATED = re.compile(r"(?i)[-_.]annotated")
_UNPROCESSED = re.compile(r"(?i)signal|intensit|unmeth|unprocessed|non.?normali|detection")


@dataclass(frozen=True)
class Series:
    """A series, narrowed perhaps to one ``platform`` or one supplementary ``table``."""

    name: str
    platform: str | None = None
    table: str | None = None

    def fetch(self) -> list[Path]:
        """The series matrices, the supplementary table if one is needed, and the manifest."""
        matrices, table = self._files()
        return [*matrices, *filter(None, [table]), *_manifest(matrices)]

    def load(self, assay: Assay | None) -> Cohort:
        """The measurements, with the series' sample fields as columns."""
        matrices, table = self._files()

        def parse() -> Cohort:
            _manifest(matrices)
            if table:
                return _supplementary(table, matrices, assay)
            parts = [read_matrix(path, assay=assay) for path in matrices]
            return parts[0] if len(parts) == 1 else _pooled_platforms(parts, matrices)

        stem = f"{self.platform or 'all'}-{table.name if table else 'series'}"
        return kept(matrices[0].with_name(stem), assay, parse)

    def _files(self) -> tuple[list[Path], Path | None]:
        """Download the series matrices, and a supplementary table if one is asked for or needed."""
        matrices = [download(self._remote(f"matrix/{name}")) for name in self._matrix_names()]
        filled = [path for path in matrices if _has_rows(path)]
        if self.table or not filled:
            return matrices, download(self._remote(f"suppl/{self._table_name()}"))
        if filled != matrices:
            raise InputError(
                f"Only some platforms of {self.name} have measurements in their series matrix; "
                f"give one of {listing(map(_accession, matrices), 20)}."
            )
        return matrices, None

    def _matrix_names(self) -> list[str]:
        names = [name for name in self._listed("matrix") if name.endswith(_MATRIX)]
        if not names:
            raise transfer.NotFoundError(
                f"Not found: GEO has no series matrix for {self.name}. Check the accession; a "
                "private series cannot be downloaded."
            )
        wanted = f"{self.name}-{self.platform}{_MATRIX}"
        if self.platform and wanted not in names:
            raise transfer.NotFoundError(
                f"Not found: {self.name} has no separate matrix for {self.platform}; "
                f"give one of {listing((name.removesuffix(_MATRIX) for name in names), 20)}."
            )
        return [wanted] if self.platform else names

    def _table_name(self) -> str:
        """The supplementary table asked for, else the only one that can hold measurements."""
        names = self._listed("suppl")
        tables = [name for name in names if _TABLE.search(name)]
        if not tables:
            raise InputError(
                f"{self.name} has no table of measurements in GEO"
                f"{f', only {listing(names)}' if names else ''}. Export a matrix from its raw "
                f"files, and give that with the series matrix (`panelsmith fetch` has put it in "
                f"{self._remote('matrix').cached.parent}) as --samples."
            )
        if self.table:
            likely = [name for name in tables if name.lower() == self.table.lower()]
        else:
            likely = [name for name in tables if not _NOT_MEASUREMENTS.search(name)]
            likely = [name for name in likely if not _UNPROCESSED.search(name)] or likely
            plain = {name for name in likely if not _ANNOTATED.search(name)}
            likely = [n for n in likely if n in plain or _ANNOTATED.sub("", n) not in plain]
        if len(likely) != 1:
            cause = (
                f"has no supplementary table {self.table!r}"
                if self.table
                else "keeps its measurements in supplementary files"
            )
            choices = ", ".join(f"{self.name}:{name}" for name in tables[:20])
            raise InputError(f"{self.name} {cause}; choose one of {choices}.")
        return likely[0]

    def _listed(self, folder: str) -> list[str]:
        """The series' files in a folder. The list is kept, so that later runs need no network."""
        remote = self._remote(f"{folder}/")

        def write(path: Path) -> None:
            found = re.findall(rb'href="([ !#-~]*)"', transfer.page(remote))  # addresses are ASCII
            links = (unquote(html.unescape(link.decode())) for link in found)
            names = {name for name in links if re.fullmatch(rf"{self.name}[-_][^/\\\n]+", name)}
            names = {name for name in names if len(quote(name)) < 200}  # else no disk could hold it
            if not names:
                raise transfer.TransferError(remote.url, "the answer is not a list of its files")
            path.write_text("\n".join(sorted(names)), "utf-8")

        try:
            return (
                entry(self._remote(f"{folder}.list").cached, write).read_text("utf-8").split("\n")
            )
        except transfer.NotFoundError:
            return []

    def _remote(self, path: str) -> Remote:
        return Remote("GEO", f"series/GSE{self.name[3:-3]}nnn/{self.name}/{path}", self.name)


def _accession(matrix: Path) -> str:
    return matrix.name.removesuffix(_MATRIX)


def _has_rows(matrix: Path) -> bool:
    with open_grid(matrix) as grid:
        return len(grid.preview) > 0


def _manifest(matrices: list[Path]) -> list[Path]:
    """Fetch the first platform's manifest, which has every probe that the platforms share."""
    with open_grid(matrices[0]) as grid:
        platforms = series_samples(grid).get(PLATFORM, []) if isinstance(grid, TextGrid) else []
    return manifest_if_possible(next((_ARRAYS[p] for p in platforms if p in _ARRAYS), None))


def _pooled_platforms(parts: list[Cohort], matrices: list[Path]) -> Cohort:
    accessions = [_accession(path) for path in matrices]
    platforms = [accession.rpartition("-")[2] for accession in accessions]
    try:
        cohort = pool(parts, platforms, PLATFORM)
    except InputError as error:
        raise InputError(f"{error} Or give one platform: {listing(accessions, 20)}.") from error
    message = (
        f"The samples come from the platforms {listing(platforms)}. Treat the platform as a batch "
        f"with --batch {PLATFORM}, or give one platform, as in {accessions[0]}."
    )
    return cohort.noting([Notice("mixed-platforms", message)])


def _supplementary(table: Path, matrices: list[Path], assay: Assay | None) -> Cohort:
    """Read a supplementary table, and join the series' samples to it where they match."""
    sheets = [read_sheet(path) for path in matrices]
    samples = pd.concat([sheet.table for sheet in sheets], ignore_index=True)
    sheet = Sheet("the series' sample list", samples, sum((s.sources for s in sheets), ()))
    cohort = read_matrix(table, Hints(sheets=[sheet]), assay=assay)
    message = f"The measurements come from the supplementary file {table.name}."
    try:
        cohort = join_sheets(cohort, [sheet])
    except InputError:
        message += (
            f" Its columns ({listing(cohort.samples.index, 3)}) match none of the series' "
            "samples: give labels with --samples, or make them from those names with --derive."
        )
    return cohort.noting([Notice("supplementary-table", message)])
