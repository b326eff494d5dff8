"""Which columns are filled in during follow-up: statuses, times, and those that may be."""

import re
from collections.abc import Iterable

from panelsmith.clinical.columns.names import letters_of, words_of
from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import column_key, value_key
from panelsmith.options.survival import UNITS

ENDPOINTS = "os|dss|dfi|dfs|pfi|pfs|rfs|dmfs"
"""The abbreviations that mean an endpoint wherever they stand."""
_ENDPOINT = f"{ENDPOINTS}|css|bcss|idfs|efs|drfs|lrfs|mfs|ttp|ttr"  # some of these are genes too
_COURSE = "relaps|recur|progress|metasta|respon|remission|event"
_SPAN = "time|day|days|month|months|year|years|week|weeks|date"
# Against a name without its spaces and punctuation.
_FOLLOW_UP = re.compile(
    rf"({_ENDPOINT})(status|event|ind|censor|censored|cnsr|{_SPAN})+(cr|\d)?"
    rf"|{ENDPOINTS}|efs|(dss|dfi|pfi)(cr|\d)"
    r"|.*(vitalstatus|followup|lastcontact|death|deceased|tumou?rstatus|cancerstatus|newtumou?r"
    r"|consenttype|treatmentoutcome|survival|lastknown|lastseen|lastalive).*"
    r"|dead|died|censor(ed)?|cnsr|recur(red|rence)?|progression"
    r"|[a-z]?time|(fu|surv)(time|days|months|years)"
    rf"|.*(disease|({_COURSE})[a-z]*)free.*"
    rf"|({_SPAN})+(to|of|until)?(first|last|distant|local)?({_COURSE})[a-z]*"
    rf"|({_COURSE})[a-z]*({_SPAN})"
)
# Proteins and pathways that have such a word in their names.
_MOLECULE = re.compile(
    r"cell death|death (receptor|domain|ligand|associated|inducing)|survival (of )?motor"
    r"|\b(protein|factor|pathway|hallmark|signall?ing|signature|gene)\b"
)

# Against a name's words.
_LATER = re.compile(
    r"\b(relaps\w*|recur\w*|rezidiv|metasta\w*|mets|(non)?respon(se|der|ders|ded)|resp|recist|bor"
    r"|remission|progress(ed|ion|ive|or)|refractory|outcome|event|alive|surviv(ed|or)|mortality"
    r"|salvage|palliative|hospice|autopsy|(second|2 ?nd) line|(clinical|durable) benefit"
    r"|t? ?stop|tstart)\b"
)
_COMPLETE_RESPONSE = re.compile(r"(?<![A-Za-z])pCR(?![A-Za-z])")  # not PCR
_AT_BASELINE = re.compile(
    r"\b(baseline|at (diagnosis|dx|presentation|entry|enroll?ment|surgery)|prior|previous|history"
    r"|synchronous|ajcc|tnm|stage|pm|(lymph|nodes?|nodal|ln) metasta\w*|risk)\b"
)
# A measurement such as `inflammatory response` is a marker; `best response (%)` is none.
_QUALIFIER = re.compile(
    r"\b(best|overall|objective|tumou?r|treatment|therapy|distant|local|percent|pct|change|depth"
    r"|size|of|to|at|age)\b"
)
_RESPONSE = re.compile(
    r"[cp]r|[sp]d|(complete|partial|no) (response|remission)|(stable|progressive) disease"
    r"|(non[ -]?)?responder"
)

_NO_EVENT = re.compile(
    r"(?<!not )\b(cens|censor|censored|censoring|cnsr|zensiert|alive|living|survived|survivor)\b"
    r"|(free|survival)( (flag|yn))?$|free status$|^(no|not|without) (?!censor)"
)
_AN_EVENT = re.compile(r"\b(event|dead|death|died|deceased)\b")
_DEADLY = re.compile(r".*vitalstatus|os(status|event|ind)?|overallsurvival(status|event)?")

