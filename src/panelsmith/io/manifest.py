"""Array manifests and annotation tables, reduced to one layout."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith.arrays import Ints
from panelsmith.clinical import cells
from panelsmith.clinical.cells import Texts
from panelsmith.cohort import column_key, value_key
from panelsmith.errors import InputError, listing
from panelsmith.io.lengths import GTF
from panelsmith.io.masks import ProbeIds
from panelsmith.io.parsing.formats import open_grid
from panelsmith.io.parsing.grid import gather
from panelsmith.io.positions import build_in
from panelsmith.options.types import Table

COLUMNS = dict.fromkeys(["gene", "region", "island", "chromosome"], pa.string()) | {
    "position": pa.int64()
}

# For each role, the names that it goes by, the best first.
_NAMES = {
    "id": "ilmnid probeid probe cpg cpgid idref feature id name",
    "gene": "ucscrefgenename genenames genesuniq gene genesymbol genename symbol",
    "group": "ucscrefgenegroup genegroup region",
    "gencode gene": "gencodev41name",
    "gencode group": "gencodev41group",
    "distance": "disttotss",
    "island": "relationtoucsccpgisland relationtoisland cgiposition island",
    "island_name": "ucsccpgislandsname islandsname cgi",
    "chromosome": "chr cpgchrm chromosome chrom seqnames",
    "position": "mapinfo cpgbeg poshg19 poshg38 pos position",
    "build": "genomebuild build",
}
# Only these list a gene for each transcript, in step with the groups or the distances.
_PARALLEL = ("ucscrefgenename", "genenames")
_PROMOTER = re.compile(r"(?i)tss ?(200|1500)|5\W*utr|1st ?exon|exon_1\b|promoter")
_PROMOTER_REACH = 1500  # bases from the start of transcription, as in Illumina's TSS1500
_ISLANDS = {"shore": "shore", "shelf": "shelf", "island": "island", "sea": "open sea"}
_GROUPED = re.compile(r"\d{1,3}([.,'\s\u2019]\d{3})+")
# R writes round numbers as 1e+05. A spreadsheet's 5.35E+07 has lost digits, and is refused.
_WHOLE = re.compile(r"\d+[.,]0+|\d(\.\d+)?e\+0\d")


def read_manifest(path: Path) -> pa.Table:
    """Read the column ``id``, as `ProbeIds` spells it, then COLUMNS and ``island_name``."""
    given, key = _columns_by_role(path)
    if {"gene", "group", "gencode gene", "gencode group"} <= given.keys():
        # Illumina's EPICv2 manifest leaves most RefGene cells empty.
        empty = pd.isna(given["gene"])
        for role in ("gene", "group"):
            given[role] = np.where(empty, given[f"gencode {role}"], given[role])

    columns: dict[str, pa.Array] = {}
    if "gene" in given:
        columns |= _genes(given, parallel=key["gene"] in _PARALLEL)
    if "island" in given:
        columns["island"] = _each(_island_relation, given["island"])
    if "island_name" in given:  # as in chr16:53468284-53469209
        columns["island_name"] = pa.array(given["island_name"], pa.string(), from_pandas=True)
    if "position" in given:
        zero_based = key["position"] == "cpgbeg"
        columns["position"] = pc.add(
            _parse_positions(given["position"], path.name), int(zero_based)
        )
    if "chromosome" in given:
        columns["chromosome"] = mapped = _each(_chromosome_name, given["chromosome"])
        # A probe that maps nowhere has empty cells too, yet is not intergenic or in the open sea.
        for name, default in (("region", "intergenic"), ("island", "open sea")):
            if name in columns:
                unknown = pc.and_(mapped.is_null(), pc.equal(columns[name], default))
                columns[name] = pc.if_else(unknown, None, columns[name])
    stated = Counter(filter(None, given.get("build", ())))
    hints = (max(stated, key=stated.__getitem__, default=""), key.get("position", ""), path.name)
    builds = filter(None, map(build_in, hints))
    ids = ProbeIds(pd.Index(given["id"], dtype=object).fillna("")).ids
    return pa.table({"id": ids, **columns}, metadata={"build": next(builds, "")})


def tells_places(file: Table) -> bool:
    """Whether an annotation says where features lie, and not only which genes they are."""
    if isinstance(file, pd.DataFrame) or GTF.fullmatch(Path(file).name):
        return False
    with open_grid(Path(file).expanduser()) as grid:
        keys = {column_key(name) for name in grid.header}
    has = {role for role, names in _NAMES.items() if keys & set(names.split())}
    return bool(has & {"island", "position"} or ("gene" in has and has & {"group", "chromosome"}))


def _columns_by_role(path: Path) -> tuple[dict[str, Texts], dict[str, str]]:
    """The cells of each role that the file has, and the key of the column that holds them."""
    with open_grid(path) as grid:
        keys = [column_key(name) for name in grid.header]
        chosen = {
            role: found[0]
            for role, names in _NAMES.items()
            if (found := [keys.index(name) for name in names.split() if name in keys])
        }
        if not chosen.keys() & {"gene", "island", "position"}:
            raise InputError(
                f"{grid.name} is not a probe annotation: its columns are {listing(grid.header)}. "
                "Give --annotation an Illumina manifest, or a table with probe_id, gene, "
                "gene_group, Relation_to_Island, chr and position."
            )
        chosen.setdefault("id", 0)
        text = gather(grid.blocks(list(chosen.values()), []), grid.name)[0]
    names = {role: keys[position] for role, position in chosen.items()}
    return dict(zip(chosen, text.T, strict=True)), names


def build_of(manifest: pa.Table) -> str | None:
    """The genome build that `read_manifest` found."""
    return manifest.schema.metadata[b"build"].decode() or None


def _genes(given: dict[str, Texts], *, parallel: bool) -> dict[str, pa.Array]:
    """Each probe's gene and region. ``parallel`` lists give a group for each gene."""
    genes = given["gene"]
    places = given.get("group", given.get("distance"))
    if places is None:
        return {"gene": _each(_gene, genes)}
    names = _each(_gene, genes, places) if parallel else _each(_gene, genes)
    region = _each(_gene_region, places)
    # A gene without a group says nothing of the region.
    unknown = pc.and_(names.is_valid(), pa.array(pd.isna(places)))
    return {"gene": names, "region": pc.if_else(unknown, None, region)}


