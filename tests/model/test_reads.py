"""A sequenced sample gets no call that its reads cannot bear out."""

from dataclasses import replace

import numpy as np
import pytest
from plasma import PLANTED, SITES, plasma
from support import classify

import panelsmith as ps


def deep(n, seed, depth=500, unconverted=0.0):
    """Plasma at an even depth, in which every second sample has 2 to 6% of tumour DNA."""
    cohort = plasma(n, 42, seed=seed)
    rng = np.random.default_rng(seed)
    fraction = np.arange(n) % 2 * rng.uniform(0.02, 0.06, n)
    planted = np.isin(np.arange(42).repeat(SITES), PLANTED)
    betas = 0.005 + unconverted + 0.8 * np.outer(planted, fraction)
    depths = np.full(betas.shape, depth, np.uint16)
    values = (rng.binomial(depths, betas) / depths).astype(np.float32)
    return replace(cohort, values=values, depths=depths)


@pytest.fixture(scope="module", params=["regions", "sites"])
def trained(request):
    """A fixed penalty keeps several sites: one alone errs even at the depth of training."""
    return classify(deep(40, 0), regions=request.param == "regions", c=1, folds=3).model


@pytest.fixture(params=["format 3", "format 2"])
def model(request, trained):
    if request.param == "format 3":
        return trained
    return ps.Model(replace(trained.frozen, calling=None, reads=None))


@pytest.mark.parametrize("depth", [1, 3])
def test_a_few_reads_get_no_call(model, depth):
    table = model.predict(deep(10, 1, depth))
    assert table["call"].eq("no call").all()
    assert table["depth"].eq(depth).all()
    assert table["flag"].str.startswith("too few reads").all()


def test_the_depth_of_training_gets_every_call(model):
    table = model.predict(deep(40, 1))
    assert table["call"].ne("no call").all()
    assert table["depth"].eq(500).all()
    assert table["conversion"].between(0.993, 0.998).all()


def test_between_those_a_call_is_made_only_where_it_would_hold(model):
    tables = [model.predict(deep(100, 1, depth)) for depth in (6, 30, 200)]
    calls = np.concatenate([table["call"] for table in tables])
    made = calls != "no call"
    assert made[:100].mean() < 0.2
    assert made[200:].mean() > 0.5
    # The rule lets a call change in one draw of twenty, and the model errs a little at any depth.
    assert np.mean(calls[made] == np.tile(["Normal", "Tumor"], 150)[made]) > 0.9


def test_unconverted_dna_is_not_called_a_tumour(trained):
    healthy = deep(10, 1, unconverted=0.03)[::2]
    table = trained.predict(healthy, allow_shift=True)
    assert table["call"].eq("no call").all()
    assert table["flag"].str.contains("conversion is 96").all()


def test_kept_weights_take_the_depth_of_the_new_laboratory(trained):
    quick = {"label": "status", "permutations": 0, "repeats": 1, "folds": 3}
    found = ps.recalibrate(trained, deep(40, 1, 100), keep_weights=True, **quick)
    assert found.data.n_samples == 40
    assert found.model.predict(deep(20, 2, 100))["call"].ne("no call").all()
