"""Each marker of a frozen model in a new cohort, beside what it was in training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import find_features
from panelsmith.describe.loci import Loci
from panelsmith.describe.markers import associations, contrasts
from panelsmith.errors import Notice, listing
from panelsmith.model.classes import ClassScorers
from panelsmith.model.pairs import counts_pairs
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import covariate_terms
from panelsmith.model.scorers import Scorer
from panelsmith.prepare.association import level_means
from panelsmith.resampling.estimate import Estimate, as_columns
from panelsmith.resampling.task import Problem
from panelsmith.results.external import Transfer
from panelsmith.results.markers import label_of
from panelsmith.stats.shared import Z_95

_LARGE_SHIFT = 1.0  # training SDs; a change in the mix of classes seldom moves a mean further
_HEAVY = 0.25  # of the panel's weight
_MOST_JUDGED = 50  # the heaviest markers; each costs a scoring of the cohort
_NOTHING = 1e-9  # of a spread, left over by rounding


def compare(
    model: PanelModel, problem: Problem, samples: pd.DataFrame, loci: Loci, classes: list[str]
) -> Iterator[Transfer]:
    """Describe each marker here and in training. ``problem.x`` is the model's panel."""
    x = problem.x
    profile = model.profile
    raw = x.raw(x.features)
    _, means, sds = x.standardized(x.features)
    outputs, effects = _effects(model, problem)
    names = classes[-len(effects) :]  # of two classes, the one score is that of the second
    at = find_features(loci.ids, model.features)
    places = dict(zip(np.flatnonzero(at >= 0), loci.located(at[at >= 0]), strict=True))
    share = model.weight_shares
    n_groups = len(np.unique(problem.groups))
    covariates = covariate_terms(model, samples)
    partial = partial_correlations(model.scorer, problem, covariates, outputs)
    for k, (feature, output) in enumerate(zip(model.features, outputs, strict=True)):
        present = ~np.isnan(raw[k])
        spread = profile.sds[k]
        scaled = spread and not counts_pairs(model.scorer)
        found = effects[output]
        mean = float(means[k] if sds[k] else raw[k, present].mean()) if present.any() else None
        before = profile.effects[output][k]
        effect = _correlation(found[k], n_groups) if found is not None and sds[k] else None
        yield Transfer(
            **places.get(k, {}) | {"feature": feature},
            weight=float(share[k]),
            coverage=float(present.mean()),
            training_mean=profile.means[k],
            mean=mean,
            shift=(mean - profile.means[k]) / spread if mean is not None and scaled else None,
            sd_ratio=float(sds[k] / spread) if sds[k] and scaled else None,
            of_class=names[output] if names else None,
            training_effect=before,
            effect=effect,
            same_direction=None if effect is None else effect.value * before > 0,
            contribution=_correlation(partial[k], n_groups - 1) if k in partial else None,
        )


def _effects(model: PanelModel, problem: Problem) -> tuple[Ints, list[Floats | None]]:
    """Choose the score that each marker is judged in, and correlate all with each score's outcome.

    A class that the cohort lacks has no correlations.
    """
    x = problem.x
    if not isinstance(model.scorer, ClassScorers):
        return np.zeros(len(model.features), int), [associations(problem, x, x.features)[0]]
    # Of the classes whose scores use a marker, the one that it marked most in training.
    outputs = (np.abs(model.profile.effects) + (model.scorer.shares() > 0)).argmax(axis=0)
    each = (replace(problem, y=1.0 * (problem.y == k), outputs=1) for k in range(problem.outputs))
    return outputs, [associations(one, x, x.features)[0] if one.y.any() else None for one in each]


def _correlation(r: float, n: int) -> Estimate:
    """Give a correlation of ``n`` patients its interval, by Fisher's transformation."""
    z = np.arctanh(np.clip(r, -0.999999, 0.999999))
    half = Z_95 / np.sqrt(n - 3) if n > 3 else np.inf
    return Estimate(*np.tanh([z, z - half, z + half]).astype(float).tolist())


def cautions(panel: list[Transfer]) -> Iterator[Notice]:
    """Warn of heavy markers that have shifted, and of markers that work against the model."""
    moved = [m for m in panel if abs(m.shift or 0) > _LARGE_SHIFT]
    if (share := sum(m.weight for m in moved)) >= _HEAVY:
        names = listing((label_of(m.feature, m.gene) for m in moved), 3)
        message = (
            f"Markers with {share:.0%} of the panel's weight lie over one SD from their training "
            f"means ({names}). Unless the mix of outcomes explains that, the cut-off and the "
            "probabilities do not carry over."
        )
        yield Notice("shift", message)
    judged = [(m, m.contribution) for m in panel if m.contribution]
    turned = [m for m, found in judged if found.high < 0]
    if len(turned) > 0.025 * len(judged):  # so many would by chance
        message = (
            "Beside the other markers, some clearly work against the model in this cohort: "
            f"{listing((label_of(m.feature, m.gene) for m in turned), 3)}."
        )
        yield Notice("reversed", message)


def panel_table(panel: list[Transfer]) -> pd.DataFrame:
    """Make ``panel.tsv``."""
    rows = [
        vars(m)
        | {"flags": "; ".join(m.flags)}
        | as_columns("effect", m.effect)
        | as_columns("contribution", m.contribution)
        for m in panel
    ]
    columns = [
        *("feature", "gene", "flags", "weight", "coverage", "training_mean", "mean", "shift"),
        *("sd_ratio", "of_class", "training_effect", "effect", "effect_low", "effect_high"),
        *("same_direction", "rank", "rediscovered"),
        *("contribution", "contribution_low", "contribution_high"),
    ]
    return pd.DataFrame(rows, columns=columns).astype({"rank": "Int64"})


def partial_correlations(
    scorer: Scorer, problem: Problem, covariates: Floats, outputs: Ints
) -> dict[int, float]:
    """Each marker's part of the score against the outcome, given the rest of the score.

    A marker's own correlation cannot tell whether it helps: a model may use it against that, to
    correct another marker, or along a curve. This is above 0 where the marker works as the model
    expects. ``outputs`` names the score that each is judged in, where there is one for each class.
    """
    values = problem.x.raw(problem.x.features).astype(float)
    batches = np.zeros(len(problem.y), int) if problem.within is None else problem.within
    whole = scorer.score(values, covariates).reshape(len(batches), -1)
    outcomes = contrasts(problem)
    found = {}
    for k in np.argsort(-scorer.importance(), stable=True)[:_MOST_JUDGED]:
        lacking = values.copy()
        lacking[k] = np.nan
        output = outputs[k]
        rest = scorer.score(lacking, covariates).reshape(whole.shape)[:, output]
        trio = np.column_stack([rest, whole[:, output] - rest, outcomes[output]])
        if (r := _partial(trio - level_means(trio, batches))) is not None:
            found[int(k)] = r
    return found


def _partial(centred: Floats) -> float | None:
    """Correlate the last two columns given the first; None if either has nothing left."""
    if not np.isfinite(centred).all():
        return None
    given = centred[:, :1]
    pair = centred[:, 1:]
    left = pair - given @ (given.T @ pair) / max(float(np.sum(given**2)), _NOTHING)
    lengths = np.linalg.norm(left, axis=0)
    if (lengths <= _NOTHING * np.maximum(np.linalg.norm(pair, axis=0), 1e-3)).any():
        return None
    return float(left[:, 0] @ left[:, 1] / lengths.prod())
