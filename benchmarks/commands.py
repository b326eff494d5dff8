"""Every command and Python entry point as a whole process: python benchmarks/commands.py [WORD]

The inputs are simulated, and `fetch` downloads from a server on this machine. Each job runs twice
on empty caches: the first run is cold, and compiles its kernels; the second is warm. With WORD,
only the lines that hold it are timed.
"""

import os
import sys
import tempfile
from pathlib import Path

from files import write_series_matrix
from harness import timed, whole_process

import panelsmith as ps
from panelsmith import simulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from archive_server import SERIES, ArchiveServer

SIZES = {  # (samples, features) for classes, and for survival
    "small": ((100, 4_000), (200, 4_000)),
    "large": ((120, 485_577), (555, 456_344)),
}
ANALYSES = ("demo", "scan", "classify", "survival", "validate")
SAVING = "; import time; t = time.time(); r.save({!r}, force=True); print(time.time() - t)"
COLUMNS = "c = ps.read({!r}); x, s = c.values.T, c.samples; "


def inputs(folder, classes, followed):
    paths = [folder / name for name in ("series_matrix.txt.gz", "survival.h5ad", "new.h5ad")]
    write_series_matrix(simulate.methylation(*classes, missing=0.001, seed=31), paths[0])
    ps.convert(simulate.survival(*followed, seed=32), out=paths[1], force=True)
    new = simulate.methylation(*classes, seed=33)
    new.samples.index = "new" + new.samples.index
    ps.convert(new, out=paths[2], force=True)
    ps.classify(paths[0], label="source_name", permutations=0, out=folder / "model", force=True)
    return [*map(str, paths), str(folder / "model")]


def both_ways(name, *arguments, **options):
    """The command, and the call of its function. An analysis prints how long saving took."""
    words = [name, *arguments, *(word for k, v in options.items() for word in (f"--{k}", v))]
    words += ["--force", "--quiet"] * ("out" in options)
    yield f"panelsmith {name}", ["-m", "panelsmith", *words]
    saving = SAVING.format(options.pop("out")) if name in ANALYSES else ""
    options |= {"force": True} if "out" in options else {}
    yield python(name, f"r = ps.{name}(*{arguments!r}, **{options!r}){saving}")


def python(name, code):
    return f"ps.{name}", ["-c", f"import panelsmith as ps; {code}"]


def jobs(folder, matrix, followed, new, model):
    out = str(folder / "out")
    yield from both_ways("fetch", "GSE1009")
    yield from both_ways("inspect", matrix)
    yield from both_ways("convert", matrix, out=f"{out}.h5ad")
    yield from both_ways("scan", matrix, label="source_name", out=out)
    yield from both_ways("classify", matrix, label="source_name", out=out)
    yield from both_ways("survival", followed, endpoint="OS", out=out)
    yield from both_ways("predict", model, new, out=f"{out}.tsv")
    yield from both_ways("validate", model, new, label="status", out=out)
    yield python("read", f"ps.read({matrix!r})")
    yield python("load_model", f"ps.load_model({model!r})")
    yield python("load_result", f"ps.load_result({model!r})")
    fit = "ps.PanelClassifier(n_jobs=-1).fit(x, s['status']).predict(x)"
    yield python("PanelClassifier", COLUMNS.format(new) + fit)
    fit = "ps.PanelCox(n_jobs=-1).fit(x, s[['OS.time', 'OS']].astype(float)).predict(x)"
    yield python("PanelCox", COLUMNS.format(followed) + fit)


def measure(size, jobs, environment):
    for name, words in jobs:
        if " ".join(sys.argv[1:]) not in f"{size}, {name}":
            continue
        with tempfile.TemporaryDirectory() as empty:
            env = environment | dict.fromkeys(["NUMBA_CACHE_DIR", "PANELSMITH_CACHE"], empty)
            cold = whole_process(sys.executable, *words, env=env)[0]
            warm, peak, printed = whole_process(sys.executable, *words, env=env)
        line = f"{size}, {name}: cold {cold:.1f} s, warm {warm:.1f} s, {peak:.2f} GB"
        if name.removeprefix("ps.") in ANALYSES:
            line += f"; the report and tables take {float(printed) / warm:.0%}"
        print(line, flush=True)


if __name__ == "__main__":
    bare = timed(lambda: whole_process(sys.executable, "-c", "import typer"), 7)
    shown = timed(lambda: whole_process(sys.executable, "-m", "panelsmith", "--help"), 7)
    print(f"--help: {shown:.2f} s, {shown / bare:.1f}x importing typer (at most 5x)", flush=True)
    with tempfile.TemporaryDirectory() as name, ArchiveServer() as server:
        os.environ.update(server.environment)
        folder, environment = Path(name), dict(os.environ)
        measure("small", both_ways("demo", out=str(folder / "demo")), environment)
        for size, shapes in SIZES.items():
            paths = inputs(folder, *shapes)
            address = f"{SERIES}/GSE1009/matrix/GSE1009_series_matrix.txt.gz"
            server.files[address] = Path(paths[0]).read_bytes()
            measure(size, jobs(folder, *paths), environment)
