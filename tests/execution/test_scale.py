"""In memory, on disk, on a cluster or resumed: the same seed gives the same result."""

import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from support import small

import panelsmith as ps
from panelsmith import simulate
from panelsmith.execution import budget, checkpoints, cluster
from panelsmith.execution.cluster import pack, unpack
from panelsmith.io.h5ad import write_h5ad
from panelsmith.kernels.columns import gather
from panelsmith.resampling import nesting, permutation

JOBS = {
    "classify": {"label": "status", "top": 100, "permutations": 40, "repeats": 1},
    "survival": {"endpoint": "OS", "top": 100, "permutations": 6, "repeats": 1},
    "scan": {"label": "status"},
}


@pytest.fixture(scope="module")
def cohort():
    labelled = small(80, 3_000, missing=0.01)
    followed = simulate.survival(80, 10).samples
    return replace(labelled, samples=labelled.samples.join(followed))


@pytest.fixture(scope="module")
def on_disk(cohort, tmp_path_factory):
    return replace(cohort, values=write_h5ad(cohort, tmp_path_factory.mktemp("disk") / "c.h5ad"))


def findings(result):
    return msgspec.to_builtins(replace(result.record, run=None))


@pytest.fixture(scope="module")
def expected(cohort):
    return {name: findings(getattr(ps, name)(cohort, **job)) for name, job in JOBS.items()}


@pytest.mark.parametrize("name", JOBS)
def test_values_on_disk_in_small_batches_give_the_same_result(on_disk, expected, name, monkeypatch):
    assert not isinstance(on_disk.values, np.ndarray)
    monkeypatch.setattr(permutation, "_MAX_BATCH", 7)
    assert findings(getattr(ps, name)(on_disk, **JOBS[name])) == expected[name]


def test_predict_reads_only_the_panel(cohort, on_disk, monkeypatch):
    model, kind, read = (
        ps.classify(cohort, label="status", permutations=0).model,
        type(on_disk.values),
        [],
    )
    plain = kind.__getitem__
    monkeypatch.setattr(
        kind, "__getitem__", lambda self, at: read.append(plain(self, at)) or read[-1]
    )
    assert model.predict(on_disk).equals(model.predict(cohort))
    assert {len(block) for block in read} == {len(model.features)}


def test_a_budget_limits_the_workers_and_a_hopeless_one_is_refused_before_reading(cohort):
    assert budget.divide(budget.PROGRAM + 20_000_000, cohort, 2_000, 64).jobs == 1
    assert budget.divide(8_000_000_000, cohort, 2_000, 64).jobs == 64
    with pytest.raises(ps.InputError, match="too small to work in"):
        ps.classify("no such file", label="status", memory="300MB")


def test_an_interrupted_run_resumes_from_its_finished_work(on_disk, expected, monkeypatch):
    path, fitted, plain = on_disk.values.path, [], nesting.fit_set

    def fit_set(*arguments):
        if len(fitted) == limit:
            raise KeyboardInterrupt
        fitted.append(arguments[2])
        return plain(*arguments)

    monkeypatch.setattr(checkpoints, "WORTH_KEEPING", 0.0)
    monkeypatch.setattr(nesting, "fit_set", fit_set)
    limit = 25
    with pytest.raises(KeyboardInterrupt):
        ps.classify(path, jobs=1, **JOBS["classify"])
    limit = None
    assert findings(ps.classify(path, **JOBS["classify"])) == expected["classify"]
    in_both = len(fitted)
    fitted.clear()
    ps.classify(path, **JOBS["classify"])
    assert len(fitted) == in_both  # nothing was done twice, and a finished run leaves nothing


@pytest.mark.parametrize("label", ["status", "type"])
def test_the_cohort_does_not_travel_with_a_fit(label, monkeypatch):
    """Fits are pickled for checkpoints, and on their way back from a cluster's workers."""
    wide = small(60, 20_000)
    wide.samples["type"] = np.resize(["a", "b", "c"], 60)
    sizes, plain = [], nesting.fit_set

    def fit_set(*arguments):
        fits = plain(*arguments)
        sizes.append(len(pickle.dumps(fits)))
        return fits

    monkeypatch.setattr(nesting, "fit_set", fit_set)
    ps.classify(wide, label=label, top=100, permutations=0, repeats=1)
    assert max(sizes) < wide.values.nbytes / 2


@contextmanager
def process(*words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [
            sys.executable,
            "-m",
            "dask",
            *words,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ],
        **quiet,
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


@contextmanager
def started(n_workers):
    distributed, address = pytest.importorskip("distributed"), free_address()
    with ExitStack() as stack:
        scheduler = stack.enter_context(process("scheduler", "--port", address.rpartition(":")[2]))
        worker = ("worker", address, "--nthreads", "1", "--no-nanny")
        workers = [stack.enter_context(process(*worker)) for _ in range(n_workers)]
        client = stack.enter_context(distributed.Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(n_workers, timeout=60)
        yield address, workers, client, scheduler


@pytest.fixture(scope="module")
def dask_cluster():
    with started(2) as (*parts, _):
        yield parts


@contextmanager
def killed_when_busy(victim, client):
    def kill():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if all(len(tasks) > 1 for tasks in client.processing().values()):
                return victim.kill()
            time.sleep(0.005)
        return None

    killer = threading.Thread(target=kill)
    killer.start()
    try:
        yield
    finally:
        killer.join()


@pytest.mark.parametrize("name", JOBS)
def test_a_cluster_gives_the_same_result(cohort, on_disk, expected, dask_cluster, name):
    data = on_disk if name == "survival" else cohort
    result = getattr(ps, name)(data, scheduler=dask_cluster[0], **JOBS[name])
    assert findings(result) == expected[name]


def test_a_worker_with_another_version_is_refused(cohort, dask_cluster, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "9.9")
    with pytest.raises(ps.InputError, match=r"install 9\.9 on every worker"):
        ps.scan(cohort, label="status", scheduler=dask_cluster[0])


def test_a_worker_killed_midway_changes_nothing(cohort, expected, dask_cluster):
    address, workers, client = dask_cluster
    with killed_when_busy(workers[0], client):
        result = ps.classify(cohort, scheduler=address, **JOBS["classify"])
    assert workers[0].wait(5) != 0
    assert findings(result) == expected["classify"]


@pytest.mark.parametrize("lost", ["last worker", "scheduler"])
def test_a_lost_cluster_is_a_message(cohort, lost, monkeypatch):
    monkeypatch.setattr(cluster, "_WITHOUT_WORKERS", 0.2)
    with started(1) as (address, (worker,), client, scheduler):
        victim = scheduler if lost == "scheduler" else worker
        with killed_when_busy(victim, client), pytest.raises(ps.InputError, match=lost):
            ps.classify(cohort, scheduler=address, **JOBS["classify"])


def test_an_unreachable_scheduler_is_a_clear_error(cohort, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_PATIENCE", 1)
    with pytest.raises(ps.InputError, match="No Dask scheduler answers"):
        ps.scan(cohort, label="status", scheduler=free_address())


def test_a_kernel_travels_by_name_and_a_large_array_apart():
    values = np.zeros(100_000)
    packed, arrays = pack(lambda: (gather, values))
    assert b"panelsmith.kernels.columns:gather" in packed
    assert len(packed) < 1_000
    kernel, same = unpack(packed, arrays)()
    assert kernel is gather
    assert same is values
