"""Clean cohorts of mixed shapes, all simulated, are neither stopped nor grouped.

``python tests/prepare/test_clean_cohorts.py 200`` counts the failures among that many.
"""

import sys

import numpy as np
import pandas as pd
import pytest

from panelsmith import InputError, io
from panelsmith.options.commands import ScanOptions
from panelsmith.outcomes.registry import kind_named
from panelsmith.prepare.stages import prepare

ORGANS = ["lung", "colon", "breast", "liver", "ovary", "skin", "kidney", "brain", "bone"]
ORGANS += ["stomach", "thyroid", "bladder", "pancreas", "prostate"]


def clean_cohort(seed):
    """Data and options. Markers go with the outcome, with age, and with the plate."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([40, 80, 150, 400, 1_000]))
    risk = rng.normal(size=n)
    age = np.clip(60 + 6 * risk + rng.normal(0, 9, n), 20, 95).round().astype(int)
    plate = rng.permutation(n) // int(rng.choice([8, 12, 48]))
    spelling = str(rng.choice(["S{}", "{}", "P-{:04}_T", "lab.{}.a"]))
    ids = [spelling.format(i + 10_000) for i in range(n)]
    sheet = pd.DataFrame(
        {
            "sample": ids,
            str(rng.choice(["age", "Alter"])): age,
            "sex": rng.choice(["F", "M"], n),
            "height": rng.normal(170, 8, n).round(),
            "nodes": rng.negative_binomial(0.5, 0.15, n),
            "er_percent": rng.choice([0, 10, 50, 80, 90, 95, 99, 100], n),
            "pgr": rng.lognormal(4, 1.5, n).round(),
            "copy_number": rng.integers(-2, 3, n),
            "KRAS": 1 * (risk + rng.normal(size=n) > 0.3),
            "grade": np.digitize(risk + rng.normal(size=n), [-1, 1]) + 1,
            "organ": rng.choice(ORGANS, n),
            "postcode": [f"AB{k}" for k in rng.integers(max(n // 3, 15), size=n)],
            "plate": [f"P{k}" for k in plate],
            "enrolled": (np.datetime64("2020-01-01") + rng.integers(90, size=n)).astype(str),
        }
    )
    options = _outcome(rng, sheet, risk)
    kind = str(rng.choice(["table", "table", "counts", "beta", "rpkm"]))
    width = int(rng.choice([3, 20, 120] if kind == "table" else [60, 400]))
    signal = np.column_stack([risk, (age - 60) / 10]) @ rng.normal(0, 0.5, (2, width))
    z = signal + rng.normal(0, 0.5, (plate.max() + 1, width))[plate] + rng.normal(size=(n, width))
    counts = rng.poisson(np.exp(z + rng.uniform(0, 5, width)))
    if kind == "table":
        values = [z.round(1), np.exp(z + 3).round(2), counts][rng.integers(3)]
        table = sheet.join(pd.DataFrame(values).add_prefix("m"))
        return table, options | {"assay": "table"}
    values = {"counts": counts, "beta": 1 / (1 + np.exp(-z)), "rpkm": np.exp(z + 2).round(2)}[kind]
    matrix = pd.DataFrame(values.T, pd.Index([f"g{j}" for j in range(width)], name="gene"), ids)
    return matrix, options | {"samples": sheet, "assay": kind, "orientation": "features"}


def _outcome(rng, sheet, risk):
    n = len(risk)
    if rng.random() < 0.5:
        cuts = [[0], [0.7], [-0.5, 0.5]][rng.integers(3)]
        classes = np.digitize(risk + rng.normal(0, 0.5, n), cuts)
        sheet["status"] = np.array(["Normal", "Tumor", "Benign"])[classes]
        return {"label": "status"}
    death = rng.exponential(2_000 * np.exp(-risk))
    close = [np.full(n, 1_826), rng.uniform(1_800, 1_860, n), rng.uniform(200, 4_000, n)]
    last = close[rng.integers(3)]
    sheet["time"] = np.ceil(np.minimum(death, last) / rng.choice([1, 30.4]))
    sheet["event"] = 1 * (death < last)
    return {"time": "time", "event": "event"}


def fault(seed):
    """What preparation did wrong, if anything."""
    data, keywords = clean_cohort(seed)
    options = ScanOptions(**keywords)
    try:
        cohort = io.load(data, options)
        prepared = prepare(cohort, kind_named(options).read(cohort.sheet_only(), options), options)
    except InputError as error:
        return f"stopped: {error}"
    if prepared.grouped_by:
        return f"grouped by {prepared.grouped_by}"
    dropped = [n.message for n in prepared.notices if n.code in ("follow-up", "identifier")]
    if dropped or prepared.data.excluded:
        return f"dropped {dropped} {prepared.data.excluded}"
    return None


@pytest.mark.parametrize("seed", range(12))
def test_a_clean_cohort_is_neither_stopped_nor_grouped(seed):
    assert fault(seed) is None


if __name__ == "__main__":
    faults = {seed: found for seed in range(int(sys.argv[1])) if (found := fault(seed))}
    print(f"{len(faults)} of {sys.argv[1]} cohorts: {faults}")
