"""Cohorts of every shape, beside an earlier release and beside peers.

    git worktree add ../released 93368b5
    python benchmarks/shapes.py --released ../released [ROW ...]

Prints a table, in about ten minutes. A row is chosen by the start of its name; some run only when
named. Both releases run the same command in this environment, on two threads and with their
kernels compiled, except in the row of first runs. Short commands are run in turn, and the median
counts. A star marks a time extrapolated from a part. The real cohorts are those in
PANELSMITH_DATA, and the others are simulated.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from files import write_series_matrix
from harness import timed, whole_process
from nested import LASSO, full_width, in_r, set_up

import panelsmith as ps
from panelsmith import simulate
from panelsmith.learners import registry
from panelsmith.options.commands import PanelOptions
from panelsmith.parallel import workers
from panelsmith.resampling.nesting import ALL_ROWS, Nest
from panelsmith.resampling.permutation import permute, shuffles

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("PANELSMITH_DATA", ROOT.parent / "shared" / "data"))
GSE, TCGA, DLBCL, ALON = (
    [DATA / folder / matrix, "--samples", DATA / folder / sheet]
    for folder, matrix, sheet in [
        ("methylation/gse66695", "beta.tsv.gz", "samples.csv"),
        ("methylation/tcga_brca", "beta.tsv.gz", "clinical.tsv"),
        ("league/survival/dlbcl", "x.tsv.gz", "samples.tsv"),
        ("league/classes/alon", "x.tsv.gz", "samples.tsv"),
    ]
)
LYMPHOMA = ["survival", *DLBCL, "--time", "time", "--event", "event"]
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
TURNS = 3


@dataclass(frozen=True)
class Usage:
    """What one command took: wall and CPU seconds, and peak GB."""

    wall: float
    cpu: float
    peak: float

    def __str__(self):
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU s, {self.peak:.2f} GB"

    def over(self, other):
        return f"{self.wall / other.wall:.1f}x; in CPU time {self.cpu / other.cpu:.1f}x"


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


def row(job, ours, other, ratio):
    print(f"| {job} | {ours} | {other} | {ratio} |", flush=True)


def side_by_side(job, ours, released, words, turns=1, compiling=None):
    """Print the row of one command, and return what ours took.

    ``compiling`` is a quicker command that needs the same kernels. Without it, there must be
    enough ``turns`` for the median to leave out a first run.
    """
    sides = ours, released
    if compiling:
        for side in sides:
            side.analyse(*compiling)
    runs = [[side.analyse(*words) for side in sides] for _ in range(turns)]
    new, old = (
        sorted(each, key=lambda one: one.wall)[turns // 2] for each in zip(*runs, strict=True)
    )
    counts = [f", {n:,} permutations" if (n := side.permutations()) else "" for side in sides]
    row(job, f"{new}{counts[0]}", f"Released: {old}{counts[1]}", old.over(new))
    return new


def default_learners(problem, cohort):
    return registry.build_learners(problem.task.family, PanelOptions(), cohort.features.index)


def permutations(*_):
    """The peer's own procedure, which is a tuned lasso, and then our default model."""
    cohort = full_width()
    problem, split = set_up(cohort)
    x = np.nan_to_num(cohort.values, nan=0.5).T.copy()
    nulls = problem.y[shuffles(problem, split, np.arange(5))]
    each = [timed(partial(peers.hand_tuned, x, null, split.fold), 1) for null in nulls]
    theirs = 1_000 * np.median(each)
    with workers(peers.WORKERS) as pool:
        for name, learners in [("lasso", LASSO), ("auto", default_learners(problem, cohort))]:
            list(permute(problem, split, learners, 40, pool))
            start = time.perf_counter()
            list(permute(problem, split, learners, 1_000, pool))
            seconds = time.perf_counter() - start
            job = f"1,000 nested permutations of `{name}`, 120 x 485,577"
            peer = f"Hand-tuned scikit-learn: {theirs:,.0f} s*"
            row(job, f"{seconds:.1f} s", peer, f"{theirs / seconds:.0f}x")


def dlbcl(ours, released):
    side_by_side("`survival`, dlbcl, 240 x 7,399", ours, released, LYMPHOMA + THOUSAND, TURNS)


