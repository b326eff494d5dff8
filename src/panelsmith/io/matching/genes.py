"""Matching by gene. Of a gene's several rows, each sample's highest value counts.

That rule reads no other sample and no outcome. It picks the same row on any scale, logged or not,
so it does not depend on what a small file was taken to hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pandas as pd

from panelsmith import assays
from panelsmith.arrays import Floats, Ints
from panelsmith.assays.columns import COLUMN
from panelsmith.cohort import Cohort, find_features
from panelsmith.errors import Notice
from panelsmith.io.genes.annotation import GeneAnnotation, has_genes, look_up
from panelsmith.io.genes.catalogue import (
    KINDS,
    LOCUS,
    REPEAT,
    SEVERAL,
    SYMBOL,
    GeneTable,
    are_named_by_probes,
    are_probes,
    are_row_numbers,
    catalogue,
    completed,
    each_symbol,
    equal,
    filled,
    names_genes,
    same_genes,
    undated,
)
from panelsmith.io.genes.units import SHARED_FEATURES, with_text_column
from panelsmith.io.identifiers import mostly
from panelsmith.io.matching.rows import Wanted, regrouped
from panelsmith.model.genes import Gene

MATCHED_ROWS = "matched_rows"
"""The feature column that lists the ids of the rows from which a gene's values came."""

_HOW = {
    "id": "as written",
    "ensembl": "by Ensembl id",
    "entrez": "by Entrez id",
    "symbol": "by symbol",
    "known": "by rows that the model knows",
}


@dataclass(frozen=True, eq=False)
class GeneSources:
    """What tells genes beside a study's own columns: ``--lengths`` and ``--annotation``."""

    lengths: GeneTable | None = None
    annotations: Sequence[GeneAnnotation] = ()

    def of(self, cohort: Cohort) -> pd.DataFrame:
        """Make the catalogue of a study, whose columns hold its annotation already."""
        own = catalogue(cohort.features.index, cohort.features, "the data", lengths=False)
        return completed(own, self.lengths and self.lengths.genes)

    def of_wanted(self, wanted: Wanted) -> pd.DataFrame:
        """Make the catalogue of a model's features, with the columns ``probe`` and ``rows``."""
        stored = pd.DataFrame(
            [msgspec.structs.astuple(wanted.genes.get(name, Gene())) for name in wanted.ids],
            columns=Gene.__struct_fields__,
            dtype=object,
        )
        genes = catalogue(wanted.index, stored[[]], wanted.owner, lengths=False)
        if (annotated := look_up(wanted.index, self.annotations)) is not None:
            genes = filled(annotated, genes)
        told = stored[KINDS].notna().any(axis=1)
        genes.loc[told, KINDS] = stored.loc[told, KINDS]
        genes = completed(genes, self.lengths and self.lengths.genes)
        return genes.assign(probe=stored["probe"].astype(bool), rows=stored["rows"])


def as_wanted(cohort: Cohort, name: str, wanted: Wanted, sources: GeneSources) -> Cohort:
    """Give the study ``name`` the wanted features that it has under other ids."""
    ids = cohort.features.index
    numbered = wanted.index.str.isdecimal().all() and names_genes(cohort.features)
    repeated = (wanted.index + "#2").isin(ids).any()
    if wanted.index[: wanted.n_needed].isin(ids).all() and not (numbered or repeated):
        return cohort
    return _matched(cohort, name, sources.of(cohort), wanted, sources.of_wanted(wanted))


