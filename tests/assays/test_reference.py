"""``--reference``: values relative to a sample's own reference genes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import panelsmith as ps
from panelsmith.errors import InputError

QUICK = {"label": "status", "model": "lasso", "permutations": 0, "repeats": 1, "jobs": 1}
TUMOUR = np.arange(40) % 2 == 1
SAMPLES = [f"K{101 + 3 * i}" for i in range(40)]
SHEET = pd.DataFrame({"sample": SAMPLES, "status": np.where(TUMOUR, "Tumor", "Normal")})
GENES = pd.Index(["ACTB", "GAPDH", "MARKER", *(f"G{i}" for i in range(60))], name="gene")


def counts():
    """Simulated: MARKER is four times as high in tumours, and depths differ."""
    rng = np.random.default_rng(0)
    means = rng.uniform(100, 900, (len(GENES), 1)) * rng.uniform(1, 4, 40)
    means[2] *= 1 + 3 * TUMOUR
    return pd.DataFrame(rng.poisson(means * rng.lognormal(0, 0.3, means.shape)), GENES, SAMPLES)


def effect(frame, **options):
    table = ps.scan(frame, samples=SHEET, label="status", **options).table.set_index("feature")
    assert not {"ACTB", "GAPDH"} & set(table.index)
    return table.loc["MARKER", "effect"]


def difference(values):
    return values[TUMOUR].mean() - values[~TUMOUR].mean()


def test_counts_are_relative_to_the_geometric_mean():
    frame = counts()
    ratio = frame.loc["MARKER"] / np.sqrt(frame.loc["ACTB"] * frame.loc["GAPDH"])
    expected = difference(np.log2(10_000 * ratio + 1))
    assert effect(frame, reference="ACTB,GAPDH") == pytest.approx(expected, abs=1e-4)


def test_cycles_become_delta_ct():
    frame = 38 - np.log2(counts())
    expected = difference(frame.loc["MARKER"] - frame.loc[["ACTB", "GAPDH"]].mean())
    found = effect(frame, reference=["gapdh", "actb"], assay="ct")
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_file_of_the_panel_alone_scores_as_the_whole_library_does(tmp_path):
    frame = counts()
    ps.classify(frame, samples=SHEET, reference="ACTB,GAPDH", max_panel=3, out=tmp_path, **QUICK)
    assert "geometric mean of ACTB and GAPDH" in (tmp_path / "report.html").read_text()
    model = ps.load_model(tmp_path)
    assert set(model.needs) == {*model.features, "ACTB", "GAPDH"}
    whole = model.predict(frame)["probability_Tumor"]
    panel = frame.loc[model.needs]
    for new in (panel, 3 * panel, panel.T.rename_axis("sample")):
        assert_allclose(model.predict(new)["probability_Tumor"], whole, rtol=1e-3)

    failed = panel.copy()
    failed.loc["ACTB", SAMPLES[0]] = 0
    assert (model.predict(failed)["call"] == "no call").tolist() == [True] + [False] * 39
    with pytest.raises(InputError, match="lacks 'GAPDH'"):
        model.predict(panel.drop("GAPDH"))


def test_a_reference_that_cannot_serve_is_refused():
    frame = counts()
    frame.loc["ACTB", SAMPLES[4]] = 0
    for data, reference, cause in [
        (frame, "ACTB", f"'ACTB' was not detected in '{SAMPLES[4]}'"),
        (frame, "B2M", "--reference names 'B2M'"),
        (frame / frame.max().max(), "GAPDH", "holds beta values"),
    ]:
        with pytest.raises(InputError, match=cause):
            ps.classify(data, samples=SHEET, reference=reference, **QUICK)
