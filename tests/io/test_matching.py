"""Genes and CpGs are found under other ids: between studies, and for a model. All simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import panelsmith as ps
from panelsmith.errors import InputError

QUICK = {"label": "status", "permutations": 0, "repeats": 1, "jobs": 1}
GENES = [f"GENE{i}" for i in range(40)]
ENSEMBL = [f"ENSG{i:011d}" for i in range(40)]


def matrix(ids, values, samples="AB", **columns):
    values = np.asarray(values, float)
    return pd.DataFrame({"probe": ids, **columns, **dict(zip(samples, values.T, strict=True))})


def as_frame(cohort):
    return pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index)


def said(notices):
    return " ".join(each.message for each in notices)


def patients(prefix, seed, n=60):
    """Genes by samples on a log scale, of which the first three differ, and the sheet."""
    random = np.random.default_rng(seed)
    status = np.resize(["control", "cancer"], n)
    values = random.normal(8, 1, (len(GENES), n))
    values[:3] += 2 * (status == "cancer")
    ids = [f"{prefix}_patient{i}" for i in range(n)]
    return pd.DataFrame(values, GENES, ids), pd.DataFrame({"sample": ids, "status": status})


def on_array(genes, name, column="Symbol"):
    """Each gene with a probe that follows it, and a dim one that does not."""
    dim = np.random.default_rng(0).normal(2, 0.1, genes.shape)
    probes = pd.concat([pd.DataFrame(dim, genes.index, genes.columns), genes])
    ids = [f"{name}{i}_at" for i in range(len(probes))]
    return matrix(ids, probes, probes.columns, **({column: probes.index} if column else {}))


def annotation_of(name):
    return pd.DataFrame({"ID": [f"{name}{i}_at" for i in range(80)], "Gene Symbol": GENES * 2})


def test_two_platforms_join_on_each_genes_highest_probe():
    first = matrix(
        ["1_at", "2_at", "3_at", "4_at", "5_at", "6_at", "7_at", "8_at", "9_at"],
        [[1, 9], [5, np.nan], [2, 3], [4, 4], [20, 20], [6, 7], [8, 8], [3, 3], [1, 1]],
        Symbol=[
            "MYC",
            "MYC",
            "2-Sep",
            "---",
            "MYC /// MIR1",
            "DDR1 /// MIR2",
            "",
            "1-Mar",
            "HLA-A",
        ],
    )
    second = matrix(
        ["NM_1", "NM_2", "NM_3", "NM_4", "NM_5", "NM_6"],
        np.arange(12).reshape(6, 2) + 0.5,
        "CD",
        gene_name=["myc", "SEPTIN2", "---", "DDR1", "1-Mar", "HLA.A"],
    )
    joined = ps.read([first, second], assay="log", orientation="features")
    assert as_frame(joined).T.to_dict("list") == {
        "MYC": [5, 9, 0.5, 1.5],
        "SEPT2": [2, 3, 2.5, 3.5],
        "DDR1": [6, 7, 6.5, 7.5],
        "HLA-A": [1, 1, 10.5, 11.5],
    }
    assert "study2 has 4 of the 6 features of study1: 4 by symbol" in said(joined.notices)
    assert "For 1 with several rows" in said(joined.notices)


@pytest.mark.parametrize(
    "columns",
    [
        {"probe": ["TP53|7157", "MYC|4609"]},
        {"probe": ["tp53", "Myc"]},
        {"probe": ["ENSG00000141510.16", "ENSG00000136997.2"], "gene_name": ["TP53", "MYC"]},
        {"probe": ["7157", "4609"], "Hugo_Symbol": ["TP53", "MYC"]},
        {
            "probe": ["7892501", "7892502"],
            "gene_assignment": [
                "NM_5 // TP53 // p53 // 17p /// NM_6 // TP53 // p53",
                "N // MYC // x",
            ],
        },
        {"probe": ["TP53", "MYC"], "Gene name": ["tumor protein p53", "MYC proto-oncogene"]},
    ],
)
def test_ids_of_any_kind_meet_an_arrays_symbols(columns):
    array = matrix(["1_at", "2_at"], [[1, 2], [3, 4]], Symbol=["MYC", "TP53"])
    other = pd.DataFrame(columns | {"C": [5.5, 6.5], "D": [7.5, 8.5]})
    joined = ps.read([array, other], assay="log", orientation="features")
    assert_array_equal(joined.values, [[1, 2, 6.5, 8.5], [3, 4, 5.5, 7.5]])


def test_studies_of_one_platform_keep_their_probes_and_are_not_nagged():
    studies = [on_array(patients(name, 0, 4)[0], "a") for name in "xy"]
    joined = ps.read([studies[0], studies[1][:70]], assay="log")
    assert list(joined.features.index) == list(studies[1]["probe"][:70])
    assert "symbol" not in said(joined.notices)


def test_platforms_that_number_their_probes_alike_are_matched_by_gene():
    genes = [patients(name, seed, 4)[0] for seed, name in enumerate("xy")]
    tables = [genes[0], genes[1][::-1]]
    studies = [matrix(range(1, 41), t, t.columns, Symbol=t.index) for t in tables]
    studies = [each.rename(columns={"probe": "ID_REF"}) for each in studies]
    assert_allclose(as_frame(ps.read(studies, assay="log")), pd.concat(genes, axis=1), rtol=1e-6)


def test_a_repeated_symbol_is_one_gene_beside_another_study():
    first = matrix(["MYC", "TP53", "MYC"], [[1, 5], [2, 2], [4, 3]])
    joined = ps.read([first, matrix(["TP53", "MYC"], [[6, 6], [7, 7]], "CD")], assay="log")
    assert as_frame(joined).T.to_dict("list") == {"MYC": [4, 5, 7, 7], "TP53": [2, 2, 6, 6]}


def test_counts_keep_their_totals_when_rows_become_a_gene():
    first = matrix(["MYC", "TP53", "MYC"], [[10, 50], [20, 20], [40, 30]])
    second = matrix(["TP53", "MYC", "ONLY"], [[6, 6], [7, 7], [1, 2]], "CD")
    joined = ps.read([first, second], assay="counts")
    assert list(joined.samples["library_size"]) == ["70", "100", "14", "15"]


def test_each_study_takes_its_own_annotation_or_column(write):
    genes = [patients(name, seed, 4)[0] for seed, name in enumerate("xyz")]
    studies = [on_array(genes[0], "a", None), on_array(genes[1], "b", None)]
    studies.append(on_array(genes[2], "c", "ORF"))
    table = annotation_of("b").to_csv(sep="\t", index=False)
    geo = f"^Annotation\n!Annotation_date = 2016\n#ID = probe\n!platform_table_begin\n{table}"
    files = [
        write("GPL2.annot.gz", geo + "!platform_table_end\n"),
        write("a.csv", annotation_of("a").iloc[:, ::-1].to_csv(index=False)),
    ]
    joined = ps.read(studies, annotation=files, gene_column="orf", assay="log")
    assert_allclose(as_frame(joined).loc[GENES], pd.concat(genes, axis=1), rtol=1e-6)
    with pytest.raises(InputError, match=r"shares no feature.*--gene-column.*--annotation"):
        ps.read(studies, assay="log")
    with pytest.raises(InputError, match=r"--gene-column 'Gen'.*choose from 'ORF'"):
        ps.read(studies, gene_column="Gen", assay="log")


@pytest.fixture(scope="module")
def of_probes(tmp_path_factory):
    """A saved model of an array's probes, and new patients as that array measures them."""
    genes, sheet = patients("train", 1)
    folder = tmp_path_factory.mktemp("probes") / "out"
    result = ps.classify(on_array(genes, "a"), samples=sheet, **QUICK, out=folder)
    assert {"a40_at", "a41_at", "a42_at"} <= set(result.model.features)
    new, new_sheet = patients("new", 2)
    return folder, new, new_sheet, ps.predict(folder, on_array(new, "a"))["probability_cancer"]


