"""`scan --regions`, on simulated reads and arrays and on published regions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.stats.regions import region_scan

N_SITES = 600
IDS = [f"chr{1 + i // 300}:{1000 + 50 * (i % 300)}" for i in range(N_SITES)]
PLANTED = slice(100, 130)  # chr1:6000 to chr1:7450


def study(shift, n=24, seed=0):
    """Betas that rise by each sample's ``shift`` in the planted region."""
    betas = np.random.default_rng(seed).normal(0.4, 0.06, (N_SITES, n))
    betas[PLANTED] += shift
    return pd.DataFrame(betas.clip(0, 1), IDS, [f"s{j:02}" for j in range(n)])


def sheet(**columns):
    table = pd.DataFrame(columns)
    return table.assign(sample=[f"s{j:02}" for j in range(len(table))])


def scan(data, **options):
    return ps.scan(data, regions=True, jobs=1, **{"permutations": 200} | options)


def assert_only_the_planted_region(result):
    (found,) = result.regions[result.regions["fwer"] <= 0.05].itertuples()
    assert found.chromosome == "chr1"
    assert abs(found.start - 6000) <= 200
    assert abs(found.end - 7450) <= 200
    return found


def test_a_region_is_found_in_sparse_reads_and_reported(tmp_path):
    tumour = np.arange(24) % 2
    rng = np.random.default_rng(1)
    for name, betas in study(0.3 * tumour).items():
        depth = rng.poisson(12, N_SITES) * (rng.random(N_SITES) > 0.25)
        methylated = rng.binomial(depth, betas)
        rows = [
            "{0}\t{1}\t{1}".format(*site.split(":")) + f"\t{100 * m / n}\t{m}\t{n - m}\n"
            for site, m, n in zip(IDS, methylated, depth, strict=True)
            if n
        ]
        (tmp_path / f"{name}.cov").write_text("".join(rows))
    labels = sheet(status=np.where(tumour, "tumour", "normal"))
    result = scan(tmp_path, samples=labels, label="status", build="GRCh38", out=tmp_path / "out")
    assert assert_only_the_planted_region(result).effect == pytest.approx(0.3, abs=0.03)
    saved = ps.load_result(tmp_path / "out").regions
    assert list(saved) == ["chromosome", "start", "end", "n_sites", "effect", "p", "fwer"]
    assert saved["start"][0] == result.record.regions.top[0].start
    page = (tmp_path / "out" / "report.html").read_text()
    assert "1 region passes a family-wise p of 0.05" in page
    assert "on hg38" in page
    assert "highest sum (cluster mass)" in page


def test_the_order_of_rows_and_columns_changes_nothing():
    data = study(0.1 * (np.arange(24) % 2))
    labels = sheet(status=["normal", "tumour"] * 12)
    first = scan(data, samples=labels, label="status").regions
    second = scan(data.iloc[::-1, ::-1], samples=labels, label="status").regions
    pd.testing.assert_frame_equal(first, second)


def test_a_covariate_takes_its_region_away():
    age = np.arange(24) % 2 * 12 + np.random.default_rng(2).normal(60, 6, 24)
    labels = sheet(status=["normal", "tumour"] * 12, age=age)
    data = study(0.015 * (age - 60))
    assert_only_the_planted_region(scan(data, samples=labels, label="status"))
    adjusted = scan(data, samples=labels, label="status", covariates="age").regions
    # One run in twenty has a region somewhere by chance, as this one has; so look at the place.
    assert adjusted.query("fwer <= 0.05 and chromosome == 'chr1' and 5900 < end < 7600").empty


def test_pairs_are_compared_within_the_patient():
    own_level = np.repeat(np.linspace(-0.25, 0.35, 12), 2)
    data = study(own_level + 0.1 * (np.arange(24) % 2))
    labels = sheet(status=["normal", "tumour"] * 12, patient=np.repeat(list("abcdefghijkl"), 2))
    found = assert_only_the_planted_region(scan(data, samples=labels, label="status"))
    assert found.effect == pytest.approx(0.1, abs=0.02)


def test_several_classes_and_survival_have_regions_too():
    kind = np.arange(36) % 3
    labels = sheet(kind=np.array(list("abc"))[kind], days=100 + np.arange(36) + 900 * (kind < 2))
    data = study(0.2 * (kind == 2), n=36)
    assert_only_the_planted_region(scan(data, samples=labels, label="kind"))
    labels["dead"] = (kind == 2) * 1
    result = scan(data, samples=labels, time="days", event="dead")
    assert_only_the_planted_region(result)


def test_what_cannot_give_regions_says_so():
    labels = sheet(status=["normal", "tumour"] * 3)
    result = scan(study(0, n=6), samples=labels, label="status")
    assert "few-shuffles" in [notice.code for notice in result.warnings]
    unplaced = study(0, n=6).set_axis([f"cg9{i:07}" for i in range(N_SITES)])
    with pytest.raises(InputError, match="--annotation"):
        scan(unplaced, samples=labels, label="status")
    with pytest.raises(InputError, match="goes with --regions"):
        ps.scan(unplaced, samples=labels, label="status", permutations=9)


def search(values, outcome, firsts, seed=0):
    def sites(part):
        return values[part], np.ones_like(values[part])

    n = len(outcome)
    with ThreadPoolExecutor(1) as pool:
        design = outcome[:, None], np.empty((n, 0)), np.zeros(n, int)
        return region_scan(sites, firsts, *design, permutations=99, seed=seed, pool=pool)


def test_the_best_region_is_the_best_of_all_intervals():
    rng = np.random.default_rng(3)
    outcome = np.arange(12.0) % 2
    values = rng.normal(size=(80, 12)).astype(np.float32)
    values[30:60] -= 2 * outcome
    found = search(values, outcome, np.arange(80) % 40 == 0)
    r = np.corrcoef(values, outcome)[-1, :-1]
    critical = 0.57598  # Pearson's r at 5% with 10 degrees of freedom, from tables
    intervals = [(a, b) for a in range(80) for b in range(a + 1, 41 if a < 40 else 81)]
    masses = [abs(r[a:b].sum()) - critical * (b - a) for a, b in intervals]
    assert tuple(found.bounds[0]) == intervals[np.argmax(masses)]
    assert found.mass[0] == pytest.approx(max(masses), abs=1e-3)


def test_correlated_noise_gives_a_region_in_one_run_of_twenty():
    rng = np.random.default_rng(4)
    alarms = 0
    for seed in range(600):
        values = np.repeat(rng.normal(size=(20, 16)), 10, axis=0) + rng.normal(size=(200, 16))
        found = search(values.astype(np.float32), np.arange(16.0) % 2, np.arange(200) == 0, seed)
        alarms += (found.fwer <= 0.05).any()
    assert 14 <= alarms <= 46  # 30, and three binomial standard deviations


def test_published_regions_are_found(data):
    folder = data / "methylation" / "chr10_regions"
    result = ps.scan(
        folder / "example_beta.csv.gz",
        samples=folder / "example_colData.csv",
        annotation=folder / "example_position.csv",
        label="type",
        regions=True,
    )
    ours = result.regions[result.regions["fwer"] <= 0.05]
    published = pd.read_csv(folder / "published_regions.txt", sep=r"\s+", skiprows=1, nrows=6)
    spans = zip(published["start_pos"], published["end_pos"], strict=True)
    met = [((ours["start"] <= end) & (ours["end"] >= start)).any() for start, end in spans]
    assert all(met[:3])
    assert sum(met) >= 4
