"""A scale that was learned in a new laboratory, in the words that pages and the terminal share."""

from collections.abc import Iterator, Sequence

from panelsmith import assays
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Cell, Chart, Fact, NameList, Text
from panelsmith.report.figures import bars
from panelsmith.report.first_page import Answer
from panelsmith.results.adaptation import Adaptation, AdaptedScale

_MORE = 4  # times the samples, which halve a standard error
_MOST_NAMED = 3  # laboratories, in a sentence


def noun(record: Adaptation) -> str:
    """Name what was brought to the model's scale."""
    return "image feature" if assays.of(record.data).pictured else "marker"


def conclusion(record: Adaptation) -> str:
    """Give the opening sentence."""
    names = words.series([words.short(each.name) for each in record.scales], _MOST_NAMED)
    text = f"The scale of {words.count(record.n_markers, noun(record))} was learned for {names}"
    if all(each.trusted for each in record.scales):
        return f"{text}, and the new model scores one patient from there."
    return f"{text}, but the cut-off cannot be trusted."


def details(scales: Sequence[AdaptedScale]) -> Iterator[str]:
    """Say what each scale was learned from, how sure that is, and what more samples would bring."""
    for each in scales:
        source = words.count(each.n_samples, "control" if each.basis == "controls" else "sample")
        text = f"The scale of {words.short(each.name)} was learned from {source}"
        if each.basis == "estimated":
            shares = (f"{share:.0%} {words.short(name)}" for name, share in each.mix.items())
            text += f" without outcomes, estimated to be {words.series(shares)}"
        elif each.basis == "assumed":
            text += " without outcomes, which were taken to be like the patients of training"
        yield f"{text}."
        more = _MORE * each.n_samples
        if each.error is None:
            yield (
                f"That leaves the level of the scores uncertain by {each.n_samples**-0.5:.2f} "
                f"of their SD; {more:,} samples would halve that."
            )
        else:
            remedy = " Known controls (--controls) need no estimate of the mix."
            yield (
                f"Expect sensitivity and specificity to differ by about {each.error:.2f} for that "
                f"reason; with {more:,} samples it would be about {each.error / 2:.2f}."
                + (remedy if each.basis == "estimated" and len(each.mix) == 2 else "")
            )


def lines(scales: Sequence[AdaptedScale]) -> Iterator[str]:
    """Give the terminal the details of one scale, and of several only their count."""
    if len(scales) > 1:
        yield f"The report says how sure each of the {len(scales):,} learned scales is."
    else:
        yield from details(scales)


def answer(record: Adaptation) -> Answer:
    """Open an adaptation's report."""
    plural = f"{noun(record)}s"
    facts = [
        Fact("Samples", f"{record.data.n_samples:,}", "to learn the scale from"),
        Fact(words.capital(plural), f"{record.n_markers:,}", "brought to the model's scale"),
    ]
    if errors := [each.error for each in record.scales if each.error is not None]:
        facts.append(Fact("Expected error", f"{max(errors):.2f}", "in sensitivity and specificity"))
    items = [Cell(name, f"{shift:+.1f} SDs") for name, shift in record.shifts.items()]
    return Answer(
        conclusion=conclusion(record),
        standing="Not yet shown to work there: that takes validate, on samples with outcomes.",
        facts=facts,
        summary=list(details(record.scales)),
        figures=["shift"],
        panel=NameList(f"The {plural}, from the largest shift down", items),
    )


def markers(record: Adaptation) -> Iterator[Block]:
    """Draw how far the markers lay from training before they were adapted."""
    reading = (
        f"How far each {noun(record)}'s values lay from the model's scale. The new model takes "
        "that shift out, and evens out their spread. Of several laboratories, the farthest is "
        "shown."
    )
    if shown := dict(list(record.shifts.items())[: bars.MOST_BARS]):
        axes = bars.shifts(list(shown), list(shown.values()))
        yield Chart("shift", "Shift from training", reading, Basis.DESCRIPTIVE, axes)
    yield Text(
        f"scale.tsv has each {noun(record)}'s scale and shift, and predictions.tsv these samples' "
        "calls."
    )
