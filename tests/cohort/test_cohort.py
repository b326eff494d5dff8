from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import panelsmith as ps
from panelsmith import assays, simulate
from panelsmith.assays.detection import Censoring
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError
from panelsmith.io.h5ad import write_h5ad


@pytest.fixture
def cohort():
    plain = simulate.methylation(8, 20)
    return replace(plain, depths=np.arange(160, dtype=np.uint16).reshape(20, 8), build="hg38")


def test_ids_positions_masks_and_slices_choose_alike(cohort):
    ids = cohort.samples.index
    mask = pd.Series(np.isin(np.arange(8), [1, 3, 5]), ids)
    for choice in (list(ids[[1, 3, 5]]), [1, 3, -3], mask, mask[::-1], list(mask), slice(1, 6, 2)):
        assert list(cohort.subset(choice).samples.index) == list(ids[[1, 3, 5]])
        assert_array_equal(cohort[choice].values, cohort.values[:, [1, 3, 5]])


def test_values_and_depths_follow_a_new_order_also_from_disk(cohort, tmp_path):
    on_disk = replace(cohort, values=write_h5ad(cohort, tmp_path / "x.h5ad"))
    for whole in (cohort, on_disk):
        part = whole[[6, 0, 3], cohort.features.index[[9, 2, 4]]]
        assert_array_equal(part.values, cohort.values[[9, 2, 4]][:, [6, 0, 3]], strict=True)
        assert_array_equal(part.depths, cohort.depths[[9, 2, 4]][:, [6, 0, 3]])
        assert list(part.features.index) == list(cohort.features.index[[9, 2, 4]])
    assert not isinstance(on_disk[:4, :10].values, np.ndarray)


def test_counts_keep_their_scale_when_genes_are_dropped():
    counts = simulate.counts(9, 200)
    part = counts[:, :50][:, :10]
    whole = assays.of(counts).on_scale(counts)
    assert_allclose(assays.of(part).on_scale(part).values, whole.values[:10], rtol=1e-6)


def test_detection_limits_and_images_follow(tmp_path):
    cells = {
        "sample": list("abcd"),
        "CEA": list("1247"),
        "AFP": ["<0.5", "3", "4", "9"],
    }
    part = ps.read(pd.DataFrame(cells)).subset(["b", "a"], "AFP")
    assert Censoring.listed(part, np.array([0])).below.tolist() == [[False, True]]

    image = ImageFile(path=tmp_path, sha256="", size=(1, 1), strokes=np.zeros(1))
    pictured = replace(part, images=dict.fromkeys("ab", image))
    assert list(pictured["a"].images) == ["a"]
    with pytest.raises(InputError, match="Images are not stored"):
        pictured.to_anndata()


@pytest.mark.parametrize(
    ("choice", "words"),
    [(["nobody"], "'nobody'"), ([8], "do not include"), ([1, 1], "twice"), ([True], "1 entries")],
)
def test_a_wrong_choice_is_refused(cohort, choice, words):
    with pytest.raises(InputError, match=words):
        cohort.subset(choice)


def test_an_anndata_gives_the_cohort_back_also_through_its_own_file(cohort, tmp_path):
    cohort = replace(cohort, samples=cohort.samples.assign(**{"mg/dl": "007"}), assay="m-value")
    data = cohort.to_anndata()
    assert data.shape == (8, 20)
    assert not np.shares_memory(data.X, cohort.values)
    data.write_h5ad(tmp_path / "own.h5ad")
    for back in (ps.read(data), ps.read(tmp_path / "own.h5ad")):
        assert_array_equal(back.values, cohort.values)
        assert_array_equal(back.depths, cohort.depths)
        assert back.samples.to_dict() == cohort.samples.to_dict()
        assert (back.assay, back.build, back.simulated) == ("m-value", "hg38", True)
