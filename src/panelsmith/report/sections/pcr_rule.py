"""A PCR's rule in the bench's units, step by step, up to the formula."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.assays.pcr import PER_REFERENCE
from panelsmith.report import words
from panelsmith.report.blocks import Basis, Block, Row, Table, Text, filled
from panelsmith.results.plasma import PcrRule

_MOST_TARGETS = 50


def steps(rule: PcrRule | None) -> Iterator[Block]:
    """Show how a sample's wells become the values that are scored."""
    if rule is None:
        return
    texts = [
        f"Combine each target's replicate wells: take {assays.pcr_of(rule).wells}.",
        _validity_rule(rule),
        _of_cycles(rule) if assays.of(rule).cycles else _of_copies(rule),
        "Score these values, and call the sample, as follows.",
    ]
    for number, text in enumerate(texts, 1):
        yield Text(f"Step {number}. {text}")
    if len(rule.targets) <= _MOST_TARGETS:
        yield _table(rule)


def _validity_rule(rule: PcrRule) -> str:
    if rule.control_limit is None:
        return (
            "This test has no control gene, so a failed PCR would pass for a negative one. Check "
            "each sample's input by other means."
        )
    genes = words.series(map(words.short, rule.control))
    limit = assays.pcr_of(rule).beyond.format(rule.control_limit)
    if len(rule.control) == 1:
        return f"Give no call if {genes} did not amplify, or has {limit}."
    mean = "mean" if assays.of(rule).cycles else "geometric mean"
    return f"Give no call if any of {genes} did not amplify, or if their {mean} has {limit}."


def _of_cycles(rule: PcrRule) -> str:
    value = "its Ct"
    if rule.reference:
        value += f" minus the {_of_reference(rule, 'mean')}Ct of {_reference_genes(rule)}"
    return (
        f"A marker's value is {value}. If it did not amplify, or if that value is higher than the "
        "table's for no amplification, it takes the table's."
    )


def _of_copies(rule: PcrRule) -> str:
    amount = "copies"
    if rule.reference:
        amount = (
            f"{PER_REFERENCE} * copies / {_of_reference(rule, 'geometric mean')}copies of "
            f"{_reference_genes(rule)}"
        )
    return f"A marker's value is log2({amount} + 1), which is 0 without a copy."


def _of_reference(rule: PcrRule, mean: str) -> str:
    return f"{mean} " if len(rule.reference) > 1 else ""


def _reference_genes(rule: PcrRule) -> str:
    return words.series(map(words.short, rule.reference))


def _table(rule: PcrRule) -> Table:
    heads = ["Marker", "No amplification", "Not amplified from Ct", "Not run"]
    rows: list[Row] = [
        [
            words.short(each.feature, 40),
            f"{each.unamplified:.6g}",
            "" if each.last_cycle is None else f"{each.last_cycle:g}",
            "" if each.if_missing is None else f"{each.if_missing:.6g}",
        ]
        for each in rule.targets
    ]
    note = "A sample that lacks too much of the panel gets no call; predict applies every step."
    return filled(Table("Values of the markers", heads, rows, note, Basis.DESCRIPTIVE))
