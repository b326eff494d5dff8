"""Mutation lists, from the file to a prediction. The cohorts are simulated."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.errors import InputError

QUICK = {"label": "group", "positive": "Invasive", "permutations": 0, "repeats": 1}
COLUMNS = ["Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification"]
ROWS = [
    ("T1", "TP53", "Missense_Mutation"),
    ("T1", "TP53", "Frame_Shift_Del"),
    ("T1", "TTN", "Silent"),
    ("T2", "KRAS", "Splice_Site"),
    ("T2", "Unknown", "Missense_Mutation"),
    ("T2", "TP53", "Splice_Region"),
    ("T3", "KRAS", "3'UTR"),
]


def maf(rows=ROWS, above="#version 2.4\n"):
    table = pd.DataFrame(rows, columns=COLUMNS).assign(Start_Position=7, Center="here")
    return above + table.iloc[:, ::-1].to_csv(sep="\t", index=False)


def calls(cohort):
    table = pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index)
    assert table.isin([0, 1]).all(axis=None)
    return {sample: set(column.index[column == 1]) for sample, column in table.items()}


def simulated(seed=0, n=60, prefix="T", driver=0.9):
    random = np.random.default_rng(seed)
    invasive = np.arange(n) % 2 == 1
    mutated = random.random((n, 30)) < 0.15
    mutated[:, 0] = random.random(n) < np.where(invasive, driver, 1 - driver)
    rows = [(f"{prefix}{i}", f"G{j}", "Missense_Mutation") for i, j in np.argwhere(mutated)]
    rows += [(f"{prefix}{i}", "TTN", "Silent") for i in range(n)]
    groups = np.where(invasive, "Invasive", "InSitu")
    sheet = pd.DataFrame({"sample": [f"{prefix}{i}" for i in range(n)], "group": groups})
    return pd.DataFrame(rows, columns=COLUMNS), sheet


@pytest.fixture
def write(tmp_path):
    def save(text, name="a.maf"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_changes_that_alter_the_protein_count_and_a_listed_sample_is_0_elsewhere(write):
    cohort = ps.read(write(maf()))
    assert calls(cohort) == {"T1": {"TP53"}, "T2": {"KRAS"}, "T3": set()}
    assert list(cohort.features.index) == ["TP53", "KRAS"]
    assert list(cohort.samples["mutation_burden"]) == ["2", "1", "0"]
    assert (cohort.assay, cohort.notices) == ("mutations", ())


@pytest.mark.parametrize(
    ("effect", "counted"),
    [
        ("nonsynonymous SNV", True),
        ("synonymous SNV", False),
        ("stop_gained", True),
        ("splice_region_variant", False),
        ("nonframeshift deletion", True),
        ("NMD_transcript_variant&intron_variant", False),
    ],
)
def test_other_annotators_words_are_understood(effect, counted):
    table = pd.DataFrame(
        {"Sample": "A", "Gene": ["X", "Y"], "Pos": 5, "Consequence": [effect, "missense"]}
    )
    cohort = ps.read(table)
    assert calls(cohort) == {"A": {"X", "Y"} if counted else {"Y"}}
    assert not cohort.notices


def test_an_unknown_class_is_named(write):
    cohort = ps.read(write(maf([*ROWS, ("T3", "MYC", "Amplified")])))
    assert "'Amplified'" in cohort.notices[0].message


def test_a_sample_that_only_the_sheet_has_is_missing_unless_all_were_sequenced(write):
    sheet = pd.DataFrame({"id": ["T1", "T2", "T3", "T4"], "group": list("ABAB")})
    cohort = ps.read(write(maf()), samples=sheet)
    assert "T4" not in cohort.samples.index
    assert "--all-sequenced" in cohort.notices[0].message
    stated = write(maf(above="#sequenced_samples: T1 T2 T3 T4\n"), "b.maf")
    for whole in (
        ps.read(write(maf()), samples=sheet, all_sequenced=True),
        ps.read(stated, samples=sheet),
    ):
        assert calls(whole)["T4"] == set()
        assert list(whole.samples.loc["T4", ["group", "mutation_burden"]]) == ["B", "0"]
        assert not whole.notices
    with pytest.raises(InputError, match="--all-sequenced is for mutation lists"):
        ps.read(sheet.assign(age=50), all_sequenced=True)


def test_folders_and_studies_are_joined_on_every_gene(write, tmp_path):
    paths = [
        write(maf(ROWS[:3]), "a.maf"),
        write(maf([*ROWS[3:], ("T3", "TP53", "In_Frame_Ins")]), "b.maf"),
    ]
    expected = {"T1": {"TP53"}, "T2": {"KRAS"}, "T3": {"TP53"}}
    assert calls(ps.read(paths)) == expected
    write(maf([]), "T4.maf")
    assert calls(ps.read(tmp_path)) == expected | {"T4": set()}


@pytest.fixture(scope="module")
def trained():
    mutations, sheet = simulated()
    return ps.classify(mutations, samples=sheet, max_panel=2, **QUICK)


def test_a_panel_gene_that_nobody_has_mutated_is_0(trained, write):
    assert trained.model.features[0] == "G0"
    assert "mutation_burden" in {each.column for each in trained.columns_alone}
    rows = [("A", "G0", "Nonsense_Mutation"), ("B", "TTN", "Missense_Mutation")]
    both = trained.model.predict(write(maf(rows)))
    assert list(both["call"]) == ["Invasive", "InSitu"]
    empty = {"samples": pd.DataFrame({"id": ["B"], "age": 50}), "all_sequenced": True}
    for text, options in [(maf(rows[1:]), {}), (maf([]), empty)]:
        alone = trained.model.predict(write(text), **options)
        assert alone.iloc[0].equals(both.iloc[1])


def test_a_model_validates_and_recalibrates_on_another_list(trained):
    mutations, sheet = simulated(1, prefix="U")
    mutations = mutations[~mutations["Hugo_Symbol"].isin(trained.model.features[1:])]
    checked = ps.validate(trained.model, mutations, samples=sheet, label="group")
    assert checked.data.n_samples == 60
    assert checked.metrics["auc"].value > 0.8
    refitted = ps.recalibrate(
        trained.model, mutations, samples=sheet, label="group", permutations=0, repeats=1
    )
    assert refitted.metrics["auc"].value > 0.8


def test_a_gene_that_defines_the_class_is_not_asked_about_and_noise_gives_no_hit():
    mutations, sheet = simulated(driver=1)
    assert [
        hit.feature
        for hit in ps.scan(mutations, samples=sheet, label="group", positive="Invasive").scan.hits
        if hit.fdr < 0.05
    ] == ["G0"]


def test_mutations_join_another_data_type():
    mutations, sheet = simulated()
    mutations = mutations[mutations["Tumor_Sample_Barcode"] != "T0"]
    levels = pd.DataFrame(
        np.random.default_rng(0).normal(8, 1, (60, 5)), sheet["sample"], list("ABCDE")
    )
    options = {"samples": sheet, "with_": {"dna": mutations}}
    assert "--all-sequenced" in ps.read(levels, **options).notices[-1].message
    result = ps.classify(levels, **options, all_sequenced=True, max_panel=2, **QUICK)
    assert (result.data.n_samples, result.model.features[0]) == (60, "dna:G0")
    assert "mutation_burden" in {each.column for each in result.columns_alone}
    other = pd.DataFrame([("T1", "TTN", "Silent")], columns=COLUMNS)
    scored = result.model.predict(levels.iloc[:2], with_={"dna": other}, all_sequenced=True)
    assert list(scored["call"]) == ["InSitu", "InSitu"]
