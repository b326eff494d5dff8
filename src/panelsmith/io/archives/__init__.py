"""Public archives by accession: GEO, TCGA through Xena and GDC, array manifests, and Ensembl.

The clients are imported on first use, so that analyses of local files do not pay for them.

- ``GSE2193-GPL1823`` is one platform of a GEO series. Otherwise several platforms are joined on
  their shared features, and the column ``platform_id`` names each sample's.
- ``GSE90496:GSE90496_beta.txt.gz`` chooses a supplementary table. One is taken unasked where the
  series matrix has no table. Tar archives are not read.
- ``TCGA-OV:27K`` takes a project's 27K betas in place of its 450K ones.
- ``manifest:450k``, ``manifest:epic`` and ``manifest:epicv2`` are arrays' annotations.
- ``ensembl:grch38`` and ``ensembl:grch37`` are the genes of Ensembl's releases 110 and 87.

A download counts only once its length and any checksum have been checked, and runs at the same time
share it. ``PANELSMITH_TIMEOUT`` sets the seconds of silence after which a connection counts as
stalled (30). ``HTTPS_PROXY`` and ``REQUESTS_CA_BUNDLE`` apply as usual.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from panelsmith.cohort import Assay, Cohort
from panelsmith.errors import InputError
from panelsmith.io.archives.addresses import GENE_MODELS, MANIFESTS

if TYPE_CHECKING:
    from panelsmith.io.archives.geo import Series
    from panelsmith.io.archives.xena import Project

_GEO = re.compile(r"(?ai)(GSE\d{1,9})(?:-(GPL\d{1,9}))?(?::(\S.{0,200}))?")
_TCGA = re.compile(r"(?ai)TCGA[-_]([A-Z]{2,8})(?::(27|450)K)?")
_ANNOTATION = re.compile(r"(?ai)(manifest|ensembl): *(\w*)(?::[\w-]+)?")
_ANNOTATIONS = {"manifest": MANIFESTS, "ensembl": GENE_MODELS}


def is_accession(text: str) -> bool:
    """Whether a text has the form of something that `fetch` takes."""
    return any(form.fullmatch(text.strip()) for form in (_GEO, _TCGA, _ANNOTATION))


def fetch(accession: str) -> list[Path]:
    """Download an accession's files into the cache, unless they are there, and list them.

    Parameters
    ----------
    accession
        ``GSE66695``; ``GSE2193-GPL1823`` for one platform; ``GSE90496:FILE`` for a supplementary
        table; ``TCGA-BRCA``; ``TCGA-OV:27K``; ``manifest:450k``, ``epic`` or ``epicv2``;
        ``ensembl:grch38`` or ``grch37``.
    """
    if not (found := _ANNOTATION.fullmatch(accession.strip())):
        return _study_of_accession(accession).fetch()
    from panelsmith.io.archives.downloads import download

    kind = found[1].lower()
    for name, remote in _ANNOTATIONS[kind].items():
        if name.lower() == found[2].lower():
            return [download(remote)]
    choices = ", ".join(f"{kind}:{name.lower()}" for name in _ANNOTATIONS[kind])
    raise InputError(f"There is no {accession.strip()!r}; choose from {choices}.")


def load(accession: str, assay: Assay | None = None) -> Cohort:
    """A GEO series or a TCGA project with its sample columns, fetched if need be."""
    if _ANNOTATION.fullmatch(accession.strip()):
        raise InputError(
            f"{accession!r} is an annotation, not data; `panelsmith fetch` puts it in the cache, "
            "where analyses find it."
        )
    return _study_of_accession(accession).load(assay)


def _study_of_accession(accession: str) -> "Series | Project":
    from panelsmith.io.archives.geo import Series
    from panelsmith.io.archives.xena import Project

    if found := _GEO.fullmatch(accession.strip()):
        return Series(found[1].upper(), found[2] and found[2].upper(), found[3])
    if found := _TCGA.fullmatch(accession.strip()):
        return Project(found[1].upper(), found[2] or "450", chosen=bool(found[2]))
    raise InputError(
        f"{accession!r} is not an accession; give one like GSE66695, TCGA-BRCA or manifest:450k."
    )
