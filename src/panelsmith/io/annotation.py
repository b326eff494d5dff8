"""Each probe's gene, region, island relation and coordinates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather

from panelsmith.errors import Notice, listing
from panelsmith.io.archives.addresses import MANIFESTS, cache_folder
from panelsmith.io.archives.cache import parsed_once
from panelsmith.io.manifest import COLUMNS, build_of, read_manifest
from panelsmith.io.masks import ProbeIds
from panelsmith.io.parsing.files import opened, source_of
from panelsmith.io.positions import are_positions, one_build, positions_in
from panelsmith.options.declaration import as_items

# Published tables leave out a few probes of their own array, such as the genotyping ones.
_NEARLY_ALL = 0.999


@dataclass(frozen=True, eq=False)
class Annotation:
    """What is known of each feature's place in the genome.

    Attributes
    ----------
    table : DataFrame
        Indexed by feature id: ``gene`` (several are joined by ``;``), ``region`` (promoter, gene
        body, intergenic), ``island`` (island, shore, shelf, open sea), ``chromosome`` (``chr1``)
        and ``position`` (1-based, Int64). A feature that the annotation lacks is missing in all.
    build : str or None
        The genome that the positions refer to, where the file tells.
    known
        The whole file, with the probes that the data lacks, if it is on the data's build.
    """

    table: pd.DataFrame
    build: str | None = None
    notices: tuple[Notice, ...] = ()
    known: pa.Table | None = None

    def every_probe(self, chromosomes: Iterable[str]) -> pd.DataFrame:
        """The annotated probes of these chromosomes, measured or not, with ``island_name``."""
        known = self.known
        if known is None or "chromosome" not in known.column_names:
            known = pa.table({})
        else:
            known = known.filter(
                pc.is_in(known["chromosome"], pa.array([*chromosomes], pa.string()))
            )
        return _as_frame(known, pd.RangeIndex(len(known)), COLUMNS | {"island_name": pa.string()})


def annotate(
    feature_ids: Iterable[str],
    annotation: str | Path | Sequence[str | Path] | None = None,
    *,
    platform: str | None = None,
    build: str | None = None,
) -> Annotation:
    """Annotate from the ids, a file, or a manifest in the cache. Never downloads.

    ``build`` is that of the data, if known; an annotation of another build is refused. Of
    several files, the one that knows most of the features is used.
    """
    index = pd.Index(feature_ids)
    files = as_items(annotation) or [None]
    if are_positions(index):
        return max((_by_position(index, file, build) for file in files), key=_n_known)
    found = max((_by_name(index, file, platform) for file in files), key=_n_known)
    return replace(found, build=one_build({"--build": build, "the annotation": found.build}))


def _n_known(found: Annotation) -> int:
    return int(found.table.count().sum())


def _by_name(index: pd.Index, annotation: str | Path | None, platform: str | None) -> Annotation:
    """Annotate probes from the file or else from the cached manifest that knows most of them."""
    probes = ProbeIds(index)
    if annotation is not None:
        path = Path(annotation).expanduser()
        return _aligned(index, probes, _cached_manifest(path), path.name, platform)
    cached = [name for name, remote in MANIFESTS.items() if remote.cached.exists()]
    found = [
        _aligned(
            index,
            probes,
            _cached_manifest(MANIFESTS[name].cached),
            f"The {name} manifest",
            platform,
        )
        for name in ([platform] if platform in cached else cached)
        if probes.count
    ]
    if found:
        return max(found, key=lambda each: each.table["chromosome"].count())
    message = (
        f"No annotation was at hand, so the markers lack genes and positions. {_fix(platform)}"
    )
    notices = (Notice("no-annotation", message),) if probes.count else ()
    return Annotation(_as_frame(pa.table({}), index), None, notices)


def _by_position(index: pd.Index, annotation: str | Path | None, build: str | None) -> Annotation:
    """Annotate ids that are places. A file of their build adds genes at the sites it lists."""
    table = positions_in(index)
    if annotation is None:
        return Annotation(_as_frame(table, index), build)
    path = Path(annotation).expanduser()
    known = _cached_manifest(path)
    rows = pc.index_in(ProbeIds(index).ids, known["id"])
    if rows.null_count < len(rows):  # it names these very features
        build = one_build({"the data": build, path.name: build_of(known)})
    elif {"chromosome", "position"} <= set(known.column_names):
        if not (build and build_of(known)):
            message = (
                f"{path.name} was not used: its positions can be matched only on one build, so "
                "give --build, and an annotation that states its own in a column or in its name."
            )
            return Annotation(_as_frame(table, index), build, (Notice("no-annotation", message),))
        one_build({"the data": build, path.name: build_of(known)})
        rows = pc.index_in(_place_keys(table), _place_keys(known))
    for name in {"gene", "region", "island"} & set(known.column_names):
        table = table.append_column(name, known[name].take(rows))
    return Annotation(_as_frame(table, index), build, known=known)


def _place_keys(table: pa.Table) -> pa.Array:
    positions = table["position"].cast(pa.string())
    return pc.binary_join_element_wise(table["chromosome"], positions, ":")


def _cached_manifest(path: Path) -> pa.Table:
    return parsed_table(path, lambda: read_manifest(path), "-loci")


def parsed_table(path: Path, parse: Callable[[], pa.Table], part: str) -> pa.Table:
    """What ``parse`` gives, from a cached copy of this ``part`` of the file if there is one."""
    with opened(path):
        name = f"{source_of(path).sha256[:32]}{part}-{path.name[:60]}"
    key = cache_folder() / "manifests" / name
    store = partial(feather.write_feather, compression="uncompressed")
    return parsed_once(key, "arrow", parse, store, partial(feather.read_table, memory_map=False))


def _aligned(
    index: pd.Index, probes: ProbeIds, known: pa.Table, name: str, platform: str | None
) -> Annotation:
    """The ``known`` rows in the features' order, with notices of what they lack."""
    rows = pc.index_in(probes.ids, known["id"])
    n_found = len(rows) - rows.null_count
    notices = []
    if not n_found:
        message = (
            f"{name} has none of the data's features: it names {listing(known['id'][:3], 3)}, the "
            f"data {listing(index[:3])}. It may be for another platform. {_fix(platform)}"
        )
        return Annotation(_as_frame(pa.table({}), index), None, (Notice("no-annotation", message),))
    if n_found < _NEARLY_ALL * (probes.count or len(index)):
        message = (
            f"{name} covers only {n_found:,} of the {len(index):,} features, so it is partial or "
            f"for another platform; the rest have no gene or position. {_fix(platform)}"
        )
        notices.append(Notice("partial-annotation", message))
    if absent := [column for column in COLUMNS if column not in known.column_names]:
        message = f"{name} does not give the markers' {', '.join(absent)}."
        notices.append(Notice("partial-annotation", message))
    table = _as_frame(known.drop_columns("id").take(rows), index)
    return Annotation(table, build_of(known), tuple(notices), known)


def _as_frame(
    table: pa.Table, index: pd.Index, columns: Mapping[str, pa.DataType] = COLUMNS
) -> pd.DataFrame:
    whole = {
        name: table[name] if name in table.column_names else pa.nulls(len(index), kind)
        for name, kind in columns.items()
    }
    return pa.table(whole).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).set_axis(index)


def _fix(platform: str | None) -> str:
    """How to get an annotation, for a message."""
    own = platform in MANIFESTS
    command = f"`panelsmith fetch manifest:{platform.lower() if own and platform else '450k'}`"
    others = "" if platform else " (or manifest:epic, manifest:epicv2)"
    return f"Run {command}{others} once, or give the array's manifest with --annotation."
