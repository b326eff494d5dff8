"""The table of the subset search's best combinations, as the published method reports it."""

import numpy as np
import pandas as pd

from panelsmith.describe.loci import Loci
from panelsmith.learners.subsets import SubsetCandidates, independence_p
from panelsmith.outcomes.survival import risk
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import ranking
from panelsmith.resampling.task import merit
from panelsmith.results.survival import Combination, SubsetSearch
from panelsmith.stats.subsets import held_out_scores
from panelsmith.stats.survival import follow_up, had_event


def describe_search(
    prepared: Prepared, loci: Loci, found: SubsetCandidates, rank_by: str
) -> SubsetSearch:
    """Score the search's best combinations on all patients, and list the stable features."""
    problem = prepared.problem
    folds = found.folds
    time, status, entry = follow_up(problem.y)
    event = had_event(problem.y)
    parts = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    best = []
    curves = []
    for subset in found.search.best:
        features = found.stable[list(subset.features)]
        z = prepared.x.standardized(features)[0]
        hazard, odds = (
            held_out_scores(
                z, time, status, folds, entry=entry, rank_by=by, covariates=problem.covariates
            )
            for by in ("c-index", "auc")
        )
        held = pd.DataFrame({"score": odds, "fold": folds, "repeat": 0})
        auc, curve = risk.roc(held, 1.0 * event, 1.0 * ~event) or (0.5, None)
        tallies = [problem.task.tally(problem.y[None, at], hazard[None, None, at]) for at in parts]
        true_positives, false_positives = ranking.called(odds, 1.0 * event, 1.0 * ~event)
        cases = true_positives[-1]
        controls = max(false_positives[-1], 1)
        youden = np.argmax(true_positives / cases - false_positives / controls)
        n_right = true_positives[youden] + false_positives[-1] - false_positives[youden]
        curves.append(curve)
        best.append(
            Combination(
                features=list(prepared.ids[features]),
                genes=[place["gene"] for place in loci.located(features) if "gene" in place],
                c_index=merit(np.sum(tallies, axis=0)).item(),
                auc=auc,
                sensitivity=float(true_positives[youden] / cases),
                specificity=float(1 - false_positives[youden] / controls),
                accuracy=float(n_right / len(event)),
                independence_p=independence_p(z, problem.y, problem.covariates),
            )
        )
    order = np.argsort(-found.stability, stable=True)[: min(50, np.count_nonzero(found.stability))]
    return SubsetSearch(
        method=found.search.method,
        rank_by=rank_by,
        n_tried=found.search.n_tried,
        stability={prepared.ids[found.screened[k]]: float(found.stability[k]) for k in order},
        best=best,
        roc=curves[0] if curves else None,
    )


def combinations_table(search: SubsetSearch) -> pd.DataFrame:
    rows = [
        vars(each) | {"features": "; ".join(each.features), "genes": "; ".join(each.genes)}
        for each in search.best
    ]
    return pd.DataFrame(rows, columns=list(Combination.__dataclass_fields__))
