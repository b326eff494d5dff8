"""The splits of one analysis, from its options and what its samples can support."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from panelsmith.arrays import Ints
from panelsmith.clinical import canonical
from panelsmith.cohort import find_column, value_key
from panelsmith.errors import InputError, NotEstimableError, Notice, listing
from panelsmith.options.commands import PanelOptions
from panelsmith.prepare.outcome import Modelled
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling import splits
from panelsmith.resampling.splits import Split

TEST_SIZE = 0.25  # of a holdout, unless --test-size is given
_REPEATED_UP_TO = 300  # samples; in larger cohorts one split is steady enough
LEAST_OF_A_CLASS = 6  # patients, so that every inner training set has some
_ROWS_OF_A_SITE = 10  # a group with more samples than this, on average, is no patient
_STREAM = 0  # of random numbers


@dataclass(frozen=True, eq=False)
class Plan:
    """The splits of an analysis, one for each repeat. ``names`` has each tested study's name."""

    kind: str
    splits: list[Split]
    names: dict[int, str]
    notices: list[Notice]


def plan_splits(prepared: Prepared, options: PanelOptions) -> Plan:
    """Choose the kind of split and the number of folds, and deal the samples for each repeat."""
    groups = prepared.problem.groups
    kind = options.split or _usual_split(prepared, options)
    folds, notices = _folds(options.folds, prepared)
    repeats = options.repeats or (3 if kind == "cv" and len(groups) <= _REPEATED_UP_TO else 1)
    names = {}
    if kind == "study":
        part = _study_parts(prepared, options.test_study)
        balanced = _stratified(_balanced_by_part(prepared, part, folds), prepared, options)
        deal = partial(splits.leave_out, part, balanced, groups, folds)
        names = {folds + k: name for k, name in enumerate(prepared.studies)}
    else:
        balanced, whole = _dealing(prepared.modelled[0], groups, prepared.problem.within, folds)
        balanced = _stratified(balanced, prepared, options)
        if kind == "holdout":
            deal = partial(splits.holdout, balanced, whole, folds, options.test_size or TEST_SIZE)
        else:
            deal = partial(splits.cross_validation, balanced, whole, folds)
    made = [deal(np.random.default_rng([options.seed, _STREAM, k])) for k in range(repeats)]
    if kind == "study" and prepared.problem.adapts and not options.harmonize:
        made = [replace(split, by_study=True) for split in made]
    for split in made:
        _require_trainable(split, prepared.strata, prepared.modelled[0].scarce, names)
    return Plan(kind, made, names, notices)


def _dealing(
    modelled: Modelled, groups: Ints, within: Ints | None, folds: int
) -> tuple[Ints, Ints]:
    """What the folds balance, and what they keep whole.

    Pairs count within a fold and a batch. So small batches stay whole, where every fold can have
    some, and large ones are shared out evenly.
    """
    strata = modelled.strata
    if within is None:
        return strata, groups
    sizes = np.bincount(within)
    nested = pd.Series(within).groupby(groups).nunique().max() == 1
    spread = min(len(np.unique(within[strata == k])) for k in modelled.scarce)
    if nested and spread >= 2 * folds and sizes.max() <= len(within) / (2 * folds):
        return strata, within
    large = np.where(sizes[within] >= 2 * folds, within + 1, 0)
    return large * (strata.max() + 1) + strata, groups


def _balanced_by_part(prepared: Prepared, part: Ints, folds: int) -> Ints:
    """What the folds balance in each study, which no other study's outcomes may move."""
    finder = prepared.batches.finder
    balanced = np.empty(len(part), np.int64)
    for rows in (np.flatnonzero(part == each) for each in np.unique(part)):
        within = finder(rows) if finder else None
        balanced[rows], _ = _dealing(
            prepared.modelled[0].among(rows),
            prepared.problem.groups[rows],
            None if within is None else within[rows],
            folds,
        )
    return balanced


