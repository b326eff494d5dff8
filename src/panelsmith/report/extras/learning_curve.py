"""The learning curve: held-out performance when models learn from fewer samples.

The nesting has already fitted models without one fold and without two. Only the first repeat gets
further fits, on about a quarter and a half of each training set. Every model has the setting that
was tuned without its test fold.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats, Ints
from panelsmith.describe.validated import Validated
from panelsmith.errors import InputError
from panelsmith.parallel import Pool
from panelsmith.report import verdict, words
from panelsmith.report.blocks import Basis, Block, Chart, Text
from panelsmith.report.figures import canvas, estimates, ticks
from panelsmith.report.figures.canvas import BLUE, Axes, Key
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.resampling.estimate import Estimate
from panelsmith.resampling.fits import fit_set
from panelsmith.resampling.splits import CASES_PER_FOLD, LeftOut, Split
from panelsmith.resampling.task import merit
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.extras import LearningPoint

_SHARES = (0.25, 0.5)  # of each training set, for the further fits
_RISE = 0.01  # a smaller change of the headline would not change a decision
_BUDGET = 1.0  # core-seconds for each further point, by the learners' cost formulas

_SizeAndTally = tuple[int, Floats]
"""A model's number of training samples, and its tally on its test fold."""


def compute(validated: Validated, headline: float, pool: Pool) -> list[LearningPoint]:
    """Compute the curve, the smallest training sets first. The last point is the headline."""
    whole: list[_SizeAndTally] = []
    inner: list[_SizeAndTally] = []
    for nest in validated.validation.nests:
        for outer in nest.split.tested:
            sets = [outer, *dict(nest.split.inner(outer))]
            scored = [
                (len(nest.split.training(each)), nest.tally(each, outer[0], validated.learners))
                for each in sets
            ]
            whole.append(scored[0])
            inner += scored[1:]
    split = validated.plan.splits[0]
    n_inner = min(len(split.inner(outer)) for outer in split.tested)
    kept = sorted({int(share * n_inner) for share in _SHARES} - {0, n_inner - 1})
    smaller = [_refitted(validated, split, n_kept, pool) for n_kept in kept]
    # The tallies give the headline, but for several classes, where calibration moves it a little.
    last = replace(_point(whole), score=headline)
    return [*(_point(scored) for scored in [*smaller, inner] if scored), last]


def _refitted(validated: Validated, split: Split, n_kept: int, pool: Pool) -> list[_SizeAndTally]:
    """Refit each test fold's model to ``n_kept`` of its inner folds; nothing if that cannot be."""
    problem = validated.problem
    sets = {outer[0]: _leaving(split, outer, n_kept) for outer in split.tested}
    rows = {fold: split.training(left_out) for fold, left_out in sets.items()}
    tuned = {fold: validated.fold_models[0, fold] for fold in sets}
    cost = sum(
        one.learner.cost(len(rows[fold]), min(one.learner.screen.top, validated.n_usable))
        for fold, one in tuned.items()
    )
    if cost * problem.outputs > _BUDGET or not _enough(validated.prepared.strata, rows.values()):
        return []
    real = validated.validation.nests[0].permutations
    fits = {
        fold: pool.submit(fit_set, problem, split, left_out, [tuned[fold].learner], real, False)
        for fold, left_out in sets.items()
    }
    try:
        return [
            (len(rows[fold]), fit.result()[0].tallies[fold][0, tuned[fold].setting])
            for fold, fit in fits.items()
        ]
    except InputError:  # a transform cannot be learned from so few, which spoils only this point
        return []


def _leaving(split: Split, outer: LeftOut, n_kept: int) -> LeftOut:
    """Name the folds to leave out. Each test fold keeps those after it, so no two keep the same."""
    inner = np.array([fold for _, fold in split.inner(outer)])
    dropped = np.roll(inner, -outer[0])[n_kept:].tolist()
    return tuple(sorted([*outer, *dropped]))


def _enough(strata: Ints, training_sets: Iterable[Ints]) -> bool:
    """Tell whether each set holds every outcome, and enough of the two commonest for a fold."""
    present = np.unique(strata)
    for rows in training_sets:
        counts = np.sort(np.bincount(strata[rows], minlength=present[-1] + 1)[present])
        if not counts[0] or counts[-2:].min() < CASES_PER_FOLD:
            return False
    return True


def _point(scored: list[_SizeAndTally]) -> LearningPoint:
    """Pool the folds' tallies into one point."""
    sizes, tallies = zip(*scored, strict=True)
    return LearningPoint(round(np.mean(sizes)), float(merit(np.sum(tallies, axis=0))))


def blocks(record: PanelAnalysis) -> Iterator[Block]:
    """Say whether the curve still rises, and draw it."""
    if len(record.learning_curve) < 2:
        return
    presenter = presenter_of(record)
    last = verdict.headline(record) if presenter.merit == presenter.measure else None
    yield Text(_trend(record.learning_curve, presenter.merit))
    yield Chart(
        "learning-curve",
        "Learning curve",
        "The procedure, trained on fewer samples and tested on the same held-out ones. The "
        "last point is the result; the others are at least as uncertain. A curve that still "
        "rises means that more samples would help.",
        Basis.HELD_OUT,
        _figure(record.learning_curve, last, words.capital(presenter.merit), presenter.chance),
    )


def _trend(curve: list[LearningPoint], measure: str) -> str:
    """Compare the last point with that of half the samples: neighbours differ mostly by noise."""
    last = curve[-1]
    half = min(curve[:-1], key=lambda point: abs(point.n - last.n / 2))
    change = (
        f"Trained on {half.n:,} samples the procedure reached {half.score:.3f}, and on "
        f"{last.n:,} its {measure} was {last.score:.3f}"
    )
    if last.score - half.score > _RISE:
        return f"{change}, so more samples would probably improve it."
    return f"{change}: over this range, more samples brought little."


def _figure(
    curve: Sequence[LearningPoint], last: Estimate | None, measure: str, chance: float
) -> Axes:
    """Draw the curve, with the interval of its ``last`` point if that is the headline."""
    key = Key("Held-out", BLUE, "o", "-")
    ax = canvas.blank("Training samples", measure, [key])
    sizes = [point.n for point in curve]
    scores = [point.score for point in curve]
    ax.plot(sizes, scores, **key.look)
    if last:
        canvas.whiskers(ax, sizes[-1:], [last], key)
        scores.append(last.low)
    ax.set_xlim(0, 1.08 * sizes[-1])
    ticks.whole_numbers(ax.xaxis)
    estimates.against_chance(ax, scores, chance)
    return ax