def wide_survival(ours, released):
    commands = []
    for width, count in [(456_344, 1_000), (25_000, 2)]:
        path = ours.folder / f"{width}.h5ad"
        ps.convert(simulate.survival(555, width, seed=32), out=path)
        commands.append(["survival", path, "--endpoint", "OS", "--permutations", count])
    side_by_side("`survival`, 555 x 456,344", ours, released, commands[0], compiling=commands[1])


def strong_signal(ours, released):
    words = ["classify", table(ours.folder, 80_000, 60, markers=8, shift=0.4), *UNPERMUTED]
    side_by_side("80,000 x 60, eight markers of 0.4 SD", ours, released, words, TURNS)


def fits(ours, _):
    """The 16 training sets of one nested run and of the shipped model, on one thread."""
    for n, width in [(100_000, 50), (20_000, 300)]:
        cohort = ps.read(table(ours.folder, n, width))
        problem, split = set_up(cohort)
        learners = default_learners(problem, cohort)
        times = []
        with workers(1) as pool:
            for _ in range(TURNS):
                start = time.process_time()
                Nest(problem, split, learners, [*split.tested, ALL_ROWS], pool).wait(lambda _: None)
                times.append(time.process_time() - start)
        seconds = np.median(times)
        theirs = in_r(GLMNET_PATHS, cohort.values, problem.y, split.fold)
        peer = f"glmnet: {theirs:.2f} CPU s"
        row(f"16 fits, {n:,} x {width}", f"{seconds:.2f} CPU s", peer, f"{theirs / seconds:.1f}x")


def forest(ours, released):
    words = ["classify", *ALON, "--label", "label", "--positive", "t"]
    words += ["--model", "forest", "--permutations", 0]
    side_by_side("`--model forest`, alon, 62 x 2,000", ours, released, words, TURNS)


def bayes(ours, released):
    large, small = (
        ["classify", table(ours.folder, *shape), *UNPERMUTED, "--model", "bayes"]
        for shape in [(2_000, 50), (100, 3)]
    )
    side_by_side("`--model bayes`, 2,000 x 50", ours, released, large, compiling=small)


def first_run(ours, released):
    new, old = (side.compiling(*LYMPHOMA, "--permutations", 2) for side in (ours, released))
    job = "What a first `survival` takes longer"
    row(job, f"{new:.1f} s", f"Released: {old:.1f} s", f"{old / new:.1f}x")


def studies(ours, _):
    """Twenty studies beside five of the same size, so a ratio of 4 is in proportion."""
    found = []
    for count, genes in [(2, 200), (5, 5_000), (20, 5_000)]:  # the first only compiles
        path = ours.folder / f"{count}.h5ad"
        ps.convert(simulate.counts(60 * count, genes, prevalences=(0.5,) * count), out=path)
        found.append(ours.analyse("classify", path, "--label", "status", *THOUSAND))
    row("20 studies of 60 x 5,000", found[2], f"5 studies: {found[1]}", found[2].over(found[1]))


def tenfold(ours, _):
    """`--model pairs` and `adapt` on ten times the samples, and on ten times the features."""
    found = {"`--model pairs`": {}, "`adapt`": {}}
    shapes = [(100, 2_000), (300, 20_000), (3_000, 20_000), (300, 200_000)]
    for shape in shapes:  # the first only compiles
        home, away = (ours.folder / f"{name}.h5ad" for name in ("home", "away"))
        for seed, path in enumerate([home, away]):
            cohort = simulate.methylation(*shape, seed=seed)
            cohort.samples.index = path.stem + cohort.samples.index
            ps.convert(
                replace(cohort, values=cohort.values ** (1 + seed / 2)), out=path, force=True
            )
        words = ["classify", home, "--label", "status", "--repeats", 1]
        pairs = ["--model", "pairs", "--permutations", 100]
        found["`--model pairs`"][shape] = ours.analyse(*words, *pairs)
        ours.analyse(*words, "--permutations", 0)
        out = ["--out", ours.folder / "adapted", "--force", "--quiet"]
        found["`adapt`"][shape] = ours.run("adapt", ours.folder / "out", away, *out)
    for job, usage in found.items():
        small = usage[shapes[1]]
        for n, width in shapes[2:]:
            large = usage[n, width]
            ratio = f"CPU time {large.cpu / small.cpu:.1f}x, memory {large.peak / small.peak:.1f}x"
            row(f"{job}, {n:,} x {width:,}", large, f"300 x 20,000: {small}", ratio)


