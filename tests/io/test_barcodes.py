import pandas as pd
import pytest

from panelsmith.io import read, tcga

P, Q = "TCGA-AA-0001", "TCGA-AA-0002"


@pytest.mark.parametrize(
    ("id", "patient", "kind"),
    [
        (f"{P}-11B-21D-A13T-05", P, 11),
        ("tcga.aa.0001.06", P, 6),
        (f"{P}-01A#2", P, 1),
        (P, P, None),
        ("GSM1", None, None),
    ],
)
def test_barcodes_give_patient_and_sample_type(id, patient, kind):
    assert (tcga.patient_of(id), tcga.sample_type_of(id)) == (patient, kind)


def test_a_patient_table_joins_to_each_of_the_patients_samples(betas):
    sheet = pd.DataFrame({"bcr_patient_barcode": [Q, P], "age": [50, 60]})
    cohort = read(betas(f"{P}-01A", f"{P}-11A", f"{Q}-20A"), samples=sheet)
    assert list(cohort.samples["age"]) == ["60", "60", "50"]
    assert list(cohort.samples["sample_type"]) == [
        "Primary Tumor",
        "Solid Tissue Normal",
        "Control",
    ]


def test_a_normal_sample_never_gets_the_row_of_its_patients_tumour(betas):
    sheet = pd.DataFrame({"patient": [P], "sample": [f"{P}-01A-11R-A000-07"], "status": ["Tumor"]})
    cohort = read(betas(f"{P}-01", f"{P}-11", f"{Q}-01"), samples=sheet)
    assert cohort.samples["status"].to_dict() == {f"{P}-01": "Tumor"}


@pytest.mark.parametrize(
    ("column", "cells"), [("preservation_method", ["FFPE", "OCT"]), ("is_ffpe", [True, False])]
)
def test_ffpe_is_excluded_by_the_sheet_and_not_by_the_vial(betas, column, cells):
    names = [f"{P}-01A", f"{Q}-01B"]
    cohort = read(betas(*names), samples=pd.DataFrame({"sample": names, column: cells}))
    assert [(e.sample, "FFPE" in e.reason) for e in cohort.excluded] == [(names[0], True)]


def test_the_latest_plate_stands_for_a_vial_and_vials_are_different_samples(betas):
    names = [f"{P}-01A-21D-A100-05", f"{P}-01A-11D-A200-05", f"{P}-01B-11D-A100-05"]
    cohort = read(betas(*names))
    assert list(cohort.samples.index) == names[1:]
    assert [exclusion.sample for exclusion in cohort.excluded] == names[:1]


def test_survival_gets_one_tumour_a_patient_and_a_primary_one_if_there_is_any(betas):
    names = [f"{P}-02A", f"{P}-03B", f"{P}-03A", f"{P}-11A", f"{Q}-11A", f"{Q}-06A"]
    cohort = tcga.one_tumour_a_patient(read(betas(*names)))
    assert list(cohort.samples.index) == [f"{P}-03A", f"{Q}-06A"]
    assert len(cohort.excluded) == 4
    other = read(betas("A", "B"))
    assert tcga.one_tumour_a_patient(other) is other
