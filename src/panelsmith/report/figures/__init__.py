"""Drawings. Each function takes plain parts of a record and returns the axes that it drew."""
