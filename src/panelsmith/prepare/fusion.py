"""Several data types of the same patients: each is prepared as it would be alone, then stacked."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.assays.counts import FAILED_LIBRARY
from panelsmith.cohort import LIBRARY_SIZE, Cohort
from panelsmith.cohort.blocks import ALONE, excluded_beyond_main, lacks, notices_of, prefixes
from panelsmith.errors import InputError, NotEstimableError, Notice
from panelsmith.learners.stack import StackedMatrix
from panelsmith.learners.transforms.base import Transformed
from panelsmith.learners.transforms.coverage import Coverage
from panelsmith.learners.transforms.fusing import Fusing
from panelsmith.options.commands import Scope
from panelsmith.prepare.audits import FAILED_SAMPLE
from panelsmith.prepare.components import as_components
from panelsmith.prepare.gaps import Unusable, unusable_features
from panelsmith.prepare.groups import joined
from panelsmith.prepare.images import outlined_if_asked
from panelsmith.prepare.outcome import Observed
from panelsmith.prepare.scopes import scopes_by_type
from panelsmith.prepare.stages import Prepared, Selected, prepare, prepare_features, select_samples
from panelsmith.results.data import Data, TypeAccount

Stage = TypeVar("Stage")


def prepare_types(
    cohort: Cohort, outcome: Observed, scope: Scope, unwanted: Mapping[str, Bools] = {}
) -> Prepared:
    """Prepare each data type, and stack them. ``unwanted`` marks features of the first.

    Only patients who have every type take part. Filling in a whole assay would let the model learn
    who was measured, and the types are compared on the same patients.
    """
    if not cohort.fused:
        return prepare(cohort, outcome, scope, unwanted)
    scopes = scopes_by_type(cohort, scope)
    types = {name: _with_sheet(each, cohort) for name, each in cohort.types.items()}
    outcome = _with_every_type(outcome, cohort)
    for each in types.values():
        outcome = outlined_if_asked(each, outcome, scope)
    selected, outcome = _select_samples(types, outcome, scopes, {cohort.name: unwanted})
    parts = _for_each(types, lambda name: prepare_features(selected[name]))
    for name, part in parts.items():
        if part.clinical:
            raise InputError(f"No feature of {name!r} is left beside the covariates; leave it out.")
        if assays.of(part.cohort).pictured:
            parts[name] = as_components(part, scope)
    return _stacked(parts, outcome)


def unusable_by_type(prepared: Prepared, usable: Ints, named: bool) -> Unusable:
    """Say why features are unusable, type by type."""
    found = Unusable({}, {}, [])
    for name, part, features in prepared.by_type(usable):
        own = unusable_features(part.cohort, part.x, features, named)
        start = "" if name == ALONE else f"{name}: "
        found.counts.update({start + why: count for why, count in own.counts.items()})
        found.names.update({start + why: names for why, names in own.names.items()})
        found.notices.extend(notices_of(name, own.notices))
    return found


def _with_sheet(block: Cohort, cohort: Cohort) -> Cohort:
    """A type with the cohort's sample columns beside its own."""
    columns = cohort.samples.columns.difference([*block.samples, LIBRARY_SIZE], sort=False)
    return replace(block, samples=block.samples.join(cohort.samples[columns]))


def _with_every_type(outcome: Observed, cohort: Cohort) -> Observed:
    """Leave out the samples that lack a type, and stop if that is a whole class."""
    excluded = (*outcome.sheet.excluded, *excluded_beyond_main(cohort))
    outcome = replace(outcome, sheet=replace(outcome.sheet, excluded=excluded))
    strata = set(outcome.task.strata(outcome.y))
    for name, block in cohort.blocks.items():
        absent = outcome.sheet.samples.index.difference(block.samples.index)
        outcome = outcome.losing(absent, lacks(name), f"Leave {name!r} out of --with.")
        if not len(outcome.y):
            raise NotEstimableError(
                f"No patient with a known {outcome.name!r} has every data type: none is left once "
                f"{name!r} is added. Leave a type out of --with."
            )
        lost = strata - set(outcome.task.strata(outcome.y))
        if gone := [what for k, what in outcome.scarce.items() if k in lost]:
            raise NotEstimableError(
                f"The data type {name!r} covers none of the {gone[0]}. Leave it out of --with, or "
                "leave those samples out with --where."
            )
    return outcome


def _select_samples(
    types: Mapping[str, Cohort],
    outcome: Observed,
    scopes: Mapping[str, Scope],
    unwanted: Mapping[str, Mapping[str, Bools]],
) -> tuple[dict[str, Selected], Observed]:
    """Choose the samples that every type can use; return each type's choice, and their outcome.

    A sample fails by comparison with the others, so a type looks again once another has lost some.
    """
    selected: dict[str, Selected] = {}

    def select(name: str) -> Selected:
        nonlocal outcome
        found = select_samples(types[name], outcome, scopes[name], unwanted.get(name, {}))
        outcome = _without_failed(outcome, found.rows.outcome, name)
        return found

    stale = list(types)
    while stale:
        selected |= _for_each(stale, select)
        stale = [name for name in types if len(selected[name].rows.samples) != len(outcome.y)]
    return selected, outcome