def _stratified(balanced: Ints, prepared: Prepared, options: PanelOptions) -> Ints:
    """Cross what the folds balance with the column of ``--stratify``."""
    if not options.stratify:
        return balanced
    column = prepared.samples[find_column(prepared.samples, options.stratify, "--stratify")]
    return np.asarray((pd.factorize(canonical(column))[0] + 1) * (balanced.max() + 1) + balanced)


def _usual_split(prepared: Prepared, options: PanelOptions) -> str:
    if options.test_size:
        return "holdout"
    return "study" if options.test_study or len(prepared.studies) > 1 else "cv"


def _folds(asked: int, prepared: Prepared) -> tuple[int, list[Notice]]:
    """The number of folds that the smaller of the two largest classes supports, with cautions."""
    groups = prepared.problem.groups
    cases = prepared.modelled[0].count_patients(groups)
    ranked = sorted(cases, key=lambda what: -cases[what])
    what = ranked[:2][-1]
    rarest = ranked[-1]
    n_groups = groups.max() + 1
    unit = "independent groups of " if n_groups < len(groups) else ""
    if cases[what] < splits.MIN_CASES and len(groups) > _ROWS_OF_A_SITE * n_groups:
        what_next = "If the groups are sites or batches, give them to --study and not to --group."
        raise NotEstimableError(f"There are only {cases[what]} {unit}{what}. {what_next}")
    splits.supported_folds(asked, cases[what], unit + what)
    n_trained = sorted(prepared.trained.count_patients(groups).values())[-2:][0]
    folds = splits.supported_folds(asked, max(n_trained, splits.MIN_CASES), what)
    if cases[rarest] < LEAST_OF_A_CLASS:
        raise NotEstimableError(
            f"There are only {cases[rarest]} {unit}{rarest}, and each class needs "
            f"{LEAST_OF_A_CLASS}. Leave the class out with --where, or pool it with --merge."
        )
    notices = []
    if folds < asked:
        message = f"{folds} folds were used, not {asked}: there are {n_trained} {unit}{what}."
        notices.append(Notice("fewer-folds", message))
    if rare := [f"{cases[each]} {each}" for each in ranked if cases[each] < splits.MIN_CASES]:
        message = f"There are only {' and '.join(rare)}, so their own figures are very uncertain."
        notices.append(Notice("rare-class", message))
    return folds, notices


def _study_parts(prepared: Prepared, test_study: str | None) -> Ints:
    """Number each row's study where it is tested, and give -1 where it only trains."""
    study = prepared.problem.blocks
    groups = prepared.problem.groups
    if len(prepared.studies) < 2:
        raise InputError("--split study needs several DATA, or a --study column with two values.")
    spanning = pd.Series(study).groupby(groups).transform("nunique").to_numpy() > 1
    if spanning.any():
        names = listing(prepared.samples.index[spanning])
        raise InputError(
            f"Some patients or specimens are in two studies ({names}), "
            "so no study is independent. Leave them out of one with --where, or use --split cv. "
            "If the studies only number their patients alike, give --shared-ids different."
        )
    if test_study is None:
        return study
    keys = [value_key(name) for name in prepared.studies]
    if value_key(test_study) not in keys:
        raise InputError(f"--test-study {test_study!r} is none of {listing(prepared.studies, 20)}.")
    return np.where(study == keys.index(value_key(test_study)), study, -1)


def _require_trainable(
    split: Split, strata: Ints, scarce: dict[int, str], names: dict[int, str]
) -> None:
    """Refuse a split that leaves some model nothing to learn from, or nothing to be tested on."""
    for left_out in split.needed(split.tested):
        counts = np.bincount(strata[split.training(left_out)], minlength=max(scarce) + 1)
        if lacking := [what for k, what in scarce.items() if counts[k] < 2]:
            study = listing(names[fold] for fold in left_out if fold in names)
            raise NotEstimableError(
                f"Without the study {study} too few {lacking[0]} are left to train on. Choose "
                "another --test-study, or pool the studies with --split cv."
                if study
                else f"A training set has too few {lacking[0]}; check --test-size and --group."
            )
    if not split.tested:
        raise NotEstimableError("The holdout is empty; raise --test-size.")
