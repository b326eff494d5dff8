"""``--features-in``: the features that other cohorts measure too, under any id."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from panelsmith import assays
from panelsmith.arrays import Bools
from panelsmith.cohort import Cohort, as_list
from panelsmith.io.genes.annotation import has_genes, with_gene_column
from panelsmith.io.genes.catalogue import are_named_by_probes, catalogue, each_symbol, names_genes
from panelsmith.io.matching.features import Matcher
from panelsmith.io.matching.genes import by_gene_beside
from panelsmith.io.positions import are_positions
from panelsmith.io.reading import load
from panelsmith.options.declaration import Options, as_items
from panelsmith.options.features import ProbeOptions
from panelsmith.options.reading import Reading

Given = TypeVar("Given", bound=Options)
_ENOUGH_GENES = 500


def on_shared_genes(cohort: Cohort, options: Given) -> tuple[Cohort, Given]:
    """Make genes of a cohort's probes, if ``--features-in`` names another platform.

    The options come back with those cohorts read, if that was needed.
    """
    named = options.part(ProbeOptions).features_in
    if named is None or not (has_genes(cohort) and names_genes(cohort.features)):
        return cohort, options
    sources = Matcher(options.part(Reading)).sources
    if not are_named_by_probes(sources.of(cohort)):
        return cohort, options
    others = _read(cohort, options)
    genes = by_gene_beside(cohort, "the data", others, sources)
    return genes, replace(options, features_in=others)  # type: ignore[call-arg]


def measured_in_all(cohort: Cohort, options: Options) -> Bools:
    """Tell which of the cohort's features have a value in every cohort of ``--features-in``."""
    matcher = Matcher(options.part(Reading))
    shared = np.ones(len(cohort.features), bool)
    for other in _read(cohort, options):
        shared &= matcher.measured_in(cohort, other)
    return shared


def _read(cohort: Cohort, options: Options) -> list[Cohort]:
    """Read each cohort of ``--features-in``, with the options that tell genes."""
    shared = options.part(Reading)
    tabular = assays.of(cohort).tabular
    expected = list(cohort.features.index) if tabular else _some_genes(cohort)
    others = [
        data
        if isinstance(data, Cohort) and not tabular
        else load(data, Reading(annotation=shared.annotation), named_as=expected)
        for data in as_items(options.part(ProbeOptions).features_in)
    ]
    columns = as_list(shared.gene_column)
    return [with_gene_column(other, columns) or other for other in others]


def _some_genes(cohort: Cohort) -> list[str]:
    """Name some of the cohort's genes, which show whether another file has genes as its rows."""
    some = cohort.features[:: len(cohort.features) // _ENOUGH_GENES + 1]
    if not has_genes(cohort) or are_positions(some.index):
        return []
    symbols = each_symbol(catalogue(some.index, some, "the data", lengths=False))
    return list(symbols.unique())
