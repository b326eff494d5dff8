"""What the name of a clinical column says about it."""

import re
from functools import lru_cache

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=\d)")

_PERSON = "patient|subject|donor|individual|participant|person|volunteer|animal|mouse|rat|dog"
_NUMBERED = "id|identifier|no|nr|num|number|code|key|uuid|barcode|name"
_PATIENT = re.compile(
    rf"(bcr|anon|anonymi[sz]ed|study|unique)?({_PERSON})s?({_NUMBERED})?"
    rf"|(pt|pat|subj|usubj|record|medicalrecord|nhs)({_NUMBERED})|pid|mrn"
)
_CASE = re.compile(r"(cases)?case(submitter)?id|casessubmitterid")


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """``RelapseFree_Status (Months)`` is ``relapse free status months``."""
    return " ".join(word for word in _WORD_BREAK.split(name) if word).casefold()


def letters_of(name: str) -> str:
    """``Patient ID #`` is ``patientid``."""
    return words_of(name).replace(" ", "")


def names_cases(name: str) -> bool:
    """Whether a column is named as GDC names its patients: ``Case ID``, ``cases.submitter_id``."""
    return bool(_CASE.fullmatch(letters_of(name)))


def names_patients(name: str) -> bool:
    """Whether a column's name says that it tells patients, or animals, apart."""
    return bool(_PATIENT.fullmatch(letters_of(name))) or names_cases(name)
