"""Who took part: the table that a paper calls its Table 1."""

from collections.abc import Iterator

from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Row, Table
from panelsmith.results.common import Analysis
from panelsmith.results.review import Characteristic, Participants

_MOST_OUTCOMES = 6  # side by side on a printed page
_INDENT = "\N{EM SPACE}"


def by_outcome(record: Analysis) -> Iterator[Block]:
    if (found := record.participants) is None:
        return
    rows = list(_rows(found))
    heads = [*(words.short(name, 24) for name in found.outcomes), "All"]
    note = "Counts and shares are of samples."
    if any(each.quartiles for each in found.characteristics):
        note += " Amounts are medians, with the quartiles under them."
    if not found.characteristics:
        note += " The sample sheet says nothing else of them; reviewers will ask for age and sex."
    if found.n_omitted:
        note += f" The sheet has {words.count(found.n_omitted, 'more column')}."
    for start in range(0, len(found.outcomes), _MOST_OUTCOMES):
        last = start + _MOST_OUTCOMES >= len(found.outcomes)
        columns = slice(start, None if last else start + _MOST_OUTCOMES)
        yield Table(
            "Participants by outcome" + (", continued" if start else ""),
            ["Characteristic", *heads[columns]],
            [[row[0], *row[1:][columns]] for row in rows],
            note if last else "",
            Basis.DESCRIPTIVE,
        )


def _rows(found: Participants) -> Iterator[Row]:
    yield [Cell("Samples", strong=True), *(f"{n:,}" for n in found.n_samples)]
    if found.n_patients != found.n_samples:
        yield [Cell("Independent patients", strong=True), *(f"{n:,}" for n in found.n_patients)]
    for each in found.characteristics:
        yield from _characteristic(each, found.n_samples)
    if found.lacking_markers:
        name = Cell("Missing any marker of the panel", strong=True)
        yield [name, *_shares(found.lacking_markers, found.n_samples)]


def _characteristic(found: Characteristic, sizes: list[int]) -> Iterator[Row]:
    name = Cell(words.short(found.name, 48), strong=True)
    if found.quartiles:
        yield [name, *map(_median, found.quartiles)]
    else:
        yield [name, *("" for _ in sizes)]
    for value, counts in found.counts.items():
        yield [_INDENT + words.short(value, 48), *_shares(counts, sizes)]
    if any(found.missing):
        yield [f"{_INDENT}missing", *_shares(found.missing, sizes)]


def _median(quartiles: list[float] | None) -> str | Cell:
    if quartiles is None:
        return words.ABSENT
    low, median, high = map(words.amount, quartiles)
    return Cell(median, f"{low} to {high}")


def _shares(counts: list[int], sizes: list[int]) -> Row:
    pairs = zip(counts, sizes, strict=True)
    return [f"{n:,} ({words.percent(n / size)})" if n else "0" for n, size in pairs]
