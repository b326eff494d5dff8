"""Names of columns that are filled in during follow-up, and of those that may be."""

import re
from collections.abc import Iterable

from panelsmith.clinical.column_names import letters_of, words_of
from panelsmith.clinical.statuses import state_of
from panelsmith.cohort import value_key

_ENDPOINT = "os|dss|css|bcss|dfi|dfs|idfs|pfi|pfs|rfs|efs|dmfs|drfs|lrfs|mfs|ttp|ttr"
_COURSE = "relaps|recur|progress|metasta|respon|remission|event"
_SPAN = "time|day|days|month|months|year|years|week|weeks|date"
# Against a name without its spaces and punctuation.
_FOLLOW_UP = re.compile(
    rf"({_ENDPOINT})(status|event|ind|censor|censored|cnsr|{_SPAN})+(cr|\d)?"
    r"|os|dss|dfi|dfs|pfi|pfs|rfs|efs|dmfs|(dss|dfi|pfi)(cr|\d)"
    r"|.*(vitalstatus|followup|lastcontact|death|deceased|tumou?rstatus|cancerstatus|newtumou?r"
    r"|treatmentoutcome|survival|lastknown|lastseen|lastalive).*"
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
