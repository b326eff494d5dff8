"""Whole commands on cohorts of every shape, beside an earlier release and glmnet.

    git worktree add ../released 4e96726
    python benchmarks/shapes.py --released ../released [ROW ...]

Prints a table for docs/benchmarks.md, and takes about twenty minutes. A row is chosen by the start
of its name. Both sides run the same command in this environment, with their own default model,
on two threads and with their kernels compiled, except in the rows of first runs. The real
cohorts are those in PANELSMITH_DATA.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from files import write_series_matrix
from harness import whole_process
from nested import in_r, set_up

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners import registry
from panelsmith.options.commands import PanelOptions
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import ALL_ROWS, Nest

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("PANELSMITH_DATA", ROOT.parent / "shared" / "data")) / "methylation"
GSE = [DATA / "gse66695/beta.tsv.gz", "--samples", DATA / "gse66695/samples.csv"]
TCGA = [DATA / "tcga_brca/beta.tsv.gz", "--samples", DATA / "tcga_brca/clinical.tsv"]
TUMOUR = ["classify", *GSE, "--label", "status"]
ER = ["classify", *TCGA, "--label", "ER", "--positive", "Positive"]
OS = ["survival", *TCGA, "--endpoint", "OS"]
PAM50 = ["classify", *TCGA, "--label", "TCGA_PAM50", "--where", "TCGA_PAM50!=Normal"]
THOUSAND = ["--permutations", 1_000]

# The 15 training sets of one nested run, each screened to 2,000 features, on ten shuffles.
NESTED_GLMNET = """
fold <- sheet[, 2]; sets <- c(as.list(0:4), combn(0:4, 2, simplify = FALSE))
cat(sum(system.time(for (shuffle in 1:10) {
  y <- sample(y)
  for (out in sets) {
    train <- !fold %in% out
    kept <- order(-abs(crossprod(x, train * (y - mean(y[train])))))[1:2000]
    fit <- suppressWarnings(glmnet(x[train, kept], y[train], "binomial", nlambda = 8,
                                   lambda.min.ratio = 0.03, dfmax = 20))
    predict(fit, x[!train, kept])
  }
})[1:2]) / 10)
"""
# The 16 training sets of one nested run and of the shipped model.
GLMNET_PATHS = """
fold <- sheet[, 2]; sets <- c(as.list(-1:4), combn(0:4, 2, simplify = FALSE))
cat(sum(sapply(sets, function(out) {
  train <- !fold %in% out; rows <- x[train, ]
  sum(system.time(glmnet(rows, y[train], "binomial", nlambda = 8, lambda.min.ratio = 0.03))[1:2])
})))
"""
UNPERMUTED = ["--label", "status", "--permutations", 0]


@dataclass(frozen=True)
class Usage:
    """What one command took: wall and CPU seconds, and peak GB."""

    wall: float
    cpu: float
    peak: float

    def __str__(self):
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU s, {self.peak:.2f} GB"


@dataclass(frozen=True)
class Side:
    """One clone of the project, and a folder to work in."""

    clone: Path
    folder: Path

    def run(self, *words, **variables):
        env = os.environ | {"PYTHONPATH": str(self.clone / "src")} | variables
        before = children_cpu()
        wall, peak, _ = whole_process(sys.executable, "-m", "panelsmith", *words, env=env)
        return Usage(wall, children_cpu() - before, peak)

    def analyse(self, *words, **variables):
        common = ["--out", self.folder / "out", "--force", "--quiet", "--jobs", 2]
        return self.run(*words, *common, **variables)

    def warm(self, *words):
        """After a short run that compiles. Some kernels serve only batches of 32 or more."""
        job = takewhile(lambda word: word != "--permutations", words)
        self.analyse(*job, "--permutations", 64 if words[0] == "classify" else 2)
        return self.analyse(*words)

    def compiling(self, *words):
        """The seconds by which a first run is longer than the second."""
        with tempfile.TemporaryDirectory() as empty:
            cold = self.analyse(*words, NUMBA_CACHE_DIR=empty)
            return cold.wall - self.analyse(*words, NUMBA_CACHE_DIR=empty).wall

    def permutations(self):
        """How many the last analysis ran."""
        results = json.loads((self.folder / "out" / "results.json").read_text())
        return results["permutation"]["n"]


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(job, ours, peer, ratio, target):
    shown = f"{ratio:.1f}x" if ratio >= target else f"**{ratio:.1f}x, missed**"
    print(f"| {job} | {ours} | {peer} | {shown} | {target}x |", flush=True)


def permuted(job, ours, released, words, target):
    """The row of a command with a permutation test. Returns what ours took."""
    new = ours.warm(*words)
    shown = f"{new}, {ours.permutations():,} permutations"
    old = released.warm(*words)
    peer = f"Released: {old}, {released.permutations():,} permutations"
    row(job, shown, peer, old.wall / new.wall, target)
    return new


def gse66695(ours, released):
    permuted("GSE66695, 1,000 x 120", ours, released, TUMOUR, 3)


def er(ours, released):
    new = permuted("TCGA-BRCA ER, 5,000 x 588", ours, released, ER + THOUSAND, 10)
    cohort = simulate.methylation(588, 5_000, prevalence=0.77, seed=41)
    y = np.unique(cohort.samples["status"], return_inverse=True)[1]
    theirs = 1_000 * in_r(NESTED_GLMNET, cohort.values, y, np.arange(len(y)) % 5)
    peer = f"Nested glmnet, `dfmax` 20: {theirs:.0f} CPU s*"
    row("", f"{new.cpu:.1f} CPU s", peer, theirs / new.cpu, 25)


def survival(ours, released):
    permuted("TCGA-BRCA OS, 5,000 x 628", ours, released, OS + THOUSAND, 4)


def pam50(ours, released):
    permuted("TCGA-BRCA, four PAM50 classes", ours, released, PAM50, 1)


def wide(ours, released):
    path = ours.folder / "series_matrix.txt.gz"
    write_series_matrix(simulate.methylation(120, 485_577, missing=0.001, seed=31), path)
    words = ["classify", path, "--label", "source_name"]
    permuted("Simulated, 485,577 x 120", ours, released, words, 1)


def table(folder, n, width, classes=2):
    """A simulated table in Parquet. Each class but the first is raised in ten columns."""
    rng = np.random.default_rng([n, width, 7])
    y = rng.permutation(n) % classes
    values = rng.standard_normal((n, width), np.float32)
    for j in range(min(10 * (classes - 1), width)):
        values[:, j] += (0.35 if classes == 2 else 1.5) * (y == 1 + j % (classes - 1))
    names = ["control", "case"] if classes == 2 else [f"type{k}" for k in range(classes)]
    frame = pd.DataFrame(values, columns=[f"m{j}" for j in range(width)])
    frame.insert(0, "sample", [f"S{i}" for i in range(n)])
    path = folder / f"{n}x{width}x{classes}.parquet"
    frame.assign(status=np.take(names, y)).to_parquet(path)
    return path


def unpermuted(job, ours, released, path, small, target):
    """The row of a command without permutations, in CPU time. ``small`` serves to compile."""
    found = []
    for side in (ours, released):
        side.analyse("classify", small, *UNPERMUTED)
        found.append(side.analyse("classify", path, *UNPERMUTED))
    row(job, found[0], f"Released: {found[1]}", found[1].cpu / found[0].cpu, target)


def tall(ours, released):
    for n, width in [(100_000, 50), (20_000, 300)]:
        path = table(ours.folder, n, width)
        small = table(ours.folder, 6_000, 120)
        unpermuted(f"Simulated, {n:,} x {width}", ours, released, path, small, 6)
        cohort = ps.read(path)
        problem, split = set_up(cohort)
        learners = registry.build_learners(
            problem.task.family, PanelOptions(), cohort.features.index
        )
        with workers(1) as pool:
            for _ in range(2):  # the first loads the kernels
                start = time.process_time()
                Nest(problem, split, learners, [*split.tested, ALL_ROWS], pool).wait(lambda _: None)
                fits = time.process_time() - start
        theirs = in_r(GLMNET_PATHS, cohort.values, problem.y, split.fold)
        row("Its 16 fits", f"{fits:.1f} CPU s", f"glmnet: {theirs:.1f} CPU s", theirs / fits, 2)


def classes(ours, released):
    path = table(ours.folder, 2_700, 1_500, 90)
    small = table(ours.folder, 90, 200, 3)
    unpermuted("Simulated, 90 classes, 2,700 x 1,500", ours, released, path, small, 5)


def predict(ours, released):
    """Ours on either side of the 1,000 columns up to which a table's text is kept too."""
    for width in (997, 1_001):
        trained = table(ours.folder, 200, width)
        new = table(ours.folder, 20_000, width)
        found = []
        for side in (ours, released):
            side.analyse("classify", trained, *UNPERMUTED)
            out = ["--out", side.folder / "scored.tsv", "--force", "--quiet"]
            found.append(side.run("predict", side.folder / "out/model.json", new, *out))
        print(f"| `predict`, 20,000 x {width + 2:,} | {found[0]} | Released: {found[1]} | | |")


