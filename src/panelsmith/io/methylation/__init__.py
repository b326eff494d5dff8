"""Methylation as instruments leave it: Illumina's IDAT scans, and the calls of sequencing."""

from panelsmith.io.methylation.entry import checked, read_instrument_files

__all__ = ["checked", "read_instrument_files"]
