"""Whether a cell of a status column tells of an event."""

import re
from typing import Literal

State = Literal["yes", "no", "event", "death", "relapse", "alive", "censored"]
"""``yes`` and ``no`` depend on what the column's name asks; the others speak for themselves."""

EVENTS: tuple[State, ...] = ("event", "death", "relapse")

_RELAPSE = r"(progress(ed|ion)|recur(red|rence)?|relapsed?|metasta(sis|ses|sized))"
_STATES: dict[State, re.Pattern[str]] = {
    "yes": re.compile(r"1|yes|y|true|t"),
    "no": re.compile(r"0|no|n|false|f"),
    "event": re.compile(r"event|uncensored|not censored"),
    "death": re.compile(r"dead|deceased|died|death|expired|dead with tumou?r"),
    "relapse": re.compile(rf"{_RELAPSE}(( or)? {_RELAPSE})?"),
    "alive": re.compile(r"alive|living|survived|survivor|(not|no) (dead|deceased|death)"),
    "censored": re.compile(
        rf"censor(ed)?|alive or dead tumou?r free|lost to follow ?up"
        rf"|(no|not|non|never|without) ?(event|{_RELAPSE})|(disease|event|{_RELAPSE}) ?free"
    ),
}
_CODED = re.compile(r"([01]) ?:(.*)")  # cBioPortal's `1:DECEASED`


def state_of(cell: str) -> State | None:
    """What a cell's ``value_key`` says; None if it is no status."""
    if coded := _CODED.fullmatch(cell):
        return state_of(coded[2].strip()) or state_of(coded[1])
    words = re.sub(r"(?<=[a-z])[\s_/-]+", " ", cell)
    return next((state for state, pattern in _STATES.items() if pattern.fullmatch(words)), None)