@pytest.mark.parametrize("platform", ["symbols", "array", "repeats", "ensembl", "one patient"])
def test_a_model_of_probes_scores_other_platforms_alike(of_probes, platform):
    model, new, _, expected = of_probes
    table = pd.DataFrame({"ensembl_gene_id": ENSEMBL, "hgnc_symbol": GENES})
    panel = [GENES[int(name[1:-3]) % 40] for name in ps.load_model(model).features]
    data, options = {
        "symbols": (new.rename(str.lower), {}),
        "array": (on_array(new, "b"), {}),
        "repeats": (on_array(new, "b").drop(columns="probe"), {}),
        "ensembl": (new.set_axis([f"{gene}.3" for gene in ENSEMBL]), {"annotation": table}),
        "one patient": (new.loc[panel].T[:1].rename_axis("sample").reset_index(), {}),
    }[platform]
    found = ps.predict(model, data, **options)
    assert_allclose(found["probability_cancer"], expected[: len(found)], rtol=1e-5)
    assert f"has {len(panel)} of the {len(panel)} features" in said(found.attrs["warnings"])


def test_studies_of_two_platforms_are_each_scored_as_they_are_alone(of_probes):
    model, new, _, _ = of_probes
    own = on_array(new.iloc[:, :30], "a")
    own.iloc[:40, 2:] += 20  # the genes' other probes are now the highest, and must not be taken
    studies = [own, on_array(new.iloc[:, 30:], "b")]
    assert_allclose(
        ps.predict(model, studies, assay="log")["probability_cancer"], of_probes[3], rtol=1e-5
    )


