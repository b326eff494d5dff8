from dataclasses import replace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from panelsmith import simulate
from panelsmith.cohort import Source, record
from panelsmith.errors import InputError
from panelsmith.io import h5ad, read


@pytest.fixture
def stored(tmp_path):
    cohort = simulate.methylation(6, 20, missing=0.1).without(np.arange(6) == 0, "a reason")
    samples = cohort.samples.assign(**{"mg/dl": ["007", None, "1.50", "é", "é"], "void": None})
    cohort = replace(cohort, samples=samples, assay="m-value", sources=(Source("a.txt", "00"),))
    h5ad.write_h5ad(cohort, tmp_path / "x.h5ad")
    return cohort, tmp_path / "x.h5ad"


def test_a_stored_cohort_comes_back_whole_also_through_anndata(stored):
    cohort, path = stored
    for back in (read(path), read(anndata.read_h5ad(path))):
        assert_array_equal(back.values, cohort.values, strict=True)
        assert (
            back.samples["mg/dl"].dropna().to_dict() == cohort.samples["mg/dl"].dropna().to_dict()
        )
        assert list(back.samples.columns) == ["status", "mg/dl", "void"]
        assert back.features["planted"].to_dict() == cohort.features["planted"].to_dict()
        assert (back.assay, back.excluded) == ("m-value", cohort.excluded)
        assert back.notices == (simulate.SIMULATED,)
    assert [source.name for source in read(path).sources] == ["a.txt", "x.h5ad"]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_users_own_anndata_is_read_from_memory_and_from_disk(tmp_path, kind):
    counts = np.array([[0, 3, 0], [5, 0, 1]])
    obs = pd.DataFrame(
        {
            "status": pd.Categorical(["T", None]),
            "age": pd.array([None, 61], "Int64"),
            "x": [0.5, 2],
        },
        pd.Index(["A", "B"], dtype=object),
    )
    data = anndata.AnnData(kind(counts), obs)
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "x.h5ad", compression="gzip")
    for cohort in (read(data), read(tmp_path / "x.h5ad")):
        assert_array_equal(cohort.values, counts.T)
        assert cohort.assay == "counts"
        assert cohort.samples.loc["B"].dropna().to_dict() == {"age": "61", "x": "2"}


def test_a_cut_file_is_refused(stored):
    _, path = stored
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_a_later_format_asks_for_an_upgrade(stored, monkeypatch):
    monkeypatch.setattr(record, "FORMAT", 0)
    with pytest.raises(InputError, match="upgrade panelsmith"):
        read(stored[1])


def test_a_file_cannot_make_us_read_other_files(stored):
    with h5py.File(stored[1], "a") as file:
        del file["X"]
        file["X"] = h5py.ExternalLink("other.h5", "/X")
    with pytest.raises(InputError, match="refers to other files"):
        read(stored[1])


def test_features_as_observations_are_refused():
    probes = pd.DataFrame(index=pd.Index(["cg00000001", "cg00000002"], dtype=object))
    data = anndata.AnnData(np.full((2, 3), 0.5), obs=probes)
    with pytest.raises(InputError, match="features as its observations"):
        read(data)
    assert list(read(data.T).features.index) == list(probes.index)


def test_nullable_and_integer_category_columns_of_var_are_converted(tmp_path):
    import anndata

    import panelsmith as ps

    var = pd.DataFrame(
        {
            "length": pd.array([1500, None, 900], "Int64"),
            "coding": pd.array([True, None, False], "boolean"),
            "chromosome": pd.Categorical([17, 1, None]),
            "cluster": pd.Categorical([2, 1, 2]),
        },
        pd.Index(["TP53", "NRAS", "XIST"], dtype=object),
    )
    obs = pd.DataFrame({"grade": pd.Categorical([1, 3])}, pd.Index(["a", "b"], dtype=object))
    data = anndata.AnnData(np.linspace(-1, 4, 6).reshape(2, 3), obs, var)
    data.write_h5ad(tmp_path / "given.h5ad")
    for source in (tmp_path / "given.h5ad", data):
        ps.convert(source, assay="table", out=tmp_path / "out.h5ad", force=True)
        cohort = ps.read(tmp_path / "out.h5ad")
        assert cohort.features["length"].fillna(0).tolist() == [1500, 0, 900]
        assert cohort.features["cluster"].tolist() == [2, 1, 2]
        assert cohort.features["coding"].isna().tolist() == [False, True, False]
        assert cohort.samples["grade"].tolist() == ["1", "3"]
