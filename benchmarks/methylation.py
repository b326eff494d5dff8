"""Methylation from instruments' files: python benchmarks/methylation.py [idat null dss blood size]

`idat` and `null` read the real cohorts at PANELSMITH_DATA. `dss` needs R's DSS. `size` writes 60
simulated coverage files of --sites CpGs and of a tenth as many. Times are CPU seconds.
"""

import argparse
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import compare, panelsmith, rscript

import panelsmith as ps

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from plasma import plasma

DATA = Path(os.environ.get("PANELSMITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
WIDTH = 20  # sites of a planted region
DSS = """
suppressMessages(library(DSS))
files <- list.files(commandArgs(TRUE)[1], "cov$", full.names = TRUE)
start <- sum(proc.time()[-3])
calls <- lapply(files, function(file) {
  x <- data.table::fread(file, nThread = 1)
  data.frame(chr = x$V1, pos = x$V2, N = x$V5 + x$V6, X = x$V5)
})
ids <- basename(files)
odd <- seq_along(ids) %% 2 == 1
sink(nullfile())
tests <- DMLtest(makeBSseqData(calls, ids), ids[odd], ids[!odd], smoothing = TRUE, ncores = 1)
found <- callDMR(tests)
sink()
cat(sum(proc.time()[-3]) - start, rbind(found$start, found$end))
"""


def cpu_seconds(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def write_reads(folder, n_samples, n_sites, n_regions=20):
    """Beta-binomial reads, 30 a site with a tenth of the sites lost; odd samples gain 0.25."""
    rng = np.random.default_rng(0)
    gaps = np.where(rng.random(n_sites) < 0.02, 2000, rng.integers(2, 100, n_sites))
    position = gaps.cumsum()
    chromosome = np.full(n_sites, 1)
    level = np.repeat(rng.uniform(0.05, 0.7, n_sites // WIDTH), WIDTH)
    starts = WIDTH * rng.choice(n_sites // WIDTH, n_regions, replace=False)
    gain = 0.25 * np.isin(np.arange(n_sites) // WIDTH * WIDTH, starts)
    names = [f"s{j:02}" for j in range(n_samples)]
    for j, name in enumerate(names):
        mean = level + gain * (j % 2)
        depth = rng.poisson(30, n_sites) * (rng.random(n_sites) > 0.1)
        methylated = rng.binomial(depth, rng.beta(20 * mean, 20 * (1 - mean)))
        percent = 100 * methylated // depth.clip(1)
        columns = [chromosome, position, position, percent, methylated, depth - methylated]
        table = pa.table(columns, names=list("abcdef")).filter(depth > 0)
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        pyarrow.csv.write_csv(table, folder / f"{name}.cov", options)
    sheet = {"sample": names, "status": ["normal", "tumour"] * (n_samples // 2)}
    pd.DataFrame(sheet).to_csv(folder / "samples.csv", index=False)
    return np.column_stack([position[starts], position[starts + WIDTH - 1]])


def recovery(planted, found):
    met = (found[:, :1] <= planted[:, 1]) & (found[:, 1:] >= planted[:, 0])
    return f"{met.any(axis=0).sum()} of {len(planted)} planted, {(~met.any(axis=1)).sum()} false"


def idat(folder, _, n_samples=12):
    for path in (DATA / "idat" / "hm450_half_synthetic").iterdir():
        for j in range(n_samples):
            shutil.copyfile(path, folder / f"GSM{j}_{path.name}")
    manifest = DATA / "idat" / "manifests" / "hm450_rebuilt.csv.gz"
    ps.read(folder / f"GSM0_{path.name}", annotation=manifest)  # parses the manifest, once
    seconds, _ = cpu_seconds(lambda: ps.read(folder, annotation=manifest))
    print(f"450K, gzipped: {seconds / n_samples:.2f} s a sample")


def null(*_, runs=300):
    folder = DATA / "methylation" / "chr10_regions"
    arrays = ps.read(folder / "example_beta.csv.gz", samples=folder / "example_colData.csv")
    reads = ps.read(DATA / "sequencing" / "rrbs_apl")
    for name, cohort, more in [
        ("chr10_regions", arrays, {"annotation": folder / "example_position.csv"}),
        ("rrbs_apl", reads, {}),
    ]:
        alarms = 0
        for seed in range(runs):
            labels = np.resize(["case", "control"], len(cohort.samples))
            shuffled = np.random.default_rng([1, seed]).permutation(labels)
            sheet = pd.DataFrame({"sample": cohort.samples.index, "shuffled": shuffled})
            options = {"label": "shuffled", "regions": True, "permutations": 499, "seed": seed}
            result = ps.scan(cohort, samples=sheet, jobs=1, **options, **more)
            alarms += result.record.regions.n_significant > 0
        print(f"{name}, shuffled labels: a region in {alarms} of {runs} runs", flush=True)


def dss(folder, _):
    planted = write_reads(folder, 12, 20_000)

    def scan():
        return ps.scan(folder, label="status", regions=True, jobs=1).regions.query("fwer <= 0.05")

    scan()  # imports, as R's are left out too
    ours, found = cpu_seconds(scan)
    theirs, *bounds = rscript(DSS, folder)
    compare("12 x 20,000, files to regions", ours, "DSS", theirs, 10)
    print("ours:", recovery(planted, found[["start", "end"]].to_numpy()))
    print("DSS:", recovery(planted, np.reshape(bounds, (-1, 2))))


def blood(*_, cohorts=20):
    """Five regions against five sites, in simulated plasma of 120 samples and 4,800 sites."""
    for name, fractions in [("Tumour fractions of 1 to 10%", (0.01, 0.1)), ("Noise", (0, 0))]:
        for regions in (True, False):
            options = {"label": "status", "regions": regions, "max_panel": 5, "permutations": 0}
            made = (plasma(120, 600, seed, fractions=fractions) for seed in range(cohorts))
            aucs = pd.Series(ps.classify(each, **options).metrics["auc"].value for each in made)
            markers = "regions" if regions else "sites"
            print(f"{name}, {markers}: AUC {aucs.mean():.3f} (SE {aucs.sem():.3f})", flush=True)


def write_genomes(folder, n_sites, n_chromosomes=20):
    """Each chromosome is one of 60 simulated ones, of the sample's class, which is quick."""
    write_reads(folder, 60, n_sites // n_chromosomes, n_regions=1)
    paths = sorted(folder.glob("*.cov"))
    parts = [b"\n" + path.read_bytes().rstrip() for path in paths]
    rng = np.random.default_rng(0)
    for j, path in enumerate(paths):
        drawn = enumerate(2 * rng.integers(30, size=n_chromosomes) + j % 2, 1)
        text = b"".join(parts[k].replace(b"\n1\t", b"\n%d\t" % number) for number, k in drawn)
        path.write_bytes(text[1:] + b"\n")


def size(folder, arguments):
    for n_sites in (arguments.sites // 10, arguments.sites):
        write_genomes(folder, n_sites)
        for command in (["classify", "--permutations", 0], ["scan", "--regions"]):
            with tempfile.TemporaryDirectory() as out:
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                words = [folder, "--label", "status", "--memory", "4GB", "--out", f"{out}/result"]
                _, peak, _ = panelsmith(*command, *words)
                seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"{command[0]}, 60 x {n_sites:,}: {seconds:.0f} s, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (idat, null, dss, blood, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--sites", type=int, default=3_000_000)
    arguments = parser.parse_args()
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments)
