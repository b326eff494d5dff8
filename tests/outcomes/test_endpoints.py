import numpy as np
import pandas as pd
import pytest

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError, NotEstimableError
from panelsmith.options.survival import FollowUp
from panelsmith.outcomes.survival.endpoints import with_endpoint


def cohort(sheet):
    samples = pd.DataFrame(sheet).rename(index="s{}".format)
    values = np.arange(len(samples), dtype=np.float32)[None]
    return Cohort(values, samples, pd.DataFrame(index=["f"]), "table")


@pytest.mark.parametrize(
    ("sheet", "unit"),
    [
        ({"OS": ["1.0", "0.0"], "OS.time": ["12.0", "30"]}, "days"),
        ({"OS_STATUS": ["1:DECEASED", "0:LIVING"], "OS_MONTHS": ["12,0", "30"]}, "months"),
        ({"os event": ["Yes", " no"], "os time": ["12", "30"]}, None),
        ({"os": ["TRUE", "false"], "os_years": ["12", "30"]}, "years"),
        (
            {
                "demographic.vital_status": ["Dead", "Alive"],
                "demographic.days_to_death": ["12", "'--"],
                "diagnoses.days_to_last_follow_up": ["5", "20"],
                "follow_ups.days_to_follow_up": [None, "30"],
            },
            "days",
        ),
    ],
)
def test_usual_layouts_give_the_same_outcome(sheet, unit):
    _, outcome = with_endpoint(cohort(sheet), FollowUp(endpoint="OS"))
    assert (outcome.time.tolist(), outcome.event.tolist()) == ([12, 30], [True, False])
    assert (outcome.name, outcome.unit, outcome.columns) == ("OS", unit, tuple(sheet))


def test_unusable_samples_are_excluded_by_name_and_the_rest_stay_aligned():
    sheet = {
        "died": ["1", None, "1", "0", "0", "1", "0"],
        "Follow up": ["9", "4", None, None, "0", "-3", "7"],
    }
    kept, outcome = with_endpoint(cohort(sheet), FollowUp(time="follow_up", event="Died"))
    assert {e.sample: e.reason for e in kept.excluded} == {
        "s1": "no died status",
        "s2": "died event without a date",
        "s3": "no died follow-up time",
        "s4": "died time is zero",
        "s5": "died time is negative",
    }
    assert (kept.values[0].tolist(), outcome.time.tolist()) == ([0, 6], [9, 7])


def test_a_death_without_a_date_does_not_borrow_the_last_follow_up():
    sheet = {
        "vital_status": ["Dead", "Dead"],
        "days_to_death": [None, "8"],
        "days_to_last_followup": ["5", "2"],
    }
    kept, outcome = with_endpoint(cohort(sheet), FollowUp(endpoint="OS"))
    assert ([e.sample for e in kept.excluded], outcome.time.tolist()) == (["s0"], [8])


@pytest.mark.parametrize(
    ("event", "time", "message"),
    [
        (["1", "2", "1"], ["1", "2", "3"], "either could be the event"),
        (["0", "1", "2"], ["1", "2", "3"], "'2', which is not a status"),
        (["Dead", "Alive", "Lost"], ["1", "2", "3"], "'lost'"),
        (["1", "0", "1"], ["1", "2020-01-03", "inf"], "'2020-01-03', 'inf'"),
        (["1", "0", "1"], ["2020-01-03", "3/4/2021", None], "holds dates"),
        (["1", "0", "1"], ["1,200", "365", "3"], "thousands"),
        (["1", "0", "0"], ["5", None, None], "only those with events"),
    ],
)
def test_columns_that_could_be_misread_are_refused(event, time, message):
    with pytest.raises(InputError, match=message):
        with_endpoint(cohort({"OS": event, "OS.time": time}), FollowUp(endpoint="OS"))


def test_no_usable_event_is_not_estimable():
    with pytest.raises(NotEstimableError, match="None of the 2 samples"):
        with_endpoint(
            cohort({"OS": ["0", "0", "1"], "OS.time": ["1", "2", "0"]}), FollowUp(endpoint="OS")
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"endpoint": "DFS"}, "Choose from 'PFI'"),
        ({}, "either as --endpoint"),
        ({"time": "PFI.time"}, "either as --endpoint"),
        ({"endpoint": "PFI", "event": "PFI"}, "either as --endpoint"),
        ({"time": "PFI", "event": "pfi"}, "a column each"),
    ],
)
def test_an_outcome_named_wrongly_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        with_endpoint(cohort({"PFI": ["1"], "PFI.time": ["3"]}), FollowUp(**options))


@pytest.mark.parametrize("endpoint", ["OS", "DSS", "DFS", "PFS"])
def test_every_cbioportal_endpoint_is_read(data, endpoint):
    path = data / "clinical" / "data_clinical_patient.txt"
    sheet = pd.read_csv(path, sep="\t", skiprows=4, dtype=str)
    kept, outcome = with_endpoint(cohort(sheet), FollowUp(endpoint=endpoint))
    dated = sheet[f"{endpoint}_MONTHS"].astype(float) > 0
    assert outcome.event.sum() == (sheet[f"{endpoint}_STATUS"][dated].str[0] == "1").sum()
    assert len(outcome.time) + len(kept.excluded) == len(sheet)


def test_a_curated_endpoint_has_one_name_however_it_is_typed():
    sheet = cohort({"OS": ["1", "0"], "OS.time": ["12", "30"]})
    assert with_endpoint(sheet, FollowUp(endpoint="os"))[1].name == "OS"
