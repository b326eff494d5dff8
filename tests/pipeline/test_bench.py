"""What the bench is given: every marker of the test, counted in CpGs, and legible loci."""

import numpy as np
import pandas as pd
import pytest
from genomes import cohort_of, write_fasta
from support import classify

import panelsmith as ps
from panelsmith.api.plasma_example import chromosome, middle_cpg
from panelsmith.report import render

ISLAND = 5_001 + 12 * np.arange(11)  # the Cs of eleven CpGs, which gain methylation in tumours
LONE = 20_001  # a CpG that does so too, with no neighbour
QUIET = np.add.outer(1_000 * np.arange(30, 50), [0, 10, 20]).ravel()


def unmerged_bismark(folder, name, gains, usual=0.05):
    """Write coverage files with a row for each strand of each CpG; return their sheet."""
    folder.mkdir()
    rng = np.random.default_rng(len(gains))
    cpgs = np.r_[ISLAND, LONE, QUIET]
    positions = np.add.outer(cpgs, [0, 1]).ravel()
    for k, gain in enumerate(gains):
        methylated = rng.binomial(20, usual + gain * (positions < QUIET[0]))
        rows = {"chr": "chr1", "start": positions, "end": positions, "percent": 5.0 * methylated}
        table = pd.DataFrame(rows | {"m": methylated, "u": 20 - methylated})
        table.to_csv(folder / f"{name}{k:02}.bismark.cov", sep="\t", header=False, index=False)
    ids = [f"{name}{k:02}" for k in range(len(gains))]
    return pd.DataFrame({"sample": ids, "status": np.where(gains, "Tumor", "Normal")})


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    sheet = unmerged_bismark(folder / "tissue", "tissue", [0, 0.5] * 15)
    unmerged_bismark(folder / "blood", "blood", [0] * 20, usual=0.002)
    return folder, sheet


@pytest.fixture(scope="module")
def regions(reads):
    folder, sheet = reads
    return classify(folder / "tissue", samples=sheet, regions=True, background=folder / "blood")


def test_a_region_of_unmerged_strands_counts_cpgs(regions):
    (marker,) = regions.record.panel
    assert marker.feature == f"chr1:{ISLAND[0]}-{ISLAND[-1] + 1}"
    assert marker.n_sites == len(ISLAND)
    assert regions.data.pooling.n_sites == len(ISLAND) + len(QUIET)


def test_a_scan_counts_cpgs_and_takes_no_lone_cpg_for_a_region(reads):
    folder, sheet = reads
    found = ps.scan(
        folder / "tissue", samples=sheet, label="status", regions=True, permutations=200
    )
    significant = found.regions[found.regions["fwer"] <= 0.05]
    assert significant[["start", "end", "n_sites"]].to_numpy().tolist() == [
        [ISLAND[0], ISLAND[-1], len(ISLAND)]
    ]
    assert significant["effect"][0] == pytest.approx(0.5, abs=0.02)


def test_a_sites_other_strand_is_no_neighbour(reads):
    folder, sheet = reads
    sites = [f"chr1:{LONE + 1}", f"chr1:{ISLAND[3]}"]
    found = classify(
        folder / "tissue", samples=sheet, features=sites, chosen_on="other", model="ridge"
    )
    neighbours = found.panel.set_index("feature")["neighbours"]
    assert list(neighbours[sites]) == [0, len(ISLAND) - 1]


def test_a_locus_of_sequencing_shows_the_amplicon_wide_and_the_background(regions):
    (locus,) = regions.bench.loci
    assert locus.positions == ISLAND.tolist()
    assert np.mean(locus.background) == pytest.approx(0.002, abs=0.002)
    (ax,) = regions.figures["locus-1"].axes
    left, right = ax.get_xlim()
    assert (locus.window.end - locus.window.start) / (right - left) > 0.45
    assert any(list(line.get_ydata()) == locus.background for line in ax.lines)


def test_a_test_of_origin_gives_all_its_markers(tmp_path):
    bases = chromosome(5)
    types = ["lung", "colon", "liver"]
    changes = [dict.fromkeys(types, 0.6), *({name: 0.3} for name in types), {}]
    sites = {f"chr1:{middle_cpg(bases, k)}": (0.1, each) for k, each in enumerate(changes)}
    labels = ["Normal", "Normal", *types] * 14
    genome = write_fasta(tmp_path / "genome.fa", {"chr1": bases})
    options = {"positive": None, "negative": "Normal", "origin": True, "genome": genome}
    result = classify(cohort_of(sites, labels), out=tmp_path / "out", **options)
    needed = result.model.features
    assert len(needed) > len(result.panel)
    bed = pd.read_csv(tmp_path / "out" / "panel.bed", sep="\t", comment="#", header=None)
    assert sorted(bed[3]) == sorted(needed)
    fasta = (tmp_path / "out" / "panel.fasta").read_text()
    assert all(f">{marker}_genomic" in fasta for marker in needed)
    assert f"A panel of {len(needed)} markers" in (tmp_path / "out" / "report.html").read_text()
    assert f"Panel of {len(needed)}:" in repr(result)
    assert result.origin.bench.classes == ["Normal", *sorted(types)]
    tested = ps.validate(result, cohort_of(sites, labels, seed=1), label="status")
    assert f"frozen panel of {len(needed)} markers" in render(tested.record).html
