import gzip
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from archive_server import MANIFEST_450K, SERIES, geo_truth, series_matrix, tcga_truth

from panelsmith.errors import InputError
from panelsmith.io import read
from panelsmith.io.annotation import annotate
from panelsmith.io.archives import cohorts, fetch, is_accession, load
from panelsmith.io.archives.addresses import cache_folder
from panelsmith.io.archives.transfer import NotFoundError

SUBTYPES = "/pancan/TCGASubtype.20170308.tsv.gz"


def assert_true_betas(cohort, betas):
    expected = betas.loc[cohort.features.index, cohort.samples.index]
    np.testing.assert_allclose(cohort.values, expected, atol=1e-6)


def messages(cohort):
    return {notice.code: notice.message for notice in cohort.notices}


def test_accessions_are_told_from_paths():
    assert all(map(is_accession, ["GSE66695", " gse2193-gpl1823", "TCGA-BRCA", "manifest:450k"]))
    paths = ["GSE66695.txt", "GSE66695/beta.tsv", "GSE66695_series_matrix", "TCGA-A1-A0SB", "GSE"]
    assert not any(map(is_accession, paths))


@pytest.mark.parametrize(
    ("accession", "error", "words"),
    [
        ("GSE12", NotFoundError, "GEO has no series matrix for GSE12"),
        ("GSE1002-GPL5", NotFoundError, "'GSE1002-GPL13534', 'GSE1002-GPL21145'"),
        ("TCGA-NOPE", NotFoundError, "check the project's code"),
        ("GSE1003:../../x.txt", InputError, "no supplementary table"),
        ("manifest:850k", InputError, "manifest:450k, manifest:epic, manifest:epicv2"),
        ("GSM1", InputError, "not an accession"),
    ],
)
def test_a_wrong_accession_says_what_to_give(archives, accession, error, words):
    with pytest.raises(error, match=words):
        fetch(accession)


@pytest.mark.parametrize(("series", "bucket"), [("GSE12", "GSEnnn"), ("GSE66695", "GSE66nnn")])
def test_a_series_is_looked_for_in_its_bucket(archives, series, bucket):
    path = f"/geo/series/{bucket}/{series}/matrix/{series}_series_matrix.txt.gz"
    archives.files[path] = series_matrix(geo_truth()[0])
    assert fetch(series)[0].read_bytes() == archives.files[path]


def test_a_series_comes_with_its_labels_and_its_manifest(archives):
    betas, status = geo_truth()
    cohort = read("gse1001")
    assert (cohort.assay, cohort.values.shape) == ("beta", betas.shape)
    assert_true_betas(cohort, betas)
    assert cohort.samples["source_name"].to_dict() == status.to_dict()
    assert annotate(cohort.features.index).table["gene"].iloc[4] == "SIM1"


@pytest.mark.parametrize("accession", ["GSE1001", "GSE1002", "GSE1003", "TCGA-SIM"])
def test_the_second_run_neither_asks_nor_parses_and_gives_the_same(
    archives, monkeypatch, accession
):
    first = load(accession)
    archives.log.clear()
    for client in ("geo", "xena"):
        monkeypatch.delattr(f"panelsmith.io.archives.{client}.read_matrix")
    second = load(accession)
    assert archives.log == []
    np.testing.assert_array_equal(first.values, second.values)
    pd.testing.assert_frame_equal(first.samples, second.samples, check_index_type=False)
    assert (first.notices, first.sources) == (second.notices, second.sources)


@pytest.mark.parametrize("size", [0, 2000, -10])
def test_a_damaged_or_unwritable_parsed_copy_does_not_stop_the_analysis(
    archives, monkeypatch, size
):
    def full_disk(cohort, path):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    load("GSE1001")
    (copy,) = cache_folder().rglob("*.cohort")
    copy.write_bytes(copy.read_bytes()[:size])
    monkeypatch.setattr(cohorts, "_store", full_disk)
    assert_true_betas(load("GSE1001"), geo_truth()[0])
    assert not list(cache_folder().rglob("*.cohort"))


def test_a_missing_manifest_does_not_stop_a_series(archives):
    del archives.files[MANIFEST_450K]
    assert [path.name for path in fetch("GSE1001")] == ["GSE1001_series_matrix.txt.gz"]