def test_cohorts_of_two_platforms_validate_a_model_and_a_rival_of_other_ids(of_probes):
    model, new, sheet, _ = of_probes
    later, later_sheet = patients("later", 3)
    rival = pd.DataFrame({"feature": GENES[:3], "weight": 1.0})
    asked = {"label": "status", "against": {"rival": rival}}
    cohorts = {"first": on_array(new, "a"), "second": on_array(later, "b", "ORF")}
    found = ps.validate(model, cohorts, samples=[sheet, later_sheet], gene_column="ORF", **asked)
    alone = ps.validate(model, later, samples=later_sheet, **asked)
    assert found.record.by_cohort["second"].metrics["auc"].value == alone.metrics["auc"].value
    assert "not-compared" not in [each.code for each in found.warnings]


def test_a_further_data_type_is_matched_by_gene_too():
    def with_table(name, seed, platform):
        genes, sheet = patients(name, seed)
        table = pd.DataFrame({"sample": sheet["sample"], "psa": np.linspace(1, 9, len(sheet))})
        return table, {"rna": on_array(genes, platform)}, sheet

    table, further, sheet = with_table("train", 1, "a")
    model = ps.classify(table, with_=further, samples=sheet, **QUICK).model
    same, other = (with_table("new", 2, platform) for platform in "ab")
    assert "rna:a40_at" in model.features
    assert_allclose(
        model.predict(other[0], with_=other[1])["probability_cancer"],
        model.predict(same[0], with_=same[1])["probability_cancer"],
    )


def test_an_adapted_model_knows_the_new_platforms_probes(of_probes, tmp_path):
    model, new, sheet, _ = of_probes
    data = on_array(0.5 * new - 1, "b", None)
    tested = ps.validate(model, data, samples=sheet, label="status", annotation=annotation_of("b"))
    assert tested.metrics["auc"].value > 0.9
    ps.adapt(model, data, annotation=annotation_of("b"), out=tmp_path / "adapted")
    together = ps.predict(tmp_path / "adapted", data)
    genes = [int(name[1:-3]) % 40 for name in ps.load_model(model).features]
    alone = data.iloc[[*genes, *np.add(genes, 40)], :2]
    assert_allclose(
        ps.predict(tmp_path / "adapted", alone)["probability_cancer"],
        together["probability_cancer"][:1],
    )
    assert (together["call"] == sheet["status"]).mean() > 0.85


@pytest.mark.parametrize("keep_weights", [False, True])
def test_a_recalibrated_model_takes_the_new_platform(of_probes, keep_weights):
    model, new, sheet, _ = of_probes
    result = ps.recalibrate(
        model, on_array(new, "b"), samples=sheet, keep_weights=keep_weights, **QUICK
    )
    later, truth = patients("later", 3)
    for data in (on_array(later, "b", None), later):
        assert (result.model.predict(data)["call"] == truth["status"]).mean() > 0.85


