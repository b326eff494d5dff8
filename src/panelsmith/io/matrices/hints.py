"""What is known of a table before it is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from panelsmith.cohort import Assay, Names, column_key
from panelsmith.io.samples.sheets import Sheet


@dataclass(frozen=True)
class Hints:
    """What the options and the sheets say of a table; the first seven are the options of that name.

    Attributes
    ----------
    sheets
        They only help to tell rows from columns.
    expected
        Features that the table should have, such as a model's.
    reference, pcr
        The genes of ``--reference``, and the assay of a model that takes cycles or copies.
    described
        The sample columns that options name, such as the label.
    one_sample
        The table is a file of a folder.
    as_text
        Columns in which an earlier reading met something else than numbers.
    """

    orientation: str | None = None
    id: str | None = None
    sheet: str | None = None
    columns: Names | None = None
    values: str | None = None
    long: Names | None = None
    gene_column: Sequence[str] = ()
    sheets: Sequence[Sheet] = ()
    expected: Sequence[str] = ()
    reference: Sequence[str] = ()
    pcr: Assay | None = None
    described: Sequence[str] = ()
    one_sample: bool = False
    as_text: frozenset[str] = frozenset()

    def own_columns(self) -> list[str]:
        """The keys of the ``described`` columns that no sheet has."""
        elsewhere = {column_key(name) for sheet in self.sheets for name in sheet.table}
        return [key for key in map(column_key, self.described) if key not in elsewhere]


NO_HINTS = Hints()
