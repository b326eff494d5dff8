import pytest

from panelsmith import simulate
from panelsmith.errors import InputError
from panelsmith.io import limits, read
from panelsmith.io.h5ad import write_h5ad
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
    with pytest.raises(InputError, match=r"needs about 0\.0009\d* GB"):
        read(write("m.tsv", TALL + "a fault that is never reached"))


def test_an_h5ad_too_large_for_memory_is_refused_by_its_shape(tmp_path, monkeypatch):
    write_h5ad(simulate.methylation(10, 100), tmp_path / "x.h5ad")
    monkeypatch.setattr(limits, "available_memory", lambda: 3000)
    with pytest.raises(InputError, match="needs about 4e-06 GB"):
        read(tmp_path / "x.h5ad")
