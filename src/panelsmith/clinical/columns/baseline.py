"""Which categories are known at the start: the usual risk factors, tests and mutation calls."""

import re
from collections.abc import Collection

import pandas as pd

from panelsmith.clinical.columns.names import is_gene_symbol, words_of
from panelsmith.clinical.columns.sex import has_both_sexes, names_sex
from panelsmith.clinical.staging import staging_scale
from panelsmith.cohort import value_key

_PATIENT = (
    r"age\w*|elderly|race|ethnic\w*|ancestry|meno\w*|postmeno\w*|parity|bmi|obes\w*|weight loss"
    r"|smok\w*|tobacco|pack|alcohol\w*|drink\w*|asbestos|exposure|family|hereditary|carrier"
    r"|ecog|karnofsky|kps|performance|ps|asa|frail\w*|comorbid\w*|charlson|diabet\w*|hypertension"
    r"|cirrhosis|fibrosis|child|hepatitis|hbv|hcv|hpv|ebv|hiv|pylori|a?etiology|copd|an(ae|e)mia"
    r"|symptom\w*|ascites|edema|jaundice|obstruct\w*|perfor\w*|extent"
)
_TUMOUR = (
    r"stag(e|ing)|[ycp]?tnm|^y?[cp]?[tnm]$|ajcc|figo|dukes|bclc|r? ?iss|ipi|eln|imdc|clark|breslow"
    r"|grad(e|ing)|gleason|isup|fuhrman|differ\w*|histo\w*|morpholog\w*|patholog\w*|cytolog\w*"
    r"|(sub)?type|subclass|subgroup|cluster|lineage|pam|cms|luminal|basal|triple|tnbc|fab|lauren"
    r"|site|organ|tissue|location|lobe|side(dness)?|laterality|size|diameter|depth|thickness"
    r"|nod(e|es|al|ule)|lymph\w*|ln|lvi|pni|invasi(on|ve)|vascular|perineural|extra\w+|multifocal"
    r"|ulcer\w*|necrosis|margins?|residual|resection|cellularity|mito(tic|ses)|ploidy|karyotype"
    r"|cytogenetics?|(bi|pi|li|ti|lung) ?rads|density|shape|calcifications?|spicul\w*"
    r"|primary|(diagnosis|disease|cancer|tumou?r)$"
)
_TEST = (
    r"er|pg?r|hr|her|o?estrogen|progesterone|receptors?|ki|pd ?l|msi|d?mmr|mss|tmb|hrd|cimp"
    r"|psa|cea|afp|ldh|crp|ca|idh|p 16|p 53|ihc|fish|stain\w*|methyl\w*|express\w*|(bio)?marker"
    r"|risk|score|baseline|at (diagnosis|dx|presentation|entry)|prior|previous|history|pre ?op\w*"
)
_ALLOCATED = r"arm|randomi[sz]\w*"  # by a trial, at its start
_MUTATION = (
    r"mut\w*|wt|wild ?type|variants?|genotype|snp|rs|genes?|amp(lif\w*)?|(co)?del(et\w*)?|cn[av]"
    r"|fusion|rearrange\w*|transloc\w*|altered|alteration|missense|nonsense|truncating|itd"
)
_FACTOR = re.compile(rf"\b({_PATIENT}|{_TUMOUR}|{_TEST}|{_ALLOCATED}|{_MUTATION})\b")
_CALL = re.compile(r"mut(ant|ated|ation)?|wt|wild[ _-]?type|(un)?methylated|(not )?amplified")
# These undo a factor's word: `grade 3 toxicity`, `consent type` and `site of relapse` come later.
_AFTERWARDS = re.compile(
    r"\b(toxic\w*|adverse|complication\w*|consent|discharge\w*|discontinu\w*|withdr\w*|failure"
    r"|post(?! ?meno)\w*|after|subsequent|last|final|end|regression|rec)\b"
)


def is_baseline_factor(name: str, levels: Collection[str] = ()) -> bool:
    """Whether a category's name or ``levels`` show that it is known when the sample is taken."""
    words = words_of(name)
    if _AFTERWARDS.search(words):
        return False
    if _FACTOR.search(words) or names_sex(name) or _names_gene(name):
        return True
    cells = pd.Series(list(levels), name=name, dtype=object)
    called = any(_CALL.fullmatch(value_key(level)) for level in levels)
    return called or staging_scale(cells) is not None or has_both_sexes(cells.to_frame())


def _names_gene(name: str) -> bool:
    """Whether a name is a gene's, as in ``kras``, or holds one in capitals: ``BRAF V600E``."""
    parts = re.findall(r"[A-Za-z\d]+", name)
    capitals = [part for part in parts if part.isupper()]
    return any(map(is_gene_symbol, [name, *parts[:1], *capitals]))
