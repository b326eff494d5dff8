"""``validate --dilution``: hit rates and limits, against R's answers in tests/reference."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import classify, codes, survival
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith import simulate
from panelsmith.cli.commands import app

R = json.loads((Path(__file__).parents[1] / "reference" / "dilution.json").read_text())
MARKERS = ["cg90000001", "cg90000002"]
HIT, MISS = 0.6, 0.05  # betas


def betas(values, prefix):
    """Both markers at about these values."""
    jitter = np.random.default_rng(len(values)).uniform(0, 1e-3, (2, len(values)))
    ids = [f"{prefix}-{k:03}" for k in range(len(values))]
    return pd.DataFrame(np.array(values) + jitter, pd.Index(MARKERS, name="probe"), ids)


def sheet(data, **columns):
    return pd.DataFrame({"sample": data.columns, **columns})


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    data = betas(np.r_[rng.uniform(0.01, 0.2, 30), rng.uniform(0.18, 0.8, 30)], "patient")
    samples = sheet(data, status=["Normal"] * 30 + ["Tumor"] * 30)
    return classify(data, samples=samples, model="ridge").model


def series(levels, hits, n, blanks=R["blanks"], spelled=str):
    """Betas and a sheet in which so many of the ``n`` replicates of each level are hits."""
    values = [HIT if k < found else MISS for found in hits for k in range(n)]
    data = betas([*values, *blanks], "well")
    cells = [spelled(level) for level in [*np.repeat(levels, n).tolist(), *[0] * len(blanks)]]
    return data, sheet(data, amount=cells)


def validate(model, data, samples, **options):
    return ps.validate(model, data, samples=samples, dilution="amount", **options)


def of_r(number, **options):
    r = R["series"][number]
    return series(r["level"], r["hits"], r["n"][0], **options)


@pytest.mark.parametrize("number", range(len(R["series"])))
def test_hit_rates_and_the_limit_of_detection_equal_those_of_r(model, number):
    r = R["series"][number]
    result = validate(model, *of_r(number))
    assert list(result.hit_rates["level"]) == [0, *r["level"]]
    assert list(result.hit_rates["n_detected"]) == [0, *r["hits"]]
    found = result.dilution
    second = found.levels[2].hit_rate
    assert [second.low, second.high] == pytest.approx(r["exact"])
    assert [found.intercept, found.slope] == pytest.approx(r["coefficients"], rel=1e-6)
    assert list(vars(found.limit_of_detection).values()) == pytest.approx(r["limit"], rel=1e-6)
    assert not codes(result) - {"no-annotation"}


def test_the_limit_of_blank_is_the_blanks_95th_percentile(model):
    result = validate(model, *of_r(0))
    blanks = np.sort(result.predictions.query("level == 0")["probability_Tumor"])
    assert len(blanks) == 24  # so the rank is 0.5 + 0.95 * 24 = 23.3
    assert result.dilution.limit_of_blank == pytest.approx(0.7 * blanks[22] + 0.3 * blanks[23])


@pytest.mark.parametrize(
    ("spelled", "scale", "unit"),
    [
        (lambda level: f"{100 * level:g}%" if level else "Blank", 100, "%"),
        (lambda level: f"{level:.4f}".replace(".", ",") if level else "NTC", 1, ""),
        (lambda level: f"{1e4 * level:g} copies", 1e4, "copies"),
        (lambda level: f"1:{1 / level:,.0f}" if level else "water", 1, ""),
    ],
)
def test_levels_are_read_as_a_laboratory_writes_them(model, spelled, scale, unit):
    found = validate(model, *of_r(0, spelled=spelled)).dilution
    limit = scale * R["series"][0]["limit"][0]
    assert (found.limit_of_detection.value, found.unit) == (pytest.approx(limit, rel=1e-3), unit)
    assert found.levels[0].n == len(R["blanks"])


@pytest.mark.parametrize(
    ("spelled", "cause"),
    [
        (lambda level: "low" if level == 0.001 else level, "holds 'low'"),
        (lambda level: -level, "holds '-0.0001'"),
        (lambda level: f"{level} {'ng' if level > 0.002 else 'pg'}", "several units"),
    ],
)
def test_unclear_levels_are_refused(model, spelled, cause):
    with pytest.raises(ps.InputError, match=cause):
        validate(model, *of_r(0, spelled=spelled))


def test_a_label_of_one_class_or_of_two_gives_the_same_limit(model):
    data, samples = of_r(1)
    alone = validate(model, data, samples)
    one = validate(model, data, samples.assign(status="Tumor"), label="status")
    status = np.where(samples["amount"] == "0", "Normal", "Tumor")
    two = validate(model, data, samples.assign(status=status), label="status")
    assert alone.dilution == one.dilution == two.dilution
    assert two.metrics["specificity"].value == 1
    assert "limit of detection, with 95%" in repr(two)
    assert "hit-rate" in two.figures


@pytest.mark.parametrize(
    ("hits", "cause", "lowest"),
    [
        ([0, 0, 10, 10], "two levels at which only some", 100),
        ([0, 4, 10, 10], "two levels at which only some", 100),
        ([10, 10, 10, 10], "two levels at which only some", 1),
        ([10, 8, 3, 0], "not factors of dilution", None),
        ([5, 4, 5, 5], "hardly rises", None),
    ],
)
def test_no_limit_is_made_up_where_no_rising_curve_fits(model, hits, cause, lowest):
    result = validate(model, *series([1, 10, 100, 1000], hits, 10))
    assert result.dilution.limit_of_detection is None
    assert result.dilution.lowest_reliable == lowest
    assert cause in repr(result)


def test_doubtful_series_are_warned_of(model):
    levels = [1, 2, 4, 8]
    assert "extrapolated-limit" in codes(validate(model, *series(levels, [1, 3, 5, 7], 10)))
    assert "poor-probit-fit" in codes(validate(model, *series(levels, [0, 29, 12, 30], 30)))
    assert "few-blanks" in codes(validate(model, *of_r(0, blanks=[])))
    assert "positive-blanks" in codes(validate(model, *of_r(0, blanks=[MISS] * 17 + [HIT] * 3)))


def test_replicates_without_a_call_or_a_level_are_counted_apart(model):
    data, samples = of_r(1)
    data.iloc[:, :2] = np.nan
    samples.loc[2, "amount"] = None
    result = validate(model, data, samples)
    assert result.dilution.levels[1].n == 9
    assert len(result.data.excluded) == 3


def test_what_has_no_positive_call_or_no_classes_is_refused(model):
    data, samples = of_r(0)
    plates = {"a": data.iloc[:, ::2], "b": data.iloc[:, 1::2]}
    with pytest.raises(ps.InputError, match="one series at a time"):
        validate(model, plates, samples)
    cohort = simulate.survival(60, 20, event_rate=0.7)
    with pytest.raises(ps.InputError, match="a model of two classes"):
        ps.validate(survival(cohort), cohort, dilution="OS.time")
    with pytest.raises(ps.InputError, match="--subgroup needs a --label"):
        validate(model, *of_r(0), subgroup="amount")


def test_the_command_writes_a_report_that_opens_again(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, samples = of_r(1)
    data.to_csv("wells.csv")
    samples.to_csv("sheet.csv", index=False)
    model.save("model.json")
    words = "validate model.json wells.csv --samples sheet.csv --dilution Amount --out out"
    assert "18.6 (95% interval 10.6 to 32.5)" in CliRunner().invoke(app, words.split()).output
    assert Path("out/figures/hit-rate.svg").exists()
    again = ps.load_result("out")
    assert again.dilution == validate(model, data, samples).dilution
    assert list(again.hit_rates["n"]) == [24, *[12] * 6]


def test_a_series_on_any_scale_gets_the_calls_of_the_frozen_model(model):
    data, samples = of_r(1)
    data = data * 0.03 + 0.96
    status = np.where(samples["amount"] == "0", "Normal", "Tumor")
    frozen = model.predict(data, allow_shift=True).set_index("sample")["probability_Tumor"]
    assert ps.validate(model, data, samples=samples.assign(status=status), label="status").adapted
    for label in (None, "status"):
        found = validate(model, data, samples.assign(status=status), label=label)
        given = found.predictions.set_index("sample")["probability_Tumor"]
        assert given[frozen.index].tolist() == pytest.approx(frozen.tolist())
        assert "positive-blanks" in codes(found)


@pytest.mark.parametrize("false_copies", [0.025, 30], ids=["against zero", "plentiful"])
def test_a_well_with_too_little_input_is_no_miss(false_copies):
    table = simulate.pcr(150, cycles=True, false_copies=false_copies)
    model = classify(table, reference="ACTB", model="ridge").model
    wells = simulate.pcr(40, cycles=True, false_copies=false_copies, seed=1)
    wells = wells.assign(ACTB=[36.5] * 3 + [27.25] * 37, amount=[1, 10] * 20)
    found = ps.validate(model, wells, dilution="amount")
    assert list(found.hit_rates["n_no_call"]) == [2, 1]
