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


def clinic(seed, n=200):
    """Age and a flag that each go a little with relapse."""
    rng = np.random.default_rng(seed)
    case = np.arange(n) % 2
    table = proteins(seed, 0.5, n).drop(columns=["P2", "P3", "P4", "P5"])
    flags = {name: 1 * (rng.random(n) < 0.3 + 0.3 * case) for name in ("smoker", "diabetic")}
    return table.assign(**flags)


@every_command
@pytest.mark.parametrize("column", ["smoker", "diabetic"], ids=["a marker", "a covariate"])
def test_a_column_that_copies_the_outcome_in_the_new_cohort_is_asked_about(command, column):
    model = ps.classify(clinic(0), label="status", covariates="diabetic", model="ridge", **QUICK)
    new = clinic(1)
    assert command(model, new, label="status").data.n_samples == 200
    copied = new.assign(**{column: 1 * (new["status"] == "cancer")})
    with pytest.raises(ps.InputError, match=f"'{column}'.*copy of.*--keep {column}"):
        command(model, copied, label="status")


def cancers(seed, n=240):
    """Plates shift a protein each, and hold most of one type; no protein differs between types."""
    rng = np.random.default_rng(seed)
    table = proteins(seed, 3, n)
    case = (table["status"] == "cancer").to_numpy()
    kind = rng.integers(3, size=n)
    plate = np.where(case & (rng.random(n) < 0.8), kind, rng.integers(3, size=n))
    table.iloc[:, :3] *= np.where(plate[:, None] == np.arange(3), 200, 1)
    status = np.where(case, np.array(["lung", "colon", "liver"])[kind], "healthy")
    return table.assign(status=status, run=[f"run{k}" for k in plate])


@pytest.mark.parametrize(("column", "options"), [("run", {"batch": "run"}), ("plate", {})])
def test_an_origin_is_not_credited_for_the_plate(column, options):
    first = cancers(0).drop(columns="run")
    given = {"label": "status", "assay": "intensity"}
    model = ps.classify(first, negative="healthy", origin=True, model="ridge", **given, **QUICK)
    new = cancers(1).rename(columns={"run": column})
    pooled = ps.validate(model, new, batch="none", **given)
    within = ps.validate(model, new, **options, **given)
    assert pooled.metrics["origin_accuracy"].value > 0.7
    assert within.metrics["origin_accuracy"].low < 1 / 3


@pytest.mark.parametrize("command", ["validate", "kept weights"])
def test_samples_without_a_call_are_counted_and_too_many_stop_the_run(model, command):
    def run(n_empty, **options):
        new = proteins(1, 1)
        new.iloc[:n_empty, :3] = np.nan
        return COMMANDS[command](model, new, label="status", assay="intensity", **options)

    assert "190 of 200 samples were analysed. Left out: no call (10)." in repr(run(10))
    with pytest.raises(ps.InputError, match=r"60 of 200 samples.*'P\d'.*--allow-exclusions"):
        run(60)
    assert run(60, allow_exclusions=True).data.n_samples == 140


@every_command
def test_samples_without_an_outcome_are_counted(model, command):
    new = proteins(1, 1)
    new.iloc[:4, -1] = None
    found = command(model, new, label="status", assay="intensity")
    assert "196 of 200 samples were analysed" in repr(found)
