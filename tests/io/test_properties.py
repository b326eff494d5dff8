"""Write a table, vary how it is saved, read it back."""

import contextlib
import csv
import gzip
import io
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.parsing.regular import RegularLines
from panelsmith.io.tables import read_table
from panelsmith.io.writing import write_table

STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from("\t,;"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "missing": st.sampled_from(["", "NA", "null", "NaN", "#N/A", "?"]),
        "title": st.sampled_from([[], [["Export"]], [["Our study, 2024"], []], [["# a; b"]]]),
        "pad": st.sampled_from(["", " "]),
        "gaps": st.booleans(),
        "packed": st.booleans(),
    }
)
BETAS = st.integers(0, 64).map(lambda n: n / 64) | st.just(np.nan)
CELLS = ["0.5", "-1e3", "7", "", "NA", " 2", "3 ", "x1", '"4"', '""', '"a,1"', '"', "#", "1e99"]
MATRICES = arrays(np.float32, st.tuples(st.integers(2, 6), st.integers(2, 5)), elements=BETAS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("varied") / "table.txt"


def saved(rows, style):
    def spelled(cell):
        if not isinstance(cell, str):
            cell = style["missing"] if np.isnan(cell) else str(cell).replace(".", style["decimal"])
        return f"{style['pad']}{cell}{style['pad']}"

    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=style["separator"],
        lineterminator=style["newline"],
        quoting=style["quoting"],
    )
    writer.writerows(style["title"])
    for row in rows:
        writer.writerows([map(spelled, row), *[[""] * len(row)] * style["gaps"]])
    data = text.getvalue().encode(style["encoding"])
    return gzip.compress(data) if style["packed"] else data


@settings(max_examples=150)
@given(MATRICES, STYLES, st.booleans())
def test_a_matrix_reads_the_same_however_it_is_saved(path, values, style, transposed):
    values[0, 0] = 0.5
    probes = [f"cg{i:08d}" for i in range(len(values))]
    samples = [f"Sérum {i}" for i in range(values.shape[1])]
    rows = [["id", *samples], *([probe, *row] for probe, row in zip(probes, values, strict=True))]
    path.write_bytes(saved(zip(*rows, strict=True) if transposed else rows, style))
    cohort = read(path)
    assert_array_equal(cohort.values, values)
    assert (list(cohort.features.index), list(cohort.samples.index)) == (probes, samples)


@settings(max_examples=100)
@given(st.permutations(range(5)), st.permutations(range(3)), STYLES)
def test_a_sheet_joins_the_same_in_any_order_and_style(path, order, columns, style):
    status = ["Tumor", "Normal", "Tumor; résumé", "Normal", 'Tumor, 2"']
    rows = [["sample", "status", "age"], *([f"S{i}", status[i], 40.5 + i] for i in order)]
    path.write_bytes(saved([[row[j] for j in columns] for row in rows], style))
    matrix = pd.DataFrame(0.5, ["cg00000001"], [f"S{i}" for i in range(5)])
    samples = read(matrix, samples=path).samples
    assert list(samples["status"]) == status
    assert list(samples["age"]) == ["40.5", "41.5", "42.5", "43.5", "44.5"]


@given(st.lists(st.text('=+-@#<>$/\\"\t\n ,;x1é', max_size=6), min_size=1, max_size=5))
def test_written_tables_read_back_as_they_were(path, texts):
    names = [f"{text.lstrip()}x" for text in texts]
    write_table(pd.DataFrame({"effect": -1.5, "name": names}), path)
    assert list(read_table(path)["name"]) == names


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 120), st.integers(0, 9), st.binary(max_size=3)), max_size=4)
)
def test_damage_is_read_or_refused_but_never_crashes(path, edits):
    data = bytearray(
        b'!Sample_title\t"a"\t"b"\n!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n'
        b'"cg00000001"\t0.5\t0.25\n!series_matrix_table_end\n'
    )
    for start, length, new in edits:
        data[start : start + length] = new
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        read(path)


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), min_size=1, max_size=4))
def test_the_quick_and_the_careful_parser_agree(path, rows):
    def outcome():
        try:
            cohort = read(path, assay="table")
        except InputError as error:
            return str(error)
        return list(cohort.features.index), np.nan_to_num(cohort.values, nan=-7).tolist()

    clean = "".join(f"cg{i:08d},0.5,0.5\n" for i in range(9))
    path.write_text(f"ID_REF,A,B\n{clean}" + "".join(",".join(row) + "\n" for row in rows))
    quick = outcome()
    with mock.patch.object(RegularLines, "parse", return_value=None):
        assert outcome() == quick


@pytest.mark.parametrize("form", ["{!r}", "{:.7f}", "{:.3E}", "{:.0f}", "{:.25f}", '"{:g}"'])
def test_the_quick_parser_rounds_as_python_does(form):
    random = np.random.default_rng(0)
    numbers = random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)
    texts = [form.format(number) for number in numbers.tolist()]
    lines = RegularLines("\t", ".", 2, 2, np.array([0]), np.array([1]))
    ids, values = lines.parse("".join(f'"a\tb"\t{text}\r\n' for text in texts).encode())
    assert set(ids[:, 0]) == {"a\tb"}
    assert_array_equal(values[:, 0], np.float32([float(text.strip('"')) for text in texts]))
