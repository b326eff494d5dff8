"""Views of studies and batches."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import panelsmith as ps
from panelsmith import report, simulate
from panelsmith.errors import InputError
from panelsmith.report.extras import studies

QUICK = {"label": "status", "folds": 3, "repeats": 1, "jobs": 1, "permutations": 0, "top": 20}


@pytest.mark.parametrize("sizes", [(2, 2), (3, 7), (1, 4), (1, 1)])
def test_adjusted_rand_is_scikit_learns(sizes):
    rng = np.random.default_rng(0)
    first = rng.integers(sizes[0], size=60)
    second = np.where(rng.random(60) < 0.5, first, rng.integers(sizes[1], size=60))
    assert studies.adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))


def test_clusters_follow_the_laboratory_until_it_is_harmonised_away():
    cohort = simulate.counts(
        120, 300, n_markers=60, effect=1.5, prevalences=(0.5, 0.4), laboratory=1.0
    )
    record = ps.classify(cohort, harmonize="combat", **QUICK).record
    found = record.studies
    assert (found.names, found.classes) == (["lab1", "lab2"], ["Normal", "Tumor"])
    assert found.counts == [[30, 30], [36, 24]]
    assert found.before.study_agreement == 1
    assert found.after.study_agreement < 0.05 < 0.9 < found.after.class_agreement
    assert np.sum(found.after.histograms, axis=1) == pytest.approx(1, abs=1e-3)
    stems = {"study-values", "study-values-harmonized", "study-pca", "study-pca-harmonized"}
    assert stems <= set(report.render(record).figures)


def test_small_batches_share_a_colour_and_keep_their_rows():
    cohort = simulate.methylation(60, 50)
    plates = [None, *(f"<i>{k % 10}" for k in range(59))]
    cohort = replace(cohort, samples=cohort.samples.assign(plate=plates))
    record = ps.classify(cohort, batch="plate", **QUICK).record
    assert (record.studies.after, record.studies.names[-1]) == (None, "(missing)")
    page = report.render(record)
    assert "5 others" in page.figures["study-pca"]
    assert "&lt;i&gt;9" in page.html
    assert "<i>" not in page.html


def test_umap_needs_no_batch_but_does_need_its_package(monkeypatch):
    cohort = simulate.methylation(40, 50)
    assert ps.classify(cohort, **QUICK).studies is None
    monkeypatch.setitem(sys.modules, "umap", None)
    with pytest.raises(InputError, match=r"\.\[umap\]"):
        studies.require_umap()
    # The real one is slow to compile.
    reducer = SimpleNamespace(fit_transform=lambda distances: distances[:, :2])
    package = SimpleNamespace(UMAP=lambda **_: reducer, __spec__=object())
    monkeypatch.setitem(sys.modules, "umap", package)
    record = ps.classify(cohort, umap=True, **QUICK).record
    assert np.shape(record.studies.umap) == (2, 40)
    assert record.studies.before.study_agreement is None
    assert {stem for stem in report.render(record).figures if "umap" in stem} == {"umap-class"}
