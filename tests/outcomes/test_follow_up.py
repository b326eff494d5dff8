"""Survival outcomes as people record them: each is read rightly, or refused with its way out."""

import numpy as np
import pandas as pd
import pytest
from support import codes

import panelsmith as ps

N = 60
RNG = np.random.default_rng(0)
DAYS = RNG.permutation(np.arange(100, 3_100, 50))
DIED = np.arange(N) % 3 > 0
MARKERS = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["m1", "m2", "m3"])
MARKERS["m1"] -= DAYS / 1_000
PATIENTS = [f"Q{i}" for i in range(N)]


def table(**columns):
    return pd.DataFrame({"patient": PATIENTS}).join(MARKERS).assign(**columns)


def cox(data, **options):
    """The counts, and each marker's coefficient."""
    found = ps.scan(data, **options)
    effects = {hit.feature: round(hit.effect, 4) for hit in found.scan.hits}
    return found.data.n_samples, found.data.n_events, effects


@pytest.fixture(scope="module")
def plain():
    found = cox(table(days=DAYS, event=1 * DIED), time="days", event="event")
    assert found[:2] == (60, 40)
    assert found[2]["m1"] > 0
    return found


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [("censored", "yes", "no"), ("CNSR", 1, 0), ("Alive", True, False), ("event_free", "Y", "N")],
)
def test_a_column_named_for_censoring_is_never_read_as_an_event(plain, name, yes, no):
    data = table(days=DAYS, **{name: np.where(DIED, no, yes)})
    with pytest.raises(ps.InputError, match=f"--censored {name}"):
        ps.scan(data, time="days", event=name)
    assert cox(data, time="days", censored=name) == plain


def test_censored_is_refused_beside_event_and_for_a_column_named_as_one():
    data = table(days=DAYS, died=1 * DIED)
    with pytest.raises(ps.InputError, match="give one of them"):
        ps.scan(data, time="days", event="died", censored="died")
    with pytest.raises(ps.InputError, match="--event died"):
        ps.scan(data, time="days", censored="died")


@pytest.mark.parametrize(
    ("name", "event", "none"),
    [
        ("rfs", "Recurred", "Not Recurred"),
        ("Relapse Free Status", "1:Relapsed", "0:no_relapse"),
        ("alive", "Deceased", "Living"),
    ],
)
def test_words_speak_for_themselves_under_any_name(plain, name, event, none):
    data = table(days=DAYS, **{name: np.where(DIED, event, none)})
    assert cox(data, time="days", event=name) == plain


@pytest.mark.parametrize(
    ("states", "rules"),
    [
        ([1, 2, 2], ["status:censored=1", "status:event=2"]),
        (["Alive", "recurred", "Dead"], ["status:event=recurred,dead"]),
        (["Censored", "Progression", "Died"], ["status:event=progression,died"]),
    ],
)
def test_an_unclear_status_is_refused_with_the_merge_that_settles_it(plain, states, rules):
    data = table(days=DAYS, status=states * 20)
    with pytest.raises(ps.InputError, match=" ".join(f"--merge {rule}" for rule in rules)):
        ps.scan(data, time="days", event="status")
    assert cox(data, time="days", event="status", merge=rules) == plain


