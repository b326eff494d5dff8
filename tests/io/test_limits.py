import anndata
import numpy as np
import openpyxl
import pytest

from panelsmith.errors import InputError
from panelsmith.io import limits, read
from panelsmith.io.parsing import delimited
from panelsmith.io.tables import read_table

TALL = "ID_REF\tA\tB\n" + "cg00000001\t0.5\t0.5\n" * 20_000


@pytest.mark.parametrize(
    ("limit", "value", "name", "content", "cause"),
    [
        ("MAX_LINE_BYTES", 1000, "m.txt", "a" * 2_000_000, "line beyond the limit"),
        ("MAX_COLUMNS", 2, "m.txt", TALL, "more than 2 columns"),
        ("MAX_TEXT_CELLS", 1000, "m.txt", TALL, "more than 1,000 text cells"),
        ("EXPANSION_FLOOR", 1000, "m.txt.gz", "\n" * 2_000_000, "expands to more than 250 times"),
        ("MAX_WHOLE_BYTES", 1000, "m.txt", TALL.encode("utf-16"), "held in memory whole"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_each_limit_is_named_when_exceeded(write, monkeypatch, limit, value, name, content, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=cause):
        read_table(write(name, content))


def test_a_matrix_too_large_for_memory_is_refused_from_its_first_rows(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(limits, "available_memory", lambda: 100_000)
    with pytest.raises(InputError, match=r"needs about 0\.00[78]\d* GB"):
        read(write("m.tsv", TALL + "a fault that is never reached"))


def test_a_users_matrix_too_large_for_memory_is_refused_by_its_shape(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 3000)
    with pytest.raises(InputError, match=r"needs about 4e-06 GB.*panelsmith convert"):
        read(anndata.AnnData(np.ones((10, 100))))


@pytest.mark.parametrize(
    ("text", "size"),
    [("2GB", 2e9), (" 1,5 g", 1.5e9), ("512MiB", 1 << 29), (600_000_000, 6e8), (".5Gb", 5e8)],
)
def test_a_memory_budget_is_understood_as_people_type_it(text, size):
    assert limits.parse_memory(text) == size


@pytest.mark.parametrize(
    ("text", "cause"),
    [("10MB", "at least 500MB"), (4, "with its unit"), ("lots", "like 4GB"), ("1,500MB", "like 4")],
)
def test_an_unusable_budget_is_refused_before_any_file_is_opened(text, cause):
    with pytest.raises(InputError, match=cause):
        read("absent.tsv", memory=text)


def test_a_stray_far_off_cell_is_refused_only_in_the_sheet_that_is_read(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("stray")):
        for row in (["sample", "status"], ["A", "Tumor"], ["B", "Normal"]):
            sheet.append(row)
    book["stray"]["XFD1048576"] = "x"
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path := tmp_path / "sheet.xlsx")
    assert list(read_table(path)["status"]) == ["Tumor", "Normal"]
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read_table(path, sheet="stray")
