"""A saved model carries what training was told, into predict, validate and recalibrate."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from support import codes, small, survival, with_columns

import panelsmith as ps
from panelsmith import simulate

QUICK = {"permutations": 0, "repeats": 1, "folds": 3}
LASSO = {"label": "status", "model": "lasso", **QUICK}


def sheet(stem, n):
    ids = pd.Index([f"{stem}-x{k:03}" for k in range(n)], name="sample")
    return pd.DataFrame({"status": np.where(np.arange(n) % 2, "Tumor", "Normal")}, ids)


def modkit(folder, seed, n=36, codes="mh"):
    """bedMethyl files in which tumours gain 5hmC at two sites, and lose 5mC there."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    samples = sheet(folder.name, n)
    for sample, status in samples["status"].items():
        rows = []
        for site in range(6):
            gain = 0.3 * (status == "Tumor" and site < 2)
            h, m, plain = rng.multinomial(60, [0.1 + gain, 0.6 - gain, 0.3])
            span = f"{100 * site + 100}\t{100 * site + 101}"
            for code in codes:
                own, other = (m, h) if code == "m" else (h, m)
                counts = f"60\t{own / 0.6:.2f}\t{own}\t{plain}\t{other}\t0\t0\t0\t0"
                rows.append(f"chr1\t{span}\t{code}\t60\t+\t{span}\t255,0,0\t{counts}\n")
        (folder / f"{sample}.bed").write_text("".join(rows))
    samples.to_csv(folder / "samples.csv")
    return folder


def as_format_2(model):
    return ps.Model(replace(model.frozen, calling=None, usual_value=None))


def accuracy(table):
    return np.mean(table["call"] == sheet("", len(table))["status"].to_numpy())


@pytest.fixture(scope="module")
def nanopore(tmp_path_factory):
    """A model of 5hmC, the files that it was trained on, and new ones."""
    folder = tmp_path_factory.mktemp("nanopore")
    first = modkit(folder / "first", 0)
    ps.classify(first, modification="5hmC", **LASSO).model.save(folder / "model.json")
    return ps.load_model(folder), first, modkit(folder / "second", 1)


def test_a_model_of_5hmc_reads_5hmc_in_every_command(nanopore):
    model, _, new = nanopore
    assert accuracy(model.predict(new)) > 0.9
    assert ps.validate(model, new, label="status").metrics["auc"].value > 0.9
    for keep_weights in (False, True):
        carried = ps.recalibrate(model, new, label="status", keep_weights=keep_weights, **QUICK)
        assert carried.model.frozen.modification == "5hmC"


def test_another_modification_is_refused_unless_the_markers_are_refitted(nanopore):
    model, _, new = nanopore
    for data, options in [(new, {"modification": "5mC"}), (ps.read(new), {})]:
        with pytest.raises(ps.InputError, match=r"trained on 5hmC.*read as 5mC"):
            model.predict(data, **options)
    refitted = ps.recalibrate(model, new, label="status", modification="5mC", **QUICK).model
    assert refitted.frozen.modification == "5mC"


def test_the_modification_survives_convert_and_reaches_a_further_type(nanopore, tmp_path):
    _, first, new = nanopore
    ps.convert(first, modification="5hmC", out=tmp_path / "hmc.h5ad")
    noise = sheet("first", 36).assign(a=np.arange(36) % 5 / 7, b=np.arange(36) % 7 / 9)
    model = ps.classify(noise, with_={"hmc": tmp_path / "hmc.h5ad"}, **LASSO).model
    table = model.predict(noise.set_axis(sheet("second", 36).index), with_={"hmc": new})
    assert accuracy(table) > 0.9


def test_an_older_model_asks_only_where_the_files_hold_both_modifications(nanopore, tmp_path):
    model, _, new = nanopore
    old = as_format_2(model)
    with pytest.raises(ps.InputError, match=r"both 5mC and 5hmC.*--modification"):
        old.predict(new)
    assert old.predict(new, modification="5hmC").equals(model.predict(new))
    assert len(old.predict(modkit(tmp_path / "m", 2, 2, codes="m"), allow_shift=True)) == 2


def test_the_depth_limit_of_training_holds_unless_another_is_given():
    def sequenced(seed):
        cohort = small(40, 6, n_markers=2, seed=seed)
        samples = cohort.samples.set_axis(sheet(f"run{seed}", 40).index)
        return replace(cohort, samples=samples, depths=np.full((6, 40), 60, np.uint16))

    model = ps.classify(sequenced(0), min_depth=50, **LASSO).model
    new = sequenced(1)
    new.depths[:, 0] = 45
    assert model.predict(new)["coverage"].round().tolist() == [0] + [1] * 39
    assert model.predict(new[:1])["call"][0] == "no call"
    assert model.predict(new, min_depth=40)["coverage"].eq(1).all()
    refitted = ps.recalibrate(model, new, label="status", **QUICK)
    assert (refitted.data.n_samples, refitted.model.frozen.calling.min_depth) == (39, 50)


def cycles(stem, seed, n=90):
    """Ct values (genes, samples) whose input varies by more than tumours differ, and the sheet."""
    rng = np.random.default_rng(seed)
    samples = sheet(stem, n)
    values = 27 + rng.normal(0, 0.4, (8, n)) + rng.normal(0, 1.5, n)
    values[:2] -= 0.9 * (samples["status"] == "Tumor").to_numpy()
    genes = [*(f"GENE{k}" for k in range(6)), "ACTB", "GAPDH"]
    return pd.DataFrame(values.round(2), genes, samples.index), samples.reset_index()


