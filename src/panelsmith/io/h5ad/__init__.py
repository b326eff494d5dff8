"""AnnData's file format: a cohort stored once, and users' own files."""

from panelsmith.io.disk import DiskValues
from panelsmith.io.h5ad.reader import SIGNATURE, from_anndata, read_h5ad
from panelsmith.io.h5ad.writer import write_h5ad

__all__ = ["SIGNATURE", "DiskValues", "from_anndata", "read_h5ad", "write_h5ad"]
