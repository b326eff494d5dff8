"""``primers``: what is ordered amplifies each marker's state, and nothing else."""

import gzip
import itertools
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from genomes import cohort_of, gain_or_loss, write_fasta
from in_silico_pcr import STATES, Tube, other_strand, treated
from support import classify, small
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith.api.plasma_example import ISLAND, chromosome, island_cpgs, island_start, middle_cpg
from panelsmith.cli.commands import app

primer3 = pytest.importorskip("primer3")

BASES = chromosome(8)
GENOME = {"chr1": BASES}
LABELS = ["Normal", "Tumor"] * 20
SITES = {f"chr1:{middle_cpg(BASES, k)}": gain_or_loss(k) for k in range(8)}
STATE_OF = {"hypermethylated": "methylated", "hypomethylated": "unmethylated"}
STATE_OF |= {"higher": "methylated", "lower": "unmethylated"}
OLIGOS = ["forward", "reverse", "probe"]


def panel_of(sites, features=None, **options):
    listed = {"features": features or list(sites), "chosen_on": "other", "model": "ridge"}
    return classify(cohort_of(sites, LABELS), **listed | options)


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    return write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", GENOME)


@pytest.fixture(scope="module")
def tubes():
    return {state: Tube(GENOME, state) for state in STATES}


@pytest.fixture(scope="module")
def run():
    return panel_of(SITES)


@pytest.fixture(scope="module")
def sheet(run, genome):
    return ps.primers(run, genome=genome)


@pytest.fixture(scope="module")
def lone():
    """A panel of the first island's site, which weaker sites in other islands track."""
    first, *others = list(SITES)[::2]
    sites = {first: (0.1, {"Tumor": 0.8})} | dict.fromkeys(others, (0.1, {"Tumor": 0.3}))
    return classify(cohort_of(sites, LABELS), max_panel=1)


@pytest.fixture(scope="module")
def lone_row(lone, genome):
    return ps.primers(lone, genome=genome).iloc[0]


def assert_amplifies_only_its_target(sheet, directions, tubes, amplicon=150):
    assert list(sheet["marker"]) == list(directions)
    for row in sheet.itertuples():
        assert row.state == STATE_OF[directions[row.marker]]
        products = {name: tube.products([row.forward, row.reverse]) for name, tube in tubes.items()}
        ((name, strand, low, high, bases),) = products.pop(row.state)
        assert not any(products.values())
        assert (name, strand) == (row.chromosome, row.strand)
        assert len(bases) == row.product_length <= amplicon
        assert bases.startswith(row.forward)
        assert bases.endswith(other_strand(row.reverse))
        between = bases[len(row.forward) : -len(row.reverse)]
        assert row.probe in between or other_strand(row.probe) in between
        if place := re.search(r":(\d+)(?:-(\d+))?$", row.marker):
            assert low <= int(place[2] or int(place[1]) + 1)
            assert int(place[1]) <= high


def directions_of(*panels):
    table = pd.concat(each[["feature", "direction"]] for each in panels).drop_duplicates("feature")
    return dict(zip(table["feature"], table["direction"], strict=True))


def test_each_pair_amplifies_its_converted_state_and_no_other(run, sheet, tubes):
    assert_amplifies_only_its_target(sheet, directions_of(run.panel), tubes)
    assert set(sheet["state"]) == {"methylated", "unmethylated"}
    assert set(sheet["strand"]) == {"+", "-"}


def test_the_in_silico_pcr_sees_primers_that_do_not_discriminate(tubes):
    plain = next(re.finditer("(?=([AGT]{8}(?:(?!CG).){92}))", BASES))[1]
    pair = [treated(plain, "methylated")[:25], other_strand(treated(plain, "methylated")[-26:-1])]
    assert tubes["methylated"].products(pair)
    assert tubes["unmethylated"].products(pair)


