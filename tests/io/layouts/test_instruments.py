"""What instruments' exports say beside their values: units, plates, wells and coordinates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.io import read


@pytest.mark.parametrize(
    ("title", "unit", "assay"),
    [
        ("NPX data", "", "log"),
        ("Ct data", "", "ct"),
        ("Quantified data", "", "intensity"),
        ("", "Unit,pg/mL,pg/mL\n", "intensity"),
    ],
)
def test_olinks_title_or_unit_row_tells_the_assay(write, title, unit, assay):
    head = f"study,NPX Signature\n{title}\nPanel,P,P\nAssay,IL6,TNF\nOlinkID,OID1,OID2\n{unit}"
    cohort = read(write("wide.csv", head + "\nK1,17.5,20.25\nK2,18.5,21\n"))
    assert cohort.assay == assay
    assert_array_equal(cohort.values, [[17.5, 18.5], [20.25, 21]])


def olink(n=4, value="NPX", panels=("INF",), **columns):
    rows = pd.MultiIndex.from_product([range(n), panels, range(3)], names=["k", "Panel", "j"])
    table = rows.to_frame(index=False)
    table["SampleID"] = "K" + table["k"].astype(str)
    table["Assay"] = table["Panel"] + table["j"].astype(str)
    table["OlinkID"] = "OID" + table["Assay"]
    table[value] = np.random.default_rng(0).uniform(1, 9, len(table))
    return table.assign(**columns).drop(columns=["k", "j"])


@pytest.mark.parametrize(("value", "assay"), [("Quantified_value", "intensity"), ("Ct", "ct")])
def test_olinks_long_form_may_hold_other_units(value, assay):
    table = olink(value=value, LLOQ=0.1, ULOQ=9000)
    cohort = read(table)
    assert cohort.assay == assay
    assert cohort.values.T.ravel() == pytest.approx(table[value].to_numpy())


@pytest.mark.parametrize(
    ("types", "kept"),
    [
        (["Healthy control", "Cancer"] * 2, 4),
        (["CONTROL", "CASE"] * 2, 4),
        (["SAMPLE", "SAMPLE", "CONTROL", "NEGATIVE_CONTROL"], 2),
        (["Healthy control", "Cancer", "Cancer", "SAMPLE_CONTROL"], 3),
    ],
)
def test_a_healthy_control_is_no_control_well(types, kept):
    cohort = read(olink(SampleType=np.repeat(types, 3)))
    assert (len(cohort.samples), len(cohort.excluded)) == (kept, 4 - kept)


@pytest.mark.parametrize("confounded", ["INF", "ONC"])
def test_each_panels_plates_are_kept_and_held_against_the_outcome(confounded):
    def plate(table):
        which = np.where(table["Panel"] == confounded, table["k"] % 2, table["k"] // 20)
        return table["Panel"] + "_plate" + which.astype(str)

    def flag(table):
        return np.where((table["k"] == 0) & (table["Assay"] == "ONC1"), "WARN", "PASS")

    table = olink(40, panels=("INF", "ONC"), PlateID=plate, QC_Warning=flag)
    samples = read(table).samples
    assert list(samples.loc["K0", ["PlateID", "PlateID#2"]]) == ["INF_plate0", "ONC_plate0"]
    assert list(samples.loc["K0", ["QC_Warning", "QC_Warning#2"]]) == ["PASS", "PASS/WARN"]
    sheet = pd.DataFrame({"id": samples.index, "status": ["Normal", "Tumor"] * 20})
    with pytest.raises(InputError, match="PlateID"):
        ps.classify(table, samples=sheet, label="status", permutations=0, repeats=1)


def test_a_sample_that_bridges_plates_is_refused_with_the_columns_that_work():
    table = pd.concat([olink(PlateID="p1"), olink(1, PlateID="p2")], ignore_index=True)
    with pytest.raises(InputError, match=r"read with --long SampleID\+PlateID,Assay,NPX,"):
        read(table)


def test_a_cyclers_replicate_wells_are_averaged(write):
    wells = ["K1,A,24", "K1,A,25", "K1,B,Undetermined", "K1,B,38", "K2,A,26"]
    wells += ["K2,B,Undetermined"] * 2 + ["water,A,39"]
    text = "Well,Sample,Target,Cq\n" + "".join(f"A{i},{row}\n" for i, row in enumerate(wells))
    cohort = read(write("plate.csv", text))
    assert cohort.assay == "ct"
    assert cohort.values.ravel() == pytest.approx([24.5, 26, 38, 38], abs=1e-3)
    assert cohort.features["detection_limits"]["B"].startswith(">~")
    assert [each.sample for each in cohort.excluded] == ["water"]


@pytest.mark.parametrize(
    ("name", "header", "rows", "first"),
    [
        ("a.tsv", "#chrom,chromStart,chromEnd", [(500, 501), (900, 901)], "chr1:501-501"),
        ("a.bed.gz", "chr,start,end", [(500, 502), (900, 902)], "chr1:501-502"),
        ("a.tsv", "chr,start,end", [(500, 600), (600, 700), (700, 800)], "chr1:501-600"),
        ("a.tsv", "chr,start,end", [(501, 600), (601, 700)], "chr1:501-600"),
        ("a.bed", "chrom,start,end", [(500, 500), (900, 900)], "chr1:500-500"),
    ],
)
def test_a_bed_matrix_counts_its_starts_from_zero(write, name, header, rows, first):
    text = f"{header},K1,K2\n" + "".join(f"chr1,{a},{b},0.25,0.5\n" for a, b in rows)
    path = write(name, text)
    assert read(path).features.index[0] == first
    as_written = "chr1:{}-{}".format(*rows[0])
    assert read(path, named_as=[as_written]).features.index[0] == as_written  # an earlier model's


@pytest.mark.parametrize("ending", ["genes.results", "htseq.counts.txt"])
def test_files_whose_names_differ_after_a_dot_are_different_samples(write, tmp_path, ending):
    head = "gene_id\teffective_length\texpected_count\n" if "genes" in ending else ""
    names = ["P1.N", "P1.T", "P2.N", "P2.T"]
    for i, name in enumerate(names):
        rows = (f"{gene}\t{'9' * bool(head)}\t{i}\n".replace("\t\t", "\t") for gene in "AB")
        write(f"run/{name}.{ending}", head + "".join(rows))
    cohort = read(tmp_path / "run")
    assert list(cohort.samples.index) == names
    assert_array_equal(cohort.values[0], range(4))


@pytest.mark.parametrize(
    ("name", "classes"), [("Label", ["Control", "Cancer"]), ("Label", "01"), ("Tissue", "NT")]
)
def test_a_label_in_a_row_is_read_without_being_named(write, name, classes):
    rows = [["Sample", *(f"S{i}" for i in range(6))], [name, *list(classes) * 3]]
    rows += [[f"{100 + j}.5/30", *(f"{j}.{i}5" for i in range(6))] for j in range(12)]
    path = write("peaks.csv", "".join(",".join(row) + "\n" for row in rows))
    found = ps.inspect(path)
    assert (found.n_samples, found.n_features) == (6, 12 if name == "Label" else 14)
    assert found.columns[name].values == dict.fromkeys(classes, 3)


def test_the_workbenchs_factors_are_split_in_a_row_and_in_a_column(write):
    factors = ["Status:Cancer | Sex:F", "Status:Healthy | Sex:M"]
    by_row = "Metabolite_name\tRefMet_name\tK1\tK2\nFactors\t-\t{}\t{}\nm1\tM\t12\t30\n"
    by_column = "Samples\tClass\tm1\nK1\t{}\t12\nK2\t{}\t30\n"
    for text in (by_row, by_column):
        samples = read(write("study.txt", text.format(*factors))).samples
        assert samples[["Status", "Sex"]].to_numpy().tolist() == [["Cancer", "F"], ["Healthy", "M"]]


def test_numbered_samples_between_their_calls_have_a_header(write):
    header = "Gene Description,Gene Accession Number," + ",".join(f"{i},call" for i in range(1, 39))
    rows = (f"gene {j},X{j}_at," + ",".join(f"{i * j - 9},A" for i in range(38)) for j in range(9))
    cohort = read(write("golub.csv", "\n".join([header, *rows])))
    assert_array_equal(cohort.values, np.outer(range(9), range(38)) - 9)


SAMPLES = ["K_1", "K_2", "K_AG_1", "K_AG_2"]
SHEET = pd.DataFrame({"sample": SAMPLES, "group": ["a", "b"] * 2})


def quantities(*patterns):
    """Thirty rows of numbers, in a column for each pattern and sample."""
    names = [pattern.format(sample) for pattern in patterns for sample in SAMPLES]
    values = np.random.default_rng(0).integers(10**4, 10**6, (30, len(names)))
    return pd.DataFrame(values + 0.5, columns=names)


@pytest.mark.parametrize("best", ["{} Intensity", "{} MaxLFQ Intensity"])
def test_fragpipes_best_quantity_is_read_without_contaminants(best):
    kinds = ["{} Spectral Count", "{} Intensity", "{} Unique Intensity", "{} Total Intensity", best]
    values = quantities(*dict.fromkeys(kinds))
    ids = [f"O{i:05}" for i in range(30)]
    about = {"Protein": ["contam_sp|X", *ids[1:]], "Protein ID": ids, "Entry Name": ids}
    cohort = read(pd.DataFrame(about | {"Combined Spectral Count": 3}).join(values))
    assert (cohort.assay, list(cohort.samples.index)) == ("intensity", SAMPLES)
    assert_array_equal(cohort.values, values[[best.format(name) for name in SAMPLES]][1:])


@pytest.mark.parametrize("column", ["[1] {}.raw.PG.Quantity", "X.12..{}.d.PG.Quantity"])
def test_spectronauts_runs_lose_their_numbers_and_endings(column):
    values = quantities(column, "[1] {}.raw.PG.Qvalue")
    table = pd.DataFrame({"PG.ProteinGroups": [f"O{i}" for i in range(30)]}).join(values)
    cohort = read(table)
    assert (cohort.assay, list(cohort.samples.index)) == ("intensity", SAMPLES)
    assert_array_equal(cohort.values, values.iloc[:, :4])


def test_what_spectronaut_filtered_is_missing(write):
    text = "PG.Genes,A.PG.Quantity,B.PG.Quantity\nIL6,1000.5,Filtered\nTNF,Filtered,2000\n"
    assert_array_equal(read(write("report.csv", text)).values, [[1000.5, np.nan], [np.nan, 2000]])


def test_an_unknown_export_that_passes_for_a_clinical_table_names_its_values():
    about = pd.DataFrame({"Compound ID": [f"C{i}" for i in range(30)], "Class": "lipid"})
    table = about.join(quantities("{} Area", "{} Height"))
    with pytest.raises(InputError, match=r"--values '\^\(\.\+\) Area\$' or --values .* Height"):
        read(table, samples=SHEET)
    cohort = read(table, samples=SHEET, values="^(.+) Area$")
    assert_array_equal(cohort.values, table.iloc[:, 2:6])


@pytest.mark.parametrize("about", [["mz"], ["m/z", "RT"], ["mzmed", "rtmin", "npeaks"], ["ppm"]])
def test_peaks_are_named_by_where_they_lie(about):
    values = quantities("{}")
    places = pd.DataFrame({name: np.arange(30) + 100.25 for name in about})
    cohort = read(places.join(values))
    assert cohort.features.index[0] == "100.25"
    assert_array_equal(cohort.values, values)


@pytest.mark.parametrize("tallies", [["cpgMinCoverage"], ["n_sites", "reads"]])
def test_a_regions_tallies_are_no_samples_beside_betas(tallies):
    starts = 1000 * np.arange(30)
    regions = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 1000})
    betas = quantities("{}") / 10**6
    cohort = read(regions.assign(**dict.fromkeys(tallies, range(30))).join(betas))
    assert (cohort.assay, list(cohort.samples.index)) == ("beta", SAMPLES)


def test_a_name_that_every_sample_repeats_in_long_form_is_several_features():
    names = ["Cholesterol", "PUFA", "Cholesterol", "MUFA", "TMS"]
    rows = [(f"K{k}", name, 10.5 * k + i) for k in range(4) for i, name in enumerate(names)]
    table = pd.DataFrame(rows, columns=["code", "metabolite", "value"])
    cohort = read(table)
    assert cohort.features.index[2] == "Cholesterol#2"
    assert_array_equal(cohort.values.T.ravel(), table["value"])
    with pytest.raises(InputError, match="repeats 'Cholesterol'"):
        read(table.drop(index=2))


def test_the_last_taxon_stays_though_its_name_is_unlike_the_others():
    taxa = [*(f"d__Bacteria;g__G{i}" for i in range(60)), "d__Bacteria;__"]
    table = pd.DataFrame(np.random.default_rng(0).poisson(9, (4, 61)), columns=taxa)
    assert list(read(SHEET.join(table).assign(AGE=50)).features.index) == taxa
