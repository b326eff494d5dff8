"""The shipped model's curves as points tables, with its calibration worked in."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from panelsmith.describe.findings import Findings
from panelsmith.model.classes import ClassScorers
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.scorers import CurveScorer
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
    """Make a table for each score; none if the model is not made of curves, or is too long."""
    decision: Any = model.decision
    if isinstance(model.scorer, ClassScorers):
        features = [[model.features[at] for at in places] for places in model.scorer.columns]
        scores = zip(
            decision.classes, model.scorer.scorers, features, decision.intercepts, strict=True
        )
        tables = [
            _table(model, name, decision.slope, scorer, own, shift)
            for name, scorer, own, shift in scores
        ]
    else:
        shift = getattr(decision, "intercept", 0.0)  # a hazard has none
        tables = [_table(model, None, decision.slope, model.scorer, model.features, shift)]
    return [] if None in tables else [table for table in tables if table]


def _table(
    model: PanelModel,
    name: str | None,
    slope: float,
    scorer: object,
    features: list[str],
    shift: float,
) -> PointsTable | None:
    """Work the calibration's slope and ``shift`` into one score's curves."""
    if not isinstance(scorer, CurveScorer) or len(features) > _MOST_MARKERS:
        return None
    curves = zip(features, scorer.knots, scorer.points, scorer.fill, strict=True)
    markers = [
        MarkerPoints(
            feature=feature, values=knots, points=[slope * p for p in points], if_missing=fill
        )
        for feature, knots, points, fill in curves
    ]
    terms = [term for covariate in model.covariates for term in covariate.terms]
    weights = [slope * weight for weight in scorer.covariate_weights]
    covariates = dict(zip(terms, weights, strict=True))
    base = slope * scorer.intercept + shift
    return PointsTable(name=name, base=base, markers=markers, covariates=covariates)


def _rows(table: PointsTable) -> Iterator[tuple[str | None, str, str, float | None, float]]:
    """Give a table's rows of ``points.tsv``."""
    yield table.name, "base", "base", None, table.base
    for marker in table.markers:
        for value, points in zip(marker.values, marker.points, strict=True):
            yield table.name, "marker", marker.feature, value, points
    for term, weight in table.covariates.items():
        yield table.name, "per unit", term, None, weight
