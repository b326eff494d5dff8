"""The figures of a multi-cancer test, from calls that name an origin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.clinical import canonical
from panelsmith.clinical.staging import staging_scale
from panelsmith.model.origin import FIRST, SECOND
from panelsmith.outcomes.classes.binary import Binary
from panelsmith.outcomes.classes.multiclass import Multiclass
from panelsmith.outcomes.classes.thresholds import Threshold
from panelsmith.prepare.batches import Batches, overlap_weights
from panelsmith.prepare.outcome import Modelled
from panelsmith.resampling.estimate import Metrics
from panelsmith.resampling.task import Measured, Problem
from panelsmith.results.origin import Detection, Origin

OBSERVED = "observed_origin"
_WEIGHT = "origin_weight"
Estimates = Callable[[Problem, pd.DataFrame], Metrics]


def as_modelled(types: pd.Series, rows: Ints) -> Modelled:
    """The second step's outcome: the ``types`` of the cancers, which are these ``rows``."""
    codes, names = pd.factorize(types, sort=True)
    several = len(names) > 2
    two = Binary(names[1], names[0], Threshold("fixed", 0.5))
    return Modelled(
        words="the origin of the cancers",
        rows=rows,
        y=codes.astype(float),
        task=Multiclass(tuple(names)) if several else two,
        scarce={k: f"{name!r} samples" for k, name in enumerate(names)},
        outputs=len(names) if several else 1,
        second_step=True,
    )


@dataclass(frozen=True)
class _Cancers(Binary):
    """Measures predictions of cancers alone. One without an origin call counts as named wrongly."""

    def measure(
        self, y: Floats, held: pd.DataFrame, groups: Ints, weights: Floats
    ) -> dict[str, Measured]:
        detected = (held["call"] == self.positive).to_numpy()
        first = (held[FIRST] == held[OBSERVED]).to_numpy()
        second = (held[SECOND] == held[OBSERVED]).to_numpy()
        found = {}
        for name, right, counts in [
            ("sensitivity", detected, np.ones(len(held))),
            ("accuracy", first, held[_WEIGHT].to_numpy()),
            ("top_two_accuracy", first | second, held[_WEIGHT].to_numpy()),
        ]:
            if len(counted := counts[counts > 0]):
                share = weights @ (right * counts) / (weights @ counts)
                evenness = counted.mean() ** 2 / np.mean(counted**2)  # Kish's effective share
                found[name] = Measured(share, evenness * len(np.unique(groups[counts > 0])))
        return found


def summarise(
    problem: Problem,
    held: pd.DataFrame,
    samples: pd.DataFrame,
    origins: list[str],
    estimates: Estimates,
    batches: Batches | None = None,
) -> Origin:
    """Measure detection and the naming of origins, overall and by type and stage.

    ``held`` has the call, both origins and ``OBSERVED``, which only cancers have. Where the second
    step's ``batches`` go with the type, the types weigh alike within each batch.
    """
    assert isinstance(problem.task, Binary)
    positive = problem.task.positive
    problem = replace(problem, task=_Cancers(positive, ""))
    cancers = held[held[OBSERVED].notna()]
    cancers = cancers.assign(**{_WEIGHT: _weights(problem, cancers, positive, batches)})

    def detection(name: str, part: pd.DataFrame) -> Detection:
        metrics = estimates(problem, part)
        return Detection(
            name=name,
            n=part["row"].nunique(),
            n_detected=float((part["call"] == positive).sum() / part["repeat"].nunique()),
            sensitivity=metrics["sensitivity"],
            accuracy=metrics.get("accuracy"),
            top_two_accuracy=metrics.get("top_two_accuracy"),
        )

    def by(column: str, part: pd.DataFrame) -> list[Detection]:
        return [detection(str(value), rows) for value, rows in part.groupby(column)]

    sheet = samples.iloc[cancers["row"]]
    stage_column = _stage_column(sheet)
    stages = canonical(sheet[stage_column]).to_numpy() if stage_column else None
    cancers = cancers.assign(stage=stages)
    counts = pd.crosstab(cancers[OBSERVED].to_numpy(), cancers[FIRST].to_numpy())
    counts = counts.reindex(index=origins, columns=origins, fill_value=0)
    return Origin(
        origins=origins,
        balanced_within=batches.columns if batches else [],
        overall=detection("All cancers", cancers),
        by_type=by(OBSERVED, cancers),
        stage_column=stage_column,
        by_stage=by("stage", cancers),
        by_type_and_stage={
            str(name): by("stage", part) for name, part in cancers.groupby(OBSERVED) if stage_column
        },
        confusion=(counts / held["repeat"].nunique()).to_numpy(float).tolist(),
    )


def _weights(
    problem: Problem, cancers: pd.DataFrame, positive: str, batches: Batches | None
) -> Floats:
    """What each prediction counts for in the accuracies: nothing, unless it was detected."""
    detected = (cancers["call"] == positive).to_numpy()
    weights = 1.0 * detected
    if batches and batches.within is not None and detected.any():
        within = pd.Series(batches.within, np.flatnonzero(problem.y == 1))
        found = cancers[detected]
        types = pd.factorize(found[OBSERVED])[0]
        weights[detected] = overlap_weights(within[found["row"]].to_numpy(), types)
    return weights


def headline_metrics(origin: Origin) -> Metrics:
    """The accuracies among the detected cancers, under their keys in ``metrics``."""
    named = {
        "origin_accuracy": origin.overall.accuracy,
        "origin_top_two_accuracy": origin.overall.top_two_accuracy,
    }
    return {key: estimate for key, estimate in named.items() if estimate}


def _stage_column(cancers: pd.DataFrame) -> str | None:
    """Find the fullest of the columns that are named for a stage and hold stages."""
    named = [str(name) for name in cancers if "stage" in str(name).casefold()]
    staged = [name for name in named if staging_scale(cancers[name]) == "stage"]
    return max(staged, key=lambda name: canonical(cancers[name]).count(), default=None)
