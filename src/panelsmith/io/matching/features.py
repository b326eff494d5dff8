"""Giving studies the features of a model, or of each other, by gene or by position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from panelsmith.arrays import Bools, spans
from panelsmith.cohort import Cohort, as_list
from panelsmith.io.genes.annotation import (
    GeneAnnotation,
    has_genes,
    no_gene_column,
    read_gene_annotation,
    with_annotation,
    with_gene_column,
)
from panelsmith.io.inputs import Input
from panelsmith.io.lengths import read_lengths
from panelsmith.io.matching import genes, sites
from panelsmith.io.matching.rows import Wanted
from panelsmith.model.genes import Gene
from panelsmith.model.measurement import Measurement
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.declaration import Options, as_items
from panelsmith.options.features import ProbeOptions
from panelsmith.options.reading import Reading


@dataclass(frozen=True, eq=False)
class Matcher:
    """Matches features with the help of the tables that ``options`` name, each read once."""

    options: Reading

    @classmethod
    def for_studies(cls, inputs: Sequence[Input], options: Reading) -> Self:
        """Also use the annotations that a study file gives to single studies."""
        own = [file for each in inputs for file in as_items(each.own.get("annotation"))]
        return cls(replace(options, annotation=[*as_items(options.annotation), *own] or None))

    @cached_property
    def sources(self) -> genes.GeneSources:
        lengths = None if self.options.lengths is None else read_lengths(self.options.lengths)
        return genes.GeneSources(lengths, list(filter(None, self._annotations.values())))

    @cached_property
    def _annotations(self) -> dict[int, GeneAnnotation | None]:
        """Each annotation by the identity of its path or table."""
        return {id(file): read_gene_annotation(file) for file in as_items(self.options.annotation)}

    def with_genes(self, cohorts: Sequence[Cohort], inputs: Sequence[Input]) -> list[Cohort]:
        """Give each study the genes that ``--gene-column`` or ``--annotation`` tell."""
        columns = [as_list(each.options(self.options).gene_column) for each in inputs]
        by_column = list(map(with_gene_column, cohorts, columns))
        for cohort, each, found in zip(cohorts, inputs, by_column, strict=True):
            if "gene_column" in each.own and not found:
                raise no_gene_column(as_list(each.own["gene_column"]), [cohort])
        for_others = self.options.part(ProbeOptions).features_in is not None
        if any(columns) and not (any(by_column) or for_others):
            raise no_gene_column(columns[0], cohorts)
        return [
            by_column[place] or with_annotation(cohort, self._annotations_of(inputs[place], place))
            for place, cohort in enumerate(cohorts)
        ]

    def _annotations_of(self, study: Input, place: int) -> list[GeneAnnotation]:
        """A study's own annotations or else all, from that in its ``place``, which wins a tie."""
        own = [self._annotations[id(file)] for file in as_items(study.own.get("annotation"))]
        every = self.sources.annotations
        return list(filter(None, own)) or [*every[place:], *every[:place]]

    def as_wanted(self, cohort: Cohort, name: str, wanted: Wanted) -> Cohort:
        """Give the study ``name`` those ``wanted`` features that it has under other ids."""
        if wanted.later or not wanted.n_needed or not len(cohort.features):
            return cohort
        if sites.kind_of_sites(wanted.index):
            return sites.as_wanted(cohort, name, wanted, self.options.annotation)
        if not has_genes(cohort):
            return cohort
        return genes.as_wanted(cohort, name, wanted, self.sources)

    def for_joining(
        self, cohorts: list[Cohort], names: Sequence[str], wanted: Wanted
    ) -> list[Cohort]:
        """Give each study the ``wanted`` features as if it were alone; then match the rest."""
        own = [self.as_wanted(c, name, wanted) for c, name in zip(cohorts, names, strict=True)]
        if len(own) == 1:
            return own
        return self._alike(own, names, wanted)

    def _alike(self, cohorts: list[Cohort], names: Sequence[str], settled: Wanted) -> list[Cohort]:
        """Give studies that are to be joined the same ids for the same features."""
        kinds = [sites.kind_of_sites(each.features.index) for each in cohorts]
        if all(kinds) and not settled.n_needed:
            lead = kinds.index("probes") if "probes" in kinds else 0
            wanted = Wanted(cohorts[lead].features.index, names[lead], build=cohorts[lead].build)
            return [
                sites.as_wanted(each, name, wanted, self.options.annotation, keep_rest=False)
                for each, name in zip(cohorts, names, strict=True)
            ]
        if any(kinds) or not all(map(has_genes, cohorts)):
            return cohorts
        return genes.alike(cohorts, names, self.sources, settled.ids)

    def measured_in(self, cohort: Cohort, other: Cohort) -> Bools:
        """Tell which of the cohort's features have a value in the ``other``, under any id."""
        ids = cohort.features.index
        wanted = Wanted(ids, "the data", genes.genes_of(cohort, ids), build=cohort.build)
        other = self.as_wanted(other, "--features-in", wanted)
        empty = [np.isnan(other.values[span]).all(axis=1) for span in spans(other.values)]
        return np.asarray(ids.isin(other.features.index[~np.concatenate(empty)]))


def wanted_by(models: Sequence[PanelModel], name: str, further: Collection[str]) -> Wanted:
    """What models need of the data type ``name``, beside which the ``further`` ones are given."""
    steps = [step for model in models for step in (model, model.origin) if step]
    measured = [own for step in steps if (own := step.measurement_of(name, further))]
    hashed = (id for model in models for each in model.value_hashes for id in each.features)
    wanted = Wanted.by(measured, hashed)
    return replace(wanted, later=True) if len(models) > 1 else wanted


def matched(cohort: Cohort, model: PanelModel, options: Options) -> Cohort:
    """Give a cohort that has been read the model's features, where it has them under other ids."""
    matcher = Matcher(options.part(Reading))
    return Cohort.of_types(
        matcher.as_wanted(each, "The data", wanted_by([model], name, cohort.blocks))
        for name, each in cohort.types.items()
    )


def with_known_rows(measured: Measurement, cohort: Cohort) -> dict[str, Any]:
    """The fields by which a model remembers the ids under which this cohort has its genes."""
    needed = measured.needed_genes
    met = {name: each for name, each in genes.genes_of(cohort, list(needed)).items() if each.rows}
    if not met:
        return {}
    for name, gene in met.items():
        rows = tuple(dict.fromkeys([*needed[name].rows, *gene.rows]))
        needed[name] = msgspec.structs.replace(needed[name], rows=rows)
    return {"genes": {name: gene for name, gene in needed.items() if gene != Gene()}}
