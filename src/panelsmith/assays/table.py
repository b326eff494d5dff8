"""Columns of a sheet, each in its own unit, which are taken as they stand."""

from panelsmith.arrays import Floats
from panelsmith.assays.base import AssayType


class Table(AssayType):
    name = "table"
    described = "tabulated measurements"
    limited = True
    tabular = True

    def takes(self, other: AssayType, values: Floats) -> bool:
        return True
