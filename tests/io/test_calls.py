"""Sequencing calls: every format gives the same sites, betas and depths."""

import gzip

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.errors import InputError
from panelsmith.io.annotation import annotate

SITES = [("chr2", 500, 3, 1), ("chr10", 20, 0, 8), ("chr10", 90, 6, 2)]  # the C, from 1; M and U
IDS = ["chr2:500", "chr10:20", "chr10:90"]
TRACK = 'track type="bedGraph" description="s CpG methylation levels"\n'


def modkit(c, p, m, u, code="m", strand="."):
    bed = f"{c} {p - 1} {p} {code} {m + u} {strand} {p - 1} {p} 255,0,0"
    return f"{bed} {m + u} {100 * m / (m + u):.2f} {m} {u} 0 0 0 0 0\n"


def bed(c, p, name):
    return f"{c} {p - 1} {p} {name} 1000 + {p - 1} {p} 0,0,0"


def methylkit(c, p, m, u, strand):
    return f"{c}.{p} {c} {p} {strand} {m + u} {100 * m / (m + u):.2f} {100 * u / (m + u):.2f}\n"


def counts(m, u):
    return f"{100 * m // (m + u)} {m} {u}\n"


WRITERS = {
    "s.bismark.cov": ("", lambda c, p, m, u: f"{c[3:]} {p} {p} {counts(m, u)}"),
    "s.bismark.zero.cov": ("", lambda c, p, m, u: f"{c} {p - 1} {p} {counts(m, u)}"),
    "s.merged_CpG_evidence.cov": ("", lambda c, p, m, u: f"{c} {p} {p + 1} {counts(m, u)}"),
    "s_CpG.bedGraph": (TRACK, lambda c, p, m, u: f"{c} {p - 1} {p + 1} {counts(m, u)}"),
    "s.CpG_report.txt": (
        "",
        lambda c, p, m, u: (
            f"{c} {p} + {m} 0 CG CGA\n{c} {p + 1} - 0 {u} CG CGT\n{c} {p + 5} + 0 0 CG CGA\n"
        ),
    ),
    "s.methylKit": (
        "chrBase\tchr\tbase\tstrand\tcoverage\tfreqC\tfreqT\n",
        lambda c, p, m, u: methylkit(c, p + 1, 0, 1, "R") + (methylkit(c, p, m, u - 1, "F")),
    ),
    "s.bed": ("", lambda c, p, m, u: modkit(c, p, 1, m + u - 1, "h") + modkit(c, p, m, u)),
    "s.bedmethyl": ("", lambda c, p, m, u: modkit(c, p + 1, m, u, "m,CG,0", "-")),
    "s.cpg.bed": (
        "",
        lambda c, p, m, u: modkit(c, p, m, u - 1, strand="+") + modkit(c, p + 1, 0, 1, strand="-"),
    ),
    "s.modbam.bed": ("", lambda c, p, m, u: f"{bed(c, p, '5mC')} 99 0 {u - 1} {m} 3 0 1\n"),
    "s.encode4.bed": (
        'track name="s" description="gemBS"\n',
        lambda c, p, m, u: f"{bed(c, p, '1')} {m + u} {100 * m // (m + u)} CG CG 30\n",
    ),
}


def write(folder, kind="s.bismark.cov", sites=SITES, name=None, separator="\t"):
    top, row = WRITERS[kind]
    folder.mkdir(exist_ok=True)
    path = folder / (name or kind)
    path.write_text(top + "".join(row(*site) for site in sites).replace(" ", separator))
    return path


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("packed", [False, True])
def test_every_format_gives_the_same_calls(tmp_path, kind, packed):
    path = write(tmp_path, kind, SITES[::-1] if packed else SITES)
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes().replace(b"\n", b"\r\n")))
    cohort = ps.read(tmp_path if packed else path)
    assert list(cohort.features.index) == IDS
    assert list(cohort.samples.index) == ["s"]
    assert cohort.values[:, 0].tolist() == [0.75, 0, 0.75]
    assert cohort.depths[:, 0].tolist() == [4, 8, 8]
    assert not cohort.notices


