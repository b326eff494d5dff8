"""Reads (or fragments) per kilobase of gene and per million reads."""

from panelsmith.assays.sequencing import Normalized


class Rpkm(Normalized):
    name = "rpkm"
    aliases = ("fpkm",)
    words = r"[rf]pkms?"
    described = "RPKM values"
    unit = "log2 RPKM"
    scale = "log2(RPKM + 1)"