def test_a_model_of_several_platforms_scores_each_without_annotation():
    (first, first_sheet), (second, second_sheet) = patients("x", 1), patients("y", 2)
    studies = [on_array(first, "a"), on_array(second, "b")]
    result = ps.classify(studies, samples=[first_sheet, second_sheet], **QUICK)
    assert set(GENES[:3]) <= set(result.model.features)
    new = patients("new", 3)[0]
    expected = result.model.predict(new, laboratory="study1")["probability_cancer"]
    for data in (on_array(new, "a", None), on_array(new, "b", None), on_array(new, "c")):
        assert_allclose(
            result.model.predict(data, laboratory="study1")["probability_cancer"], expected
        )


def test_pairs_of_two_platforms_score_a_third_on_any_scale():
    (first, first_sheet), (second, second_sheet) = patients("x", 1), patients("y", 2)
    studies = [on_array(first, "a"), on_array(second, "b")]
    model = ps.classify(studies, samples=[first_sheet, second_sheet], model="pairs", **QUICK).model
    new, sheet = patients("new", 3)
    third = on_array(new, "c")
    third.iloc[:, 2:] = 2 ** third.iloc[:, 2:]
    assert_allclose(
        model.predict(third)["probability_cancer"], model.predict(new)["probability_cancer"]
    )
    assert ps.validate(model, third, samples=sheet, label="status").metrics["auc"].value > 0.85


