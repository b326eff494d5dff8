"""A sample without a call is told which column is at fault."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps

OUTCOME = {"time": "t", "event": "dead"}


def patients(seed, n=120):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n).round(),
            "size": rng.choice(["small", "medium", "large"], n),
            "CA125": rng.normal(size=n).round(2),
        },
        pd.Index([f"site{seed}-{k}" for k in range(n)], name="id"),
    )
    event = rng.exponential(8 * np.exp(-table["CA125"]))
    return table.assign(t=np.minimum(event, 15), dead=1 * (event < 15))


@pytest.fixture(scope="module")
def model():
    quick = {"model": "lasso", "folds": 3, "repeats": 1, "permutations": 0}
    return ps.survival(patients(0), **OUTCOME, covariates="age,size", **quick).model


def test_a_covariate_in_another_coding_is_named_with_both_codings(model):
    new = patients(1).assign(size=np.arange(120) % 40 + 5)
    with pytest.raises(ps.InputError, match=r"covariate 'size'.*'medium'.*it is '5'"):
        ps.validate(model, new, **OUTCOME)


def test_each_sample_is_told_its_own_missing_column(model):
    new = patients(1)
    new.iloc[0, 0] = new.iloc[1, 1] = new.iloc[2, 2] = None
    flags = model.predict(new)["flag"]
    assert flags[:2].tolist() == [f"the covariate {name!r} is missing" for name in ("age", "size")]
    assert flags[2].endswith("it lacks 'CA125'")
