"""Every coefficient of a model, as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from panelsmith.model.classes import by_score
from panelsmith.model.pairs import PairScorer
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.scorers import Additive, CurveScorer

Row = dict[str, Any]


def named_scores(model: PanelModel) -> Iterator[tuple[str | None, object, list[str]]]:
    """Give each score's class (None where there is only one score), scorer and features."""
    scorers = by_score(model.scorer, len(model.features))
    for k, (scorer, places) in enumerate(scorers):
        name = model.decision.class_names()[k] if len(scorers) > 1 else None
        yield name, scorer, [model.features[place] for place in places]


def coefficients_table(model: PanelModel) -> pd.DataFrame:
    """List every coefficient; empty for a model that has none, such as a forest.

    A score is the sum of its terms. The rows of kind ``calibration`` turn it into log-odds, a log
    hazard ratio or, for several classes, the input of the softmax. A marker with a ``curve`` has a
    row for each knot: its term is that coefficient ``at_value``, and is interpolated in between.
    """
    if model.encoder:  # its weights are of a network's features, which have no names
        return pd.DataFrame()
    terms = [term for covariate in model.covariates for term in covariate.terms]
    calibrations = model.decision.calibrations()
    rows = []
    for k, (name, scorer, features) in enumerate(named_scores(model)):
        of_class = {} if name is None else {"class": name}
        rows += [of_class | row for row in _rows(scorer, features, terms, calibrations[k])]
    return pd.DataFrame(rows)


def _rows(
    scorer: object, features: Sequence[str], terms: Sequence[str], calibration: dict[str, float]
) -> Iterator[Row]:
    """List the terms of one scorer, and then its calibration."""
    if not isinstance(scorer, Additive | PairScorer):
        return
    yield {"kind": "intercept", "term": "intercept", "coefficient": scorer.intercept}
    yield from _marker_rows(scorer, features)
    for term, weight in zip(terms, scorer.covariate_weights, strict=True):
        yield {"kind": "covariate", "term": term, "coefficient": weight}
    for name, value in calibration.items():
        yield {"kind": "calibration", "term": name, "coefficient": value}


def _marker_rows(scorer: Additive | PairScorer, features: Sequence[str]) -> Iterator[Row]:
    """List the markers' weights, the knots of their curves, or their pairs."""
    if isinstance(scorer, PairScorer):
        for higher, lower, fill in zip(scorer.higher, scorer.lower, scorer.fill, strict=True):
            term = f"{features[higher]} > {features[lower]}"
            yield {"kind": "pair", "term": term, "coefficient": scorer.weight, "if_missing": fill}
        return
    for k, (feature, fill) in enumerate(zip(features, scorer.fill, strict=True)):
        marker = {"kind": "marker", "term": feature, "coefficient": scorer.weights[k]}
        if isinstance(scorer, CurveScorer):
            for value, points in zip(scorer.knots[k], scorer.points[k], strict=True):
                point = {"kind": "curve", "coefficient": points, "at_value": value}
                yield marker | point | {"if_missing": fill}
        else:
            yield marker | {"if_missing": fill}
