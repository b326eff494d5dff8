"""The variants within given stretches of the genome, from a VCF file of any size."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from panelsmith import progress
from panelsmith.errors import InputError
from panelsmith.io.fasta import Stretch
from panelsmith.io.parsing.files import Contents, opened
from panelsmith.io.positions import build_in, chromosome_named, one_build

RAREST = 0.01
"""A variant whose stated allele frequency is lower is passed over: nearly every base has one."""

_BLOCK_BYTES = 1 << 24
_LONGEST_DELETION = 1_000  # bases by which a variant may begin before the stretch that it changes
_COLUMNS = {"CHROM": pa.string(), "POS": pa.int64(), "REF": pa.string(), "INFO": pa.string()}
_BUILD = re.compile(r"(?i)^##reference=(.*)|^##contig=.*assembly=([^,>]*)")
_FREQUENCIES = re.compile(r"(?:^|;)AF=([^;]*)")
_NUMBER = re.compile(r"\d*\.?\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Variant:
    """The ``reference`` bases from ``position``, counted from 1, that some people do not have."""

    position: int
    reference: str

    @property
    def positions(self) -> range:
        return range(self.position, self.position + len(self.reference))


def check_vcf(path: Path, build: str | None) -> None:
    """Refuse what is no VCF file, or states another build, without reading it all."""
    with opened(path) as contents:
        header = _header(contents.as_text())
    stated = (found[1] or found[2] for line in header if (found := _BUILD.match(line)))
    of_header = next(filter(None, map(build_in, filter(None, stated))), None)
    one_build({"the data": build, path.name: of_header or build_in(path.name)})


def read_variants(path: Path, wanted: Sequence[Stretch]) -> dict[Stretch, list[Variant]]:
    """List the variants of each stretch. Those of a chromosome that the file lacks are left out."""
    found: dict[Stretch, list[Variant]] = {}
    with opened(path) as packed, progress.step("Reading the variants"):
        contents = packed.as_text()
        names = _header(contents)[-1].removeprefix("#").upper().split("\t")
        while block := contents.read(_BLOCK_BYTES) + contents.stream.readline():
            table = _parsed(block, names, path.name)
            spellings = table["CHROM"].combine_chunks().dictionary_encode()
            positions = table["POS"].to_numpy()
            for code, spelling in enumerate(spellings.dictionary.to_pylist()):
                chromosome = chromosome_named(spelling)
                rows = np.flatnonzero(spellings.indices.to_numpy() == code)
                for stretch in {each for each in wanted if each[0] == chromosome}:
                    _, start, end = stretch
                    own = positions[rows]
                    near = rows[(own >= start - _LONGEST_DELETION) & (own <= end)]
                    found.setdefault(stretch, []).extend(_common(table.take(near), start))
    return found


def _header(contents: Contents) -> list[str]:
    """Read up to the line of column names, which is the last that is returned."""
    lines = []
    while raw := contents.stream.readline(_BLOCK_BYTES):
        line = raw.decode("utf-8-sig", "replace").strip()
        lines.append(line)
        if set(_COLUMNS) <= set(line.removeprefix("#").upper().split("\t")):
            return lines
        if line and not line.startswith("#"):
            break
    raise InputError(
        f"{contents.name} is not a VCF file, which names #CHROM, POS, ID, REF, ALT, QUAL, FILTER "
        "and INFO, with tabs between them, above its variants. Convert BCF with `bcftools view`."
    )


def _parsed(block: bytes, names: list[str], name: str) -> pa.Table:
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(
                delimiter="\t",
                quote_char=False,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=_COLUMNS, include_columns=list(_COLUMNS), null_values=[]
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{name} is a damaged or cut VCF file ({str(error)[:200]}).") from None


def _common(table: pa.Table, start: int) -> list[Variant]:
    """Keep the variants that reach ``start``, and are not stated to be rare."""
    variants = []
    for row in table.to_pylist():
        stated = _FREQUENCIES.search(row["INFO"])
        frequencies = [float(each) for each in _NUMBER.findall(stated[1])] if stated else []
        variant = Variant(row["POS"], row["REF"].strip().upper() or "N")
        if variant.positions[-1] >= start and (not frequencies or sum(frequencies) >= RAREST):
            variants.append(variant)
    return variants
