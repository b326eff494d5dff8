"""Laboratories' own exports, against a plain read by pandas or figures from R."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from panelsmith.errors import InputError
from panelsmith.io import read


@pytest.fixture
def lab(data):
    return data / "formats/lab"


def assert_same(cohort, frame):
    assert list(cohort.features.index) == list(frame.index)
    assert list(cohort.samples.index) == list(frame.columns)
    assert_allclose(cohort.values, frame.to_numpy(float), rtol=1e-6)


def columns_with(frame, part):
    return frame.filter(like=part).rename(columns=lambda name: name.replace(part, ""))


def test_maxquant(lab):
    path = lab / "maxquant_proteinGroups.txt.gz"
    frame = pd.read_csv(path, sep="\t", index_col=0, low_memory=False)
    marked = frame[["Reverse", "Potential.contaminant", "Only.identified.by.site"]].eq("+")
    kept = ~marked.any(axis=1) & ~frame.index.str.match("REV__|CON__")
    assert_same(read(path), columns_with(frame[kept], "LFQ.intensity."))


def test_beadstudio(lab):
    frame = pd.read_csv(lab / "beadstudio_profile.txt.gz", sep="\t", index_col=0)
    failed = columns_with(frame, ".Detection Pval") > 0.01
    betas = columns_with(frame, ".AVG_Beta").mask(failed)
    assert_same(read(lab / "beadstudio_profile.txt.gz"), betas)


def test_nanostring(lab):
    frame = pd.read_csv(lab / "nanostring_counts.txt", sep="\t").set_index("Name")
    genes = frame[frame["Code.Class"] == "Endogenous"]
    assert_same(read(lab / "nanostring_counts.txt"), genes.iloc[:, 2:])


def test_geo_dataset(lab):
    frame = pd.read_csv(lab / "GDS507.soft.gz", sep="\t", skiprows=104, index_col=0)[:-1]
    cohort = read(lab / "GDS507.soft.gz")
    assert_same(cohort, frame[~frame.index.str.startswith("AFFX")].filter(like="GSM"))
    assert cohort.samples["disease state"].value_counts().to_dict() == {"RCC": 9, "normal": 8}


def test_olink(lab):
    frame = pd.read_excel(lab / "olink_npx.xlsx", header=3, index_col=0, engine="openpyxl").iloc[
        :, :184
    ]
    patients = frame[frame.index.str.fullmatch(r"[AB]\d+", na=False)]
    cohort = read(lab / "olink_npx.xlsx", samples=lab / "olink_samples.csv")
    assert_same(cohort, patients.T)
    assert cohort.samples["Treatment"].notna().all()


def test_rds(lab):
    cohort = read(lab / "counts.rds")
    assert cohort.values.shape == (18985, 13)
    assert list(cohort.values[:6, 0]) == [8, 10, 70, 0, 368, 798]
    assert cohort.values.sum(dtype=float) == 355260026  # sum(readRDS("counts.rds") + 0)


def test_long_form_without_a_sample_column_is_refused_for_its_repeats(lab):
    for long in (None, "cell_type,gene,count"):
        with pytest.raises(InputError, match="repeats 'ABCB1' for 'CD56bright-liver'"):
            read(lab / "long_form.csv", long=long)
