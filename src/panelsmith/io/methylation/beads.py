"""Which beads of an array make up each probe, from Illumina's manifest."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from panelsmith.arrays import Bools, Ints
from panelsmith.cohort import column_key
from panelsmith.errors import InputError
from panelsmith.io.annotation import parsed_table
from panelsmith.io.parsing.files import opened
from panelsmith.io.parsing.formats import open_grid
from panelsmith.io.parsing.grid import gather

_COLUMNS = ("ilmnid", "addressaid", "addressbid", "colorchannel")
_CONTROLS = re.compile(rb'(?im)^"?\[controls\]')
_CONTROL = re.compile(r'(?m)^"?(\d+)"?[,;\t]"?([^,;\t"]+)')
# The 27K array names its normalisation controls by colour, later arrays by base.
_CONTROL_KINDS = {
    "negative": ("negative",),
    "green": ("normc", "normg", "normalizationgreen"),
    "red": ("norma", "normt", "normalizationred"),
}
_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class ArrayDesign:
    """The probes of one array. Beads go by their address.

    Attributes
    ----------
    a, b
        A type I probe has an unmethylated bead ``a`` and a methylated bead ``b``, both read in one
        colour. A type II probe has one bead, green if methylated and red if not: ``b`` is ``a``.
    green, red
        The type I probes of each colour.
    controls
        The ``negative`` beads, and those that measure the ``green`` and the ``red`` dye.
    """

    ids: np.ndarray
    a: Ints
    b: Ints
    green: Bools
    red: Bools
    on_x: Bools
    on_y: Bools
    controls: dict[str, Ints]


def has_beads(path: Path) -> bool:
    """Whether an annotation is a manifest with bead addresses."""
    with open_grid(path) as grid:
        return set(_COLUMNS) <= set(map(column_key, grid.header))


def read_design(path: Path) -> ArrayDesign:
    table = parsed_table(path, lambda: _read_beads(path), "beads")
    is_probe = table["control"].is_null()
    probes = table.filter(is_probe)
    controls = table.filter(pc.invert(is_probe))

    def where(rows: pa.Table, column: str, value: str) -> Bools:
        return np.asarray(pc.equal(rows[column], value).fill_null(False))

    return ArrayDesign(
        ids=probes["id"].to_numpy(),
        a=probes["a"].to_numpy(),
        b=probes["b"].to_numpy(),
        green=where(probes, "colour", "g"),
        red=where(probes, "colour", "r"),
        on_x=where(probes, "chromosome", "x"),
        on_y=where(probes, "chromosome", "y"),
        controls={
            kind: controls["a"].to_numpy()[where(controls, "control", kind)]
            for kind in _CONTROL_KINDS
        },
    )


def _read_beads(path: Path) -> pa.Table:
    """A row for each probe, then one for each control bead that is used."""
    with open_grid(path) as grid:
        keys = [column_key(name) for name in grid.header]
        wanted = [keys.index(name) for name in (*_COLUMNS, "chr") if name in keys]
        text = gather(grid.blocks(wanted, []), grid.name)[0]
    ids, first, second, colour, *chromosome = (pa.array(cells, pa.string()) for cells in text.T)
    try:
        a = first.cast(pa.float64()).cast(pa.int32())
        b = second.cast(pa.float64()).cast(pa.int32())
    except pa.ArrowInvalid:
        raise InputError(
            f"{path.name} has bead addresses that are not whole numbers; download it again."
        ) from None
    initial = pc.utf8_slice_codeunits(pc.ascii_lower(colour), 0, 1)
    columns = {
        "id": ids,
        "a": a,
        "b": pc.coalesce(b, a),
        "colour": pc.if_else(b.is_valid(), initial, None),
        "chromosome": pa.nulls(len(ids), pa.string()),
    }
    if chromosome:
        columns["chromosome"] = pc.replace_substring(pc.ascii_lower(chromosome[0]), "chr", "")
    probes = pa.table(columns).filter(a.is_valid())
    return pa.concat_tables([probes, _read_controls(path)], promote_options="default")


def _read_controls(path: Path) -> pa.Table:
    section = b""
    with opened(path) as contents:
        text = contents.as_text()
        while block := text.lines(_BLOCK_BYTES):
            if section:
                section += block
            elif begin := _CONTROLS.search(block):
                section = block[begin.start() :]
    kind_of = {name: kind for kind, names in _CONTROL_KINDS.items() for name in names}
    rows = pd.DataFrame(_CONTROL.findall(section.decode()), columns=["address", "name"])
    kinds = [kind_of.get(column_key(name), "other") for name in rows["name"]]
    if not {"green", "red"} <= set(kinds):
        raise InputError(
            f"{path.name} lacks the normalisation beads of its [Controls] section, so it is cut or "
            "edited; give --annotation Illumina's whole manifest."
        )
    return pa.table({"a": pa.array(map(int, rows["address"]), pa.int32()), "control": kinds})
