"""Columns of a sheet, each in its own unit, which are taken as they stand."""

from panelsmith.assays.base import AssayType


class Tabulated(AssayType):
    name = "table"
    described = "tabulated measurements"
    limited = True
    tabular = True