@pytest.mark.parametrize("times", [DAYS + 40_179, DAYS + 14_610, 2005 + DAYS // 365])
def test_dates_stored_as_numbers_are_no_durations(times):
    with pytest.raises(ps.InputError, match="Give --start COL with --time"):
        ps.scan(table(seen=times, event=1 * DIED), time="seen", event="event")


@pytest.mark.parametrize(("start", "named"), [("start", True), ("a", True), ("tstart", False)])
def test_start_and_stop_rows_are_refused(start, named):
    first = table(**{start: 0}, days=DAYS // 2, event=0)
    second = table(**{start: DAYS // 2}, days=DAYS, event=1 * DIED)
    rows = pd.concat([first, second], ignore_index=True)
    with pytest.raises(ps.InputError, match=f"intervals from '{start}'"):
        ps.scan(rows if named else rows.drop(columns="patient"), time="days", event="event")


def test_of_a_tables_visits_the_first_markers_meet_the_last_outcome(plain):
    first = table(days=DAYS // 3, event=0)
    last = table(days=DAYS, event=1 * DIED).assign(m2=1.0 * DIED)
    rows = pd.concat([last, first], ignore_index=True)
    assert cox(rows, time="days", event="event") == plain


def test_serial_samples_keep_their_own_times():
    rows = pd.concat([table(days=DAYS - lag, event=1 * DIED) for lag in (0, 30)], ignore_index=True)
    assert "follow-up-rows" not in codes(ps.scan(rows, time="days", event="event"))


@pytest.mark.parametrize(
    ("death", "when", "options"),
    [
        ("days_to_death", DAYS, {"endpoint": "OS"}),
        (
            "Date of death",
            "2021-03-04",
            {"time": "days_to_last_follow_up", "event": "vital_status"},
        ),
    ],
)
def test_the_living_with_a_date_of_death_are_left_out_by_name(death, when, options):
    data = table(vital_status=np.where(DIED, "Dead", "Alive"), days_to_last_follow_up=DAYS)
    data[death] = pd.Series(when, data.index).where(DIED | (data["patient"] == "Q3"))
    (left_out,) = ps.scan(data, **options).data.excluded
    assert (left_out.sample, left_out.reason) == ("Q3", "alive, yet with a date of death")


def registry(seen, dead):
    return pd.DataFrame(
        {
            "patient": PATIENTS,
            "vital_status": np.where(dead, "Dead", "Alive"),
            "days_to_death": np.where(dead, DAYS, np.nan),
            "days_to_last_followup": np.where(dead, np.nan, seen),
        }
    )


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "options", [{"endpoint": "OS"}, {"time": "days_to_last_followup", "event": "vital_status"}]
)
def test_the_latest_follow_up_counts_and_no_death_is_lost(plain, order, options):
    nobody = np.zeros(N, bool)
    visits = pd.concat([registry(DAYS, DIED), registry(DAYS // 2, nobody)][::order])
    sheets = [registry(DAYS // 4, nobody), visits][::order]
    assert cox(table(), samples=sheets, **options) == plain


@pytest.mark.parametrize(
    ("status", "time", "options"),
    [
        ("PFS_STATUS", "PFS_DAYS", {"endpoint": "PFS"}),
        ("failed", "weeks on study", {"time": "weeks on study", "event": "failed"}),
    ],
)
def test_any_endpoints_rows_give_its_first_event_or_last_visit(plain, status, time, options):
    def visit(days, events):
        return pd.DataFrame({"patient": PATIENTS, status: 1 * events, time: days})

    visits = pd.concat([visit(DAYS, DIED), visit(DAYS // 2, False), visit(DAYS + 9, DIED)[DIED]])
    assert cox(table(), samples=visits, **options) == plain


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("sample", "link", "patient", "spelling"),
    [
        ("SAMPLE_ID", "PATIENT_ID", "PATIENT_ID", "{}"),
        ("SAMPLE_ID", "PATIENT_ID", "PATIENT_ID", "MB-{}"),
        ("Sample ID", "Case ID", "cases.submitter_id", "C3L-{}"),
    ],
)
def test_a_patient_file_joins_through_the_sample_file(
    plain, order, sample, link, patient, spelling
):
    samples = [str(i + 1) for i in range(N)]
    patients = [spelling.format(i + 1) for i in np.random.default_rng(1).permutation(N)]
    sheets = [
        pd.DataFrame({link: patients, sample: samples}),
        pd.DataFrame({patient: patients, "OS_STATUS": 1 * DIED, "OS_DAYS": DAYS}),
    ]
    data = pd.DataFrame({"sample": samples}).join(MARKERS)
    assert cox(data, samples=sheets[::order], endpoint="OS") == plain


def test_gdc_gives_the_primary_diagnosis_and_the_latest_visit(data):
    folder = data / "clinical" / "gdc_2025_coad"
    clinical = pd.read_csv(folder / "clinical.tsv.gz", sep="\t", dtype=str)
    cases = clinical["cases.submitter_id"].unique()
    markers = pd.DataFrame({"sample": cases + "-01A", "m": np.sin(np.arange(len(cases)))})
    first = folder / "clinical.tsv.gz"
    assert cox(markers, samples=first, endpoint="OS")[:2] == (591, 122)
    # Two of these have no age in the row of their primary diagnosis.
    age = "diagnoses.age_at_diagnosis"
    assert cox(markers, samples=first, endpoint="OS", covariates=age)[:2] == (589, 121)
    undated = clinical.assign(**{"diagnoses.days_to_last_follow_up": None})
    sheets = [undated, folder / "follow_up.tsv.gz"]
    assert cox(markers, samples=sheets, endpoint="OS")[:2] == (591, 122)


STARTS = pd.Timestamp("2011-01-13") + pd.to_timedelta(RNG.integers(0, 900, N), "D")
ENDS = STARTS + pd.to_timedelta(DAYS, "D")
DATED = {"start": "diagnosed", "time": "last_seen", "event": "event"}


def dated(form, starts=STARTS, ends=ENDS):
    return table(diagnosed=starts.strftime(form), last_seen=ends.strftime(form), event=1 * DIED)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]
)
def test_dates_give_the_result_of_days_however_they_are_spelled(plain, form):
    assert cox(dated(form), **DATED) == plain


def test_dates_without_a_start_are_refused_with_the_flag():
    with pytest.raises(ps.InputError, match="--start diagnosed"):
        cox(dated("%Y-%m-%d"), time="last_seen", event="event")


def test_an_ambiguous_order_of_day_and_month_is_asked_about():
    starts = pd.DatetimeIndex([f"2010-{k % 12 + 1}-{k % 11 + 1}" for k in range(N)])
    ends = starts + pd.DateOffset(years=3)
    ambiguous = dated("%d/%m/%Y", starts, ends)
    with pytest.raises(ps.InputError, match="--date-order dmy"):
        cox(ambiguous, **DATED)
    clean = cox(dated("%Y-%m-%d", starts, ends), **DATED)
    assert cox(ambiguous, date_order="dmy", **DATED) == clean


def test_an_end_before_its_start_is_refused_by_name():
    data = dated("%Y-%m-%d")
    data.loc[7, "last_seen"] = "2001-01-20"
    with pytest.raises(ps.InputError, match=r"ends before its start for .*Q7"):
        cox(data, **DATED)


def test_an_unknown_event_code_is_refused_and_can_be_named_as_competing():
    status = np.where(np.arange(N) % 10 == 1, 2, 1 * DIED)
    data = table(days=DAYS, event=status)
    with pytest.raises(ps.InputError, match="--competing 2"):
        cox(data, time="days", event="event")
    with pytest.raises(ps.InputError, match="'3' is not a value"):
        cox(data, time="days", event="event", competing=3)
    assert cox(data, time="days", event="event", competing=2)[1] == (status == 1).sum()
