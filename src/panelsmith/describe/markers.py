"""A panel's markers as an assay designer needs them. Nothing here feeds back into the model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.loci import Loci
from panelsmith.describe.validated import FinalFit
from panelsmith.errors import Notice, listing
from panelsmith.learners.base import Frozen
from panelsmith.learners.matrix import Matrix
from panelsmith.model.classes import ClassScorers, by_score
from panelsmith.model.pairs import PairScorer
from panelsmith.model.scorers import Additive, LinearScorer
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.fits import training_set
from panelsmith.resampling.task import Problem
from panelsmith.results.markers import Marker, Substitute

_LEAST_CORRELATION = 0.7  # of a substitute, which then shares half of the marker's variance
_MOST_DETAILED = 50  # markers that get substitutes, or a printed formula
_MOST_SUBSTITUTES = 3


def contrasts(problem: Problem) -> Floats:
    """Return weights (outputs, rows) that correlate a standardised feature with the outcome."""
    rows = np.arange(len(problem.y))
    plain = replace(problem, covariates=problem.covariates[:, :0])
    residuals = np.array(
        [each.residual for each in training_set(plain, rows, rows[None], 0).null_models]
    )
    spread = residuals.std(axis=1, keepdims=True)  # 0 for a class that a new cohort lacks
    return np.asarray(residuals / np.where(spread > 0, spread, np.nan) / len(rows))


def associations(problem: Problem, x: Matrix, features: Ints) -> Floats:
    """Correlate features with the outcome; the shape is (outputs, features)."""
    return np.asarray(contrasts(problem) @ x.standardized(features)[0].T)


class Correlations:
    """One pass over the features: how each goes with the outcome, and with the first markers.

    ``associations`` has a row for each output; ``association`` is each feature's strongest.
    """

    def __init__(self, prepared: Prepared, panel: Ints) -> None:
        x = prepared.x
        outputs = prepared.problem.outputs
        markers = x.standardized(panel[:_MOST_DETAILED])[0] / x.n_rows
        if (studies := prepared.problem.studies) is not None:  # their levels make nothing alike
            markers = (
                markers - pd.DataFrame(markers.T).groupby(studies).transform("mean").to_numpy().T
            )
        targets = np.vstack([contrasts(prepared.problem), markers]).astype(np.float32)
        self.associations = np.zeros((outputs, len(prepared.ids)), np.float32)
        outside = ~np.isin(np.arange(len(prepared.ids)), panel)
        self._alike: list[list[tuple[float, int]]] = [[] for _ in panel]
        for features in x.blocks():
            correlation = targets @ x.standardized(features)[0].T
            self.associations[:, features] = correlation[:outputs]
            alike = (correlation[outputs:] >= _LEAST_CORRELATION) & outside[features]
            for k in np.flatnonzero(alike.any(axis=1)):
                row = correlation[outputs + k]
                at = np.flatnonzero(alike[k])
                at = at[np.argsort(-row[at])[:_MOST_SUBSTITUTES]]
                self._alike[k] += zip(row[at].tolist(), features[at].tolist(), strict=True)
        strongest = np.abs(self.associations).argmax(axis=0)
        self.association = np.take_along_axis(self.associations, strongest[None], axis=0)[0]

    def substitutes(self, k: int) -> list[tuple[float, int]]:
        """Return the features most like marker ``k``, each as (correlation, feature)."""
        return sorted(self._alike[k], reverse=True)[:_MOST_SUBSTITUTES]

    def strongest(self, count: int) -> Ints:
        """Return the features that go most strongly with the outcome."""
        strength = np.abs(self.association)
        top = np.argpartition(-strength, min(count, len(strength) - 1))[:count]
        top = top[np.argsort(-strength[top])]
        return top[strength[top] > 0].astype(np.uint32)


def describe_markers(
    prepared: Prepared,
    loci: Loci,
    correlations: Correlations,
    frozen: Frozen,
    frequencies: dict[int, float],
    classes: list[str],
    background: Floats | None = None,
) -> list[Marker]:
    """Describe each feature of the panel; ``classes`` name the strata, if they are classes."""
    panel = frozen.features
    values = np.ma.masked_invalid(prepared.x.raw(panel).astype(float))
    means = [values[:, prepared.strata == k].mean(axis=1).tolist() for k in range(len(classes))]
    shares, coefficients = _weights(frozen)
    effects = _effects_by_study(prepared, panel)
    markers = []
    for k, (j, place) in enumerate(zip(panel, loci.located(panel), strict=True)):
        known = {name: of[k] for name, of in zip(classes, means, strict=True) if of[k] is not None}
        delta = known[classes[1]] - known[classes[0]] if len(known) == len(classes) == 2 else None
        users = np.argsort(-shares[:, k], stable=True)[: max(np.count_nonzero(shares[:, k]), 1)]
        association = correlations.associations[users[0], j]
        raw, per_sd = coefficients.get((users[0], k), (None, None))
        markers.append(
            Marker(
                **place,
                coefficient=raw,
                standardized_coefficient=per_sd,
                selection_frequency=frequencies.get(int(j), 0.0),
                direction=loci.direction(association if delta is None else delta),
                classes=[classes[user] for user in users] if len(classes) > 2 else [],
                class_means=known,
                delta=delta,
                background_mean=_mean_in(background, j),
                substitutes=_substitutes(correlations.substitutes(k), loci),
                study_effects={
                    name: None if np.isnan(each[users[0], k]) else float(each[users[0], k])
                    for name, each in effects.items()
                },
            )
        )
    return markers


def _effects_by_study(prepared: Prepared, panel: Ints) -> dict[str, Floats]:
    """Correlate the markers with the outcome within each study, as (outputs, markers)."""
    problem = prepared.problem
    if problem.studies is None:
        return {}
    residuals = contrasts(problem)
    effects: dict[str, Floats] = {}
    for study, name in enumerate(prepared.studies):
        rows = np.flatnonzero(problem.studies == study)
        z, _, sds = prepared.x.rows(rows).standardized(panel)
        spreads = residuals[:, rows].std(axis=1, keepdims=True) * (sds > 0)
        effects[name] = (
            residuals[:, rows] @ z.T / np.where(spreads > 0, spreads, np.nan) / len(rows)
        )
    return effects


def _substitutes(alike: list[tuple[float, int]], loci: Loci) -> list[Substitute]:
    places = loci.located(np.array([other for _, other in alike])) if alike else []
    return [
        Substitute(at["feature"], round(r, 3), *map(at.get, ("gene", "chromosome", "position")))
        for (r, _), at in zip(alike, places, strict=True)
    ]


def _weights(frozen: Frozen) -> tuple[Floats, dict[tuple[int, int], tuple[float, float]]]:
    """Return each output's reliance on each marker, and its raw and standardised weights."""
    scorer = frozen.scorer
    shares: Floats = np.ones((1, len(frozen.features)))
    if isinstance(scorer, ClassScorers):
        shares = scorer.shares()
    return shares, {
        (output, k): (weight, weight * sd)
        for output, (part, places) in enumerate(by_score(scorer, len(frozen.features)))
        if isinstance(part, Additive)
        for k, weight, sd in zip(places, part.weights, part.sd, strict=True)
    }


