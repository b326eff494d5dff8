"""IDAT folders: simulated arrays for every fault, and real ones against minfi and sesame."""

import gzip
import shutil
import struct

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.errors import InputError

N_PROBES = 900
PROBES = np.arange(N_PROBES)
RED = PROBES % 6 == 0
GREEN = PROBES % 6 == 1
ON_Y = PROBES >= 840
ON_X = (PROBES >= 780) & ~ON_Y
CONTROLS = ["NORM_C", "NORM_T", "NEGATIVE"] * 10
ADDRESSES = np.concatenate([1000 + PROBES, 5000 + PROBES[RED | GREEN], 9000 + np.arange(30)])
TRUTH = np.random.default_rng(0).uniform(0.05, 0.95, N_PROBES)


def write_manifest(path):
    rows = [
        "Illumina, Inc.,,,,",
        "[Assay],,,,,",
        "IlmnID,AddressA_ID,AddressB_ID,Color_Channel,CHR,MAPINFO",
    ]
    for i in PROBES:
        second = f"{5000 + i},{'Red' if RED[i] else 'Grn'}" if RED[i] or GREEN[i] else ","
        chromosome = "Y" if ON_Y[i] else "X" if ON_X[i] else "1"
        rows.append(f"cg9{i:07},{1000 + i},{second},{chromosome},{100 * i + 1}")
    rows += ["[Controls],,,,,", *(f"{9000 + i},{kind},Red,x,," for i, kind in enumerate(CONTROLS))]
    path.write_text("\r\n".join(rows) + "\r\n")
    return path


def idat_bytes(addresses, means):
    sections = {
        1000: struct.pack("<i", len(means)),
        102: addresses.astype("<i4").tobytes(),
        104: means.clip(0, 65535).astype("<u2").tobytes(),
        107: bytes(len(means)),
    }
    starts = 16 + 10 * len(sections) + np.cumsum([0, *map(len, sections.values())])
    table = b"".join(struct.pack("<Hq", *pair) for pair in zip(sections, starts, strict=False))
    return b"IDAT" + struct.pack("<qi", 3, len(sections)) + table + b"".join(sections.values())


def write_pair(folder, name, betas=TRUTH, *, male=True, brightness=8000, seed=0):
    """The red dye is half as bright again as the green."""
    rng = np.random.default_rng(seed)
    total = brightness * np.where(ON_Y & (not male), 0, rng.uniform(0.7, 1.3, N_PROBES))
    methylated = total * betas
    unmethylated = total - methylated
    green = [
        np.where(GREEN, unmethylated, np.where(RED, 0, methylated)),
        (methylated * GREEN)[RED | GREEN],
        np.tile([5000, 0, 0], 10),
    ]
    red = [unmethylated * ~GREEN, (methylated * RED)[RED | GREEN], np.tile([0, 5000, 0], 10)]
    folder.mkdir(exist_ok=True)
    for colour, signal in [("Grn", np.concatenate(green)), ("Red", 1.5 * np.concatenate(red))]:
        means = signal + rng.normal(300, 30, len(signal))
        (folder / f"{name}_{colour}.idat").write_bytes(idat_bytes(ADDRESSES, means))


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path / "manifest.csv")


@pytest.fixture
def scans(tmp_path):
    folder = tmp_path / "scans"
    write_pair(folder, "200100100100_R01C01")
    write_pair(folder, "200100100100_R02C01", male=False, seed=1)
    return folder


def test_background_and_dye_bias_are_removed(scans, manifest):
    cohort = ps.read(scans, annotation=manifest)
    assert np.abs(cohort.values[:, 0] - TRUTH).max() < 0.03
    assert np.isnan(cohort.values[ON_Y, 1]).mean() > 0.7
    assert cohort.samples["predicted_sex"].tolist() == ["male", "female"]
    assert cohort.samples["position"].tolist() == ["R01C01", "R02C01"]
    assert set(cohort.samples["slide"]) == {"200100100100"}
    assert not cohort.notices


@pytest.mark.parametrize("inside", [False, True])
def test_gdcs_download_is_joined_by_its_files_and_named_by_its_samples(tmp_path, manifest, inside):
    folder = tmp_path / "download"
    rows = ["File ID\tFile Name\tSample ID\tTissue Type"]
    for array, code, tissue in [("aa11", "11A", "Normal"), ("bb22", "01A", "Tumor")]:
        write_pair(folder, f"{array}_noid")
        for path in sorted(folder.glob("*.idat"), reverse=True):
            own = folder / f"id-{path.stem}"
            own.mkdir()
            path.rename(own / path.name)
            rows.append(f"{own.name}\t{path.name}\tTCGA-ZZ-0001-{code}\t{tissue}")
    sheet = (folder if inside else tmp_path) / "gdc_sample_sheet.2026-01-01.tsv"
    sheet.write_text("\n".join(rows))
    cohort = ps.read(folder, annotation=manifest, samples=None if inside else sheet)
    tissues = cohort.samples["Tissue Type"].to_dict()
    assert tissues == {"TCGA-ZZ-0001-11A": "Normal", "TCGA-ZZ-0001-01A": "Tumor"}
    assert not cohort.notices


