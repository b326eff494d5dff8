"""Predicted risks at the horizon: the risk groups, their calibration and their net benefit."""

from collections.abc import Iterator, Sequence

from panelsmith.clinical.columns.follow_up import endpoint_in_words
from panelsmith.model.decisions import INCIDENCE
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Chart, Row, Table
from panelsmith.report.figures import thresholds
from panelsmith.report.presenters.survival import figures
from panelsmith.results.survival import CalibrationPoint, Prognosis, Recording


def when(found: Prognosis) -> str:
    """Name the horizon: "5 years"."""
    return words.duration(found.horizon, found.time_unit)


def probability_head(column: str, time: str) -> str:
    """Say what ``predict``'s ``column`` of probabilities at a ``time`` holds."""
    return f"Risk of the event by {time}" if column == INCIDENCE else f"Survival at {time}"


def estimator(recording: Recording) -> str:
    """Name the estimator of the observed risk."""
    return "Aalen-Johansen" if recording.competing else "Kaplan-Meier"


def hazard(recording: Recording) -> str:
    """Name the hazard that the models are of."""
    if recording.cause_specific:
        return "cause-specific hazard"
    return "subdistribution hazard" if recording.competing else "hazard"


def test_name(recording: Recording) -> str:
    """Name the test that compares the risk groups."""
    fine_gray = recording.n_competing and not recording.cause_specific
    return "Fine-Gray score test" if fine_gray else "log-rank"


def ratio_in_words(found: Prognosis) -> str:
    """State the hazard ratio between the risk groups, with its interval."""
    ends = ", highest against lowest," if len(found.risk_groups) > 2 else ""
    ratio = words.interval(found.log_rank.hazard_ratio, ".2f")
    return f"{hazard(found.recording)} ratio{ends} {ratio}"


def risks_in_words(found: Prognosis) -> Iterator[str]:
    """Say what happened by the horizon in the highest and in the lowest risk group."""
    if len(found.risk_groups) < 2:
        return
    low, *_, high = found.risk_groups
    if low.observed and high.observed:
        yield (
            f"By {when(found)}, {words.percent(high.observed.value)} of the {high.name} risk group "
            f"and {words.percent(low.observed.value)} of the {low.name} one had the event."
        )


def grouping(found: Prognosis) -> str:
    """Say how the shipped model groups its patients."""
    if not (cut_offs := found.recording.cut_offs):
        return "High risk is above the median of the training patients."
    risks = words.series(f"{100 * each:.3g}%" for each in cut_offs)
    return f"The model divides its risk groups at predicted risks of {risks} by {when(found)}."


def curves(
    found: Prognosis, endpoint: str, reading: str, test: str, basis: Basis
) -> Iterator[Block]:
    """Draw the curve of each risk group, and tabulate its risk at the horizon."""
    title = f"{words.capital(endpoint_in_words(endpoint))} by risk group"
    if competing := found.recording.competing:
        title = f"Cumulative incidence of {words.short(endpoint)} by risk group"
        reading += (
            f" The curves are Aalen-Johansen estimates; the thin ones are of the competing event "
            f"({words.short(competing)})."
        )
    if found.recording.n_late:
        reading += " A patient is at risk only from their entry, so the numbers at risk may rise."
    axes = figures.kaplan_meier(found.risk_groups, found.ticks, found.time_unit, test)
    yield Chart("kaplan-meier", title, reading, basis, axes)
    rows: list[Row] = [
        [
            words.capital(group.name),
            f"{group.n:,}",
            f"{group.n_events:,}",
            words.number(group.predicted),
            words.interval(group.observed),
        ]
        for group in found.risk_groups
        if group.predicted is not None
    ]
    if rows:
        heads = ["Risk group", "Patients", "Events", "Predicted", "Observed (95% interval)"]
        note = (
            f"Observed risks are {estimator(found.recording)} estimates. A dash means that nobody "
            "in the group was followed for so long."
        )
        yield Table(f"Risk by {when(found)}", heads, rows, note, basis)


def calibration(
    found: Prognosis, bands: Sequence[CalibrationPoint], basis: Basis
) -> Iterator[Chart]:
    """Draw observed against predicted risk at the horizon."""
    if not bands:
        return
    reading = (
        "Patients in bands of predicted risk. Points on the dashed diagonal mean that the "
        "predicted probabilities can be taken at face value."
    )
    smooth = None
    if seen := found.at_horizon:
        smooth = seen.smooth_calibration
        reading += (
            f" Over all patients the predicted risk is {words.percent(seen.expected)}, and the "
            f"observed {words.percent(seen.observed.value)}."
        )
    if smooth:
        reading += " The smooth curve is a spline, weighted for censoring."
    axes = figures.calibration(bands, when(found), estimator(found.recording), smooth)
    yield Chart("calibration", f"Calibration at {when(found)}", reading, basis, axes)


def decisions(found: Prognosis, basis: Basis) -> Iterator[Chart]:
    """Draw the net benefit of acting on the predicted risk at the horizon."""
    if not (seen := found.at_horizon):
        return
    reading = (
        f"Acting on every patient whose predicted risk by {when(found)} reaches a threshold. Net "
        "benefit counts those who would have the event, minus the others, each weighted by t / (1 "
        "- t) at the threshold t. The model is worth using at the thresholds where its curve is "
        "the highest."
    )
    if None in seen.net_benefit:
        reading += " It has a gap where nobody above the threshold was followed so long."
    axes = thresholds.decision_curve(
        seen.thresholds, seen.net_benefit, seen.net_benefit_all, seen.net_benefit_clinical
    )
    yield Chart("decision-curve", f"Decision curve at {when(found)}", reading, basis, axes)


def methods(found: Prognosis) -> Iterator[str]:
    """Give the sentences of the methods that hold in development and in validation alike."""
    recording = found.recording
    yield grouping(found)
    if recording.n_late:
        yield (
            f"{words.count(recording.n_late, 'patient')} came under observation after time 0, and "
            "counted as at risk only from then (left truncation)."
        )
    if recording.cause_specific:
        yield (
            f"The status {words.short(recording.competing or '')} "
            f"({words.count(recording.n_competing, 'patient')}) was a competing event. Markers "
            "were fitted, and the C-index and hazard ratios computed, on the cause-specific "
            "hazard, which a marker of the entry time cannot predict. The score was calibrated to "
            "the cumulative incidence (Fine and Gray); observed risks were Aalen-Johansen's."
        )
    elif recording.competing:
        yield (
            f"The status {words.short(recording.competing)} "
            f"({words.count(recording.n_competing, 'patient')}) was a competing event: hazards "
            "were those of the subdistribution (Fine and Gray), observed risks were Aalen-Johansen "
            "estimates, and in the C-index, the AUC and the Brier score a patient with a competing "
            "event counted as one who never has the event."
        )
    if found.at_horizon:
        yield (
            f"The Brier score and the smooth calibration curve at {when(found)} were weighted by "
            "the inverse probability of being observed; observed over expected risk and net "
            f"benefit used {estimator(recording)} estimates."
        )
