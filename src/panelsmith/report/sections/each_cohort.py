"""What cannot be pooled of several cohorts: calibration, subgroups and the like."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from panelsmith.report import words
from panelsmith.report.blocks import Block, Chart
from panelsmith.report.extras.registry import EXTRAS
from panelsmith.report.presenters.base import Sections
from panelsmith.report.presenters.registry import presenter_of
from panelsmith.report.sections import transfer
from panelsmith.report.sections.cohorts import of_cohort
from panelsmith.results.external import External


def sections(record: External) -> Sections:
    """Give each of several cohorts a section of its own."""
    return {
        f"In {words.short(name, 40)} ({number})": _details(part, number, name)
        for number, (name, part) in enumerate(record.by_cohort.items(), 1)
    }


def _details(part: External, number: int, name: str) -> Iterator[Block]:
    own = () if part.signature else presenter_of(part).in_cohort(part)
    extras = (block for extra in EXTRAS if extra.of_validation for block in extra.section(part))
    for block in chain(own, extras, transfer.rediscovery(part)):
        if isinstance(block, Chart):
            yield of_cohort(replace(block, stem=f"in-{block.stem}"), number, name)
        else:
            yield block
