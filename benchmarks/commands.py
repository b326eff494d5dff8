"""Every command and its Python function as a whole process: python benchmarks/commands.py

The inputs are simulated. Cold runs start without compiled kernels; warm runs have them.
"""

import os
import sys
import tempfile
from pathlib import Path

from files import write_series_matrix
from harness import panelsmith, timed, whole_process

import panelsmith as ps
from panelsmith import simulate

SIZES = {"small": (90, 3_000), "large": (120, 485_577)}


def jobs(folder, n_samples, n_features):
    matrix, followed = folder / "series_matrix.txt.gz", folder / "survival.h5ad"
    write_series_matrix(simulate.methylation(n_samples, n_features, missing=0.001, seed=21), matrix)
    ps.convert(simulate.survival(2 * n_samples, n_features, seed=22), out=followed, force=True)
    new = folder / "new.h5ad"
    other = simulate.methylation(n_samples, n_features, seed=23)
    other.samples.index = "new" + other.samples.index
    ps.convert(other, out=new, force=True)
    model, label = folder / "classify" / "model.json", {"label": "source_name"}
    yield "inspect", [matrix], {}
    yield "convert", [matrix], {"out": folder / "converted.h5ad"}
    yield "scan", [matrix], label | {"out": folder / "scan"}
    yield "classify", [matrix], label | {"out": folder / "classify"}
    yield "survival", [followed], {"endpoint": "OS", "out": folder / "survival"}
    yield "predict", [model, new], {"out": folder / "predictions.tsv"}
    yield "validate", [model, new], {"label": "status", "out": folder / "validate"}


def both_ways(name, arguments, options, size):
    arguments, options = [str(a) for a in arguments], {k: str(v) for k, v in options.items()}
    words = [name, *arguments, *(word for k, v in options.items() for word in (f"--{k}", v))]
    if "out" in options:
        words, options = [*words, "--force", "--quiet"], options | {"force": True}
    line = f"{name}, {size}:"
    if size == "small":
        with tempfile.TemporaryDirectory() as empty:
            line += (
                f" cold {panelsmith(*words, env=os.environ | {'NUMBA_CACHE_DIR': empty})[0]:.1f} s;"
            )
        panelsmith(*words)
    seconds, peak, _ = panelsmith(*words)
    code = f"import panelsmith as ps; ps.{name}(*{arguments!r}, **{options!r})"
    python = whole_process(sys.executable, "-c", code)[0]
    print(f"{line} command {seconds:.1f} s, {peak:.2f} GB; Python {python:.1f} s", flush=True)


if __name__ == "__main__":
    bare = timed(lambda: whole_process(sys.executable, "-c", "import typer"), 7)
    shown = timed(lambda: panelsmith("--help"), 7)
    print(f"--help: {shown:.2f} s, {shown / bare:.1f}x importing typer (at most 5x)")
    with tempfile.TemporaryDirectory() as name:
        both_ways("demo", [], {"out": Path(name, "demo")}, "small")
        for size, shape in SIZES.items():
            for job in jobs(Path(name), *shape):
                both_ways(*job, size)
        code = "import sys, panelsmith as ps; ps.load_result(sys.argv[1]).save(sys.argv[2])"
        seconds = whole_process(
            sys.executable, "-c", code, Path(name, "classify"), Path(name, "again")
        )[0]
        print(f"The large classify's report alone, with all imports: {seconds:.1f} s")
