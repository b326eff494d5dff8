"""What ``inspect`` prints."""

from collections.abc import Iterable, Iterator

from panelsmith.cohort import Exclusion
from panelsmith.describe.inspection import Column, Inspection, Use
from panelsmith.errors import listing
from panelsmith.results.gravity import warning_lines


def inspection_lines(found: Inspection) -> Iterator[str]:
    """Say what was read of each cohort, and end with the next command or what stops it."""
    for name, part in found.apart.items():
        yield f"Cohort {name}:"
        yield from (f"  {line}" for line in _of_cohort(part))
    if not found.apart:
        yield from _of_cohort(found)
    if found.obstacle:
        yield f"The analysis would stop: {found.obstacle}"
    elif found.next:
        yield f"Next: {found.next}"
    elif found.columns:
        yield "No column is plainly an outcome. Name one with --label, --target or --endpoint."
    else:
        yield "Give a sheet with the outcome as --samples, or make a column with --derive."


def _of_cohort(found: Inspection) -> Iterator[str]:
    kind = f"{found.assay} values" + (f" ({found.platform})" if found.platform else "")
    yield (
        f"{found.n_samples:,} samples x {found.n_features:,} features; {kind}; "
        f"{found.missing_fraction:.2%} missing"
    )
    yield f"Samples such as {listing(found.first_samples)}"
    if found.first_features:
        yield f"Features such as {listing(found.first_features)}"
    for name, each in found.further_types.items():
        shape = f"{each.n_samples:,} samples x {each.n_features:,} features"
        yield f"With {name}: {shape}; {each.assay} values"
    for join in found.joins:
        side = f"the column {join.through!r}" if join.through else "the names"
        yield f"{join.sheet}: its {join.key!r} matches {side} of {join.n_samples:,} samples"
    yield "Sample columns:" if found.columns else "No sample columns."
    for name, column in found.columns.items():
        role = f"{column.role}, feature" if column.feature else column.role
        yield f"  {name} [{role}]: {_values_text(column)}"
    yield from _left_out(found.excluded)
    yield from warning_lines(found.warnings)
    if found.use:
        yield _use_text(found.use)
        yield from _left_out(found.use.excluded)


def _values_text(column: Column) -> str:
    shown = ", ".join(f"{value[:40]} ({n})" for value, n in column.values.items())
    if column.distinct > len(column.values):
        shown = f"{column.distinct:,} values, such as {listing(list(column.values)[:3])}"
    return f"{shown}; {column.missing:,} missing" if column.missing else shown


def _use_text(use: Use) -> str:
    parts = [f"{use.n_samples:,} samples"]
    if use.n_groups < use.n_samples:
        parts[0] += f" of {use.n_groups:,} patients or groups"
    if use.n_events is not None:
        parts.append(f"{use.n_events:,} events")
    parts += [f"{n:,} {name}" for name, n in (use.classes or {}).items()]
    return f"{use.command} would use {', '.join(parts)}."


def _left_out(excluded: Iterable[Exclusion]) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for exclusion in excluded:
        reasons.setdefault(exclusion.reason, []).append(exclusion.sample)
    return [f"Left out, {reason}: {listing(samples)}" for reason, samples in reasons.items()]
