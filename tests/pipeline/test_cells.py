"""``--cells``: fractions of simulated mixtures, as columns, covariates and an explanation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from support import classify, codes, small, survival, with_columns

import panelsmith as ps
from panelsmith.report import render

TYPES = ["Neu", "CD4T", "NK", "IC"]
N_REFERENCE = 120  # the first probes; the rest differ between cell types too
PROBES = pd.Index([f"cg{90_000_000 + k}" for k in range(300)], name="probe")
PROFILES = pd.DataFrame(np.random.default_rng(0).beta(0.4, 0.4, (300, 4)), PROBES, TYPES)
PROFILES.iloc[-3:] = 0.3  # alike in all types; a tumour may change them
REFERENCE = PROFILES[:N_REFERENCE]


def mixtures(profiles, fractions, rng, noise=0.03):
    values = profiles.to_numpy() @ fractions.T
    return np.clip(values + noise * rng.normal(size=values.shape), 0.001, 0.999)


def blood(seed=0, n=80, more_neutrophils=8, tumour=0.0):
    """A cohort whose cases have more neutrophils, and its true fractions."""
    rng = np.random.default_rng(seed)
    case = np.arange(n) % 2
    fractions = np.array([rng.dirichlet([16 + more_neutrophils * k, 6, 3, 4]) for k in case])
    values = mixtures(PROFILES, fractions, rng)
    values[-3:] += tumour * case
    ids = pd.Index([f"draw{seed}-{k}" for k in range(n)], name="sample")
    samples = pd.DataFrame({"status": np.where(case, "Tumor", "Normal")}, ids, dtype=object)
    return ps.Cohort(values.astype(np.float32), samples, PROFILES[[]], "beta"), fractions


def estimated(cohort, cells=REFERENCE, types=TYPES, **options):
    return ps.read(cohort, cells=cells, **options).samples[types].to_numpy(float)


@pytest.mark.parametrize(
    "name",
    [
        "biolearn_450K_reinius_12_reference",
        "biolearn_EPIC_salas_18_reference",
        "epidish_centEpiFibIC",
    ],
)
def test_mixtures_of_real_profiles_have_a_mean_error_under_two_points(data, name):
    path = data / "methylation" / "cell_references" / f"{name}.tsv.gz"
    profiles = pd.read_csv(path, sep="\t", index_col=0)
    rng = np.random.default_rng(0)
    fractions = rng.dirichlet(np.ones(profiles.shape[1]), 50)
    # The donors' cells differ from the reference's, and a tenth of the values is lost.
    values = mixtures(profiles + 0.03 * rng.normal(size=profiles.shape), fractions, rng, 0.05)
    values[rng.random(values.shape) < 0.1] = np.nan
    table = pd.DataFrame(values, profiles.index, [f"S{k}" for k in range(50)])
    assert np.abs(estimated(table, path, list(profiles)) - fractions).mean() < 0.02


def test_each_sample_is_estimated_alone_on_any_scale():
    cohort, truth = blood()
    found = estimated(cohort)
    assert np.abs(found - truth).mean() < 0.02
    assert np.array_equal(estimated(cohort[[7]]), found[[7]])
    m_values = replace(cohort, values=logit(cohort.values) / np.log(2), assay="m-value")
    percent = replace(cohort, values=cohort.values * 100, assay="percent")
    for other in (m_values, percent):
        assert estimated(other) == pytest.approx(found, abs=2e-4)


def test_a_reference_as_people_save_it_gives_the_same_fractions(tmp_path):
    cohort, _ = blood(n=10)
    REFERENCE.assign(gene="TP53").to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    (100 * REFERENCE).to_excel(tmp_path / "b.xlsx")
    REFERENCE.T.rename_axis("cell type").to_csv(tmp_path / "c.csv")
    for path in tmp_path.iterdir():
        assert estimated(cohort, path) == pytest.approx(estimated(cohort), abs=2e-4)


def test_sequenced_sites_meet_a_reference_of_probes_or_of_regions(tmp_path):
    cohort, truth = blood(n=10)
    positions = 1_000 * np.arange(1, len(PROBES) + 1)
    sites = pd.DataFrame(index=pd.Index([f"chr1:{each + 1}" for each in positions], dtype=object))
    reads = replace(cohort, features=sites, build="hg38")  # of the reverse strand
    manifest = tmp_path / "manifest.csv"
    pd.DataFrame({"probe_id": PROBES, "chr": "1", "pos_hg38": positions}).to_csv(manifest)
    regions = REFERENCE.set_axis([f"chr1:{p - 20}-{p + 20}" for p in positions[:N_REFERENCE]])
    expected = estimated(cohort)
    assert np.abs(expected - truth).mean() < 0.02
    assert np.array_equal(estimated(reads, annotation=manifest), expected)
    assert np.array_equal(estimated(reads, regions), expected)
    assert np.array_equal(estimated(cohort, regions, annotation=manifest), expected)
    with pytest.raises(ps.InputError, match="give --annotation"):
        estimated(reads)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (REFERENCE.set_axis(PROBES.str.replace("cg9", "cg8")[:N_REFERENCE]), "has 0 of the"),
        (REFERENCE.assign(NK=REFERENCE["CD4T"]), "cannot tell its types apart"),
        (REFERENCE[["Neu"]], "1 cell types"),
        (1e6 * REFERENCE, "betas or percentages"),
    ],
)
def test_a_reference_that_gives_no_fractions_is_refused(cells, cause):
    with pytest.raises(ps.InputError, match=cause):
        ps.read(blood(n=10)[0], cells=cells)


def test_a_poor_fit_a_sparse_sample_and_a_taken_name_are_warned_of():
    cohort, _ = blood(n=10)
    assert not ps.read(cohort, cells=REFERENCE).notices
    assert not ps.read(ps.read(cohort, cells=REFERENCE), cells=REFERENCE).notices
    cohort.values[2:, 0] = np.nan
    other_tissue = REFERENCE.set_axis(PROBES[100 : 100 + N_REFERENCE])
    found = ps.read(with_columns(cohort, neu=range(10)), cells=other_tissue)
    assert {each.code for each in found.notices} == {
        "poor-cell-fit",
        "no-cell-fractions",
        "renamed-columns",
    }
    assert list(found.samples["neu_sheet"]) == list(map(str, range(10)))


def test_a_panel_that_only_counts_neutrophils_is_called_so():
    result = classify(blood(more_neutrophils=20)[0], cells=REFERENCE)
    assert result.metrics["auc"].value > 0.85
    assert result.cell_composition.explained > 0.9
    assert "differ most in 'Neu'" in repr(result)
    assert "But cell composition explains most of that" in render(result.record).html
    assert result.columns_alone[0].column == "Neu"
    assert list(result.cells) == ["sample", *TYPES]
    tested = ps.validate(result, blood(1, more_neutrophils=20)[0], label="status", cells=REFERENCE)
    assert "cell-composition" in codes(tested)


def test_the_sheets_own_fractions_explain_as_well():
    cohort, truth = blood(more_neutrophils=20)
    assert "cell-composition" in codes(classify(with_columns(cohort, neutrophils=truth[:, 0])))


def test_a_true_marker_is_not_put_down_to_composition_that_differs_too():
    result = classify(blood(tumour=0.1)[0], cells=REFERENCE)
    assert result.cell_composition.explained < 0.2
    assert "cell-composition" not in codes(result)


def test_composition_explains_a_prognosis_or_several_classes_too():
    cohort, truth = blood(n=120, more_neutrophils=0)
    rng = np.random.default_rng(0)
    days = rng.exponential(500 * np.exp(-12 * (truth[:, 0] - 0.55))) + 1
    followed = with_columns(cohort, **{"OS.time": days, "OS": rng.binomial(1, 0.8, 120)})
    assert "cell-composition" in codes(survival(followed, cells=REFERENCE))
    kinds = pd.qcut(truth[:, 0] + 0.05 * rng.normal(size=120), 3, labels=list("abc"))
    several = with_columns(cohort, status=kinds)
    assert "cell-composition" in codes(classify(several, positive=None, cells=REFERENCE))


def test_a_scan_adjusted_for_all_fractions_finds_only_the_true_markers():
    cohort, _ = blood(more_neutrophils=20, tumour=0.1)
    plain = ps.scan(cohort, label="status").table
    adjusted = ps.scan(cohort, label="status", cells=REFERENCE, covariates=TYPES).table
    assert (plain["fdr"] < 0.01).sum() > 100
    assert set(adjusted["feature"][adjusted["fdr"] < 0.01]) == set(PROBES[-3:])


@pytest.fixture(scope="module")
def adjusted(tmp_path_factory):
    """A model with the fractions as covariates, as it opens from its file."""
    out = tmp_path_factory.mktemp("cells") / "model.json"
    result = classify(blood(tumour=0.04)[0], cells=REFERENCE, covariates=TYPES)
    assert not {"cell-composition", "rival-column"} & codes(result)
    assert list(result.covariate_coefficients) == TYPES[:-1]  # the four sum to 1
    result.model.save(out)
    return ps.load_model(out)


def test_a_model_estimates_its_covariates_in_new_samples(adjusted):
    new, _ = blood(1, tumour=0.04)
    assert set(PROBES[-3:]) <= set(adjusted.features)
    table = adjusted.predict(new)
    assert np.array_equal(table[TYPES], estimated(new))
    assert table.equals(adjusted.predict(new, cells=REFERENCE))
    assert adjusted.predict(new[[3]]).iloc[0].equals(table.iloc[3])
    assert ps.validate(adjusted, new, label="status").metrics["auc"].value > 0.85


@pytest.mark.parametrize("keep_weights", [False, True])
def test_a_recalibrated_model_still_estimates_them(adjusted, keep_weights):
    quick = {"label": "status", "permutations": 0, "repeats": 1, "keep_weights": keep_weights}
    again = ps.recalibrate(adjusted, blood(1, tumour=0.04)[0], **quick)
    new, _ = blood(2, tumour=0.04)
    assert (again.model.predict(new)["call"] == new.samples["status"].to_numpy()).mean() > 0.75


def test_data_of_the_panel_alone_must_bring_the_fractions(adjusted):
    new, _ = blood(1, tumour=0.04)
    narrow = new[:, adjusted.features]
    with pytest.raises(ps.InputError, match="The model takes cell fractions"):
        adjusted.predict(narrow)
    given = adjusted.predict(
        with_columns(narrow, **dict(zip(TYPES, estimated(new).T, strict=True)))
    )
    assert given["probability_Tumor"].equals(adjusted.predict(new)["probability_Tumor"])


def test_fractions_select_samples_and_come_from_a_further_data_type(tmp_path):
    cohort, _ = blood()
    chosen = ps.convert(cohort, cells=REFERENCE, where="Neu>0.6", out=tmp_path / "a.h5ad")
    assert len(chosen.samples) == (estimated(cohort)[:, 0] > 0.6).sum()
    assert set(TYPES) <= set(ps.inspect(tmp_path / "a.h5ad").columns)
    counts = replace(small(80), samples=cohort.samples, assay="log")
    assert np.array_equal(estimated(counts, with_={"blood": cohort}), estimated(cohort))
    with pytest.raises(ps.InputError, match="estimated from methylation"):
        estimated(counts)