def test_a_model_of_ensembl_ids_meets_symbols_and_one_without_genes_takes_an_annotation(tmp_path):
    genes, sheet = patients("train", 1)
    data = matrix(ENSEMBL, genes, genes.columns, gene_name=GENES)
    ps.classify(data, samples=sheet, **QUICK, out=tmp_path / "out")
    new = patients("new", 2)[0]
    expected = ps.predict(tmp_path / "out", new.set_axis(ENSEMBL))["probability_cancer"]
    assert_allclose(
        ps.predict(tmp_path / "out", on_array(new, "b"))["probability_cancer"], expected
    )

    stored = json.loads((tmp_path / "out/model.json").read_text())
    del stored["genes"]  # as in formats 1 and 2
    (tmp_path / "out/model.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"none of the model's features.*--annotation"):
        ps.predict(tmp_path / "out", new)
    table = pd.DataFrame({"Gene stable ID": ENSEMBL, "Gene name": GENES})
    assert_allclose(
        ps.predict(tmp_path / "out", new, annotation=table)["probability_cancer"], expected
    )


def test_features_in_takes_the_genes_that_all_cohorts_share(write):
    genes, sheet = patients("train", 1)
    new = patients("new", 2, 4)[0]
    others = [on_array(new[:30], "b"), new.drop(GENES[5:10])]
    paths = [write(f"{k}.tsv", t.to_csv(sep="\t", index=k == 1)) for k, t in enumerate(others)]
    result = ps.classify(on_array(genes, "a"), samples=sheet, features_in=paths, **QUICK)
    assert result.record.data.masked == {"not measured in --features-in": 15}
    assert set(GENES[:3]) <= set(result.model.features)
    assert {"0.tsv", "1.tsv"} <= {source.name for source in result.record.run.inputs}


PROBES = [f"cg9{i:07d}" for i in range(30)]
POSITIONS = 1000 + 500 * np.arange(30)


def manifest(folder, build="hg19", shift=0):
    path = folder / f"manifest_{build}.csv"
    table = pd.DataFrame({"probe_id": PROBES, "chr": 2, "position": POSITIONS + shift, "gene": "G"})
    table.to_csv(path, index=False)
    return path


def betas(prefix, seed, n=60):
    genes, sheet = patients(prefix, seed, n)
    return ((genes[:30] - 3) / 12).clip(0, 1).round(2).set_axis(PROBES), sheet


def at_positions(values, pattern="chr2:{}", shift=0):
    return values.set_axis([pattern.format(position + shift) for position in POSITIONS])


@pytest.fixture(scope="module")
def of_array(tmp_path_factory):
    folder = tmp_path_factory.mktemp("array")
    values, sheet = betas("train", 1)
    options = QUICK | {"annotation": manifest(folder), "panel_size": 4}
    ps.classify(values, samples=sheet, **options, out=folder / "out")
    new, new_sheet = betas("new", 2)
    return folder / "out", new, new_sheet, ps.predict(folder / "out", new)["probability_cancer"]


@pytest.mark.parametrize(
    ("pattern", "shifts", "words"),
    [
        ("chr2:{}", [0], "4 of the 4 CpGs"),
        ("2:{}", [0], "4 of the 4 CpGs"),
        ("chr2_{}", [1], "4 of the 4 CpGs"),
        ("chr2:{}", [0, 1], "two strands of 4"),
        ("chr2:{}", [-1], "from 0"),
        ("chr2:{}", [-1, 0], "from 0"),
    ],
)
def test_a_model_of_probes_scores_sites_however_they_are_counted(of_array, pattern, shifts, words):
    model, new, _, expected = of_array
    data = pd.concat([at_positions(new, pattern, shift) for shift in shifts])
    found = ps.predict(model, data)
    assert_allclose(found["probability_cancer"], expected, rtol=1e-5)
    assert words in said(found.attrs["warnings"])


def test_the_strands_of_sequencing_calls_are_pooled_by_their_reads(of_array, write):
    model, new, _, expected = of_array
    lines = []
    for position, beta in zip(POSITIONS, new.iloc[:, 0], strict=True):
        forward = min(round(100 * beta), 30)
        reverse = round(100 * beta) - forward
        for at, some, reads in [(position, forward, 30), (position + 1, reverse, 70)]:
            lines.append(f"chr2\t{at}\t{at}\t{100 * some / reads}\t{some}\t{reads - some}\n")
    found = ps.predict(model, write("one.bismark.cov", "".join(lines)), build="GRCh37")
    assert_allclose(found["probability_cancer"], expected[:1], rtol=1e-5)
    assert found["depth"][0] == 100


def test_another_build_is_refused_unless_a_manifest_places_the_probes_on_it(of_array, tmp_path):
    model, new, _, expected = of_array
    lifted = at_positions(new, shift=500)  # each probe's old position is now its neighbour's
    with pytest.raises(InputError, match="genome builds differ"):
        ps.predict(model, lifted, build="hg38")
    with pytest.raises(InputError, match="too few to show that both are on hg19"):
        ps.predict(model, at_positions(new, shift=77))
    found = ps.predict(model, lifted, build="hg38", annotation=manifest(tmp_path, "hg38", 500))
    assert_allclose(found["probability_cancer"], expected, rtol=1e-5)


def test_a_model_of_probes_is_validated_and_recalibrated_on_sites(of_array):
    model, new, sheet, _ = of_array
    data = at_positions(new)
    assert ps.validate(model, data, samples=sheet, label="status").metrics["auc"].value > 0.9
    refitted = ps.recalibrate(model, data, samples=sheet, **QUICK).model
    later = betas("later", 3)[0]
    assert_allclose(
        refitted.predict(at_positions(later))["probability_cancer"],
        refitted.predict(later)["probability_cancer"],
    )


def test_an_array_and_sequencing_join_and_a_model_of_sites_scores_an_array(tmp_path):
    (array, _), (sequenced, sheet) = betas("x", 1), betas("y", 2)
    sites = at_positions(sequenced)
    joined = ps.read([sites[:20], array], annotation=manifest(tmp_path))
    assert_allclose(as_frame(joined), pd.concat([sequenced, array], axis=1)[:20], rtol=1e-6)
    model = ps.classify(sites, samples=sheet, build="hg19", **QUICK).model
    found = model.predict(array, annotation=manifest(tmp_path))
    assert_allclose(
        found["probability_cancer"], model.predict(at_positions(array))["probability_cancer"]
    )
    with pytest.raises(InputError, match="Give --annotation the array's manifest, on hg19"):
        model.predict(array)