def test_several_platforms_give_shared_probes_and_a_batch_column(archives):
    cohort = load("GSE1002")
    assert cohort.values.shape == (150, 60)
    assert_true_betas(cohort, geo_truth()[0])
    assert cohort.samples["platform_id"].tolist() == ["GPL13534"] * 30 + ["GPL21145"] * 30
    assert "--batch platform_id" in messages(cohort)["mixed-platforms"]
    assert load("GSE1002-GPL21145").values.shape == (175, 30)


def test_an_empty_series_uses_its_processed_table_joined_by_title(archives):
    betas, status = geo_truth()
    cohort = load("GSE1003")
    samples = cohort.samples.set_index("geo_accession")
    np.testing.assert_allclose(cohort.values, betas[samples.index], atol=1e-6)
    assert samples["source_name"].to_dict() == status.to_dict()
    assert "GSE1003_processed.txt.gz" in messages(cohort)["supplementary-table"]


def test_between_two_tables_the_user_chooses(archives):
    table = b"ID_REF\tHCC_a\tHealthy_b\ncg90000000\t0.25\t0.5\ncg90000001\t0.1\t0.2\n"
    archives.files[f"{SERIES}/GSE1003/suppl/GSE1003_other.txt.gz"] = gzip.compress(table)
    with pytest.raises(InputError, match=r"GSE1003:GSE1003_other\.txt\.gz"):
        load("GSE1003")
    cohort = read("GSE1003:GSE1003_other.txt.gz")
    assert cohort.values[0].tolist() == [0.25, 0.5]
    assert "--derive" in messages(cohort)["supplementary-table"]


def test_a_series_of_raw_files_only_is_refused_with_their_names(archives):
    for name in [name for name in archives.files if "suppl" in name and name.endswith(".gz")]:
        del archives.files[name]
    with pytest.raises(InputError, match=r"no table of measurements.*GSE1003_RAW\.tar"):
        load("GSE1003")


def test_names_in_a_listing_cannot_leave_the_cache(archives, tmp_path):
    for name in ("../../x", "GSE1001_/../../x", "GSE1001_%2F..%2F..%2Fx", "GSE1001_\\..\\..\\x"):
        archives.files[f"{SERIES}/GSE1001/matrix/{name}_series_matrix.txt.gz"] = b"x"
    assert fetch("GSE1001")[0].name == "GSE1001_series_matrix.txt.gz"
    assert not list(tmp_path.rglob("*x_series*"))


def test_a_tcga_project_has_endpoints_subtypes_and_no_ffpe(archives):
    betas, sheet = tcga_truth()
    cohort = read("TCGA-SIM")
    assert [exclusion.sample for exclusion in cohort.excluded] == list(sheet.index[:3])
    assert_true_betas(cohort, betas)
    columns = ["OS", "OS.time", "subtype"]
    assert cohort.samples[columns].fillna("").equals(sheet[columns][3:].astype(object).fillna(""))
    assert cohort.notices == ()
    assert [path for path, _ in archives.log].count("/gdc/files") == 4


def test_a_project_can_be_had_on_the_27k_array(archives):
    betas = tcga_truth()[0][:20]
    path = "/xena/TCGA.SIM.sampleMap/HumanMethylation27.gz"
    archives.files[path] = gzip.compress(betas.to_csv(sep="\t").encode())
    assert load("tcga-sim:27k").values.shape == betas.shape


def test_subtypes_named_by_patient_or_aliquot_reach_tumours_only(archives):
    archives.files[SUBTYPES] = gzip.compress(
        b"sampleID\tSubtype_Selected\nTCGA-ZZ-0000\tGI.CIN\n"
        b"TCGA-ZZ-0001-01A-11R-A41B-07\tKICH.Eosin.1\nTCGA-ZZ-0002\tACC.NA\n"
    )
    subtypes = load("TCGA-SIM").samples["subtype"].dropna().to_dict()
    assert subtypes == {"TCGA-ZZ-0000-01": "CIN", "TCGA-ZZ-0001-01": "Eosin.1"}


