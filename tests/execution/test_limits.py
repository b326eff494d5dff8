"""Runs keep to the machine's limits, and end when they are told to."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith.assays import duplicates
from panelsmith.io import limits

GIB = 1 << 30


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    return tmp_path


def is_limited_to(quota):
    held = limits.psutil.Process().memory_info().rss
    return limits.available_memory() + held == pytest.approx(quota, abs=50e6)


@pytest.mark.parametrize(
    ("own", "file"),
    [
        ("0::/\n", "memory.max"),
        ("0::/slurm/job_7/step_0\n", "slurm/job_7/memory.max"),
        ("5:cpu:/\n4:memory:/slurm/job_7/step_0\n", "memory/slurm/job_7/memory.limit_in_bytes"),
        ("4:memory:/docker/abc\n", "memory/memory.limit_in_bytes"),
    ],
)
def test_the_default_budget_keeps_to_a_control_group(cgroups, own, file):
    (cgroups / "own").write_text(own)
    (cgroups / "memory.max").write_text("max\n")
    (cgroups / file).parent.mkdir(parents=True, exist_ok=True)
    (cgroups / file).write_text(f"{GIB}\n")
    assert is_limited_to(GIB)


@pytest.mark.parametrize(
    "stated", [{"MEM_PER_NODE": "1024"}, {"MEM_PER_CPU": "256", "CPUS_ON_NODE": "4"}]
)
def test_the_default_budget_keeps_to_a_slurm_job(cgroups, stated, monkeypatch):
    for name, value in stated.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert is_limited_to(GIB)


def tall(n, effects):
    rng = np.random.default_rng(0)
    sick = np.arange(n) % 2
    values = rng.normal(size=(n, len(effects))) + sick[:, None] * effects
    table = pd.DataFrame(values, columns=[f"m{j}" for j in range(len(effects))])
    return table.assign(status=np.where(sick, "case", "control"))


def test_a_cohort_too_tall_for_an_svm_is_refused():
    with pytest.raises(ps.InputError, match="svm takes at most 10,000 samples"):
        ps.classify(tall(10_001, [1, 0]), label="status", model="svm")


def test_p_values_too_small_for_a_float_keep_their_order():
    result = ps.scan(tall(8_000, [1.5, 0, 2.5, 2]), label="status")
    assert result.table["p"].iloc[2] == 0
    assert result.table["feature"].tolist() == ["m2", "m3", "m0", "m1"]
    assert [hit.feature for hit in result.scan.hits] == ["m2", "m3", "m0", "m1"]


@pytest.mark.parametrize("all_pairs", [25_000, 1_000])
def test_duplicates_are_found_with_and_without_comparing_all_pairs(all_pairs, monkeypatch):
    monkeypatch.setattr(duplicates, "_ALL_PAIRS", all_pairs)
    rng = np.random.default_rng(0)
    profile = rng.normal(size=(4_000, 120)).astype(np.float32)
    profile[3_000:3_020] = profile[:20] + 0.2 * rng.normal(size=(20, 120))
    assert duplicates.duplicate_pairs(profile) == [(i, 3_000 + i) for i in range(20)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT to send")
def test_ctrl_c_does_not_wait_for_a_busy_thread(tmp_path):
    tall(60, [1, 0]).to_csv(tmp_path / "table.csv")
    program = (
        "import time, panelsmith.cli, panelsmith.resampling.nesting as nesting\n"
        "nesting.fit_set = lambda *_: (print('busy', flush=True), time.sleep(600))\n"
        "panelsmith.cli.main()"
    )
    command = [sys.executable, "-c", program, "classify", "table.csv", "--label", "status"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as run:
        try:
            assert run.stdout.readline().startswith("busy")
            run.send_signal(signal.SIGINT)
            _, said = run.communicate(timeout=60)
        finally:
            run.kill()
    assert run.returncode == 130
    assert said.endswith("Interrupted; nothing was written.\n")
    assert [each.name for each in tmp_path.iterdir()] == ["table.csv"]
