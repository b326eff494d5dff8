"""Where each archive's files are, on the network and in the user's cache."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

DEFAULTS = {
    "GEO": "https://ftp.ncbi.nlm.nih.gov/geo",
    "XENA": "https://tcga.xenahubs.net/download",
    "PANCAN": "https://tcga-pancan-atlas-hub.s3.us-east-1.amazonaws.com/download",
    "GDC": "https://api.gdc.cancer.gov",
    "ENSEMBL": "https://ftp.ensembl.org/pub",
    "MANIFEST": "https://webdata.illumina.com/downloads/productfiles",
    "EPICV2": "https://github.com/zhou-lab/InfiniumAnnotationData/raw/v8.1/Anno/EPICv2",
}


def cache_folder() -> Path:
    """The user's cache, or the folder that ``PANELSMITH_CACHE`` names."""
    chosen = os.environ.get("PANELSMITH_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("panelsmith", appauthor=False)


def offline() -> bool:
    """Whether the user has forbidden downloads."""
    return os.environ.get("PANELSMITH_OFFLINE", "").lower() not in ("", "0", "false", "no")


def configured(archive: str) -> str:
    """The base address that the user has set for an archive; empty if none."""
    return os.environ.get(f"PANELSMITH_{archive}_URL", "").strip().rstrip("/")


@dataclass(frozen=True)
class Remote:
    """A file at ``path`` below an archive's base address, kept in the cache's ``folder``."""

    archive: str
    path: str
    folder: str

    @property
    def url(self) -> str:
        return f"{configured(self.archive) or DEFAULTS[self.archive]}/{quote(self.path)}"

    @property
    def cached(self) -> Path:
        # Quoting leaves no separator, drive letter or wildcard in a name that a server chose.
        return cache_folder() / self.folder / quote(self.path.rpartition("/")[2], safe="")


GENE_MODELS = {
    "grch38": Remote(
        "ENSEMBL", "release-110/gtf/homo_sapiens/Homo_sapiens.GRCh38.110.gtf.gz", "ensembl"
    ),
    "grch37": Remote(
        "ENSEMBL", "grch37/release-87/gtf/homo_sapiens/Homo_sapiens.GRCh37.87.gtf.gz", "ensembl"
    ),
}

MANIFESTS = {
    "450K": Remote(
        "MANIFEST", "humanmethylation450/humanmethylation450_15017482_v1-2.csv", "manifests"
    ),
    "EPIC": Remote(
        "MANIFEST",
        "methylationEPIC/infinium-methylationepic-v-1-0-b5-manifest-file-csv.zip",
        "manifests",
    ),
    "EPICv2": Remote("EPICV2", "EPICv2.hg38.manifest.gencode.v41.tsv.gz", "manifests"),
}
