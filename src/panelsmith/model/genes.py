"""What a model knows of its features' genes, so that it finds them under other ids."""

import msgspec


class Gene(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The gene that one feature measures.

    Attributes
    ----------
    probe
        The feature is one of the gene's rows, and is taken alone wherever a file has its id.
    rows
        The ids under which the gene was met in training or in ``adapt``, so that a file of the same
        platform needs no annotation.
    """

    ensembl: str | None = None
    entrez: str | None = None
    symbol: str | None = None
    probe: bool = False
    rows: tuple[str, ...] = ()