def _each(function: Callable[..., str | None], *columns: Texts) -> pa.Array:
    """Apply ``function`` to every row, once for each distinct one; a missing cell comes empty."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, distinct = pd.factorize(column)
        codes = codes * (len(distinct) + 1) + own + 1
    codes, distinct = pd.factorize(codes)
    example = np.empty(len(distinct), np.int64)
    example[codes] = np.arange(len(codes))
    rows = zip(*([cell or "" for cell in column[example]] for column in columns), strict=True)
    return pa.array([function(*row) for row in rows], pa.string()).take(codes)


def _gene(genes: str, places: str = "") -> str | None:
    """The distinct genes; only those whose promoter holds the probe, where the lists tell."""
    names = [name.strip() for name in genes.split(";")]
    each = places.split(";")
    if len(set(names)) > 1 and len(names) == len(each):
        names = [n for n, place in zip(names, each, strict=True) if _in_promoter(place)] or names
    symbols = [name for name in names if name and not name.startswith("ENSG")]
    return ";".join(filter(None, dict.fromkeys(symbols or names))) or None


def _gene_region(places: str) -> str:
    if places.lower() in ("", "igr", "intergenic"):
        return "intergenic"
    return "promoter" if any(map(_in_promoter, places.split(";"))) else "gene body"


def _in_promoter(place: str) -> bool:
    """Whether one of Illumina's groups, or a distance from the gene's start, is in a promoter."""
    distance = place.strip().removeprefix("-")
    return (
        int(distance) <= _PROMOTER_REACH if distance.isdecimal() else bool(_PROMOTER.search(place))
    )


def _island_relation(relation: str) -> str | None:
    relation = value_key(relation) or "sea"
    return next((name for word, name in _ISLANDS.items() if word in relation), None)


def _chromosome_name(name: str) -> str | None:
    bare = name.upper().removeprefix("CHR").removesuffix(".0")
    return None if bare in ("", "0", "*") else f"chr{bare}"


def _parse_positions(column: Texts, name: str) -> pa.Array:
    texts = cells.strings(column)
    plain = pc.and_(pc.ascii_is_decimal(texts), pc.less(pc.binary_length(texts), 13))
    odd = pc.invert(plain.fill_null(True))
    mended = [whole_position(cell, name) for cell in texts.filter(odd).to_pylist()]
    return pc.replace_with_mask(texts, odd, cells.strings(mended)).cast(pa.int64())


def whole_positions(column: pd.Series, name: str) -> Ints:
    """A column of positions, none of which is missing, as numbers."""
    return np.asarray(_parse_positions(column.to_numpy(object), name))


def whole_position(cell: str, name: str) -> str:
    """The digits of a position that is written with more than digits."""
    if len(cell) < 16 and _GROUPED.fullmatch(cell):
        return re.sub(r"\D", "", cell)
    if len(cell) < 16 and _WHOLE.fullmatch(cell):
        return str(round(float(cell.replace(",", "."))))
    raise InputError(
        f"{name} gives the position {cell[:60]!r}; write positions as whole numbers, in full."
    )