@pytest.mark.parametrize("name", OLIGOS)
def test_the_sheet_states_each_oligo_as_the_genome_has_it(sheet, name):
    for row in sheet.to_dict("records"):
        start, end, oligo = row[f"{name}_start"], row[f"{name}_end"], row[name]
        around = BASES[start - 2 : end + 1]
        around = around if row["strand"] == "+" else other_strand(around)
        site = treated(around, row["state"])[1:-1]
        forms = {"forward": [site], "reverse": [other_strand(site)]}
        assert oligo in forms.get(name, [site, other_strand(site)])
        assert row[f"{name}_tm"] == pytest.approx(primer3.calc_tm(oligo), abs=0.051)
        cpgs = [found.start() for found in re.finditer("CG", around[1:])]
        assert row[f"{name}_cpgs"] == len(cpgs)
        if name == "probe":
            assert not oligo.startswith("G")
        else:
            assert (len(oligo) - 1 - cpgs[-1] if name == "forward" else cpgs[0]) < 3
            assert len(re.findall("C(?=[^G])", around[1:])) >= 3
            assert 54 <= row[f"{name}_tm"] <= 63


def test_an_oligo_reads_the_marker_and_the_primers_melt_alike(sheet):
    position = sheet["marker"].str.removeprefix("chr1:").astype(int) + (sheet["strand"] == "-")
    covered = [position.between(sheet[f"{n}_start"], sheet[f"{n}_end"]) for n in OLIGOS]
    assert np.any(covered, axis=0).all()
    assert (sheet["forward_tm"] - sheet["reverse_tm"]).abs().max() <= 3.1


def test_dimers_are_absent_within_an_assay_and_named_across_the_panel(tmp_path):
    bases = chromosome(12, seed=1)
    sites = {f"chr1:{middle_cpg(bases, k)}": gain_or_loss(0) for k in range(12)}
    sheet = ps.primers(panel_of(sites), genome=write_fasta(tmp_path / "g.fa", {"chr1": bases}))
    rows = sheet.set_index("marker")
    strong = set()
    for first, second in itertools.combinations_with_replacement(rows.index, 2):
        pairs = itertools.product(rows.loc[first, OLIGOS], rows.loc[second, OLIGOS])
        if min(primer3.calc_heterodimer(*pair).dg for pair in pairs) < -9_000:
            strong |= {(first, second), (second, first)}
    named = {
        (m, other) for m, cell in rows["dimers"].dropna().items() for other in cell.split("; ")
    }
    assert strong
    assert strong <= named
    assert "primer-dimers" in {notice.code for notice in sheet.attrs["warnings"]}
    assert all(first != second for first, second in strong)


def test_neighbours_that_one_assay_reads_are_ordered_once(genome):
    sites = {f"chr1:{each}": gain_or_loss(0) for each in island_cpgs(BASES, 0)[12:18]}
    found = ps.primers(panel_of(sites), genome=genome)
    shared = found.duplicated(OLIGOS, keep=False)
    assert shared.any()
    assert list(found["note"].fillna("").str.contains("order it once")) == list(shared)


def test_regions_get_primers_within_the_amplicon_of_their_run(genome, tubes):
    sites = {f"chr1:{p}": gain_or_loss(k) for k in range(4) for p in island_cpgs(BASES, k)}
    found = classify(cohort_of(sites, LABELS), regions=True, amplicon=110, panel_size=4)
    sheet = ps.primers(found, genome=genome)
    assert_amplifies_only_its_target(sheet, directions_of(found.panel), tubes, amplicon=110)


def test_a_recalibrated_panel_keeps_its_primers(lone, lone_row, genome):
    quick = {"label": "status", "permutations": 0, "repeats": 1, "keep_weights": True}
    again = ps.recalibrate(lone, cohort_of(SITES, LABELS, seed=1), **quick)
    assert ps.primers(again, genome=genome).iloc[0].equals(lone_row)


