"""A panel's markers as an assay designer needs them. Nothing here feeds back into the model."""

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.errors import Notice, listing
from panelsmith.learners.base import Frozen
from panelsmith.model.scorers import LinearScorer
from panelsmith.results.markers import Marker, Substitute
from panelsmith.workflows.atlas import Atlas
from panelsmith.workflows.preparation import Prepared

NEIGHBOURHOOD = 1_000
MIN_CORRELATION = 0.7
_DETAILED = 50
_SUBSTITUTES = 3


class Survey:
    """One pass over the features: how each goes with the outcome, and with the first markers."""

    def __init__(self, prepared: Prepared, panel: Ints) -> None:
        problem = prepared.problem
        x, family = problem.x, problem.task.family
        residual = family.baseline(problem.y, problem.covariates[:, :0]).residual
        probes = np.vstack([residual / residual.std(), x.standardized(panel[:_DETAILED])[0]])
        probes = (probes / x.n_rows).astype(np.float32)
        self.association = np.zeros(len(prepared.ids))
        self._alike: list[list[tuple[float, int]]] = [[] for _ in panel]
        for features in x.blocks(4096):
            correlation = probes @ x.standardized(features)[0].T
            self.association[features] = correlation[0]
            outside = ~np.isin(features, panel)
            for k, row in enumerate(correlation[1:]):
                at = np.flatnonzero((row >= MIN_CORRELATION) & outside)
                at = at[np.argsort(-row[at])[:_SUBSTITUTES]]
                self._alike[k] += zip(row[at].tolist(), features[at].tolist(), strict=True)

    def substitutes(self, k: int) -> list[tuple[float, int]]:
        return sorted(self._alike[k], reverse=True)[:_SUBSTITUTES]

    def strongest(self, count: int) -> Ints:
        strength = np.abs(self.association)
        top = np.argpartition(-strength, min(count, len(strength) - 1))[:count]
        top = top[np.argsort(-strength[top])]
        return top[strength[top] > 0].astype(np.uint32)


def describe_markers(
    prepared: Prepared,
    atlas: Atlas,
    survey: Survey,
    frozen: Frozen,
    frequencies: dict[int, float],
    classes: list[str],
    background: Floats | None = None,
) -> list[Marker]:
    """A record for each feature of the panel; ``classes`` name the strata, if they are classes."""
    panel, scorer = frozen.features, frozen.scorer
    values = np.ma.masked_invalid(prepared.problem.x.raw(panel).astype(float))
    means = [values[:, prepared.strata == k].mean(axis=1).tolist() for k in range(len(classes))]
    neighbours = atlas.neighbours(panel, NEIGHBOURHOOD)
    linear = scorer if isinstance(scorer, LinearScorer) else None
    markers = []
    for k, (j, place, near) in enumerate(zip(panel, atlas.located(panel), neighbours, strict=True)):
        known = {name: of[k] for name, of in zip(classes, means, strict=True) if of[k] is not None}
        delta = known[classes[1]] - known[classes[0]] if len(known) == len(classes) == 2 else None
        own = survey.association[j]
        beside = None if near is None else survey.association[near][survey.association[near] != 0]
        markers.append(
            Marker(
                **place,
                coefficient=linear.weights[k] if linear else None,
                standardized_coefficient=linear.weights[k] * linear.sd[k] if linear else None,
                selection_frequency=frequencies.get(int(j), 0.0),
                direction=atlas.direction(own if delta is None else delta),
                class_means=known,
                delta=delta,
                background_mean=None if background is None else float(background[j]),
                neighbours=None if beside is None else len(beside),
                neighbours_agreeing=None
                if beside is None
                else int(np.sum(beside * own >= own**2 / 2)),
                substitutes=[
                    Substitute(prepared.ids[other], round(r, 3))
                    for r, other in survey.substitutes(k)
                ],
            )
        )
    return markers


def marker_notices(markers: list[Marker], atlas: Atlas) -> list[Notice]:
    notices = list(atlas.notices)
    if flagged := [f"{m.feature} ({', '.join(m.flags)})" for m in markers if m.flags]:
        message = f"The panel holds probes that may mislead: {listing(flagged)}."
        notices.append(Notice("flagged-marker", message))
    return notices


def formula(prepared: Prepared, frozen: Frozen, slope: float, shift: float) -> str | None:
    """The right-hand side of ``slope * score + shift``, in raw units."""
    scorer = frozen.scorer
    if not isinstance(scorer, LinearScorer) or len(frozen.features) > _DETAILED:
        return None
    weights = dict(zip(prepared.ids[frozen.features], scorer.weights, strict=True))
    terms = (
        f" {'-' if weight < 0 else '+'} {abs(slope * weight):.6g} * {name}"
        for name, weight in (weights | covariate_weights(prepared, frozen)).items()
    )
    return f"{slope * scorer.intercept + shift:.6g}{''.join(terms)}"


def covariate_weights(prepared: Prepared, frozen: Frozen) -> dict[str, float]:
    if not isinstance(frozen.scorer, LinearScorer):
        return {}
    terms = [term for covariate in prepared.covariates for term in covariate.terms]
    return dict(zip(terms, frozen.scorer.covariate_weights, strict=True))
