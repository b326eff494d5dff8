"""Several studies that keep their samples, outcomes and values in their own ways."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import panelsmith as ps
from panelsmith import io
from panelsmith.errors import InputError
from panelsmith.options.reading import Reading

QUICK = {"permutations": 0, "max_panel": 2}
GENES = [f"GENE{k}" for k in range(12)]
MONTH = 365.25 / 12


def study(seed, prefix=None, n=40):
    """A simulated study of log expression, with follow-up in months and a label."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(len(GENES), n))
    ids = pd.Index([f"{prefix or f'lab{seed}'}-{k}" for k in range(n)], name="sample")
    sheet = {
        "time": (rng.exponential(20 * np.exp(-z[0])) + 1).round(1),
        "event": 1 * (rng.random(n) < 0.8),
        "status": np.where(z[0] + rng.normal(0, 0.5, n) > 0, "Tumor", "Normal"),
    }
    values = pd.DataFrame(8 + z + np.arange(len(GENES))[:, None] / 3, GENES, ids)
    return ps.read(values, samples=pd.DataFrame(sheet, ids).reset_index(), assay="log")


def with_sheet(cohort, **columns):
    return replace(
        cohort, samples=pd.DataFrame(columns, cohort.samples.index).astype(str).astype(object)
    )


def timed(cohort, name, factor=1.0, status="event"):
    time = cohort.samples["time"].astype(float) * factor
    return with_sheet(cohort, **{name: time, status: cohort.samples["event"]})


def times(result):
    return result.predictions.set_index("sample")["time"].sort_index().to_numpy()


@pytest.fixture(scope="module")
def months():
    cohorts = [study(1), study(2), study(3)]
    return pd.concat([each.samples["time"] for each in cohorts]).astype(float).sort_index()


def test_units_in_the_columns_names_are_converted(months):
    data = [
        timed(study(1), "OS_MONTHS", status="OS_STATUS"),
        timed(study(2), "os_days", MONTH, status="OS"),
        timed(study(3), "OS.weeks", MONTH / 7, status="os_event"),
    ]
    result = ps.survival(data, endpoint="OS", **QUICK)
    assert result.time_unit == "months"
    np.testing.assert_allclose(times(result), months)


def test_a_renamed_column_keeps_the_unit_of_its_name(months):
    data = [timed(study(1), "fu_mo"), timed(study(2), "fu_days", MONTH), timed(study(3), "fu_mo")]
    rename = ["fu_mo=time", "fu_days=time"]
    result = ps.survival(
        data, rename=rename, time="time", event="event", time_unit="years", **QUICK
    )
    np.testing.assert_allclose(times(result), months / 12)


@pytest.mark.parametrize("one_file", [False, True])
def test_unstated_units_are_asked_about_and_the_answer_works(months, one_file):
    data = [study(1), timed(study(2), "time", 1 / 12), study(3)]
    if one_file:
        data = ps.read(data).to_anndata()
    outcome = {"time": "time", "event": "event"} | QUICK
    with pytest.raises(InputError, match="--time-unit study1=UNIT,study2=UNIT,study3=UNIT"):
        ps.survival(data, **outcome)
    with pytest.raises(InputError, match="names the study 'study9'"):
        ps.survival(data, time_unit="study9=days", **outcome)
    np.testing.assert_allclose(
        times(ps.survival(data, time_unit="months,study2=Years", **outcome)), months
    )
    assert ps.survival(data, time_unit="same", **outcome).time_unit is None


def test_a_study_of_unknown_unit_beside_two_units_is_asked_about():
    data = [study(1), study(2), study(3)]
    with pytest.raises(InputError, match="--time-unit study3=UNIT"):
        ps.survival(data, time="time", event="event", time_unit="study1=days,study2=weeks")


@pytest.mark.parametrize(("event", "others"), [("DOD", ["NED", "AWD"]), ("2", ["1", "1"])])
def test_the_statuses_that_are_events_can_be_named(event, others):
    cohort = study(1)
    died = cohort.samples["event"] == "1"
    coded = with_sheet(cohort, time=cohort.samples["time"], fate=np.where(died, event, others * 20))
    result = ps.survival(
        coded, time="time", event="fate", event_value=event.lower(), repeats=1, **QUICK
    )
    assert result.data.n_events == died.sum()
    with pytest.raises(InputError, match="'dead' is not a value of 'fate'"):
        ps.survival(coded, time="time", event="fate", event_value="dead")


def test_files_of_one_name_are_named_by_their_folders(tmp_path):
    paths = [tmp_path / name / "raw" / "expression.h5ad" for name in ("oslo", "lund")]
    paths.append(tmp_path / "turku.h5ad")
    for seed, path in enumerate(paths):
        ps.convert(study(seed), out=path)
    assert list(ps.read(paths).samples["study"].unique()) == ["oslo", "lund", "turku"]


def test_patients_who_are_numbered_alike_are_asked_about():
    data = [
        with_sheet(each, status=each.samples["status"], patient=range(40))
        for each in (study(1), study(2))
    ]
    with pytest.raises(InputError, match="--shared-ids different"):
        ps.classify(data, label="status", **QUICK)
    assert ps.classify(data, label="status", shared_ids="different", **QUICK).data.n_groups == 80


@pytest.mark.parametrize(
    ("prefix", "shared_ids", "n_groups"),
    [("s", None, 80), ("s", "same", 40), ("GSM7", None, 40), ("GSM7", "different", 80)],
)
def test_samples_of_one_name_are_one_patient_if_said_or_an_accession(prefix, shared_ids, n_groups):
    data = [study(1, prefix), study(2, prefix)]
    assert ps.scan(data, label="status", shared_ids=shared_ids).data.n_groups == n_groups


def test_cohorts_that_are_read_apart_keep_their_features_and_ids_under_shared_rules():
    first = study(1, "s")
    second = study(2, "s").subset(features=GENES[:5])
    second = with_sheet(second, status=second.samples["status"].replace("Tumor", "cancer"))
    rules = Reading(where="a:event=1", merge="status:Tumor=cancer")
    cohorts = io.load_each({"a": first, "b": second}, rules)
    assert [len(each.features) for each in cohorts.values()] == [12, 5]
    assert list(cohorts["a"].samples.index) == list(first.samples.query("event == '1'").index)
    assert {each.reason for each in cohorts["a"].excluded} == {"--where a:event=1"}
    assert list(cohorts["b"].samples["status"]) == list(study(2).samples["status"])


def test_a_logged_study_joins_counts_and_intensities_each_on_its_own_log_scale():
    logged, second, third = (study(seed) for seed in (1, 2, 3))
    intensities = replace(second, values=np.exp2(second.values), assay="intensity")
    counts = replace(third, values=np.exp2(third.values).round(), assay="counts")
    cohort = ps.read([logged, intensities, counts])
    per_million = np.log2(1e6 * counts.values / counts.values.sum(axis=0) + 1)
    assert cohort.assay == "log"
    expected = np.hstack([logged.values, second.values, per_million])
    np.testing.assert_allclose(cohort.values, expected, rtol=1e-5)
    with pytest.raises(InputError, match="differ in assay"):
        ps.read([logged, replace(second, assay="ct")])