def test_a_shorter_amplicon_is_met_or_the_length_that_would_do_is_given(run, genome, tubes):
    sheet = ps.primers(run, genome=genome, amplicon=72)
    met = sheet.dropna(subset="forward")
    directions = directions_of(run.panel[run.panel["feature"].isin(met["marker"])])
    assert_amplifies_only_its_target(met, directions, tubes, amplicon=72)
    missed = sheet[sheet["forward"].isna()].iloc[0]
    needed = int(re.search(r"--amplicon (\d+)", missed["note"])[1])
    alone = panel_of(SITES, features=[missed["marker"]])
    assert ps.primers(alone, genome=genome, amplicon=needed)["product_length"][0] <= needed


def test_primers_avoid_measured_neighbours_that_do_not_follow_the_marker(genome, lone_row):
    marker = middle_cpg(BASES, 0)
    read = [
        site
        for site in island_cpgs(BASES, 0)
        if site != marker and lone_row["reverse_start"] <= site < lone_row["reverse_end"]
    ]
    sites = {
        f"chr1:{p}": (0.1, {}) if p in read else gain_or_loss(0) for p in island_cpgs(BASES, 0)
    }
    row = ps.primers(panel_of(sites, [f"chr1:{marker}"]), genome=genome).iloc[0]
    assert read
    assert not any(row[f"{n}_start"] <= site < row[f"{n}_end"] for n in OLIGOS for site in read)


def test_markers_of_origin_get_primers_too(genome, tubes):
    changes = [{"lung": 0.5, "colon": 0.5, "liver": 0.5}, {"lung": 0.5}, {"colon": 0.5}]
    sites = {name: (0.1, each) for name, each in zip(SITES, [*changes, {}, {}], strict=False)}
    cohort = cohort_of(sites, ["Normal", "lung", "Normal", "colon", "liver"] * 14)
    found = classify(cohort, positive=None, negative="Normal", origin=True)
    assert set(found.origin_panel["feature"]) - set(found.panel["feature"])
    sheet = ps.primers(found, genome=genome)
    assert set(sheet["marker"]) == set(found.model.features)
    assert_amplifies_only_its_target(sheet, directions_of(found.panel, found.origin_panel), tubes)


def test_probes_are_placed_by_the_annotation_of_the_run_or_a_later_one(genome, tubes, tmp_path):
    probes = {f"cg9000000{k}": gain_or_loss(k) for k in range(3)}
    manifest = tmp_path / "manifest.csv"
    positions = [middle_cpg(BASES, k) for k in range(3)]
    pd.DataFrame({"probe_id": list(probes), "chr": "1", "pos_hg38": positions}).to_csv(
        manifest, index=False
    )
    annotated = panel_of(probes, annotation=manifest)
    sheet = ps.primers(annotated, genome=genome)
    assert_amplifies_only_its_target(sheet, directions_of(annotated.panel), tubes)
    bare = panel_of(probes)
    with pytest.raises(ps.InputError, match="give --annotation"):
        ps.primers(bare, genome=genome)
    assert ps.primers(bare, genome=genome, annotation=manifest).equals(sheet)


@pytest.mark.parametrize("methylation_first", [True, False])
def test_a_fused_panel_has_primers_for_its_methylation(genome, tubes, methylation_first):
    methylation = cohort_of(dict(list(SITES.items())[:2]), LABELS)
    protein = cohort_of({"CEA": (0.2, {"Tumor": 0.3})}, LABELS)
    protein = replace(protein, values=protein.values * 100, assay="table", build=None)
    first, second = (methylation, protein) if methylation_first else (protein, methylation)
    found = classify(first, with_={"other": second}, model="ridge")
    sheet = ps.primers(found, genome=genome)
    is_protein = sheet["marker"].str.endswith("CEA")
    assert list(sheet["note"][is_protein]) == ["It is not a marker of methylation."]
    directions = directions_of(found.panel[~found.panel["feature"].str.endswith("CEA")])
    assert_amplifies_only_its_target(sheet[~is_protein], directions, tubes)


