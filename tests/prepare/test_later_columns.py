"""Categories that predict the outcome suspiciously well are asked about, under any name."""

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps

N = 400
SURVIVAL = {"time": "months", "event": "died"}


def patients(seed=0):
    """A table with one weak marker, and the time at which each patient's disease returned."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=N)
    relapse = rng.exponential(40 * np.exp(-0.3 * marker))
    death = relapse + rng.exponential(10, N)
    end = np.minimum(death, rng.uniform(20, 90, N))
    table = pd.DataFrame({"m1": marker, "m2": rng.normal(size=N)})
    return table.assign(months=end.round(2), died=1 * (death == end)), relapse


def used(table, **options):
    return {name.partition("=")[0] for name in ps.scan(table, **options).table["feature"]}


@pytest.mark.parametrize(
    ("name", "words"), [("Benefit", [False, True]), ("Nutzen", ["nein", "ja"]), ("DCB", [1, 2])]
)
def test_a_category_that_alone_gives_most_of_the_lead_is_asked_about(name, words):
    table, relapse = patients()
    table[name] = np.array(words)[1 * (relapse > 12)]
    with pytest.raises(ps.InputError, match=f"--exclude {name}, or --keep {name}"):
        used(table, **SURVIVAL)
    assert used(table, exclude=name, **SURVIVAL) == {"m1", "m2"}
    assert used(table, keep=name, **SURVIVAL) == {"m1", "m2", name}


def test_the_event_of_another_endpoint_is_asked_about():
    table, relapse = patients()
    table["PFS (M)"] = np.minimum(relapse, table["months"]).round(2)
    table["Rec(1)"] = 1 * (relapse < table["months"])
    with pytest.raises(ps.InputError, match=r"--exclude 'Rec\(1\)'"):
        used(table, **SURVIVAL)


@pytest.mark.parametrize("options", [SURVIVAL, {"label": "died", "positive": 1}])
def test_a_level_that_decides_the_outcome_is_asked_about(options):
    table, _ = patients()
    table["m2"] += 3 * table["died"]  # so that the category adds next to nothing
    table["form"] = np.where((table["died"] == 1) & (np.arange(N) % 5 == 0), "next of kin", "own")
    with pytest.raises(ps.InputError, match=r"'next of kin' all but decides .*--exclude form"):
        used(table, **options)


def test_gdcs_type_of_consent_is_left_out():
    table, _ = patients()
    by_death = (table["died"] == 1) & (np.arange(N) % 20 == 0)
    table["cases.consent_type"] = np.where(by_death, "Consent by Death", "Informed Consent")
    assert used(table, **SURVIVAL) == {"m1", "m2"}


def test_a_band_of_the_amount_is_asked_about():
    table = patients()[0][["m1", "m2"]].assign(ic50=np.random.default_rng(1).normal(size=N))
    table["call"] = np.where(table["ic50"] < -0.8, "sensitive", "resistant")
    with pytest.raises(ps.InputError, match="--exclude call"):
        used(table, target="ic50")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ECOG", [0, 1]),
        ("Stadium", ["Stage IV", "Stage I"]),
        ("pN", ["N2", "N0"]),
        ("histology", ["small cell", "adeno"]),
        ("TP53", [1, 0]),
        ("braf_v600e", [1, 0]),
        ("v7", ["Mutant", "Wildtype"]),
    ],
)
def test_baseline_factors_and_mutation_calls_are_not_asked_about(name, words):
    table, relapse = patients()
    table[name] = np.array(words)[1 * (relapse > 12)]
    assert name in used(table, **SURVIVAL)


def test_a_category_that_adds_little_or_could_be_chance_is_not_asked_about():
    rng = np.random.default_rng(2)
    sick = np.arange(4_000) % 2
    table = pd.DataFrame({"status": sick, "m1": rng.normal(2 * sick)})
    table["v1"] = 1 * (rng.random(4_000) < 0.4 + 0.15 * sick)
    table["v2"] = np.where((sick == 1) & (np.arange(4_000) < 16), "rare", "usual")
    assert used(table, label="status", positive=1) == {"m1", "v1", "v2"}