def test_a_sample_reads_the_same_alone_and_packed(scans, manifest):
    together = ps.read(scans, annotation=manifest).values[:, 1]
    for path in scans.glob("*R02C01*"):
        packed = path.with_name(f"GSM1_{path.name}.gz".lower())
        packed.write_bytes(gzip.compress(path.read_bytes()))
    np.testing.assert_array_equal(ps.read(packed, annotation=manifest).values[:, 0], together)


@pytest.mark.parametrize(
    ("name", "sexes"), [("SampleSheet.csv", "M,M,F"), ("run7.csv", "male,Male,x")]
)
def test_the_sheet_is_joined_and_failures_and_swaps_are_named(scans, manifest, name, sexes):
    write_pair(scans, "200100100100_R03C01", brightness=0)
    rows = [f"P{i},200100100100,R0{i}C01,{sex}" for i, sex in enumerate(sexes.split(","), 1)]
    top = [
        "[Header],,,",
        "Date,5-Oct-15,,",
        "[Data],,,",
        "Sample_Name,Sentrix_ID,Sentrix_Position,Sex",
    ]
    (scans / name).write_text("\n".join(top + rows))
    cohort = ps.read(scans, annotation=manifest)
    assert cohort.samples["Sample_Name"].tolist() == ["P1", "P2"]
    assert [each.sample for each in cohort.excluded] == ["200100100100_R03C01"]
    (notice,) = cohort.notices
    assert notice.code == "sex-mismatch"
    assert "R02C01" in notice.message
    assert "R01C01" not in notice.message
    clinical = pd.DataFrame({"id": ["P3", "P2", "P1"], "age": [30, 40, 50]})
    cohort = ps.read(scans, annotation=manifest, samples=clinical)
    assert cohort.samples["age"].tolist() == ["50", "40"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda path: path.unlink(), "missing: '200100100100_R01C01_Red.idat'"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "R01C01_Red.idat is a damaged"),
        (lambda path: path.write_bytes(b""), "R01C01_Red.idat is a damaged"),
        (lambda path: path.write_bytes(gzip.compress(path.read_bytes())[:999]), "Red.idat is"),
        (lambda path: shutil.copy(str(path).replace("_Red", "_Grn"), path), "the same scan"),
        (lambda path: path.write_bytes(idat_bytes(PROBES, PROBES)), "different arrays"),
    ],
)
def test_a_faulty_folder_is_refused_by_name(scans, manifest, change, cause):
    change(scans / "200100100100_R01C01_Red.idat")
    with pytest.raises(InputError, match=cause):
        ps.read(scans, annotation=manifest)


def test_a_manifest_is_asked_for_and_must_fit(scans, manifest):
    with pytest.raises(InputError, match="--annotation"):
        ps.read(scans)
    text = manifest.read_text()
    manifest.write_text(text.replace(",15", ",75"))
    with pytest.raises(InputError, match="not the whole manifest"):
        ps.read(scans, annotation=manifest)
    manifest.write_text(text.partition("[Controls]")[0])
    with pytest.raises(InputError, match="Controls"):
        ps.read(scans, annotation=manifest)


def test_a_model_from_scans_scores_one_patient(tmp_path, manifest):
    names = [f"2001001001{i:02}_R01C01" for i in range(33)]
    for i, name in enumerate(names):
        betas = np.random.default_rng(i).uniform(0.1, 0.9, N_PROBES)
        betas[2:5] = 0.9 if i % 2 else 0.1
        write_pair(tmp_path / ("training" if i != 31 else "patient"), name, betas, seed=i)
    sheet = pd.DataFrame({"sample": names, "status": (["normal", "tumor"] * 17)[:33]})
    quick = {"permutations": 0, "repeats": 1, "jobs": 1, "model": "lasso", "annotation": manifest}
    result = ps.classify(tmp_path / "training", samples=sheet, label="status", **quick)
    calls = result.model.predict(tmp_path / "patient", annotation=manifest)
    assert calls["call"].tolist() == ["tumor"]


@pytest.mark.parametrize(("folder", "array"), [("hm27", "hm27"), ("hm450_half_synthetic", "hm450")])
def test_real_arrays_agree_with_minfi_and_sesame(data, folder, array):
    manifest = data / "idat" / "manifests" / f"{array}_rebuilt.csv.gz"
    cohort = ps.read(data / "idat" / folder, annotation=manifest)
    for name, betas in zip(cohort.samples.index, cohort.values.T, strict=True):
        reference = pd.read_csv(data / "idat/reference" / f"{name}.tsv.gz", sep="\t", index_col=0)
        ours = pd.Series(betas, cohort.features.index)[reference.index]
        assert (ours - reference["minfi_noob"]).abs().max() < 0.001
        failed = reference["sesame_poobah"] > 0.05
        assert (failed & ours.isna()).sum() > 0.85 * (failed | ours.isna()).sum()