@pytest.mark.parametrize("kind", ["s.bismark.cov", "s.methylKit"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\t", ";").replace(".", ","),
        lambda text: text.replace("\t", ","),
        lambda text: f"Run 7\n\n{text}  \n" + "\t" * text.splitlines()[0].count("\t") + "\n",
    ],
)
def test_a_spreadsheets_copy_gives_the_same_calls(tmp_path, kind, saved):
    path = write(tmp_path, kind)
    path.write_text(saved(path.read_text()))
    assert ps.read(path).values[:, 0].tolist() == [0.75, 0, 0.75]


def test_methylkits_own_table_is_read_and_a_changed_one_is_no_clinical_table(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("chr,start,end,strand,coverage,numCs,numTs\nchr2,501,501,-,4,3,1\n")
    cohort = ps.read(path)
    assert (cohort.features.index[0], cohort.values[0, 0]) == ("chr2:500", 0.75)
    path.write_text("freqT,freqC,coverage,base,chr\n25,75,4,500,chr2\n")
    with pytest.raises(InputError, match=r"s.csv holds no methylation counts"):
        ps.read(path)


@pytest.mark.parametrize("code", ["5mC", "5hmC"])
def test_reads_of_the_other_modification_count_as_unmodified(tmp_path, code):
    (tmp_path / "s.bed").write_text(f"{bed('chr1', 101, code)} 10 20.00 1 2 0 0 7\n")
    assert ps.read(tmp_path / "s.bed", modification=code).values[0, 0] == np.float32(0.2)


@pytest.mark.parametrize(
    ("forward", "ids", "code"),
    [([101], ["chr1:101", "chr1:300"], "context-assumed"), ([100, 101], ["chr1:101"], "not-cpg")],
)
def test_a_pileup_of_every_cytosine_is_not_taken_for_cpgs_in_silence(tmp_path, forward, ids, code):
    rows = [modkit("chr1", p, 3, 1, strand="+") for p in forward]
    rows += [modkit("chr1", p, 3, 1, strand="-") for p in (102, 301)]
    (tmp_path / "s.bed").write_text("".join(rows))
    cohort = ps.read(tmp_path / "s.bed")
    assert list(cohort.features.index) == ids
    assert [notice.code for notice in cohort.notices] == [code]


COVERAGE, MERGED, REPORT = "s.bismark.cov", "s.merged_CpG_evidence.cov", "s.CpG_report.txt"


@pytest.mark.parametrize(
    ("others", "kind", "name"),
    [
        (["{}.bismark.cov"], MERGED, "{}.CpG_report.merged_CpG_evidence.cov"),
        (["{}.deduplicated.bismark.cov"], REPORT, "stranded_CpG_report/{}.CpG_report.txt"),
        ([], COVERAGE, "{}_trimmed_bismark_bt2.bismark.cov"),
        ([], COVERAGE, "{}_R1_bismark_hisat2.deduplicated.bismark.cov"),
        (
            ["{}_1_val_1_bismark_bt2_pe.bismark.cov"],
            COVERAGE,
            "d/{}_1_val_1_bismark_bt2_pe.deduplicated.bismark.cov",
        ),
        (["{}/calls.bismark.cov"], REPORT, "{}/calls.CpG_report.txt"),
    ],
)
def test_each_sample_is_read_once_under_its_own_name(tmp_path, others, kind, name):
    samples = ["Tumor_1", "Tumor_2"]
    for sample in samples:
        for other in others:
            path = tmp_path / other.format(sample)
            write(path.parent, COVERAGE, [("chr2", 500, 1, 1)], path.name)
        path = tmp_path / name.format(sample)
        write(path.parent, kind, SITES, path.name)
    cohort = ps.read(tmp_path)
    assert list(cohort.samples.index) == samples
    assert cohort.depths.tolist() == [[4, 4], [8, 8], [8, 8]]


def test_nf_cores_results_give_the_coverage_files_and_not_the_bedgraphs(tmp_path):
    for folder in ("alignments", "bedGraph"):
        (tmp_path / folder).mkdir()
    for i in range(50):
        (tmp_path / f"alignments/{i}.bam").write_bytes(b"BAM\0")
    for sample in ("P1", "P2"):
        stem = f"{sample}_1_val_1_bismark_bt2_pe.deduplicated"
        write(tmp_path / "methylation_coverage", name=f"{stem}.bismark.cov")
        (tmp_path / f"bedGraph/{stem}.bedGraph").write_text(
            "track type=bedGraph\n2\t499\t500\t75\n"
        )
    cohort = ps.read(tmp_path)
    assert list(cohort.samples.index) == ["P1", "P2"]
    assert cohort.depths[:, 0].tolist() == [4, 8, 8]


@pytest.mark.parametrize(
    ("header", "counts"),
    [("", "{m} {u}"), ("", "{n} {m}"), ("", "{m} {n}"), ("chr pos N X\n", "{n} {m}")],
)
def test_two_columns_of_reads_are_told_apart_by_their_values(tmp_path, header, counts):
    methylated = np.arange(60) % 9
    rows = (
        f"chr1 {900 + i} {counts.format(m=m, u=8 - m, n=8)}\n" for i, m in enumerate(methylated)
    )
    (tmp_path / "s.txt").write_text(header + "".join(rows))
    assert ps.read(tmp_path / "s.txt").values[:, 0].tolist() == list(methylated / 8)


def test_a_matrix_of_regions_is_not_taken_for_calls(tmp_path):
    rows = [f"chr1,{100 * i},{100 * i + 50},peak{i},0,+,{i},7,30,9,{2 * i}\n" for i in range(1, 9)]
    path = tmp_path / "peaks.csv"
    path.write_text("chr,start,end,name,score,strand,a,b,c,d,e\n" + "".join(rows))
    assert list(ps.read(path, assay="counts").samples.index) == list("abcde")


def test_hydroxymethylation_is_read_on_request(tmp_path):
    cohort = ps.read(write(tmp_path, "s.bed"), modification="5hmc")
    assert cohort.values[:, 0].tolist() == [0.25, 0.125, 0.125]
    with pytest.raises(InputError, match="no calls of 5hmC"):
        ps.read(write(tmp_path), modification="5hmC")


@pytest.fixture
def sparse(tmp_path):
    folder = tmp_path / "calls"
    write(folder, sites=SITES[1:], name="a.bismark.cov")
    write(folder, sites=[SITES[0], ("chr10", 90, 70_000, 0)], name="b.bismark.cov")
    (folder / "a.bedGraph").write_text("track type=bedGraph\nchr10\t19\t20\t0\n")
    (folder / "a_splitting_report.txt").write_text("Parameters used\n")
    (folder / "samples.tsv").write_text("sample\tgroup\nb\ty\na\tx\n")
    return folder


def test_depths_and_build_survive_selection_joining_and_convert(sparse, tmp_path):
    ps.convert(sparse, out=tmp_path / "calls.h5ad", build="GRCh38")
    cohort = ps.read(tmp_path / "calls.h5ad")
    assert cohort.build == "hg38"
    assert cohort.depths.tolist() == [[0, 4], [8, 0], [8, 70_000]]
    np.testing.assert_array_equal(cohort.values, [[np.nan, 0.75], [0, np.nan], [0.75, 1]])
    assert ps.read(cohort, where="group=y").depths.tolist() == [[4], [0], [70_000]]
    assert ps.read([cohort, sparse]).depths[2].tolist() == [8, 70_000] * 2


def test_shallow_values_are_missing(sparse):
    cohort = ps.read(sparse, min_depth=9)
    assert list(cohort.features.index) == IDS[2:]
    assert cohort.depths.tolist() == [[0, 70_000]]
    np.testing.assert_array_equal(cohort.values, [[np.nan, 1]])
    with pytest.raises(InputError, match="Lower --min-depth"):
        ps.read(sparse, min_depth=10**6)
    with pytest.raises(InputError, match="needs read depths"):
        ps.read(pd.DataFrame({"a": [0.1, 0.2, 0.3], "b": [0.4, 0.3, 0.2]}, IDS), min_depth=5)


def test_mixed_builds_are_refused(sparse, tmp_path):
    with pytest.raises(InputError, match="builds differ"):
        ps.read([ps.read(sparse, build="hg19"), ps.read(sparse, build="grch38")])
    with pytest.raises(InputError, match="builds differ"):
        ps.read(ps.read(sparse, build="hg19"), build="hg38")
    write(sparse, name="c.hg19.cov")
    write(sparse, name="d.GRCh38.cov")
    with pytest.raises(InputError, match=r"c.hg19.cov says hg19"):
        ps.read(sparse)
    for name, shift in [("a.cov", 0), ("b.cov", 0), ("c.cov", 7)]:
        sites = [("chr1", 100 * i + shift, 1, 1) for i in range(1, 200)]
        write(tmp_path / "moved", sites=sites, name=name)
    with pytest.raises(InputError, match=r"'c.cov'.*builds are mixed"):
        ps.read(tmp_path / "moved")
    write(tmp_path, sites=[*sites, ("chr1", 100, 1, 1)], name="d.cov")
    with pytest.raises(InputError, match="builds are mixed"):
        ps.read([tmp_path / "moved" / "a.cov", tmp_path / "d.cov"])


@pytest.mark.parametrize("option", [{"build": "hg38"}, {"modification": "5hmC"}])
def test_a_table_refuses_the_options_of_sites(option):
    table = pd.DataFrame({"id": ["a", "b", "c"], "age": [50, 61, 72], "size": [1.5, 2.5, 3.1]})
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        ps.read(table, **option)


@pytest.mark.parametrize(
    "change", [lambda t: "", lambda t: t[:-5], lambda t: t + t, lambda t: t + "1\t9\t9\t0\t-1\t2\n"]
)
def test_a_damaged_file_is_named(sparse, change):
    path = sparse / "b.bismark.cov"
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=r"b.bismark.cov"):
        ps.read(sparse)


