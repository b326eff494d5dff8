"""`--regions` for classify and survival, and such a model on other data."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from plasma import PLANTED, SITES, as_array, plasma, region_of, start_of
from support import classify, codes, small, survival, with_columns, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith.cli.commands import app
from panelsmith.errors import InputError

STRONG = (0.2, 0.5)
EVERY_OTHER = np.arange(60 * SITES) % 2 == 0


@pytest.fixture(scope="module")
def found():
    return classify(plasma(), regions=True, max_panel=5)


def pooled_by_hand(cohort, regions):
    """A table of methylated reads over all reads."""
    positions = cohort.features.index.str.removeprefix("chr1:").astype(int)
    rows = {}
    for region in regions:
        start, end = map(int, region.removeprefix("chr1:").split("-"))
        inside = (positions >= start) & (positions <= end)
        reads = cohort.depths[inside]
        rows[region] = np.nansum(cohort.values[inside] * reads, axis=0) / reads.sum(axis=0)
    return pd.DataFrame(rows, cohort.samples.index)


def test_regions_beat_single_sites_in_plasma(found):
    sites = classify(plasma(), max_panel=5)
    assert found.metrics["auc"].value > sites.metrics["auc"].value + 0.05
    # The planted regions share the tumour fraction, so the later of them add little.
    assert set(found.panel["feature"][:3]) <= set(map(region_of, PLANTED))
    assert set(found.panel["n_sites"]) == {SITES}


def test_regions_of_noise_are_at_chance():
    noise = classify(plasma(200, fractions=(0, 0)), regions=True, max_panel=5).metrics["auc"]
    assert noise.low < 0.5 < noise.high


def test_a_saved_model_pools_one_patient_by_depth(found, tmp_path):
    found.model.save(tmp_path / "model.json")
    model = ps.load_model(tmp_path / "model.json")
    new = plasma(seed=1)
    by_hand = model.predict(pooled_by_hand(new, model.features), assay="beta")["probability_Tumor"]
    assert model.predict(new)["probability_Tumor"].tolist() == pytest.approx(by_hand, abs=1e-4)
    alone = model.predict(new.without(np.arange(60) != 7, "not wanted"))
    assert alone["probability_Tumor"][0] == pytest.approx(by_hand[7], abs=1e-4)


@pytest.mark.parametrize("amplicon", [30, 75, 150])
def test_runs_fit_the_amplicon_and_part_at_the_widest_gaps(amplicon):
    cohort = plasma()
    gaps = np.random.default_rng(0).choice([2, 9, 25, 70, 400], len(cohort.features))
    ids = pd.Index([f"chr2:{p}" for p in gaps.cumsum()])
    cohort = replace(cohort, features=pd.DataFrame(index=ids))
    result = classify(cohort, regions=True, amplicon=amplicon, model="ridge", c=1)
    runs = result.panel.sort_values("position")
    assert (runs["end"] - runs["position"] + 1).between(4, amplicon).all()
    assert (runs["position"].to_numpy()[1:] > runs["end"].to_numpy()[:-1]).all()
    closest = gaps.cumsum()[1:][gaps[1:] == 2]
    assert all(((runs["position"] < p) & (p < runs["end"])).any() for p in closest)


def test_the_order_of_sites_and_samples_changes_nothing(found):
    cohort = plasma()
    mixed = replace(
        cohort,
        values=cohort.values[::-1, ::-1].copy(),
        depths=cohort.depths[::-1, ::-1],
        samples=cohort.samples.iloc[::-1],
        features=cohort.features.iloc[::-1],
    )
    again = classify(mixed, regions=True, max_panel=5)
    pd.testing.assert_frame_equal(again.predictions, found.predictions)
    pd.testing.assert_frame_equal(again.panel, found.panel)


def test_survival_takes_regions():
    cohort = plasma(80, fractions=STRONG)
    time = np.random.default_rng(0).exponential(np.where(np.arange(80) % 2, 200, 2000))
    cohort = with_columns(cohort, **{"OS": [1] * 80, "OS.time": time.round() + 1})
    result = survival(cohort, regions=True, max_panel=1)
    assert result.panel["feature"][0] in map(region_of, PLANTED)
    assert result.model.predict(plasma(seed=1, fractions=STRONG))["risk"].notna().all()


def test_an_array_model_scores_its_array_another_array_and_reads(tmp_path):
    array, manifest = as_array(plasma(fractions=STRONG), tmp_path, EVERY_OTHER)
    result = classify(array, regions=True, annotation=manifest, max_panel=3)
    assert result.panel["gene"].isin([f"GENE{k}" for k in PLANTED]).all()
    new = plasma(seed=1, fractions=STRONG)
    same, _ = as_array(new, tmp_path, EVERY_OTHER)
    other, its_manifest = as_array(new, tmp_path, ~EVERY_OTHER, first_probe=91_000_000)
    for data, options in [(same, {}), (other, {"annotation": its_manifest}), (new, {})]:
        tested = ps.validate(result, data, label="status", **options)
        assert tested.metrics["auc"].value > 0.95
        assert ("other-sites" in codes(tested)) == (data is not same)
    with pytest.raises(InputError, match="Give --annotation the array's manifest on hg38"):
        result.model.predict(other)
    with pytest.raises(InputError, match="say so with --build"):
        result.model.predict(replace(new, build=None))
    _, lifted = as_array(new, tmp_path, EVERY_OTHER, build="hg19")
    with pytest.raises(InputError, match="builds differ"):
        result.model.predict(same, annotation=lifted)


@pytest.mark.parametrize("regions", [True, False])
def test_another_build_is_refused(regions, tmp_path):
    classify(plasma(), regions=regions, max_panel=5).model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["build"] == "hg38"
    with pytest.raises(InputError, match="the data says hg19, the model says hg38"):
        ps.predict(tmp_path / "model.json", plasma(seed=1, build=None), build="GRCh37")
    with pytest.raises(InputError, match="builds differ"):
        ps.validate(tmp_path / "model.json", plasma(seed=1, build="hg19"), label="status")


def test_a_build_is_asked_for_only_where_the_sites_disagree(found):
    unstated = classify(plasma(build=None), regions=True, max_panel=5)
    for result, advice in [(found, "say so with --build"), (unstated, "another genome build")]:
        assert "no call" not in set(result.model.predict(plasma(seed=1, build=None))["call"])
        with pytest.raises(InputError, match=advice):
            result.model.predict(plasma(seed=1, build=None, shift=5))


def test_an_excluded_site_stays_out_of_the_pool():
    site = f"chr1:{start_of(PLANTED[0]) + 14}"
    dropped = region_of(PLANTED[1])
    result = classify(plasma(), regions=True, model="ridge", c=1, exclude=[site, dropped])
    sizes = result.panel.set_index("feature")["n_sites"]
    assert sizes[region_of(PLANTED[0])] == SITES - 1
    assert dropped not in sizes
    new = plasma(seed=1)
    spoiled = replace(new, values=np.where((new.features.index == site)[:, None], 1, new.values))
    pd.testing.assert_frame_equal(result.model.predict(spoiled), result.model.predict(new))


def test_other_cohorts_are_pooled_alike():
    other = plasma(10, seed=2)
    other.values[SITES * PLANTED[0] : SITES * (PLANTED[0] + 1)] = 0.5
    others = {"background": other, "background_limit": 0.2, "features_in": plasma(10, 30, 3)}
    result = classify(plasma(), regions=True, model="ridge", c=1, **others)
    assert set(result.panel["feature"]) & set(map(region_of, PLANTED)) == set(
        map(region_of, PLANTED[1:4])
    )


def test_the_flag_stands_alone_or_takes_a_bed_file(tmp_path):
    data, sheet = write_files(plasma(fractions=STRONG), tmp_path)
    start = start_of(PLANTED[0])
    bed = tmp_path / "targets.txt"
    bed.write_text(f"track name=x\n1\t{start - 1}\t{start + 14}\tmy amplicon\nchr9\t5\t90\n")
    common = ["--samples", sheet, "--label", "status", "--permutations", 0, "--repeats", 1]
    common += ["--max-panel", 1, "--jobs", 1, "--force", "--out", tmp_path / "out"]
    for words, n_sites in [(["--regions", data], SITES), ([data, "--regions", bed], 2)]:
        run = CliRunner().invoke(app, ["classify", *map(str, words + common)])
        assert run.exit_code == 0, run.output
        result = ps.load_result(tmp_path / "out")
        assert result.panel["n_sites"].tolist() == [n_sites]
    assert {"empty-regions", "given-regions"} <= codes(result)
    written = (tmp_path / "out" / "panel.bed").read_text()
    assert written == f"# build: unknown\nchr1\t{start - 1}\t{start + 14}\tmy_amplicon\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.bed", "", "holds no interval"),
        ("a.bed", "chr1\t10\t20\nchr1\tten\t20\n", "Line 2 of a.bed is not"),
        ("a.bed", "chr1\t20\t20\n", "not after its start"),
        ("a.bed", "chr5\t10\t20\n", "No site of the data"),
        ("a.hg19.bed", "chr1\t10000\t10100\n", "builds differ"),
        ("a.bed", "# build: hg19\nchr1\t10000\t10100\n", "builds differ"),
        ("regions.tsv", "chromosome\tstart\tend\tfwer\nchr1\t10001\t10100\t0.01\n", "of a scan"),
    ],
)
def test_a_faulty_bed_file_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        classify(plasma(), regions=tmp_path / name)


def test_data_without_neighbours_is_refused():
    with pytest.raises(InputError, match="--regions needs each feature's chromosome"):
        classify(small(), regions=True)
    with pytest.raises(InputError, match="--amplicon is for methylation whose positions"):
        classify(small(), amplicon=100)
    with pytest.raises(InputError, match="a wider --amplicon"):
        classify(plasma(), regions=True, amplicon=12)