def trained_on(assay, **options):
    values, samples = cycles("first", 0)
    values = values if assay == "ct" else 36 - values
    return ps.classify(
        values, samples=samples, assay=assay, reference="ACTB,GAPDH", **LASSO, **options
    ).model


@pytest.fixture(scope="module")
def qpcr():
    return trained_on("ct", threshold="specificity:0.95", prevalence=0.1)


@pytest.mark.parametrize("declared", [None, "log"])
def test_a_model_of_cycles_refuses_log_expression(qpcr, declared):
    values, samples = cycles("second", 1)
    assert accuracy(qpcr.predict(values)) > 0.8
    for model in (qpcr, as_format_2(qpcr)):
        with pytest.raises(ps.InputError, match="takes ct values"):
            model.predict(36 - values, assay=declared, allow_shift=True)
    with pytest.raises(ps.InputError, match="takes ct values"):
        ps.validate(qpcr, 36 - values, samples=samples, label="status", assay=declared)


def test_a_model_of_log_expression_refuses_cycles_and_a_refit_takes_them():
    model = trained_on("log")
    values, samples = cycles("second", 1)
    for declared in (None, "ct"):
        with pytest.raises(ps.InputError, match="takes log values"):
            model.predict(values, assay=declared)
    refitted = ps.recalibrate(model, values, samples=samples, label="status", assay="ct", **QUICK)
    assert (refitted.data.assay, refitted.data.reference) == ("ct", ["ACTB", "GAPDH"])


@pytest.mark.parametrize("layout", ["a gene a row", "a sample a row"])
@pytest.mark.parametrize("keep_weights", [False, True])
def test_recalibrate_keeps_the_reference_genes_and_the_threshold_rule(qpcr, keep_weights, layout):
    values, samples = cycles("second", 1)
    data = {"data": values, "samples": samples}
    if layout == "a sample a row":
        data = {"data": samples.join(values.T, on="sample")}
    found = ps.recalibrate(qpcr, **data, label="status", keep_weights=keep_weights, **QUICK)
    frozen = found.model.frozen
    assert (frozen.assay, frozen.reference) == ("ct", ["ACTB", "GAPDH"])
    assert (found.threshold_rule, frozen.decision.prevalence) == ("specificity:0.95", 0.1)
    assert found.metrics["auc"].value > 0.9


def test_flags_replace_the_recipe_and_what_cannot_be_kept_is_said(qpcr):
    values, samples = cycles("second", 1)
    given = {"samples": samples, "label": "status", **QUICK}
    found = ps.recalibrate(qpcr, values, reference="none", threshold=0.5, **given)
    assert (found.data.reference, found.threshold_rule) == ([], "0.5")
    with pytest.raises(ps.InputError, match=r"lacks 'ACTB'.*--reference"):
        ps.recalibrate(qpcr, values.drop("ACTB"), **given)
    unrecorded = msgspec.structs.replace(qpcr.frozen.decision, rule=None)
    old = ps.Model(replace(qpcr.frozen, decision=unrecorded))
    found = ps.recalibrate(old, values.drop(["ACTB", "GAPDH"]), **given)
    assert {"reference-dropped", "threshold-rule"} <= codes(found)


@pytest.mark.parametrize("informative", ["main", "protein"])
def test_a_fused_model_with_markers_of_one_type_is_refitted_and_takes_the_same_files(informative):
    def fused(seed):
        rng = np.random.default_rng(seed)
        samples = sheet(f"site{seed}", 60)
        tables = {
            name: pd.DataFrame(rng.normal(size=(60, 3)), samples.index, ["A", "B", "C"])
            for name in ("main", "protein")
        }
        tables[informative]["B"] += 4 * (samples["status"] == "Tumor")
        return {"data": tables["main"].join(samples), "with_": {"protein": tables["protein"]}}

    model = ps.classify(**fused(0), max_panel=1, **LASSO).model
    refitted = ps.recalibrate(model, **fused(1), label="status", **QUICK).model
    assert accuracy(refitted.predict(**fused(2))) > 0.9


def typed(seed, names):
    cohort = simulate.subtypes(90, 12, n_markers=6, seed=seed)
    cohort = replace(cohort, samples=cohort.samples.set_axis(sheet(f"site{seed}", 90).index))
    codes = cohort.samples["status"].str[-1].astype(int) - 1
    return with_columns(cohort, status=np.array(names)[codes])


def test_controls_that_were_all_the_rest_stay_so():
    options = {"positive": "HCC", "negative": "rest", **LASSO}
    model = ps.classify(typed(0, ["HCC", "healthy", "hepatitis"]), **options).model
    found = ps.validate(model, typed(1, ["HCC", "healthy", "cirrhosis"]), label="status")
    assert list(found.data.classes.values()) == [30, 60]


def test_a_test_that_names_origins_knows_its_controls():
    names = ["healthy", "lung", "colon"]
    model = ps.classify(typed(0, names), negative="healthy", origin=True, **LASSO).model
    found = ps.recalibrate(model, typed(1, names), label="status", keep_weights=True, **QUICK)
    assert found.data.classes == {"cancer": 60, "healthy": 30}
    assert "respelled" not in codes(found)


def test_risk_groups_stay_at_the_risks_that_parted_them():
    def followed(seed):
        cohort = simulate.survival(120, 5, n_markers=2, effect=1.0, seed=seed)
        return replace(cohort, samples=cohort.samples.set_axis(sheet(f"site{seed}", 120).index))

    model = survival(followed(0), risk_groups="0.2,0.5", model="lasso", folds=3).model
    decision = ps.recalibrate(model, followed(1), endpoint="OS", **QUICK).model.frozen.decision
    at_cuts = 1 - decision.survival(np.array(decision.cuts), decision.horizon)
    assert at_cuts == pytest.approx([0.2, 0.5])
