"""The reporting guidelines that apply, each item pointed to its place on the page."""

from collections.abc import Iterator, Mapping, Sequence

from panelsmith.report import guidelines, words
from panelsmith.report.blocks import Block, Cell, Chart, Row, Table, Text
from panelsmith.report.guidelines import Guideline, Item
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.results.common import Analysis, PanelAnalysis
from panelsmith.results.external import External
from panelsmith.results.scan import Scan

_HEADS = ["Item", "Topic", "In this report", "Left to the authors"]


def for_authors(record: Analysis, page: Mapping[str, Sequence[Block]]) -> Iterator[Block]:
    """Tabulate each guideline that applies. ``page`` holds the other sections, in order."""
    if not (applying := list(_applying(record))):
        return
    places = _places(page)
    stage = guidelines.VALIDATION if isinstance(record, External) else guidelines.DEVELOPMENT
    yield Text(
        "Journals ask for these lists with a submission. Each item points to what this report "
        "can supply; the rest only the authors know. The topics are abridged, so fill in the "
        "published form."
    )
    for guideline in applying:
        rows = [_row(item, places) for item in guideline.items if item.only in ("", stage)]
        note = f"{guideline.name} is {guideline.source}."
        if len(rows) < len(guideline.items):
            note += f" Items that do not concern a model's {stage} are left out."
        yield Table(f"{guideline.name} checklist", _HEADS, rows, note, words=_HEADS)


def _applying(record: Analysis) -> Iterator[Guideline]:
    """Pick the guidelines for this kind of study."""
    if isinstance(record, PanelAnalysis | External):
        yield guidelines.TRIPOD_AI
        if own := presenter_of(record).guideline:
            yield own
    elif isinstance(record, Scan) and presenter_of(record).guideline is guidelines.REMARK:
        yield guidelines.REMARK  # the only one that covers single markers


def _places(page: Mapping[str, Sequence[Block]]) -> dict[str, Cell]:
    """Link to each section by its name, and to each figure by its stem."""
    charts = [block for blocks in page.values() for block in blocks if isinstance(block, Chart)]
    figures = {
        chart.stem: Cell(f"Figure {number}", link=f"#figure-{chart.stem}")
        for number, chart in enumerate(charts, 1)
    }
    sections = {name: Cell(name, link=f"#{words.anchor(name)}") for name in page if page[name]}
    return figures | sections


def _row(item: Item, places: Mapping[str, Cell]) -> Row:
    """Point an item to the sections and figures of this page that answer it."""
    found = [places[name] for name in item.places if name in places]
    if not found:
        return [item.number, item.topic, "", "All of it"]
    also = words.series(place.text for place in found[1:])
    where = Cell(found[0].text, f"also {also}" if also else "", found[0].link)
    return [item.number, item.topic, where, item.rest]
