"""Reading: a full series matrix against data.table, and each reader at ten times the usual size.

python benchmarks/reading.py [series] [growth] [--scale 0.1]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from files import write_matrix, write_series_matrix
from harness import compare, rscript

from panelsmith import simulate
from panelsmith.io.h5ad import write_h5ad

# A fresh process each time. ru_maxrss would inherit the peak of this one; VmHWM does not.
READ = """
import re, sys, time
from pathlib import Path
from panelsmith.io import read
if sys.argv.pop(1) == "loaded":  # the reader imports numba and loads its kernel on first use
    from panelsmith.io.parsing.regular import RegularLines
    RegularLines(",", ".", 2, 2, [0], [1]).parse(b"a,1\\n")
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-9
before, wall, cpu = peak(), time.perf_counter(), time.process_time()
read(sys.argv[1], samples=sys.argv[2:])
print(time.perf_counter() - wall, time.process_time() - cpu, peak(), peak() - before)
"""
FREAD = """
library(data.table)
command <- paste("gzip -dc", shQuote(commandArgs(TRUE)[1]))
seconds <- system.time(x <- suppressWarnings(fread(
  cmd = command, skip = "ID_REF", na.strings = "null", nThread = parallel::detectCores(),
  showProgress = FALSE
)))
cat(seconds[["elapsed"]], dim(x))
"""


def measured(*paths, loaded=True):
    """Wall and CPU seconds without imports, the peak in GB, and the peak's rise in GB."""
    command = [sys.executable, "-c", READ, "loaded" if loaded else "lazy", *map(str, paths)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in output.split()]


def series(folder, scale):
    cohort = simulate.methylation(120, int(485_577 * scale), missing=0.001)
    write_series_matrix(cohort, path := folder / "series_matrix.txt.gz")
    write_h5ad(cohort, copy := folder / "copy.h5ad")
    ours, theirs = zip(*[(measured(path), rscript(FREAD, path)) for _ in range(3)], strict=True)
    assert theirs[0][1:] == [len(cohort.features), 121]
    wall, cpu, peak, _ = map(statistics.median, zip(*ours, strict=True))
    job = f"Gzipped series matrix, {len(cohort.features):,} x 120"
    compare(job, wall, "data.table::fread", statistics.median(run[0] for run in theirs), 2)
    print(f"  {cpu:.2f} s of CPU; peak {peak:.2f} GB with the checksum (target 0.7 GB)")
    wall = statistics.median(measured(path, loaded=False)[0] for _ in range(3))
    print(f"  {wall:.2f} s with numba's import and start counted")
    wall, _, peak, _ = measured(copy)
    print(f"Its h5ad copy: {wall:.2f} s; peak {peak:.2f} GB")


def frame_of(cohort):
    return pd.DataFrame(cohort.values, cohort.features.index, cohort.samples.index)


def as_series(cohort, folder):
    write_series_matrix(cohort, path := folder / "series_matrix.txt.gz")
    return [path]


def as_sample_rows(cohort, folder):
    header = ["sample", *cohort.features.index]
    write_matrix(path := folder / "rows.tsv", header, cohort.samples.index, cohort.values.T)
    return [path]


def as_clinical_table(cohort, folder):
    header = ["sample", *(f"marker {i}" for i in range(len(cohort.features)))]
    write_matrix(path := folder / "table.tsv", header, cohort.samples.index, cohort.values.T)
    return [path]


def as_matrix_and_sheet(cohort, folder):
    header = ["ID_REF", *cohort.samples.index]
    write_matrix(path := folder / "beta.tsv", header, cohort.features.index[:2], cohort.values[:2])
    frame_of(cohort).T.round(2).iloc[::-1].to_csv(sheet := folder / "sheet.csv")
    return [path, sheet]


def as_h5ad(cohort, folder):
    write_h5ad(cohort, path := folder / "cohort.h5ad")
    return [path]


def as_parquet(cohort, folder):
    frame_of(cohort).to_parquet(path := folder / "beta.parquet")
    return [path]


def as_workbook(cohort, folder):
    frame_of(cohort).to_excel(path := folder / "beta.xlsx")
    return [path]


def as_folder(cohort, folder):
    for name, values in zip(cohort.samples.index, cohort.values.T, strict=True):
        write_matrix(
            folder / f"{name}.txt", ["ID_REF", name], cohort.features.index, values[:, None]
        )
    return [folder]


# How a cohort is saved, and the features and samples of the smaller size.
READERS = [
    (as_series, 485_577, 120),
    (as_h5ad, 485_577, 120),
    (as_parquet, 48_558, 120),
    (as_sample_rows, 48_558, 120),
    (as_folder, 27_578, 40),
    (as_workbook, 2_000, 50),
    (as_clinical_table, 30, 5_000),
    (as_matrix_and_sheet, 30, 5_000),
]


def growth(scale):
    print("Ten times the features, then the samples: growth of CPU time and memory (linear is 10x)")
    for save, n_features, n_samples in READERS:
        n_features = int(n_features * scale) if n_features > 10_000 else n_features
        runs = []
        for more_features, more_samples in [(1, 1), (10, 1), (1, 10)]:
            with tempfile.TemporaryDirectory() as folder:
                shape = n_samples * more_samples, n_features * more_features
                runs.append(measured(*save(simulate.methylation(*shape), Path(folder))))
        usual, *larger = np.array(runs)
        ratios = "; ".join(f"{r[1] / usual[1]:.1f}x, {r[3] / usual[3]:.1f}x" for r in larger)
        print(
            f"  {save.__name__[3:].replace('_', ' ')}, {n_features:,} x {n_samples:,}: "
            f"{usual[1]:.2f} s, {usual[3]:.2f} GB; {ratios}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["series", "growth"])
    parser.add_argument("--scale", type=float, default=1.0, help="share of the arrays' probes")
    options = parser.parse_args()
    if "series" in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            series(Path(scratch), options.scale)
    if "growth" in options.parts:
        growth(options.scale)
