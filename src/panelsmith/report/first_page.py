"""The page that opens every report: the answer, the main figure, the panel and the threats.

It must fit one sheet. Each part therefore has room for so many lines or items, and whatever does
not fit moves to the section that follows, so nothing is lost.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from panelsmith.errors import SIMULATED, Notice
from panelsmith.report import words
from panelsmith.report.blocks import (
    Block,
    Cautions,
    Cell,
    Chart,
    Fact,
    Facts,
    Folded,
    NameList,
    Text,
)
from panelsmith.report.figures.canvas import fitted, text_width
from panelsmith.results.common import Analysis
from panelsmith.results.gravity import Gravity, gravest_first, gravity_of

HEADING = "Answer"
DETAILS = "The answer in detail"
POOLED = "cohorts"
"""The stem of the figure that sets several cohorts side by side. It goes before any other."""

# The room on a sheet of Letter, which is shorter than A4; the test of printing fills it all.
_MOST_FACTS = 6
_MOST_NAMES = 24
_MOST_THREATS = 5
_MOST_ALIKE = 2  # threats of one kind, such as one for each cohort, which would crowd out others
_LINE = 500.0  # the usable width of a line, in points
_CONCLUSION = (4, 11.5)  # lines, and the size of their font in style.css
_SUMMARY = (5, 9.0)
_THREAT = (3, 8.5)
_NOTE = (2, 7.5)

_FEW_LOST = 0.1  # samples left out for each one analysed; of fewer, the heading's count says enough
_SENTENCE_END = re.compile(r"(?<=\.) ")
_STANDING = {
    Gravity.VOID: Text("Do not rely on it.", "void"),
    Gravity.DOUBT: Text("Caution: read the first warning below before you rely on it.", "doubt"),
}


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What a report wants on its first page. In each list, the most important comes first.

    Attributes
    ----------
    conclusion
        The opening sentence.
    standing
        How far the result can be trusted, if no grave notice says otherwise.
    summary
        Short, plain sentences.
    details
        Sentences that never go on the first page.
    figures
        Stems of charts anywhere in the report. The first that exists moves to the first page.
    cautions
        The threats that the report adds to the warnings of the run.
    """

    conclusion: str
    standing: str
    facts: Sequence[Fact] = ()
    summary: Sequence[str] = ()
    details: Sequence[str] = ()
    figures: Sequence[str] = ()
    panel: NameList | None = None
    cautions: Sequence[Notice] = ()


def opened_with(
    answer: Answer, record: Analysis, sections: dict[str, list[Block]]
) -> dict[str, list[Block]]:
    """Put the first page before a report's ``sections``, and after it what did not fit."""
    notices = gravest_first([*record.warnings, *answer.cautions])
    threats = [each for each in notices if gravity_of(each) < Gravity.HOUSEKEEPING]
    summary = [*answer.summary, *words.left_out(record.data)]
    few_lost = len(record.data.excluded) < _FEW_LOST * record.data.n_samples
    n_said = _n_fitting(answer.summary if few_lost else summary, *_SUMMARY)
    figure = _main_figure([POOLED, *answer.figures], sections)

    conclusion = clipped(answer.conclusion, *_CONCLUSION)
    first: list[Block] = [Text(conclusion, "lead"), _standing(answer, threats)]
    if answer.facts:
        first.append(Facts(answer.facts[:_MOST_FACTS]))
    if n_said:
        first.append(Text(" ".join(summary[:n_said])))
    if figure:
        first.append(figure)
    if answer.panel:
        first.append(_leading(answer.panel))
    shown = [clipped(each.message, *_THREAT) for each in _few_of_a_kind(threats)[:_MOST_THREATS]]
    unsaid = [each.message for each in threats if each.message not in shown]
    if shown:
        more = f"“{DETAILS}” has the rest: {words.count(len(unsaid), 'warning')}."
        first.append(Cautions("What to distrust", shown, more if unsaid else ""))

    details: list[Block] = []
    if conclusion != answer.conclusion:
        details.append(Text(answer.conclusion))
    if answer.panel and answer.panel.note != _leading(answer.panel).note:
        details.append(Text(answer.panel.note))
    if further := answer.facts[_MOST_FACTS:]:
        details.append(Facts(further))
    details += [Text(" ".join(each)) for each in (summary[n_said:], answer.details) if each]
    if unsaid:
        details.append(Cautions("More to distrust", unsaid))
    details += _full_lists(threats)
    rest = {name: [each for each in own if each is not figure] for name, own in sections.items()}
    return {HEADING: first, DETAILS: details, **rest}


def housekeeping(record: Analysis) -> Iterator[Block]:
    """List the notices that threaten nothing. That data is simulated heads the page already."""
    notes = [
        each
        for each in gravest_first(record.warnings)
        if gravity_of(each) is Gravity.HOUSEKEEPING and each.code != SIMULATED.code
    ]
    yield from (Text(each.message) for each in notes)
    yield from _full_lists(notes)


def _standing(answer: Answer, threats: Sequence[Notice]) -> Text:
    """Say in a line whether to trust the result, by the gravest of the ``threats``."""
    gravest = min(map(gravity_of, threats), default=Gravity.HOUSEKEEPING)
    return _STANDING.get(gravest) or Text(answer.standing, "standing")


def _few_of_a_kind(threats: Sequence[Notice]) -> list[Notice]:
    """Keep the first threats of each code; they come sorted."""
    kinds = groupby(threats, key=lambda each: each.code)
    return [each for _, alike in kinds for each in islice(alike, _MOST_ALIKE)]


def _main_figure(stems: Sequence[str], sections: dict[str, list[Block]]) -> Chart | None:
    blocks = (block for section in sections.values() for block in section)
    charts = {block.stem: block for block in blocks if isinstance(block, Chart)}
    return next((charts[stem] for stem in stems if stem in charts), None)


def _leading(panel: NameList) -> NameList:
    """Cut a list to its first names, and count the others."""
    items = list(panel.items)
    if len(items) > _MOST_NAMES:
        items[_MOST_NAMES - 1 :] = [Cell(f"and {len(items) - _MOST_NAMES + 1:,} more")]
    return NameList(panel.title, items, clipped(panel.note, *_NOTE))


def _full_lists(notices: Sequence[Notice]) -> Iterator[Folded]:
    """Name all that a notice gave only examples of."""
    for each in notices:
        if any(item not in each.message for item in each.items):
            names = words.series((words.short(item, 130) for item in each.items), words.MOST_LISTED)
            yield Folded(f"All {len(each.items):,}: {words.short(each.message, 80)}", names)


def _n_fitting(sentences: Sequence[str], lines: int, size: float) -> int:
    """Count the leading sentences that fit so many ``lines`` of a font of this ``size``."""
    room = lines * _LINE
    for n, sentence in enumerate(sentences):
        room -= text_width(f"{sentence} ", size)
        if room < 0:
            return n
    return len(sentences)


def clipped(text: str, lines: int, size: float) -> str:
    """Keep the sentences of a text that fit; if not even the first does, shorten that."""
    sentences = _SENTENCE_END.split(text)
    if n := _n_fitting(sentences, lines, size):
        return " ".join(sentences[:n])
    return fitted(sentences[0], lines * _LINE, size)