def permuted(job, ours, released, words):
    """Some kernels serve only batches of 32 permutations or more."""
    short = [*words, "--permutations", 64]
    return side_by_side(job, ours, released, words + THOUSAND, compiling=short)


def real(ours, released):
    permuted("GSE66695, 120 x 1,000", ours, released, TUMOUR)
    permuted("TCGA-BRCA OS, 628 x 5,000", ours, released, OS)
    permuted("TCGA-BRCA, four PAM50 classes", ours, released, PAM50)
    new = permuted("TCGA-BRCA ER, 588 x 5,000", ours, released, ER)
    cohort = simulate.methylation(588, 5_000, prevalence=0.77, seed=41)
    y = np.unique(cohort.samples["status"], return_inverse=True)[1]
    theirs = 1_000 * in_r(NESTED_GLMNET, cohort.values, y, np.arange(len(y)) % 5)
    peer = f"Nested glmnet, `dfmax` 20: {theirs:.0f} CPU s*"
    row("", f"{new.cpu:.1f} CPU s", peer, f"{theirs / new.cpu:.0f}x")


def wide_classes(ours, released):
    path = ours.folder / "series_matrix.txt.gz"
    write_series_matrix(simulate.methylation(120, 485_577, missing=0.001, seed=31), path)
    words = ["classify", path, "--label", "source_name"]
    permuted("`classify`, 120 x 485,577", ours, released, words)


def table(folder, n, width, classes=2, markers=10, shift=0.35):
    """A simulated table in Parquet. Each class but the first is raised in its own ``markers``."""
    rng = np.random.default_rng([n, width, 7])
    y = rng.permutation(n) % classes
    values = rng.standard_normal((n, width), np.float32)
    for j in range(min(markers * (classes - 1), width)):
        values[:, j] += (shift if classes == 2 else 1.5) * (y == 1 + j % (classes - 1))
    names = ["control", "case"] if classes == 2 else [f"type{k}" for k in range(classes)]
    frame = pd.DataFrame(values, columns=[f"m{j}" for j in range(width)])
    frame.insert(0, "sample", [f"S{i}" for i in range(n)])
    path = folder / f"{n}x{width}x{classes}.parquet"
    frame.assign(status=np.take(names, y)).to_parquet(path)
    return path


def classes(ours, released):
    large, small = (
        ["classify", table(ours.folder, *shape), *UNPERMUTED]
        for shape in [(2_700, 1_500, 90), (90, 200, 3)]
    )
    side_by_side("90 classes, 2,700 x 1,500", ours, released, large, compiling=small)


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
        new, old = found
        row(f"`predict`, 20,000 x {width + 2:,}", new, f"Released: {old}", old.over(new))


def growth(ours, _):
    """Ours alone, so without a ratio."""
    shapes = [(n, 300, 2) for n in (2_000, 20_000, 200_000, 500_000)]
    for n, width, k in [*shapes, (270, 1_500, 9), (2_700, 1_500, 90)]:
        path = table(ours.folder, n, width, k)
        used = ours.analyse("classify", path, *UNPERMUTED, "--memory", "4GB")
        row(f"{n:,} x {width:,}, {k} classes", used, "", "")
        path.unlink()


USUAL = [dlbcl, strong_signal, forest, bayes, first_run, fits, studies, wide_survival, permutations]
ROWS = [*USUAL, tenfold, real, wide_classes, classes, predict, growth]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time whole commands beside an earlier release.")
    parser.add_argument("--released", type=Path, required=True, help="a clone of that release")
    parser.add_argument("rows", nargs="*", help=", ".join(each.__name__ for each in ROWS))
    asked = parser.parse_args()
    named = [each for each in ROWS if each.__name__.startswith(tuple(asked.rows))]
    chosen = named if asked.rows else USUAL
    if not chosen:
        parser.error("no row has such a name")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Job | Ours | Beside it | Ratio |\n|---|---|---|---|", flush=True)
    for measure in chosen:
        with tempfile.TemporaryDirectory() as name:
            measure(Side(ROOT, Path(name)), Side(asked.released.resolve(), Path(name)))