VITAL_STATUS = r"vitalstatus"
DAY_OF_DEATH = r"daystodeath|deathdaysto"
LAST_SEEN = r"days(to)?(last)?followup|lastcontactdaysto"
_SHORT_UNITS = {
    "days": "day",
    "weeks": "week|wks?",
    "months": "month|mos?|mths?",
    "years": "year|yrs?",
}
_TIME_ENDINGS = ("time", *UNITS, *(f"time{unit}" for unit in UNITS))
_EVENT_ENDINGS = ("", "status", "event", "ind")

PLAIN_STATUS = re.compile(r"status|event|vitalstatus|dead|death|died|deceased")
PLAIN_TIME = re.compile(r"(fu|followup|surv|survival)?(time|days|months|years)+|followup")
_IN_WORDS = {
    r"os|overallsurvival": "overall survival",
    r"dss|css|bcss": "disease-specific survival",
    r"dfi|dfs|idfs": "disease-free survival",
    r"pfi|pfs": "progression-free survival",
    r"rfs": "relapse-free survival",
    r"dmfs|mfs|drfs": "survival free of distant disease",
    r"efs": "event-free survival",
    r".*(relaps|recur).*": "relapse",
    r".*progress.*|ttp": "progression",
    r".*metasta.*": "metastasis",
    r".*(vital|death|dead|died|deceased|alive).*": "survival",
}


def endpoint_in_words(name: str) -> str:
    """Say what an endpoint or a column of status is about: ``OS_STATUS`` is overall survival."""
    letters = letters_of(name)
    endings = "|".join(_EVENT_ENDINGS)
    for pattern, meaning in _IN_WORDS.items():
        if re.fullmatch(f"({pattern})({endings})", letters):
            return meaning
    return "the prognosis"


def is_follow_up(name: str) -> bool:
    """Whether a name plainly belongs to follow-up: ``OS.time``, ``Relapse Free Status``."""
    if name.startswith("treatments."):  # GDC's record of what was given, and for how long
        return True
    return bool(_FOLLOW_UP.fullmatch(letters_of(name))) and not _MOLECULE.search(words_of(name))


def may_follow_outcome(name: str, *, coded: bool) -> bool:
    """Whether a name could mean a later event as well as a finding at baseline: ``metastasis``.

    A ``coded`` column holds categories or whole numbers.
    """
    words = words_of(name)
    if not (_LATER.search(words) or _COMPLETE_RESPONSE.search(name)):
        return False
    if _AT_BASELINE.search(words) or _MOLECULE.search(words):
        return False
    return coded or not _QUALIFIER.sub("", _LATER.sub("", words)).strip()


def are_outcomes(levels: Iterable[str]) -> bool:
    """Whether most of a category's levels tell of a patient's course: Dead, Recurred, CR, PD."""
    keys = [value_key(level) for level in levels]
    told = [
        key
        for key in keys
        if state_of(key) in ("death", "alive", "relapse", "censored") or _RESPONSE.fullmatch(key)
    ]
    return len(told) > 1 and 2 * len(told) > len(keys)


def names_no_event(name: str) -> bool:
    """Whether a yes in this column would mean that nothing happened: ``CNSR``, ``alive``."""
    return bool(_NO_EVENT.search(words_of(name)))


def names_event(name: str) -> bool:
    """Whether a yes in this column plainly means that something happened: ``died``."""
    return bool(_AN_EVENT.search(words_of(name))) and not names_no_event(name)


def names_vital_status(name: str) -> bool:
    """Whether a column's event is death of any cause."""
    return bool(_DEADLY.fullmatch(letters_of(name)))


def unit_in_name(name: str) -> str | None:
    """The unit of time that a column's name gives. That of ``OS_5year`` is a limit, and no unit."""
    for unit, short in _SHORT_UNITS.items():
        if unit in name.casefold() or re.search(rf"(?<!\d )\b({short})$", words_of(name)):
            return unit
    return None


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
