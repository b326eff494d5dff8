"""How markers and scores go with tumour purity and cell fractions, where the sheet has them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical.columns.names import words_of
from panelsmith.cohort import Cohort
from panelsmith.prepare.stages import Prepared
from panelsmith.results.markers import Composition, Marker

_CELLS = (
    r"cd [48]( ?(t|nv|mem))?|nk|b ?(nv|mem)|[bt] ?cells?|t ?regs?|mono(cyte)?s?|gran(ulocyte)?s?|"
    r"neu(tro(phil)?s?)?|eos(ino(phil)?s?)?|bas(o(phil)?s?)?|leu[ck]ocytes?|lymphocytes?|"
    r"macrophages?|fib(roblasts?)?|epi(thelial)?|endothelial|stromal?|immune|fat|adipocytes?"
)
_TUMOUR = r"tumou?r|cancer|ct ?dna"
_SHARE = r"fractions?|frac|proportions?|prop|percent(age)?|pct|content|nuclei|infiltration"
# The last four are the columns of the TCGA purity table (Aran 2015).
_NAMED = re.compile(
    rf".*\b(purity|cellularity|tfx)\b.*|(?=.*\b({_SHARE})\b).*\b({_CELLS}|{_TUMOUR}|cells?)\b.*|"
    r"cpe|absolute|estimate|lump"
)
_CELL_TYPE = re.compile(rf"({_CELLS})( t)?( cells?)?")
_ANY_CELL = re.compile(rf"(?!.*\b({_TUMOUR})\b).*\b({_CELLS})\b")
_COLLINEAR = 0.005  # of the largest singular value; rounded fractions that sum to 1 leave less
_LEAST_SAMPLES = 10  # for a correlation
_LEAST_VALUES = 3  # fewer are a category
_SLACK = 0.05  # deconvolution without constraints strays a little past 0 and 1


def with_composition(
    markers: list[Marker], prepared: Prepared, panel: Ints, outcome_columns: Sequence[str]
) -> list[Marker]:
    """Add each marker's correlation with the sheet's columns of purity and cell fractions."""
    own_columns = [*prepared.ids[panel], *outcome_columns]
    others = prepared.samples.drop(columns=own_columns, errors="ignore")
    shares = _shares(others, prepared.cohort)
    if not shares:
        return markers
    values = prepared.x.raw(panel).astype(float)
    described = []
    for marker, own in zip(markers, values, strict=True):
        found = (_correlated(name, own, share, prepared.strata) for name, share in shares.items())
        described.append(replace(marker, composition=[each for each in found if each]))
    return described


def cell_shares(samples: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Give the cell types' fractions: those of ``--cells``, or else those that the sheet has.

    Purity is none of them, since a marker of the tumour should follow it.
    """
    shares = _shares(samples, cohort)
    names = [name for name in shares if name in estimated_types(cohort)]
    names = names or [name for name in shares if _ANY_CELL.match(words_of(name))]
    return pd.DataFrame({name: shares[name] for name in names}, range(len(samples)))


def estimated_types(cohort: Cohort) -> list[str]:
    """Name the columns that ``--cells`` made."""
    return cohort.cell_reference.types if cohort.cell_reference else []


def share_explained(scores: Floats, outcome: Floats, fractions: Floats) -> float:
    """Give the share of the scores' link with the outcome that runs through the fractions.

    It is what their slopes on the outcome lose when the fractions join the regression, as in an
    analysis of mediation. So fractions that differ between classes explain nothing, unless the
    score also follows them within a class. Each argument has a row for each sample.
    """
    outcome = outcome - outcome.mean(axis=0)
    both = np.hstack([outcome, fractions - fractions.mean(axis=0)])
    crude = outcome @ np.linalg.lstsq(outcome, scores, rcond=_COLLINEAR)[0]
    scaled = both / np.maximum(both.std(axis=0), np.finfo(float).tiny)
    slopes = np.linalg.lstsq(scaled, scores, rcond=_COLLINEAR)[0]
    adjusted = scaled[:, : outcome.shape[1]] @ slopes[: outcome.shape[1]]
    return float(np.clip(1 - np.sum(adjusted * crude) / np.sum(crude**2), 0, 1))


def _shares(samples: pd.DataFrame, cohort: Cohort) -> dict[str, Floats]:
    """Find the columns of fractions. A bare cell type may name a count, so its values must fit."""
    found = {}
    for name in samples:
        named = name in estimated_types(cohort) or _NAMED.fullmatch(words_of(name))
        if not (named or _CELL_TYPE.fullmatch(words_of(name))):
            continue
        text = samples[name].astype("string").str.rstrip("% ").str.replace(",", ".")
        share = pd.to_numeric(text, errors="coerce").astype(float)
        most = 100 if named else 1 + _SLACK
        if share.nunique() >= _LEAST_VALUES and share.min() >= -_SLACK and share.max() <= most:
            found[name] = share.to_numpy()
    return found


def _correlated(name: str, values: Floats, share: Floats, strata: Ints) -> Composition | None:
    """Correlate a marker with a fraction: over all samples, and within their outcomes."""
    known = ~(np.isnan(values) | np.isnan(share))
    pairs = np.column_stack([values[known], share[known]])
    if len(pairs) < _LEAST_SAMPLES or (overall := _pearson(pairs - pairs.mean(axis=0))) is None:
        return None
    for stratum in np.unique(strata[known]):
        own = strata[known] == stratum
        pairs[own] -= pairs[own].mean(axis=0)
    return Composition(name, len(pairs), overall, _pearson(pairs))


def _pearson(centred: Floats) -> float | None:
    lengths = np.linalg.norm(centred, axis=0)
    if lengths.min() < 1e-9:  # constant but for rounding
        return None
    return round(float(centred[:, 0] @ centred[:, 1] / lengths.prod()), 4)
