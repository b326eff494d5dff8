import numpy as np
import pandas as pd
import pytest

from panelsmith.clinical.columns.roles import role_of
from panelsmith.clinical.columns.sex import stated_sex
from panelsmith.cohort import Cohort
from panelsmith.io.masks import SEX, mask

ON_X = "cg00050873"


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("diagnosis", ["a", "b"], "outcome"),
        ("Subject No", range(40), "patient"),
        ("SampleID", range(40), "id"),
        ("Relapse Free Status", [0, 1], "follow-up"),
        ("RNAExtractionDate", ["2020-01-31", "2021-01-31"], "batch"),
        ("plate_id", range(20), "batch"),
        ("is_female", [0, 1], "sex"),
        ("sex hormone binding globulin", np.linspace(10, 90, 40), "amount"),
        ("tumour site", ["colon", "rectum"], "category"),
        ("grade", [1, 2, 3], "category"),
    ],
)
def test_a_column_has_one_role(name, cells, role):
    column = pd.Series(np.resize(list(map(str, cells)), 40), name=name, dtype=object)
    assert role_of(column, outcome=["diagnosis"]) == role


@pytest.mark.parametrize(
    ("name", "cells", "sexes"),
    [
        ("female", ["1", "0"], ["female", "male"]),
        ("IsMale", ["TRUE", "FALSE"], ["male", "female"]),
        ("male", ["no", "yes"], ["female", "male"]),
        ("Gender", ["F", "m"], ["female", "male"]),
        ("sex (male/female)", ["1", "2"], ["unknown", "unknown"]),
    ],
)
def test_any_column_of_both_sexes_masks_the_sex_chromosomes(name, cells, sexes):
    def masked(cells):
        samples = pd.DataFrame({name: cells}, dtype=object)
        features = pd.DataFrame(index=[ON_X, "cg00000029"])
        return SEX in mask(Cohort(np.zeros((2, 2), np.float32), samples, features, "beta")).counts

    assert masked(cells)
    assert not masked(cells[:1] * 2)
    assert stated_sex(pd.DataFrame({name: cells})).fillna("unknown").tolist() == sexes
