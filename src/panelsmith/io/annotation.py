"""Each probe's gene, region, island relation and coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith.errors import Notice, listing
from panelsmith.io.archives.addresses import MANIFESTS, cache_folder
from panelsmith.io.archives.cache import parsed_once
from panelsmith.io.manifest import COLUMNS, build_of, read_manifest
from panelsmith.io.masks import Probes
from panelsmith.io.parsing.files import opened, source_of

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
    """

    table: pd.DataFrame
    build: str | None = None
    notices: tuple[Notice, ...] = ()


def annotate(
    feature_ids: Iterable[str], annotation: str | Path | None = None, *, platform: str | None = None
) -> Annotation:
    """Annotate from a file or, without one, from a manifest in the cache. Never downloads."""
    index = pd.Index(feature_ids)
    probes = Probes(index)
    if annotation is not None:
        path = Path(annotation).expanduser()
        return _aligned(index, probes, _known(path), path.name, platform)
    cached = [name for name, remote in MANIFESTS.items() if remote.cached.exists()]
    found = [
        _aligned(index, probes, _known(MANIFESTS[name].cached), f"The {name} manifest", platform)
        for name in ([platform] if platform in cached else cached)
        if probes.count
    ]
    if found:
        return max(found, key=lambda each: each.table["chromosome"].count())
    message = (
        f"No annotation was at hand, so the markers lack genes and positions. {_fix(platform)}"
    )
    notices = (Notice("no-annotation", message),) if probes.count else ()
    return Annotation(_frame(pa.table({}), index), None, notices)


def _known(path: Path) -> pa.Table:
    """Parsing takes most of the time, so a copy is kept under the file's checksum."""
    with opened(path):
        key = cache_folder() / "manifests" / f"{source_of(path).sha256[:32]}-{path.name[:60]}"
    return parsed_once(key, "arrow", lambda: read_manifest(path), _store, _restore)


def _store(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)


def _restore(path: Path) -> pa.Table:
    return pa.ipc.open_file(path.read_bytes()).read_all()


def _aligned(
    index: pd.Index, probes: Probes, known: pa.Table, name: str, platform: str | None
) -> Annotation:
    rows = pc.index_in(probes.ids, known["id"])
    n_found, notices = len(rows) - rows.null_count, []
    if not n_found:
        message = (
            f"{name} has none of the data's features: it names {listing(known['id'][:3], 3)}, the "
            f"data {listing(index[:3])}. It may be for another platform. {_fix(platform)}"
        )
        return Annotation(_frame(pa.table({}), index), None, (Notice("no-annotation", message),))
    if n_found < _NEARLY_ALL * (probes.count or len(index)):
        message = (
            f"{name} covers only {n_found:,} of the {len(index):,} features, so it is partial or "
            f"for another platform; the rest have no gene or position. {_fix(platform)}"
        )
        notices.append(Notice("partial-annotation", message))
    if absent := [column for column in COLUMNS if column not in known.column_names]:
        message = f"{name} does not give the markers' {', '.join(absent)}."
        notices.append(Notice("partial-annotation", message))
    table = _frame(known.drop_columns("id").take(rows), index)
    return Annotation(table, build_of(known), tuple(notices))


def _frame(table: pa.Table, index: pd.Index) -> pd.DataFrame:
    whole = {
        name: table[name] if name in table.column_names else pa.nulls(len(index), kind)
        for name, kind in COLUMNS.items()
    }
    return pa.table(whole).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).set_axis(index)


def _fix(platform: str | None) -> str:
    own = platform in MANIFESTS
    command = f"`panelsmith fetch manifest:{platform.lower() if own and platform else '450k'}`"
    others = "" if platform else " (or manifest:epic, manifest:epicv2)"
    return f"Run {command}{others} once, or give the array's manifest with --annotation."