def test_a_marker_without_cpgs_around_it_has_a_reason_and_a_substitute(lone, tmp_path):
    site = middle_cpg(BASES, 0)
    bare = (
        BASES[: site - 1].replace("CG", "TG") + "CG" + BASES[site + 1 : 3_000].replace("CG", "TG")
    )
    path = write_fasta(tmp_path / "g.fa", {"chr1": bare + BASES[3_000:]})
    sheet = ps.primers(lone, genome=path)
    row = sheet.iloc[0]
    assert row[OLIGOS].isna().all()
    assert row["note"].startswith("Too few CpGs lie near it: 1,")
    assert row["substitute"] == lone.record.panel[0].substitutes[0].feature
    assert "no-primers" in {notice.code for notice in sheet.attrs["warnings"]}


ISLAND_0 = BASES[island_start(0) - 200 : island_start(0) + ISLAND + 200]


@pytest.mark.parametrize("copy", [ISLAND_0, other_strand(ISLAND_0), ISLAND_0.lower()])
def test_a_marker_in_a_repeat_gets_a_substitute(lone, copy, tmp_path):
    path = write_fasta(tmp_path / "g.fa", GENOME | {"chr7": copy})
    row = ps.primers(lone, genome=path).iloc[0]
    assert pd.isna(row["forward"])
    assert "another place in the genome, such as chr7:" in row["note"]
    assert row["substitute"] in SITES


def test_a_place_that_is_alike_only_after_conversion_is_avoided(lone, lone_row, tmp_path):
    strand = ISLAND_0 if lone_row["strand"] == "+" else other_strand(ISLAND_0)
    chromosomes = GENOME | {"chr7": treated(strand, "methylated")}
    sheet = ps.primers(lone, genome=write_fasta(tmp_path / "g.fa", chromosomes))
    assert sheet["strand"][0] != lone_row["strand"]
    tubes = {state: Tube(chromosomes, state) for state in STATES}
    assert_amplifies_only_its_target(sheet, directions_of(lone.panel), tubes)


@pytest.mark.parametrize("form", ["crlf", "gzip", "accession", "alternate"])
def test_a_genome_as_the_archives_write_it_gives_the_same_sheet(lone, lone_row, form, tmp_path):
    chromosomes = {
        "accession": {"NC_000001.11 Homo sapiens chromosome 1": BASES.lower()},
        "alternate": {"chr1_KI270762v1_alt": ISLAND_0, "1 dna:chromosome": BASES},
    }.get(form, GENOME)
    path = write_fasta(tmp_path / "g.fa", chromosomes, "\r\n" if form == "crlf" else "\n")
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert ps.primers(lone, genome=path).iloc[0].equals(lone_row)


def write_vcf(path, positions, info=".", shift=0, header="##fileformat=VCFv4.2"):
    lines = [header, "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"]
    lines += [f"1\t{p + shift}\t.\t{BASES[p - 1]}\tN\t.\tPASS\t{info}" for p in sorted(positions)]
    path.write_text("\n".join(lines) + "\n  \n")
    return path


def test_no_oligo_covers_a_common_variant(lone, lone_row, genome, tubes, tmp_path):
    variants = [lone_row["forward_start"] + 4, lone_row["reverse_end"] - 4]
    sheet = ps.primers(lone, genome=genome, vcf=write_vcf(tmp_path / "a.vcf", variants, "AF=0.2"))
    assert_amplifies_only_its_target(sheet, directions_of(lone.panel), tubes)
    row = sheet.iloc[0]
    assert not any(row[f"{n}_start"] <= p <= row[f"{n}_end"] for n in OLIGOS for p in variants)
    rare = write_vcf(tmp_path / "b.vcf", variants, "AC=1;AF=2e-5")
    assert ps.primers(lone, genome=genome, vcf=rare).iloc[0].equals(lone_row)


