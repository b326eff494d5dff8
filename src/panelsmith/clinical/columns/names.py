"""The words of a column's name, and the names of identifiers and of patients."""

import gzip
import re
from functools import cache, lru_cache
from importlib.resources import files

import pandas as pd

from panelsmith.cohort import column_key

_WORD_BREAK = re.compile(
    r"[\W_]+"
    r"|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=[A-Z][a-z]{2})"  # LibPrep and ERStatus, but not pCR
    r"|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])"
)

_PERSON = "patient|subject|donor|individual|participant|person|volunteer|animal|mouse|rat|dog"
_NUMBERED = "id|identifier|no|nr|num|number|code|key|uuid|barcode|name"
_PATIENT = re.compile(
    rf"(bcr|anon|anonymi[sz]ed|study|unique)?({_PERSON})s?({_NUMBERED})?"
    rf"|(pt|pat|subj|usubj|record|medicalrecord|nhs)({_NUMBERED})|pid|mrn"
)
_LESION = re.compile(rf"(lesion|nodule)s?({_NUMBERED})?|(mass|tumou?r|finding)(id|no|nr|number)")
_CASE = re.compile(r"(cases)?case(submitter)?id|casessubmitterid")
_ID_WORD = re.compile(r"(?:^|[\W_])(?i:id|ids|barcode|uuid)$|[a-z]I[Dd]$|^(?i:id)[\W_]")
_ID_NAME = re.compile(
    r"(sample|patient|subject|case|participant|specimen|donor|record)s?"
    r"(id|name|no|nr|number|code|codenumber)?|pid|mrn|(geo)?accession"
)
# Run together with what it numbers, as in `tumourid`; but `uric acid` and `lipid` are measured.
_ID_ENDING = re.compile(
    r"((?<!ac|ip|lu|ro|lo|no)id|(row|sample|patient|record)(index|number)|barcode|accession)$"
)
PROVENANCE = (
    r"(?i)^diagnostics_|diagnostics[\W_](versions|configuration|image|mask)|general.info[\W_]"
)
"""The columns in which pyradiomics records its version, its settings and the whole image."""
ROW_NUMBER = re.compile(r"(?i)(unnamed: \d+|index|row(\.?names)?|no\.?|nr\.?|#|\.\.\.1|)$")


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """Split a name into lower-case words: ``RelapseFree_Status`` is ``relapse free status``."""
    return " ".join(word for word in _WORD_BREAK.split(name) if word).casefold()


def letters_of(name: str) -> str:
    """A name's words run together: ``Patient ID #`` is ``patientid``."""
    return words_of(name).replace(" ", "")


def names_cases(name: str) -> bool:
    """Whether a column is named as GDC names its patients: ``Case ID``, ``cases.submitter_id``."""
    return bool(_CASE.fullmatch(letters_of(name)))


def names_patients(name: str) -> bool:
    """Whether a column's name says that it tells patients, or animals, apart."""
    return bool(_PATIENT.fullmatch(letters_of(name))) or names_cases(name)


def names_lesions(name: str) -> bool:
    """Whether a column's name says that it tells lesions apart."""
    return bool(_LESION.fullmatch(letters_of(name)))


def holds_lesion_ids(column: pd.Series) -> bool:
    """Whether a column identifies lesions by itself. Their kinds, such as cyst, hold no number."""
    if not names_lesions(str(column.name)):
        return False
    return all(re.search(r"\d", str(cell)) for cell in column.dropna())


def names_samples(column: str) -> bool:
    """Whether a column's name says that it holds samples or patients."""
    return bool(_ID_NAME.fullmatch(column_key(column)))


def names_identifiers(column: str) -> bool:
    """Whether a column's name says that it holds identifiers of any kind."""
    return names_samples(column) or bool(_ID_WORD.search(column))


def names_rows(column: str) -> bool:
    """Whether a column's name says that it identifies or numbers the rows."""
    return names_identifiers(column) or bool(ROW_NUMBER.match(column))


def may_name_identifiers(column: str) -> bool:
    """Whether a name could be an identifier's, if the column holds whole numbers that differ."""
    return bool(_ID_ENDING.search(letters_of(column)))


def is_gene_symbol(word: str) -> bool:
    """Whether a word, in any letter case, is the symbol of a human protein-coding gene."""
    return word.upper() in _gene_symbols()


@cache
def _gene_symbols() -> frozenset[str]:
    packed = files(__package__).joinpath("gene_symbols.txt.gz").read_bytes()
    return frozenset(gzip.decompress(packed).decode().split())
