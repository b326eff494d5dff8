"""A new cohort's follow-up times, in the unit of a frozen model."""

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.errors import InputError, Notice
from panelsmith.model.decisions import SurvivalDecision
from panelsmith.options.declaration import Options
from panelsmith.options.new_data import TimeUnits
from panelsmith.options.survival import FollowUp, time_units
from panelsmith.results.survival import YEAR
from panelsmith.stats.survival import as_recorded, had_event

_MOST_SPAN_RATIO = 10  # of the longest follow-ups; months and years differ by 12
# Halfway to 12 on the log scale. The follow-up of a young cohort can hide a change of unit, but
# the pace of its events cannot.
_MOST_PACE_RATIO = 3.5
_LEAST_EVENTS = 10  # seen or expected; with fewer, such a ratio could be chance


def in_unit_of(
    decision: SurvivalDecision, y: Floats, own: str | None, options: Options
) -> tuple[float, list[Notice]]:
    """The factor for the times of the outcome ``y``, whose ``own`` unit may be unknown."""
    asked = options.part(TimeUnits)
    if asked.training_unit and decision.unit not in (None, asked.training_unit):
        raise InputError(f"The model's times are in {decision.unit}; leave --training-unit out.")
    if time_units(options.part(FollowUp).time_unit).get(None) == "same":
        return 1.0, []
    trained = asked.training_unit or decision.unit
    if own and trained:
        message = f"Times were converted from {own} to the model's {trained}."
        notices = [] if own == trained else [Notice("time-unit", message)]
        return YEAR[trained] / YEAR[own], notices
    if evidence := _sign_of_another_unit(decision, y):
        unknown = {"--time-unit": own, "--training-unit": trained}
        flags = " and ".join(flag for flag, known in unknown.items() if not known)
        raise InputError(
            f"The time units seem to differ: {evidence}. Give {flags} (days, months or years) to "
            "have them converted, or --time-unit same if they do not differ."
        )
    return 1.0, []


def _sign_of_another_unit(decision: SurvivalDecision, y: Floats) -> str | None:
    """Say why these times seem to be in another unit than the model's, if they do."""
    time, _, entry = as_recorded(y)
    spans = f"follow-up ends at {time.max():g} here and at {decision.last:g} in training"
    if not 1 / _MOST_SPAN_RATIO < time.max() / decision.last < _MOST_SPAN_RATIO:
        return spans
    # As if everyone were the median training patient, for as long as training followed them.
    steps = [0, *decision.times], [0, *decision.hazard]
    expected = np.interp(time, *steps).sum()
    if entry is not None:
        expected -= np.interp(entry, *steps).sum()
    observed = had_event(y)[time <= decision.last].sum()
    fewer, more = sorted([observed, expected])
    if more >= _LEAST_EVENTS and more > _MOST_PACE_RATIO * fewer:
        return f"{spans}, with {observed:,.0f} events where about {expected:,.0f} are expected"
    return None
