"""``scan`` on sequencing counts each value by its reads. The cohorts are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import panelsmith as ps
from panelsmith.cohort import Cohort
from panelsmith.stats.linear import linear_scan

CHANGED = 100


def sequenced(seed, n, depth, changed=0, n_sites=1500):
    """Beta-binomial sites in runs of ten; the first ``changed`` differ between the classes."""
    random = np.random.default_rng(seed)
    case = np.arange(n) % 2
    mean = np.tile(random.beta(0.4, 0.4, (n_sites, 1)).clip(0.02, 0.98), n)
    mean[:changed] = np.where(case, 0.8, 0.15)
    reads = random.poisson(depth * random.gamma(2, 0.5, mean.shape))
    methylated = random.binomial(reads, random.beta(15 * mean, 15 * (1 - mean)))
    samples = {
        "status": np.where(case, "Tumor", "Normal"),
        "site": np.array(list("abc"))[np.arange(n) % 3],
        "age": random.normal(60, 9, n).round(),
        "dose": random.normal(size=n),
        "time": random.integers(1, 900, n),
        "event": random.integers(0, 2, n),
    }
    ids = [f"chr1:{5000 * (i // 10 + 1) + 20 * (i % 10)}" for i in range(n_sites)]
    return Cohort(
        np.float32(methylated / np.where(reads, reads, np.nan)),
        pd.DataFrame(samples, [f"S{i:02}" for i in range(n)]).astype(str).astype(object),
        pd.DataFrame(index=pd.Index(ids, dtype=object)),
        "beta",
        depths=reads.astype(np.uint16),
    )


def n_hits(cohort, **options):
    return ps.scan(cohort, **options).record.scan.n_significant


@pytest.mark.parametrize(
    "options",
    [
        {"label": "status"},
        {"label": "status", "covariates": "age"},
        {"label": "site"},
        {"target": "dose"},
    ],
)
def test_few_reads_give_no_discoveries_on_noise(options):
    cohorts = [sequenced(seed, 10, 2) for seed in range(3)]
    assert sum(n_hits(cohort, **options) for cohort in cohorts) <= 1
    if "label" in options:  # the betas alone do give some
        assert n_hits(replace(cohorts[0], depths=None), **options) > 1


def test_true_sites_and_their_regions_are_still_found():
    cohort = sequenced(0, 20, 4, CHANGED)
    result = ps.scan(cohort, label="status", covariates="age", regions=True, permutations=99)
    table = result.table.set_index("feature")
    hits = table.index[table["fdr"] <= 0.05].isin(cohort.features.index[:CHANGED])
    assert hits.sum() > 0.8 * CHANGED
    assert hits.mean() > 0.92
    assert result.record.scan.test == "moderated quasi-binomial t"
    found = result.regions[result.regions["fwer"] <= 0.05]
    assert sorted(found["start"] // 5000) == list(range(1, 11))
    assert found["effect"].to_numpy() == pytest.approx(0.65, abs=0.15)


def test_a_class_of_one_sample_is_not_tested():
    cohort = sequenced(1, 10, 20, n_sites=200)
    cohort.depths[0] = [13, 3, 13, 0, 13, 0, 13, 0, 13, 0]
    cohort.values[0] = np.where(cohort.depths[0], 1, np.nan)
    cohort.values[0, 1] = 2 / 3
    table = ps.scan(cohort, label="status").table.set_index("feature")
    assert table.loc[cohort.features.index[0], "status"] == "too-missing"


@pytest.mark.parametrize("beside", [False, True])
def test_survival_is_no_surer_than_the_reads_allow(beside):
    cohort = sequenced(2, 40, 3, n_sites=300)
    options = {"time": "time", "event": "event"}
    if beside:
        other = np.random.default_rng(0).normal(size=(40, 5))
        options["with_"] = {"other": pd.DataFrame(other, cohort.samples.index, list("ABCDE"))}
    held, plain = (
        ps.scan(each, **options).table.set_index("feature")["p"].dropna().sort_index()
        for each in (cohort, replace(cohort, depths=None))
    )
    assert (held >= plain).all()
    assert (held > 2 * plain).any()
    assert (held == plain)[held.index.str.startswith("other")].all()


def test_single_reads_give_the_n_minus_one_chi_squared_or_the_deviance_if_less():
    """With one read a sample the dispersion plays no part, and the variance is the binomial one."""
    tables = [[[12, 3], [4, 11]], [[1, 1], [0, 28]]]
    for (a, b), (c, d) in tables:
        values = np.repeat([1.0, 0, 1, 0], [a, b, c, d])[None]
        classes = np.repeat([1, 0], [a + b, c + d])
        found = linear_scan(values, classes, reads=np.ones_like(values))
        pearson, deviance = (
            stats.chi2_contingency([[a, b], [c, d]], False, lambda_=power)[0] for power in (1, 0)
        )
        assert found.effect[0, 0] == pytest.approx(a / (a + b) - c / (c + d))
        if c:
            assert found.f[0] == pytest.approx(pearson * 29 / 30, rel=1e-5)
        else:  # one odd read: Pearson's statistic is 14.5, and far too sure
            assert 0.6 * deviance < found.f[0] <= deviance < pearson / 2


def test_shuffles_of_real_reads_give_no_discoveries(data):
    cohort = ps.read(data / "sequencing/rrbs_apl")
    for seed in range(3):
        random = np.random.default_rng(seed)
        order = cohort.samples.sample(frac=1, random_state=random).sort_values("group").index
        sheet = pd.DataFrame({"sample": order, "arm": list("AB" * 5)})
        assert n_hits(cohort, samples=sheet, label="arm", positive="A") == 0
    assert n_hits(cohort, label="group", positive="APL") > 50
