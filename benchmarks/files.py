"""Simulated cohorts written in the layouts that users' files have."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

DECIMALS = 7


def write_series_matrix(cohort, path):
    """A gzipped GEO series matrix, with the cohort's `status` as `!Sample_source_name_ch1`."""
    ids = list(cohort.samples.index)
    fields = {
        "!Series_title": ["Simulated data"],
        "!Sample_title": [f"simulated {name}" for name in ids],
        "!Sample_geo_accession": ids,
        "!Sample_source_name_ch1": cohort.samples["status"],
        "!series_matrix_table_begin": [],
        '"ID_REF"': ids,
    }
    with _created(path) as file:
        for key, cells in fields.items():
            file.write("\t".join([key, *(f'"{cell}"' for cell in cells)]).encode() + b"\n")
        _write_rows(file, [f'"{name}"' for name in cohort.features.index], cohort.values)
        file.write(b"!series_matrix_table_end\n")


def write_matrix(path, header, names, values):
    """Tab-separated text, gzipped if the name says so: `header`, then a row for each name."""
    with _created(path) as file:
        file.write("\t".join(header).encode() + b"\n")
        _write_rows(file, list(names), values)


def _created(path):
    return igzip.open(path, "wb") if str(path).endswith(".gz") else Path(path).open("wb")


def _write_rows(file, names, values):
    width = values.shape[1]
    step = max(1, 1_000_000 // width)
    for start in range(0, len(names), step):
        part = values[start : start + step].astype(float).round(DECIMALS)
        text = pa.array(part.ravel(), from_pandas=True).cast(pa.string()).fill_null("null")
        rows = pa.ListArray.from_arrays(np.arange(len(part) + 1, dtype=np.int32) * width, text)
        lines = zip(
            names[start : start + step], pc.binary_join(rows, "\t").to_pylist(), strict=True
        )
        file.write("".join(f"{name}\t{line}\n" for name, line in lines).encode())
