"""Batches, copies and detection limits are checked against everything that is modelled."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps

QUICK = {"permutations": 0, "repeats": 1, "folds": 3, "max_panel": 3}


def noise(n, seed=0, width=4):
    values = np.random.default_rng([seed, 99]).normal(size=(n, width))
    return pd.DataFrame(values, pd.Index([f"S{seed}-{k}" for k in range(n)], name="sample"))


def cancers(types, share_on_own_plate=0.85, n=360, seed=0):
    """Markers of cancer and of the plate, and none of the type. Controls are on every plate."""
    rng = np.random.default_rng(seed)
    kind = np.arange(n) % len(types)
    sick = np.arange(n) // len(types) % 3 > 0
    stray = ~sick | (rng.random(n) > share_on_own_plate)
    plate = np.where(stray, rng.integers(len(types), size=n), kind)
    table = noise(n, seed).add_prefix("m")
    table["m0"] += 4 * sick
    table["m1"] += 5 * plate
    status = np.where(sick, np.array(types)[kind], "Normal")
    return table.assign(status=status, plate=[f"P{k}" for k in plate])


def origin(table, **options):
    return ps.classify(table, label="status", negative="Normal", origin=True, **QUICK | options)


@pytest.mark.parametrize("types", [["Lung", "Colon"], ["Lung", "Colon", "Liver"]])
def test_the_origin_earns_nothing_from_the_plate(types):
    result = origin(cancers(types, 0.7), max_panel=None)
    assert result.metrics["origin_accuracy"].value == pytest.approx(1 / len(types), abs=0.1)
    assert result.origin.balanced_within == ["plate"]
    assert result.confounding is None  # detection may still be pooled
    assert not any(marker.feature.startswith("plate") for marker in result.origin.panel)


def test_an_origin_that_coincides_with_the_plate_stops_the_run():
    table = cancers(["Lung", "Colon"], 1.0, n=120)
    with pytest.raises(ps.InputError, match=r"origin .* coincides with 'plate'.*--batch none"):
        origin(table)
    pooled = origin(table, batch="none", exclude="plate", max_panel=None)
    assert pooled.metrics["origin_accuracy"].value > 0.9


def test_a_copy_of_the_origin_is_asked_about():
    table = cancers(["Lung", "Colon"], 0.0, n=120)
    status = table["status"]
    table["ward"] = np.where(status == "Normal", table["m2"] > 0, status == "Lung")
    with pytest.raises(ps.InputError, match=r"'ward': .* copy of the origin"):
        origin(table)


def competing(n=300, seed=0):
    rng = np.random.default_rng(seed)
    ends = rng.exponential([900, 900, 2_000], (n, 3))
    cause = (ends.argmin(axis=1) + 1) % 3
    return noise(n, seed).add_prefix("m").assign(days=ends.min(axis=1).round() + 1, cause=cause)


def incidence(table, **options):
    return ps.survival(table, time="days", event="cause", competing=2, **QUICK | options)


@pytest.mark.parametrize("words", [[0, 1], ["no", "yes"]])
def test_a_copy_of_the_competing_event_is_asked_about(words):
    table = competing()
    table["transplant"] = np.array(words)[1 * (table["cause"] == 2)]
    with pytest.raises(ps.InputError, match=r"competing event.*--exclude transplant"):
        incidence(table)
    with pytest.raises(ps.InputError, match=r"'transplant' duplicates .* competing event"):
        incidence(table, covariates="transplant")


def test_a_centre_that_goes_only_with_the_competing_event_is_a_batch():
    table = competing(600)
    rng = np.random.default_rng(1)
    recorded = rng.random(600) < 0.5
    table["centre"] = np.where(recorded, "A", "B")
    table.loc[~recorded & (table["cause"] == 2), "cause"] = 0
    table["m0"] += 4 * recorded
    result = incidence(table)
    assert result.confounding.columns == ["centre"]
    assert result.metrics["c_index"].value == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("column", ["centre", "study"])
def test_an_amount_is_judged_within_centres_that_go_with_it(column):
    place = np.arange(160) % 4
    table = noise(160).add_prefix("m").assign(sex=np.arange(160) // 4 % 2)
    table["amount"] = 6 * place + table.pop("m3")
    table["m0"] += 3 * place
    table[column] = [f"C{k}" for k in place]
    result = ps.regress(table, target="amount", **QUICK)
    assert result.confounding.n_comparable == 160
    assert result.metrics["r2"].value < 0.05


def test_a_covariate_that_is_the_amount_in_another_unit_is_refused():
    table = noise(60).add_prefix("m")
    table = table.assign(amount=np.exp(table["m3"]), logged=table.pop("m3"))
    with pytest.raises(ps.InputError, match="'logged' duplicates the outcome"):
        ps.regress(table, target="amount", covariates="logged", **QUICK)
