"""``--covariates`` and ``--against``: a frozen score beside clinical columns and other scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.clinical import describe_covariate
from panelsmith.clinical.cells import known, spellings
from panelsmith.describe import pooling
from panelsmith.describe.findings import Findings
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.outcomes.cohorts import COHORT
from panelsmith.outcomes.comparing import additions, per_sd, pooled_additions
from panelsmith.pipeline.external.judged import Judged
from panelsmith.pipeline.external.rivals import Contender, column_in
from panelsmith.prepare.covariates import is_copy
from panelsmith.prepare.doubts import settled_by
from panelsmith.resampling.estimate import as_columns
from panelsmith.results.comparators import Addition, Adjusted, PairedScores, Rival

Found = TypeVar("Found")
_POOLED = "(pooled)"  # in a table's column of cohorts
_NOTHING_TO_COMPARE = "the samples that remain have no two outcomes to compare"


def beside_covariates(cohorts: Sequence[Judged], names: list[str]) -> Findings:
    """Adjust the score for these columns in each cohort that has them all, and pool."""
    if not names:
        return Findings()
    found, left_out = _in_each(
        cohorts, lambda judged: _added_to_covariates(judged, names), "--covariates"
    )
    each = [row for rows in found for row in rows]
    pooled = pooled_additions(cohorts[0].outcome, each)
    adjusted = Adjusted(covariates=names, cohorts=each, pooled=pooled, left_out=left_out)
    notices = list(_not_compared(f"The adjustment for {listing(names)}", left_out))
    rows = [
        {COHORT: row.cohort or _POOLED, "class": row.of_class, "n": row.n} | _columns(row, "")
        for row in (each + pooled if len(found) > 1 else each)
    ]
    table = pd.DataFrame(rows).dropna(axis="columns", how="all")
    return Findings({"adjusted": adjusted}, notices=notices, tables={"adjusted": table})


def beside_rivals(cohorts: Sequence[Judged], contenders: Sequence[Contender]) -> Findings:
    """Compare the score with each contender's, on the patients that both scored."""
    if not contenders:
        return Findings()
    rivals = []
    notices: list[Notice] = []
    rows = []
    for contender in contenders:
        rival, said = _rival(cohorts, contender)
        rivals.append(rival)
        notices += said
        shown = [*rival.cohorts, rival.pooled] if len(rival.cohorts) > 1 else rival.cohorts
        rows += [{"against": rival.name} | _paired_columns(each) for each in shown]
    return Findings({"against": rivals}, notices=notices, tables={"against": pd.DataFrame(rows)})


def _in_each(
    cohorts: Sequence[Judged], compare: Callable[[Judged], Found], flag: str
) -> tuple[list[Found], dict[str, str]]:
    """Compare in each cohort, and say why not where that cannot be done. Stop if it is nowhere."""
    found = []
    left_out = {}
    for each in cohorts:
        try:
            found.append(compare(each))
        except NotEstimableError as error:
            left_out[each.name] = str(error).removesuffix(".")
        except InputError as error:
            raise InputError(f"{flag}, in {listing([each.name])}: {error}") from None
    if not found:
        name, reason = next(iter(left_out.items()))
        raise InputError(f"{flag} gives no comparison. In {listing([name])}: {reason}.")
    return found, left_out


def _not_compared(what: str, left_out: dict[str, str]) -> Iterator[Notice]:
    if left_out:
        reason = next(iter(left_out.values()))
        message = f"{what} leaves out {listing(left_out)}. In the first: {reason}."
        yield Notice("not-compared", message)


def _added_to_covariates(judged: Judged, names: list[str]) -> list[Addition]:
    terms = np.hstack([_terms(judged, name) for name in names])
    complete = np.flatnonzero(~np.isnan(terms).any(axis=1))
    scores = per_sd(judged.scores)[complete]
    patients = judged.patients.among(complete)
    if not (found := additions(judged.name, patients, scores, terms[None, complete])):
        raise NotEstimableError(_NOTHING_TO_COMPARE)
    return found


