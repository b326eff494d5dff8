"""What training guards against is guarded against in validate and recalibrate too."""

import numpy as np
import pandas as pd
import pytest
from support import codes

import panelsmith as ps

QUICK = {"permutations": 0, "repeats": 1, "folds": 3}
COMMANDS = {
    "validate": ps.validate,
    "refit": lambda *given, **options: ps.recalibrate(*given, **options, **QUICK),
    "kept weights": lambda *given, **options: ps.recalibrate(
        *given, keep_weights=True, **options, **QUICK
    ),
}
every_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


def proteins(seed, effect, n=200):
    rng = np.random.default_rng(seed)
    case = np.arange(n) % 2
    amounts = 2 ** rng.normal(5 + effect * case[:, None], 1.5, (n, 6))
    ids = pd.Index([f"site{seed}-x{k:03}" for k in range(n)], name="sample")
    table = pd.DataFrame(amounts.round(2), ids, [f"P{k}" for k in range(6)])
    return table.assign(status=np.where(case, "cancer", "healthy"))


@pytest.fixture(scope="module")
def model():
    return ps.classify(proteins(0, 1), label="status", assay="intensity", model="ridge", **QUICK)


@every_command
@pytest.mark.parametrize(("sign", "cases", "controls"), [("<", 40, 4), (">", 500, 25)])
def test_detection_limits_that_go_with_the_outcome_earn_nothing(
    model, command, sign, cases, controls
):
    noise = proteins(1, 0)
    amounts = noise.drop(columns="status")
    limit = np.where(noise["status"] == "cancer", cases, controls)[:, None]
    beyond = amounts < limit if sign == "<" else amounts > limit
    cells = amounts.astype(object).mask(beyond, np.char.add(sign, limit.astype(str)).repeat(6, 1))
    found = command(model, cells.join(noise["status"]), label="status", assay="intensity")
    assert found.metrics["auc"].value < 0.6
    scored = model.model.predict(cells, assay="intensity")["probability_cancer"]
    assert scored[1::2].median() > scored[::2].quantile(0.75)  # what the limits alone would give


def test_one_limit_for_all_samples_changes_no_score(model):
    new = proteins(1, 1)
    new = new.assign(P0=new["P0"].astype(object).mask(new["P0"] < 10, "<10"))
    found = ps.validate(model, new, label="status", assay="intensity")
    expected = model.model.predict(new, assay="intensity")["probability_cancer"]
    assert found.predictions["probability_cancer"].tolist() == expected.tolist()
    assert "levelled" not in codes(found)