def alike(
    cohorts: Sequence[Cohort], names: Sequence[str], sources: GeneSources, settled: Sequence[str]
) -> list[Cohort]:
    """Give studies whose ids differ one feature for each gene, under the same names.

    The names are the ids of the first study that is named by genes, or else the symbols. The
    ``settled`` features, which a model needs, stay as they are.
    """
    first = cohorts[0].features
    same_ids = all(each.features.index.equals(first.index) for each in cohorts[1:])
    if same_ids and not (first.index.str.isdecimal().all() and names_genes(first)):
        return list(cohorts)
    studies = _sharing_annotation([sources.of(each) for each in cohorts])
    of_probes = list(map(are_named_by_probes, studies))
    ranks = [(p, mostly(LOCUS, g["id"].tolist())) for p, g in zip(of_probes, studies, strict=True)]
    lead = ranks.index(min(ranks))
    if of_probes[lead] and all(_one_platform(studies[lead], genes) for genes in studies):
        return list(cohorts)
    genes = _genes_of_probes(studies) if of_probes[lead] else _own_genes(studies[lead])
    kept = pd.DataFrame(
        {"id": pd.Series(settled, dtype=object), "probe": True}, columns=genes.columns
    )
    genes = pd.concat(
        [genes[~genes["id"].isin(settled)], kept.astype(genes.dtypes)], ignore_index=True
    )
    wanted = Wanted(list(genes["id"]), names[lead], spare=settled)
    matched = [
        _matched(cohort, name, own, wanted, genes, keep_rest=not (of_probes[lead] and k == lead))
        for k, (cohort, name, own) in enumerate(zip(cohorts, names, studies, strict=True))
    ]
    return [_with_rows_of(matched[0], matched[1:]), *matched[1:]]


def by_gene_beside(
    cohort: Cohort, name: str, others: Sequence[Cohort], sources: GeneSources
) -> Cohort:
    """Make genes of a study's probes, if one of the ``others`` is of another platform."""
    studies = _sharing_annotation([sources.of(each) for each in (cohort, *others)])
    if all(_one_platform(studies[0], genes) for genes in studies[1:]):
        return cohort
    genes = _genes_of_probes(studies)
    return _matched(
        cohort, name, studies[0], Wanted(list(genes["id"]), name), genes, keep_rest=False
    )


def genes_of(cohort: Cohort, features: Sequence[str]) -> dict[str, Gene]:
    """Say what a model must keep of these features: whatever their ids do not tell."""
    table = cohort.features
    ids = pd.Index(features, dtype=object)
    if not (has_genes(cohort) and len(ids)):
        return {}
    repeated = ids.str.contains(REPEAT) | (ids + "#2").isin(table.index)
    if not (names_genes(table) or repeated.any()):
        return {}
    at = find_features(table.index, features)
    genes = catalogue(table.index, table, "the data", lengths=False)
    genes = genes.reindex(at).reset_index(drop=True).assign(id=ids)
    probes = are_probes(genes) | repeated
    listed = table.get(MATCHED_ROWS, pd.Series(None, table.index, object)).reindex(ids).fillna("")
    known = genes[KINDS].to_numpy(object, na_value=None)
    return {
        name: Gene(ensembl, entrez, symbol, bool(probe), tuple(filter(None, rows.split(SEVERAL))))
        for name, (ensembl, entrez, symbol), probe, rows, row in zip(
            ids, known, probes, listed, at, strict=True
        )
        if row >= 0
    }


def _matched(
    cohort: Cohort,
    name: str,
    own: pd.DataFrame,
    wanted: Wanted,
    genes: pd.DataFrame,
    *,
    keep_rest: bool = True,
) -> Cohort:
    """Make the ``wanted`` features, whose catalogue is ``genes``, of a study's ``own`` rows."""
    ids = cohort.features.index
    pairs = _pairs(genes, own)
    if COLUMN in cohort.features:  # a sheet's column keeps its spelling, which models allow for
        loosely = np.flatnonzero(find_features(ids, wanted.ids) >= 0)
        pairs = pairs[~pairs["wanted"].isin(loosely) | (pairs["kind"] == "id")]
    pairs = pairs.assign(name=wanted.index[pairs["wanted"]], id=ids[pairs["row"]])
    renamed = pairs[pairs["name"] != pairs["id"]]
    taken_for_others = ids.isin(wanted.index).sum() > len(pairs) - len(renamed)
    if renamed.empty and not taken_for_others:
        return cohort
    highest = np.fmin if wanted.cycles or assays.of(cohort).cycles else np.fmax

    def combine(study: Cohort, rows: Ints, starts: Ints) -> Floats:
        return np.asarray(highest.reduceat(study.values[rows], starts))

    matched = regrouped(cohort, wanted.index, pairs, combine, keep_rest=keep_rest)
    if are_row_numbers(own["id"]):  # they mean nothing in another file
        renamed = renamed.assign(id="")
    features = _described(matched.features, renamed, genes, own)
    matched = replace(matched, features=features)
    if (account := _account(pairs, name, wanted)) is None:
        return matched
    if matched.values is cohort.values:  # the rows were only renamed
        return matched.noting([Notice("matched-genes", account)])
    return matched.noting([Notice(SHARED_FEATURES, account)])


