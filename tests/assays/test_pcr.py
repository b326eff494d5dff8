"""Cycles and copies as a laboratory has them: negatives, replicate wells and the control."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import codes

import panelsmith as ps
from panelsmith import simulate
from panelsmith.errors import InputError
from panelsmith.report import render

REGIONS = [f"chr1:{start}-{start + 99}" for start in range(1_001, 6_001, 1_000)]
PROBES = [f"cg{90_000_000 + j}" for j in range(5)]
GENES = ["SEPT9", "SHOX2", "BCAT1", "IKZF1", "SDC2"]
QUICK = {"label": "status", "permutations": 0, "repeats": 1, "jobs": 1}
SCREENING = QUICK | {"threshold": "specificity:0.98"}
NONE = "Undetermined"


def tissue_model(markers):
    """A panel of five markers of methylation, which every PCR here measures."""
    rng = np.random.default_rng(0)
    tumour = np.arange(40) % 2
    betas = 0.05 + 0.5 * tumour * (rng.random((5, 40)) < 0.7) + 0.02 * rng.random((5, 40))
    table = pd.DataFrame(betas.T, columns=markers).assign(
        status=np.where(tumour, "Tumor", "Normal")
    )
    table.index = pd.Index([f"T{i}" for i in range(40)], name="sample")
    return ps.classify(table, assay="beta", model="ridge", folds=3, **QUICK).model


@pytest.fixture(scope="module")
def of_tissue():
    return tissue_model(REGIONS)


@pytest.fixture(scope="module")
def fitted(of_tissue):
    """The panel on 500 plasmas, by (cycles, reference)."""
    return {
        (cycles, reference): ps.recalibrate(
            of_tissue, simulate.pcr(500, REGIONS, cycles=cycles), reference=reference, **SCREENING
        )
        for cycles in (True, False)
        for reference in ("ACTB", None)
    }


EVERY_FIT = pytest.mark.parametrize(
    "kind",
    [(cycles, reference) for cycles in (True, False) for reference in ("ACTB", None)],
    ids=str,
)


def plate(rows, markers=REGIONS):
    table = pd.DataFrame.from_dict(rows, orient="index", columns=[*markers, "ACTB"])
    return table.rename_axis("sample")


def calls(model, table, **options):
    return model.predict(table, **options).set_index("sample")


@EVERY_FIT
def test_nobody_is_dropped_and_the_test_does_as_two_copies_in_all_do(fitted, kind):
    result = fitted[kind]
    assert result.record.data.assay == ("ct" if kind[0] else "copies")
    assert result.record.data.n_samples == 500
    assert not codes(result)
    counted = simulate.pcr(3_000, REGIONS, seed=1)
    by_rule = counted[REGIONS].sum(axis=1) >= 2
    tumour = counted["status"] == "Tumor"
    new = simulate.pcr(3_000, REGIONS, cycles=kind[0], seed=1)
    found = ps.validate(result.model, new, label="status", jobs=1).record
    assert found.data.n_samples >= 2_990
    assert not found.adapted
    assert found.metrics["sensitivity"].value >= by_rule[tumour].mean() - 0.03
    assert found.metrics["specificity"].value >= 1 - by_rule[~tumour].mean() - 0.03


@EVERY_FIT
def test_a_blank_is_negative_whatever_the_control_and_a_failed_control_is_no_call(fitted, kind):
    if kind[0]:
        blank, strong, one, inputs = NONE, 24, 30, [24.5, 27.5, 30.2, 33, NONE]
    else:
        blank, strong, one, inputs = 0, 20_000, 300, [15_000, 2_000, 300, 40, 0]
    rows = {f"blank{k}": [blank] * 5 + [each] for k, each in enumerate(inputs)}
    rows |= {"strong": [strong] * 5 + [inputs[0]], "one": [one] + [blank] * 4 + [inputs[1]]}
    found = calls(fitted[kind].model, plate(rows))
    assert found["call"].tolist() == ["Normal"] * 3 + ["no call"] * 2 + ["Tumor"] * 2
    assert found["probability_Tumor"][:3].nunique() == 1
    assert found["flag"]["blank3"].startswith("too little input: the reference ('ACTB') has")
    assert found["flag"]["blank4"] == "the reference ('ACTB') did not amplify"
    assert found["flag"].drop(["blank3", "blank4"]).isna().all()
    for name, row in rows.items():
        alone = calls(fitted[kind].model, plate({name: row}))
        assert_allclose(alone["probability_Tumor"], found["probability_Tumor"][name])


@EVERY_FIT
def test_a_file_of_negatives_or_of_strong_positives_is_no_other_scale(fitted, kind):
    model = fitted[kind].model
    blank, strong, control = (NONE, 25.2, 24.9) if kind[0] else (0, 9_000, 12_000)
    for value, call in [(blank, "Normal"), (strong, "Tumor")]:
        found = model.predict(plate({f"P{k}": [value] * 5 + [control] for k in range(30)}))
        assert set(found["call"]) == {call}
        assert not found.attrs["warnings"]
    with pytest.raises(InputError, match=r"read against zero.*Use recalibrate"):
        ps.adapt(model, simulate.pcr(60, REGIONS, cycles=kind[0], seed=2))


@pytest.mark.parametrize(
    "spelling",
    ["N/A", "NaN", "", "-", "No Cq", "ND", "negative", "not detected", "0", "40", ">45", "999"],
)
@pytest.mark.parametrize("turned", [False, True])
def test_no_amplification_has_many_spellings(fitted, spelling, turned, tmp_path):
    new = simulate.pcr(60, REGIONS, cycles=True, seed=3).drop(columns="status")
    respelled = new.mask(new == NONE, spelling)
    (respelled.T.rename_axis("target") if turned else respelled).to_csv(tmp_path / "plate.csv")
    assert ps.read(tmp_path / "plate.csv").assay == "ct"
    for reference in ("ACTB", None):
        model = fitted[True, reference].model
        pd.testing.assert_frame_equal(model.predict(tmp_path / "plate.csv"), model.predict(new))


def test_training_on_empty_cells_is_training_on_undetermined(fitted, of_tissue):
    table = simulate.pcr(500, REGIONS, cycles=True)
    table = table.mask(table == NONE, "N/A")
    result = ps.recalibrate(of_tissue, table, reference="ACTB", **SCREENING)
    assert result.model.frozen.scorer == fitted[True, "ACTB"].model.frozen.scorer
    assert codes(result) == {"no-amplification"}


def test_a_stray_gap_is_a_well_that_was_not_run():
    worded = simulate.pcr(60, REGIONS, cycles=True).drop(columns="status")
    plentiful = pd.DataFrame(
        np.random.default_rng(0).normal(24, 1, (60, 6)), worded.index, worded.columns
    )
    for table in (worded, plentiful):
        table.iloc[4, 2] = None
        assert np.argwhere(np.isnan(ps.read(table, assay="ct").values)).tolist() == [[2, 4]]


@pytest.mark.parametrize("markers", [PROBES, GENES], ids=["probes", "genes"])
@pytest.mark.parametrize("cycles", [True, False])
def test_the_reference_may_be_any_column_of_a_table(markers, cycles):
    table = simulate.pcr(150, markers, cycles=cycles).rename(columns={"ACTB": "EFEMP2"})
    table["age"] = np.arange(150) % 40 + 40
    table.iloc[0, 6] = NONE if cycles else 0
    result = ps.recalibrate(tissue_model(markers), table, reference="efemp2", folds=3, **QUICK)
    assert result.record.data.assay == ("ct" if cycles else "copies")
    ((sample, reason),) = ((each.sample, each.reason) for each in result.record.data.excluded)
    assert (sample, reason) == (
        table.index[0],
        "the reference ('EFEMP2') failed, or was far too low",
    )
    assert result.model.predict(table)["call"].eq("no call").tolist() == [True] + [False] * 149


@pytest.mark.parametrize("markers", [REGIONS, GENES], ids=["regions", "genes"])
def test_droplets_without_a_control_are_no_library(markers):
    table = simulate.pcr(150, markers).drop(columns="ACTB")
    data = ps.recalibrate(tissue_model(markers), table, folds=3, **QUICK).record.data
    assert (data.assay, data.n_samples) == ("copies", 150)


def test_a_control_that_was_only_found_by_name_may_be_left_out(fitted, of_tissue):
    new = simulate.pcr(20, REGIONS, seed=1)
    found = fitted[False, None].model.predict(new.drop(columns="ACTB"))
    assert [each.code for each in found.attrs["warnings"]] == ["no-control"]
    table = simulate.pcr(150, REGIONS)
    without = ps.recalibrate(of_tissue, table, reference="none", folds=3, **QUICK)
    assert "no call" not in set(without.model.predict(new.assign(ACTB=0))["call"])


def test_another_laboratorys_input_is_learned_with_its_cut_off(fitted, tmp_path):
    fitted[True, "ACTB"].model.save(tmp_path / "model.json")
    model = ps.load_model(tmp_path / "model.json")
    later = simulate.pcr(150, REGIONS, cycles=True, seed=4)
    later[[*REGIONS, "ACTB"]] = later[[*REGIONS, "ACTB"]].map(
        lambda ct: ct if ct == NONE else ct + 4
    )
    assert model.predict(later)["call"].eq("no call").mean() > 0.4
    assert "no call" not in set(model.predict(later, allow_shift=True)["call"])
    again = ps.recalibrate(model, later, keep_weights=True, label="status", folds=3, permutations=0)
    assert again.record.data.n_samples == 150
    assert again.model.predict(later)["call"].eq("no call").mean() < 0.02


def test_cycles_and_copies_are_not_taken_for_each_other(fitted):
    for cycles in (True, False):
        with pytest.raises(InputError, match="The model takes"):
            fitted[cycles, None].model.predict(simulate.pcr(40, REGIONS, cycles=not cycles, seed=1))


def auc_of_two_plates(rng):
    """Noise, where the tumours' plate was run for 35 cycles and the others' for 38."""
    cycles = rng.normal(36, 2, (200, 3)).round(2)
    tumour = np.arange(200) % 2 == 1
    run = np.where(tumour, 35, 38)[:, None]
    cells = np.where(cycles > run, np.char.mod(">%d", run), cycles.astype(str))
    table = pd.DataFrame(cells, columns=GENES[:3]).assign(ACTB=rng.normal(25, 1, 200).round(2))
    table = table.assign(status=np.where(tumour, "Tumor", "Normal"), sample=np.arange(200))
    return ps.classify(table, reference="ACTB", **QUICK).record.metrics["auc"].value


def test_plates_that_ran_for_fewer_cycles_are_no_signal():
    aucs = [auc_of_two_plates(np.random.default_rng(seed)) for seed in range(5)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


WELLS = [
    ("K1", "A", [24.5, 25.5, 25.0]),
    ("K1", "B", [NONE, 37.0, 38.0]),
    ("K2", "A", [26.25, 26.25, 26.25]),
    ("K2", "B", [NONE, NONE, NONE]),
]


@pytest.mark.parametrize("blank", [NONE, "0"])
@pytest.mark.parametrize("layout", ["long", "numbered", "rows", "columns"])
def test_replicate_wells_give_the_mean_of_those_that_amplified(layout, blank, tmp_path):
    rows = [(s, t, k + 1, ct) for s, t, wells in WELLS for k, ct in enumerate(wells)]
    long = pd.DataFrame(rows, columns=["Sample", "Target", "Replicate", "Ct"]).replace(NONE, blank)
    wide = long.pivot(index=["Sample", "Replicate"], columns="Target", values="Ct")
    across = wide.unstack()
    across.columns = [f"{target}_rep{k}" for target, k in across.columns]
    tables = {
        "long": long.drop(columns="Replicate"),
        "numbered": long,
        "rows": wide.reset_index(),
        "columns": across.reset_index(),
    }
    tables[layout].to_csv(tmp_path / "run.csv", index=False)
    cohort = ps.read(tmp_path / "run.csv", assay="ct" if layout in ("rows", "columns") else None)
    assert cohort.assay == "ct"
    assert (list(cohort.samples.index), list(cohort.features.index)) == (["K1", "K2"], ["A", "B"])
    assert_allclose(cohort.values, [[25, 26.25], [37.5, 37.5]], rtol=1e-6)
    assert cohort.features["detection_limits"]["B"].startswith(">~")


def test_a_patients_visits_are_no_replicate_wells():
    rows = [(s, t, visit, 25.5 + k) for s, t, _ in WELLS for k, visit in enumerate(["pre", "post"])]
    long = pd.DataFrame(rows, columns=["Sample", "Target", "Visit", "Ct"])
    with pytest.raises(InputError, match="Sample\\+Visit"):
        ps.read(long)
    wide = long.pivot(index=["Sample", "Visit"], columns="Target", values="Ct").reset_index()
    assert len(ps.read(wide, assay="ct").samples) == 4


def test_a_droplet_readers_wells_give_their_mean(tmp_path):
    wells = ["K1,A,3", "K1,A,0", "K1,ACTB,900", "K2,A,0", "K2,ACTB,700", "NTC,A,0"]
    lines = [f"A{k:02},{well},15000" for k, well in enumerate(wells)]
    header = "Well,Sample,Target,Positives,AcceptedDroplets"
    (tmp_path / "run.csv").write_text("\n".join([header, *lines, ""]))
    cohort = ps.read(tmp_path / "run.csv")
    assert cohort.assay == "copies"
    assert cohort.values.tolist() == [[1.5, 0], [900, 700]]


@EVERY_FIT
def test_the_report_alone_lets_a_technician_repeat_every_call(fitted, kind):
    report = render(fitted[kind].record)
    page = html.unescape(report.html)
    [table] = (each for each in report.tables if each.title == "Values of the markers")
    of_negatives = np.array([float(row[1]) for row in table.rows])
    markers = [row[0] for row in table.rows]
    new = simulate.pcr(400, REGIONS, cycles=kind[0], seed=5)
    new.iloc[0, -1] = 36.0 if kind[0] else 3
    wells = new[markers].mask(new[markers] == NONE, np.inf).to_numpy(float)
    control = new[["ACTB"]].to_numpy(float)
    if kind[0]:
        assert ("A marker's value is its Ct minus the Ct of ACTB." in page) == bool(kind[1])
        values = np.minimum(wells - control if kind[1] else wells, of_negatives)
        valid = control <= float(re.search(r"or has a Ct above ([\d.]+\d)", page)[1])
    else:
        assert ("log2(1000 * copies / copies of ACTB + 1)" in page) == bool(kind[1])
        values = np.log2((1000 * wells / control if kind[1] else wells) + 1)
        valid = control >= float(re.search(r"or has under ([\d.]+) copies", page)[1])
    formula = fitted[kind].formula
    assert formula in page
    log_odds = float(formula.split(" = ")[1].split()[0])
    for sign, weight, marker in re.findall(r"([+-]) (\S+) \* \[(\S+)\]", formula):
        log_odds = log_odds + float(sign + weight) * values[:, markers.index(marker)]
    cut_off = float(re.search(r"its probability is above ([\d.]+)", page)[1])
    by_hand = np.where(1 / (1 + np.exp(-log_odds)) > cut_off, "Tumor", "Normal")
    by_hand = np.where(valid[:, 0], by_hand, "no call")
    assert set(by_hand) == {"Tumor", "Normal", "no call"}
    assert fitted[kind].model.predict(new)["call"].tolist() == by_hand.tolist()
