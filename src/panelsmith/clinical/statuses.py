"""Whether a cell of a status column tells of an event, and which columns hold follow-up."""

import re
from collections.abc import Iterable
from typing import Literal

from panelsmith.clinical.column_names import letters_of, words_of
from panelsmith.cohort import column_key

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

_NO_EVENT = re.compile(
    r"(?<!not )\b(cens|censor|censored|censoring|cnsr|zensiert|alive|living|survived|survivor)\b"
    r"|(free|survival)( (flag|yn))?$|free status$|^(no|not|without) (?!censor)"
)
_AN_EVENT = re.compile(r"\b(event|dead|death|died|deceased)\b")
_DEADLY = re.compile(r".*vitalstatus|os(status|event|ind)?|overallsurvival(status|event)?")

VITAL_STATUS = r"vitalstatus"
DAY_OF_DEATH = r"daystodeath|deathdaysto"
LAST_SEEN = r"days(to)?(last)?followup|lastcontactdaysto"
UNITS = ("days", "months", "years")
_TIME_ENDINGS = ("time", *UNITS, *(f"time{unit}" for unit in UNITS))
_EVENT_ENDINGS = ("", "status", "event", "ind")


def state_of(cell: str) -> State | None:
    """What a cell's ``value_key`` says; None if it is no status."""
    if coded := _CODED.fullmatch(cell):
        return state_of(coded[2].strip()) or state_of(coded[1])
    words = re.sub(r"(?<=[a-z])[\s_/-]+", " ", cell)
    return next((state for state, pattern in _STATES.items() if pattern.fullmatch(words)), None)


def names_no_event(name: str) -> bool:
    """Whether a yes in this column would mean that nothing happened: ``CNSR``, ``alive``."""
    return bool(_NO_EVENT.search(words_of(name)))


def names_event(name: str) -> bool:
    """Whether a yes in this column plainly means that something happened: ``died``."""
    return bool(_AN_EVENT.search(words_of(name))) and not names_no_event(name)


def names_vital_status(name: str) -> bool:
    """Whether a column's event is death of any cause."""
    return bool(_DEADLY.fullmatch(letters_of(name)))


def registry_fields(pattern: str, columns: Iterable[str]) -> list[str]:
    """Registry columns, which may carry their table's name: ``demographic.vital_status``."""
    return [
        name
        for name in columns
        if any(re.fullmatch(pattern, column_key(part)) for part in [name, *name.split(".")])
    ]


def endpoint_pair(stem: str, columns: list[str]) -> list[str]:
    """An endpoint's event and time columns, such as ``OS`` and ``OS.time``; else nothing."""

    def first(endings: tuple[str, ...]) -> list[str]:
        wanted = [column_key(stem) + ending for ending in endings]
        return [name for key in wanted for name in columns if column_key(name) == key][:1]

    pair = first(_EVENT_ENDINGS) + first(_TIME_ENDINGS)
    return pair if len(pair) == 2 else []


def endpoint_pairs(columns: list[str]) -> dict[str, list[str]]:
    """Every ``endpoint_pair`` among some columns, by the endpoint's name."""
    ending = re.compile(rf"(?i)[\s_.-]*(time|{'|'.join(UNITS)})$")
    stems = (ending.sub("", name) for name in columns if ending.search(name))
    return {stem: pair for stem in stems if stem and (pair := endpoint_pair(stem, columns))}
