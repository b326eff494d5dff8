"""The features that are looked for, and a cohort's rows made into them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints, spans
from panelsmith.cohort import Assay, Cohort
from panelsmith.io.disk import RowStack
from panelsmith.io.genes.units import with_library_sizes
from panelsmith.model.genes import Gene
from panelsmith.model.measurement import Measurement

Combine = Callable[[Cohort, Ints, Ints], Floats]
"""Makes one row of values of each group of ``rows``, given the places where the groups start."""


@dataclass(frozen=True, eq=False)
class Wanted:
    """The features that a model, or another study, has under these ``ids``.

    Attributes
    ----------
    owner
        Whose they are, for messages.
    genes, sites, build
        What is known of them beside their ids: see ``Measurement``.
    spare
        Those that only help to recognise training samples, and are not counted in messages.
    cycles
        They are threshold cycles, of which the lowest is the highest amount.
    pcr
        Their assay, if they are cycles or copies.
    later
        Reading is not to match them: they are regions of several sites, or of several models.
    modification
        What to read from files that hold both 5mC and 5hmC.
    """

    ids: Sequence[str] = ()
    owner: str = "the model"
    genes: Mapping[str, Gene] = field(default_factory=dict)
    sites: Mapping[str, str] = field(default_factory=dict)
    build: str | None = None
    spare: Sequence[str] = ()
    cycles: bool = False
    pcr: Assay | None = None
    later: bool = False
    modification: str | None = None

    @classmethod
    def by(cls, measurements: Sequence[Measurement], spare: Iterable[str] = ()) -> Self:
        """Gather what these models need of one data type."""
        needs = {name: gene for each in measurements for name, gene in each.needed_genes.items()}
        extra = [name for name in dict.fromkeys(spare) if name not in needs]
        return cls(
            ids=[*needs, *extra],
            genes=needs,
            sites={name: site for each in measurements for name, site in each.sites.items()},
            build=next((each.build for each in measurements if each.build), None),
            spare=extra,
            pcr=next((each.assay for each in measurements if assays.of(each).pcr), None),
            cycles=any(assays.of(each).cycles for each in measurements),
            later=any(each.regions for each in measurements),
            modification=next((each.modification for each in measurements), None),
        )

    @property
    def index(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)

    @property
    def needed(self) -> Sequence[str]:
        return self.ids[: self.n_needed]

    @property
    def other_names(self) -> list[str]:
        """What else a file may call the needed features, by which its rows can be told."""
        names = (
            name for gene in self.genes.values() for name in (gene.symbol, gene.ensembl, *gene.rows)
        )
        return [name for name in dict.fromkeys(names) if name and name not in self.genes]

    @property
    def n_needed(self) -> int:
        return len(self.ids) - len(self.spare)


def regrouped(
    cohort: Cohort, names: pd.Index, pairs: pd.DataFrame, combine: Combine, *, keep_rest: bool
) -> Cohort:
    """Make features called ``names`` of the cohort's rows, each in the place of its first row.

    Each of the ``pairs`` says that a ``row`` goes into the name at the place ``wanted``. With
    ``keep_rest``, the rows that go into none stay as they are.
    """
    ids = cohort.features.index
    pairs = pairs.sort_values(["wanted", "row"])
    rows = pairs["row"].to_numpy()
    made, starts = np.unique(pairs["wanted"], return_index=True)
    stays = ~ids.isin(names) & keep_rest
    stays[rows] = False
    firsts = np.concatenate([rows[starts], np.flatnonzero(stays)])
    order = np.argsort(firsts, stable=True)
    firsts = firsts[order]
    index = names[made].append(ids[stays])[order].rename("feature")
    features = cohort.features.iloc[firsts].set_axis(index)
    if len(rows) == len(made) and np.array_equal(firsts, np.arange(len(ids))):
        return replace(cohort, features=features)

    if assays.of(cohort).by_totals:
        cohort = with_library_sizes(cohort)
    combined = combine(cohort, rows, starts)
    stack = RowStack("Matching the features")
    for span in spans(np.broadcast_to(0.0, (len(firsts), len(cohort.samples)))):
        block = cohort.values[firsts[span]]
        is_made = order[span] < len(made)
        block[is_made] = combined[order[span][is_made]]
        stack.add(block, len(firsts))
    depths = None
    if cohort.depths is not None:
        depths = cohort.depths[firsts]
        sums = np.add.reduceat(cohort.depths[rows], starts, dtype=np.uint64)
        depths[order < len(made)] = sums[order[order < len(made)]].clip(
            max=np.iinfo(depths.dtype).max
        )
    return replace(cohort, values=stack.values(), features=features, depths=depths)
