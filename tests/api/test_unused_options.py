"""Every option is used or refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, small, survival, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app
from panelsmith.errors import InputError


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_files(small(), tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def model():
    return classify(small(), model="lasso").model


@pytest.fixture
def new():
    cohort = small(seed=1)
    return replace(cohort, samples=cohort.samples.rename(index="new-{}".format))


@pytest.mark.parametrize("name", ["svm", "forest"])
def test_a_penalty_is_refused_by_a_model_without_one(name):
    with pytest.raises(InputError, match="--c needs --model"):
        classify(small(), model=name, c=1e-6)


@pytest.mark.parametrize("given", [{"c": 1}, {"rank_by": "auc"}, {"rank_by": "c-index"}])
def test_the_default_survival_model_refuses_the_options_of_others(given):
    with pytest.raises(InputError, match=r"--(c|rank-by) needs --model"):
        survival(simulate.survival(60, 50), **given)


def test_a_flag_given_twice_adds_up_or_is_refused(files, tmp_path):
    command = ["classify", files[0], "--samples", files[1], "--label", "status"]
    command += ["--permutations", 0, "--repeats", 1, "--out", tmp_path / "out"]
    twice = run(*command, "--background", files[0], "--background", files[1])
    assert twice.exit_code != 0
    assert "--background" in twice.output
    first, second = small().features.index[:2]
    assert run(*command, "--exclude", first, "--exclude", second).exit_code == 0
    assert ps.load_result(tmp_path / "out").data.masked["named in --exclude"] == 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"exclude": "cg1"}, "takes no keyword 'exclude'"),
        ({"group": "Status"}, "is the outcome itself"),
        ({"keep_masked": True}, "--keep-masked needs --rediscover"),
        ({"features_in": small()}, "--features-in needs --rediscover"),
    ],
)
def test_validate_refuses_what_it_would_not_use(model, new, given, message):
    with pytest.raises(InputError, match=message):
        ps.validate(model, new, label="status", **given)


def test_validate_names_duplicates_with_opposite_labels(model, new):
    case, control = (np.argmax(new.samples["status"] == name) for name in ("Tumor", "Normal"))
    new.values[:, control] = new.values[:, case]
    result = ps.validate(model, new, label="status")
    assert "conflicting-duplicates" in codes(result)
    assert result.data.n_groups == result.data.n_samples - 1


def test_options_of_reading_need_an_input_that_heeds_them(files):
    with pytest.raises(InputError, match=r"--sheet.*no input is a workbook"):
        ps.read(files[0], samples=files[1], sheet="betas")
    with pytest.raises(InputError, match="--orientation is for files"):
        ps.read(small(), orientation="features")
    with pytest.raises(InputError, match="--columns is for files"):
        ps.read(small(), columns="a,b")


def test_keep_masked_is_refused_where_nothing_is_masked():
    table = pd.DataFrame({"size": np.arange(40) * 1.5, "status": ["Tumor", "Normal"] * 20})
    with pytest.raises(InputError, match="--keep-masked is for methylation"):
        classify(table, keep_masked=True)