def _mean_in(background: Floats | None, feature: int) -> float | None:
    """Give a feature's mean in the background, which knows only the first data type."""
    return None if background is None or feature >= len(background) else float(background[feature])


def marker_notices(markers: list[Marker], loci: Loci) -> list[Notice]:
    """Pass on the annotation's cautions, and warn of markers that are flagged probes."""
    notices = list(loci.notices)
    if flagged := [f"{m.feature} ({', '.join(m.flags)})" for m in markers if m.flags]:
        message = f"The panel holds probes that may mislead: {listing(flagged)}."
        notices.append(Notice("flagged-marker", message))
    return notices


def formula(name: str, final: FinalFit, slope: float, shift: float) -> str | None:
    """Write ``name = slope * score + shift`` in raw units, if the model is linear and short.

    A feature whose name could be read as a number or as arithmetic gets brackets.
    """
    prepared = final.prepared
    frozen = final.frozen
    scorer = frozen.scorer
    if not isinstance(scorer, LinearScorer) or len(frozen.features) > _MOST_DETAILED:
        return None
    weights = dict(zip(prepared.ids[frozen.features], scorer.weights, strict=True))
    terms = (
        f" {'-' if weight < 0 else '+'} {abs(slope * weight):.6g} * "
        + (term if term.isidentifier() else f"[{term}]")
        for term, weight in (weights | covariate_weights(prepared, frozen)).items()
    )
    return f"{name} = {slope * scorer.intercept + shift:.6g}{''.join(terms)}"


def covariate_weights(prepared: Prepared, frozen: Frozen) -> dict[str, float]:
    """Give each covariate term's weight, if the model adds its terms up."""
    if not isinstance(frozen.scorer, Additive | PairScorer):
        return {}
    terms = [term for covariate in prepared.covariates for term in covariate.terms]
    return dict(zip(terms, frozen.scorer.covariate_weights, strict=True))