def growth(ours, _):
    """Ours alone, so without a ratio."""
    shapes = [(n, 300, 2) for n in (2_000, 20_000, 200_000, 500_000)]
    for n, width, k in [*shapes, (270, 1_500, 9), (2_700, 1_500, 90)]:
        path = table(ours.folder, n, width, k)
        used = ours.analyse("classify", path, *UNPERMUTED, "--memory", "4GB")
        print(f"| {n:,} x {width:,}, {k} classes | {used} | | | |", flush=True)
        path.unlink()


def first_run(ours, released):
    for job, words in [("`classify`", TUMOUR), ("`survival`", OS)]:
        new, old = (side.compiling(*words, "--permutations", 2) for side in (ours, released))
        row(f"Compiling on a first {job}", f"{new:.1f} s", f"Released: {old:.1f} s", old / new, 3)


ROWS = [gse66695, er, survival, pam50, wide, tall, classes, predict, growth, first_run]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time whole commands beside an earlier release.")
    parser.add_argument("--released", type=Path, required=True, help="a clone of that release")
    parser.add_argument("rows", nargs="*", help=", ".join(each.__name__ for each in ROWS))
    asked = parser.parse_args()
    chosen = [each for each in ROWS if each.__name__.startswith(tuple(asked.rows) or "")]
    if not chosen:
        parser.error("no row has such a name")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Job | Ours | Beside it | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    for measure in chosen:
        with tempfile.TemporaryDirectory() as name:
            measure(Side(ROOT, Path(name)), Side(asked.released.resolve(), Path(name)))
