"""Each assay is recognised, analysed on its own scale, and recognised again by its model."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import panelsmith as ps
from panelsmith import assays
from panelsmith.cohort import ASSAYS
from panelsmith.errors import InputError

QUICK = {"label": "status", "model": "lasso", "permutations": 0, "repeats": 1, "jobs": 1}
N = 40
TUMOUR = np.arange(N) % 2 == 1
SAMPLES = [f"K{101 + 3 * i}" for i in range(N)]
SHEET = pd.DataFrame({"sample": SAMPLES, "status": np.where(TUMOUR, "Tumor", "Normal")})


def logs(seed=0, effect=2.0, n=200):
    """Simulated log2 expression; the first gene is `effect` higher in tumours."""
    values = np.random.default_rng(9).normal(7, 2, (n, 1)).clip(2)
    values = values + np.random.default_rng(seed).normal(0, 0.5, (n, N))
    values[0] += effect * TUMOUR
    return values


def matrix(values, ids="ENSG9{:010}"):
    index = pd.Index([ids.format(i) for i in range(len(values))], name="gene")
    return pd.DataFrame(values, index, SAMPLES)


def estimated_counts(depth):
    rng = np.random.default_rng(1)
    counts = rng.poisson(2 ** logs(effect=0) * depth).astype(float)
    counts[::3] *= rng.uniform(0.9, 1.1, counts[::3].shape)
    return counts.round(3)


def tpm(seed=0):
    amounts = 2 ** logs(seed)
    return amounts / amounts.sum(axis=0) * 1e6


def written(tmp_path, name, frame):
    frame.to_csv(tmp_path / name, sep="\t")
    return tmp_path / name


def effect(data, **options):
    table = ps.scan(data, samples=SHEET, label="status", **options).table
    return table.sort_values("p").iloc[0]["effect"]


def test_the_registry_has_every_name():
    assert {*ASSAYS, "images"} == set(assays.ASSAY_TYPES)


@pytest.mark.parametrize(
    ("name", "frame", "assay"),
    [
        ("a.tsv", matrix(logs(), "{}_at"), "log"),
        ("htseq_fpkm.tsv", matrix(np.log2(2 ** (logs() - 6) + 1)), "log"),
        ("a.tsv", matrix(logs() - logs().mean(axis=1, keepdims=True)), "log"),
        ("a.tsv", matrix(2 ** logs(), "{}_at"), "intensity"),
        ("a.tsv", matrix((2 ** (logs() + 18)).round(), "P{:05}"), "intensity"),
        ("a.tsv", matrix(tpm()), "tpm"),
        ("batch.genes_TPM.txt", matrix(tpm()[:50]), "tpm"),
        ("a.tsv", matrix(2 ** logs()).add_suffix("_FPKM"), "rpkm"),
        ("a.tsv", matrix(estimated_counts(1 + TUMOUR)), "counts"),
        ("plate_Cq.tsv", matrix(38 - logs(), "miR-{}"), "ct"),
        ("a.tsv", matrix(100 / (1 + 2 ** (7 - logs())), "cg{:08}"), "percent"),
        ("a.tsv", matrix((2 ** logs() - 30).round(), "{}_at"), "table"),
    ],
)
def test_the_assay_is_told_from_the_evidence(tmp_path, name, frame, assay):
    assert ps.read(written(tmp_path, name, frame)).assay == assay


@pytest.mark.parametrize(
    ("values", "ids"), [(logs(), "{}_at"), (2 ** logs(), "{}_at"), (tpm(), "ENSG9{:010}")]
)
def test_an_effect_reads_the_same_logged_or_not(values, ids):
    truth = logs()[0, TUMOUR].mean() - logs()[0, ~TUMOUR].mean()
    assert effect(matrix(values, ids)) == pytest.approx(truth, abs=0.05)


@pytest.mark.parametrize(
    ("processing", "assay"),
    [("MAS 5.0 signal intensity", "intensity"), ("Raw read counts", "counts")],
)
def test_a_series_says_what_its_whole_numbers_are(tmp_path, processing, assay):
    frame = matrix((2 ** logs()).round(), "{}_at").rename_axis("ID_REF")
    frame.columns = [f"GSM{9000 + i}" for i in range(N)]
    lines = [
        "!Series_title\tSimulated",
        "\t".join(["!Sample_geo_accession", *frame.columns]),
        "\t".join(["!Sample_data_processing", *[processing] * N]),
        "!series_matrix_table_begin",
        frame.to_csv(sep="\t") + "!series_matrix_table_end\n",
    ]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert ps.read(tmp_path / "a.txt").assay == assay


def test_depth_alone_is_no_signal_in_estimated_counts():
    result = ps.classify(matrix(estimated_counts(1 + TUMOUR)), samples=SHEET, **QUICK)
    assert result.record.metrics["auc"].value < 0.75


def test_it_asks_where_depth_may_or_may_not_have_been_scaled_away():
    frame = matrix(2 ** logs() * (1 + 2 * TUMOUR))
    with pytest.raises(InputError, match=r"--assay counts.*--assay rpkm"):
        ps.read(frame)
    assert ps.read(frame, assay="FPKM").assay == "rpkm"


def test_a_zero_intensity_is_below_the_limit_of_training():
    values = 2 ** (logs(effect=3) + 18)
    values[0, [0, 2]] = 0
    frame = matrix(values, "P{:05}")
    model = ps.classify(frame, samples=SHEET, features="P00000", chosen_on="other", **QUICK).model
    least = values[0][values[0] > 0].min()
    new = pd.DataFrame({"sample": list("abcd"), "P00000": [0, least / 2, least / 50, least]})
    scores = model.predict(new)["probability_Tumor"].to_numpy()
    assert_allclose(scores[:3], scores[0], rtol=1e-4)
    assert scores[3] > scores[0]


@pytest.mark.parametrize(
    ("assay", "values"),
    [
        ("log", logs()),
        ("ct", 38 - logs()),
        ("intensity", 2 ** (logs() - 4)),
        ("tpm", tpm()),
        ("rpkm", 2 ** (logs() - 3)),
        ("percent", 100 / (1 + 2 ** (7 - logs()))),
    ],
)
def test_a_small_second_file_is_read_as_the_model_was(assay, values):
    frame = matrix(values, "G{}")
    model = ps.classify(frame, samples=SHEET, assay=assay, max_panel=3, **QUICK).model
    whole = model.predict(frame, assay=assay)["probability_Tumor"]
    part = frame.loc[model.features].iloc[:, :3]
    for new in (part, part.T.rename_axis("sample").assign(age=61), frame):
        found = model.predict(new)
        assert_allclose(found["probability_Tumor"], whole[: len(found)], rtol=1e-5)
        assert not [each for each in found.attrs["warnings"] if each.code.startswith("assay")]


def test_another_unit_is_refused(tmp_path):
    model = ps.classify(matrix(tpm()), samples=SHEET, **QUICK).model
    others = {"a.tsv": np.log2(tpm(1) + 1), "fpkm.tsv": tpm(1) / 3, "b.tsv": tpm(1).round()}
    for name, values in others.items():
        with pytest.raises(InputError, match="The model takes tpm values"):
            model.predict(written(tmp_path, name, matrix(values)))


def test_percentages_and_betas_share_models_and_cohorts():
    betas = matrix(1 / (1 + 2 ** (7 - logs())), "cg9{:07}")
    model = ps.classify(100 * betas, samples=SHEET, **QUICK).model
    first, second = (model.predict(each)["probability_Tumor"] for each in (betas, 100 * betas))
    assert_allclose(first, second, rtol=1e-4)
    both = ps.read([100 * betas, betas])
    assert_allclose(both.values[:, :N], both.values[:, N:], rtol=1e-6)


def test_counts_and_rpkm_join_tpm_as_tpm():
    counts = matrix((2 ** logs()).round())
    lengths = pd.Series(np.linspace(500, 5000, len(counts)), counts.index)
    rpkm = counts.div(lengths, axis=0) / counts.sum() * 1e9
    expected = rpkm / rpkm.sum() * 1e6
    studies = [counts, ps.read(rpkm, assay="rpkm"), expected]
    cohort = ps.read(studies, lengths=lengths.to_dict())
    assert cohort.assay == "tpm"
    assert_allclose(cohort.values, np.tile(expected, 3), rtol=1e-5)


@pytest.mark.parametrize("values", [logs(), tpm(), estimated_counts(1), 2 ** logs()])
def test_a_model_of_format_1_still_takes_what_it_called_rpkm(tmp_path, values):
    frame = matrix(values)
    model = ps.classify(frame, samples=SHEET, assay="rpkm", max_panel=3, **QUICK).model
    model.save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())
    del stored["exact_assay"], stored["transforms"]
    (tmp_path / "model.json").write_text(json.dumps(stored | {"format": 1}))
    then = model.predict(frame, assay="rpkm")["probability_Tumor"]
    assert_allclose(ps.predict(tmp_path / "model.json", frame)["probability_Tumor"], then)


def test_public_expression_sets_are_logged_once(data):
    for name, assay in [
        ("league/classes/alon/x", "intensity"),
        ("league/classes/golub/x", "table"),
        ("league/classes/khan/x", "log"),
        ("omics/diablo/train_mirna", "log"),
        ("omics/diablo/train_mrna", "log"),
    ]:
        assert ps.read(data / f"{name}.tsv.gz").assay == assay