def test_a_sample_arrayed_both_frozen_and_fixed_is_named(archives):
    vial = {"submitter_id": "TCGA-ZZ-0009-01B", "preservation_method": "FFPE"}
    archives.hits += ({"cases": [{"samples": [vial]}]},)
    assert "'TCGA-ZZ-0009-01' had both" in messages(load("TCGA-SIM"))["ffpe-unknown"]


def test_optional_tables_that_fail_are_reported_and_tried_again(archives):
    archives.faults = {"/gdc/files": ["", 403], SUBTYPES: [404]}
    assert set(messages(load("TCGA-SIM"))) == {"ffpe-unknown", "no-subtypes"}
    assert len(read("TCGA-SIM").excluded) == 3


def test_a_declared_assay_reaches_the_reader_of_an_accession(archives):
    path = "/geo/series/GSE1nnn/GSE1001/matrix/GSE1001_series_matrix.txt.gz"
    archives.files[path] = series_matrix(100 * geo_truth()[0])
    assert read("GSE1001", assay="table").values.max() > 50


@pytest.mark.parametrize("faults", [[403, 404], [404, 503, 403]])
@pytest.mark.parametrize("name", ["", "GSE1001_series_matrix.txt.gz"])
def test_ncbis_passing_refusals_are_tried_again(archives, name, faults):
    archives.faults[f"{SERIES}/GSE1001/matrix/{name}"] = list(faults)
    assert fetch("GSE1001")[0].name == "GSE1001_series_matrix.txt.gz"


def test_a_server_that_asks_for_a_pause_gets_it(archives):
    archives.faults[f"{SERIES}/GSE1001/matrix/"] = [429]
    start = time.monotonic()
    fetch("GSE1001")
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize("accession", ["TCGA-NONE", "TCGA-SIM:27K"])
def test_what_xena_lacks_is_not_found_though_it_answers_forbidden(archives, accession):
    with pytest.raises(NotFoundError, match="Xena lacks"):
        fetch(accession)


def test_a_project_that_is_mostly_on_27k_says_so(archives):
    path = "/xena/TCGA.SIM.sampleMap/SIM_clinicalMatrix"
    ids = tcga_truth()[0].columns.to_series()

    def arrayed(n):
        prefix = "_GENOMIC_ID_TCGA_SIM_hMethyl"
        table = pd.DataFrame({f"{prefix}27": ids, f"{prefix}450": ids[:n]})
        archives.files[path] = table.to_csv(sep="\t", index_label="sampleID").encode()
        shutil.rmtree(cache_folder(), ignore_errors=True)

    arrayed(60)
    assert "TCGA-SIM:27K" in messages(load("TCGA-SIM"))["other-array"]
    arrayed(10)
    with pytest.raises(InputError, match="10 samples on the 450K array, but 168 on 27K"):
        load("TCGA-SIM")
    assert "other-array" not in messages(load("TCGA-SIM:450K"))


@pytest.mark.parametrize("beside", ["GSE1003_gene_annotation.txt.gz", "GSE1003_processed.txt.gz"])
def test_an_annotated_table_is_the_measurements_unless_its_plain_twin_is_there(archives, beside):
    folder = f"{SERIES}/GSE1003/suppl"
    table = archives.files.pop(f"{folder}/GSE1003_processed.txt.gz")
    annotated = "GSE1003_processed_annotated.txt.gz"
    archives.files |= {f"{folder}/{annotated}": table, f"{folder}/{beside}": table}
    assert fetch("GSE1003")[1].name == (beside if "processed" in beside else annotated)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"?" + b[-8:]])
def test_a_cached_file_that_was_damaged_is_fetched_again(archives, damage):
    whole = {path: path.read_bytes() for path in fetch("TCGA-SIM")}
    for path, body in whole.items():
        path.write_bytes(damage(body))
    assert {path: path.read_bytes() for path in fetch("TCGA-SIM")} == whole


def test_a_damaged_file_from_an_earlier_release_is_fetched_again(archives):
    matrix = fetch("GSE1001")[0]
    shutil.rmtree(matrix.parent / ".seals")
    matrix.write_bytes(matrix.read_bytes()[:-100])
    assert_true_betas(load("GSE1001"), geo_truth()[0])
