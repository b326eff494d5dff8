"""A linear scorer that keeps its posterior draws, and so can say how sure it is."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.model.decisions import Decision
from panelsmith.model.scorers import LinearScorer, Scorer

_BLOCK = 1_000  # samples at a time, each of which takes a score from every draw


class PosteriorScorer(LinearScorer, frozen=True, tag="posterior"):
    """A linear scorer whose weights are posterior means, with the draws behind them.

    A row of ``draws`` holds one draw's weights, covariate weights and intercept, in raw units.
    """

    draws: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.draws.shape[1:] != (sum(self.shape) + 1,) or not len(self.draws):
            raise ValueError("the draws do not match the weights")
        if self.draws.dtype.kind != "f" or not np.isfinite(self.draws).all():
            raise ValueError("a draw is not a finite number")

    def interval(self, values: Floats, covariates: Floats) -> tuple[Floats, Floats]:
        """Each sample's central 95% credible interval, on the scale of ``score``."""
        filled = np.where(np.isnan(values), np.array(self.fill)[:, None], values)
        inputs = np.column_stack([filled.T, covariates, np.ones(len(covariates))])
        bounds = np.empty((2, len(inputs)))
        for at in range(0, len(inputs), _BLOCK):
            scores = inputs[at : at + _BLOCK] @ self.draws.T
            bounds[:, at : at + _BLOCK] = np.quantile(scores, [0.025, 0.975], axis=1)
        return bounds[0], bounds[1]


def credible_bounds(
    scorer: Scorer, decision: Decision, values: Floats, covariates: Floats
) -> dict[str, Floats]:
    """The columns that bound the positive class's probability; none for other kinds of model."""
    if not isinstance(scorer, PosteriorScorer):
        return {}
    with np.errstate(over="ignore", invalid="ignore"):
        return decision.credible_columns(*scorer.interval(values, covariates))


def arviz_dict(draws: pd.DataFrame) -> dict[str, dict[str, Floats]]:
    """Turn the table of ``draws.tsv`` into what ``arviz.from_dict`` takes."""
    table = draws.sort_values(["chain", "draw"]).set_index(["chain", "draw"])
    chains = draws["chain"].nunique()
    return {
        "posterior": {  # xarray reads a slash as a path
            name.replace("/", "|"): column.to_numpy(float).reshape(chains, -1)
            for name, column in table.items()
        }
    }