def _without_failed(outcome: Observed, of_type: Observed, name: str) -> Observed:
    """Leave out of every type the samples that one type could not use."""
    new = of_type.sheet.excluded[len(outcome.sheet.excluded) :]
    for reason in dict.fromkeys(each.reason for each in new):
        ids = pd.Index([each.sample for each in new if each.reason == reason])
        said = f"{name}: {reason}" if reason in (FAILED_LIBRARY, FAILED_SAMPLE) else reason
        outcome = outcome.losing(ids, said)
    return outcome


def _for_each(names: Collection[str], stage: Callable[[str], Stage]) -> dict[str, Stage]:
    """Run a stage for each type, and raise their refusals as one. If all agree, none is named."""
    done = {}
    refusals = {}
    for name in names:
        try:
            done[name] = stage(name)
        except InputError as error:
            refusals[name] = error
    if not refusals:
        return done
    first = next(iter(refusals.values()))
    if len(refusals) == len(names) > 1 and len(set(map(str, refusals.values()))) == 1:
        raise first
    lines = (f"In the data type {name!r}: {error}" for name, error in refusals.items())
    raise type(first)("\n".join(lines))


def _stacked(parts: dict[str, Prepared], outcome: Observed) -> Prepared:
    """Join the prepared types into one problem, with the groups that any of them found."""
    first = next(iter(parts.values()))
    rank = _rank(parts)
    problem = replace(
        first.problem,
        x=StackedMatrix.of_types([part.problem.x for part in parts.values()], rank),
        groups=joined([part.problem.groups for part in parts.values()]),
        replicates=joined([part.problem.replicates for part in parts.values()]),
        adaptable=np.concatenate([cast(Bools, part.problem.adaptable) for part in parts.values()]),
        transforms=(Fusing(tuple(part.problem.transforms for part in parts.values())),),
    )
    data = replace(
        _joint_account(parts),
        n_groups=int(problem.groups.max()) + 1,
        excluded=list(outcome.sheet.excluded),
    )
    return replace(
        first,
        cohort=Cohort.of_types(part.cohort for part in parts.values()),
        problem=problem,
        transformed=Transformed(
            StackedMatrix.of_types([part.x for part in parts.values()], rank), []
        ),
        library=None,
        grouped_by=list(dict.fromkeys(why for part in parts.values() for why in part.grouped_by)),
        profile=np.hstack([_of_unit_variance(part.profile) for part in parts.values()]),
        data=data,
        notices=_notices(parts, outcome),
        types=parts,
    )


def _rank(parts: dict[str, Prepared]) -> Ints:
    """Order all features by type and id, so that the order of ``--with`` changes nothing."""
    ranks = {}
    before = 0
    for name in sorted(parts):
        ranks[name] = parts[name].problem.x.rank + np.uint32(before)
        before += len(ranks[name])
    return np.concatenate([ranks[name] for name in parts])


def _of_unit_variance(profile: Floats) -> Floats:
    return np.asarray(profile / (np.sqrt(profile.var(axis=0).sum()) or 1.0), np.float32)


def _joint_account(parts: dict[str, Prepared]) -> Data:
    """Add up the types' accounts. Side by side they are a table: each has its own unit."""
    every = {name: part.data for name, part in parts.items()}
    starts = prefixes(every)
    widths = [data.n_features for data in every.values()]
    gaps = [data.missing_fraction for data in every.values()]
    return replace(
        next(iter(every.values())),
        assay="table",
        platform=None,
        reference=[],
        n_levelled=sum(data.n_levelled for data in every.values()),
        n_features=sum(widths),
        missing_fraction=float(np.dot(gaps, widths) / max(sum(widths), 1)),
        simulated=any(part.cohort.simulated for part in parts.values()),
        masked={
            f"{name}: {why}": count
            for name, data in every.items()
            for why, count in data.masked.items()
        },
        left_out={
            f"{name}: {why}": [starts[name] + feature for feature in features]
            for name, data in every.items()
            for why, features in data.left_out.items()
        },
        types=[_type_account(name, part) for name, part in parts.items()],
    )


def _type_account(name: str, part: Prepared) -> TypeAccount:
    coverage = (each.min_mean for each in part.problem.transforms if isinstance(each, Coverage))
    return TypeAccount(
        name=name,
        assay=part.data.assay,
        platform=part.data.platform,
        n_features=part.data.n_features,
        reference=part.data.reference,
        harmonize=part.harmonizer.method if part.harmonizer else None,
        min_mean=next(coverage, None),
        min_sd=part.problem.x.min_sd,
        max_missing=round(part.problem.x.max_missing, 6),
    )


def _notices(parts: dict[str, Prepared], outcome: Observed) -> list[Notice]:
    """Gather the types' cautions. What all of them say is about the samples, and is said once."""
    first, *further = parts.values()
    shared = [each for each in first.notices if all(each in part.notices for part in further)]
    notices = list(shared)
    for name, part in parts.items():
        every = dict.fromkeys([*part.cohort.notices, *part.notices])
        notices += notices_of(name, (each for each in every if each not in shared))
    reasons = [each.reason for each in outcome.sheet.excluded]
    counts = {name: reasons.count(lacks(name)) for name in parts}
    if lacking := [f"{count:,} without {name!r}" for name, count in counts.items() if count]:
        message = (
            f"The {len(first.samples):,} samples that have every data type were analysed. Left "
            f"out, and named in the report: {', '.join(lacking)}."
        )
        notices.append(Notice("lacking-type", message))
    return notices
