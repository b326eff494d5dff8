"""Markers on the X or Y chromosome, which tell sex wherever sex goes with the outcome."""

import gzip
import re
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TypeVar

import pandas as pd

from panelsmith import assays
from panelsmith.clinical.cells import spellings
from panelsmith.clinical.columns.sex import names_sex
from panelsmith.cohort import Cohort
from panelsmith.errors import Notice, listing
from panelsmith.io.genes.catalogue import catalogue
from panelsmith.io.masks import SEX
from panelsmith.prepare.association import Residuals
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling.task import Problem
from panelsmith.results.markers import Located

Place = TypeVar("Place", bound=Located)

_DIFFERS_P = 0.05  # of sex against the outcome; lenient, since it only leads to a warning
_ON_X_OR_Y = re.compile(r"(?i)(chr)?[XY]$|23$|24$")
_REGION = re.compile(r"(?i)(^|[^a-z])chr[XY]([^a-z]|$)|^[XY][:_~.-]\d{4}")
_CHROMOSOME_COLUMN = re.compile(r"(?i)#?(chr|chrom|chromosome(.?name)?|seqnames?)")
_GENOME_WIDE = 1_000  # among fewer features, plain numbers are more likely no Entrez ids


def flag_sex_linked(
    panel: list[Place], cohort: Cohort, samples: pd.DataFrame, outcome: Observed, problem: Problem
) -> tuple[list[Place], list[Notice]]:
    """Flag the markers on X or Y, and warn of them, if sex goes with the outcome."""
    column = _unbalanced_sex(samples, outcome, problem) if panel else None
    linked = _sex_linked(panel, cohort) if column else []
    if not linked:
        return panel, []
    flagged = [
        replace(marker, flags=[*marker.flags, SEX])
        if marker.feature in linked and SEX not in marker.flags
        else marker
        for marker in panel
    ]
    message = (
        f"{column!r} goes with {outcome.name!r}, and the panel has markers on the X or Y "
        f"chromosome: {listing(linked)}. They may tell sex and not disease; build the panel "
        f"with --covariates {column!r}, or without them (--exclude)."
    )
    return flagged, [Notice("sex-linked", message, tuple(linked))]


def _unbalanced_sex(samples: pd.DataFrame, outcome: Observed, problem: Problem) -> str | None:
    """Name the column of sex that goes with the outcome, if there is one."""
    for name in samples.columns.difference(outcome.columns):
        if names_sex(name):
            levels = pd.factorize(pd.Series(spellings(samples[name]), dtype=object))[0]
            if Residuals.of(outcome, problem.y, problem.groups).association(levels).p < _DIFFERS_P:
                return str(name)
    return None


def _sex_linked(panel: list[Place], cohort: Cohort) -> list[str]:
    """Find markers on X or Y by the annotation, an id's coordinates, or a gene's symbol or id."""
    ids = pd.Index([marker.feature for marker in panel], dtype=object)
    about = cohort.features.reindex(ids)
    genes = catalogue(ids, about, "the data", lengths=False)
    numbered = not assays.of(cohort).tabular and len(cohort.features) >= _GENOME_WIDE
    kinds = ["ensembl", "symbol", "entrez"] if numbered else ["ensembl", "symbol"]
    stated = about[[name for name in about if _CHROMOSOME_COLUMN.fullmatch(str(name))]]
    linked = []
    for k, marker in enumerate(panel):
        chromosomes = [str(c) for c in (marker.chromosome, *stated.iloc[k]) if pd.notna(c)]
        if chromosomes:
            found = bool(_ON_X_OR_Y.match(chromosomes[0]))
        else:
            names = {str(name).upper() for name in (marker.gene, *genes[kinds].iloc[k]) if name}
            found = bool(_REGION.search(marker.feature) or names & _sex_genes())
        if found or SEX in marker.flags:
            linked.append(marker.feature)
    return linked


@cache
def _sex_genes() -> frozenset[str]:
    listed = files("panelsmith.io").joinpath("data", "sex_genes.txt.gz").read_bytes()
    return frozenset(gzip.decompress(listed).decode().split())
