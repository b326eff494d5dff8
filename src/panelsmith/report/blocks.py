"""What a page is made of. Every string in a block is plain text, which the template escapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Literal

from panelsmith.report import words
from panelsmith.resampling.estimate import Estimate, Metrics

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Report:
    """A self-contained page, each of its figures as SVG by file stem, and its tables in order."""

    html: str
    figures: dict[str, str]
    tables: "list[Table]"


class Basis(Enum):
    """Which samples a figure or a table rests on, and so what it can show."""

    HELD_OUT = "Held-out"
    EXTERNAL = "Independent cohort"
    TRAINING = "Training folds"
    DESCRIPTIVE = "All samples: descriptive"
    OPTIMISTIC = "Optimistic"


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    style: Literal["", "lead", "standing", "doubt", "void", "note", "caution", "quote", "code"] = ""


@dataclass(frozen=True)
class Cautions:
    """A boxed list of warnings."""

    title: str
    items: Sequence[str]
    note: str = ""


@dataclass(frozen=True)
class Fact:
    """One number, with its label above and a detail beside it."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Facts:
    """The few numbers that a reader takes away."""

    items: Sequence[Fact]


@dataclass(frozen=True)
class Cell:
    """A table cell with more than text: a quieter second line, a link, or emphasis."""

    text: str
    detail: str = ""
    link: str | None = None
    strong: bool = False
    span: int = 1


Row = list[str | Cell]


@dataclass(frozen=True)
class NameList:
    """Names in columns, a line each, such as the markers of a panel."""

    title: str
    items: Sequence[Cell]
    note: str = ""


@dataclass(frozen=True)
class Table:
    """The first cell of a row heads it. Columns whose heads are in ``words`` hold no numbers."""

    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    basis: Basis | None = None
    words: Sequence[str] = ()


@dataclass(frozen=True)
class Chart:
    """A figure, saved as ``<stem>.svg``; ``reading`` says how to read it."""

    stem: str
    title: str
    reading: str
    basis: Basis
    axes: "Axes"


@dataclass(frozen=True)
class Folded:
    """Long text that stays shut until asked for."""

    title: str
    text: str


Block = Text | Cautions | Facts | NameList | Table | Chart | Folded


def filled(table: Table) -> Table:
    """Return the table without the columns in which no row has anything."""
    kept = [k for k in range(len(table.heads)) if any(row[k] for row in table.rows)]
    rows = [[row[k] for k in kept] for row in table.rows]
    heads = [table.heads[k] for k in kept]
    return replace(table, heads=heads, rows=rows)


def estimate_fact(label: str, score: Estimate, form: str = ".3f") -> Fact:
    return Fact(label, words.number(score.value, form), f"95%: {words.bounds(score, form)}")


def metrics_table(
    metrics: Metrics,
    meanings: dict[str, tuple[str, str]],
    basis: Basis,
    forms: Mapping[str, str] = {},
) -> Table:
    """Tabulate the metrics in the order of ``meanings``, which holds their names and meanings.

    Other metrics follow under their keys. ``forms`` are the formats of those that have a unit.
    """
    unknown = {key: (key, "") for key in metrics if key not in meanings}
    rows: list[Row] = []
    for key, (name, meaning) in (meanings | unknown).items():
        if score := metrics.get(key):
            form = forms.get(key, ".3f")
            value = Cell(words.number(score.value, form), strong=True)
            rows.append([Cell(name, meaning), value, words.bounds(score, form)])
    return Table("Performance", ["Metric", "Estimate", "95% interval"], rows, basis=basis)
