import msgspec
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from panelsmith.clinical import Covariate, canonical, describe_covariate, receptor_subtype
from panelsmith.errors import InputError

NAN = np.nan


def column(*cells, name="x"):
    return pd.Series(list(cells), name=name)


@pytest.mark.parametrize(
    ("name", "kind", "cells"),
    [
        ("age", "number", {"61": 61, " 47,5": 47.5, "-1e2": -100, None: NAN, "Unknown": NAN}),
        ("x", "stage", {"Stage IIB": 2, "IIb": 2, "stage 3": 3, "STAGE IV": 4, "Stage X": NAN}),
        ("x", "stage", {"Stage 0": 0, "IA1": 1, "Stage IS": 1, "[Discrepancy]": NAN}),
        ("tumor_stage", "stage", {"1": 1, "2.0": 2, "III": 3}),
        ("x", "stage", {"I": 1, "IIIc": 3}),
        ("x", "T", {"T1c": 1, "pT2": 2, "ypT4D": 4, "Tis": 0, "TX": NAN}),
        ("T stage", "T", {"1": 1, "2b": 2}),
        ("x", "N", {"N0 (i-)": 0, "N1mi": 1, "N0 (MOL+)": 0, "N3a": 3, "NX": NAN}),
        ("x", "M", {"M0": 0, "cM0 (i+)": 0, "M1": 1, "MX": NAN}),
        ("grade", "number", {"1": 1, "3": 3}),
    ],
)
def test_numbers_and_stages_give_one_term(name, kind, cells):
    written = column(*cells, name=name)
    covariate = describe_covariate(written)
    assert (covariate.kind, covariate.terms) == (kind, [name])
    assert_array_equal(covariate.encode(written)[:, 0], list(cells.values()))


def test_categories_are_compared_with_the_commonest_whatever_the_order():
    cells = column("never", "Former", "never", " Never ", "current", None, name="smoking")
    covariate = describe_covariate(cells)
    assert covariate == describe_covariate(cells[::-1])
    assert covariate.terms == ["smoking=current", "smoking=Former"]
    encoded = covariate.encode(column("NEVER", "former", "current", "pipe", None))
    assert_array_equal(encoded, [[0, 0], [0, 1], [1, 0], [NAN, NAN], [NAN, NAN]])


@pytest.mark.parametrize("cells", [("I", "II", "III"), ("M", "F"), ("T", "N"), ("0", "1", "3+")])
def test_lookalikes_of_stages_and_numbers_stay_categories(cells):
    written = column(*cells)
    assert describe_covariate(written).kind == "category"
    assert canonical(written) is written


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(30, 89)), "old"], "mostly numbers, but also 'old'"),
        (["Stage I", "Stage II"] * 5 + ["late"], "mostly stages, but also 'late'"),
        ([f"P{i // 2}" for i in range(40)], "like an identifier"),
        (["female", "Female"], "the same value"),
        (["Stage IA", "Stage IB"], "the same value"),
        ([None, "unknown"], "no values"),
        (["1,250", "830"], "thousands"),
    ],
)
def test_unusable_covariates_are_refused_by_name(cells, message):
    with pytest.raises(InputError, match=message) as refusal:
        describe_covariate(column(*cells, name="mine"))
    assert "'mine'" in str(refusal.value)


def test_a_stored_covariate_is_checked_on_load():
    covariate = Covariate("sex", "category", ("F", "M"))
    assert msgspec.json.decode(msgspec.json.encode(covariate), type=Covariate) == covariate
    for kind, levels in [("category", ["F", "f"]), ("number", ["F"]), ("colour", [])]:
        with pytest.raises(msgspec.ValidationError):
            msgspec.convert({"name": "sex", "kind": kind, "levels": levels}, Covariate)


def test_canonical_pools_substages_and_keeps_what_it_cannot_read():
    stages = canonical(column("Stage IIB", "iia", "stage 1", "Stage X", "late", None))
    assert stages.tolist() == ["Stage II", "Stage II", "Stage I", None, "late", None]
    assert canonical(column("T1c", "pT3")).tolist() == ["T1", "T3"]


@pytest.mark.parametrize(
    "names",
    [
        ("ER", "PgR", "HER2"),
        ("ER_STATUS_BY_IHC", "PR_STATUS_BY_IHC", "IHC_HER2"),
        ("ER_Status_nature2012", "PR_Status_nature2012", "HER2_Final_Status_nature2012"),
        ("oestrogen receptor", "Progesterone receptor status", "Her-2/neu"),
    ],
)
def test_receptors_give_the_subtype_where_they_settle_it(names):
    rows = {
        ("Positive", None, "Negative"): "HR-positive",
        ("ER-", "PR+", "HER2-"): "HR-positive",
        ("pos", "pos", "3+"): "HER2-positive",
        ("-", "neg", "1+"): "triple-negative",
        ("Negative", None, "Negative"): None,
        ("Positive", "Positive", "Equivocal"): None,
    }
    subtype = receptor_subtype(pd.DataFrame(list(rows), columns=names))
    assert subtype.tolist() == list(rows.values())


def test_hybridisation_settles_an_equivocal_stain():
    sheet = {"er": "0", "pr": "0", "her2": ["2+", "1+"], "her2_fish_status": ["Positive", None]}
    assert receptor_subtype(pd.DataFrame(sheet)).tolist() == ["HER2-positive", "triple-negative"]


def test_amounts_of_receptor_are_not_taken_for_a_status():
    amounts = pd.DataFrame({"er": ["0", "1", "36"], "pgr": ["0", "4", "1"], "her2": "neg"})
    assert receptor_subtype(amounts) is None
    assert receptor_subtype(pd.DataFrame({"ER": ["+"], "PR": ["+"]})) is None


def test_tcga_sheets_are_understood(data):
    path = data / "clinical" / "nationwidechildrens.org_clinical_patient_brca.txt.gz"
    for header in (0, 1):  # the file names each column twice
        sheet = pd.read_csv(path, sep="\t", dtype=str, skiprows=[1 - header, 2])
        scales = [name for name in sheet if name.startswith(("pathologic_", "ajcc_"))]
        kinds = [describe_covariate(sheet[name]).kind for name in scales[-4:]]
        assert kinds == ["T", "N", "M", "stage"]
        shares = receptor_subtype(sheet).value_counts(normalize=True)
        assert shares.index.tolist() == ["HR-positive", "HER2-positive", "triple-negative"]
        assert 0.12 < shares["triple-negative"] < 0.2


@pytest.mark.parametrize("form", ["{}.5 mm", "{}kg/m2", "{} %", "{}\u00a0250", "{}'250"])
def test_a_covariate_with_units_or_thousands_separators_is_told_so(form):
    with pytest.raises(InputError, match="without units or thousands separators"):
        describe_covariate(column(*map(form.format, range(1, 13))))
