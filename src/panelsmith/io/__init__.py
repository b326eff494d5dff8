"""Readers of users' files and of public archives, and the writers of tables and h5ad."""

from panelsmith.io.apart import load_each
from panelsmith.io.reading import load, read

__all__ = ["load", "load_each", "read"]
