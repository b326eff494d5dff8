"""Choosing the images that a report shows."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.validated import Validated
from panelsmith.io.images.files import open_image
from panelsmith.model.classes import ClassScorers
from panelsmith.model.lesion import Window
from panelsmith.results.images import Look, Picture, TwinGroup

_SHOWN = 9  # images in a figure
_TWINS_SHOWN = 12  # pairs
_SIDE = 144  # pixels of a thumbnail


Mapper = Callable[[int, int, Ints, Any], tuple[Floats, Window | None]]
"""From a row, its fold, and the features and scorer of its call, to a map and a close-up."""


class Gallery:
    """Picks held-out images of the first repeat, each with the map of the model that scored it."""

    def __init__(self, validated: Validated, classes: list[str], mapper: Mapper) -> None:
        self.validated = validated
        self.classes = classes
        self.mapper = mapper
        self.ids = validated.prepared.samples.index
        self.codes = validated.prepared.strata
        self.observed = np.array(classes, object)[self.codes]
        held = validated.held[validated.held["repeat"] == 0]
        probabilities = held[[f"probability_{name}" for name in classes]].to_numpy()
        held = held.assign(
            observed=self.observed[held["row"]],
            p_true=probabilities[np.arange(len(held)), self.codes[held["row"]]],
            view=validated.problem.replicates[held["row"]],
        )
        self.held = held.sort_values(["p_true", "row"])

    def worst(self) -> list[Look]:
        """Pick the wrong calls that gave the true class the lowest probability."""
        wrong = self.held[self.held["call"] != self.held["observed"]]
        return self._looks(wrong)

    def surest(self) -> list[Look]:
        """Pick the right calls that gave it the highest."""
        return self._looks(self.held[self.held["call"] == self.held["observed"]][::-1])

    def _looks(self, ranked: pd.DataFrame) -> list[Look]:
        """Map the first few images, with the classes taking turns and no view shown twice."""
        ranked = ranked.drop_duplicates("view")
        turns = np.argsort(ranked.groupby("observed").cumcount().to_numpy(), stable=True)
        shown = ranked.iloc[turns[:_SHOWN]]
        frozen = {fold: self.validated.fold_models[0, fold].freeze() for fold in set(shown["fold"])}
        looks = []
        for row, fold, call, p_true in shown[["row", "fold", "call", "p_true"]].to_numpy():
            scorer = frozen[fold].scorer
            if isinstance(scorer, ClassScorers):
                scorer = scorer.scorers[self.classes.index(call)]
            heat, window = self.mapper(row, fold, frozen[fold].features, scorer)
            size = self.validated.prepared.cohort.images[self.ids[row]].size
            frame = window and np.divide(window, size * 2).round(3).tolist()
            cells = heat.astype(float).round(3).tolist()
            picture = _picture(self.validated, self.classes, row)
            looks.append(Look(picture, str(call), float(p_true), cells, frame))
        return looks


def twins_of(
    validated: Validated, classes: list[str]
) -> tuple[list[TwinGroup], list[tuple[Picture, Picture]]]:
    """List the groups of near-duplicates, conflicts first, and a pair from the first few."""
    prepared = validated.prepared
    ids = prepared.samples.index
    codes = prepared.strata
    views = pd.Series(range(len(ids))).groupby(validated.problem.replicates)
    groups = [rows.to_numpy() for _, rows in views if len(rows) > 1]
    groups.sort(key=lambda rows: np.ptp(codes[rows]) == 0)
    ends = [rows[np.argsort(codes[rows], stable=True)] for rows in groups[:_TWINS_SHOWN]]
    picture = partial(_picture, validated, classes)
    return (
        [TwinGroup(list(ids[rows]), [classes[code] for code in codes[rows]]) for rows in groups],
        [(picture(rows[0]), picture(rows[-1])) for rows in ends],
    )


def _picture(validated: Validated, classes: list[str], row: int) -> Picture:
    """Make a row's thumbnail."""
    prepared = validated.prepared
    sample = prepared.samples.index[row]
    image = open_image(prepared.cohort.images[sample].path)
    jpeg = io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.save(jpeg, "JPEG", quality=85)
    return Picture(sample, classes[prepared.strata[row]], jpeg.getvalue())
