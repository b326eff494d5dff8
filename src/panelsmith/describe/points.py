"""The shipped model's curves as points tables, with its calibration worked in."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from panelsmith.describe.findings import Findings
from panelsmith.model.classes import ClassDecision, ClassScorers
from panelsmith.model.curves import CurveScorer
from panelsmith.model.panel_model import PanelModel
from panelsmith.results.markers import MarkerPoints, PointsTable

_MOST_MARKERS = 50  # in one score; nobody adds up more by hand


def points_findings(model: PanelModel) -> Findings:
    """Give the model's points tables and ``points.tsv``, if it is made of curves."""
    tables = _points_tables(model)
    if not tables:
        return Findings()
    rows = [row for table in tables for row in _rows(table)]
    file = pd.DataFrame(rows, columns=["class", "kind", "term", "value", "points"])
    return Findings({"points": tables}, tables={"points": file.dropna(axis=1, how="all")})


def _points_tables(model: PanelModel) -> list[PointsTable]:
    """One for each score; none if the model is not made of curves, or is too long."""
    if model.encoder:
        return []
    decision: Any = model.decision
    if isinstance(model.scorer, ClassScorers) and isinstance(decision, ClassDecision):
        features = [[model.features[at] for at in places] for places in model.scorer.columns]
        scores: list[tuple[str | None, object, list[str], float]] = list(
            zip(decision.classes, model.scorer.scorers, features, decision.intercepts, strict=True)
        )
    else:
        scores = [(None, model.scorer, model.features, getattr(decision, "intercept", 0.0))]
    terms = [term for covariate in model.covariates for term in covariate.terms]
    tables = []
    for name, scorer, own, shift in scores:
        if not isinstance(scorer, CurveScorer) or len(own) > _MOST_MARKERS:
            return []
        slope = decision.slope
        curves = zip(own, scorer.knots, scorer.points, scorer.fill, strict=True)
        markers = [
            MarkerPoints(
                feature=feature, values=knots, points=[slope * p for p in points], if_missing=fill
            )
            for feature, knots, points, fill in curves
        ]
        weights = [slope * weight for weight in scorer.covariate_weights]
        tables.append(
            PointsTable(
                name=name,
                base=slope * scorer.intercept + shift,
                markers=markers,
                covariates=dict(zip(terms, weights, strict=True)),
            )
        )
    return tables


def _rows(table: PointsTable) -> Iterator[tuple[str | None, str, str, float | None, float]]:
    yield table.name, "base", "base", None, table.base
    for marker in table.markers:
        for value, points in zip(marker.values, marker.points, strict=True):
            yield table.name, "marker", marker.feature, value, points
    for term, weight in table.covariates.items():
        yield table.name, "per unit", term, None, weight