def test_variants_that_leave_no_design_are_named_as_the_reason(lone, genome, tmp_path):
    row = ps.primers(lone, genome=genome, vcf=write_vcf(tmp_path / "a.vcf", range(900, 1_500, 12)))
    assert "variant of the VCF" in row["note"][0]
    assert row["substitute"][0] in SITES


def test_a_vcf_of_another_build_or_no_vcf_is_refused(lone, genome, tmp_path):
    positions = range(900, 1_500, 12)
    faulty = {
        "another genome or build": write_vcf(tmp_path / "a.vcf", positions, shift=7),
        "builds differ": write_vcf(tmp_path / "b.vcf", positions, header="##reference=GRCh37.p13"),
        "not a VCF file": genome,
        "damaged or cut": write_vcf(tmp_path / "c.vcf", positions, info="a\tb"),
    }
    for cause, vcf in faulty.items():
        with pytest.raises(ps.InputError, match=cause):
            ps.primers(lone, genome=genome, vcf=vcf)


@pytest.mark.parametrize(
    ("name", "chromosomes", "cause"),
    [
        ("g.fa", {"chr1": "ACGTTGA" + BASES}, "another genome or build"),
        ("g.fa", {"chr2": BASES}, "no sequence at any marker's place"),
        ("g.fa", {"chr1": BASES[:300]}, "no sequence at any marker's place"),
        ("hg19.fa", GENOME, "builds differ"),
    ],
)
def test_another_genome_is_refused(run, name, chromosomes, cause, tmp_path):
    with pytest.raises(ps.InputError, match=cause):
        ps.primers(run, genome=write_fasta(tmp_path / name, chromosomes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_runs_without_methylation_markers_are_refused(run, genome):
    with pytest.raises(ps.InputError, match="builds no panel"):
        ps.primers(ps.scan(small(), label="status"), genome=genome)
    table = replace(cohort_of({"a": gain_or_loss(0), "b": gain_or_loss(1)}, LABELS), assay="table")
    with pytest.raises(ps.InputError, match="methylation arrays or sequencing"):
        ps.primers(classify(table), genome=genome)
    with pytest.raises(ps.InputError, match="--amplicon of at least 60"):
        ps.primers(run, genome=genome, amplicon=40)


def test_without_the_extra_the_message_gives_it_and_its_licence(run, genome, monkeypatch):
    monkeypatch.setattr("panelsmith.msp.thermodynamics.find_spec", lambda name: None)
    with pytest.raises(ps.InputError, match=r"GPL.*\[primers\]"):
        ps.primers(run, genome=genome)


def test_a_run_of_the_last_release_gets_primers(tmp_path):
    stored = shutil.copytree(
        Path(__file__).parents[1] / "stored" / "format-2" / "regions", tmp_path / "run"
    )
    old = ps.load_result(stored)
    sites = [site for region in old.model.frozen.regions for site in region.sites.values()]
    sites += [site for locus in old.bench.loci for site in locus.positions]
    bases = list(chromosome(max(sites) // 3_000 + 1))
    for site in sites:
        bases[site - 1 : site + 1] = "CG"
    chromosomes = {"chr1": "".join(bases)}
    sheet = ps.primers(stored, genome=write_fasta(tmp_path / "g.fa", chromosomes))
    tubes = {state: Tube(chromosomes, state) for state in STATES}
    assert_amplifies_only_its_target(sheet, directions_of(old.panel), tubes)


def test_the_command_writes_the_sheet_and_replaces_none_unasked(
    lone, genome, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    lone.save("run")
    words = ["primers", "run", "--genome", str(genome)]
    done = CliRunner().invoke(app, words)
    assert "1 of 1 markers have primers" in done.output
    written = pd.read_csv("primers.tsv", sep="\t")
    assert list(written.columns[:4]) == ["marker", *OLIGOS]
    assert written[OLIGOS].stack().str.fullmatch("[ACGT]+").all()
    assert CliRunner().invoke(app, words).exit_code == 2
