"""The metadata of a GEO series matrix or DataSet, as a sample sheet."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from panelsmith.clinical import cells
from panelsmith.errors import InputError, listing
from panelsmith.io.parsing.delimited import TextGrid
from panelsmith.io.parsing.layout import extent, rows_of

# These describe the submission, and would hide the samples' own `status` or `type`.
_BOILERPLATE = re.compile(
    r"contact_|status|type$|.*_date|.*protocol|data_processing|channel_count|taxid|data_row_count"
)
_DATASET = re.compile(r"(?i)!dataset_")
_SUBSET_FIELD = re.compile(r'(?im)^"?!subset_(\w+) *= *(.*?)[\s",;]*$')


def series_samples(grid: TextGrid) -> pd.DataFrame:
    """One row a sample, with its accession in ``geo_accession``, the first column."""
    if _DATASET.search(grid.series or ""):
        return _subsets(grid)
    accessions = grid.header[1:]
    fields = [(key[7:], row) for key, row in _fields(grid) if key.startswith("sample_")]
    accessions = next((row for key, row in fields if key == "geo_accession"), accessions)
    width = len(accessions)
    accessions = accessions[: extent(accessions)]
    columns: dict[str, list[str | None]] = {"geo_accession": list(accessions)}
    repeats = [Counter[str]() for _ in accessions]
    for key, row in fields:
        if key == "geo_accession" or _BOILERPLATE.match(key):
            continue
        if len(row) > width or extent(row) > len(accessions):
            raise InputError(
                f"{grid.name}: !Sample_{key} has {len(row)} cells for {len(accessions)} "
                "samples; download the file again, or remove the stray tab from that line."
            )
        for position, cell in enumerate(row[: len(accessions)]):
            name = key.removesuffix("_ch1")
            value = cell
            if key.startswith("characteristics"):
                # Rows are ragged, so each cell is placed by its own key.
                if not cell:
                    continue
                if (parts := cell.partition(":"))[1] and parts[0].strip():
                    name = parts[0].strip().lower()
                    value = parts[2]
            repeats[position][name] += 1
            if (n := repeats[position][name]) > 1:
                name = f"{name}_{n}"
            if name not in columns:
                columns[name] = [None] * len(accessions)
            columns[name][position] = value
    tidy = {name: cells.tidy(cells.strings(column)) for name, column in columns.items()}
    return pd.DataFrame(tidy, dtype=object).dropna(axis=1, how="all")


def _subsets(grid: TextGrid) -> pd.DataFrame:
    """A DataSet's sheet: each type of subset becomes a column."""
    accessions = [name for name in grid.header if name.upper().startswith("GSM")]
    columns: dict[str, dict[str, str]] = {"geo_accession": {name: name for name in accessions}}
    for subset in (grid.series or "").split("^SUBSET")[1:]:
        fields = dict(_SUBSET_FIELD.findall(subset))
        if {"type", "description", "sample_id"} <= fields.keys():
            members = dict.fromkeys(re.findall(r"\w+", fields["sample_id"]), fields["description"])
            columns.setdefault(fields["type"], {}).update(members)
    table = {name: list(map(column.get, accessions)) for name, column in columns.items()}
    return pd.DataFrame(table, dtype=object)


def series_processing(grid: TextGrid) -> str:
    """What the series says that its values are, going by its first sample."""
    rows = (row for key, row in _fields(grid) if key == "sample_data_processing")
    return " ".join(row[0] for row in rows if row)


def empty_series(grid: TextGrid) -> InputError:
    """The refusal of a series matrix that has metadata only."""
    files = (row[0] for key, row in _fields(grid) if key == "series_supplementary_file" and row)
    names = listing(address.rpartition("/")[2] for address in files)
    return InputError(
        f"{grid.name} has an empty table: this series keeps its measurements in supplementary "
        f"files{f' ({names})' if names else ''}. Give one of those as the data, and this file "
        "with --samples."
    )


def _fields(grid: TextGrid) -> Iterator[tuple[str, list[str]]]:
    """Each metadata line's key, in lower case, and its cells."""
    for line in (grid.series or "").replace("\r", " ").split("\n"):
        # GEO does not escape the quotes within a cell; a spreadsheet that saved it again does.
        tabbed = grid.separator == "\t"
        row = line.split("\t") if tabbed else next(rows_of(line, grid.separator), [""])
        row = row[: extent(row)] or [""]  # GEO's empty cell, `""`, is no padding
        key, *values = [cell.strip().removeprefix('"').removesuffix('"') for cell in row]
        if key.startswith("!"):
            yield key[1:].lower(), values
