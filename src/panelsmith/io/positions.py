"""Places in the genome: identifiers such as ``chr1:10255``, chromosomes, and builds."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith.errors import InputError
from panelsmith.io.identifiers import mostly

# Without `chr`, only a colon tells a position from a number such as 1.5 or a well such as 1_12.
_PLACE = (
    r"(?i)^(?P<chromosome>chr[\w.]+?:|chr[a-z0-9]+[_.-]|(?:\d{1,2}|[XY]|MT):)"
    r"(?P<position>\d{1,10})(?:[-_:.]\d{1,10})?(?:[_:.][-+*])?$"
)
_INTERVAL = re.compile(r"(\d+)-(\d+)$")
_TWO_NUMBERS = re.compile(r"\w[-_:.](\d+)[-_:.](\d+)(?:[_:.][-+*])?$")
_WIDEST_SITE = 2  # from its first number to its last, as BED writes a CpG
_HUMAN_ACCESSION = re.compile(r"NC_0000(0[1-9]|1\d|2[0-4])(\.\d+)?")  # as NCBI and dbSNP name them
_BUILDS = {
    "hg19": r"hg19|grch37|hs37d5|\bb37\b|^37(\.\d+)?$",
    "hg38": r"hg38|grch38|^38(\.\d+)?$",
    "hs1": r"chm13|^hs1$|^t2t$",
    "mm10": r"mm10|grcm38",
    "mm39": r"mm39|grcm39",
}
LEAST_SHARED = 0.05
"""One base in fifty belongs to a CpG, so that share of another build's sites agrees by chance."""

_LEAST_SITES_TO_JUDGE = 100


def are_positions(ids: pd.Index) -> bool:
    """Whether features are named by their place in the genome."""
    some = ids[:: len(ids) // 500 + 1]
    return mostly(re.compile(_PLACE), [str(name) for name in some])


def are_sites(ids: pd.Index) -> bool:
    """Whether features are named by the place of one CpG each, and not by wider intervals."""
    return are_positions(ids) and 2 * sum(map(_is_wide, ids)) < len(ids)


def _is_wide(feature: str) -> bool:
    span = _TWO_NUMBERS.search(feature)
    return span is not None and int(span[2]) - int(span[1]) > _WIDEST_SITE


def positions_in(ids: pd.Index) -> pa.Table:
    """Each id's ``chromosome`` and 1-based ``position``, or nulls. An interval gives its start."""
    parts = pc.extract_regex(pa.array(ids.to_numpy(object), pa.string()), _PLACE)
    named = pc.struct_field(parts, "chromosome").dictionary_encode()
    names = [chromosome_named(name[:-1]) for name in named.dictionary.to_pylist()]
    return pa.table(
        {
            "chromosome": pa.array(names, pa.string()).take(named.indices),
            "position": pc.struct_field(parts, "position").cast(pa.int64()),
        }
    )


def interval_end(feature: str, start: int | None) -> int | None:
    """The last base of a feature that is named as an interval from ``start``."""
    span = _INTERVAL.search(feature)
    return max(int(span[2]), int(span[1])) if span and int(span[1]) == start else None


def chromosome_named(name: str) -> str:
    """UCSC's spelling: ``chr1`` for ``1``, ``Chr1`` or ``NC_000001.11``; ``chrM`` for ``MT``."""
    if accession := _HUMAN_ACCESSION.fullmatch(name.strip()):
        name = {"23": "X", "24": "Y"}.get(accession[1], accession[1].lstrip("0"))
    bare = re.sub(r"(?i)^chr", "", name.strip())
    if bare.upper() in ("X", "Y", "M", "MT"):
        return f"chr{bare[0].upper()}"
    return f"chr{bare}"


def in_genome_order(chromosomes: Iterable[str]) -> list[str]:
    """The numbered chromosomes by number, then the others by name."""

    def key(name: str) -> tuple[float, str]:
        bare = name.removeprefix("chr")
        return (int(bare) if bare.isdecimal() else np.inf), name

    return sorted(chromosomes, key=key)


def build_in(text: str) -> str | None:
    """The known build that a name mentions, as UCSC calls it."""
    found = [build for build, pattern in _BUILDS.items() if re.search(pattern, text.lower())]
    return found[0] if len(found) == 1 else None


def build_named(name: object) -> str | None:
    """What ``--build`` means. A build that we do not know keeps its own name."""
    text = "" if name is None else str(name).strip()
    return build_in(text) or text.lower() or None


def hardly_overlap(n_shared: int, *sizes: int) -> bool:
    """Whether sets of sites of these ``sizes`` share as few as those of different builds do."""
    return min(sizes) >= _LEAST_SITES_TO_JUDGE and n_shared < LEAST_SHARED * min(sizes)


def one_build(stated: Mapping[str, str | None]) -> str | None:
    """The build on which all agree that state one; ``stated`` is by who states it."""
    first = {build: who for who, build in reversed(list(stated.items())) if build}
    if len(first) > 1:
        claims = ", ".join(f"{who} says {build}" for build, who in sorted(first.items()))
        raise InputError(
            f"The genome builds differ: {claims}. A position on one build is another place on the "
            "next; align or lift all the data to one build, and give that as --build."
        )
    return next(iter(first), None)