def _terms(judged: Judged, name: str) -> Floats:
    """Encode a covariate, NaN where it is missing. One that is constant here adjusts nothing."""
    cells = column_in(judged, name, "--covariates")
    if len(set(spellings(cells)) - {None}) == 1:
        return np.where(known(cells), 0.0, np.nan)[:, None]
    terms = describe_covariate(cells).encode(cells)
    complete = ~np.isnan(terms).any(axis=1)
    if cells.name not in settled_by(judged.options.keep, judged.as_read):
        for each in judged.outcome.modelled(cells.index[complete]):
            if is_copy(terms[complete][each.rows], each):
                raise InputError(
                    f"{cells.name!r} is a copy of {each.words}. Leave it out or, if it was known "
                    "when the sample was taken, name it in --keep."
                )
    return terms


def _rival(cohorts: Sequence[Judged], contender: Contender) -> tuple[Rival, list[Notice]]:
    """Pair the model with one contender in each cohort, and pool."""
    name = listing([contender.name])
    said: dict[Notice, list[str]] = {}

    def compare(judged: Judged) -> PairedScores:
        scores, notices = contender.score(judged)
        for notice in notices:
            said.setdefault(notice, []).append(judged.name)
        return _paired_with_rival(judged, scores)

    each, left_out = _in_each(cohorts, compare, f"--against {name}")
    outcome = cohorts[0].outcome
    scale = pooling.scale_of(outcome.ranked_by)
    model = pooling.pooled([one.model for one in each], scale)
    other = pooling.pooled([one.other for one in each], scale)
    difference = pooling.pooled([one.difference for one in each], pooling.PLAIN)
    assert model and other and difference  # noqa: PT018  # each has all three
    pooled = PairedScores(
        cohort=None,
        n=sum(one.n for one in each),
        model=model,
        other=other,
        difference=difference,
        model_adds=pooled_additions(outcome, [row for one in each for row in one.model_adds]),
        other_adds=pooled_additions(outcome, [row for one in each for row in one.other_adds]),
    )
    notices = [
        Notice("of-rival", f"{name}, in {listing(where)}: {notice.message}")
        for notice, where in said.items()
    ]
    notices += _not_compared(f"The comparison with {name}", left_out)
    return Rival(name=contender.name, cohorts=each, pooled=pooled, left_out=left_out), notices


def _paired_with_rival(judged: Judged, theirs: Floats) -> PairedScores:
    both = np.flatnonzero(~np.isnan(theirs).any(axis=1))
    patients = judged.patients.among(both)
    own = per_sd(judged.scores)[both]
    theirs = per_sd(theirs)[both]
    first = patients.ranking(own)
    second = patients.ranking(theirs)
    if not (first and second):
        raise NotEstimableError(_NOTHING_TO_COMPARE)
    return PairedScores(
        cohort=judged.name,
        n=len(both),
        model=patients.estimate(first),
        other=patients.estimate(second),
        difference=patients.difference(first, second),
        model_adds=additions(judged.name, patients, own, theirs.T[:, :, None]),
        other_adds=additions(judged.name, patients, theirs, own.T[:, :, None]),
    )


def _columns(row: Addition, prefix: str) -> dict[str, Any]:
    """Spread an addition over a table's columns."""
    return {
        **as_columns(f"{prefix}ratio", row.ratio),
        f"{prefix}p": row.p,
        **as_columns(f"{prefix}gain", row.gain),
    }


def _paired_columns(row: PairedScores) -> dict[str, Any]:
    """Make a row of ``against.tsv``. Of several classes, each has its own columns of additions."""
    columns: dict[str, Any] = {COHORT: row.cohort or _POOLED, "n": row.n}
    for name in ("model", "other", "difference"):
        columns |= as_columns(name, getattr(row, name))
    for side, added in [("model", row.model_adds), ("other", row.other_adds)]:
        for each in added:
            columns |= _columns(each, "_".join(filter(None, [side, each.of_class])) + "_")
    return columns
