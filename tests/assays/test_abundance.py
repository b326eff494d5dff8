"""Microbiome counts and shares. The cohorts are simulated, but for the colorectal studies."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.errors import InputError

QUICK = {"label": "dx", "positive": "cancer", "permutations": 0, "repeats": 1}
N = 60
CANCER = np.arange(N) % 2 == 1
SHEET = pd.DataFrame(
    {"sample": [f"S{i}" for i in range(N)], "dx": np.where(CANCER, "cancer", "no")}
)


def counts(seed=0, deeper=1, marker=False, name="Otu{:03}"):
    """Samples by taxa. The ``marker`` is the first taxon: rare, and seldom in controls."""
    random = np.random.default_rng(seed)
    amounts = np.exp(random.normal(0, 2.5, 120) + random.normal(0, 1, (N, 120)))
    if marker:
        present = random.random(N) < np.where(CANCER, 0.85, 0.05)
        amounts[:, 0] = present * amounts.sum(axis=1) * 6e-4
    depths = (8000 * np.where(CANCER, deeper, 1) * random.lognormal(0, 0.3, N)).astype(int)
    reads = random.multinomial(depths, amounts / amounts.sum(axis=1, keepdims=True))
    return pd.DataFrame(reads, SHEET["sample"], [name.format(i) for i in range(120)])


@pytest.mark.parametrize(("name", "assay"), [("Otu{:03}", "abundance"), ("miR-{}", "counts")])
def test_counts_with_samples_as_rows_are_not_a_clinical_table(name, assay):
    table = counts(name=name).assign(age=60, fit_result=0.5, dx=SHEET["dx"].to_numpy())
    cohort = ps.read(table)
    assert (cohort.assay, len(cohort.features)) == (assay, 120)
    assert {"age", "fit_result", "dx"} <= set(cohort.samples)
    grades = pd.DataFrame(counts(name=name).to_numpy() % 4, columns=[f"q{i}" for i in range(120)])
    assert ps.read(grades, orientation="samples").assay == "table"


def test_depth_is_no_signal_even_in_taxa_that_only_deep_samples_show():
    results = [ps.classify(counts(seed, 5), samples=SHEET, **QUICK) for seed in range(3)]
    assert np.mean([result.metrics["auc"].value for result in results]) < 0.6
    assert all("uneven-depth" in {w.code for w in result.warnings} for result in results)
    assert (
        ps.scan(counts(0, 5), samples=SHEET, label="dx", positive="cancer").scan.n_significant == 0
    )


@pytest.mark.parametrize("whole", [1, 100])
@pytest.mark.parametrize("turned", [False, True])
def test_shares_are_neither_betas_nor_rpkm(whole, turned):
    table = counts(name="T{}")
    shares = whole * table.div(table.sum(axis=1), axis=0)
    cohort = ps.read(shares.T if turned else shares, samples=SHEET)
    assert (cohort.assay, cohort.notices) == ("abundance", ())


@pytest.fixture(scope="module")
def trained():
    table = counts(marker=True, name="k__Bacteria|s__{}")
    return table, ps.classify(table, samples=SHEET, max_panel=3, **QUICK)


def test_a_rare_taxon_is_found_and_one_sample_scores_as_in_its_cohort(trained, tmp_path):
    table, result = trained
    assert result.model.features[0] == "k__Bacteria|s__0"
    assert result.metrics["auc"].value > 0.8
    result.save(tmp_path / "out")
    model = ps.load_model(tmp_path / "out/model.json")
    together = model.predict(table)["probability_cancer"].to_numpy()
    for i in (0, 1):  # a control, whose profile lacks the marker, and a case
        row = table.iloc[i]
        percent = (100 * row / row.sum())[row > 0]
        lines = [f"{name}\t2|9\t{share}\t\n" for name, share in percent.items()]
        profile = tmp_path / "S_profile.txt"
        head = "#mpa_v30\n#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n"
        profile.write_text(head + "k__Bacteria\t2\t100.0\t\n" + "".join(lines))
        for alone in (table.iloc[[i]], 3 * table.iloc[[i]].T, profile):
            scored = model.predict(alone)
            assert scored["probability_cancer"].item() == pytest.approx(together[i], abs=1e-4)
            assert scored["coverage"].item() == 1


def test_taxa_of_another_rank_or_the_panel_alone_are_refused(trained):
    table, result = trained
    with pytest.raises(InputError, match="none of the model's features"):
        result.model.predict(table.rename(columns=lambda name: name.replace("s__", "g__")))
    with pytest.raises(InputError, match="whole count matrix"):
        result.model.predict(table[result.model.features].T)


def test_a_folder_of_profiles_is_joined_on_every_taxon(tmp_path):
    head = "#clade_name\tNCBI_tax_id\trelative_abundance\n"
    (tmp_path / "A_profile.txt").write_text(head + "s__x\t1\t60.5\ns__y\t2\t39.5\n")
    (tmp_path / "B_profile.txt").write_text(head + "s__z\t3\t0.5\ns__y\t2\t99.5\n")
    cohort = ps.read(tmp_path)
    assert (cohort.assay, list(cohort.samples.index), cohort.notices) == (
        "abundance",
        ["A", "B"],
        (),
    )
    assert cohort.values.tolist() == [[60.5, 0], [39.5, 99.5], [0, 0.5]]


def test_real_shares_are_recognised_and_give_the_known_markers(data):
    folder = data / "studies/crc_microbiome/zellerg_2014"
    found = ps.scan(
        folder / "features.tsv.gz", samples=folder / "samples.tsv", label="label", positive="CRC"
    )
    assert found.data.assay == "abundance"
    assert "Fusobacterium_nucleatum" in set(found.table["feature"][:5])