@pytest.mark.parametrize(
    "name", ["chr1:10255", "1:10255", "Chr1_10255", "chr1.10255", "chr1:10255-10256"]
)
def test_ids_give_positions(name):
    table = annotate([name, "chrX:5", "chr1_KI270706v1_random:7"]).table
    assert table["chromosome"].tolist() == ["chr1", "chrX", "chr1_KI270706v1_random"]
    assert table["position"].tolist() == [10255, 5, 7]


def independent_read(path):
    """Methylated and all reads by site, line by line."""
    raw = path.read_bytes()
    rows = [
        line.split()
        for line in (gzip.decompress(raw) if path.suffix == ".gz" else raw).decode().splitlines()
    ]
    found = {}
    for row in rows:
        if row[0] in ("track", "chrBase") or (len(row) > 13 and row[3] == "h"):
            continue
        if len(row) > 13:
            m, n = (row[11], row[9]) if len(row) == 18 else (row[12], int(row[11]) + int(row[12]))
            site = row[0], int(row[1]) + (row[5] != "-")
        elif row[3] in "FR":
            m, n = round(int(row[4]) * float(row[5]) / 100), row[4]
            site = row[1], int(row[2]) - (row[3] == "R")
        elif len(row) == 7:
            m, n = row[3], (int(row[3]) + int(row[4])) * (row[5] == "CG")
            site = row[0], int(row[1]) - (row[2] == "-")
        elif "." in row[3] and len(row) == 4:
            m, n, site = row[3], 1, (row[0], int(row[2]))
        else:
            m, n = row[-2], int(row[-2]) + int(row[-1])
            site = row[0], int(row[1]) + (rows[0][0] == "track")
        if int(n):
            name = f"chr{site[0].removeprefix('chr')}:{site[1]}"
            found[name] = np.add(found.get(name, 0), [float(m), int(n)])
    return pd.DataFrame.from_dict(found, orient="index", columns=["methylated", "depth"])


def test_real_files_equal_an_independent_read(data):
    paths = sorted(set(data.glob("sequencing/*/*")) - set(data.glob("sequencing/*/samples.tsv")))
    assert len(paths) > 30
    for path in paths:
        if path.name == "test_4.bedGraph":  # logits
            with pytest.raises(InputError, match=r"test_4.bedGraph holds no methylation counts"):
                ps.read(path)
            continue
        cohort = ps.read(path)
        expected = independent_read(path)
        assert set(cohort.features.index) == set(expected.index), path
        expected = expected.loc[cohort.features.index]
        betas = expected["methylated"] / expected["depth"]
        np.testing.assert_allclose(cohort.values[:, 0], betas, atol=1e-6)
        if path.name != "test_3.bedGraph":  # fractions
            np.testing.assert_array_equal(cohort.depths[:, 0], expected["depth"])
