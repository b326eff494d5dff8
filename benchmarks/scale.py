"""On disk and on a cluster, whole process, on simulated cohorts: python benchmarks/scale.py

With --huge, also 485,577 x 5,000 within 2 GB, which needs 10 GB of scratch space.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd
from distributed import Client
from harness import panelsmith

from panelsmith import simulate
from panelsmith.io.h5ad import DiskValues, write_h5ad

PART = 20_000
ON_CLUSTER = (3_000, 10_000)  # permutations


def stored(folder, n_samples, n_features):
    """Made a part at a time; only the first holds planted markers."""
    scratch, path = folder / "scratch", folder / f"{n_samples}x{n_features}.h5ad"
    effect = 20 / n_samples**0.5  # clear at any size, so that no permutation test ends early
    first = simulate.methylation(n_samples, PART, effect=effect)
    with scratch.open("wb") as file:
        for k, start in enumerate(range(0, n_features, PART)):
            part = (
                simulate.methylation(n_samples, PART, n_markers=0, population=k, seed=k)
                if k
                else first
            )
            part.values[: n_features - start].tofile(file)
    ids = pd.Index([f"cg{90_000_000 + j}" for j in range(n_features)], name="feature")
    values = DiskValues(scratch, 0, (n_features, n_samples))
    write_h5ad(replace(first, values=values, features=pd.DataFrame(index=ids)), path)
    scratch.unlink()
    return path


def classify(path, permutations, *more):
    out = path.with_name("out")
    words = [
        "--label",
        "status",
        "--permutations",
        permutations,
        "--out",
        out,
        "--force",
        "--quiet",
    ]
    seconds, peak, _ = panelsmith("classify", path, *words, *more)
    return seconds, peak, (out / "predictions.tsv").read_text()


def evict(path):
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def on_disk(folder):
    path, budget = stored(folder, 2_000, 320_000), ("--memory", "640MB")
    whole = classify(path, 0)
    for name, more in [("warm", [0]), ("cold", [0]), ("20 permutations", [20, "--max-panel", 10])]:
        if name == "cold":
            evict(path)
        elif name != "warm":
            whole = classify(path, *more)
        seconds, peak, table = classify(path, *more, *budget)
        print(
            f"2.56 GB within 640MB, {name}: {seconds:.1f} s, {seconds / whole[0]:.2f}x in memory "
            f"(warm); peak {peak / 0.64:.2f}x the budget; same predictions: {table == whole[2]}"
        )
    path.unlink()


def growth(folder):
    for width in (200_000, 400_000):
        path = stored(folder, 400, width)
        print(f"{width:,} x 400 on disk: {classify(path, 0, '--memory', '700MB')[0]:.1f} s")
    path = stored(folder, 120, 100_000)
    for permutations in (0, 1_000, 2_000):
        print(
            f"100,000 x 120, {permutations} permutations: {classify(path, permutations)[0]:.1f} s"
        )
    return path


def cluster(path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    address, times = f"tcp://127.0.0.1:{port}", []
    with ExitStack() as stack:

        def start(*words):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *local]
            stack.callback(subprocess.Popen(command, stderr=subprocess.DEVNULL).kill)

        start("scheduler", "--port", str(port))
        client = stack.enter_context(Client(address, timeout=30))
        for count in (1, 2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
            client.wait_for_workers(count, timeout=30)
            classify(path, 40, "--scheduler", address)  # loads the kernels
            times.append([classify(path, n, "--scheduler", address)[0] for n in ON_CLUSTER])
    for n, one, two in zip(ON_CLUSTER, *times, strict=True):
        print(f"{n:,} permutations: {one:.1f} s on 1 worker, {two:.1f} s on 2; {one / two:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", action="store_true")
    parser.add_argument("--only", choices=["disk", "cluster", "huge"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if arguments.only in (None, "disk"):
            on_disk(Path(name))
        if arguments.only in (None, "cluster"):
            cluster(growth(Path(name)))
        if arguments.huge or arguments.only == "huge":
            seconds, peak, _ = classify(stored(Path(name), 5_000, 485_577), 0, "--memory", "2GB")
            print(f"485,577 x 5,000 within 2GB: {seconds:.0f} s, peak {peak:.2f} GB")
