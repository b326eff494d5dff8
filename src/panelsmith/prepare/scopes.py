"""Which options of features reach which data type."""

from dataclasses import replace
from typing import TypeVar

from panelsmith import assays
from panelsmith.cohort import Cohort, Names, as_list, by_key, column_key, find_features
from panelsmith.errors import InputError
from panelsmith.options.commands import Scope
from panelsmith.options.fusion import SEPARATOR
from panelsmith.prepare.features import source_columns

Given = TypeVar("Given", bound=Scope)


def scopes_by_type(cohort: Cohort, scope: Given) -> dict[str, Given]:
    """Give each data type the options that it would get alone."""
    if not cohort.fused:
        return {cohort.name: scope}
    features = names_by_type(cohort, scope.features)
    exclude = names_by_type(cohort, scope.exclude)
    keep = names_by_type(cohort, scope.keep, or_columns=True)
    reference = names_by_type(cohort, scope.reference)
    kinds = {name: assays.of(each) for name, each in cohort.types.items()}
    masked = [name for name, kind in kinds.items() if kind.methylation] or [cohort.name]
    matrices = [name for name, kind in kinds.items() if not (kind.tabular or kind.pictured)]
    scopes = {}
    for name in kinds:
        if scope.features and not features[name]:
            raise InputError(
                f"--features names nothing of the data type {name!r}. Name some of its features, "
                f"as {name}{SEPARATOR}ID, or leave that type out."
            )
        scopes[name] = replace(
            scope,
            features=features[name] or None,
            exclude=exclude[name] or None,
            keep=keep[name] or None,
            reference=reference[name] or None,
            keep_masked=scope.keep_masked and name in masked,
            features_in=scope.features_in if name == cohort.name else None,
            harmonize=scope.harmonize if name in (matrices or [cohort.name]) else None,
        )
    return scopes


def names_by_type(
    cohort: Cohort, names: Names | None, *, or_columns: bool = False
) -> dict[str, list[str]]:
    """Sort feature names by type: ``NAME:ID`` is of that type, a bare id of the first with it.

    With ``or_columns``, a sample column is of every type. What none has goes to the first, whose
    own check refuses it.
    """
    types = cohort.types
    found: dict[str, list[str]] = {name: [] for name in types}
    for asked in as_list(names):
        name, _, own = asked.partition(SEPARATOR)
        if own and name in types and asked not in cohort.features.index:
            found[name].append(own)
        elif or_columns and column_key(asked) in by_key(cohort.samples):
            for each in found.values():
                each.append(asked)
        else:
            holders = (name for name, each in types.items() if _has_feature(each, asked))
            found[next(holders, cohort.name)].append(asked)
    return found


def _has_feature(cohort: Cohort, name: str) -> bool:
    known = cohort.features.index.union(source_columns(cohort).unique(), sort=False)
    return bool(find_features(known, [name])[0] >= 0)
