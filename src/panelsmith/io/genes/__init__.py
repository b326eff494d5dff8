"""Sequencing data: genes' identifiers and lengths, and the units of their counts."""
