"""Breast cancer subtypes from oestrogen, progesterone and HER2 receptor status.

A HER2-positive tumour is ``HER2-positive`` whatever its other receptors. Any other is
``HR-positive`` if ER or PR is positive, and ``triple-negative`` if neither is, which PAM50's Basal
only approximates. HER2 scores 0 and 1+ are negative and 3+ is positive, and a FISH column settles
the rest. Percentages are not read.
"""

import re

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical.cells import spellings
from panelsmith.cohort import column_key

# Whole names only: "nte_er_status" and "metastatic_..." describe a later tumour.
_BEFORE = r"(?:breastcarcinoma|labproc(?:edure)?|ihc)?"
_AFTER = r"(?:receptor|status|final|result|ihc|byihc|immunohistochemistry|nature2012)*"
_HER2 = r"(?:her2(?:/?neu)?|erbb2)"
_ER = rf"{_BEFORE}(?:er|o?estrogen){_AFTER}"
_PR = rf"{_BEFORE}(?:pg?r|progesterone){_AFTER}"
_HER2_STAIN = rf"{_BEFORE}{_HER2}{_AFTER}"
_HER2_SCORE = rf"{_BEFORE}{_HER2}(?:ihc)?score"
_HER2_FISH = rf"{_BEFORE}{_HER2}(?:fish|insituhybridoutcometype){_AFTER}"

_RECEPTOR = re.compile(r"^(?:er|pg?r|her-?2)[ _]*")
_CALLS = {
    **dict.fromkeys(["positive", "pos", "p", "+", "yes", "true", "1", "amplified"], 1.0),
    **dict.fromkeys(["negative", "neg", "n", "-", "no", "false", "0", "not amplified"], 0.0),
}
_SCORES = {"0": 0.0, "1": 0.0, "1+": 0.0, "3": 1.0, "3+": 1.0}


def receptor_subtype(samples: pd.DataFrame) -> pd.Series | None:
    """Call each sample HER2-positive, HR-positive or triple-negative, given all 3 receptors.

    HER2-positive holds whatever the hormone receptors say, so the other two subtypes need a
    negative HER2. In situ hybridisation settles a HER2 stain that is equivocal or absent. A sample
    whose receptors leave the subtype open is missing.
    """
    er = _status(samples, _ER)
    pr = _status(samples, _PR)
    her2 = _status(samples, _HER2_STAIN, _HER2_FISH, _HER2_SCORE)
    if any(np.isnan(status).all() for status in (er, pr, her2)):
        return None
    subtype = np.full(len(samples), None, dtype=object)
    subtype[her2 == 1] = "HER2-positive"
    subtype[(her2 == 0) & ((er == 1) | (pr == 1))] = "HR-positive"
    subtype[(her2 == 0) & (er == 0) & (pr == 0)] = "triple-negative"
    return pd.Series(subtype, samples.index, dtype=object, name="receptor_subtype")


def _status(samples: pd.DataFrame, *patterns: str) -> Floats:
    """1, 0 or NaN for each sample, from the first matching column that has an answer for it."""
    status = np.full(len(samples), np.nan)
    for pattern in patterns:
        names = [name for name in samples.columns if re.fullmatch(pattern, column_key(name))]
        for name in sorted(names, key=lambda name: ("final" not in column_key(name), name)):
            calls = _calls(samples[name], pattern)
            status = np.where(np.isnan(status), calls, status)
    return status


def _calls(column: pd.Series, pattern: str) -> Floats:
    """Read one receptor's column as 1, 0 or NaN; ``pattern`` is what its name matched."""
    cells = [_RECEPTOR.sub("", key or "") for key in spellings(column)]
    # Beside other numbers, "1" is an amount or a staining score, and no longer means "positive".
    graded = {cell for cell in cells if cell[:1].isdigit()} - {"0", "1"}
    meanings = _CALLS
    if graded or pattern == _HER2_SCORE:
        meanings = {word: call for word, call in _CALLS.items() if not word.isdigit()}
        # A column of 1 and 2 alone could as well be a code for negative and positive.
        scored = graded <= {"1+", "2", "2+", "3", "3+"} and (graded != {"2"} or "0" in cells)
        if pattern in (_HER2_STAIN, _HER2_SCORE) and scored:
            meanings |= _SCORES
    return np.array([meanings.get(cell, np.nan) for cell in cells], dtype=np.float64)
