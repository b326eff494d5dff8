"""Clean cohorts of mixed shapes, all simulated, are neither stopped nor grouped.

benchmarks/stops.py runs 200 of them.
"""

import numpy as np
import pandas as pd
import pytest

from panelsmith import InputError, io
from panelsmith.options.commands import ClassifyOptions, RegressOptions, SurvivalOptions
from panelsmith.outcomes.registry import kind_named
from panelsmith.prepare.stages import prepare

COMMANDS = {"label": ClassifyOptions, "time": SurvivalOptions, "target": RegressOptions}
ORGANS = ["lung", "colon", "breast", "liver", "ovary", "skin", "kidney", "brain", "bone"]
ORGANS += ["stomach", "thyroid", "bladder", "pancreas", "prostate"]

STRONG = [
    ("stage", ["I", "II", "III", "IV"]),
    ("ECOG", [0, 1]),
    ("Smoking history", ["never", "former", "current"]),
    ("pN", ["N0", "N1", "N2"]),
    ("histology", ["adeno", "squamous", "small cell"]),
    ("ER status", ["Positive", "Negative"]),
    ("TP53", [0, 1]),
]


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
    # One strong baseline category, and two weak or idle ones under names that say nothing.
    name, levels = STRONG[seed % len(STRONG)]
    cuts = np.linspace(-1, 1, len(levels) + 1)[1:-1]
    sheet[name] = np.array(levels)[np.digitize(risk + rng.normal(0, 0.7, n), cuts)]
    sheet["v1"] = 1 * (0.15 * risk + rng.normal(size=n) > 0)
    sheet["v2"] = rng.choice(["a", "b", "c", "d"], n, p=[0.8, 0.12, 0.05, 0.03])
    options = _outcome(rng, sheet, risk, rare=n >= 400 and seed % 2 == 0)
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


def _outcome(rng, sheet, risk, rare):
    """Classes, an amount or survival. Of a ``rare`` outcome, a twentieth are cases."""
    n = len(risk)
    kind = rng.random()
    if kind < 0.4:
        cuts = [1.85] if rare else [[0], [0.7], [-0.5, 0.5]][rng.integers(3)]
        classes = np.digitize(risk + rng.normal(0, 0.5, n), cuts)
        sheet["status"] = np.array(["Normal", "Tumor", "Benign"])[classes]
        return {"label": "status"}
    if kind < 0.55:
        sheet["purity"] = np.exp(risk + rng.normal(0, 0.5, n)).round(3)
        return {"target": "purity"}
    death = rng.exponential((60_000 if rare else 2_000) * np.exp(-risk))
    close = [np.full(n, 1_826), rng.uniform(1_800, 1_860, n), rng.uniform(200, 4_000, n)]
    last = close[rng.integers(3)]
    sheet["time"] = np.ceil(np.minimum(death, last) / rng.choice([1, 30.4]))
    sheet["event"] = 1 * (death < last)
    if kind < 0.85:
        return {"time": "time", "event": "event"}
    sheet["event"] *= rng.choice([1, 2], n, p=[0.7, 0.3])
    return {"time": "time", "event": "event", "competing": 2}


def fault(seed):
    """What preparation did wrong, if anything."""
    data, keywords = clean_cohort(seed)
    options = COMMANDS[next(iter(keywords))](**keywords)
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


@pytest.mark.parametrize("seed", range(14))
def test_a_clean_cohort_is_neither_stopped_nor_grouped(seed):
    assert fault(seed) is None
