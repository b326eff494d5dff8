import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith import simulate
from panelsmith.api.data import convert
from panelsmith.errors import InputError
from panelsmith.io import disk, limits, read
from panelsmith.io.h5ad import DiskValues, reader, write_h5ad
from panelsmith.io.parsing import delimited

SMALL = 20_000


@pytest.fixture(autouse=True)
def _tiny_blocks(monkeypatch):
    monkeypatch.setattr(limits, "MIN_MEMORY", 0)
    monkeypatch.setattr(limits, "BYTES_A_FEATURE", 0)
    monkeypatch.setattr(disk, "CELLS_AT_ONCE", 100)
    monkeypatch.setattr("panelsmith.arrays.CELLS_AT_ONCE", 100)
    monkeypatch.setattr(disk, "_STRIP_CELLS", 1000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)


@pytest.fixture
def cohort():
    return simulate.methylation(30, 300, missing=0.05)


@pytest.fixture
def stored(cohort, tmp_path):
    write_h5ad(cohort, tmp_path / "x.h5ad")
    return tmp_path / "x.h5ad"


def test_values_stay_on_disk_beyond_a_third_of_the_budget(stored):
    assert isinstance(read(stored, memory=3 * 36_000).values, np.ndarray)
    assert isinstance(read(stored, memory=3 * 36_000 - 1).values, DiskValues)


@pytest.mark.parametrize(
    "index",
    [
        *(slice(None), slice(7, 90), slice(290, 400), slice(0), slice(None, None, -7), []),
        *(np.array([5, 6, 7, 299, 0, 5, -1]), np.arange(9, dtype=np.uint32), np.arange(300) > 40),
    ],
)
def test_disk_values_index_as_an_array_does(cohort, stored, index):
    values, expected = read(stored, memory=SMALL).values, cohort.values
    for _ in range(3):
        found = pickle.loads(pickle.dumps(values))[index]
        assert_array_equal(found, expected[index], strict=True)
        assert found.flags.c_contiguous
        keep = np.arange(values.shape[1]) % 3 > 0
        values, expected = values.compress(keep, axis=1), expected.compress(keep, axis=1)


def test_threads_read_side_by_side(cohort, stored):
    values = read(stored, memory=SMALL).values
    picks = np.random.default_rng(0).integers(300, size=(40, 200))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(values.__getitem__, picks)), cohort.values[picks])


def test_opening_a_large_file_reads_none_of_its_values(cohort, stored, monkeypatch):
    monkeypatch.setattr(reader, "_LARGEST_HASHED", 0)
    monkeypatch.delattr(reader, "source_of")
    monkeypatch.setattr(DiskValues, "_read", None)
    first = read(stored, memory=SMALL, where="status=Tumor")
    assert first.values.shape == (300, (cohort.samples["status"] == "Tumor").sum())
    cohort.values[100, 3] = 0.123
    write_h5ad(cohort, stored)
    assert read(stored, memory=SMALL).sources != first.sources


def test_a_file_that_is_replaced_midway_is_not_misread(stored):
    values = read(stored, memory=SMALL).values
    write_h5ad(simulate.methylation(31, 300), stored)
    with pytest.raises(InputError, match="has changed"):
        values[:5]


@pytest.mark.filterwarnings("ignore:The .future.infer_string. option")  # anndata's, on pandas 3
@pytest.mark.parametrize("form", ["features", "samples", "h5ad", "parquet"])
def test_streaming_writes_the_same_file_as_memory_does(cohort, tmp_path, form):
    barcodes = [f"TCGA-AA-{i:04d}-01A" for i in range(30)]
    ids = [*cohort.features.index[:-2], "cg00000001_TC11", "cg00000001_TC21"]
    frame = pd.DataFrame(cohort.values, pd.Index(ids, dtype=object), barcodes)
    frame.iloc[150, 7] = np.inf
    source = tmp_path / "source"
    if form == "h5ad":
        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.AnnData(frame.T).write_h5ad(source)
    elif form == "parquet":
        frame.to_parquet(source, row_group_size=10)
    else:
        (frame if form == "features" else frame.T).to_csv(source)
    sheet = cohort.samples.set_axis(barcodes).assign(is_ffpe=np.arange(30) == 2).iloc[:0:-1]
    options = {"samples": sheet, "where": "status=Tumor"}
    whole = convert(source, out=tmp_path / "a.h5ad", **options)
    streamed = convert(source, out=tmp_path / "b.h5ad", memory=SMALL, **options)
    assert isinstance(streamed.values, DiskValues)
    assert_array_equal(streamed.values[:], whole.values)
    assert (tmp_path / "a.h5ad").read_bytes() == (tmp_path / "b.h5ad").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"source", "a.h5ad", "b.h5ad"}
    with pytest.raises(InputError, match="panelsmith convert"):
        read(source, memory=SMALL)


FULL_DISK = """
import resource, sys
import anndata, h5py
from panelsmith import simulate
from panelsmith.io.h5ad import write_h5ad
cohort = simulate.methylation(30, 3000)
for limit in (1000, 100_000, 400_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        write_h5ad(cohort, sys.argv[1])
    except OSError as error:
        print(error.strerror)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_is_a_plain_error_and_leaves_nothing(tmp_path):
    command = [sys.executable, "-c", FULL_DISK, tmp_path / "x.h5ad"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "File too large\n" * 3, "")
    assert not list(tmp_path.iterdir())


def test_rows_of_totals_are_left_out_of_a_matrix_that_passes_through_the_disk(cohort, tmp_path):
    frame = pd.DataFrame(cohort.values.T, cohort.samples.index, cohort.features.index)
    total = frame.sum().to_frame("Total").T
    pd.concat([frame[:5], total, frame[5:]]).to_csv(path := tmp_path / "rows.csv")
    converted = convert(path, out=tmp_path / "x.h5ad", memory=SMALL)
    assert isinstance(converted.values, DiskValues)
    assert_array_equal(converted.values[:], cohort.values)
