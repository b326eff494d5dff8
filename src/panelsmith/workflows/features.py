"""Which features an analysis may use."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith import io
from panelsmith.arrays import Bools, Ints
from panelsmith.cohort import Cohort, as_list, find_features
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io import masks
from panelsmith.learners.matrix import Matrix
from panelsmith.validation import audits
from panelsmith.workflows.options import Scope

MIN_BETA_SD = 0.01


@dataclass(eq=False)
class Offer:
    """The features still on offer, and an account of the others."""

    keep: Bools
    masked: dict[str, int]
    notices: list[Notice]
    platform: str | None

    def withdraw(self, unwanted: Bools, reason: str) -> None:
        if count := int(np.count_nonzero(self.keep & unwanted)):
            self.masked[reason] = count
            self.keep = self.keep & ~unwanted
        if not self.keep.any():
            raise InputError(f"No feature is left once those are set aside that are {reason}.")


def whole_matrix(cohort: Cohort, scope: Scope) -> Matrix:
    """A window on every value. A beta that barely varies is beyond any assay, unless asked for."""
    order = np.asarray(pc.sort_indices(pa.array(cohort.features.index)))
    rank = np.empty(len(order), np.uint32)
    rank[order] = np.arange(len(order))
    least = MIN_BETA_SD if cohort.assay == "beta" and not scope.features else 0.0
    return Matrix.of(cohort.values, rank, least)


def offer_features(cohort: Cohort, scope: Scope, reserved: Iterable[str]) -> Offer:
    """Apply ``--features`` or the masks; ``reserved`` sample columns are never features."""
    ids, names = cohort.features.index, as_list(scope.features)
    if names or scope.keep_masked:
        offer = Offer(np.ones(len(ids), bool), {}, [], masks.platform_of(ids))
    else:
        mask = masks.mask(cohort)
        offer = Offer(mask.keep, dict(mask.counts), list(mask.notices), mask.platform)
        if not offer.keep.any():
            raise InputError("Every probe is masked as unreliable; --keep-masked keeps them.")
    if names:
        at = find_features(ids, names)
        if absent := [name for name, place in zip(names, at, strict=True) if place < 0]:
            raise InputError(
                f"--features names {listing(absent)}, which the data lacks; its features are "
                f"{listing(ids, 4)}."
            )
        offer.withdraw(~np.isin(np.arange(len(ids)), at), "not named in --features")
    if scope.features_in is not None:
        other = io.read(scope.features_in)
        x = Matrix.of(other.values)
        empty = np.concatenate([np.isnan(x.raw(block)).all(axis=1) for block in x.blocks()])
        measured = other.features.index[~empty]
        offer.withdraw(~ids.isin(measured), "not measured in --features-in")
    if cohort.assay == "table":
        columns = cohort.features.get("column", ids.to_series())
        offer.withdraw(
            columns.isin(list(reserved)).to_numpy(),
            "used as the outcome, a covariate or a grouping",
        )
    return offer


def withdraw_giveaways(
    offer: Offer, cohort: Cohort, x: Matrix, suspects: Ints, strata: Ints
) -> None:
    """Set aside identifiers and copies of the outcome, which would score well and mean nothing."""
    ids = cohort.features.index
    copies, identifiers = np.zeros((2, len(ids)), bool)
    for feature, values in zip(suspects, x.raw(suspects), strict=True):
        copies[feature] = audits.copies_outcome(values, strata)
        identifiers[feature] = cohort.assay == "table" and audits.identifies(ids[feature], values)
    for found, code, what in [
        (copies, "label-copy", "a copy of the outcome"),
        (identifiers, "identifier", "an identifier"),
    ]:
        if found.any():
            offer.notices.append(Notice(code, f"Left out as {what}: {listing(ids[found])}."))
            offer.withdraw(found, what)
