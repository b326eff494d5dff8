"""Which sample columns say how a sample was handled, and not who the patient is."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from panelsmith.clinical.cells import spellings
from panelsmith.clinical.columns.names import words_of

_SUFFIXES = {"id", "ids", "no", "nr", "num", "number", "name", "code", "barcode", "label", "ch"}
_SUFFIXES |= {"of", "at", "on", "the", "x", "y", "fac", "type", "version", "model", "group"}
_STEP = (
    r"scan(ned|ning)?|run|process(ed|ing)?|seq(uenc(ed|ing))?|extract(ed|ion)|isolation|assay(ed)?"
    r"|hyb(ridi[sz](ed|ation))?|(lib(rary)?)?prep(aration)?|library|acqui(red|sition)|analysis"
    r"|measure(d|ment)|stain(ed|ing)|imaging|experiment|array|injection|conversion|shipment"
)
_WHEN = r"date|day|week|month|year|datetime|timestamp"
_DATE = re.compile(rf"\b({_STEP}) ?({_WHEN})$|^({_WHEN}) ?(\w+ )?({_STEP})$")
_DRAWN = r"collect(ed|ion)|sampling|sample|draw|bleed|storage"
_DRAW_DATE = re.compile(rf"\b({_DRAWN}) ?({_WHEN})$|^({_WHEN}) ?(\w+ )?({_DRAWN})$")
_RECRUITING = (
    r"study|trial|clinical|source|hospital|collecti(on|ng)|recruit(ment|ing)|enroll?(ment|ing)"
    rf"|investigat(or|ional)|research|lab|testing|{_STEP}"
)
_TECHNICAL = re.compile(
    r"batch|((?<!tem)plate|slide|flow ?cell|cent(re|er)|hospital|clinic|institut(e|ion)"
    r"|laboratory|scanner|sequencer|instrument|machine|operator|technician|platform|study"
    r"|(^|(sentrix|slide|array|chip) ?)position"
    r"|sentrix|bead ?chip|lib(rary)? ?prep(aration)?|(rna|dna) ?(extraction|isolation)"
    rf"|\b(({_STEP}) ?)?(run|lane|lab|lot|tss|plex|facility)|({_STEP}) ?(kit|chip|protocol)"
    rf"|(^|({_RECRUITING}) ?)site)(id|no|num|number|name|code|barcode)?$"
)
# These often name a batch, but as often the diagnosis or the patient's own history.
_PERHAPS = re.compile(r"^(cohort|data ?set|series|chip|array|(data |sample )?source)$")
_OF_THE_PATIENT = re.compile(
    r"\b(death|died|dead|relapse|recurrence|progression|follow|survival|days|months|stay|in|per"
    r"|germinal|growth|distance|count|admissions?|visits)\b"
)
_ANATOMY = re.compile(
    r"\b(left|right|upper|lower|prox|distal|primary|metast|tumou?r|normal|node|lymph|lobe|colon"
    r"|rect(um|al|o)|c(a?e)cum|sigmoid|lung|bronch|liver(?!p)|breast|brain|bone|marrow|skin|blood"
    r"|stomach|gastric|antrum|cardia\b|fundus|body|head\b|tail\b|neck|trunk|limb|extremit|oral"
    r"|tongue|(oro|naso|hypo)?pharyn|laryn|tonsil|o?esophag|pancrea|kidney|renal|bladder|prostat"
    r"|ovar|uter|cervi|thyroid|periton|pleura|omentum|adrenal|spleen|pelvi[cs]|abdom|axilla|femur"
    r"|tibia|frontal|temporal|parietal|occipital|cerebell|ileum|duoden|acral|mucos|c\d\d\.\d)"
)
_SITE = re.compile(r"\b(site|cent(re|er)|hospital|clinic|institut(e|ion)|study|tss)\b")
_INSTITUTION = re.compile(r"hospital|cent(re|er)|clinic|institut|universit")
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "positive", "negative", "pos", "neg"}
_DAY_FIRST = r"(1[3-9]|[23]\d)[./-]\d\d?[./-]"
_PERIODS = {"D": "day", "M": "month", "Q": "quarter", "Y": "year"}


def is_technical(column: pd.Series) -> bool:
    """Whether its name is that of a batch, centre, run, slide or processing date."""
    name = _telling_words(column)
    return bool(_TECHNICAL.search(name) or _DATE.search(name)) and _could_be_batches(column)


def may_be_technical(column: pd.Series) -> bool:
    """Whether its name, such as ``cohort``, is often a batch's but not always."""
    name = _telling_words(column)
    return bool(_PERHAPS.search(name) or _DRAW_DATE.search(name)) and _could_be_batches(column)


def is_site(column: pd.Series) -> bool:
    """Whether it tells where patients were recruited, and not where their tumours lay."""
    return bool(_SITE.search(words_of(str(column.name)))) and is_technical(column)


def batchings(column: pd.Series) -> Iterator[tuple[str | None, pd.Series]]:
    """Ways to read a column as batches, finest first: its values, or dates by each period."""
    dates = _dates(column)
    if dates is None:
        yield None, pd.Series(spellings(column), column.index, dtype=object)
        return
    for code, period in _PERIODS.items():
        yield period, dates.dt.to_period(code)


def _telling_words(column: pd.Series) -> str:
    """The words of a column's name, without numbers and such endings as ``id``."""
    words = words_of(str(column.name)).split()
    return " ".join(word for word in words if not (word in _SUFFIXES or word.isdigit()))


def _could_be_batches(column: pd.Series) -> bool:
    """Whether it is none of these: the patient's course, an answer, or parts of the body."""
    name = _telling_words(column)
    values = [key for key in spellings(column.drop_duplicates()) if key]
    if _OF_THE_PATIENT.search(name) or set(values) <= _ANSWERS:
        return False
    if not re.search("site|source", name):
        return True
    places = [value.replace("_", " ") for value in values]
    organs = [bool(_ANATOMY.search(place)) and not _INSTITUTION.search(place) for place in places]
    return bool(np.mean(organs) < 1 / 3)


def _dates(column: pd.Series) -> pd.Series | None:
    """The cells as times, if the column is named like a date and nearly all are dates."""
    if not re.search("date|time|day", str(column.name), re.IGNORECASE):
        return None
    cells = column.dropna().drop_duplicates().astype(str)
    if cells.empty or cells.str.len().min() < 5:  # years and day numbers are batches as they are
        return None
    if cells.str.fullmatch(r"[34]\d{4}(\.\d+)?").all():  # a spreadsheet's day numbers
        dates = pd.to_datetime(cells.astype(float), unit="D", origin="1899-12-30")
    else:
        day_first = bool(cells.str.match(_DAY_FIRST).any())
        dates = pd.to_datetime(cells, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
        dates = dates.dt.tz_localize(None)
    if dates.notna().mean() < 0.9:
        return None
    return pd.Series(dates.set_axis(cells).reindex(column).to_numpy(), column.index)
