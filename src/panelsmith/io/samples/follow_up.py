"""One patient's several rows of follow-up as one: the latest counts, and no event is lost."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from panelsmith.clinical import statuses
from panelsmith.clinical.cells import NUMBER, Texts
from panelsmith.clinical.columns.follow_up import (
    DAY_OF_DEATH,
    LAST_SEEN,
    PLAIN_STATUS,
    PLAIN_TIME,
    VITAL_STATUS,
    endpoint_pairs,
    registry_fields,
)
from panelsmith.clinical.columns.names import letters_of
from panelsmith.cohort import by_key, column_key, value_key
from panelsmith.options.survival import FollowUp

_NUMBER = re.compile(NUMBER)


@dataclass(frozen=True)
class _Pair:
    """The places of a status and of its time; ``inverted`` if a yes means censoring."""

    status: int
    time: int
    inverted: bool


@dataclass(frozen=True)
class FollowUpColumns:
    """The places of a table's follow-up columns."""

    pairs: list[_Pair]
    vital: list[int]
    last_seen: list[int]

    @property
    def places(self) -> list[int]:
        paired = [place for pair in self.pairs for place in (pair.status, pair.time)]
        return sorted({*paired, *self.vital, *self.last_seen})

    def latest(self, rows: Texts) -> dict[int, str | None]:
        """The cells that stand for all of one patient's ``rows``, by place, where that is plain.

        Someone who is alive after their death gets neither a status nor a time.
        """
        cells: dict[int, str | None] = {}
        for place in self.last_seen:
            if seen := [cell for cell in rows[:, place] if _is_number(cell)]:
                cells[place] = max(seen, key=float)
        for place in self.vital:
            if dead := [cell for cell in rows[:, place] if _state(cell) in ("death", "yes")]:
                cells[place] = dead[0]
        for pair in self.pairs:
            cells |= _first_event_or_last_visit(rows, pair)
        return cells


def follow_up_columns(columns: list[str], asked: FollowUp | None = None) -> FollowUpColumns:
    """List the follow-up columns: those named as usual, and those that the user ``asked`` for."""
    pairs = {pair[0]: pair[1] for pair in endpoint_pairs(columns).values()}
    deaths = registry_fields(DAY_OF_DEATH, columns)
    plain_status = [name for name in columns if PLAIN_STATUS.fullmatch(letters_of(name))]
    plain_time = [name for name in columns if PLAIN_TIME.fullmatch(letters_of(name))]
    if len(plain_status) == len(plain_time) == 1:
        pairs[plain_status[0]] = plain_time[0]
    inverted = None
    if asked and asked.time and (given := asked.event or asked.censored):
        known = by_key(columns)
        status = known.get(column_key(given))
        time = known.get(column_key(asked.time))
        of_registry = deaths and registry_fields(LAST_SEEN, [asked.time])
        if status and time and not of_registry:
            pairs[status] = time
            inverted = status if asked.censored else None
    place = columns.index
    return FollowUpColumns(
        pairs=[_Pair(place(s), place(time), s == inverted) for s, time in pairs.items()],
        vital=[place(name) for name in registry_fields(VITAL_STATUS, columns)],
        last_seen=[place(name) for name in registry_fields(LAST_SEEN, columns)],
    )


def _first_event_or_last_visit(rows: Texts, pair: _Pair) -> dict[int, str | None]:
    """The status and time of a patient's first event, or else of the last visit."""
    told = [(status, time) for status, time in rows[:, [pair.status, pair.time]] if status]
    if not told or not all(_state(status) for status, _ in told):
        return {}
    happened = (*statuses.EVENTS, "no" if pair.inverted else "yes")
    events = [row for row in told if _state(row[0]) in happened]
    dated = [row for row in events or told if _is_number(row[1])]
    if not dated:
        return {pair.status: (events or told)[0][0], pair.time: None}
    status, time = (min if events else max)(dated, key=lambda row: float(row[1]))
    if _state(status) == "death" and _alive_after(float(time), told):
        return {pair.status: None, pair.time: None}
    return {pair.status: status, pair.time: time}


def _alive_after(death: float, rows: Sequence[tuple[str, str]]) -> bool:
    return any(
        _state(s) == "alive" and _is_number(time) and float(time) > death for s, time in rows
    )


def _state(cell: str | None) -> statuses.State | None:
    return statuses.state_of(value_key(cell)) if cell else None


def _is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell))