def _pairs(genes: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Pair each ``wanted`` gene with each ``row`` that stands for it by the best match.

    That is its id as written; else the rows of that gene alone; else the probes that it shares
    with other genes; else the rows that a model has met it under.
    """
    by_gene = same_genes(genes, own).rename(columns={"gene": "wanted"})
    by_gene["rank"] = 1 + by_gene.pop("shared")
    known = genes["rows"].explode().dropna()
    by_rows = _pairs_named(known, own["id"]).assign(kind="known", rank=3)
    whole = genes["id"][~genes["probe"]]
    by_id = pd.concat(
        [
            _pairs_named(genes["id"], own["id"]),
            _pairs_named(whole, own["id"].str.replace(REPEAT, "", regex=True)),
        ]
    ).assign(kind="id", rank=0)
    if _numbers_differ(by_id, genes, own):
        by_id = by_id[:0]
    pairs = pd.concat([by_id, by_gene, by_rows], ignore_index=True)
    best = pairs["rank"] == pairs.groupby("wanted")["rank"].transform("min")
    return pairs[best].drop_duplicates(["wanted", "row"])


def _pairs_named(names: pd.Series, ids: pd.Series) -> pd.DataFrame:
    return equal(names, ids).rename(columns={"gene": "wanted"})


def _numbers_differ(by_id: pd.DataFrame, genes: pd.DataFrame, own: pd.DataFrame) -> bool:
    """Whether two platforms number their probes alike, while their symbols mostly disagree."""
    if by_id.empty or not genes["id"].str.isdecimal().all():
        return False
    ours = genes["symbol"].iloc[by_id["wanted"]].str.casefold().to_numpy(object)
    theirs = own["symbol"].iloc[by_id["row"]].str.casefold().to_numpy(object)
    known = pd.notna(ours) & pd.notna(theirs)
    return bool(2 * np.sum(ours[known] != theirs[known]) > known.sum())


def _sharing_annotation(studies: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Let a study that has only its probes' ids take their genes from another of its platform."""
    probes = pd.concat([genes[are_probes(genes)] for genes in studies]).drop_duplicates("id")
    probes = probes[~probes["id"].str.isdecimal()].set_index("id", drop=False)
    return [
        genes if are_probes(genes).any() else filled(probes.reindex(genes["id"]), genes)
        for genes in studies
    ]


def _one_platform(lead: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether the ids that two studies share cover at least half of the genes that they share."""
    by_id = _pairs_named(lead["id"], other["id"])
    if _numbers_differ(by_id, lead, other):
        return False
    names = _gene_names(lead)
    by_gene = same_genes(lead, other)["gene"]
    return bool(2 * names.iloc[by_id["wanted"]].nunique() >= names.iloc[by_gene].nunique())


def _gene_names(genes: pd.DataFrame) -> pd.Series:
    return genes["symbol"].combine_first(genes["ensembl"]).combine_first(genes["entrez"])


def _own_genes(study: pd.DataFrame) -> pd.DataFrame:
    """List the genes of a study that is named by them, each once."""
    genes = study[~study["id"].str.contains(REPEAT)].reset_index(drop=True)
    ambiguous = genes["symbol"].duplicated(keep=False) & (genes["ensembl"].notna())
    return genes.assign(symbol=genes["symbol"].mask(ambiguous), probe=False, rows=None)


def _genes_of_probes(studies: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """List the genes of the first study's probes, each once, under their symbols."""
    probes = studies[0].assign(symbol=_gene_names(studies[0]))
    names = each_symbol(probes).map(undated)
    genes = studies[0].loc[names.index].assign(id=names).reset_index(drop=True)
    shared = names.index.duplicated(keep=False)
    genes.loc[shared, KINDS[:2]] = None
    genes["symbol"] = genes["id"].where(genes["symbol"].notna())
    genes = genes.iloc[np.argsort(shared, stable=True)].drop_duplicates("id", ignore_index=True)
    genes = genes.assign(probe=False, rows=None)
    # Spellings of one gene, and genes that no study's probes tell apart, have the same rows.
    first_rows = [_pairs(genes, own).groupby("wanted")["row"].min() for own in studies]
    distinct = pd.concat(first_rows, axis=1).sort_index().drop_duplicates().index
    return genes.loc[distinct].reset_index(drop=True)


def _described(
    features: pd.DataFrame, renamed: pd.DataFrame, genes: pd.DataFrame, own: pd.DataFrame
) -> pd.DataFrame:
    """Give the matched features their symbols, and the ids of the rows that they came from."""
    symbols = dict(zip(own["id"], own["symbol"], strict=True))
    ours = own["symbol"].iloc[renamed["row"]].set_axis(renamed["name"])
    theirs = genes["symbol"].iloc[renamed["wanted"]].set_axis(renamed["name"])
    plain = (renamed["kind"] != "known").to_numpy() & ~ours.fillna(SEVERAL).str.contains(SEVERAL)
    symbols |= ours.where(plain | theirs.isna(), theirs).to_dict()
    cells = pd.Series(symbols, dtype=object).reindex(features.index)
    features = with_text_column(features, SYMBOL, cells.to_numpy(object, na_value=None))
    if COLUMN in features:
        is_renamed = features.index.isin(renamed["name"])
        features[COLUMN] = np.where(is_renamed, features.index, features[COLUMN])
    listed = (renamed["id"] + SEVERAL).groupby(renamed["name"]).sum()
    return _listing_rows(features, [listed])


def _with_rows_of(cohort: Cohort, others: Sequence[Cohort]) -> Cohort:
    """Add to the first study, whose table of features a join keeps, the rows of the others."""
    listed = [each.features[MATCHED_ROWS] for each in others if MATCHED_ROWS in each.features]
    return replace(cohort, features=_listing_rows(cohort.features, listed)) if listed else cohort


def _listing_rows(features: pd.DataFrame, more: Sequence[pd.Series]) -> pd.DataFrame:
    """Add further lists of rows, by feature, to the column of matched rows."""
    columns = [features[MATCHED_ROWS]] if MATCHED_ROWS in features else []
    columns += [each.astype(object).reindex(features.index) for each in more]
    joined = (SEVERAL.join(filter(pd.notna, row)) for row in zip(*columns, strict=True))
    distinct = (dict.fromkeys(filter(None, cell.split(SEVERAL))) for cell in joined)
    return with_text_column(features, MATCHED_ROWS, [SEVERAL.join(ids) or None for ids in distinct])


def _account(pairs: pd.DataFrame, name: str, wanted: Wanted) -> str | None:
    """Say how many of the wanted features were found, and how; None if all kept their ids."""
    pairs = pairs[pairs["wanted"] < wanted.n_needed]
    renamed = pairs[pairs["name"] != pairs["id"]]
    if renamed.empty:
        return None
    kinds = pairs.drop_duplicates("wanted")["kind"].value_counts()
    how = ", ".join(f"{kinds[kind]:,} {words}" for kind, words in _HOW.items() if kind in kinds)
    example = f"such as {renamed['id'].iloc[0]!r} for {renamed['name'].iloc[0]!r}"
    if wanted.owner == name:
        message = f"The rows of {name} were made into {kinds.sum():,} genes, {example}."
    else:
        message = (
            f"{name} has {kinds.sum():,} of the {wanted.n_needed:,} features of {wanted.owner}: "
            f"{how}, {example}."
        )
    if n_several := int((pairs["wanted"].value_counts() > 1).sum()):
        message += f" For {n_several:,} with several rows, each sample's highest amount counts."
    return message
